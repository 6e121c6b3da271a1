#include <criterion/criterion.h>
#include <signal.h>

#include "base/text.h"
#include "tests/support/core_writer.h"

#define RW (PF_R | PF_W)

static struct arena *arena;
static struct error error;

static void begin(void)
{
	arena = arena_create();
}

static void end(void)
{
	arena_destroy(arena);
}

TestSuite(dump, .init = begin, .fini = end);

static const struct written_segment segments[] = {
	{0x10000, 0x2000, 0x1000, 0xaa, RW},
	{0x20000, 0x1000, 0, 0, PF_R | PF_X},
	{0x30000, 0x1000, 0x1000, 0xbb, RW},
	{0x31000, 0x2000, 0x2000, 0xcc, RW},
};

static struct dump *open_core(struct written_core core)
{
	if (!core.segments) {
		core.segments = segments;
		core.segment_count = ARRAY_COUNT(segments);
	}

	struct dump *dump = open_written_core(arena, &core, &error);

	cr_assert_not_null(dump, "%s", error.cause);
	return dump;
}

static bool has_gap(const struct dump *dump, const char *code)
{
	EACH (gap, dump->gaps)
		if (text_equal(gap->code, code))
			return true;
	return false;
}

Test(dump, reads_tell_all_five_outcomes_apart)
{
	static const uint8_t code[0x1000] = {0xc3};
	struct dump *dump = open_core((struct written_core){.cut = 0x1000});
	uint64_t word = 7;
	uint8_t byte;

	cr_expect_eq(memory_read(dump, 0x10fff, &byte, 1), MEMORY_DUMPED);
	cr_expect_eq(byte, 0xaa);
	cr_expect_eq(memory_probe(dump, 0x11000), MEMORY_NOT_DUMPED);
	cr_expect_eq(memory_probe(dump, 0x12000), MEMORY_UNMAPPED);
	cr_expect_eq(memory_probe(dump, 0x32000), MEMORY_CUT_OFF);
	cr_expect_eq(memory_probe(dump, 0x20000), MEMORY_NOT_DUMPED);
	memory_back_with_file(dump, 0x20000, code, sizeof(code));
	cr_expect_eq(memory_read(dump, 0x20000, &byte, 1), MEMORY_FROM_FILE);
	cr_expect_eq(byte, 0xc3);
	cr_expect(!memory_word(dump, 0x10ffc, &word) && word == 7, "a word that is half missing is missing");
	cr_expect(has_gap(dump, "truncated"));
}

Test(dump, read_crosses_segments)
{
	uint64_t word;

	cr_assert(memory_word(open_core((struct written_core){0}), 0x30ffc, &word));
	cr_expect_eq(word, 0xccccccccbbbbbbbb);
}

Test(dump, file_never_stands_in_for_writable_memory)
{
	static const uint8_t stale[0x2000];
	struct dump *dump = open_core((struct written_core){0});

	memory_back_with_file(dump, 0x10000, stale, sizeof(stale));
	cr_expect_eq(memory_probe(dump, 0x10000), MEMORY_DUMPED);
	cr_expect_eq(memory_probe(dump, 0x11000), MEMORY_NOT_DUMPED);
}

Test(dump, notes_give_thread_signal_and_a_name_without_terminator)
{
	struct dump *dump = open_core((struct written_core){.name = "sixteen-letters!"});

	cr_assert_eq(dump->threads.count, 1);
	cr_expect_eq(dump->threads.items[0].tid, WRITTEN_TID);
	cr_expect_eq(dump->threads.items[0].registers[dump->arch->pc], WRITTEN_PC);
	cr_expect_eq(dump->threads.items[0].signal.number, SIGSEGV);
	cr_expect_str_eq(dump->name, "sixteen-letters!");
	cr_expect_str_eq(dump->command, "server --port 1");
	cr_expect_eq(dump->gaps->count, 0);
}

struct file_note {
	uint64_t count, unit, start, end, page;
	char path[32];
};

