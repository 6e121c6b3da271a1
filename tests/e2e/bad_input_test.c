/* Input that is no usable core, a core that was cut off, and a core whose executable is gone or has changed. */
#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/e2e/truth_check.h"

#define FIXTURE "verbs/gcc-O2/ah-destroyed-twice"

static const char *program_of(const char *fixture)
{
	return string_at(fixture_truth(fixture), "executable");
}

static void expect_one_line(const char *label, struct outcome outcome)
{
	const char *line_end = strchr(outcome.err, '\n');

	cr_expect_eq(outcome.status, 2, "%s: status %d", label, outcome.status);
	cr_expect_str_empty(outcome.out, "%s: there is output", label);
	cr_expect(line_end && line_end > outcome.err && !line_end[1], "%s: not one line: %s", label, outcome.err);
}

/* The line must give the cause, in one of these words, and not merely as part of the path. */
static void expect_refusal(const char *path, const char *const *causes)
{
	struct outcome outcome = run_triage(WORDS(path));
	const char *named = strstr(outcome.err, path);
	bool gives_cause = false;

	expect_one_line(path, outcome);
	cr_assert_not_null(named, "the input is not named: %s", outcome.err);
	for (; *causes; causes++)
		gives_cause |= strcasestr(named + strlen(path), *causes) != NULL;
	cr_expect(gives_cause, "the cause is not given: %s", outcome.err);
}

Test(bad_input, missing_file_is_refused)
{
	expect_refusal(scratch_path("input"), WORDS("no such file", "does not exist"));
}

Test(bad_input, empty_file_is_refused)
{
	expect_refusal(write_scratch_file("input", "", 0), WORDS("empty"));
}

Test(bad_input, folder_is_refused)
{
	expect_refusal(fixture_file(FIXTURE, "."), WORDS("folder", "directory"));
}

Test(bad_input, executable_is_refused)
{
	expect_refusal(program_of(FIXTURE), WORDS("executable", "program"));
}

Test(bad_input, random_bytes_are_refused)
{
	static unsigned char bytes[65536];
	unsigned int seed = 1;

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = (unsigned char)rand_r(&seed);
	expect_refusal(write_scratch_file("input", bytes, sizeof(bytes)), WORDS("not a core", "not an ELF"));
}

Test(bad_input, core_of_an_unsupported_cpu_is_refused)
{
	size_t size;
	Elf64_Ehdr *core = (void *)read_file(fixture_file(FIXTURE, "core"), &size);

	core->e_machine = EM_ALPHA;
	expect_refusal(write_scratch_file("input", core, size), WORDS("unsupported CPU"));
	expect_refusal(scratch_path("input"), WORDS("x86-64 and aarch64"));
}

static bool has_frame_like(const json_t *report, const json_t *wanted)
{
	EACH_JSON (thread, member(report, "threads"))
		EACH_JSON (frame, member(thread, "frames"))
			if (json_equal(member(frame, "pc"), member(wanted, "pc")) &&
			    json_equal(member(frame, "function"), member(wanted, "function")))
				return true;
	return false;
}

static void expect_gap(const char *label, const json_t *report, const char *code)
{
	cr_expect(element_with(member(report, "gaps"), "code", code), "%s: there is no gap %s", label, code);
}

static void expect_honest_report_when_cut(const char *fixture, const char *core, size_t size, const json_t *whole)
{
	const char *label = TEXT("%s cut to %zu bytes", fixture, size);
	json_t *report = triage_json(label, WORDS(write_scratch_file("core", core, size)));

	if (!report)
		return;
	expect_gap(label, report, "truncated");
	expect_no_false_claim(label, fixture_truth(fixture), report);
	EACH_JSON (thread, member(report, "threads"))
		EACH_JSON (frame, member(thread, "frames"))
			cr_expect(!member(frame, "function") || has_frame_like(whole, frame),
			          "%s: %s at %s is invented", label, string_at(frame, "function"),
			          string_at(frame, "pc"));
}

static const Elf64_Phdr *find_notes(const char *core)
{
	const Elf64_Phdr *segment = (const void *)(core + ((const Elf64_Ehdr *)core)->e_phoff);

	while (segment->p_type != PT_NOTE)
		segment++;
	return segment;
}

Test(bad_input, truncated_core_gets_a_report_with_the_gap)
{
	const size_t steps = 16;

	for (const char *const *fixture = WORDS(
		     FIXTURE, "verbs/gcc-O2-stripped/cq-polled-after-idle-thread-destroyed-it",
		     "verbs/gcc-O0-stripped/healthy-null-dereference", "verbs/gcc-O0-stripped/context-passed-as-pd",
		     "verbs/gcc-O2-static-stripped/context-passed-as-pd");
	     *fixture; fixture++) {
		size_t size;
		const char *core = read_file(fixture_file(*fixture, "core"), &size);
		const Elf64_Phdr *notes = find_notes(core);
		size_t notes_end = notes->p_offset + notes->p_filesz;
		json_t *whole = fixture_report(*fixture);

		cr_expect_null(element_with(member(whole, "gaps"), "code", "truncated"), "%s is whole", *fixture);
		expect_honest_report_when_cut(*fixture, core, notes_end - notes->p_filesz / 2, whole);
		/* The kernel writes the notes first. gdb writes them last, so any other cut loses them all. */
		if (notes_end > size / 2)
			continue;
		expect_honest_report_when_cut(*fixture, core, size - 1, whole);
		for (size_t step = 0; step < steps; step++)
			expect_honest_report_when_cut(*fixture, core, notes_end + (size - notes_end) / steps * step,
			                              whole);
	}
}

