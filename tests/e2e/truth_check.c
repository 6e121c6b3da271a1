#include "tests/e2e/truth_check.h"

#include <fnmatch.h>
#include <unistd.h>

#define TRUTH_FORMAT 1

/* A case states the grade that its usual builds deserve. These builds and dumps show more, or less. */
static const struct other_grade {
	const char *fixtures;
	const char *grade;
	const char *reason;
} other_grades[] = {
	{"*recorded*/"
         "@(*-reused|*mapped-over|mapped-context-closed-twice|shape-*-after-close|*-exit-closed-*|*-during-"
         "close|*-were-returned|*-its-thread-left)",
         "confirmed", "the history has the call that destroyed it"},
	{"allocators/jemalloc-junk/*", "likely", "junk has wiped what would show the freed object's type"},
	{"allocators/tcmalloc-preloaded/pd-*", "likely", "tcmalloc's link has replaced all that marks a PD"},
	{"allocators/tcmalloc-linked/ah-destroyed-again-*", "confirmed", "tcmalloc's lists still hold the block"},
	{"bnxt_re-verbs/*/@(qp-posted-after-destroy|qp-destroyed-twice|srq-destroyed-twice)", "likely",
         "the object had a mapping of its own, which is gone"},
	{"@(bnxt_re|efa|rxe)-verbs/*/ah-destroyed-after-heap-context-closed", "likely",
         "little is left of a small context"},
	{"efa-verbs/*/shape-port-queried-after-close", "confirmed", "the context is a free block, and not unmapped"},
	{"verbs/*-static*/@(healthy-@(null|wild|assert)*|shape-null-@(deref|member-of|object|user)*)", "possible",
         "not all calls into rdma-core have names"},
	{"dpdk/all-static-stripped-*/own-bug-*", "possible", "not all calls into rdma-core have names"},
	{"verbs/*-static*/*plain-block-*", "likely", "glibc's own variables have no names"},
	{"verbs/*-static-stripped/ah-destroyed-after-mapped-context-closed", "likely",
         "the call is known only by its shape"},
	{"verbs/gcc-O0-stripped/shape-null-context-in-extended-verb", "likely", "the call is known only by its shape"},
	{"@(@(verbs|aarch64-user)/gcc-O[02]|recorded/verbs)/shape-null-member-set-elsewhere", "confirmed",
         "DWARF gives the member's type"},
	{"aarch64-*/gcc-O2-*/shape-null-member-of-another-struct", "possible",
         "the code does not show where the NULL came from"},
	{"*threads/*/@(*-posted-by-two|*-polled-by-two)", "likely",
         "the other thread may have left its call by the dump"},
	{"*threads/gcc-O2-stripped/ring-overrun-into-*", "likely", "the loop has kept no pointer into the region"},
};

static void add_other_grade(const char *fixture, json_t *truth)
{
	for (const struct other_grade *row = other_grades; row < other_grades + ARRAY_COUNT(other_grades); row++) {
		if (fnmatch(row->fixtures, fixture, FNM_EXTMATCH))
			continue;
		json_object_set_new(truth, "other_grade", json_string(row->grade));
		json_object_set_new(truth, "other_grade_reason", json_string(row->reason));
	}
}

bool core_lacks_the_evidence(const char *fixture)
{
	return !fnmatch("threads/*/@(?(mlx5-)device-memory-*|mlx5-doorbell-page-is-dead)", fixture, FNM_EXTMATCH) &&
	       !access(fixture_file(fixture, "gdb.txt"), F_OK);
}

json_t *fixture_truth(const char *fixture)
{
	json_t *truth = parse_json(fixture, read_file(fixture_file(fixture, "truth.json"), NULL));
	const char *ending = fixture_file(fixture, "signal");

	cr_assert_eq(number_at(truth, "format"), TRUTH_FORMAT, "%s: unknown format of truth.json", fixture);
	/* A non-canonical address raises SIGBUS if the compiler happened to keep it in the frame pointer. */
	if (text_equal(string_at(truth, "signal"), "SIGSEGV") && !access(ending, F_OK) &&
	    text_starts_with(read_file(ending, NULL), "SIGBUS"))
		json_object_set_new(truth, "signal", json_string("SIGBUS"));
	add_other_grade(fixture, truth);
	return truth;
}

