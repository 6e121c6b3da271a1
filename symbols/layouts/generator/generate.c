/* A build step: `generate OUTPUT PROBE...` writes the tables of public.h as C, one for each probe's CPU. */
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
	struct map names; /* layout -> the name of its C object */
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

/* Writes a layout once, after those that it holds, and returns an expression for its address. */
static const char *write_layout(struct generator *generator, const struct layout *layout)
{
	char *address = layout ? map_get(&generator->names, (uintptr_t)layout) : "NULL";

	if (address)
		return address;
	for (size_t i = 0; i < layout->member_count; i++)
		write_layout(generator, layout->members[i].nested);

	size_t number = generator->names.count;

	fprintf(generator->out, "static const struct member members_%zu[] = {\n", number);
	for (size_t i = 0; i < layout->member_count; i++) {
		const struct member *member = &layout->members[i];

		fprintf(generator->out,
		        "\t{.name = \"%s\", .offset = %" PRIu64 ", .size = %" PRIu64 ", .count = %" PRIu64
		        ", .kind = %u, "
		        ".type = %s, .indirections = %u, .bit_offset = %u, .bit_size = %u, .nested = %s},\n",
		        member->name, member->offset, member->size, member->count, member->kind,
		        quoted(generator, member->type), member->indirections, member->bit_offset, member->bit_size,
		        write_layout(generator, member->nested));
	}
	fprintf(generator->out,
	        "};\nstatic const struct layout layout_%zu = {.name = \"%s\", .size = %" PRIu64 ", "
	        ".source = LAYOUT_HEADERS, .origin = \"public headers\", .members = members_%zu, .member_count = "
	        "%zu};\n",
	        number, layout->name, layout->size, number, layout->member_count);
	address = arena_printf(generator->arena, "&layout_%zu", number);
	map_put(generator->arena, &generator->names, (uintptr_t)layout, address);
	return address;
}

static void write_enumerators(struct generator *generator, const struct indexed_type *type)
{
	Dwarf_Die die = type->die;
	Dwarf_Die child;

	if (dwarf_peel_type(&die, &die) != 0 || dwarf_tag(&die) != DW_TAG_enumeration_type)
		return;
	for (int end = dwarf_child(&die, &child); !end; end = dwarf_siblingof(&child, &child)) {
		Dwarf_Attribute attribute;
		Dwarf_Word value;

		if (dwarf_formudata(dwarf_attr(&child, DW_AT_const_value, &attribute), &value) == 0)
			fprintf(generator->out, "\t{\"%s\", \"%s\", (int64_t)UINT64_C(%" PRIu64 ")},\n", type->name,
			        dwarf_diename(&child), value);
	}
}

static int compare_names(const void *a, const void *b)
{
	return strcmp((*(struct indexed_type *const *)a)->name, (*(struct indexed_type *const *)b)->name);
}

static bool write_table(struct generator *generator, const char *probe, int number, struct error *error)
{
	struct dwarf_files files = {0};
	struct indexed_types types = {0};
	struct strings layouts = {0};

	if (!dwarf_files_add(generator->arena, &files, probe, error))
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

	fprintf(generator->out, "static const struct layout *const layouts_%d[] = {\n", number);
	EACH (layout, &layouts)
		fprintf(generator->out, "\t%s,\n", *layout);
	fprintf(generator->out, "};\nstatic const struct public_enumerator enumerators_%d[] = {\n", number);
	EACH (type, &types)
		write_enumerators(generator, *type);
	fprintf(generator->out,
	        "};\nstatic const struct public_abi abi_%d = {\"%s\", layouts_%d, %zu, enumerators_%d, "
	        "ARRAY_COUNT(enumerators_%d)};\n",
	        number, files.cpu, number, layouts.count, number, number);
	return true;
}

int main(int argc, char **argv)
{
	SCOPED_ARENA struct arena *arena = arena_create();
	struct generator generator = {.arena = arena, .out = argc > 2 ? fopen(argv[1], "w") : NULL};
	struct error error;

	if (!generator.out) {
		fputs("usage: generate OUTPUT PROBE..., where OUTPUT can be written\n", stderr);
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
