/*
 * A shared library that is loaded on first use. libarchive and libdebuginfod bring dozens of others with them, which
 * take longer to load than a plain core takes to analyse.
 */
#ifndef BASE_LAZY_LIBRARY_H
#define BASE_LAZY_LIBRARY_H

#include <stddef.h>

#include "base/error.h"

/* Defines `table`, with a pointer for each function that FUNCTIONS(F) lists, and table_load(), which fills it. */
#define LAZY_LIBRARY(table, soname, FUNCTIONS)                                                                         \
	static struct {                                                                                                \
		FUNCTIONS(LAZY_POINTER)                                                                                \
	}(table);                                                                                                      \
	static bool table##_load(struct error *error)                                                                  \
	{                                                                                                              \
		static const char *const names[] = {FUNCTIONS(LAZY_NAME) NULL};                                        \
		static bool loaded;                                                                                    \
                                                                                                                       \
		loaded = loaded || lazy_library_load(soname, names, &(table), error);                                  \
		return loaded;                                                                                         \
	}
#define LAZY_POINTER(function) typeof(function) *(function);
#define LAZY_NAME(function) #function,

bool lazy_library_load(const char *soname, const char *const *names, void *table, struct error *error);

#endif
