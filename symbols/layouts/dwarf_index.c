#include "symbols/layouts/dwarf_index.h"

#include <dwarf.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "symbols/dwarf_language.h"

#define MAX_SCOPE_DEPTH 16
#define MAX_DIES (UINT64_C(32) * 1024 * 1024)

struct namesakes {
	struct indexed_type *first;
	struct indexed_type *last;
};

struct dwarf_index {
	struct arena *arena;
	struct map by_name; /* hash -> struct namesakes; a collision moves on to the next hash */
	struct indexed_types firsts;
	struct map seen_units;
	LIST(Dwarf_Die) units;
	uint64_t dies;
};

bool die_is_struct(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool die_follow(Dwarf_Die *die, unsigned int attribute, Dwarf_Die *out)
{
	Dwarf_Attribute reference;

	return dwarf_formref_die(dwarf_attr(die, attribute, &reference), out);
}

static struct namesakes *namesakes_of(const struct dwarf_index *index, const char *name, uint64_t *key)
{
	for (*key = text_hash(name);; ++*key) {
		struct namesakes *namesakes = map_get(&index->by_name, *key);

		if (!namesakes || strcmp(namesakes->first->name, name) == 0)
			return namesakes;
	}
}

/* GCC defines a type out of line, at file level, with a reference to the declaration that has its scope. */
static uint64_t declared_scope(const struct namesakes *namesakes, Dwarf_Die *die, uint64_t scope)
{
	Dwarf_Die declaration;

	if (namesakes && die_follow(die, DW_AT_specification, &declaration) &&
	    namesakes->last->die.addr == declaration.addr)
		return namesakes->last->scope;
	return scope;
}

static void add_type(struct dwarf_index *index, Dwarf_Die *die, uint64_t scope)
{
	const char *name = dwarf_diename(die);

	if (!name)
		return;

	uint64_t key;
	struct namesakes *namesakes = namesakes_of(index, name, &key);
	struct indexed_type *type = ARENA_NEW(index->arena, struct indexed_type);

	*type = (struct indexed_type){
		.name = name,
		.scope = declared_scope(namesakes, die, scope),
		.die = *die,
		.is_declaration = dwarf_hasattr(die, DW_AT_declaration),
	};
	if (namesakes) {
		namesakes->last->next = type;
	} else {
		namesakes = ARENA_NEW(index->arena, struct namesakes);
		namesakes->first = type;
		map_put(index->arena, &index->by_name, key, namesakes);
		LIST_PUSH(index->arena, &index->firsts, type);
	}
	namesakes->last = type;
}

static void add_unit(struct dwarf_index *index, Dwarf_Die *unit)
{
	if (!unit->addr || map_get(&index->seen_units, (uintptr_t)unit->addr))
		return;
	map_put(index->arena, &index->seen_units, (uintptr_t)unit->addr, unit->addr);
	LIST_PUSH(index->arena, &index->units, *unit);
}

static bool names_anonymous_type(Dwarf_Die *definition)
{
	Dwarf_Die type;

	return die_follow(definition, DW_AT_type, &type) &&
	       (die_is_struct(&type) || dwarf_tag(&type) == DW_TAG_enumeration_type) && !dwarf_diename(&type);
}

static void index_scope(struct dwarf_index *index, Dwarf_Die *parent, uint64_t scope, unsigned int depth_left)
{
	static const char *const library_namespaces[] = {"std", "__gnu_cxx", "__cxxabiv1", NULL};
	Dwarf_Die die;
	Dwarf_Die unit;

	for (int end = dwarf_child(parent, &die); !end && index->dies++ < MAX_DIES; end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		bool is_struct = die_is_struct(&die);

		if (is_struct || tag == DW_TAG_enumeration_type ||
		    (tag == DW_TAG_typedef && names_anonymous_type(&die)))
			add_type(index, &die, scope);
		/* dwz's shared file also holds other binaries' types, so only the units that are imported count. */
		if (tag == DW_TAG_imported_unit && die_follow(&die, DW_AT_import, &unit))
			add_unit(index, &unit);
		if (depth_left && (is_struct || tag == DW_TAG_namespace)) {
			const char *name = dwarf_diename(&die);

			if (is_struct || !text_among(name, library_namespaces))
				index_scope(index, &die, text_hash_within(scope, name ? name : ""), depth_left - 1);
		}
	}
}

struct dwarf_index *dwarf_index_build(struct arena *arena, Dwarf *dwarf)
{
	struct dwarf_index *index = ARENA_NEW(arena, struct dwarf_index);
	Dwarf_Die unit;

	index->arena = arena;
	for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit, NULL) == 0;)
		add_unit(index, &unit);
	for (size_t i = 0; i < index->units.count; i++) {
		unit = index->units.items[i];
		index_scope(index, &unit, 0, unit_is_plain_c(&unit) ? 0 : MAX_SCOPE_DEPTH);
	}
	return index;
}

bool dwarf_index_is_complete(const struct dwarf_index *index)
{
	return index->dies <= MAX_DIES;
}

const struct indexed_type *dwarf_index_find(const struct dwarf_index *index, const char *name)
{
	uint64_t key;
	const struct namesakes *namesakes = name ? namesakes_of(index, name, &key) : NULL;

	return namesakes ? namesakes->first : NULL;
}

const struct indexed_types *dwarf_index_all(const struct dwarf_index *index)
{
	return &index->firsts;
}
