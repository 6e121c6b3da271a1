#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dump/memory.h"
#include "tests/support/scene.h"

TestSuite(modules, .fini = scene_end);

#define WHOLE_STACK "fault visitor visit_once library_visit through_library main *_start "

static struct module *library(void)
{
	struct module *module = module_named(scene.modules, "libstacks.so.1");

	cr_assert_not_null(module);
	return module;
}

static void crash(const char *variant)
{
	scene_begin(variant);
	scene_crash("", "through-library");
}

Test(modules, executable_libraries_and_vdso_are_found_and_verified)
{
	scene_play("O2", "through-library");
	cr_expect_str_eq(scene.modules->executable->path, scene_path("bin/program"));
	cr_expect_eq(scene.modules->list.count, 5);
	EACH (module, &scene.modules->list) {
		cr_expect_eq((*module)->status, MODULE_OK, "%s", (*module)->path);
		cr_expect_eq(module_at(scene.modules, (*module)->end - 1), *module);
		cr_expect_neq(module_at(scene.modules, (*module)->end), *module);
	}
	scene_run("readelf -n bin/libstacks.so.1 | grep -q 'Build ID: %s$'", library()->build_id);
	cr_expect_not_null(module_named(scene.modules, "linux-vdso"));
	cr_expect_eq(scene.dump->gaps->count, 0);
}

Test(modules, static_and_fixed_address_executables_have_no_bias)
{
	for (const char *const *variant = (const char *[]){"static", "dwarf4", NULL}; *variant; variant++) {
		scene_play(*variant, "through-library");
		cr_expect_eq(scene.modules->executable->bias, 0);
		cr_expect_eq(scene.modules->executable->status, MODULE_OK);
		expect_functions(WHOLE_STACK);
	}
}

Test(modules, an_elf_file_mapped_as_data_is_no_module)
{
	scene_play("O2", "own-file-mapped");
	cr_expect_eq(scene.modules->list.count, 5);
}

Test(modules, the_link_map_stands_in_for_a_missing_list_of_files)
{
	crash("O2");
	/* The note's type spells FILE backwards, just before its owner's name. */
	scene_run("LC_ALL=C sed -i 's/ELIFCORE/XXXXCORE/' dump/core");
	scene_open();
	cr_assert_eq(scene.dump->files.count, 0);
	cr_expect_eq(scene.modules->list.count, 5);
	cr_expect_eq(library()->status, MODULE_OK);
	expect_functions(WHOLE_STACK);
}

/* Keeps the first entries of NT_FILE, and moves their paths up behind them. */
static void shorten_list_of_files(uint64_t kept)
{
	static uint8_t head[1 << 16];
	const size_t entry_size = 3 * sizeof(uint64_t);
	FILE *core = fopen(scene_path("dump/core"), "r+e");
	uint64_t count;

	cr_assert(core && fread(head, sizeof(head), 1, core) == 1);

	uint8_t *owner = memmem(head, sizeof(head), "ELIFCORE", 8);
	uint32_t size;

	/* gdb writes its notes last. */
	if (!owner) {
		cr_assert(!fseek(core, -(long)sizeof(head), SEEK_END) && fread(head, sizeof(head), 1, core) == 1);
		owner = memmem(head, sizeof(head), "ELIFCORE", 8);
	}
	cr_assert_not_null(owner);

	uint8_t *body = owner + 12, *entries = body + 2 * sizeof(uint64_t);

	memcpy(&size, owner - sizeof(size), sizeof(size));
	memcpy(&count, body, sizeof(count));
	memcpy(body, &kept, sizeof(kept));
	memmove(entries + kept * entry_size, entries + count * entry_size,
	        size - 2 * sizeof(uint64_t) - count * entry_size);
	cr_assert(!fseek(core, -(long)sizeof(head), SEEK_CUR) && fwrite(head, sizeof(head), 1, core) == 1 &&
	          !fclose(core));
}

