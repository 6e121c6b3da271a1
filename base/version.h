/* Dotted release numbers: "22.11.5", "44.0". */
#ifndef BASE_VERSION_H
#define BASE_VERSION_H

#include <stdbool.h>
#include <stddef.h>

#define VERSION_MAX_PARTS 3

struct version {
	unsigned int parts[VERSION_MAX_PARTS]; /* 0 where the text has none */
	size_t count;                          /* of parts in the text */
	const char *suffix;                    /* what follows them: "", "-rc1" */
};

/* False unless `text` starts with a number of sensible size. Accepts NULL. */
bool version_parse(const char *text, struct version *out);
/* Like strcmp(), on the first `parts` parts. */
int version_compare(const struct version *a, const struct version *b, size_t parts);

#endif
