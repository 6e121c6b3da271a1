/* jemalloc and tcmalloc, as Debian builds them: stripped. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "tests/support/heap_facts.h"

static const char *const programs[] = {"jemalloc", "tcmalloc", "tcmalloc_minimal"};

static void check_program(const char *program, const char *name, const char *setting)
{
	SCOPED_HEAP_CASE struct heap_case *run = heap_case_run(program, name, setting);

	cr_assert(heap_is_understood(run->heap), "%s", run->title);
	heap_case_check(run);
}

static void check(const char *name, const char *setting)
{
	for (size_t i = 0; i < ARRAY_COUNT(programs); i++)
		check_program(programs[i], name, setting);
}

static void check_seeds(const char *name, unsigned int usual)
{
	SCOPED_ARENA struct arena *arena = arena_create();

	for (unsigned int seed = 1; seed <= heap_test_seeds(usual); seed++)
		check(name, arena_printf(arena, "SEED=%u", seed));
}

Test(heap_headerless, every_address_of_a_random_churn_gets_its_state)
{
	check_seeds("churn", 2);
}

Test(heap_headerless, cached_block_is_blamed_on_the_thread_that_freed_it)
{
	check("caches-of-threads", NULL);
}

Test(heap_headerless, blocks_that_left_the_thread_cache_are_free_too)
{
	check("caches-overflow", NULL);
}

Test(heap_headerless, threads_killed_inside_malloc_leave_no_damage)
{
	check_seeds("killed-busy-threads", 3);
}

Test(heap_headerless, block_that_tcmalloc_has_not_linked_yet_leads_nowhere)
{
	check_program("tcmalloc", "killed-before-free-links-the-block", NULL);
	check_program("tcmalloc_minimal", "killed-before-free-links-the-block", NULL);
}

Test(heap_headerless, core_written_by_gdb_gives_the_same_answers)
{
	check("caches-of-threads", "--dumper=gdb");
}

Test(heap_headerless, preloaded_allocator_is_found)
{
	check_program("shared", "churn", "LD_PRELOAD=libjemalloc.so.2");
	check_program("shared", "churn", "LD_PRELOAD=libtcmalloc_minimal.so.4");
}

Test(heap_headerless, run_time_options_change_no_answer)
{
	check_program("jemalloc", "churn", "MALLOC_CONF=tcache:false");
	check_program("jemalloc", "churn", "MALLOC_CONF=narenas:1,tcache_max:1048576,dirty_decay_ms:0,retain:false");
	check_program("tcmalloc", "churn", "TCMALLOC_SKIP_SBRK=1");
	check_program("tcmalloc", "churn", "TCMALLOC_AGGRESSIVE_DECOMMIT=1");
}

Test(heap_headerless, build_that_is_not_understood_is_a_gap_and_gives_no_state)
{
	SCOPED_HEAP_CASE struct heap_case *run =
		heap_case_run("shared", "killed-busy-alone", "LD_PRELOAD=libtcmalloc_minimal_debug.so.4");

	cr_assert_eq(heap_case_check_not_wrong(run), run->facts.count);
	cr_assert_not(heap_is_understood(run->heap));
	cr_assert_str_eq(run->dump->gaps->items[run->dump->gaps->count - 1].code, "unknown-allocator");
}

Test(heap_headerless, block_freed_twice_is_damage)
{
	for (size_t i = 0; i < ARRAY_COUNT(programs); i++) {
		SCOPED_HEAP_CASE struct heap_case *run = heap_case_run(programs[i], "cached-twice", NULL);
		struct heap_damage damage;

		cr_assert(heap_find_damage(run->heap, &damage) && damage.freed_twice, "%s", run->title);
		cr_assert_eq(damage.block, run->facts.items[0].address);
	}
}

Test(heap_headerless, write_after_free_breaks_a_tcmalloc_list_and_hides_what_follows)
{
	SCOPED_HEAP_CASE struct heap_case *run = heap_case_run("tcmalloc", "cached-block-written-to", NULL);
	struct heap_damage damage;
	struct block behind;

	cr_assert(heap_find_damage(run->heap, &damage) && damage.in_free_block);
	cr_assert_eq(damage.block, run->facts.items[0].address);
	cr_assert(heap_block_at(run->heap, run->facts.items[1].address, &behind) && behind.state == BLOCK_UNKNOWN);
	check_program("jemalloc", "cached-block-written-to", NULL);
}

Test(heap_headerless, truncated_core_gives_unknown_and_never_a_wrong_state)
{
	for (size_t i = 0; i < ARRAY_COUNT(programs); i++) {
		SCOPED_HEAP_CASE struct heap_case *run = heap_case_run(programs[i], "churn", NULL);

		heap_case_put_notes_first(run);

		uint64_t first = run->dump->segments.items[0].file_offset, size = 0;
		size_t unknown = 0;

		EACH (segment, &run->dump->segments)
			size += segment->present;
		for (uint64_t cut = 4096; cut < size; cut += cut / 2) {
			cr_assert_eq(truncate(run->core, (off_t)(first + size - cut)), 0);
			heap_case_reopen(run);
			unknown = heap_case_check_not_wrong(run);
		}
		cr_assert_gt(unknown, run->facts.count / 2);
	}
}

/* gdb writes the notes last, so a cut takes the list of libraries. */
Test(heap_headerless, core_without_its_notes_is_not_read_as_glibc)
{
	setenv("FIXTURE_DUMPER", "gdb", 1);

	SCOPED_HEAP_CASE struct heap_case *run = heap_case_run("tcmalloc", "churn", NULL);
	const struct segment *last = &run->dump->segments.items[run->dump->segments.count - 1];

	cr_assert_eq(truncate(run->core, (off_t)last->file_offset), 0);
	heap_case_reopen(run);
	cr_assert_eq(run->dump->threads.count, 0);
	cr_assert_gt(heap_case_check_not_wrong(run), 0);
}
