/* Packing through the library. tests/cli/bundle.sh has the command. */
#include "symbols/bundle/bundle.h"
#include "tests/support/scene.h"

TestSuite(bundle, .fini = scene_end);

static void replace_core_by_bundle(void)
{
	struct error error;
	const struct dump *dump = dump_open(scene.arena, scene_path("dump/core"), &error);
	struct modules *modules = dump ? modules_load(dump, &scene.search, &error) : NULL;

	cr_assert(modules && bundle_save(modules, &(struct host_facts){0}, scene_path("dump/core"), &error), "%s",
	          error.cause);
	scene_run("rm -r bin");
	scene_open();
}

/* Only the name ties such a binary to its module, and only a checksum ties it to its debug file. */
Test(bundle, a_binary_without_a_build_id_is_found_under_a_name_that_is_not_ascii)
{
	for (const char *const *name = (const char *[]){"s\xc3\xa9rveur 1", "s\xe9rveur", NULL}; *name; name++) {
		scene_begin("no-id");
		scene_run("objcopy --only-keep-debug bin/program bin/linked; "
		          "objcopy --strip-all --add-gnu-debuglink=bin/linked bin/program 'bin/%s'; "
		          "ln -sf '%s' bin/program",
		          *name, *name);
		scene_crash("", "through-library");
		replace_core_by_bundle();
		cr_expect_eq(scene.modules->executable->status, MODULE_UNVERIFIED);
		cr_expect_not_null(module_dwarf(scene.modules, scene.modules->executable));
		expect_functions("fault visitor visit_once library_visit through_library main *");
	}
}

Test(bundle, compressed_dwarf_survives)
{
	scene_begin("dwarf4");
	scene_crash("", "through-library");
	replace_core_by_bundle();
	cr_expect_not_null(module_dwarf(scene.modules, scene.modules->executable));
	cr_expect_eq(scene.dump->gaps->count, 0);
}
