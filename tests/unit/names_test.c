#include "base/text.h"
#include "dump/memory.h"
#include "tests/support/scene.h"

TestSuite(names, .fini = scene_end);

static const char *name_at(uint64_t address)
{
	struct symbol symbol;

	return symbol_at(scene.modules, address, &symbol) ? symbol.name : "";
}

static const struct import *import_named(const char *name)
{
	EACH (import, module_imports(scene.modules, scene.modules->executable))
		if (text_equal(import->name, name))
			return import;
	cr_assert_fail("no import %s", name);
	return NULL;
}

Test(names, a_name_reaches_no_further_than_its_symbol)
{
	struct symbol symbol;

	scene_begin("O2");
	scene_run("strip bin/libstacks.so.1");
	scene_crash("", "through-library");
	scene_open();
	expect_functions("fault visitor [?] library_visit *");
	cr_assert(symbol_named(scene.modules, NULL, "library_visit", &symbol));
	cr_expect_str_eq(name_at(symbol.start + symbol.size - 1), "library_visit");
	cr_expect_str_neq(name_at(symbol.start + symbol.size), "library_visit");
	cr_expect_str_eq(name_at(scene_address("settings") + 8), "settings");
	cr_expect_not(symbol_named(scene.modules, NULL, "visit_once", &symbol));
}

Test(names, of_aliases_the_public_one_is_given)
{
	for (const char *const *variant = (const char *[]){"O2", "static", NULL}; *variant; variant++) {
		scene_play(*variant, "through-library");
		cr_expect_str_eq(name_at(scene_address("__libc_free")), "free");
		cr_expect_str_eq(name_at(scene_address("gsignal")), "raise");
	}
}

Test(names, a_name_means_its_default_version_and_an_address_tells_its_own)
{
	struct symbol symbol;

	scene_play("O2", "through-library");
	cr_expect_eq(scene_address("library_query"), scene_address("query_new"));
	cr_assert(symbol_at(scene.modules, scene_address("query_old"), &symbol));
	cr_expect_str_eq(symbol.name, "library_query");
	cr_expect_str_eq(symbol.version, "STACKS_1");
	cr_expect(symbol.is_old_version);
}

Test(names, imports_have_their_versions_and_slots)
{
	uint64_t target = 0;

	scene_play("O2", "through-library");
	const struct import *query = import_named("library_query");
	cr_expect_str_eq(query->version, "STACKS_2");
	cr_expect_eq(import_at(scene.modules, query->slot), query);
	cr_expect_null(import_at(scene.modules, query->slot + 1));
	memory_word(scene.dump, query->slot, &target);
	cr_expect_eq(target, scene_address("query_new"));
	cr_expect_null(import_named("__gmon_start__")->version);
}

Test(names, a_copied_variable_is_found_in_the_executable_even_if_that_is_missing)
{
	scene_begin("O2");
	scene_crash("", "through-library");
	for (int round = 0; round < 2; round++) {
		struct symbol symbol;
		uint64_t value = 0;

		scene_open();
		cr_assert(symbol_named(scene.modules, module_named(scene.modules, "libstacks"), "library_counter",
		                       &symbol));
		cr_expect_eq(symbol.module, scene.modules->executable);
		memory_word(scene.dump, symbol.start, &value);
		cr_expect_eq(value, 42);
		scene_run("rm -f bin/program");
	}
}

Test(names, a_stripped_function_keeps_its_bounds)
{
	for (const char *const *variant = (const char *[]){"O2", "static", "clang", NULL}; *variant; variant++) {
		struct code_range range;
		struct symbol symbol;

		scene_play(*variant, "through-library");
		cr_assert(symbol_named(scene.modules, NULL, "visitor", &symbol));
		scene_run("strip bin/program");
		scene_open();
		cr_expect_str_eq(name_at(symbol.start), "");
		cr_assert(function_range_at(scene.modules, symbol.start + 1, &range));
		cr_expect_eq(range.start, symbol.start);
		cr_expect_eq(range.end, symbol.start + symbol.size);
		cr_expect_not(frame_is_open_at(scene.modules, symbol.start));
		cr_expect(frame_is_open_at(scene.modules, scene.stack->frames.items[1].pc - 1));
	}
}

Test(names, a_function_without_cfi_gets_its_bounds_from_its_symbol)
{
	struct code_range range;

	scene_play("O2", "through-library");
	cr_assert(function_range_at(scene.modules, scene_address("call_without_cfi") + 4, &range));
	cr_expect_eq(range.start, scene_address("call_without_cfi"));
	cr_expect_not(function_range_at(scene.modules, scene_address("settings"), &range));
}

Test(names, mini_debug_info_names_a_stripped_binary)
{
	scene_begin("O2");
	scene_crash("", "through-library");
	scene_run("objcopy --only-keep-debug bin/program mini; strip -g mini; xz mini; "
	          "strip bin/program; objcopy --add-section .gnu_debugdata=mini.xz bin/program");
	scene_open();
	expect_functions("fault visitor *");
}

Test(names, only_mangled_names_are_demangled)
{
	SCOPED_ARENA struct arena *arena = arena_create();

	cr_expect_str_eq(symbol_demangle(arena, "_ZN5media4Port4pollEi"), "media::Port::poll(int)");
	cr_expect_str_eq(symbol_demangle(arena, "i"), "i");
	cr_expect_str_eq(symbol_demangle(arena, "_Zebra"), "_Zebra");
}
