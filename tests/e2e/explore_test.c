/* explain, inspect and the filters of threads, against what the fixtures record and what their sources set up. */
#include <stdlib.h>
#include <string.h>

#include "tests/e2e/truth_check.h"

#define WITH_DWARF "verbs/gcc-O0/ah-destroyed-twice"
#define STRIPPED "verbs/gcc-O2-stripped/ah-destroyed-twice"
#define CORE(fixture) fixture_file(fixture, "core")
#define EXPECT_TEXT(json, path, wanted)                                                                                \
	cr_expect_str_eq(or_null(string_at(json, path)), wanted, "%s is %s, not %s", path,                             \
	                 or_null(string_at(json, path)), wanted)

static json_t *inspected(const char *fixture, const char *expression)
{
	return member(triage_json(expression, WORDS("inspect", CORE(fixture), expression)), "result");
}

static json_t *explained(const char *fixture, const char *address)
{
	cr_assert(address, "%s: no address to explain", fixture);
	return triage_json(fixture, WORDS("explain", CORE(fixture), address));
}

static const char *blamed(const char *fixture)
{
	return string_at(fixture_truth(fixture), "object.address");
}

static const char *plus(const char *address, unsigned int offset)
{
	cr_assert(address);
	return TEXT("0x%llx", strtoull(address, NULL, 16) + offset);
}

/* With no symbols, the endpoint is found as a user would find it: it is what points to the AH. */
static const char *endpoint_slot(const char *fixture, int words_from_ah)
{
	EACH_JSON (slot, member(explained(fixture, blamed(fixture)), "pointers.first")) {
		const char *words = TEXT("((void **)%s)", or_null(string_at(slot, "address")));

		if (text_equal(string_at(slot, "kind"), "heap") &&
		    mentions(inspected(fixture, TEXT("%s[-1]", words)), "ibv_mr: sound"))
			return string_at(inspected(fixture, TEXT("%s[%d]", words, words_from_ah)), "value");
	}
	cr_assert_fail("%s: the endpoint is not among the pointers", fixture);
	return NULL;
}

Test(explore, freed_object_is_explained_with_its_type_and_the_thread_that_freed_it)
{
	struct strings fixtures = fixtures_matching("verbs/*/[acm][hqr]-de*-twice");

	EACH (fixture, &fixtures) {
		json_t *truth = fixture_truth(*fixture);
		json_t *answer = explained(*fixture, plus(blamed(*fixture), 8));

		EXPECT_TEXT(answer, "object.type", string_at(truth, "object.type"));
		EXPECT_TEXT(answer, "object.address", blamed(*fixture));
		EXPECT_TEXT(answer, "object.state", "freed");
		EXPECT_TEXT(answer, "allocation.state", "free");
		cr_expect_eq(number_at(answer, "allocation.freed_by"), number_at(truth, "freed_by"), "%s", *fixture);
	}
}

Test(explore, pointers_are_named_by_the_member_that_holds_them)
{
	json_t *pointers = member(explained(WITH_DWARF, blamed(WITH_DWARF)), "pointers.first");
	json_t *slot = element_with(pointers, "address", string_at(inspected(WITH_DWARF, "&endpoint->ah"), "value"));

	cr_expect(mentions(slot, "ah of endpoint"));
	cr_expect_eq(number_at(element_with(pointers, "kind", "register"), "tid"),
	             number_at(fixture_truth(WITH_DWARF), "tid"));
}

Test(explore, stripped_core_gives_the_qp_its_members_and_the_mr_of_a_buffer)
{
	const char *qp = endpoint_slot(STRIPPED, -3);
	json_t *members = member(inspected(STRIPPED, TEXT("(ibv_qp *)%s", qp)), "members");
	json_t *in_buffer = explained(STRIPPED, plus(endpoint_slot(STRIPPED, 1), 100));

	EXPECT_TEXT(element_with(members, "name", "state"), "value", "IBV_QPS_RTS");
	EXPECT_TEXT(element_with(members, "name", "qp_type"), "value", "IBV_QPT_UD");
	EXPECT_TEXT(element_with(members, "name", "pd"), "state", "sound");
	EXPECT_TEXT(explained(STRIPPED, string_at(element_with(members, "name", "qp_num"), "address")), "object.member",
	            "qp_num");
	EXPECT_TEXT(inspected(STRIPPED, TEXT("((mlx5_qp *)%s)->sq.wqe_cnt",
	                                     string_at(explained(STRIPPED, qp), "allocation.start"))),
	            "type", "uint32_t");
	EACH_JSON (slot, member(explained(STRIPPED, blamed(STRIPPED)), "pointers.first"))
		cr_expect(!mentions(slot, "ibv_mr"), "the endpoint is taken for an MR");
	EXPECT_TEXT(in_buffer, "region.type", "ibv_mr");
	EXPECT_TEXT(in_buffer, "region.address", endpoint_slot(STRIPPED, -1));
	cr_expect(!member(explained(STRIPPED, qp), "region"));
}

