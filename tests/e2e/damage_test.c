/* What the seeded mutations and the fuzzers have found. */
#include <string.h>

#include "tests/e2e/harness.h"
#include "tests/e2e/truth_check.h"
#include "tests/support/notes_first.h"

static void expect_modesty(const char *fixture, size_t percent_kept)
{
	size_t size;
	char *bytes = read_file(fixture_file(fixture, "core"), &size);

	put_notes_first(bytes);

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

static int rank_of(const json_t *finding)
{
	const char *grade = string_at(finding, "confidence");

	return text_equal(grade, "confirmed") * 2 + text_equal(grade, "likely");
}

/* With less to go on, a verdict may be lost or weakened. It may not be one that the whole core does not get. */
static void expect_no_gain(const char *label, const json_t *whole, const json_t *damaged)
{
	const json_t *verdict = member(damaged, "verdict");
	const char *class = string_at(verdict, "class");
	const json_t *known = element_with(member(whole, "findings"), "class", class);

	if (text_among(class, WORDS("unrelated", "inconclusive")))
		cr_expect(!clears_rdma(verdict) || clears_rdma(member(whole, "verdict")), "%s: RDMA is cleared", label);
	else
		cr_expect(known && rank_of(verdict) <= rank_of(known), "%s: it gains %s (%s)", label, class,
		          string_at(verdict, "confidence"));
}

static void damage_each(const char *pattern, void (*damage)(const char *fixture, char *core, size_t *size))
{
	struct strings fixtures = fixtures_matching(pattern);

	EACH (fixture, &fixtures) {
		size_t size;
		char *core = read_file(fixture_file(*fixture, "core"), &size);

		damage(*fixture, core, &size);
		expect_no_gain(*fixture, fixture_report(*fixture),
		               triage_json(*fixture, WORDS(write_scratch_file("core", core, size))));
	}
}

static void damage_many(void (*damage)(const char *fixture, char *core, size_t *size))
{
	for (const char *const *pattern =
	             WORDS("verbs/gcc-O2-stripped/*", "threads/gcc-O2-stripped/*", "teardown/gcc-O2-stripped/*",
	                   "edges/gcc-O2-stripped/*", "umad/gcc-O2-stripped/*");
	     *pattern; pattern++)
		damage_each(*pattern, damage);
}

static void cut_in_half(const char *fixture, char *core, size_t *size)
{
	(void)fixture;
	(void)core;
	*size /= 2;
}

/* The kernel writes the main thread's stack last. */
static void cut_off_the_end(const char *fixture, char *core, size_t *size)
{
	(void)fixture;
	(void)core;
	*size -= (size_t)64 * 1024;
}

static void lose_the_program(const char *fixture, char *core, size_t *size)
{
	const char *path = string_at(fixture_truth(fixture), "executable");
	size_t length = strlen(path);

	for (char *at = core; (at = memmem(at, *size - (size_t)(at - core), path, length));)
		at[length - 1] = '~';
}

Test(damage, half_a_core_gains_no_verdict)
{
	damage_many(cut_in_half);
}

Test(damage, core_without_its_end_gains_no_verdict)
{
	damage_many(cut_off_the_end);
}

Test(damage, core_without_its_program_gains_no_verdict)
{
	damage_many(lose_the_program);
}
