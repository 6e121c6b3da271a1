/*
 * Turns DWARF types into layouts. It knows nothing of dumps, so it also serves the build, which measures the public
 * headers, and `layouts extract`. Cycles, depth and counts are bounded; what cannot be understood is left out.
 */
#ifndef SYMBOLS_LAYOUTS_DWARF_LAYOUTS_H
#define SYMBOLS_LAYOUTS_DWARF_LAYOUTS_H

#include "base/map.h"
#include "symbols/layouts/dwarf_index.h"
#include "symbols/layouts/layouts.h"

/* One for each Dwarf, which must outlive it. Fill in the first three members and zero the rest. */
struct dwarf_reader {
	struct arena *arena;
	Dwarf *dwarf;
	const char *origin;
	struct dwarf_index *index;
	struct map layouts; /* by the address of the DIE */
	size_t members_made;
};

const struct dwarf_index *dwarf_reader_index(struct dwarf_reader *reader);

/* The first struct with this name that has `member`, which may be NULL. */
const struct layout *dwarf_layout_named(struct dwarf_reader *reader, const char *type, const char *member);
/* As layout_of_die(). */
const struct layout *dwarf_layout_of(struct dwarf_reader *reader, const Dwarf_Die *type, unsigned int *indirections);
const struct layout *dwarf_layout_of_pointee(const struct dwarf_type *pointee);
/* As member_of_die(). */
bool dwarf_member_of(struct dwarf_reader *reader, const Dwarf_Die *type, struct member *out);

#endif
