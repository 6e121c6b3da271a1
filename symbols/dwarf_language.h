/* The language of a unit of DWARF. Private to symbols/. */
#ifndef SYMBOLS_DWARF_LANGUAGE_H
#define SYMBOLS_DWARF_LANGUAGE_H

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

/* Such a unit has no namespaces, and no types or functions inside its structs. */
static inline bool unit_is_plain_c(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);

	return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11;
}

#endif
