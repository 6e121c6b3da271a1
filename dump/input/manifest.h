/* The first member of a bundle: the format's version, and facts about the machine that made it. */
#ifndef DUMP_INPUT_MANIFEST_H
#define DUMP_INPUT_MANIFEST_H

#include "dump/input/input.h"

#define MANIFEST_NAME "rdmacore-triage-bundle.json"
#define BUNDLE_FORMAT 1

/* The error's cause continues a sentence that starts with the bundle's name. */
bool manifest_parse(struct arena *arena, const void *bytes, size_t size, struct host_facts *host, struct error *error);
/* Facts that are not UTF-8 are left out. */
const char *manifest_format(struct arena *arena, const struct host_facts *host);

#endif
