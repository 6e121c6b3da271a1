/*
 * The libFuzzer entry. FUZZ_COMMAND holds the program's arguments, one a line; see trial.h. With FUZZ_FILE, an input is
 * a list of edits to that file; without, it is the file itself.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/trial.h"

/* NOLINTBEGIN(readability-identifier-naming): libFuzzer's names */
int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct strings command;
static struct subject *subject;

int LLVMFuzzerInitialize(__attribute__((unused)) const int *argc, __attribute__((unused)) char ***argv)
{
	struct arena *arena = arena_create();
	const char *lines = getenv("FUZZ_COMMAND");
	const char *file = getenv("FUZZ_FILE");

	if (!lines)
		errx(2, "FUZZ_COMMAND is not set; start this through bench/fuzz");
	for (char *rest = arena_strdup(arena, lines); rest;)
		LIST_PUSH(arena, &command, strsep(&rest, "\n"));
	subject = file && *file ? trial_prepare(arena, file, &command) : subject_open(arena, NULL);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct edit edit;

	if (!subject->original) {
		subject_replace(subject, data, size);
		trial_run(subject, &command, size, NULL);
		return 0;
	}
	for (size_t at = 0; at + sizeof(edit) <= size; at += sizeof(edit)) {
		memcpy(&edit, data + at, sizeof(edit));
		subject_edit(subject, &edit);
	}
	trial_run(subject, &command, size ? data[0] : 0, NULL);
	subject_mend(subject);
	return 0;
}
/* NOLINTEND(readability-identifier-naming) */