/* Unused memory at a closed context's address is evidence. Memory that was not dumped is none. */
Test(bad_input, undumped_context_is_not_taken_for_one_that_was_mapped_over)
{
	size_t size;
	const char *fixture = "verbs/gcc-O2-stripped/mapped-context-closed-and-mapped-over";
	char *core = (char *)read_file(fixture_file(fixture, "core"), &size);
	uint64_t context = strtoull(string_at(fixture_truth(fixture), "object.address"), NULL, 16);
	Elf64_Phdr *segment = (void *)(core + ((const Elf64_Ehdr *)core)->e_phoff);

	while (segment->p_type != PT_LOAD || context - segment->p_vaddr >= segment->p_memsz)
		segment++;
	segment->p_flags = PF_R;
	segment->p_filesz = 0;

	json_t *report = triage_json(fixture, WORDS(write_scratch_file("core", core, size)));

	cr_expect_str_neq(string_at(report, "verdict.class"), "use-after-free");
}

/* With no notes there are no threads, so a refusal is as good as a report. Either must say what happened. */
Test(bad_input, core_cut_before_its_notes_is_called_truncated)
{
	for (const char *const *fixture = WORDS(FIXTURE, "verbs/gcc-O2-stripped-gcore/ah-destroyed-twice"); *fixture;
	     fixture++) {
		const char *core = read_file(fixture_file(*fixture, "core"), NULL);
		const size_t cuts[] = {sizeof(Elf64_Ehdr) + 100, find_notes(core)->p_offset};

		for (size_t i = 0; i < ARRAY_COUNT(cuts); i++) {
			const char *label = TEXT("%s cut to %zu bytes", *fixture, cuts[i]);
			struct outcome outcome =
				run_triage(WORDS(write_scratch_file("core", core, cuts[i]), "--format=json"));

			if (outcome.status == 0) {
				expect_gap(label, parse_json(label, outcome.out), "truncated");
				continue;
			}
			expect_one_line(label, outcome);
			cr_expect(strstr(outcome.err, "truncated") || strstr(outcome.err, "cut "), "%s: %s", label,
			          outcome.err);
		}
	}
}

/* Crashes a copy of the program that the test may then tamper with. Returns the core. */
static const char *crash_copy(const char *copy)
{
	output_of(WORDS("cp", program_of(FIXTURE), copy));
	output_of(WORDS(E2E_SOURCE_DIR "/fixtures/make-core", scratch_path("crash"), "LD_PRELOAD=" E2E_FAKE_MLX5, copy,
	                "ah-destroyed-twice"));
	return scratch_path("crash/core");
}

static void expect_report_without_program(const char *core, const char *program, const char *gap, const char *status)
{
	json_t *truth = parse_json(gap, read_file(scratch_path("crash/truth.json"), NULL));
	json_t *report = triage_json(gap, WORDS(core));
	json_t *frames = member(json_array_get(member(report, "threads"), 0), "frames");

	cr_assert_not_null(report);
	expect_gap(gap, report, gap);
	expect_no_false_claim(gap, truth, report);
	cr_expect(text_equal(string_at(element_with(member(report, "modules"), "path", program), "status"), status),
	          "the module's status is not %s", status);
	cr_expect(element_with(frames, "function", "ibv_destroy_ah"), "the libraries' frames lost their names");
	cr_expect(element_with(frames, "module", text_file_name(program)), "the program has no frame");
	EACH_JSON (frame, frames)
		if (text_equal(string_at(frame, "module"), text_file_name(program)))
			cr_expect_null(member(frame, "function"), "%s is invented", string_at(frame, "function"));

	/* The remedy works. */
	report = triage_json(gap, WORDS(core, program_of(FIXTURE)));
	cr_assert_not_null(report);
	expect_truth(gap, truth, report);
	cr_expect_null(element_with(member(report, "gaps"), "code", gap));
	cr_expect(mentions(member(report, "threads"), "endpoint_drop_route"));
}

Test(bad_input, missing_executable_is_a_gap_and_names_nothing)
{
	const char *program = scratch_path("server");
	const char *core = crash_copy(program);

	cr_assert_eq(unlink(program), 0);
	expect_report_without_program(core, program, "missing-binary", "missing");
}

Test(bad_input, replaced_executable_is_a_gap_and_names_nothing)
{
	const char *program = scratch_path("server");
	const char *core = crash_copy(program);

	output_of(WORDS("cp", program_of("verbs/gcc-O0/ah-destroyed-twice"), program));
	expect_report_without_program(core, program, "mismatched-binary", "mismatch");
}
