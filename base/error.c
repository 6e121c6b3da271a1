#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool error_set(struct error *error, const char *remedy, const char *cause_format, ...)
{
	va_list arguments;

	va_start(arguments, cause_format);
	vsnprintf(error->cause, sizeof(error->cause), cause_format, arguments);
	va_end(arguments);
	error->remedy = remedy;
	return false;
}
