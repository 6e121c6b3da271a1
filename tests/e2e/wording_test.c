#include <stdlib.h>

#include "dump/dump.h"
#include "tests/e2e/truth_check.h"
#include "tests/e2e/wording.h"
#include "tests/support/notes_first.h"

static void expect_plain_advice(const char *label, const json_t *finding)
{
	json_t *advice = member(finding, "advice");

	for (const char *const *raw = WORDS("[+0x", "[-0x", "pointer->", "local->", "global->"); *raw; raw++)
		cr_expect_not(mentions(advice, *raw), "%s: its advice has %s", label, *raw);
}

void expect_sound_wording(const char *label, const json_t *report)
{
	bool heap_is_unknown = mentions(member(report, "gaps"), "malloc's freed blocks cannot be told from live ones");

	expect_plain_advice(label, member(report, "verdict"));
	EACH_JSON (finding, member(report, "findings"))
		expect_plain_advice(label, finding);
	if (!heap_is_unknown)
		return;
	for (const char *const *place = WORDS("tcache", "fastbin", "glibc's", "glibc block"); *place; place++)
		for (const char *const *part = WORDS("findings", "chain"); *part; part++)
			cr_expect_not(mentions(member(report, *part), *place), "%s: \"%s\" with no heap", label,
			              *place);
}

/* A size at which the core ends with the segment that holds its faulty object. */
static size_t end_of_heap(const char *fixture, const char *path)
{
	const char *address = string_at(fixture_truth(fixture), "object.address");
	struct error error;
	const struct dump *dump = dump_open(test_arena(), path, &error);

	cr_assert_not_null(dump, "%s", error.cause);

	const struct segment *segment = address ? dump_segment_at(dump, strtoull(address, NULL, 16)) : NULL;

	return segment ? segment->file_offset + segment->present : 0;
}

Test(wording, cut_core_says_how_much_of_the_heap_it_knows)
{
	struct strings fixtures = fixtures_matching("verbs/gcc-O2-stripped/[aq][hp]-*");
	size_t partial_heaps = 0;

	EACH (fixture, &fixtures) {
		size_t size;
		char *core = read_file(fixture_file(*fixture, "core"), &size);

		put_notes_first(core);

		size_t heap = end_of_heap(*fixture, write_scratch_file("whole", core, size));
		const size_t cuts[] = {size / 5, size / 2, size * 4 / 5, heap};

		for (size_t i = 0; i < ARRAY_COUNT(cuts) && cuts[i]; i++) {
			json_t *report = triage_json(*fixture, WORDS(write_scratch_file("core", core, cuts[i])));

			expect_sound_wording(TEXT("%s, %zu bytes", *fixture, cuts[i]), report);
			partial_heaps += mentions(member(report, "gaps"), "Only parts of the glibc heap");
		}
	}
	cr_expect_gt(partial_heaps, 0);
}
