/* Machine code lifted to the few effects that matter for following a pointer. The same form serves every CPU. */
#ifndef DUMP_ARCH_INSTRUCTION_H
#define DUMP_ARCH_INSTRUCTION_H

#include <stdbool.h>
#include <stdint.h>

#define INSTRUCTION_MAX_LENGTH 15
#define NO_REGISTER 0xff

/* base + index * scale + offset. A constant has no registers; pc-relative forms are already absolute. */
struct operand {
	int64_t offset;
	int32_t scale;
	uint8_t base;
	uint8_t index;
	bool thread_local; /* counted from the thread pointer */
};

enum effect_kind {
	EFFECT_SET,    /* target = operand: copy, constant, add */
	EFFECT_LOAD,   /* target = `size` bytes at operand, zero-extended */
	EFFECT_STORE,  /* `size` bytes at operand = source */
	EFFECT_SPOIL,  /* `size` bytes at operand = something unknown */
	EFFECT_SELECT, /* target = operand, or stays as it is */
};

struct effect {
	struct operand operand;
	struct operand source;
	uint8_t kind;
	uint8_t target;
	uint8_t size;      /* in bytes; a narrower SET zero-extends */
	bool extends_sign; /* instead of zero */
};

enum control_flow {
	FLOW_NEXT,
	FLOW_PADDING, /* a no-op, which may also fill the space between blocks */
	FLOW_CALL,
	FLOW_JUMP,
	FLOW_BRANCH, /* to the target or to the next instruction */
	FLOW_RETURN,
	FLOW_SYSCALL,
	FLOW_TRAP,
};

struct access {
	struct operand operand;
	uint8_t size;
	bool writes;
};

struct instruction {
	uint64_t address;
	uint64_t clobbered;        /* REGISTER_BITs that take an unknown value, after the effects */
	uint64_t compared;         /* REGISTER_BITs that it compares with something */
	struct effect effects[3];  /* applied in order */
	struct access accesses[2]; /* memory that it touches, in terms of the registers before it */
	struct operand target;     /* of a call, jump or branch */
	bool target_in_memory;     /* `target` is where the destination is stored */
	uint8_t effect_count;
	uint8_t access_count;
	uint8_t length;
	uint8_t flow;
};

static inline bool operand_is_constant(const struct operand *operand)
{
	return operand->base == NO_REGISTER && operand->index == NO_REGISTER && !operand->thread_local;
}

static inline bool instruction_is_direct(const struct instruction *instruction)
{
	return !instruction->target_in_memory && operand_is_constant(&instruction->target);
}

#endif
