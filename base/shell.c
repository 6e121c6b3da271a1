#include "base/shell.h"

#include <string.h>

const char *shell_quoted(struct arena *arena, const char *word)
{
	const char *quoted = "'";

	for (const char *quote; (quote = strchr(word, '\'')); word = quote + 1)
		quoted = arena_printf(arena, "%s%.*s'\\''", quoted, (int)(quote - word), word);
	return arena_printf(arena, "%s%s'", quoted, word);
}
