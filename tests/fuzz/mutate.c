/*
 * Usage: mutate FIRST-SEED COUNT FILE ARGUMENT...
 * Runs the program's command (see trial.h) on seeded damage to FILE. Every fourth seed only cuts the file short; if
 * MUTATE_TRUTH names a fixture's truth.json, no confirmed finding may then contradict it. MUTATE_KEEP names a file that
 * gets the damaged copy before each run. Prints the counts of runs, cuts and refusals.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/text.h"
#include "fixtures/heap/facts.h"
#include "tests/fuzz/trial.h"

#define SMALL_FILE 65536
#define CPU_SECONDS 10
#define WAITING_SECONDS 300
#define MOST_RESIDENT_KIB (1 << 20)

static char last_words[4096];

static void name_the_seed(int number)
{
	_exit(write(STDERR_FILENO, last_words, strlen(last_words)) < 0 ? 1 : 128 + number);
}

static void start_clocks(void)
{
	setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = CPU_SECONDS}, NULL);
	alarm(WAITING_SECONDS);
}

static struct edit random_edit(uint64_t *state)
{
	struct edit edit;

	edit.place = (uint16_t)next_random(state);
	edit.kind = (uint8_t)next_random(state);
	edit.width = (uint8_t)next_random(state);
	edit.offset = (uint32_t)next_random(state);
	edit.value = next_random(state) << 33;
	edit.value ^= next_random(state) << 16;
	edit.value ^= next_random(state);
	return edit;
}

static void damage(struct subject *subject, uint64_t seed, bool only_cut)
{
	uint64_t state = seed * UINT64_C(0x9e3779b97f4a7c15);
	struct edit edit = random_edit(&state);
	/* Many edits to a small file leave nothing that gets past the first check. */
	unsigned int doublings = subject->size > SMALL_FILE ? 7 : 1;

	if (only_cut)
		subject_cut(subject, &edit);
	for (uint64_t count = only_cut ? 0 : UINT64_C(1) << next_random(&state) % doublings; count; count--) {
		edit = random_edit(&state);
		subject_edit(subject, &edit);
	}
}

static void keep(const struct subject *subject, const char *path)
{
	int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	if (file < 0 || sendfile(file, subject->descriptor, &(off_t){0}, subject->size) < 0)
		err(2, "%s", path);
	close(file);
}

/* A finding that names no object, or no type, claims less than the truth and not something else. */
static bool agrees(const json_t *finding, const json_t *truth, const char *class_key, const char *object_key)
{
	const json_t *claimed = json_object_get(finding, "object");
	const char *key;
	json_t *value;

	json_object_foreach(json_object_get(truth, object_key), key, value)
	{
		const json_t *claim = json_object_get(claimed, key);

		if (json_is_string(value) && json_is_string(claim) && !json_equal(value, claim))
			return false;
	}
	return json_equal(json_object_get(finding, "class"), json_object_get(truth, class_key));
}

static bool holds_to_truth(const json_t *report, const json_t *truth)
{
	const json_t *findings = json_object_get(report, "findings");

	for (size_t i = 0; i < json_array_size(findings); i++) {
		const json_t *finding = json_array_get(findings, i);

		if (!text_equal(json_string_value(json_object_get(finding, "confidence")), "confirmed") ||
		    agrees(finding, truth, "class", "object") || agrees(finding, truth, "beside", "beside_object"))
			continue;
		warnx("FALSE CLAIM: %s", json_string_value(json_object_get(finding, "summary")));
		return false;
	}
	return true;
}

static bool stays_small(void)
{
	struct rusage usage;

	if (!getrusage(RUSAGE_SELF, &usage) && usage.ru_maxrss < MOST_RESIDENT_KIB)
		return true;
	warnx("more than %d KiB resident", MOST_RESIDENT_KIB);
	return false;
}

int main(int argc, char **argv)
{
	SCOPED_ARENA struct arena *arena = arena_create();
	const char *truth_path = getenv("MUTATE_TRUTH");
	const char *kept = getenv("MUTATE_KEEP");
	json_t *truth = truth_path ? json_load_file(truth_path, 0, NULL) : NULL;
	struct strings command = {0};
	unsigned int cuts = 0;
	unsigned int refusals = 0;

	if (argc < 5 || (truth_path && !truth))
		errx(2, "usage: [MUTATE_TRUTH=truth.json] mutate FIRST-SEED COUNT FILE ARGUMENT...");
	for (int i = 4; i < argc; i++)
		LIST_PUSH(arena, &command, argv[i]);

	uint64_t first = strtoull(argv[1], NULL, 10);
	uint64_t count = strtoull(argv[2], NULL, 10);
	struct subject *subject = trial_prepare(arena, argv[3], &command);

	for (const int *number = (const int[]){SIGABRT, SIGPROF, SIGALRM, 0}; *number; number++)
		signal(*number, name_the_seed);
	for (uint64_t seed = first; seed < first + count; seed++) {
		bool only_cut = seed % 4 == 0;
		json_t *report;

		snprintf(last_words, sizeof(last_words), "FAILED: seed %" PRIu64 " of %s\n", seed, argv[3]);
		damage(subject, seed, only_cut);
		if (kept)
			keep(subject, kept);
		start_clocks();
		refusals += !trial_run(subject, &command, only_cut ? 0 : seed / 4, &report);
		cuts += only_cut;
		if ((only_cut && truth && !holds_to_truth(report, truth)) || !stays_small())
			abort();
		json_decref(report);
		subject_mend(subject);
	}
	json_decref(truth);
	printf("%" PRIu64 " %u %u\n", count, cuts, refusals);
	return 0;
}
