/* What the seeded mutations and the fuzzers have found. */
#include "tests/e2e/harness.h"
#include "tests/e2e/truth_check.h"

static void expect_modesty(const char *fixture, size_t percent_kept)
{
	size_t size;
	const char *bytes = read_file(fixture_file(fixture, "core"), &size);
	json_t *report = triage_json(fixture, WORDS(write_scratch_file("core", bytes, size * percent_kept / 100)));

	cr_expect(element_with(member(report, "gaps"), "code", "truncated"));
	expect_no_false_claim(fixture, fixture_truth(fixture), report);
}

Test(damage, foreign_pointer_is_not_confirmed_as_wild_when_the_stack_is_cut_off)
{
	expect_modesty("dpdk/shared-stripped-0x33/secondary-pointer-into-nothing", 12);
}

Test(damage, handle_cleared_by_a_close_is_not_confirmed_as_null_when_the_stack_is_cut_off)
{
	expect_modesty("dpdk/shared-stripped-0x7b/stats-during-close-zeroed", 12);
}

Test(damage, second_close_is_not_confirmed_as_heap_corruption_when_the_stack_is_cut_off)
{
	expect_modesty("verbs/gcc-O2-no-pie-stripped/heap-context-closed-twice", 95);
}
