#include "analyzers/objects/family.h"

#include <string.h>

#include "base/text.h"
#include "symbols/layouts/layouts.h"

const struct family *const families[] = {&verbs_family, &cm_family, &umad_family, &mlx5_family, &dpdk_family, NULL};

const char *api_role_word(enum api_role role)
{
	static const char *const words[] = {
		[API_USES] = "uses", [API_CREATES] = "creates", [API_DESTROYS] = "destroys"};

	return words[role];
}

const struct object_type *object_type_named(const char *name)
{
	/* An extended handle begins with its base type. */
	if (text_equal(name, "ibv_cq_ex"))
		name = "ibv_cq";
	else if (text_equal(name, "ibv_qp_ex"))
		name = "ibv_qp";
	for (const struct family *const *family = families; name && *family; family++)
		for (size_t i = 0; i < (*family)->type_count; i++)
			if (text_equal((*family)->types[i].name, name))
				return &(*family)->types[i];
	return NULL;
}

/* ibv_destroy_ah is also __ibv_destroy_ah_1_1, and link-time optimisation renames copies of inline verbs. */
static bool names_function(const char *symbol, const char *name)
{
	if (!text_starts_with(symbol, name))
		return false;
	symbol += strlen(name);
	return *symbol == '\0' || strcmp(symbol, "_1_1") == 0 || text_starts_with(symbol, ".lto_priv") ||
	       text_starts_with(symbol, ".llvm");
}

const struct api *api_named(const char *symbol)
{
	if (!symbol)
		return NULL;
	symbol += strspn(symbol, "_");
	for (const struct family *const *family = families; *family; family++)
		for (size_t i = 0; i < (*family)->api_count; i++)
			if (names_function(symbol, (*family)->apis[i].name))
				return &(*family)->apis[i];
	return NULL;
}

const struct reference *object_type_parent(const struct object_type *type)
{
	const struct reference *first = type ? type->references : NULL;

	/* A context keeps its device alive. */
	return first && !first->optional && !text_equal(first->type, "ibv_device") ? first : NULL;
}

const struct reference *object_type_reference_at(const struct object_type *type, const struct layout *layout,
                                                 int64_t offset)
{
	struct member member;

	for (const struct reference *reference = type ? type->references : NULL; reference && reference->member;
	     reference++)
		if (layout_member(layout, reference->member, &member) && member.offset == (uint64_t)offset)
			return reference;
	return NULL;
}
