/* Shared by the files of dump/ alone. */
#ifndef DUMP_INTERNAL_H
#define DUMP_INTERNAL_H

#include "dump/core_file.h"
#include "dump/dump.h"

/* A read-only range that a binary on disk stands in for. */
struct backing {
	uint64_t start;
	uint64_t end;
	const uint8_t *bytes;
};

struct memory {
	struct core_file *file;
	const struct segment *latest; /* that was found, or NULL */
	LIST(struct backing) backings;
	bool backings_sorted;
	struct expected_search *expected; /* or NULL */
};

/* Adds what one PT_NOTE holds to the dump, as far as the file goes. */
void notes_read(struct dump *dump, uint64_t offset, uint64_t size);

#endif
