#include <criterion/criterion.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "dump/memory.h"
#include "tests/support/heap_facts.h"

static void check(const char *name, const char *setting)
{
	static const char *const programs[] = {"shared", "static"};

	for (size_t i = 0; i < ARRAY_COUNT(programs); i++) {
		SCOPED_HEAP_CASE struct heap_case *run = heap_case_run(programs[i], name, setting);

		heap_case_check(run);
		cr_assert(heap_is_understood(run->heap));
	}
}

static void check_seeds(const char *name, unsigned int usual)
{
	SCOPED_ARENA struct arena *arena = arena_create();

	for (unsigned int seed = 1; seed <= heap_test_seeds(usual); seed++)
		check(name, arena_printf(arena, "SEED=%u", seed));
}

#define CHECKS(test, name)                                                                                             \
	Test(heap_glibc, test)                                                                                         \
	{                                                                                                              \
		check(name, NULL);                                                                                     \
	}

/* clang-format off */
CHECKS(free_chunks_are_found_in_every_place_and_blamed_on_their_thread, "every-place")
CHECKS(caches_of_a_single_thread_are_found, "single-thread")
CHECKS(mapped_chunks_are_told_apart_within_one_mapping, "mapped")
CHECKS(main_arena_is_followed_when_brk_fails, "break-is-blocked")
CHECKS(memory_that_others_took_with_sbrk_is_no_chunk, "break-is-shared")
CHECKS(arena_is_followed_through_several_heaps, "several-heaps")
CHECKS(trimmed_memory_is_recognised, "trimmed")
CHECKS(user_data_that_looks_like_headers_is_not_believed, "decoys")
CHECKS(chunks_deep_in_a_large_heap_are_found, "deep")

CHECKS(text_over_a_header_names_victim_and_neighbour, "overflow-of-text")
CHECKS(overflow_through_several_chunks_is_one_damaged_block, "overflow-through-three")
CHECKS(zeros_over_a_header_are_damage, "overflow-of-zeros")
CHECKS(overflow_is_found_outside_the_main_arena, "overflow-in-thread")
CHECKS(one_letter_that_leaves_a_plausible_size_is_caught, "overflow-by-one-letter")
CHECKS(stray_terminator_does_not_make_its_string_free, "overflow-by-a-terminator")
CHECKS(array_of_plausible_sizes_is_caught, "overflow-of-plausible-sizes")
CHECKS(array_of_counting_numbers_is_caught, "overflow-of-a-count")
CHECKS(size_that_leaps_over_chunks_is_caught, "size-leaps-over-chunks")
CHECKS(walk_does_not_resume_at_a_number_in_the_victim, "overflow-before-a-decoy")
CHECKS(smashed_chunk_in_a_cache_is_still_free, "overflow-into-a-cached-chunk")
CHECKS(smashed_chunk_in_a_bin_is_still_free, "overflow-into-a-binned-chunk")
CHECKS(smashed_top_chunk_is_damage, "overflow-into-the-top")
CHECKS(overflow_from_one_mapped_chunk_into_the_next_is_caught, "overflow-between-mappings")

CHECKS(chunks_behind_an_overwritten_link_are_never_in_use, "cached-link-is-overwritten")
CHECKS(live_block_is_not_free_because_a_stray_link_names_it, "cached-link-points-at-a-live-block")
CHECKS(overwritten_forward_link_is_located, "forward-link-is-overwritten")
CHECKS(overwritten_backward_link_is_located, "backward-link-is-overwritten")
CHECKS(overwritten_closing_size_is_located, "closing-size-is-overwritten")
CHECKS(double_free_is_a_cycle_that_ends, "freed-twice")
/* clang-format on */

Test(heap_glibc, every_address_of_a_random_churn_gets_its_state)
{
	check_seeds("churn", 3);
}

Test(heap_glibc, threads_killed_inside_malloc_leave_no_damage)
{
	check_seeds("killed-busy-threads", 8);
}

Test(heap_glibc, single_thread_killed_inside_malloc_leaves_no_damage)
{
	check_seeds("killed-busy-alone", 8);
}

Test(heap_glibc, handler_that_interrupts_malloc_leaves_no_damage)
{
	check_seeds("killed-busy-by-watchdog", 8);
}

Test(heap_glibc, core_written_by_gdb_gives_the_same_answers)
{
	check("every-place", "--dumper=gdb");
}

Test(heap_glibc, heap_is_read_with_the_tcache_turned_off)
{
	check("single-thread", "GLIBC_TUNABLES=glibc.malloc.tcache_count=0");
}

Test(heap_glibc, heap_is_read_when_the_file_of_libc_is_gone)
{
	SCOPED_HEAP_CASE struct heap_case *first = heap_case_run("shared", "trimmed", NULL);
	const char *copy = arena_printf(first->arena, "%s/libc.so.6", first->folder);
	size_t size;
	const char *bytes = elf_rawfile(module_elf(module_named(first->modules, "libc")), &size);
	FILE *file = fopen(copy, "w");

	cr_assert(file && fwrite(bytes, size, 1, file) == 1 && fclose(file) == 0);

	SCOPED_HEAP_CASE struct heap_case *run =
		heap_case_run("shared", "every-place", arena_printf(first->arena, "LD_LIBRARY_PATH=%s", first->folder));

	cr_assert_eq(unlink(copy), 0);
	heap_case_reopen(run);
	cr_assert_eq(module_named(run->modules, "libc")->status, MODULE_MISSING);
	heap_case_check(run);
}

