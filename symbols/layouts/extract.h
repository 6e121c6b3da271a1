/* Makes a pack from binaries with DWARF. */
#ifndef SYMBOLS_LAYOUTS_EXTRACT_H
#define SYMBOLS_LAYOUTS_EXTRACT_H

#include "symbols/layouts/pack.h"

/* "dpdk", "rdma-core", NULL */
extern const char *const pack_projects[];

struct extraction {
	struct strings files;       /* a type is taken from the first that defines it */
	const char *project;        /* only this project's types; NULL for those of all */
	const char *release;        /* or NULL */
	const char *commit;         /* or NULL */
	struct strings extra_types; /* each must be defined */
};

/* False if a file is unusable or there is nothing to put in the pack. */
bool pack_extract(struct arena *arena, const struct extraction *request, struct pack *out, struct error *error);

#endif
