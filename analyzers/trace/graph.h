/*
 * A function's instructions and the ways between them. x86 code cannot be decoded backwards, so a trace starts by
 * decoding forwards, over the ranges that .eh_frame gives even in a stripped binary.
 */
#ifndef ANALYZERS_TRACE_GRAPH_H
#define ANALYZERS_TRACE_GRAPH_H

#include "symbols/names.h"
#include "symbols/unwind/calls.h"

struct indexes {
	LIST_MEMBERS(uint32_t);
};

struct basic_block {
	uint32_t first; /* its instructions */
	uint32_t end;
	struct indexes successors;
	struct indexes predecessors;
	bool leaves; /* it may end in a jump to another function: a tail call */
};

struct graph {
	LIST(struct instruction) instructions; /* by address */
	LIST(struct basic_block) blocks;       /* by address */
	struct indexes order;                  /* the reachable blocks in reverse postorder, the entry first */
};

/* False when the code at `entry` is not at hand or is too large. .cold parts that it jumps to are included. */
bool graph_build(struct modules *modules, uint64_t entry, struct graph *out);
/* The instruction that covers `address`, or NULL. */
const struct instruction *graph_instruction_at(const struct graph *graph, uint64_t address);
const struct basic_block *graph_block_of(const struct graph *graph, const struct instruction *instruction);

/* The name under which code at `address` is called: a stub's import, or the symbol that starts there. May be NULL. */
const char *callee_name(struct modules *modules, uint64_t address);

#endif
