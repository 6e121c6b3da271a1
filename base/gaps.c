#include "base/gaps.h"

#include <string.h>

void gap_add(struct gaps *gaps, const char *code, const char *remedy, const char *message_format, ...)
{
	va_list arguments;

	va_start(arguments, message_format);
	const char *message = arena_vprintf(gaps->arena, message_format, arguments);
	va_end(arguments);

	EACH (gap, gaps)
		if (strcmp(gap->code, code) == 0 && strcmp(gap->message, message) == 0)
			return;
	LIST_PUSH(gaps->arena, gaps, (struct gap){.code = code, .message = message, .remedy = remedy});
}
