/* The working state of one function's analysis, shared by function.c (blocks) and step.c (instructions). */
#ifndef ANALYZERS_TRACE_FLOW_H
#define ANALYZERS_TRACE_FLOW_H

#include "analyzers/trace/function.h"

struct flow {
	const struct dump *dump;
	struct map nodes;
	struct map states; /* by pc */
	struct flow_state entry;
	struct flow_state **outputs; /* by block; NULL until it is reached */
	struct node undefined;
	struct node thread_pointer;
	int64_t lowest_escape; /* slots from this offset up may be written by others */
	int pass;
	bool changed;
};

/* A state with room to grow. */
struct working_state {
	struct flow_state state;
	struct term registers[ARCH_MAX_REGISTERS];
	struct slot slots[MAX_SLOTS];
};

/* What a node stands for among those of one instruction. Values up to ARCH_MAX_REGISTERS are registers. */
enum node_role {
	ROLE_ADDRESS = 64,
	ROLE_TARGET,
	ROLE_STORED,
	ROLE_MERGED_REGISTER = 128,
	ROLE_MERGED_SLOT = 256,
};

/* The one node for this instruction and role, however often the analysis passes it. */
struct node *flow_node(struct flow *flow, enum node_kind kind, uint64_t pc, uint64_t role);
struct slot *flow_slot(const struct flow_state *state, struct term address);
struct term flow_operand(struct flow *flow, const struct flow_state *state, const struct operand *operand, uint64_t pc,
                         uint64_t role) __attribute__((nonnull));
/* Where a call or jump goes. */
struct term flow_target(struct flow *flow, const struct flow_state *state, const struct instruction *instruction);
/* Applies one instruction to a working state. */
void flow_step(struct flow *flow, struct flow_state *state, const struct instruction *instruction)
	__attribute__((nonnull));

#endif