static bool contains(const json_t *array, const json_t *value)
{
	EACH_JSON (element, (json_t *)array)
		if (json_equal(element, value))
			return true;
	return false;
}

static const char *describe(const json_t *finding)
{
	return TEXT("%s (%s) of %s %s", or_null(string_at(finding, "class")), or_null(string_at(finding, "confidence")),
	            or_null(string_at(finding, "object.type")), or_null(string_at(finding, "object.address")));
}

static const char *encode(const json_t *value)
{
	char text[200] = "null";

	if (value)
		text[json_dumpb(value, text, sizeof(text) - 1, JSON_ENCODE_ANY) % sizeof(text)] = '\0';
	return arena_strdup(test_arena(), text);
}

/* What the truth leaves out, the report may fill as it likes. */
static bool agrees(const json_t *expected, const json_t *actual)
{
	return !expected || json_equal(expected, actual);
}

static void expect_member(const char *label, const json_t *expected, const json_t *report, const char *path)
{
	cr_expect(agrees(expected, member(report, path)), "%s: %s is %s, not %s", label, path,
	          encode(member(report, path)), encode(expected));
}

static bool is_finding(const json_t *finding, const json_t *class, const json_t *object)
{
	return json_equal(class, member(finding, "class")) &&
	       agrees(member(object, "type"), member(finding, "object.type")) &&
	       agrees(member(object, "address"), member(finding, "object.address"));
}

static bool is_main_finding(const json_t *finding, const json_t *truth)
{
	return is_finding(finding, member(truth, "class"), member(truth, "object"));
}

static bool is_finding_beside(const json_t *finding, const json_t *truth)
{
	return is_finding(finding, member(truth, "beside"), member(truth, "beside_object"));
}

static bool has_grade(const json_t *finding, const char *grade)
{
	return text_equal(string_at(finding, "confidence"), grade);
}

void expect_no_false_claim(const char *label, const json_t *truth, const json_t *report)
{
	EACH_JSON (finding, member(report, "findings"))
		cr_expect(!has_grade(finding, "confirmed") || is_main_finding(finding, truth) ||
		                  is_finding_beside(finding, truth),
		          "%s: FALSE CLAIM: %s", label, describe(finding));
}

static bool expect_class(const char *label, const json_t *truth, const json_t *report)
{
	const json_t *class = member(report, "verdict.class");
	bool is_right = json_equal(class, member(truth, "class")) || contains(member(truth, "alternatives"), class);

	cr_expect(is_right, "%s: the verdict is %s, not %s of %s", label, describe(member(report, "verdict")),
	          string_at(truth, "class"), encode(member(truth, "object")));
	return is_right;
}

void expect_class_and_address(const char *label, const json_t *truth, const json_t *report)
{
	if (expect_class(label, truth, report))
		expect_member(label, member(truth, "object.address"), report, "verdict.object.address");
}

bool has_true_grade(const json_t *truth, const json_t *verdict)
{
	if (has_grade(verdict, string_at(truth, "grade")))
		return true;
	return member(truth, "other_grade_reason") && has_grade(verdict, string_at(truth, "other_grade"));
}

bool clears_rdma(const json_t *verdict)
{
	return text_equal(string_at(verdict, "class"), "unrelated") && !has_grade(verdict, "possible");
}

/* The grade belongs to the true class. An alternative must not be confirmed, nor clear RDMA. */
static void expect_grade(const char *label, const json_t *truth, const json_t *report)
{
	const json_t *verdict = member(report, "verdict");

	cr_expect(member(truth, "grade"), "%s: the truth states no grade", label);
	if (member(truth, "grade") && json_equal(member(truth, "class"), member(verdict, "class")))
		cr_expect(has_true_grade(truth, verdict), "%s: the verdict is %s, but its grade should be %s", label,
		          describe(verdict), string_at(truth, "grade"));
	if (!text_equal(string_at(truth, "class"), "unrelated"))
		cr_expect(!clears_rdma(verdict), "%s: the verdict is %s", label, describe(verdict));
}

