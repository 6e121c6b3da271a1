/*
 * One type of a pack, to and from its JSON: {"size": N, "members": [[name, offset, size, kind, type, {...}], ...]}.
 * The last two of a member may be left out; the object holds what is rare.
 */
#include "base/text.h"
#include "symbols/layouts/pack.h"

#define MAX_SIZE (INT64_C(1) << 48)

enum column {
	COLUMN_NAME,
	COLUMN_OFFSET,
	COLUMN_SIZE,
	COLUMN_KIND,
	COLUMN_TYPE,
	COLUMN_DETAILS,
};

static const char *const kind_names[] = {
	[MEMBER_NUMBER] = "number",     [MEMBER_ENUM] = "enum",     [MEMBER_POINTER] = "pointer",
	[MEMBER_FUNCTION] = "function", [MEMBER_STRUCT] = "struct", [MEMBER_TEXT] = "text",
};

struct decoder {
	struct arena *arena;
	const struct public_abi *abi;
	const char *origin;
	const char *problem;
};

struct encoder {
	bool (*keeps)(const void *context, const struct layout *nested, unsigned int depth);
	const void *context;
};

static bool is_pointer(enum member_kind kind)
{
	return kind == MEMBER_POINTER || kind == MEMBER_FUNCTION;
}

struct pack_type pack_type_from_json(struct arena *arena, const char *name, const json_t *json)
{
	size_t length = json_dumpb(json, NULL, 0, JSON_COMPACT | JSON_ENCODE_ANY);
	char *text = arena_array(arena, length + 1, 1);

	json_dumpb(json, text, length, JSON_COMPACT | JSON_ENCODE_ANY);
	return (struct pack_type){.name = name, .text = text, .length = length};
}

static bool read_number(const json_t *json, int64_t limit, uint64_t *value)
{
	*value = (uint64_t)json_integer_value(json);
	return json_is_integer(json) && *value <= (uint64_t)limit;
}

/* Leaves `value` alone when the key is absent. */
static bool read_detail(const json_t *details, const char *key, int64_t limit, uint64_t *value)
{
	const json_t *json = json_object_get(details, key);

	return !json || read_number(json, limit, value);
}

static bool read_kind(const json_t *json, enum member_kind *kind)
{
	for (size_t i = 0; i < ARRAY_COUNT(kind_names); i++) {
		if (text_equal(kind_names[i], json_string_value(json))) {
			*kind = (enum member_kind)i;
			return true;
		}
	}
	return false;
}

static const char *read_name(struct decoder *decoder, const json_t *json)
{
	const char *name = json_string_value(json);

	return pack_text_is_plain(name) ? arena_strdup(decoder->arena, name) : NULL;
}

/* Returns what is wrong with the member, or NULL. */
static const char *read_member(struct decoder *decoder, const json_t *row, uint64_t struct_size, struct member *member)
{
	const json_t *type = json_array_get(row, COLUMN_TYPE);
	const json_t *details = json_array_get(row, COLUMN_DETAILS);

	member->name = read_name(decoder, json_array_get(row, COLUMN_NAME));
	member->type = read_name(decoder, type);
	if (!member->name || (!member->type && type && !json_is_null(type)))
		return "has a bad name or type";
	if (!read_number(json_array_get(row, COLUMN_OFFSET), MAX_SIZE, &member->offset) ||
	    !read_number(json_array_get(row, COLUMN_SIZE), MAX_SIZE, &member->size))
		return "has a bad offset or size";
	if (!read_kind(json_array_get(row, COLUMN_KIND), &member->kind))
		return "is of an unknown kind";

	uint64_t indirections = is_pointer(member->kind);
	uint64_t bit_offset = 0;
	uint64_t bit_size = 0;

	member->count = 1;
	if ((details && !json_is_object(details)) || !read_detail(details, "count", MAX_SIZE, &member->count) ||
	    !read_detail(details, "indirections", UINT8_MAX, &indirections) ||
	    !read_detail(details, "bit_offset", 7, &bit_offset) || !read_detail(details, "bit_size", 64, &bit_size) ||
	    (indirections != 0) != is_pointer(member->kind) || bit_offset + bit_size > member->size * 8)
		return "has a bad count, indirection or bit field";
	member->indirections = (uint8_t)indirections;
	member->bit_offset = (uint8_t)bit_offset;
	member->bit_size = (uint8_t)bit_size;
	return member_fits(member, struct_size) ? NULL : "lies outside its struct";
}

