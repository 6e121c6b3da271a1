#include <criterion/criterion.h>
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

	cr_assert_eq(truncate(run->core, (off_t)heap_case_file_offset(run, run->facts.items[3].address) - 2000), 0);
	heap_case_reopen(run);
	cr_assert_gt(heap_case_check_not_wrong(run), 0);
}
