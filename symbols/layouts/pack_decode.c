/*
 * Reads one type of a pack: {"size":N,"members":[[name,offset,size,kind,type,{details}],...]}, where the last two of a
 * member may be left out. The text is always compact JSON, from pack_write() or from Jansson, so it is read in one
 * pass. A tree from Jansson takes ten times as long, and a DPDK verdict reads dozens of variants of mlx5_priv.
 */
#include <string.h>

#include "base/text.h"
#include "symbols/layouts/pack.h"

#define MAX_SIZE (UINT64_C(1) << 48)

struct decoder {
	struct arena *arena;
	const struct public_abi *abi;
	const char *origin;
	char *next; /* in a terminated copy of the text, which also ends up holding the names */
	const char *problem;
	struct arena *scratch;
	LIST(struct member) pending; /* of the structs that are open, outermost first */
};

static bool read_members(struct decoder *decoder, struct layout *layout, unsigned int depth);

static inline bool skip(struct decoder *decoder, const char *literal)
{
	char *next = decoder->next;

	for (; *literal; literal++, next++)
		if (*next != *literal)
			return false;
	decoder->next = next;
	return true;
}

static bool read_number(struct decoder *decoder, uint64_t limit, uint64_t *value)
{
	const char *start = decoder->next;

	for (*value = 0; *decoder->next >= '0' && *decoder->next <= '9' && *value <= limit; decoder->next++)
		*value = *value * 10 + (uint64_t)(*decoder->next - '0');
	return decoder->next > start && *value <= limit;
}

static bool read_byte(struct decoder *decoder, uint8_t limit, uint8_t *value)
{
	uint64_t wide;

	if (!read_number(decoder, limit, &wide))
		return false;
	*value = (uint8_t)wide;
	return true;
}

static bool read_name(struct decoder *decoder, const char **name)
{
	if (!skip(decoder, "\""))
		return false;

	char *end = decoder->next;

	while (pack_character_is_plain(*end))
		end++;
	if (*end != '"' || end == decoder->next)
		return false;
	*end = '\0';
	*name = decoder->next;
	decoder->next = end + 1;
	return true;
}

static bool read_kind(struct decoder *decoder, enum member_kind *kind)
{
	const char *name;

	if (!read_name(decoder, &name))
		return false;
	for (*kind = 0; pack_kind_names[*kind]; ++*kind)
		if (strcmp(pack_kind_names[*kind], name) == 0)
			return true;
	return false;
}

static struct layout *new_layout(struct decoder *decoder, const char *name, uint64_t size)
{
	struct layout *layout = ARENA_NEW(decoder->arena, struct layout);

	*layout = (struct layout){.name = name, .size = size, .source = LAYOUT_PACK, .origin = decoder->origin};
	return layout;
}

static bool all_fit(struct decoder *decoder, const struct layout *layout)
{
	for (size_t i = 0; i < layout->member_count; i++) {
		if (!member_fits(&layout->members[i], layout->size)) {
			decoder->problem = arena_printf(decoder->arena, "member %s lies outside %s",
			                                layout->members[i].name, layout->name);
			return false;
		}
	}
	return true;
}

static bool read_detail(struct decoder *decoder, struct member *member, unsigned int depth)
{
	if (skip(decoder, "\"count\":"))
		return read_number(decoder, MAX_SIZE, &member->count);
	if (skip(decoder, "\"bit_offset\":"))
		return read_byte(decoder, 7, &member->bit_offset);
	if (skip(decoder, "\"bit_size\":"))
		return read_byte(decoder, 64, &member->bit_size);
	if (member->indirections && skip(decoder, "\"indirections\":"))
		return read_byte(decoder, UINT8_MAX, &member->indirections) && member->indirections;
	if (member->kind != MEMBER_STRUCT || depth == PACK_MAX_NESTING || !skip(decoder, "\"members\":"))
		return false;

	struct layout *nested = new_layout(decoder, member->type ? member->type : ANONYMOUS_TYPE, member->size);

	member->nested = nested;
	return read_members(decoder, nested, depth + 1) && all_fit(decoder, nested);
}