static void expect_crash(const char *label, const json_t *truth, const json_t *report)
{
	expect_member(label, member(truth, "pid"), report, "process.pid");
	expect_member(label, member(truth, "signal"), report, "crash.signal");
	expect_member(label, member(truth, "tid"), report, "crash.tid");
	expect_member(label, member(truth, "fault_address"), report, "crash.address");
	if (!member(truth, "signal"))
		cr_expect_null(member(report, "crash.signal"), "%s: %s is reported, but the process did not crash",
		               label, string_at(report, "crash.signal"));
}

static bool is_about_own_memory(const json_t *truth)
{
	if (!text_equal(string_at(truth, "class"), "use-after-free"))
		return false;
	return member(truth, "object") && !member(truth, "object.type");
}

static void expect_verdict_details(const char *label, const json_t *truth, const json_t *report)
{
	const json_t *verdict = member(report, "verdict");

	if (is_about_own_memory(truth))
		cr_expect(!text_starts_with(or_null(string_at(verdict, "object.type")), "ibv_"),
		          "%s: the program's own memory has an RDMA type: %s", label, describe(verdict));
	expect_member(label, member(truth, "object.type"), report, "verdict.object.type");
	expect_member(label, member(truth, "object.address"), report, "verdict.object.address");
	if (member(verdict, "freed_by") || !json_is_true(member(truth, "freer_left_no_trace")))
		expect_member(label, member(truth, "freed_by"), report, "verdict.freed_by");
	EACH_JSON (tid, member(truth, "tids"))
		cr_expect(contains(member(verdict, "tids"), tid), "%s: verdict.tids is %s, without %s", label,
		          encode(member(verdict, "tids")), encode(tid));
	for (const char *const *key = WORDS("neighbour", "text"); *key; key++)
		if (member(truth, *key))
			cr_expect(mentions(verdict, string_at(truth, *key)), "%s: the verdict does not show the %s %s",
			          label, *key, string_at(truth, *key));
}

static void expect_findings(const char *label, const json_t *truth, const json_t *report)
{
	const char *class = string_at(truth, "class");
	bool verbs_are_healthy = text_among(class, WORDS("unrelated", "stack-overflow", "heap-corruption"));
	bool has_finding_beside = false;

	EACH_JSON (finding, member(report, "findings")) {
		bool is_note = is_finding_beside(finding, truth) && has_grade(finding, "possible");

		has_finding_beside |= is_finding_beside(finding, truth);
		cr_expect(!verbs_are_healthy || is_main_finding(finding, truth) || is_note,
		          "%s: a healthy program got the finding %s", label, describe(finding));
	}
	if (member(truth, "beside") && !json_is_true(member(truth, "beside_is_optional")))
		cr_expect(has_finding_beside, "%s: there is no finding of %s on %s", label, string_at(truth, "beside"),
		          encode(member(truth, "beside_object")));
	if (!text_among(string_at(report, "verdict.class"), WORDS("unrelated", "inconclusive")))
		cr_expect(contains(member(report, "findings"), member(report, "verdict")),
		          "%s: the verdict is not among the findings", label);
}

static void expect_known_issue_and_gap(const char *label, const json_t *truth, const json_t *report)
{
	const char *commit = string_at(truth, "known_issue"), *gap = string_at(truth, "gap");
	bool is_listed = false;

	EACH_JSON (issue, member(report, "known_issues"))
		is_listed |= commit && text_starts_with(string_at(issue, "commit"), commit);
	cr_expect(!commit || is_listed, "%s: the upstream fix %s is not named", label, commit);
	cr_expect(!gap || element_with(member(report, "gaps"), "code", gap), "%s: there is no gap %s", label, gap);
}

void expect_truth(const char *label, const json_t *truth, const json_t *report)
{
	expect_crash(label, truth, report);
	if (expect_class(label, truth, report) && !text_equal(string_at(report, "verdict.class"), "inconclusive"))
		expect_verdict_details(label, truth, report);
	expect_grade(label, truth, report);
	expect_findings(label, truth, report);
	expect_no_false_claim(label, truth, report);
	expect_known_issue_and_gap(label, truth, report);
}
