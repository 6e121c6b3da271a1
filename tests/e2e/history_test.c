/* What the recorder's history adds to a report, and what a damaged or forged one must not. */
#include <string.h>

#include "dump/memory.h"
#include "symbols/recording.h"
#include "tests/e2e/truth_check.h"

#define REUSED "recorded/own/ah-reused-by-a-thread-that-has-gone"
/* No code gives this handle a type, so the history can only suggest one. */
#define UNTYPED "recorded/own/cq-read-from-a-qp-whose-block-was-reused"
#define DATA_PATH "recorded/own/healthy-after-errors-on-the-data-path"

static bool passes_through(const json_t *stack, const char *function)
{
	return element_with(member(stack, "frames"), "function", function) != NULL;
}

static json_t *history_in(const char *core)
{
	return triage_json(core, WORDS("history", core));
}

Test(history, every_use_after_free_of_a_handle_has_both_stacks)
{
	struct strings fixtures = fixtures_matching("*recorded/*");
	size_t checked = 0;

	EACH (fixture, &fixtures) {
		const json_t *truth = fixture_truth(*fixture);

		if (!text_equal(string_at(truth, "class"), "use-after-free") || !string_at(truth, "object.type"))
			continue;

		const json_t *verdict = member(fixture_report(*fixture), "verdict");
		const json_t *frames = member(verdict, "freed_at.frames");
		const char *grade = text_equal(*fixture, UNTYPED) ? "likely" : "confirmed";

		cr_expect_str_eq(or_null(string_at(verdict, "confidence")), grade, "%s", *fixture);
		cr_expect_geq(json_array_size(frames), 3, "%s: no stack of the destruction", *fixture);
		cr_expect_geq(json_array_size(member(verdict, "created_at.frames")), 3, "%s", *fixture);
		cr_expect(!text_starts_with(or_null(string_at(json_array_get(frames, 1), "module")), "lib"),
		          "%s: the destroying function is not the program's", *fixture);
		if (member(truth, "freed_by"))
			cr_expect_eq(number_at(verdict, "freed_at.tid"), number_at(truth, "freed_by"), "%s", *fixture);
		checked++;
	}
	cr_assert_gt(checked, 0);
}

Test(history, destroying_function_has_its_file_and_line_after_its_thread_has_gone)
{
	const json_t *frames = member(fixture_report(REUSED), "verdict.freed_at.frames");
	const json_t *caller = json_array_get(frames, 1);

	cr_expect_str_eq(or_null(string_at(json_array_get(frames, 0), "function")), "ibv_destroy_ah");
	cr_expect_str_eq(or_null(string_at(caller, "function")), "retire_route");
	cr_expect_str_eq(text_file_name(or_null(string_at(caller, "file"))), "history.c");
	cr_expect_gt(number_at(caller, "line"), 0);
}

Test(history, creation_outlasts_churn_and_a_tail_caller_is_named)
{
	const json_t *report = fixture_report("recorded/own/qp-made-before-much-churn");

	cr_expect(passes_through(member(report, "verdict.created_at"), "create_qp"));
	cr_expect(passes_through(member(report, "verdict.freed_at"), "endpoint_drop_qp"));
}

Test(history, remembered_stack_is_not_taken_for_one_that_looks_like_it)
{
	const json_t *report = fixture_report("recorded/own/ah-destroyed-by-the-second-of-two-like-paths");

	cr_expect(passes_through(member(report, "verdict.freed_at"), "drop_on_error"));
	cr_expect(!passes_through(member(report, "verdict.freed_at"), "drop_on_timeout"));
}

Test(history, leak_has_its_call_site)
{
	const json_t *leak =
		element_with(member(fixture_report("recorded/own/regions-leak"), "findings"), "class", "leak");

	cr_expect(mentions(leak, "of them came from register_and_forget"));
	cr_expect(passes_through(member(leak, "created_at"), "register_and_forget"));
}

Test(history, kernel_core_names_the_peer_of_each_qp)
{
	const json_t *ends =
		member(fixture_report("recorded/own/one-of-two-events-is-not-acknowledged"), "connections");

	cr_assert_eq(json_array_size(ends), 2);
	for (size_t i = 0; i < 2; i++)
		cr_expect_eq(number_at(json_array_get(ends, i), "peer_qp_num"),
		             number_at(json_array_get(ends, 1 - i), "qp_num"));
}

static size_t count_calls(const json_t *history, const char *call)
{
	size_t count = 0;

	EACH_JSON (event, member(history, "events"))
		count += text_equal(string_at(event, "call"), call);
	return count;
}

