/* The mlx5 stats crash, beyond what each fixture's truth states. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/e2e/truth_check.h"

#define SECONDARIES "dpdk/*/secondary-*"
#define CLOSE_RACES "dpdk/*/stats-*-close-*"
#define EACH_REPORT(fixture, report, pattern)                                                                          \
	for (struct strings all = fixtures_matching(pattern); all.count; all.count = 0)                                \
		EACH (fixture, &all)                                                                                   \
			for (json_t * (report) = fixture_report(*(fixture)); report; (report) = NULL)

static json_t *first_bad_link(const json_t *report)
{
	EACH_JSON (link, member(report, "chain"))
		if (json_is_true(member(link, "first_bad")))
			return link;
	return NULL;
}

Test(dpdk, secondary_blames_the_pointer_into_the_primary_and_not_the_context)
{
	EACH_REPORT (fixture, report, SECONDARIES) {
		const char *pointer = string_at(fixture_truth(*fixture), "object.address");

		cr_expect(text_equal(string_at(first_bad_link(report), "value"), pointer),
		          "%s: the first bad link holds %s, not %s", *fixture,
		          or_null(string_at(first_bad_link(report), "value")), pointer);
		cr_expect_null(element_with(member(report, "findings"), "object.type", "ibv_context"),
		               "%s: the context is blamed", *fixture);
	}
}

static bool confirms_foreign_pointer(const char *secondary, const char *primary)
{
	struct outcome outcome = run_triage(WORDS(fixture_file(secondary, "core"), "--format=json", "--primary",
	                                          fixture_file(primary, "primary.core")));
	json_t *report = outcome.status == 0 ? parse_json(secondary, outcome.out) : NULL;

	cr_expect(outcome.status == 0 || outcome.status == 2, "%s: status %d: %s", secondary, outcome.status,
	          outcome.err);
	return text_equal(string_at(report, "verdict.class"), "foreign-pointer") &&
	       text_equal(string_at(report, "verdict.confidence"), "confirmed");
}

Test(dpdk, core_of_the_primary_confirms_the_foreign_pointer)
{
	struct strings fixtures = fixtures_matching(SECONDARIES);

	EACH (fixture, &fixtures)
		cr_expect(confirms_foreign_pointer(*fixture, *fixture), "%s: not confirmed", *fixture);
}

Test(dpdk, core_of_another_primary_confirms_nothing)
{
	cr_expect_not(confirms_foreign_pointer("dpdk/shared-stripped-0x33/secondary-pointer-into-nothing",
	                                       "dpdk/shared-stripped-0x7b/secondary-pointer-into-nothing"));
}

/* Two more threads are inside rte_eth_stats_get() in each of these. */
Test(dpdk, stats_readers_get_a_note_and_never_the_blame)
{
	EACH_REPORT (fixture, report, SECONDARIES) {
		cr_expect(mentions(report, "imissed"), "%s: nothing says what concurrent readers do", *fixture);
		EACH_JSON (finding, member(report, "findings"))
			if (text_equal(string_at(finding, "class"), "concurrent-access"))
				cr_expect(text_equal(string_at(finding, "confidence"), "possible"),
				          "%s: the readers are graded %s", *fixture, string_at(finding, "confidence"));
	}
}

Test(dpdk, close_race_without_hugepages_says_how_to_capture_them)
{
	EACH_REPORT (fixture, report, "dpdk/*-0x33/stats-during-close-*") {
		bool has_remedy = false;

		EACH_JSON (gap, member(report, "gaps"))
			has_remedy |= text_equal(string_at(gap, "code"), "not-dumped") &&
			              mentions(member(gap, "remedy"), "coredump_filter");
		cr_expect(has_remedy, "%s: no gap names coredump_filter", *fixture);
		cr_expect_null(element_with(member(report, "chain"), "state", "freed"),
		               "%s: memory that is not in the core is called freed", *fixture);
	}
}