Test(modules, the_link_map_completes_a_short_list_of_files)
{
	/* They end inside the executable, and inside the first library. */
	for (const uint64_t *kept = (const uint64_t[]){1, 2, 6, 7, 0}; *kept; kept++) {
		crash("O2");
		shorten_list_of_files(*kept);
		scene_open();
		cr_assert_eq(scene.dump->files.count, *kept);
		cr_expect_eq(scene.modules->list.count, 5);
		expect_functions(WHOLE_STACK);
	}
}

Test(modules, the_anonymous_tail_of_bss_belongs_to_its_module)
{
	scene_play("O2", "through-library");

	uint64_t last = scene_address("spare") + 65535;

	cr_assert_null(dump_file_at(scene.dump, last));
	cr_expect_eq(module_at(scene.modules, last), scene.modules->executable);
	scene_run("rm bin/program");
	scene_open();
	cr_expect_eq(module_at(scene.modules, last), scene.modules->executable);
}

Test(modules, the_executable_of_a_script_is_its_interpreter)
{
	scene_begin("O2");
	scene_run("echo '#!../../bin/program through-library' >script; chmod +x script; '%s' dump \"$PWD/script\"",
	          MAKE_CORE);
	scene_open();
	if (access(scene_path("dump/gdb.txt"), F_OK))
		cr_expect_str_eq(scene.dump->name, "script");
	else
		fputs("SKIPPED: the name of a script's process, since gdb writes that of the interpreter\n", stderr);
	cr_expect_str_eq(scene.modules->executable->path, scene_path("bin/program"));
	expect_functions(WHOLE_STACK);

	/* Then only the script's name is left. */
	scene_run("LC_ALL=C sed -i 's/ELIFCORE/XXXXCORE/' dump/core");
	scene_open();
	expect_match(scene_gap("missing-binary"), "*script (build id *");
	scene.search.executable = scene_path("bin/program");
	scene_open();
	expect_functions(WHOLE_STACK);
}

Test(modules, a_binary_whose_build_id_patchelf_moved_is_used_and_another_build_is_not)
{
	scene_begin("O2");
	scene_run("cp ../O0 other; for file in bin/program bin/libstacks.so.1 other; do "
	          "patchelf --set-rpath \"\\$ORIGIN:/$(printf %%0900d 0)\" $file; done; "
	          "patchelf --set-soname libstacks.so.1.with-a-longer-name bin/libstacks.so.1");
	scene_crash("", "through-library");
	scene_open();
	expect_functions(WHOLE_STACK);
	cr_expect_eq(scene.dump->gaps->count, 0);
	scene_run("cp other bin/program");
	scene_open();
	cr_expect_eq(scene.modules->executable->status, MODULE_MISMATCH);
}

Test(modules, a_core_without_elf_headers_uses_the_files_and_says_so)
{
	scene_begin("O2");
	scene_crash("--filter=0x3", "through-library");
	scene_open();
	cr_expect_eq(library()->status, MODULE_UNVERIFIED);
	cr_expect_not_null(scene_gap("unverified-binary"));
	expect_functions(WHOLE_STACK);

	scene_run("cp ../O0 bin/program");
	scene_open();
	cr_expect_eq(scene.modules->executable->status, MODULE_MISMATCH);
}

Test(modules, a_replaced_executable_is_not_used)
{
	crash("O2");
	scene_run("cp ../O0 bin/program");
	scene_open();
	cr_expect_eq(scene.modules->executable->status, MODULE_MISMATCH);
	cr_expect_null(module_elf(scene.modules->executable));
	cr_expect_neq(memory_probe(scene.dump, scene.stack->frames.items[0].pc), MEMORY_FROM_FILE);
	expect_match(scene_gap("mismatched-binary"), "*bin/program is not the executable that ran*");
	expect_functions("[?] *");
}

