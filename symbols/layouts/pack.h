/*
 * A pack is a JSON file with the offsets of private structs, as measured on one build; docs/layouts.md has the format.
 * A dump asks for a few types out of dozens of packs, so a type stays text until it is needed.
 */
#ifndef SYMBOLS_LAYOUTS_PACK_H
#define SYMBOLS_LAYOUTS_PACK_H

#include <jansson.h>
#include <stdio.h>

#include "symbols/layouts/public.h"

#define PACK_FORMAT 1
#define PACK_MAX_NESTING 8

struct pack_type {
	const char *name;
	const char *text; /* compact JSON, not terminated; equal layouts have equal text */
	size_t length;
};

struct pack {
	const char *path;
	bool shipped;
	struct strings projects; /* empty for a pack that serves any */
	const char *release;     /* NULL when unknown */
	const char *commit;      /* NULL when unknown */
	const char *cpu;
	LIST(struct pack_type) types;
};

/* Checks all of the pack. A shipped one, which the tests have checked, is only split into its types. */
bool pack_open(struct arena *arena, const char *path, bool shipped, struct pack *out, struct error *error);
void pack_write(const struct pack *pack, FILE *out);

bool pack_serves(const struct pack *pack, const char *project);
/* NULL when the pack does not hold the type. */
const struct pack_type *pack_type_named(const struct pack *pack, const char *name);
/* "dpdk v22.11.4", or the file's name when the pack names no release. */
const char *pack_label(struct arena *arena, const struct pack *pack);

struct pack_type pack_type_from_json(struct arena *arena, const char *name, const json_t *json);
/* NULL, with `error` set, for a malformed type. Public structs held in place come from public.h. */
struct layout *pack_type_decode(struct arena *arena, const struct pack *pack, const struct pack_type *type,
                                const char *origin, struct error *error);
/* `keeps` chooses the structs held in place whose members are written too; depth 1 is a member of `layout`. */
struct pack_type pack_type_encode(struct arena *arena, const struct layout *layout,
                                  bool (*keeps)(const void *context, const struct layout *nested, unsigned int depth),
                                  const void *context);

/* By enum member_kind; ends with NULL. */
extern const char *const pack_kind_names[];

/* Printable ASCII that JSON need not escape. */
static inline bool pack_character_is_plain(char character)
{
	return character >= ' ' && character <= '~' && character != '"' && character != '\\';
}

/* Whether a name or label can stand in a pack: it has only such characters, and is not empty. */
bool pack_text_is_plain(const char *text);
/* Fills `error` for a pack that is damaged in the way that `problem` says. Returns false. */
bool pack_malformed(const struct pack *pack, const char *problem, struct error *error);

#endif