Test(dump, file_offsets_are_in_the_unit_that_the_note_states)
{
	struct file_note note = {1, 0x10000, 0x50000, 0x60000, 3, "/opt/my lib.so (deleted)"};
	struct dump *dump = open_core((struct written_core){.file_note = &note, .file_note_size = sizeof(note)});
	const struct file_mapping *file = dump_file_at(dump, 0x5ffff);

	cr_assert_not_null(file);
	cr_expect_eq(file->offset, 0x30000);
	cr_expect_str_eq(file->path, "/opt/my lib.so");
	cr_expect(file->deleted);
	cr_expect_eq(memory_probe(dump, 0x50000), MEMORY_NOT_DUMPED, "gcore writes no segment for what it leaves out");
}

Test(dump, file_note_with_a_forged_count_is_a_gap)
{
	struct file_note note = {UINT64_MAX / 8, 1, 0x50000, 0x60000, 0, "/bin/x"};
	struct dump *dump = open_core((struct written_core){.file_note = &note, .file_note_size = sizeof(note)});

	cr_expect_eq(dump->files.count, 0);
	cr_expect(has_gap(dump, "damaged-core"));
}

Test(dump, more_segments_than_the_header_can_count_survive_a_cut)
{
	enum {
		COUNT = 70000
	};
	struct written_segment *many = arena_array(arena, COUNT, sizeof(*many));
	uint64_t last;

	for (size_t i = 0; i < COUNT; i++)
		many[i] = (struct written_segment){0x10000 + i * 0x1000, 0x1000, 1, (uint8_t)i, RW};
	for (size_t cut = 0; cut <= sizeof(Elf64_Shdr); cut += sizeof(Elf64_Shdr)) {
		struct dump *dump =
			open_core((struct written_core){.segments = many, .segment_count = COUNT, .cut = cut});

		cr_expect_eq(dump->segments.count, COUNT);
		cr_expect(memory_number(dump, many[COUNT - 1].start, 1, &last) && last == many[COUNT - 1].fill);
	}
}

Test(dump, forged_segment_count_is_bounded_by_the_file)
{
	cr_expect_eq(open_core((struct written_core){.forged_count = UINT32_MAX})->segments.count,
	             ARRAY_COUNT(segments));
}

static bool count_visit(void *context, uint64_t address, uint64_t value)
{
	cr_expect(address >= 0x30000 && address < 0x31000 && value == 0xbbbbbbbbbbbbbbbb);
	++*(size_t *)context;
	return true;
}

Test(dump, search_finds_every_word_and_admits_running_out_of_budget)
{
	struct dump *dump = open_core((struct written_core){0});
	size_t count = 0;

	cr_expect(memory_find_words(dump, 0xbbbbbbbbbbbbbbbb, 0xbbbbbbbbbbbbbbbc, UINT64_MAX, count_visit, &count));
	cr_expect_eq(count, 0x1000 / sizeof(uint64_t));
	cr_expect_not(memory_find_words(dump, 1, 2, 0x1000, count_visit, &count));
}

static bool pass_piece(void *context __attribute__((unused)), const struct memory_piece *piece __attribute__((unused)))
{
	return true;
}

Test(dump, expected_search_needs_no_reading_after_a_pass_and_a_wider_one_does)
{
	const uint64_t wanted = 0xbbbbbbbbbbbbbbbb;
	struct dump *dump = open_core((struct written_core){0});
	size_t count = 0;

	memory_expect_search(dump, wanted - 1, wanted + 1);
	EACH (segment, &dump->segments)
		cr_assert(memory_each_piece(dump, segment, pass_piece, NULL));
	cr_expect(memory_find_words(dump, wanted, wanted, 0, count_visit, &count));
	cr_expect_eq(count, 0x1000 / sizeof(uint64_t));
	cr_expect(memory_find_words(dump, wanted + 1, wanted + 1, 0, count_visit, &count));
	cr_expect_eq(count, 0x1000 / sizeof(uint64_t));
	cr_expect_not(memory_find_words(dump, wanted, wanted + 2, 0, count_visit, &count));
}
