/* Finding a member of a layout, by its path or by an offset. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "symbols/layouts/layouts.h"

/* Unions of unions multiply the ways to reach an offset. */
#define MAX_SEARCH_STEPS 4096
#define MAX_SEARCH_DEPTH 32

bool member_fits(const struct member *member, uint64_t struct_size)
{
	return member->offset <= struct_size &&
	       (!member->size || member->count <= (struct_size - member->offset) / member->size);
}

/* From the end, because a C++ class's own members follow those of its bases and hide them. */
static const struct member *member_named(const struct layout *layout, const char *name, size_t length)
{
	for (size_t i = layout ? layout->member_count : 0; i-- > 0;) {
		const struct member *member = &layout->members[i];

		if (*member->name == *name && strncmp(member->name, name, length) == 0 && !member->name[length])
			return member;
	}
	return NULL;
}

static bool select_element(struct member *member, uint64_t index)
{
	uint64_t distance;

	if ((member->count && index >= member->count) || __builtin_mul_overflow(index, member->size, &distance) ||
	    __builtin_add_overflow(member->offset, distance, &member->offset))
		return false;
	member->count = 1;
	if (member->kind == MEMBER_TEXT)
		member->kind = MEMBER_NUMBER;
	return true;
}

bool layout_member(const struct layout *layout, const char *path, struct member *out)
{
	uint64_t base = 0;

	while (path) {
		size_t length = strcspn(path, ".[");
		const struct member *named = member_named(layout, path, length);

		if (!named)
			return false;

		struct member found = *named;

		found.offset += base;
		path += length;
		if (*path == '[') {
			char *end;

			if (!isdigit((unsigned char)path[1]) || !select_element(&found, strtoull(path + 1, &end, 10)) ||
			    *end != ']')
				return false;
			path = end + 1;
		}
		if (!*path) {
			*out = found;
			return true;
		}
		if (*path++ != '.')
			return false;
		layout = found.nested;
		base = found.offset;
	}
	return false;
}

struct search {
	struct arena *arena;
	uint64_t offset;
	unsigned int steps;
	unsigned int best_fit;
	struct member best;
};

static unsigned int fit_of(const struct member *member, uint64_t offset)
{
	if (member->offset != offset)
		return 1;
	if (!member->indirections)
		return 2;
	return member->type ? 4 : 3;
}

/* Only the last member is open-ended: an empty array before it is a marker, as in rte_mbuf. */
static bool covers(const struct member *member, bool is_last, uint64_t offset)
{
	if (offset < member->offset || !member->size)
		return false;
	return member->count ? (offset - member->offset) / member->size < member->count : is_last;
}

/* Whether a union has pointers to two different structs here. */
static bool is_rival(const struct member *member, const struct member *best)
{
	if (!member->indirections || !best->indirections || member->offset != best->offset)
		return false;
	return member->type && best->type && strcmp(member->type, best->type) != 0;
}

/* Nothing says which of them is in use. `name` is the union's, or NULL. */
static void forget_pointee(struct member *member, const char *name)
{
	member->type = NULL;
	member->pointee = NULL;
	if (name)
		member->name = name;
}

static void search_layout(struct search *search, const struct layout *layout, uint64_t base, const char *prefix,
                          unsigned int depth)
{
	for (size_t i = 0; i < layout->member_count && search->steps < MAX_SEARCH_STEPS; i++) {
		if (!covers(&layout->members[i], i + 1 == layout->member_count, search->offset - base))
			continue;

		struct member found = layout->members[i];

		search->steps++;
		found.offset += base;
		if (prefix)
			found.name = arena_printf(search->arena, "%s.%s", prefix, found.name);
		if (found.count != 1 && found.kind != MEMBER_TEXT) {
			uint64_t index = (search->offset - found.offset) / found.size;

			select_element(&found, index);
			found.name = arena_printf(search->arena, "%s[%llu]", found.name, (unsigned long long)index);
		}
		if (found.nested && depth < MAX_SEARCH_DEPTH) {
			search_layout(search, found.nested, found.offset, found.name, depth + 1);
		} else if (fit_of(&found, search->offset) > search->best_fit) {
			search->best_fit = fit_of(&found, search->offset);
			search->best = found;
		} else if (is_rival(&found, &search->best)) {
			forget_pointee(&search->best, prefix);
		}
	}
}

bool layout_member_at(struct arena *arena, const struct layout *layout, uint64_t offset, struct member *out)
{
	struct search search = {.arena = arena, .offset = offset};

	if (layout)
		search_layout(&search, layout, 0, NULL, 0);
	if (search.best_fit)
		*out = search.best;
	return search.best_fit;
}
