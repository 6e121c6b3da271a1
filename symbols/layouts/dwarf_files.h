/* Opens the DWARF of a file on its own, with no dump: a program, library, debug file, object file or static archive. */
#ifndef SYMBOLS_LAYOUTS_DWARF_FILES_H
#define SYMBOLS_LAYOUTS_DWARF_FILES_H

#include "symbols/layouts/dwarf_layouts.h"

struct dwarf_files {
	LIST_MEMBERS(struct dwarf_reader *);
	const char *cpu; /* of them all, named as in struct arch */
};

/* Adds a reader for the file, or for each member of an archive. They stay open as long as the arena. */
bool dwarf_files_add(struct arena *arena, struct dwarf_files *files, const char *path, struct error *error);

#endif