Test(dpdk, close_race_is_not_taken_for_the_secondary_bug)
{
	EACH_REPORT (fixture, report, CLOSE_RACES) {
		cr_expect_null(element_with(member(report, "findings"), "class", "foreign-pointer"), "%s", *fixture);
		cr_expect_not(mentions(member(report, "known_issues"), "d312cab568"), "%s: the fix is named", *fixture);
	}
}

Test(dpdk, healthy_processes_pass_a_ci_gate)
{
	struct strings fixtures = fixtures_matching("dpdk/*/healthy-*");

	EACH (fixture, &fixtures)
		cr_expect_eq(run_triage(WORDS(fixture_file(*fixture, "core"), "--fail-on=likely")).status, 0, "%s",
		             *fixture);
}

static void take_shipped_packs_away(void)
{
	const char *data = scratch_path("data");

	cr_assert(!mkdir(data, 0700) && !mkdir(scratch_path("data/layouts"), 0700));
	cr_assert(!symlink(E2E_SOURCE_DIR "/data/known-issues", scratch_path("data/known-issues")));
	setenv("RDMACORE_TRIAGE_DATA", data, 1);
}

/* `option` may be NULL. */
static void expect_stats_crashes_answered(const char *option)
{
	for (const char *const *pattern = WORDS(SECONDARIES, CLOSE_RACES); *pattern; pattern++) {
		struct strings fixtures = fixtures_matching(*pattern);

		EACH (fixture, &fixtures) {
			json_t *truth = fixture_truth(*fixture);
			json_t *report = triage_json(*fixture, WORDS(fixture_file(*fixture, "core"), option));
			json_t *freed = element_with(member(report, "findings"), "class", "use-after-free");

			expect_class_and_address(*fixture, truth, report);
			expect_no_false_claim(*fixture, truth, report);
			if (member(truth, "beside_object"))
				cr_expect(json_equal(member(freed, "object.address"),
				                     member(truth, "beside_object.address")),
				          "%s: the freed counters are not named", *fixture);
			for (const char *const *part = WORDS("findings", "chain"); *part; part++)
				cr_expect_not(mentions(member(report, *part), "decoy"),
				              "%s: the wrong pack shows in the %s", *fixture, *part);
		}
	}
}

Test(dpdk, verdicts_need_no_pack)
{
	take_shipped_packs_away();
	expect_stats_crashes_answered(NULL);
}

/*
 * The pack of the very release that ran, with every member moved. A decoy takes the place of q_counters, so a report
 * that believed the pack would name it. Returns the option that adds the pack.
 */
static const char *wrong_pack_option(void)
{
	enum {
		NAME,
		OFFSET,
		SHIFT = 64
	};
	json_t *pack = parse_json("pack", read_file(E2E_SOURCE_DIR "/data/layouts/dpdk-22.11.11.json", NULL));
	json_t *type, *decoy = NULL;
	const char *name;

	json_object_foreach(member(pack, "types"), name, type)
	{
		EACH_JSON (entry, member(type, "members")) {
			json_t *offset = json_array_get(entry, OFFSET);

			if (text_equal(name, "mlx5_priv") &&
			    text_equal(json_string_value(json_array_get(entry, NAME)), "q_counters"))
				decoy = json_deep_copy(entry);
			json_integer_set(offset, json_integer_value(offset) + SHIFT);
		}
		json_integer_set(member(type, "size"), number_at(type, "size") + SHIFT);
	}
	cr_assert_not_null(decoy);
	json_string_set(json_array_get(decoy, NAME), "decoy");
	json_array_insert_new(member(pack, "types.mlx5_priv.members"), 0, decoy);
	cr_assert_eq(json_dump_file(pack, scratch_path("wrong.json"), JSON_COMPACT), 0);
	return TEXT("--layouts=%s", scratch_path("wrong.json"));
}

Test(dpdk, wrong_pack_is_refused_when_it_is_the_only_one)
{
	take_shipped_packs_away();
	expect_stats_crashes_answered(wrong_pack_option());
}

Test(dpdk, wrong_pack_is_refused_ahead_of_the_shipped_ones)
{
	expect_stats_crashes_answered(wrong_pack_option());
}
