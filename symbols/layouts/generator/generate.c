/* A build step: `generate OUTPUT [CPU=]PROBE...` writes the tables of public.h as C, one for each probe's CPU. */
#include <dwarf.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "symbols/layouts/dwarf_files.h"

/* The headers also drag in much of libc and of the kernel's command ABI, which no report needs. */
static const char *const public_prefixes[] = {
	"ibv_",  "_ibv_",   "verbs_",   "rdma_",      "ib_user_mad", "ib_mad_addr", "umad_",
	"mlx5_", "mlx5dv_", "pthread_", "__pthread_", "pollfd",      "epoll_event", "sockaddr",
};

struct generator {
	struct arena *arena;
	FILE *out;
	struct map names;           /* layout -> the name of its C object */
	struct strings definitions; /* numbered by their place */
};

static bool is_public(const char *name)
{
	for (size_t i = 0; i < ARRAY_COUNT(public_prefixes); i++)
		if (text_starts_with(name, public_prefixes[i]))
			return true;
	return false;
}

static const char *quoted(struct generator *generator, const char *identifier)
{
	return identifier ? arena_printf(generator->arena, "\"%s\"", identifier) : "NULL";
}

/*
 * Writes a C object unless an equal one was written before, and returns its name. The CPUs share equal objects, since
 * each pointer costs a relocation as the program starts.
 */
static const char *define(struct generator *generator, const char *type, const char *suffix, const char *value)
{
	size_t number = 0;

	while (number < generator->definitions.count && !text_equal(generator->definitions.items[number], value))
		number++;
	if (number == generator->definitions.count) {
		LIST_PUSH(generator->arena, &generator->definitions, value);
		fprintf(generator->out, "static const struct %s object_%zu%s = {\n%s};\n", type, number, suffix, value);
	}
	return arena_printf(generator->arena, "object_%zu", number);
}

/* Writes a layout once, after those that it holds, and returns an expression for its address. */
static const char *write_layout(struct generator *generator, const struct layout *layout)
{
	char *address = layout ? map_get(&generator->names, (uintptr_t)layout) : "NULL";
	const char *members = "";

	if (address)
		return address;
	for (size_t i = 0; i < layout->member_count; i++) {
		const struct member *member = &layout->members[i];

		members = arena_printf(generator->arena,
		                       "%s\t{.name = \"%s\", .offset = %" PRIu64 ", .size = %" PRIu64
		                       ", .count = %" PRIu64 ", .kind = %u, .type = %s, .indirections = %u, "
		                       ".bit_offset = %u, .bit_size = %u, .nested = %s, .is_signed = %d},\n",
		                       members, member->name, member->offset, member->size, member->count, member->kind,
		                       quoted(generator, member->type), member->indirections, member->bit_offset,
		                       member->bit_size, write_layout(generator, member->nested), member->is_signed);
	}

	const char *value = arena_printf(
		generator->arena,
		"\t.name = \"%s\", .size = %" PRIu64 ", .source = LAYOUT_HEADERS, .origin = \"public headers\", "
		".members = %s, .member_count = %zu\n",
		layout->name, layout->size, define(generator, "member", "[]", members), layout->member_count);

	address = arena_printf(generator->arena, "&%s", define(generator, "layout", "", value));
	map_put(generator->arena, &generator->names, (uintptr_t)layout, address);
	return address;
}

static const char *enumerators_of(struct generator *generator, const struct indexed_type *type)
{
	const char *text = "";
	Dwarf_Die die = type->die;
	Dwarf_Die child;

	if (dwarf_peel_type(&die, &die) != 0 || dwarf_tag(&die) != DW_TAG_enumeration_type)
		return text;
	for (int end = dwarf_child(&die, &child); !end; end = dwarf_siblingof(&child, &child)) {
		Dwarf_Attribute attribute;
		Dwarf_Word value;

		if (dwarf_formudata(dwarf_attr(&child, DW_AT_const_value, &attribute), &value) == 0)
			text = arena_printf(generator->arena, "%s\t{\"%s\", \"%s\", (int64_t)UINT64_C(%" PRIu64 ")},\n",
			                    text, type->name, dwarf_diename(&child), value);
	}
	return text;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp((*(struct indexed_type *const *)a)->name, (*(struct indexed_type *const *)b)->name);
}

static bool write_table(struct generator *generator, const char *probe, int number, struct error *error)
{
	const char *equals = probe[0] == '/' ? NULL : strchr(probe, '=');
	const char *cpu = equals ? arena_strndup(generator->arena, probe, (size_t)(equals - probe)) : NULL;
	struct dwarf_files files = {0};
	struct indexed_types types = {0};
	struct strings layouts = {0};

	if (!dwarf_files_add(generator->arena, &files, equals ? equals + 1 : probe, error))
		return false;

	struct dwarf_reader *reader = files.items[0];

	EACH (type, dwarf_index_all(dwarf_reader_index(reader)))
		if (is_public((*type)->name))
			LIST_PUSH(generator->arena, &types, *type);
	if (!types.items || !dwarf_layout_named(reader, "ibv_context", NULL))
		return error_set(error, "use a compiler that honours -fno-eliminate-unused-debug-types",
		                 "%s does not describe struct ibv_context", probe);
	qsort(types.items, types.count, sizeof(*types.items), compare_names);
	EACH (type, &types) {
		const struct layout *layout = dwarf_layout_named(reader, (*type)->name, NULL);

		if (layout && text_equal(layout->name, (*type)->name))
			LIST_PUSH(generator->arena, &layouts, write_layout(generator, layout));
	}

	const char *enumerators = "";

	EACH (type, &types)
		enumerators = arena_printf(generator->arena, "%s%s", enumerators, enumerators_of(generator, *type));
	enumerators = define(generator, "public_enumerator", "[]", enumerators);
	fprintf(generator->out, "static const struct layout *const layouts_%d[] = {\n", number);
	EACH (layout, &layouts)
		fprintf(generator->out, "\t%s,\n", *layout);
	fprintf(generator->out,
	        "};\nstatic const struct public_abi abi_%d = {\"%s\", layouts_%d, %zu, %s, ARRAY_COUNT(%s)};\n", number,
	        cpu ? cpu : files.cpu, number, layouts.count, enumerators, enumerators);
	return true;
}

int main(int argc, char **argv)
{
	SCOPED_ARENA struct arena *arena = arena_create();
	struct generator generator = {.arena = arena, .out = argc > 2 ? fopen(argv[1], "w") : NULL};
	struct error error;

	if (!generator.out) {
		fputs("usage: generate OUTPUT [CPU=]PROBE..., where OUTPUT can be written\n", stderr);
		return EXIT_FAILURE;
	}
	fputs("/* Generated from the installed headers. */\n#include \"symbols/layouts/public.h\"\n", generator.out);
	for (int i = 2; i < argc; i++) {
		if (!write_table(&generator, argv[i], i, &error)) {
			fprintf(stderr, "%s; %s\n", error.cause, error.remedy);
			fclose(generator.out);
			remove(argv[1]);
			return EXIT_FAILURE;
		}
	}
	fputs("const struct public_abi *const public_abis[] = {", generator.out);
	for (int i = 2; i < argc; i++)
		fprintf(generator.out, "&abi_%d, ", i);
	fputs("NULL};\n", generator.out);
	return fclose(generator.out) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