static struct layout *read_struct(struct decoder *decoder, const char *name, uint64_t size, const json_t *rows,
                                  unsigned int depth)
{
	if (!json_is_array(rows) || depth > PACK_MAX_NESTING) {
		decoder->problem = arena_printf(decoder->arena, "%s has no list of members, or lies too deep", name);
		return NULL;
	}

	struct member *members = arena_array(decoder->arena, json_array_size(rows), sizeof(*members));
	struct layout *layout = ARENA_NEW(decoder->arena, struct layout);

	*layout = (struct layout){.name = name,
	                          .size = size,
	                          .source = LAYOUT_PACK,
	                          .origin = decoder->origin,
	                          .members = members,
	                          .member_count = json_array_size(rows)};
	for (size_t i = 0; i < layout->member_count; i++) {
		struct member *member = &members[i];
		const json_t *row = json_array_get(rows, i);
		const json_t *inner = json_object_get(json_array_get(row, COLUMN_DETAILS), "members");
		const char *problem = read_member(decoder, row, size, member);

		if (problem) {
			decoder->problem = arena_printf(decoder->arena, "member %zu (%s) of %s %s", i + 1,
			                                member->name ? member->name : "?", name, problem);
			return NULL;
		}
		if (member->kind != MEMBER_STRUCT)
			continue;
		if (inner) {
			member->nested = read_struct(decoder, member->type ? member->type : ANONYMOUS_TYPE,
			                             member->size, inner, depth + 1);
			if (!member->nested)
				return NULL;
		} else {
			const struct layout *public = public_layout(decoder->abi, member->type);

			member->nested = public && public->size == member->size ? public : NULL;
		}
	}
	return layout;
}

struct layout *pack_type_decode(struct arena *arena, const struct pack *pack, const struct pack_type *type,
                                const char *origin, struct error *error)
{
	struct decoder decoder = {.arena = arena, .abi = public_abi_for(pack->cpu), .origin = origin};
	json_t *json = json_loadb(type->text, type->length, 0, NULL);
	struct layout *layout = NULL;
	uint64_t size;

	if (!pack_text_is_plain(type->name))
		decoder.problem = "a type has a bad name";
	else if (!read_number(json_object_get(json, "size"), MAX_SIZE, &size))
		decoder.problem = arena_printf(arena, "%s has no size", type->name);
	else
		layout = read_struct(&decoder, type->name, size, json_object_get(json, "members"), 0);
	json_decref(json);
	if (!layout)
		pack_malformed(pack, decoder.problem, error);
	return layout;
}

static void write_detail(json_t *details, const char *key, uint64_t value, uint64_t usual)
{
	if (value != usual)
		json_object_set_new(details, key, json_integer((json_int_t)value));
}

static json_t *write_members(const struct encoder *encoder, const struct layout *layout, unsigned int depth)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < layout->member_count; i++) {
		const struct member *member = &layout->members[i];

		if (!pack_text_is_plain(member->name))
			continue;

		json_t *row = json_pack("[sIIs]", member->name, (json_int_t)member->offset, (json_int_t)member->size,
		                        kind_names[member->kind]);
		json_t *details = json_object();
		bool has_type = pack_text_is_plain(member->type);

		write_detail(details, "count", member->count, 1);
		write_detail(details, "indirections", member->indirections, is_pointer(member->kind));
		write_detail(details, "bit_offset", member->bit_offset, 0);
		write_detail(details, "bit_size", member->bit_size, 0);
		if (member->nested && depth < PACK_MAX_NESTING &&
		    encoder->keeps(encoder->context, member->nested, depth + 1))
			json_object_set_new(details, "members", write_members(encoder, member->nested, depth + 1));
		if (has_type || json_object_size(details))
			json_array_append_new(row, has_type ? json_string(member->type) : json_null());
		if (json_object_size(details))
			json_array_append(row, details);
		json_decref(details);
		json_array_append_new(rows, row);
	}
	return rows;
}

struct pack_type pack_type_encode(struct arena *arena, const struct layout *layout,
                                  bool (*keeps)(const void *context, const struct layout *nested, unsigned int depth),
                                  const void *context)
{
	struct encoder encoder = {.keeps = keeps, .context = context};
	json_t *json =
		json_pack("{sIso}", "size", (json_int_t)layout->size, "members", write_members(&encoder, layout, 0));
	struct pack_type type = pack_type_from_json(arena, layout->name, json);

	json_decref(json);
	return type;
}