Test(history, data_path_leaves_only_its_failures)
{
	const json_t *history = history_in(fixture_file(DATA_PATH, "core"));
	const json_t *events = member(history, "events");

	cr_expect_eq(count_calls(history, "ibv_poll_cq"), 1);
	cr_expect_eq(count_calls(history, "ibv_post_send"), 1);
	cr_expect_str_eq(or_null(string_at(element_with(events, "call", "ibv_poll_cq"), "arguments.status")),
	                 "RETRY_EXC_ERR");
	cr_expect_str_eq(or_null(string_at(element_with(events, "call", "ibv_post_send"), "errno")), "ENOMEM");
	cr_expect(member(element_with(events, "arguments.qp_state", "RTR"), "arguments.peer_qp_num"));
	cr_expect_gt(number_at(element_with(events, "object.type", "ibv_mr"), "arguments.length"), 0);
}

static const char *told_of(const json_t *history, const char *call, const char *path)
{
	cr_expect_eq(count_calls(history, call), 1, "%s", call);
	return or_null(string_at(element_with(member(history, "events"), "call", call), path));
}

Test(history, extended_queues_umad_and_steering_actions_are_recorded)
{
	const json_t *history = history_in(fixture_file("recorded/own/healthy-after-rarer-calls", "core"));

	cr_expect_str_eq(told_of(history, "ibv_start_poll", "arguments.status"), "REM_ACCESS_ERR");
	cr_expect_str_eq(told_of(history, "ibv_next_poll", "arguments.status"), "WR_FLUSH_ERR");
	cr_expect_str_eq(told_of(history, "ibv_wr_complete", "errno"), "ENOMEM");
	cr_expect_str_eq(told_of(history, "umad_open_port", "result"), "failed");
	cr_expect_str_eq(told_of(history, "umad_register", "errno"), "EPERM");
	cr_expect_str_eq(told_of(history, "umad_close_port", "object.type"), "umad_port");
	cr_expect_str_eq(told_of(history, "mlx5dv_dr_action_create_tag", "object.type"), "mlx5dv_dr_action");
	cr_expect_str_eq(told_of(history, "mlx5dv_dr_action_create_tag", "object.address"),
	                 told_of(history, "mlx5dv_dr_action_destroy", "object.address"));
}

Test(history, follows_its_schema_and_redact_blanks_the_peer)
{
	const char *core = fixture_file(DATA_PATH, "core");
	const json_t *connection = element_with(member(history_in(core), "events"), "arguments.qp_state", "RTR");
	const char *schema = E2E_SOURCE_DIR "/docs/schema/history.schema.json";
	const char *gid = string_at(connection, "arguments.peer_gid");

	cr_assert(gid);
	for (const char *const *format = WORDS("json", "text"); *format; format++) {
		const char *hidden = run_triage(WORDS("history", core, "--redact", "--format", *format)).out;

		cr_expect(strstr(hidden, "ibv_modify_qp") && !strstr(hidden, gid), "%s", *format);
		cr_expect(!strstr(hidden, E2E_SOURCE_DIR), "%s", *format);
	}
	for (const char *const *option = WORDS("--redact", "--color=never"); *option; option++) {
		const char *json = run_triage(WORDS("history", core, "--format", "json", *option)).out;

		output_of(WORDS(E2E_JSONSCHEMA, "-i", write_scratch_file("history.json", json, strlen(json)), schema));
	}
}

Test(history, object_narrows_it_and_the_page_has_a_lane_for_each_thread)
{
	const char *core = fixture_file(REUSED, "core");
	const json_t *truth = fixture_truth(REUSED);
	const json_t *narrow =
		triage_json(core, WORDS("history", core, "--object", string_at(truth, "object.address")));
	const json_t *events = member(narrow, "events");
	const char *page = run_triage(WORDS(core, "--format", "html")).out;

	cr_expect_eq(json_array_size(events), 3);
	cr_expect_str_eq(or_null(string_at(json_array_get(events, 2), "result")), "running");
	cr_expect(strstr(page, "id=\"timeline\""));
	cr_expect(strstr(page, " INIT</tspan>"), "a state is shown");
	cr_expect(strstr(page, "&#60; ...</tspan>"), "long stacks end after a whole caller");
	cr_expect(strstr(page, TEXT("data-tid=\"%d\"", (int)number_at(truth, "freed_by"))));
	cr_expect(strstr(page, TEXT("data-tid=\"%d\"", (int)number_at(truth, "tid"))));
}

