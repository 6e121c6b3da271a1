/*
 * The dynamic symbol table, found through the dynamic section. It needs no section headers, so it also serves a module
 * whose file is missing, as far as the core holds its pages. Private to symbols/.
 */
#ifndef SYMBOLS_DYNAMIC_SYMBOLS_H
#define SYMBOLS_DYNAMIC_SYMBOLS_H

#include "symbols/module_files.h"

struct dynamic_symbols {
	struct bytes symbols;
	struct bytes strings;
	struct bytes versions;
	bool versioned;
	struct map version_names; /* by index */
};

struct dynamic_symbol {
	Elf64_Sym entry;
	const char *name;
	const char *version; /* NULL when it has none */
	bool hidden;         /* an old version, kept for old programs */
};

struct dynamic_symbols dynamic_symbols_open(struct module *module);
/* One past the last symbol that the module defines. */
uint64_t dynamic_symbols_count(struct module *module);
/* False if the symbol, its name or its version is not at hand. */
bool dynamic_symbol_get(const struct dynamic_symbols *table, uint64_t index, struct dynamic_symbol *out);

#endif