Test(heap_glibc, replaced_malloc_is_a_gap)
{
	SCOPED_HEAP_CASE struct heap_case *run = heap_case_run("replaced", "malloc-is-replaced", NULL);

	heap_case_check(run);
	cr_assert_not(heap_is_understood(run->heap));
	cr_assert_str_eq(run->dump->gaps->items[run->dump->gaps->count - 1].code, "unknown-allocator");
}

/* Makes the lists as they were before glibc 2.32, which began to mix each link with its own address. */
static size_t unmangle_links(const struct heap_case *run)
{
	int core = open(run->core, O_WRONLY | O_CLOEXEC);
	size_t count = 0;
	uint64_t word;

	EACH (segment, &run->dump->segments)
		for (uint64_t address = segment->start; segment->writable && address < segment->end; address += 16) {
			if (!memory_word(run->dump, address, &word))
				break;

			uint64_t link = word ^ address >> 12;

			if (link &&
			    (link % 16 || !dump_segment_at(run->dump, link) || dump_segment_at(run->dump, word)))
				continue;
			cr_assert_eq(pwrite(core, &link, sizeof(link), (off_t)heap_case_file_offset(run, address)),
			             sizeof(link));
			count++;
		}
	close(core);
	return count;
}

Test(heap_glibc, lists_without_safe_linking_give_the_same_answers)
{
	SCOPED_HEAP_CASE struct heap_case *run = heap_case_run("shared", "churn", NULL);

	cr_assert_gt(unmangle_links(run), 10);
	heap_case_reopen(run);
	heap_case_check(run);
}

Test(heap_glibc, truncated_core_gives_unknown_and_never_a_wrong_state)
{
	static const char *const programs[] = {"shared", "static"};

	for (size_t i = 0; i < ARRAY_COUNT(programs); i++) {
		SCOPED_HEAP_CASE struct heap_case *run = heap_case_run(programs[i], "churn", NULL);

		heap_case_put_notes_first(run);

		const struct dump *dump = run->dump;
		uint64_t first = dump->segments.items[0].file_offset, size = 0;
		size_t unknown = 0;

		EACH (segment, &dump->segments)
			size += segment->present;
		for (uint64_t kept = size; kept > size / 40; kept -= size / 40) {
			cr_assert_eq(truncate(run->core, (off_t)(first + kept - 1000)), 0);
			heap_case_reopen(run);
			unknown = heap_case_check_not_wrong(run);
		}
		cr_assert_gt(unknown, run->facts.count / 2);
	}
}

static bool count_block(void *count, const struct block *block __attribute__((unused)))
{
	++*(size_t *)count;
	return true;
}

Test(heap_glibc, scan_stops_at_its_limit_and_says_so)
{
	SCOPED_HEAP_CASE struct heap_case *run = heap_case_run("shared", "every-place", NULL);
	size_t all = 0, some = 0;

	cr_assert(heap_each_block(run->heap, SIZE_MAX, count_block, &all));
	cr_assert_not(heap_each_block(run->heap, all - 1, count_block, &some));
	cr_assert_eq(some, all - 1);
}

/* The tests above scan the heap first. This one must find each chunk from nothing, as a verdict does. */
Test(heap_glibc, first_lookup_in_a_large_heap_agrees_with_the_walk)
{
	SCOPED_HEAP_CASE struct heap_case *run = heap_case_run("shared", "deep", NULL);

	EACH (fact, &run->facts) {
		struct block block;

		cr_assert(heap_block_at(heap_create(run->modules, NULL), fact->address, &block));
		cr_assert_eq(block.start, fact->start);
		cr_assert_eq(block.state, text_equal(fact->kind, "used") ? BLOCK_IN_USE : BLOCK_FREE);
	}
}

static uint64_t bytes_read_so_far(void)
{
	FILE *file = fopen("/proc/self/io", "re");
	char line[64];

	cr_assert(file && fgets(line, sizeof(line), file) && text_starts_with(line, "rchar: "));
	fclose(file);
	return strtoull(line + strlen("rchar: "), NULL, 10);
}

Test(heap_glibc, scattered_fastbin_is_followed_without_reading_a_page_for_each_link)
{
	SCOPED_HEAP_CASE struct heap_case *run = heap_case_run("shared", "long-fastbin-in-random-order", NULL);
	uint64_t before = bytes_read_so_far();
	struct block block;

	cr_assert(heap_block_at(run->heap, run->facts.items[0].address, &block));
	cr_assert_eq(block.state, BLOCK_FREE);
	/* A page for each of the 50,000 links would be 200 MB. */
	cr_assert_lt(bytes_read_so_far() - before, 64 << 20);
}
