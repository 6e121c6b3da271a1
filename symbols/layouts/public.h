/*
 * The public ABI: one constant table per CPU, which the build measures from the installed headers (see generator/).
 * The tables are sorted by name.
 */
#ifndef SYMBOLS_LAYOUTS_PUBLIC_H
#define SYMBOLS_LAYOUTS_PUBLIC_H

#include "symbols/layouts/layouts.h"

struct public_enumerator {
	const char *type;
	const char *name;
	int64_t value;
};

struct public_abi {
	const char *cpu;
	const struct layout *const *layouts;
	size_t layout_count;
	const struct public_enumerator *enumerators;
	size_t enumerator_count;
};

/* Generated; ends with NULL. */
extern const struct public_abi *const public_abis[];

/* NULL when the build had no headers for this CPU. */
const struct public_abi *public_abi_for(const char *cpu);
/* These accept a NULL table. */
const struct layout *public_layout(const struct public_abi *abi, const char *type);
const char *public_enumerator(const struct public_abi *abi, const char *type, int64_t value);

#endif
