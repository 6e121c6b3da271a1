/* The one error type: why input cannot be used and what to do about it. Library code fills it; only cli/ prints it. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <stdbool.h>

struct error {
	char cause[768];
	const char *remedy; /* a string literal */
};

/* Returns false, so that a failing function can end with `return error_set(...)`. */
bool error_set(struct error *error, const char *remedy, const char *cause_format, ...)
	__attribute__((format(printf, 3, 4)));

#endif