Test(history, report_without_one_says_how_to_get_it)
{
	const char *plain = "verbs/gcc-O2/ah-destroyed-twice";

	cr_expect(mentions(fixture_report(plain), "run --record"));
	cr_expect(element_with(member(history_in(fixture_file(plain, "core")), "gaps"), "code", "no-history"));
	cr_expect(!mentions(fixture_report(REUSED), "run --record"));
}

/* A fixture's core in memory, and the parts of its recording in there. */
struct copy {
	char *bytes;
	size_t size;
	struct recording_anchor *anchor;
	struct recording_header *header;
	struct sealed_record *calls;
	struct sealed_record *object_records;
	size_t object_record_count;
};

static struct copy copy_of(const char *fixture)
{
	const uint64_t mark[] = {RECORDING_MAGIC, RECORDING_VERSION};
	const char *path = fixture_file(fixture, "core");
	struct error error;
	const struct dump *dump = dump_open(test_arena(), path, &error);
	struct copy copy;

	cr_assert_not_null(dump);

	/* gdb aligns nothing in its cores, and the test works on the structs in place. */
	size_t shift = -dump->segments.items[0].file_offset % sizeof(uint64_t);
	const char *bytes = read_file(path, &copy.size);
	char *room = arena_array(test_arena(), shift + copy.size, 1);

	copy.bytes = memcpy(room + shift, bytes, copy.size);
	copy.anchor = memmem(copy.bytes, copy.size, mark, sizeof(mark));
	cr_assert_not_null(copy.anchor);

	const struct segment *segment = dump_segment_at(dump, ~copy.anchor->header);
	char *start = copy.bytes + segment->file_offset + (~copy.anchor->header - segment->start);

	copy.header = (void *)start;

	struct recording_plan plan = recording_plan_for(copy.header->size);

	copy.calls = (void *)(start + plan.rings[RING_CALLS]);
	copy.object_records = (void *)(start + plan.objects);
	copy.object_record_count = plan.object_count * (sizeof(struct recorded_object) / sizeof(struct sealed_record));
	return copy;
}

static json_t *report_with_gap(const struct copy *copy, const char *gap)
{
	json_t *report = triage_json(gap, WORDS(write_scratch_file("changed", copy->bytes, copy->size)));

	cr_expect(element_with(member(report, "gaps"), "code", gap), "there is no gap %s", gap);
	return report;
}

static void expect_no_help(const struct copy *copy)
{
	const json_t *verdict = member(report_with_gap(copy, "history-damaged"), "verdict");

	cr_expect(!member(verdict, "freed_at"));
	cr_expect_str_neq(or_null(string_at(verdict, "confidence")), "confirmed");
}

static void tear_destructions(struct sealed_record *records, size_t count, uint64_t secret)
{
	struct record record;

	for (size_t i = 0; i < count; i++)
		if (record_unseal(&records[i], secret, &record) && record.call == RECORDED_ibv_destroy_ah)
			records[i].words[2]++;
}

Test(history, half_written_record_is_a_gap)
{
	struct copy copy = copy_of(REUSED);

	tear_destructions(copy.calls, copy.header->written[RING_CALLS], copy.header->secret);
	tear_destructions(copy.object_records, copy.object_record_count, copy.header->secret);
	expect_no_help(&copy);
}

Test(history, overwritten_recording_or_another_version_is_a_gap)
{
	struct copy copy = copy_of(REUSED);
	size_t size = copy.header->size;

	copy.anchor->version++;
	expect_no_help(&copy);
	copy.anchor->version--;
	memset(copy.header + 1, 'x', size - sizeof(*copy.header));
	expect_no_help(&copy);
	copy.header->size = UINT64_MAX;
	copy.header->check = recording_header_check(copy.header);
	expect_no_help(&copy);
}

/* A thread of the fixture waits on its sound context. */
Test(history, forged_destruction_with_a_good_check_is_a_gap_and_no_finding)
{
	struct copy copy = copy_of("recorded/own/healthy-new-object-at-an-old-address");
	struct recording_header *header = copy.header;
	struct record record;

	for (size_t i = header->written[RING_CALLS]; i > 0; i--) {
		if (!record_unseal(&copy.calls[i - 1], header->secret, &record) ||
		    record.call != RECORDED_ibv_open_device)
			continue;
		record.call = RECORDED_ibv_close_device;
		record.sequence = record.ended = ++header->sequence;
		record_seal(&record, header->secret, &copy.calls[header->written[RING_CALLS]++]);
	}
	cr_expect_eq(json_array_size(member(report_with_gap(&copy, "history-contradicted"), "findings")), 0);
}
