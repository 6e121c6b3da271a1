#include "base/version.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>

bool version_parse(const char *text, struct version *out)
{
	struct version version = {0};

	if (!text || !isdigit((unsigned char)*text))
		return false;
	do {
		char *end;
		unsigned long part = strtoul(text + (version.count > 0), &end, 10);

		if (part >= UINT_MAX)
			return false;
		version.parts[version.count++] = (unsigned int)part;
		text = end;
	} while (version.count < VERSION_MAX_PARTS && text[0] == '.' && isdigit((unsigned char)text[1]));
	version.suffix = text;
	*out = version;
	return true;
}

int version_compare(const struct version *a, const struct version *b, size_t parts)
{
	for (size_t i = 0; i < parts && i < VERSION_MAX_PARTS; i++)
		if (a->parts[i] != b->parts[i])
			return a->parts[i] < b->parts[i] ? -1 : 1;
	return 0;
}