Test(modules, without_a_build_id_the_contents_decide)
{
	crash("no-id");
	scene_run("strip -g bin/program");
	scene_open();
	cr_expect_eq(scene.modules->executable->status, MODULE_UNVERIFIED);
	expect_functions(WHOLE_STACK);

	scene_run("cp ../no-id-O1 bin/program");
	scene_open();
	cr_expect_eq(scene.modules->executable->status, MODULE_MISMATCH);
}

Test(modules, a_binary_that_was_cut_short_is_not_used)
{
	crash("O2");
	scene_run("truncate -s 5000 bin/program");
	scene_open();
	cr_expect_eq(scene.modules->executable->status, MODULE_MISMATCH);
}

Test(modules, missing_libraries_share_one_gap)
{
	scene_begin("O2");
	scene_copy_libc();
	scene_crash("", "through-library");
	scene_run("rm bin/lib*");
	scene_open();
	cr_expect_eq(library()->status, MODULE_MISSING);
	cr_expect_eq(scene.dump->gaps->count, 1);
	expect_match(scene_gap("missing-binary"), "*libc.so.6 (build id *), libstacks.so.1 (build id *).");
}

Test(modules, files_that_may_not_be_read_are_not_said_to_be_absent)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

	crash("O2");
	/* With its capabilities, root could read them all the same. */
	cr_assert_eq(syscall(SYS_capset, &header, none), 0);
	scene_run("chmod 111 bin/libstacks.so.1");
	scene_open();
	expect_match(scene_gap("missing-binary"), "There is no permission to read libstacks.so.1 (build id *).");
	scene_run("chmod 111 bin/program");
	scene_open();
	expect_match(scene_gap("missing-binary"), "There is no permission to read the executable */bin/program*");
}

Test(modules, a_fifo_at_the_recorded_path_counts_as_missing)
{
	crash("O2");
	scene_run("rm bin/program; mkfifo bin/program");
	scene_open();
	cr_expect_eq(scene.modules->executable->status, MODULE_MISSING);
	expect_match(scene_gap("missing-binary"), "*bin/program (build id *");
}

Test(modules, files_are_found_under_the_sysroot_beside_the_core_and_beside_the_given_executable)
{
	crash("O2");
	scene_run("mkdir -p \"root$PWD\"; mv bin \"root$PWD\"");
	scene.search.sysroot = scene_path("root");
	scene_open();
	expect_functions(WHOLE_STACK);

	scene_run("mv \"root$PWD\"/bin/* dump");
	scene.search.sysroot = NULL;
	scene_open();
	expect_functions(WHOLE_STACK);

	scene_run("mkdir kept; mv dump/program kept/renamed; mv dump/libstacks.so.1 kept");
	scene.search.executable = scene_path("kept/renamed");
	scene_open();
	expect_functions(WHOLE_STACK);
	cr_expect_str_eq(module_binary_path(library()), scene_path("kept/libstacks.so.1"));
}

Test(modules, a_deleted_executable_is_taken_from_the_user)
{
	scene_play("O2", "own-file-deleted");
	cr_expect_eq(scene.modules->executable->status, MODULE_MISSING);
	cr_expect_str_eq(scene.modules->executable->path, scene_path("bin/program"));
	scene.search.executable = scene_path("../O2");
	scene_open();
	expect_functions("fault own_file_deleted main *");
}

Test(modules, a_wrong_executable_from_the_user_is_named_and_passed_over)
{
	crash("O2");
	scene.search.executable = scene_path("../O0");
	scene_open();
	expect_functions(WHOLE_STACK);
	expect_match(scene_gap("mismatched-binary"), "*/O0 is not the executable*used instead.");
}

Test(modules, unusable_search_options_are_errors)
{
	struct error error;

	scene_play("O2", "through-library");
	cr_expect_null(modules_load(scene.dump, &(struct module_search){.executable = scene_path("absent")}, &error));
	expect_match(error.cause, "*absent: No such file*");
	cr_expect_null(modules_load(scene.dump, &(struct module_search){.executable = scene.dump->path}, &error));
	expect_match(error.cause, "*is not a readable 64-bit ELF executable");
	cr_expect_null(modules_load(scene.dump, &(struct module_search){.sysroot = scene.dump->path}, &error));
	expect_match(error.cause, "*is not a folder");
}

