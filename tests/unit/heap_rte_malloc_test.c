#include <criterion/criterion.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/support/heap_facts.h"

static void check(const char *name, const char *setting)
{
	SCOPED_HEAP_CASE struct heap_case *run = heap_case_run("dpdk", name, setting);

	heap_case_check(run);
	run->heap = heap_create(run->modules, NULL); /* no DWARF and no packs */
	heap_case_check(run);
}

Test(heap_rte_malloc, padded_merged_and_large_elements_are_read_with_and_without_packs)
{
	check("elements", NULL);
}

Test(heap_rte_malloc, every_address_of_a_random_churn_gets_its_state)
{
	SCOPED_ARENA struct arena *arena = arena_create();

	for (unsigned int seed = 1; seed <= heap_test_seeds(2); seed++)
		check("churn", arena_printf(arena, "SEED=%u", seed));
}

Test(heap_rte_malloc, text_over_a_header_names_victim_and_neighbour)
{
	check("overflow", NULL);
}

Test(heap_rte_malloc, memory_that_is_not_in_the_core_is_never_free)
{
	SCOPED_HEAP_CASE struct heap_case *run = heap_case_run("dpdk", "elements", "--filter=0x10");

	cr_assert_eq(heap_case_check_not_wrong(run), run->facts.count);
}

Test(heap_rte_malloc, truncated_heap_is_never_wrong)
{
	SCOPED_HEAP_CASE struct heap_case *run = heap_case_run("dpdk", "elements", NULL);

	heap_case_put_notes_first(run);
	cr_assert_eq(truncate(run->core, (off_t)heap_case_file_offset(run, run->facts.items[3].address) - 2000), 0);
	heap_case_reopen(run);
	cr_assert_gt(heap_case_check_not_wrong(run), 0);
}

/* The user's pack is tried first. Each of these is the real header with one thing changed. */
Test(heap_rte_malloc, wrong_pack_is_refused)
{
	static const struct {
		int size, prev, next, state, pad;
	} packs[] = {{128, 16, 8, 48, 52}, {128, 8, 16, 52, 48}, {192, 8, 16, 48, 52}, {128, 8, 16, 48, 100}};
	SCOPED_HEAP_CASE struct heap_case *run = heap_case_run("dpdk", "elements", NULL);
	struct strings paths = {0};
	struct error error;

	LIST_PUSH(run->arena, &paths, arena_printf(run->arena, "%s/pack.json", run->folder));
	for (size_t i = 0; i < ARRAY_COUNT(packs); i++) {
		FILE *file = fopen(paths.items[0], "w");

		cr_assert_not_null(file);
		fprintf(file,
		        "{\"layout_pack\":1,\"projects\":[\"dpdk\"],\"release\":\"wrong\",\"cpu\":\"x86-64\",\"types\":"
		        "{"
		        "\"malloc_elem\":{\"size\":%d,\"members\":[[\"heap\",0,8,\"pointer\"],[\"prev\",%d,8,"
		        "\"pointer\"],"
		        "[\"next\",%d,8,\"pointer\"],[\"state\",%d,4,\"number\"],[\"pad\",%d,4,\"number\"],"
		        "[\"size\",56,8,\"number\"]]}}}",
		        packs[i].size, packs[i].prev, packs[i].next, packs[i].state, packs[i].pad);
		fclose(file);

		struct layouts *layouts = layouts_create(run->modules, &paths, &error);

		cr_assert_not_null(layouts, "%s", error.cause);
		run->heap = heap_create(run->modules, layouts);
		heap_case_check(run);
	}
}
