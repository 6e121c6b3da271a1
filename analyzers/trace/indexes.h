/* A bad address may have a sound base and a bad index, as `table[message->id]` has once the message is freed. */
#ifndef ANALYZERS_TRACE_INDEXES_H
#define ANALYZERS_TRACE_INDEXES_H

#include "analyzers/trace/fault.h"

/* A number that was read through a pointer. */
struct index_read {
	struct chain chain; /* behind that pointer */
	uint64_t address;
};

struct index_reads {
	LIST_MEMBERS(struct index_read);
};

/* Those that went into the faulting address and its `chain`, and that memory still holds. */
struct index_reads indexes_behind(const struct fault *fault, struct activation *innermost, const struct chain *chain);

#endif
