/* Evaluates DWARF expressions, for CFI and for variables, against registers that may be unknown. Private to symbols/.
 */
#ifndef SYMBOLS_UNWIND_EXPRESSION_H
#define SYMBOLS_UNWIND_EXPRESSION_H

#include <elfutils/libdw.h>

#include "dump/dump.h"

struct register_set {
	uint64_t known; /* REGISTER_BITs */
	uint64_t values[ARCH_MAX_REGISTERS];
};

static inline bool register_get(const struct register_set *set, uint64_t number, uint64_t *value)
{
	if (number >= ARCH_MAX_REGISTERS || !(set->known & REGISTER_BIT(number)))
		return false;
	*value = set->values[number];
	return true;
}

static inline void register_put(struct register_set *set, unsigned int number, uint64_t value)
{
	set->known |= REGISTER_BIT(number);
	set->values[number] = value;
}

/* An expression that needs something absent from its context fails. */
struct expression_context {
	const struct dump *dump;
	const struct register_set *registers;
	uint64_t bias;
	const uint64_t *cfa;
	const uint64_t *frame_base;
	Dwarf_Attribute *attribute; /* that holds the expression */
	/* What a register held when the function was entered. */
	bool (*entry_value)(const void *owner, unsigned int number, uint64_t *value);
	const void *owner;
};

enum place_kind {
	PLACE_MEMORY,   /* `number` is an address */
	PLACE_REGISTER, /* `number` is a register */
	PLACE_VALUE,    /* `number` is the value, which is stored nowhere */
};

struct place {
	enum place_kind kind;
	uint64_t number;
};

/* One piece: the operations must not include DW_OP_piece. */
bool expression_evaluate(const struct expression_context *context, const Dwarf_Op *operations, size_t count,
                         struct place *out);
/* The `size` bytes that a place holds, zero-extended. */
bool place_read(const struct expression_context *context, const struct place *place, size_t size, uint64_t *value);
/* The register that an expression consists of, or -1. */
int expression_register(const Dwarf_Op *operations, size_t count);

#endif