Test(explore, expressions_follow_c)
{
	static const char *const answers[][2] = {
		{"endpoint->qp->state", "IBV_QPS_RTS"},
		{"(*endpoint).mr[0].length", "4096"},
		{"(&endpoint->mr)[0]->length", "4096"},
		{"endpoint_drop_route::endpoint->context->device->name", "\"mlx5_0\""},
		{"endpoint->context->device->name[1]", "108"},
		{"*(unsigned char *)((char *)endpoint->context->device->name + 2)", "120"},
		{"route.grh.hop_limit", "1"},
		{"(int8_t)0xff", "-1"},
		{"(enum ibv_access_flags)5", "IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ"},
		{"&((struct ibv_sge *)0)[2].length", "0x28"},
	};

	for (size_t i = 0; i < ARRAY_COUNT(answers); i++)
		EXPECT_TEXT(inspected(WITH_DWARF, answers[i][0]), "value", answers[i][1]);
	EXPECT_TEXT(inspected(WITH_DWARF, "endpoint->ah"), "value", blamed(WITH_DWARF));
	EXPECT_TEXT(inspected(WITH_DWARF, "endpoint->ah"), "state", "freed");
	EXPECT_TEXT(inspected(WITH_DWARF, "((ibv_qp *)0)->pd->handle"), "state", "unmapped");
}

Test(explore, mistakes_get_their_column_and_the_nearest_name)
{
	static const char *const errors[][2] = {
		{"endpoint->qp->qp_nmu", "column 15 of the expression: ibv_qp has no member qp_nmu (nearest: qp_num)"},
		{"endpiont", "column 1 of the expression: there is no variable endpiont (nearest: endpoint)"},
		{"(ibv_contxt *)0", "column 2 of the expression: there is no type ibv_contxt (nearest: ibv_context)"},
		{"endpoint->name[24]", "column 16 of the expression: index 24 is outside char[24]"},
		{"(endpoint->qp", "column 14 of the expression: ')' is missing"},
		{"*endpoint->sent", "column 1 "},
		{"0x10000000000000000", "no 64-bit number"},
		{"", "column 1 "},
	};

	for (size_t i = 0; i < ARRAY_COUNT(errors); i++) {
		struct outcome outcome = run_triage(WORDS("inspect", CORE(WITH_DWARF), errors[i][0]));

		cr_expect(outcome.status == 2 && !*outcome.out && strstr(outcome.err, errors[i][1]), "%s: %s",
		          errors[i][0], outcome.err);
	}
	cr_expect_eq(run_triage(WORDS("explain", CORE(WITH_DWARF), "endpoint")).status, 2);
}

Test(explore, ports_of_a_stripped_program_need_no_cast_and_missing_hugepages_are_said_to_be_missing)
{
	const char *path = "rte_eth_devices[0].data->dev_private";
	json_t *dumped = inspected("dpdk/static-stripped-no-huge/healthy-primary-killed", path);
	json_t *missing = inspected("dpdk/shared-stripped-0x33/healthy-primary-killed", path);

	EXPECT_TEXT(dumped, "state", "sound");
	EXPECT_TEXT(
		element_with(member(dumped, "members"), "name", "dev_data"), "value",
		string_at(inspected("dpdk/static-stripped-no-huge/healthy-primary-killed", "rte_eth_devices[0].data"),
	                  "value"));
	EXPECT_TEXT(missing, "state", "not-dumped");
	cr_expect(!member(missing, "value"));
}

Test(explore, threads_are_chosen_by_module_and_by_object)
{
	const char *fixture = "verbs/gcc-O2-stripped/ah-destroyed-twice-after-others";
	json_int_t tid = number_at(fixture_truth(fixture), "tid");
	json_t *all = member(triage_json(fixture, WORDS("threads", CORE(fixture))), "threads");
	json_t *holders =
		member(triage_json(fixture, WORDS("threads", CORE(fixture), "--object", blamed(fixture))), "threads");
	json_t *in_verbs =
		member(triage_json(fixture, WORDS("threads", CORE(fixture), "--module", "ibverbs")), "threads");
	struct outcome typo = run_triage(WORDS("threads", CORE(fixture), "--module", "libibverb"));

	cr_expect(json_array_size(holders) == 1 && number_at(json_array_get(holders, 0), "tid") == tid);
	cr_expect(json_array_size(in_verbs) < json_array_size(all) &&
	          number_at(json_array_get(in_verbs, 0), "tid") == tid);
	EACH_JSON (thread, in_verbs)
		cr_expect(mentions(member(thread, "frames"), "libibverbs"));
	cr_expect(typo.status == 2 && strstr(typo.err, "'libibverbs'"), "%s", typo.err);
}

static void expect_schema(const char *command, const char *const *operands)
{
	for (; *operands; operands++) {
		const char *text = run_triage(WORDS(command, CORE(WITH_DWARF), *operands, "--format", "json")).out;
		struct outcome validation = run_program(
			WORDS(E2E_JSONSCHEMA, "--instance", write_scratch_file("answer.json", text, strlen(text)),
		              TEXT(E2E_SOURCE_DIR "/docs/schema/%s.schema.json", command)));

		cr_expect_eq(validation.status, 0, "%s %s: %.2000s", command, *operands, validation.err);
	}
}

Test(explore, answers_follow_the_published_schemas)
{
	expect_schema("explain", WORDS(blamed(WITH_DWARF), endpoint_slot(WITH_DWARF, 1), "0"));
	expect_schema("inspect", WORDS("endpoint", "route"));
}
