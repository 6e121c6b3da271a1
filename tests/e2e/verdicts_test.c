/* What must hold for every fixture of every family. */
#include <stdio.h>
#include <string.h>

#include "tests/e2e/truth_check.h"
#include "tests/e2e/wording.h"

Test(verdicts, every_fixture_gets_its_true_verdict)
{
	struct strings fixtures = all_fixtures();

	EACH (fixture, &fixtures) {
		json_t *report = fixture_report(*fixture);

		if (!report)
			continue;
		if (core_lacks_the_evidence(*fixture)) {
			fprintf(stderr, "SKIPPED: the verdict of %s, since gdb marks no page as unreadable\n",
			        *fixture);
			expect_no_false_claim(*fixture, fixture_truth(*fixture), report);
		} else {
			expect_truth(*fixture, fixture_truth(*fixture), report);
		}
		expect_sound_wording(*fixture, report);
	}
}

Test(verdicts, reports_follow_the_published_schema)
{
	struct strings fixtures = sampled_fixtures();
	struct strings command = {0};

	LIST_PUSH(test_arena(), &command, E2E_JSONSCHEMA);
	LIST_PUSH(test_arena(), &command, "--error-format={file_name}: {error.json_path}: {error.message}\n");
	EACH (fixture, &fixtures) {
		const char *report = run_triage(WORDS(fixture_file(*fixture, "core"), "--format", "json")).out;
		char *name = TEXT("%s.json", *fixture);

		for (char *slash = name; (slash = strchr(slash, '/'));)
			*slash = ',';
		LIST_PUSH(test_arena(), &command,
		          TEXT("--instance=%s", write_scratch_file(name, report, strlen(report))));
	}
	LIST_PUSH(test_arena(), &command, E2E_SOURCE_DIR "/docs/schema/report.schema.json");
	LIST_PUSH(test_arena(), &command, NULL);

	struct outcome validation = run_program(command.items);
	cr_assert_eq(validation.status, 0, "%.4000s", validation.err);
}

Test(verdicts, same_core_gives_the_same_bytes)
{
	struct strings fixtures = fixtures_matching("verbs/gcc-O2/*");

	EACH (fixture, &fixtures) {
		const char *const *arguments = WORDS(fixture_file(*fixture, "core"), "--format", "json");
		struct outcome first = run_triage(arguments), second = run_triage(arguments);

		cr_expect(first.status == 0 && text_equal(first.out, second.out), "%s: two runs differ", *fixture);
	}
}

Test(verdicts, text_report_names_the_object_with_no_option_given)
{
	const char *fixture = "verbs/gcc-O2-stripped/ah-destroyed-twice";
	struct outcome outcome = run_triage(WORDS(fixture_file(fixture, "core")));
	const char *address = string_at(fixture_truth(fixture), "object.address");

	cr_assert_eq(outcome.status, 0, "%s", outcome.err);
	for (const char *const *word = WORDS("VERDICT", "ibv_ah", address, "ibv_destroy_ah"); *word; word++)
		cr_expect(strstr(outcome.out, *word), "no \"%s\" in:\n%s", *word, outcome.out);
	cr_expect_str_empty(outcome.err);
}
