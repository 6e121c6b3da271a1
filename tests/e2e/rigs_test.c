/* Races, hangs, linkage and Soft-RoCE, beyond what each fixture's truth.json states. */
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/e2e/truth_check.h"

#define ON_MLX5 "verbs/gcc-O2-stripped/"

static bool matches(const char *text, const char *pattern)
{
	regex_t compiled;

	cr_assert_eq(regcomp(&compiled, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB), 0, "bad pattern %s", pattern);
	bool found = text && !regexec(&compiled, text, 0, NULL, 0);
	regfree(&compiled);
	return found;
}

static const char *verdict_text(const json_t *report)
{
	const char *text = or_null(string_at(report, "verdict.summary"));

	for (const char *const *list = WORDS("verdict.evidence", "verdict.advice"); *list; list++)
		EACH_JSON (line, member(report, *list))
			text = TEXT("%s\n%s", text, or_null(json_string_value(line)));
	return text;
}

static const char *activity_of(const json_t *report, long tid)
{
	EACH_JSON (thread, member(report, "threads"))
		if (number_at(thread, "tid") == tid)
			return string_at(thread, "activity");
	return NULL;
}

/* See fixtures/threads/wording.h. */
static void expect_wording(const char *fixture, char *lines)
{
	const json_t *report = fixture_report(fixture);

	cr_assert_str_eq(strsep(&lines, "\n"), "format 1", "%s: unknown format of wording.txt", fixture);
	for (char *pattern; report && (pattern = strsep(&lines, "\n")) && *pattern;) {
		const char *subject = strsep(&pattern, " ");
		bool is_verdict = text_equal(subject, "verdict");
		const char *text = is_verdict ? verdict_text(report) : activity_of(report, strtol(subject, NULL, 10));

		cr_expect(matches(text, pattern), "%s: %s %s does not say /%s/: %.300s", fixture,
		          is_verdict ? "the" : "the activity of thread", subject, pattern, or_null(text));
	}
}

Test(rigs, every_report_puts_counts_causes_and_waits_into_words)
{
	struct strings fixtures = all_fixtures();
	size_t checked = 0;

	EACH (fixture, &fixtures) {
		const char *wording = fixture_file(*fixture, "wording.txt");

		if (access(wording, F_OK) || core_lacks_the_evidence(*fixture))
			continue;
		expect_wording(*fixture, read_file(wording, NULL));
		checked++;
	}
	cr_assert(checked > 0 || getenv("E2E_CORES"), "no fixture has a wording.txt");
}

/* Each fixture that matches is a case of fixtures/verbs, run in other surroundings. */
static void expect_same_as_on_plain_mlx5(const char *pattern, const char *const *paths)
{
	struct strings fixtures = fixtures_matching(pattern);

	EACH (fixture, &fixtures) {
		const json_t *ours = fixture_report(*fixture);
		const json_t *plain = fixture_report(TEXT(ON_MLX5 "%s", strrchr(*fixture, '/') + 1));

		for (const char *const *path = paths; *path; path++)
			cr_expect_str_eq(or_null(string_at(ours, *path)), or_null(string_at(plain, *path)),
			                 "%s: %s is %s, but %s on plain mlx5", *fixture, *path,
			                 or_null(string_at(ours, *path)), or_null(string_at(plain, *path)));
	}
}

Test(rigs, fault_on_rxe_gets_the_verdict_that_it_gets_on_mlx5)
{
	expect_same_as_on_plain_mlx5("rxe-verbs/*", WORDS("verdict.class", "verdict.object.type"));
}

Test(rigs, handler_of_ucx_changes_nothing_in_the_verdict)
{
	struct strings fixtures = fixtures_matching("ucx-handler/*");

	EACH (fixture, &fixtures)
		cr_expect(strstr(read_file(fixture_file(*fixture, "output.txt"), NULL), "ucs_handle_error"),
		          "%s: the handler did not run", *fixture);
	expect_same_as_on_plain_mlx5(
		"ucx-handler/*", WORDS("verdict.class", "verdict.object.type", "verdict.confidence", "crash.signal"));
}

/* A program that died before it had any objects would get `unrelated` too easily. */
Test(rigs, programs_of_debian_killed_with_live_qps_get_no_finding)
{
	for (const char *const *name =
	             WORDS("ibv_rc_pingpong", "ibv_ud_pingpong", "rping", "ib_write_bw", "fi_pingpong", "ucx_perftest");
	     *name; name++) {
		const char *fixture = TEXT("rxe-stock/debian/%s", *name);
		const json_t *report = fixture_report(fixture);

		cr_expect(matches(read_file(fixture_file(fixture, "resources.txt"), NULL), "lqpn .* state RTS"),
		          "%s: the kernel lists no QP that is ready to send", fixture);
		cr_expect(text_equal(string_at(report, "verdict.class"), "unrelated") &&
		                  json_array_size(member(report, "findings")) == 0,
		          "%s: the verdict is %s", fixture, or_null(string_at(report, "verdict.class")));
	}
}

Test(rigs, receiver_of_a_running_opensm_is_named_and_not_blamed)
{
	const json_t *report = fixture_report("rxe-stock/debian/opensm");
	size_t receivers = 0;

	EACH_JSON (thread, member(report, "threads"))
		receivers += matches(string_at(thread, "activity"), "umad_recv");
	cr_expect_eq(receivers, 1, "%zu threads are said to be in umad_recv", receivers);
	cr_expect_eq(json_array_size(member(report, "findings")), 0);
}
