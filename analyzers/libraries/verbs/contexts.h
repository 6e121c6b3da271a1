/* Device contexts: recognising one, live or closed, and finding them without a search for every object. */
#ifndef ANALYZERS_LIBRARIES_VERBS_CONTEXTS_H
#define ANALYZERS_LIBRARIES_VERBS_CONTEXTS_H

#include "analyzers/libraries/verbs/verbs.h"

/* The marks that libibverbs leaves in a context. A closed one keeps them until its memory is reused. */
bool context_has_signature(struct process *process, uint64_t address);
/* Those that a bounded search finds. Closed ones may be among them. */
const struct addresses *contexts_of(struct process *process);
/* Whether that search read all memory, and found none. */
bool contexts_are_absent(struct process *process);
/* libibverbs allocates with malloc, so DPDK's hugepages, which are most of such a process, hold none of its objects. */
bool segment_holds_no_verbs(struct process *process, const struct segment *segment);
/* The context that lies at the start of a block; 0 if there is none. */
uint64_t context_in_block(struct process *process, const struct block *block);
/* The context of a verbs object, which may be the object itself. */
bool context_of_object(struct process *process, const struct type *type, uint64_t address, uint64_t *context);

#endif
