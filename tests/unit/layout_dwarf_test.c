#include <criterion/criterion.h>
#include <string.h>

#include "symbols/layouts/dwarf_files.h"
#include "tests/layout_samples/sample.h"

/* The same source, with its DWARF in each of the forms that compilers and packagers give it. */
static const char *const encodings[] = {"dwarf5.so", "dwarf2.so", "type_units.so", "dwz.so"};
static struct arena *arena;

static void set_up(void)
{
	arena = arena_create();
}

static void tear_down(void)
{
	arena_destroy(arena);
}

TestSuite(layout_dwarf, .init = set_up, .fini = tear_down);

static struct dwarf_reader *reader_of(const char *file)
{
	struct dwarf_files files = {0};
	struct error error;

	cr_assert(dwarf_files_add(arena, &files, arena_printf(arena, LAYOUT_SAMPLES "%s", file), &error), "%s",
	          error.cause);
	return files.items[0];
}

static const struct layout *layout_in(const char *file, const char *type)
{
	const struct layout *layout = dwarf_layout_named(reader_of(file), type, NULL);

	cr_assert_not_null(layout, "no %s in %s", type, file);
	return layout;
}

static struct member member_of(const struct layout *layout, const char *path)
{
	struct member member;

	cr_assert(layout_member(layout, path, &member), "no %s in %s", path, layout->origin);
	return member;
}

static const char *path_at(const struct layout *layout, uint64_t offset)
{
	struct member member;

	return layout_member_at(arena, layout, offset, &member) ? member.name : "nothing";
}

Test(layout_dwarf, every_encoding_gives_the_compilers_offsets)
{
	for (size_t i = 0; i < ARRAY_COUNT(encodings); i++) {
		const struct layout *sample = layout_in(encodings[i], "sample");

		cr_assert_eq(sample->size, sizeof(struct sample));
		cr_assert_eq(member_of(sample, "depth").offset, offsetof(struct sample, depth));
		cr_assert_eq(member_of(sample, "ranges[4].high").offset, offsetof(struct sample, ranges[1][1].high));
		cr_assert_eq(member_of(sample, "tail[5]").offset, offsetof(struct sample, tail[5]));
		cr_assert_str_eq(member_of(sample, "ranges").type, "sample_range");
		cr_assert_eq(member_of(sample, "ranges").count, 6);
		cr_assert_eq(member_of(sample, "marker").count, 0);
		cr_assert_eq(member_of(sample, "name").kind, MEMBER_TEXT);
		cr_assert_eq(member_of(sample, "bytes").kind, MEMBER_NUMBER);
		cr_assert_eq(member_of(sample, "state").kind, MEMBER_ENUM);
		cr_assert_eq(member_of(sample, "callback").kind, MEMBER_FUNCTION);
		cr_assert_eq(member_of(sample, "children").indirections, 2);
		cr_assert_eq(layout_in(encodings[i], "sample_range")->size, sizeof(sample_range));
	}
}

static void assert_bits(const struct layout *flags, const char *name, const struct sample_flags *all_ones)
{
	struct member member = member_of(flags, name);
	uint64_t bits = ((UINT64_C(1) << member.bit_size) - 1) << member.bit_offset;
	unsigned char expected[sizeof(*all_ones)] = {0};

	memcpy(expected + member.offset, &bits, member.size);
	cr_assert_arr_eq(expected, all_ones, sizeof(expected), "%s in %s", name, flags->origin);
}

Test(layout_dwarf, bit_fields_cover_the_bits_that_the_compiler_sets)
{
	static const struct sample_flags small = {.small = 7};
	static const struct sample_flags straddling = {.straddling = 0x7ff};
	static const struct sample_flags wide = {.wide = 0xffffffffff};

	for (size_t i = 0; i < ARRAY_COUNT(encodings); i++) {
		const struct layout *flags = layout_in(encodings[i], "sample_flags");

		assert_bits(flags, "small", &small);
		assert_bits(flags, "straddling", &straddling);
		assert_bits(flags, "wide", &wide);
	}
}

