/* One type of a pack as JSON. pack_decode.c reads it back. */
#include "symbols/layouts/pack.h"

const char *const pack_kind_names[] = {
	[MEMBER_NUMBER] = "number",
	[MEMBER_ENUM] = "enum",
	[MEMBER_POINTER] = "pointer",
	[MEMBER_FUNCTION] = "function",
	[MEMBER_STRUCT] = "struct",
	[MEMBER_TEXT] = "text",
	NULL,
};

struct encoder {
	bool (*keeps)(const void *context, const struct layout *nested, unsigned int depth);
	const void *context;
};

struct pack_type pack_type_from_json(struct arena *arena, const char *name, const json_t *json)
{
	size_t length = json_dumpb(json, NULL, 0, JSON_COMPACT | JSON_ENCODE_ANY);
	char *text = arena_array(arena, length + 1, 1);

	json_dumpb(json, text, length, JSON_COMPACT | JSON_ENCODE_ANY);
	return (struct pack_type){.name = name, .text = text, .length = length};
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
		                        pack_kind_names[member->kind]);
		json_t *details = json_object();
		bool has_type = pack_text_is_plain(member->type);

		write_detail(details, "count", member->count, 1);
		write_detail(details, "indirections", member->indirections, member->indirections != 0);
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