static bool read_details(struct decoder *decoder, struct member *member, unsigned int depth)
{
	if (!skip(decoder, "{"))
		return false;
	for (bool first = true; !skip(decoder, "}"); first = false)
		if ((!first && !skip(decoder, ",")) || !read_detail(decoder, member, depth))
			return false;
	return member->bit_offset + member->bit_size <= (int64_t)member->size * 8;
}

/* Returns the part that is wrong, or NULL. */
static const char *read_member(struct decoder *decoder, struct member *member, unsigned int depth)
{
	if (!skip(decoder, "[") || !read_name(decoder, &member->name))
		return "name";
	if (!skip(decoder, ",") || !read_number(decoder, MAX_SIZE, &member->offset))
		return "offset";
	if (!skip(decoder, ",") || !read_number(decoder, MAX_SIZE, &member->size))
		return "size";
	if (!skip(decoder, ",") || !read_kind(decoder, &member->kind))
		return "kind";
	member->count = 1;
	member->indirections = member->kind == MEMBER_POINTER || member->kind == MEMBER_FUNCTION;
	if (skip(decoder, ",") && !skip(decoder, "null") && !read_name(decoder, &member->type))
		return "type";
	if ((skip(decoder, ",") && !read_details(decoder, member, depth)) || !skip(decoder, "]"))
		return "detail";
	if (member->kind == MEMBER_STRUCT && !member->nested) {
		const struct layout *public = public_layout(decoder->abi, member->type);

		member->nested = public && public->size == member->size ? public : NULL;
	}
	return NULL;
}

static bool read_members(struct decoder *decoder, struct layout *layout, unsigned int depth)
{
	size_t first = decoder->pending.count;

	if (layout->members || !skip(decoder, "["))
		return false;
	for (; !skip(decoder, "]"); layout->member_count++) {
		struct member member = {0};
		const char *bad_part =
			layout->member_count && !skip(decoder, ",") ? "start" : read_member(decoder, &member, depth);

		if (bad_part) {
			if (!decoder->problem)
				decoder->problem = arena_printf(
					decoder->arena, "member %zu (%s) of %s has a bad %s", layout->member_count + 1,
					member.name ? member.name : "?", layout->name, bad_part);
			return false;
		}
		LIST_PUSH(decoder->scratch, &decoder->pending, member);
	}

	/* An exact copy, because the room that a growing list leaves behind costs more in page faults than the parsing.
	 */
	struct member *members = arena_array(decoder->arena, layout->member_count, sizeof(*members));

	for (size_t i = first; i < decoder->pending.count; i++)
		members[i - first] = decoder->pending.items[i];
	layout->members = members;
	decoder->pending.count = first;
	return true;
}

static bool read_type(struct decoder *decoder, struct layout *layout)
{
	bool has_size = false;
	bool has_members = false;

	if (!skip(decoder, "{"))
		return false;
	do {
		if (skip(decoder, "\"size\":") && read_number(decoder, MAX_SIZE, &layout->size))
			has_size = true;
		else if (skip(decoder, "\"members\":") && read_members(decoder, layout, 0))
			has_members = true;
		else
			return false;
	} while (skip(decoder, ","));
	return has_size && has_members && text_equal(decoder->next, "}") && all_fit(decoder, layout);
}

struct layout *pack_type_decode(struct arena *arena, const struct pack *pack, const struct pack_type *type,
                                const char *origin, struct error *error)
{
	SCOPED_ARENA struct arena *scratch = arena_create();
	struct decoder decoder = {
		.scratch = scratch,
		.arena = arena,
		.abi = public_abi_for(pack->cpu),
		.origin = origin,
		.next = arena_strndup(arena, type->text, type->length),
	};
	struct layout *layout = new_layout(&decoder, type->name, 0);

	if (!pack_text_is_plain(type->name))
		decoder.problem = "a type has a bad name";
	else if (read_type(&decoder, layout))
		return layout;
	else if (!decoder.problem)
		decoder.problem =
			arena_printf(arena, "%s must have a size and a list of members, and no more", type->name);
	pack_malformed(pack, decoder.problem, error);
	return NULL;
}
