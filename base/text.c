#include "base/text.h"

#include <string.h>

bool text_equal(const char *a, const char *b)
{
	return a && b && strcmp(a, b) == 0;
}

bool text_starts_with(const char *string, const char *prefix)
{
	return string && prefix && strncmp(string, prefix, strlen(prefix)) == 0;
}

bool text_among(const char *string, const char *const *list)
{
	for (; list && *list; list++)
		if (text_equal(string, *list))
			return true;
	return false;
}

const char *text_file_name(const char *path)
{
	const char *slash = path ? strrchr(path, '/') : NULL;

	return slash ? slash + 1 : path;
}
