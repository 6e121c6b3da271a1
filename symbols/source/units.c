/*
 * libdw finds units only through .debug_aranges, which clang does not write, and walks a whole unit for every address.
 * So the units' ranges are indexed here, and the functions of each unit when it is first needed.
 */
#include "symbols/source/units.h"

#include <dwarf.h>

#include "symbols/dwarf_language.h"
#include "symbols/sorted.h"
#include "symbols/unwind/expression.h"

#define MAX_NESTING 64
#define MAX_ORIGIN_LINKS 8

struct die_range {
	uint64_t start;
	uint64_t end;
	void *die; /* a Dwarf_Die's addr; in the list of units, a struct unit */
};

struct die_ranges {
	LIST_MEMBERS(struct die_range);
};

struct unit {
	Dwarf_Die root;
	bool indexed;
	struct die_ranges functions;
};

struct units {
	struct module *module;
	struct arena *arena;
	Dwarf *dwarf;
	LIST(struct unit *) all;
	struct die_ranges by_address;
	bool has_variables;
	struct die_ranges variables;
	struct map names; /* by a DIE's addr */
};

/* The linker leaves the DWARF of code that it discarded, with addresses near zero or all ones. */
static void add_ranges(struct units *units, struct die_ranges *list, Dwarf_Die *die, void *owner)
{
	const struct module *module = units->module;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
		if (start > 1 && start < end && start + module->bias >= module->start &&
		    start + module->bias < module->end)
			LIST_PUSH(units->arena, list,
			          (struct die_range){start + module->bias, end + module->bias, owner});
}

static struct units *module_units(struct modules *modules, struct module *module)
{
	struct arena *arena = modules->dump->arena;
	Dwarf_Die root;
	uint8_t type;

	if (module->files->units)
		return module->files->units;
	struct units *units = module->files->units = ARENA_NEW(arena, struct units);
	*units = (struct units){.module = module, .arena = arena};
	units->dwarf = module_dwarf_is_useful(module) ? module_dwarf(modules, module) : NULL;

	for (Dwarf_CU *next = NULL;
	     units->dwarf && !dwarf_get_units(units->dwarf, next, &next, NULL, &type, &root, NULL);) {
		if (type != DW_UT_compile && type != DW_UT_skeleton)
			continue;
		struct unit *unit = ARENA_NEW(arena, struct unit);
		unit->root = root;
		LIST_PUSH(arena, &units->all, unit);
		add_ranges(units, &units->by_address, &root, unit);
	}
	RANGES_SORT(&units->by_address);
	return units;
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_union_type || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
	       tag == DW_TAG_module;
}

/* Visits every DIE with a tag under `parent`, inside functions and classes too: that is where lambdas are. */
static void visit_all(struct units *units, Dwarf_Die *parent, int tag, int depth, struct die_ranges *list,
                      void (*visit)(struct units *, struct die_ranges *, Dwarf_Die *))
{
	Dwarf_Die child;

	for (int end = depth < MAX_NESTING ? dwarf_child(parent, &child) : 1; !end;
	     end = dwarf_siblingof(&child, &child)) {
		int child_tag = dwarf_tag(&child);

		if (child_tag == tag)
			visit(units, list, &child);
		if (may_hold_functions(child_tag))
			visit_all(units, &child, tag, depth + 1, list, visit);
	}
}

static void add_function(struct units *units, struct die_ranges *list, Dwarf_Die *function)
{
	add_ranges(units, list, function, function->addr);
}

static bool find_inner_scope(Dwarf_Die *scope, uint64_t address, Dwarf_Die *out)
{
	for (int end = dwarf_child(scope, out); !end; end = dwarf_siblingof(out, out)) {
		int tag = dwarf_tag(out);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
		     tag == DW_TAG_catch_block) &&
		    dwarf_haspc(out, address) > 0)
			return true;
	}
	return false;
}

bool scopes_at(struct modules *modules, struct module *module, uint64_t pc, struct scopes *out)
{
	struct units *units = module_units(modules, module);
	const struct die_range *range = RANGES_FIND(&units->by_address, pc);

	if (!range)
		return false;
	struct unit *unit = range->die;
	if (!unit->indexed) {
		unit->indexed = true;
		visit_all(units, &unit->root, DW_TAG_subprogram, 0, &unit->functions, add_function);
		RANGES_SORT(&unit->functions);
	}

	out->unit = unit->root;
	out->count = 0;
	range = RANGES_FIND(&unit->functions, pc);
	if (range && dwarf_die_addr_die(units->dwarf, range->die, &out->items[0]))
		for (out->count = 1; out->count < MAX_SCOPES; out->count++)
			if (!find_inner_scope(&out->items[out->count - 1], pc - module->bias, &out->items[out->count]))
				break;
	return true;
}

