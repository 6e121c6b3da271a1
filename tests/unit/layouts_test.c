/* Layouts as an analyzer gets them: through a dump and its modules. */
#include <criterion/criterion.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/procfs.h>
#include <unistd.h>

#include "symbols/layouts/layouts.h"
#include "tests/layout_samples/sample.h"

#define LIBRARY LAYOUT_SAMPLES "dwarf5.so"
#define LIBRARY_START UINT64_C(0x7f0000000000)
#define OBJECT UINT64_C(0x10000)

/* A process that had mapped the sample library, and of whose memory only one struct sample is left. */
struct tiny_core {
	Elf64_Ehdr header;
	Elf64_Phdr segments[3];
	struct notes {
		Elf64_Nhdr thread_header;
		char thread_owner[8];
		char thread[sizeof(struct elf_prstatus)];
		Elf64_Nhdr header;
		char owner[8];
		uint32_t words[10];
		char path[(sizeof(LIBRARY) + 3) / 4 * 4];
	} note;
	unsigned char object[sizeof(struct sample)];
};

static struct arena *arena;
static struct error error;
static struct modules *modules;
static struct layouts *layouts;

static void write_core(int file)
{
	const uint64_t mapping[] = {1, 4096, LIBRARY_START, LIBRARY_START + 4096, 0};
	const struct sample object = {.depth = -2, .flags = {.small = 5, .straddling = 0x543, .wide = 0xfedcba9876}};
	struct tiny_core core = {
		.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
	                   .e_type = ET_CORE,
	                   .e_machine = EM_X86_64,
	                   .e_version = EV_CURRENT,
	                   .e_ehsize = sizeof(Elf64_Ehdr),
	                   .e_phoff = offsetof(struct tiny_core, segments),
	                   .e_phentsize = sizeof(Elf64_Phdr),
	                   .e_phnum = 3},
		.segments = {{.p_type = PT_NOTE,
	                      .p_offset = offsetof(struct tiny_core, note),
	                      .p_filesz = sizeof(core.note)},
	                     {.p_type = PT_LOAD,
	                      .p_flags = PF_R | PF_W,
	                      .p_offset = offsetof(struct tiny_core, object),
	                      .p_vaddr = OBJECT,
	                      .p_filesz = sizeof(object),
	                      .p_memsz = 4096},
	                     {.p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_vaddr = LIBRARY_START, .p_memsz = 1 << 20}},
		.note = {.thread_header = {sizeof("CORE"), sizeof(struct elf_prstatus), NT_PRSTATUS},
	                 .thread_owner = "CORE",
	                 .header = {sizeof("CORE"), sizeof(mapping) + sizeof(LIBRARY), NT_FILE},
	                 .owner = "CORE",
	                 .path = LIBRARY},
	};

	memcpy(core.note.words, mapping, sizeof(mapping));
	memcpy(core.object, &object, sizeof(object));
	cr_assert_eq(write(file, &core, sizeof(core)), sizeof(core));
}

static void set_up(void)
{
	char path[] = "/tmp/layouts-core-XXXXXX";
	int file = mkstemp(path);

	arena = arena_create();
	unsetenv("RDMACORE_TRIAGE_DATA");
	write_core(file);

	const struct dump *dump = dump_open(arena, path, &error);

	close(file);
	unlink(path);
	cr_assert_not_null(dump, "%s", error.cause);
	modules = modules_load(dump, &(struct module_search){0}, &error);
	layouts = layouts_create(modules, NULL, &error);
}

static void tear_down(void)
{
	arena_destroy(arena);
}

TestSuite(layouts, .init = set_up, .fini = tear_down);

static const struct layout *sample_layout(void)
{
	const struct layout *layout = layout_from_dwarf(layouts, module_at(modules, LIBRARY_START), "sample");

	cr_assert_not_null(layout);
	return layout;
}

static uint64_t value_of(const char *path)
{
	uint64_t value;

	cr_assert(layout_read(modules->dump, sample_layout(), OBJECT, path, &value), "%s", path);
	return value;
}

static const struct layout *pointee_of(const char *path)
{
	struct member member;

	cr_assert(layout_member(sample_layout(), path, &member));
	return layout_pointee(layouts, &member);
}

Test(layouts, scalars_and_bit_fields_are_read_from_the_core)
{
	cr_assert_eq(value_of("depth"), UINT32_MAX - 1);
	cr_assert_eq(value_of("flags.small"), 5);
	cr_assert_eq(value_of("flags.straddling"), 0x543);
	cr_assert_eq(value_of("flags.wide"), 0xfedcba9876);
}

Test(layouts, missing_memory_and_aggregates_give_no_value)
{
	static const char *const paths[] = {"tail[0]", "name", "bytes", "ranges[0]", "absent"};
	uint64_t value;

	for (size_t i = 0; i < ARRAY_COUNT(paths); i++)
		cr_assert_not(layout_read(modules->dump, sample_layout(), OBJECT, paths[i], &value), "%s", paths[i]);
}

Test(layouts, pointee_comes_from_dwarf_or_else_from_the_headers)
{
	cr_assert_eq(pointee_of("children"), sample_layout());
	cr_assert_str_eq(pointee_of("hidden")->origin, "debug info of dwarf5.so");
	cr_assert_eq(pointee_of("pd")->source, LAYOUT_HEADERS);
	cr_assert_null(pointee_of("undefined"));
}

Test(layouts, users_pack_is_tried_before_the_shipped_ones)
{
	struct strings paths = {0};

	LIST_PUSH(arena, &paths, LAYOUT_SAMPLE_SOURCES "format-1.json");

	struct layout_candidates found =
		layout_candidates(layouts_create(modules, &paths, &error), "dpdk", "mlx5_devx_obj");

	cr_assert_eq(found.count, 2);
	cr_assert_str_eq(found.items[0]->origin, "layout pack dpdk sample");
}

Test(layouts, unusable_pack_of_the_user_is_an_error_at_once)
{
	struct strings paths = {0};

	LIST_PUSH(arena, &paths, LAYOUT_SAMPLE_SOURCES "first.c");
	cr_assert_null(layouts_create(modules, &paths, &error));
	cr_assert_not_null(strstr(error.cause, "first.c is not a layout pack"), "%s", error.cause);
}

Test(layouts, unreadable_shipped_packs_are_a_gap)
{
	const struct gaps *gaps = modules->dump->gaps;

	setenv("RDMACORE_TRIAGE_DATA", LIBRARY, 1);
	cr_assert_eq(layout_candidates(layouts, "dpdk", "mlx5_priv").count, 0);
	cr_assert_str_eq(gaps->items[gaps->count - 1].code, "unusable-layout-pack");
}