Test(modules, read_only_pages_come_from_the_file_and_relocated_ones_never)
{
	scene_begin("O2");
	scene_crash("--filter=0x10", "through-library");
	scene_open();
	cr_expect_eq(memory_probe(scene.dump, scene_address("banner")), MEMORY_FROM_FILE);
	cr_expect_str_eq(memory_string(scene.dump, scene_address("banner"), 64), "read-only text");
	cr_expect_eq(memory_probe(scene.dump, scene_address("settings")), MEMORY_NOT_DUMPED);
	/* The first slot is in RELRO, which is read-only by the time of the crash. */
	cr_expect_eq(memory_probe(scene.dump, module_imports(scene.modules, library())->items[0].slot),
	             MEMORY_NOT_DUMPED);
}

Test(modules, a_wide_core_serves_in_place_of_missing_files)
{
	scene_begin("O2");
	scene_crash("--filter=0x37", "through-library");
	scene_run("rm bin/*");
	scene_open();
	expect_functions("[?] [?] [?] library_visit [?] [?] *__libc_start_main [?] ");
	cr_expect_null(scene.stack->incomplete);
	cr_expect_eq(scene.stack->certain_count, scene.stack->frames.count);
}

Test(modules, a_core_by_gdb_gives_the_same_stack)
{
	scene_begin("O2");
	scene_crash("--dumper=gdb", "through-library");
	scene_open();
	cr_expect_eq(library()->status, MODULE_OK);
	expect_functions(WHOLE_STACK);
}

/* Damage goes where the structures are: the notes, each segment's first page, and the words at the top of the stack. */
static uint64_t offset_to_damage(const struct dump *dump, uint64_t choice)
{
	uint64_t sp = dump->threads.items[0].registers[dump->arch->sp];
	const struct segment *stack = dump_segment_at(dump, sp);
	const struct segment *any = &dump->segments.items[(choice >> 32) % dump->segments.count];

	switch ((choice >> 24) % 4) {
	case 0:
		return stack->file_offset + sp - stack->start + choice % 512;
	case 1:
		return choice % 4096;
	default:
		return any->file_offset + choice % 4096;
	}
}

Test(modules, damaged_cores_yield_sorted_modules_and_finite_stacks)
{
	uint64_t state = 1;
	size_t opened = 0;

	scene_begin("O2");
	scene_crash("--filter=0x37", "through-library");
	scene_run("rm bin/libstacks.so.1");
	scene_open();
	FILE *core = fopen(scene.dump->path, "r+");
	cr_assert_not_null(core);

	for (int round = 0; round < 300; round++) {
		SCOPED_ARENA struct arena *arena = arena_create();
		struct error error;

		state = state * 6364136223846793005U + 1442695040888963407U;
		fseek(core, (long)offset_to_damage(scene.dump, state >> 8), SEEK_SET);
		fputc((int)(state >> 56), core);
		fflush(core);
		struct dump *dump = dump_open(arena, scene.dump->path, &error);
		struct modules *modules = dump ? modules_load(dump, &scene.search, &error) : NULL;
		if (!modules)
			continue;
		opened++;
		for (size_t i = 1; i < modules->list.count; i++)
			cr_assert_lt(modules->list.items[i - 1]->start, modules->list.items[i]->start);
		EACH (thread, &dump->threads) {
			const struct stack *stack = unwind_thread(unwinder_create(modules, UNWIND_AUTO), thread);

			cr_assert_lt(stack->frames.count, 100);
			for (size_t i = 0; i < stack->frames.count; i++) {
				cr_assert_gt(
					source_at(modules, frame_lookup_pc(&stack->frames.items[i]))->functions.count,
					0);
				frame_variables(modules, stack, i);
			}
		}
	}
	fclose(core);
	cr_expect_gt(opened, 0);
}
