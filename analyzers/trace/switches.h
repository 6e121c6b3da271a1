/*
 * A jump table that the code before its jump spells out: a bounds check, the load of an entry, and a sum. Tables of
 * bytes need this, since any byte past their end would pass for one more case.
 */
#ifndef ANALYZERS_TRACE_SWITCHES_H
#define ANALYZERS_TRACE_SWITCHES_H

#include "analyzers/trace/graph.h"

struct jump_table {
	uint64_t address;
	uint64_t count;
	uint64_t origin;           /* what the entries count from */
	const struct effect *load; /* of an entry */
	const struct operand *sum; /* of the origin and the entry */
};

/* `jump` is an index into the graph's instructions. */
bool jump_table_of(const struct graph *graph, uint32_t jump, struct jump_table *out);
bool jump_table_target(const struct dump *dump, const struct jump_table *table, uint64_t entry, uint64_t *target);

#endif
