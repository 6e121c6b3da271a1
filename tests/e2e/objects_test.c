/* The `objects` command, against what the programs and the kernel recorded. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/e2e/truth_check.h"

#define EVERY_KIND "objects/debian/every-kind"
#define MOST_EXPLAINED 200
#define OBJECTS(fixture, ...) triage_json(fixture, WORDS("objects", fixture_file(fixture, "core"), ##__VA_ARGS__))
#define OBJECTS_TEXT(fixture, ...) run_triage(WORDS("objects", fixture_file(fixture, "core"), ##__VA_ARGS__))

static size_t count_of(const char *text, const char *part)
{
	size_t count = 0;

	while ((text = strstr(text, part))) {
		text += strlen(part);
		count++;
	}
	return count;
}

/* The programs do not record their devices, nor what they destroyed in good order. */
static void expect_record(const char *fixture)
{
	char *record = read_file(fixture_file(fixture, "objects.txt"), NULL);
	json_t *found = json_object();

	EACH_JSON (object, member(OBJECTS(fixture), "objects")) {
		const char *type = string_at(object, "type"), *state = string_at(object, "state");

		if (!text_equal(type, "ibv_device") && (!text_equal(state, "freed") || text_equal(type, "ibv_context")))
			json_object_set(found, TEXT("%s %s %s", state, type, string_at(object, "address")), object);
	}
	cr_assert(*record, "%s recorded nothing", fixture);
	for (char *rest, *line = strtok_r(record, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		if (json_object_del(found, line))
			cr_expect_fail("%s: not found: %s", fixture, line);
	cr_expect_eq(json_object_size(found), 0, "%s: the program never made: %s", fixture,
	             json_object_iter_key(json_object_iter(found)));
}

Test(objects, addresses_and_states_equal_the_programs_own_record)
{
	struct strings fixtures = fixtures_matching("*objects/*");

	EACH (fixture, &fixtures)
		if (!strstr(*fixture, "queues-at-work"))
			expect_record(*fixture);
}

Test(objects, other_releases_of_rdma_core_are_among_those_on_both_providers)
{
	if (access(E2E_CORES_DIR "/../rdma-core", F_OK))
		cr_skip_test("micromamba was not on PATH, so rdma-core 28.9, 53 and 65 were not installed");
	for (const char *const *release = WORDS("28.9", "53", "65"); *release; release++) {
		for (int on_rxe = 0; on_rxe <= 1; on_rxe++) {
			const char *fixture = TEXT("%sobjects/rdma-core-%s/every-kind", on_rxe ? "rxe-" : "", *release);
			const char *text = OBJECTS_TEXT(fixture).out;

			cr_expect(strstr(text, TEXT("rdma-core %s", *release)) &&
			                  strstr(text, on_rxe ? "provider rxe" : "provider mlx5"),
			          "%s:\n%s", fixture, text);
		}
	}
}

Test(objects, live_objects_of_stock_programs_are_those_that_the_kernel_lists)
{
	static const char *const lines[][2] = {{"ibv_pd", "rxe0 pdn "},   {"ibv_cq", "rxe0 cqn "},
	                                       {"ibv_qp", "/1 lqpn "},    {"ibv_mr", "rxe0 mrn "},
	                                       {"ibv_srq", "rxe0 srqn "}, {"rdma_cm_id", " cm-idn "}};
	struct strings fixtures = fixtures_matching("rxe-stock/*");

	EACH (fixture, &fixtures) {
		const char *kernel = read_file(fixture_file(*fixture, "resources.txt"), NULL);
		const json_t *report = OBJECTS(*fixture, "--state=live");

		for (size_t i = 0; i < ARRAY_COUNT(lines); i++)
			cr_expect_eq((size_t)number_at(report, TEXT("counts.%s.live", lines[i][0])),
			             count_of(kernel, lines[i][1]), "%s: %s", *fixture, lines[i][0]);
		EACH_JSON (object, member(report, "objects")) {
			if (member(object, "qp_num"))
				cr_expect(strstr(kernel, TEXT("lqpn %lld ", number_at(object, "qp_num"))), "%s",
				          *fixture);
			if (member(object, "lkey"))
				cr_expect(strstr(kernel, TEXT("lkey %s mrlen %lld ", string_at(object, "lkey"),
				                              number_at(object, "length"))),
				          "%s", *fixture);
			if (member(object, "destination"))
				cr_expect(strstr(kernel, TEXT("src-addr %s dst-addr %s", string_at(object, "source"),
				                              string_at(object, "destination"))),
				          "%s", *fixture);
		}
	}
}

Test(objects, queues_show_their_indexes_requests_and_errors)
{
	struct strings fixtures = fixtures_matching("objects/*/queues-at-work");

	EACH (fixture, &fixtures) {
		const json_t *all = member(OBJECTS(*fixture, "--state=live"), "objects");
		const json_t *qp = element_with(all, "type", "ibv_qp");
		const json_t *cq = member(element_with(all, "type", "ibv_cq"), "completion_queue");
		const json_t *newest = json_array_get(member(cq, "completions"), 0);

		cr_expect(number_at(qp, "send_queue.producer") == 105 && number_at(qp, "send_queue.consumer") == 101,
		          "%s", *fixture);
		cr_expect_eq(json_array_size(member(qp, "send_queue.requests")), 4, "%s", *fixture);
		cr_expect(mentions(element_with(member(qp, "send_queue.requests"), "wr_id", "0x65"), "SEND"), "%s",
		          *fixture);
		cr_expect_eq(number_at(qp, "receive_queue.outstanding"), 3, "%s", *fixture);
		cr_expect(element_with(member(qp, "receive_queue.requests"), "wr_id", "0x70"), "%s", *fixture);
		cr_expect_eq(number_at(element_with(all, "type", "ibv_srq"), "receive_queue.outstanding"), 2, "%s",
		             *fixture);
		cr_expect(number_at(cq, "consumer") == 101 && number_at(cq, "unpolled") == 2, "%s", *fixture);
		cr_expect_str_eq(or_null(string_at(newest, "status")), "IBV_WC_LOC_PROT_ERR", "%s", *fixture);
		cr_expect(number_at(newest, "qp_num") == number_at(qp, "qp_num") &&
		                  json_is_false(member(newest, "polled")),
		          "%s", *fixture);
	}
}

Test(objects, ring_that_is_not_in_the_core_is_absent_and_not_empty)
{
	const json_t *qp =
		json_array_get(member(OBJECTS("rxe-stock/debian/ibv_rc_pingpong", "--type=qp"), "objects"), 0);

	cr_expect_str_eq(or_null(string_at(qp, "receive_queue.ring")), "absent");
	cr_expect_null(member(qp, "receive_queue.outstanding"));
}

Test(objects, children_of_a_closed_context_are_flagged)
{
	json_t *all = member(OBJECTS("objects/debian/context-closed-before-its-objects"), "objects");
	const char *context = string_at(element_with(all, "state", "freed"), "address");

	cr_assert(context);
	EACH_JSON (object, all)
		cr_expect_eq(mentions(member(object, "outlives"), context),
		             text_equal(string_at(object, "state"), "live"));
	cr_expect_null(strstr(OBJECTS_TEXT(EVERY_KIND).out, "outliv"));
}

Test(objects, object_that_a_crash_blames_has_the_same_state_here)
{
	for (const char *const *row = WORDS("ah-destroyed-twice", "freed", "ah-overwritten-by-strcpy", "damaged"); *row;
	     row += 2) {
		const char *fixture = TEXT("verbs/gcc-O2-stripped/%s", row[0]);

		cr_expect(element_with(member(OBJECTS(fixture, "--state", row[1]), "objects"), "address",
		                       string_at(fixture_truth(fixture), "object.address")),
		          "%s", fixture);
	}
}

Test(objects, thread_in_a_call_holds_its_object)
{
	const json_t *waiter = element_with(member(fixture_report(EVERY_KIND), "threads"), "call", "ibv_get_cq_event");
	const json_t *channel =
		element_with(member(OBJECTS(EVERY_KIND), "objects"), "address", string_at(waiter, "object.address"));

	cr_assert(channel);
	cr_expect_eq(number_at(element_with(member(channel, "threads"), "call", "ibv_get_cq_event"), "tid"),
	             number_at(waiter, "tid"));
}

Test(objects, leak_is_one_line_until_a_filter_asks_for_it)
{
	const char *fixture = "objects/debian/leaked-ahs";
	const char *text = OBJECTS_TEXT(fixture).out;

	cr_expect(strstr(text, "ibv_ah x 5000") && count_of(text, "\n") < 20, "%.2000s", text);
	cr_expect_eq(count_of(OBJECTS_TEXT(fixture, "--type", "AH").out, "ibv_ah 0x"), 5000);
}

Test(objects, qp_is_picked_by_its_number_and_keeps_its_ancestors_in_text)
{
	const json_t *qp = json_array_get(member(OBJECTS(EVERY_KIND, "--type=ibv_qp", "--state=live"), "objects"), 1);
	const char *number = TEXT("--qp=0x%llx", number_at(qp, "qp_num"));
	const json_t *picked = member(OBJECTS(EVERY_KIND, number, "--state=live"), "objects");
	const char *text = OBJECTS_TEXT(EVERY_KIND, number).out;

	cr_expect(json_array_size(picked) == 1 && json_equal(json_array_get(picked, 0), qp));
	cr_expect(strstr(text, TEXT("ibv_pd %s", string_at(qp, "parent"))) && !strstr(text, "ibv_mr"), "%s", text);
}

Test(objects, bad_filter_is_refused_with_a_remedy)
{
	for (const char *const *option =
	             WORDS("--type=queue_pair", "--state=dead", "--qp=12x", "--qp=-1", "--qp=0x1000000");
	     *option; option++) {
		struct outcome outcome = OBJECTS_TEXT(EVERY_KIND, *option);

		cr_expect(outcome.status == 2 && !*outcome.out && strstr(outcome.err, "cannot be"), "%s: %s", *option,
		          outcome.err);
	}
}

Test(objects, dpdk_port_has_its_queues_and_their_mempool)
{
	const json_t *all = member(OBJECTS("dpdk/shared-no-huge/healthy-primary-killed"), "objects");
	const json_t *queue = element_with(all, "type", "mlx5_rxq_data");

	cr_expect_str_eq(or_null(string_at(element_with(all, "address", string_at(queue, "parent")), "type")),
	                 "rte_eth_dev");
	cr_expect_gt(number_at(element_with(all, "address", string_at(queue, "mempool")), "elements"), 0);
	cr_expect(element_with(all, "type", "mlx5dv_devx_obj"));
}

Test(objects, verdict_has_the_counts_only_where_they_cost_little)
{
	cr_expect(json_equal(member(fixture_report(EVERY_KIND), "inventory"), member(OBJECTS(EVERY_KIND), "counts")));
	cr_expect(strstr(run_triage(WORDS(fixture_file(EVERY_KIND, "core"))).out, "4 ibv_qp"));
	cr_expect_null(member(fixture_report("objects/debian/scattered-over-a-large-heap"), "inventory"));
}

Test(objects, output_follows_the_published_schema)
{
	const char *schema = E2E_SOURCE_DIR "/docs/schema/objects.schema.json";
	const char *const *fixtures =
		WORDS(EVERY_KIND, "objects/debian/queues-at-work", "rxe-stock/debian/rping", "rxe-stock/debian/opensm",
	              "dpdk/shared-no-huge/healthy-primary-killed", "verbs/gcc-O2/ah-destroyed-twice");

	for (; *fixtures; fixtures++) {
		const char *json = OBJECTS_TEXT(*fixtures, "--format=json").out;
		struct outcome validation = run_program(WORDS(
			E2E_JSONSCHEMA, "--instance", write_scratch_file("objects.json", json, strlen(json)), schema));

		cr_expect_eq(validation.status, 0, "%s: %.2000s", *fixtures, validation.err);
	}
}

static void expect_explain_to_agree(const char *fixture, const json_t *object)
{
	const char *address = string_at(object, "address");
	const char *state = string_at(object, "state");
	json_t *explained = triage_json(fixture, WORDS("explain", fixture_file(fixture, "core"), address));
	const char *type = or_null(string_at(explained, "object.type"));
	const char *explained_state = or_null(string_at(explained, "object.state"));

	cr_expect_str_eq(type, string_at(object, "type"), "%s: the %s at %s is explained as %s", fixture,
	                 string_at(object, "type"), address, type);
	cr_expect_str_eq(or_null(string_at(explained, "object.address")), address, "%s", fixture);
	cr_expect_str_eq(explained_state, text_equal(state, "live") ? "sound" : state,
	                 "%s: the %s %s at %s is explained as %s", fixture, state, type, address, explained_state);
}

Test(objects, explain_gives_every_object_the_type_and_state_that_objects_lists)
{
	struct strings fixtures = fixtures_matching("*objects/*");

	EACH (fixture, &fixtures) {
		json_t *objects = member(OBJECTS(*fixture), "objects");
		size_t count = json_array_size(objects);

		cr_expect_gt(count, 0, "%s", *fixture);
		/* Each question reads the whole core, so of a crowd of alike objects some are asked about in turn. */
		size_t step = count > MOST_EXPLAINED ? count / 16 : 1;

		for (size_t i = 0; i < count; i += step)
			expect_explain_to_agree(*fixture, json_array_get(objects, i));
	}
}