Test(layout_dwarf, declaration_is_resolved_only_when_one_definition_fits)
{
	for (size_t i = 0; i < ARRAY_COUNT(encodings); i++) {
		const struct layout *sample = layout_in(encodings[i], "sample");
		const struct layout *hidden = dwarf_layout_of_pointee(member_of(sample, "hidden").pointee);

		cr_assert_not_null(hidden, "%s", encodings[i]);
		cr_assert_eq(member_of(hidden, "second").offset, sizeof(long));
		cr_assert_null(dwarf_layout_of_pointee(member_of(sample, "undefined").pointee));
	}
	cr_assert_null(dwarf_layout_of_pointee(member_of(layout_in("dwarf5.so", "sample"), "disputed").pointee));
}

Test(layout_dwarf, namesakes_are_told_apart_by_a_member)
{
	struct dwarf_reader *reader = reader_of("dwarf5.so");

	cr_assert_eq(dwarf_layout_named(reader, "mlx5_devx_obj", "id")->size, 16);
	cr_assert_eq(dwarf_layout_named(reader, "mlx5_devx_obj", "dv_obj")->size, 48);
	cr_assert_null(dwarf_layout_named(reader, "mlx5_devx_obj", "absent"));
}

Test(layout_dwarf, offset_is_named_by_its_innermost_member)
{
	const struct layout *sample = layout_in("dwarf5.so", "sample");

	cr_assert_str_eq(path_at(sample, 5), "name");
	cr_assert_str_eq(path_at(sample, offsetof(struct sample, bytes[2])), "bytes[2]");
	cr_assert_str_eq(path_at(sample, offsetof(struct sample, state)), "state");
	cr_assert_str_eq(path_at(sample, offsetof(struct sample, ranges[1][0].high) + 1), "ranges[3].high");
	cr_assert_str_eq(path_at(sample, offsetof(struct sample, parent)), "parent");
	cr_assert_str_eq(path_at(sample, offsetof(struct sample, depth) + sizeof(int)), "nothing");
	cr_assert_str_eq(path_at(sample, offsetof(struct sample, tail[100])), "tail[100]");
	cr_assert_str_eq(path_at(layout_in("dwarf5.so", "sample_range"), sizeof(sample_range)), "nothing");
}

Test(layout_dwarf, bad_paths_find_nothing)
{
	static const char *const paths[] = {"",          "nam",          "name.",
	                                    "bytes[4]",  "bytes[-1]",    "bytes[1",
	                                    "bytes[1]x", "parent.depth", "tail[99999999999999999999]"};
	const struct layout *sample = layout_in("dwarf5.so", "sample");
	struct member member;

	for (size_t i = 0; i < ARRAY_COUNT(paths); i++)
		cr_assert_not(layout_member(sample, paths[i], &member), "%s", paths[i]);
	cr_assert_not(layout_member(NULL, "name", &member));
}

Test(layout_dwarf, class_has_the_members_of_its_bases)
{
	const struct layout *connection = layout_in("classes.so", "Connection");
	const struct layout *diamond = layout_in("classes.so", "Diamond");
	struct member member;

	cr_assert_eq(member_of(connection, "references").offset, 0);
	cr_assert_eq(member_of(connection, "name").offset, 8);
	cr_assert_eq(member_of(connection, "peer").kind, MEMBER_POINTER);
	cr_assert_eq(member_of(connection, "hidden_by_derived").offset, 32);
	cr_assert_not(layout_member(connection, "instances", &member));
	cr_assert_eq(member_of(diamond, "own").offset, 8);
	cr_assert_not(layout_member(diamond, "in_virtual_base", &member));
}

Test(layout_dwarf, class_of_another_scope_is_not_taken_for_the_declared_one)
{
	cr_assert_null(dwarf_layout_of_pointee(member_of(layout_in("classes.so", "Connection"), "state").pointee));
}

Test(layout_dwarf, impossible_members_are_left_out)
{
	const struct layout *liar = layout_in("hostile.so", "liar");

	cr_assert_eq(liar->member_count, 2);
	cr_assert_null(member_of(liar, "itself").nested);
	cr_assert_eq(member_of(liar, "sound").size, 8);
}

Test(layout_dwarf, endless_types_are_cut_short)
{
	unsigned int depth = 0;

	for (const struct layout *link = layout_in("hostile.so", "deep"); link; link = member_of(link, "next").nested)
		depth++;
	cr_assert_lt(depth, 100);
	cr_assert_not_null(strstr(path_at(layout_in("hostile.so", "branching"), 0), ".a.leaf"));
	cr_assert_null(dwarf_layout_named(reader_of("hostile.so"), "swelling", NULL));
}