static void add_variable(struct units *units, struct die_ranges *list, Dwarf_Die *variable)
{
	static const struct register_set no_registers;
	Dwarf_Attribute location;
	struct expression_context context = {.dump = units->module->files->dump,
	                                     .registers = &no_registers,
	                                     .bias = units->module->bias,
	                                     .attribute = &location};
	Dwarf_Op *operations;
	size_t count;
	struct place place;

	if (dwarf_attr(variable, DW_AT_location, &location) && !dwarf_getlocation(&location, &operations, &count) &&
	    count == 1 && expression_evaluate(&context, operations, count, &place) && place.kind == PLACE_MEMORY &&
	    place.number > units->module->start)
		LIST_PUSH(units->arena, list, (struct die_range){.start = place.number, .die = variable->addr});
}

static struct units *units_with_variables(struct modules *modules, struct module *module)
{
	struct units *units = module_units(modules, module);

	if (!units->has_variables) {
		units->has_variables = true;
		EACH (unit, &units->all)
			visit_all(units, &(*unit)->root, DW_TAG_variable, 0, &units->variables, add_variable);
		RANGES_SORT(&units->variables);
	}
	return units;
}

bool static_variable_numbered(struct modules *modules, struct module *module, size_t index, Dwarf_Die *variable,
                              uint64_t *start)
{
	struct units *units = units_with_variables(modules, module);

	if (index >= units->variables.count)
		return false;
	*start = units->variables.items[index].start;
	return dwarf_die_addr_die(units->dwarf, units->variables.items[index].die, variable);
}

bool static_variable_before(struct modules *modules, struct module *module, uint64_t address, Dwarf_Die *variable,
                            uint64_t *start)
{
	struct units *units = units_with_variables(modules, module);
	size_t after = COUNT_UP_TO(&units->variables, range, range->start, address);

	return after && static_variable_numbered(modules, module, after - 1, variable, start);
}

/* Follows DW_AT_abstract_origin and DW_AT_specification to the first declaration. */
static Dwarf_Die first_declaration(Dwarf_Die *die)
{
	Dwarf_Die current = *die, origin;
	Dwarf_Attribute link;

	for (int i = 0; i < MAX_ORIGIN_LINKS; i++, current = origin)
		if (!(dwarf_attr(&current, DW_AT_abstract_origin, &link) ||
		      dwarf_attr(&current, DW_AT_specification, &link)) ||
		    !dwarf_formref_die(&link, &origin))
			break;
	return current;
}

/* The child of `parent` that is `target` or has it inside. Children are stored in order, right after their parent. */
static bool child_towards(Dwarf_Die *parent, const Dwarf_Die *target, Dwarf_Die *out)
{
	Dwarf_Die next;

	if (dwarf_child(parent, out))
		return false;
	while (!dwarf_siblingof(out, &next) && (uintptr_t)next.addr <= (uintptr_t)target->addr)
		*out = next;
	return true;
}

const char *qualified_name(struct modules *modules, struct module *module, Dwarf_Die *die)
{
	struct units *units = module_units(modules, module);
	Dwarf_Die declaration = first_declaration(die), scope, inner;
	const char *name = dwarf_diename(die);
	const char *prefix = "";

	if (!name || !dwarf_diecu(&declaration, &scope, NULL, NULL) || unit_is_plain_c(&scope))
		return name;
	char *whole = map_get(&units->names, (uintptr_t)declaration.addr);
	if (whole)
		return whole;

	for (int depth = 0;
	     depth < MAX_NESTING && child_towards(&scope, &declaration, &inner) && inner.addr != declaration.addr;
	     depth++, scope = inner) {
		const char *part = dwarf_diename(&inner);
		int tag = dwarf_tag(&inner);

		if (tag == DW_TAG_subprogram)
			prefix = "";
		else if (tag == DW_TAG_namespace || part)
			prefix = arena_printf(units->arena, "%s%s::", prefix, part ? part : "(anonymous namespace)");
	}
	whole = arena_printf(units->arena, "%s%s", prefix, name);
	map_put(units->arena, &units->names, (uintptr_t)declaration.addr, whole);
	return whole;
}
