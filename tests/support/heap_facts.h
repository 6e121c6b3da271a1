/* Runs one case of fixtures/heap, and holds the heap analyzer to the facts that the program recorded. */
#ifndef TESTS_SUPPORT_HEAP_FACTS_H
#define TESTS_SUPPORT_HEAP_FACTS_H

#include "analyzers/heap/heap.h"

/* See fixtures/heap/facts.h. */
struct heap_fact {
	char kind[24];
	uint64_t address;
	uint64_t start;
	uint64_t other;
	char place[24]; /* "-" when it is not known */
};

struct heap_case {
	struct arena *arena;
	const char *title;
	const char *folder;
	const char *core;
	LIST(struct heap_fact) facts;

	struct dump *dump;
	struct modules *modules;
	struct heap *heap;
};

/* `setting` is a NAME=VALUE for the program or an option of make-core, or NULL. The files go when the case is ended. */
struct heap_case *heap_case_run(const char *program, const char *name, const char *setting);
void heap_case_end(struct heap_case **heap_case);
#define SCOPED_HEAP_CASE __attribute__((cleanup(heap_case_end)))

/* Opens the core afresh, after a test has changed it. */
void heap_case_reopen(struct heap_case *heap_case);
/* Before a cut: see notes_first.h. */
void heap_case_put_notes_first(struct heap_case *heap_case);
/* Every fact holds, and no damage is found unless one says so. */
void heap_case_check(struct heap_case *heap_case);
/* No fact is contradicted. Returns how many of the answers were "unknown". */
size_t heap_case_check_not_wrong(struct heap_case *heap_case);

/* Where the core file keeps the bytes of an address. */
uint64_t heap_case_file_offset(const struct heap_case *heap_case, uint64_t address);
/* How many seeds a randomised test tries: `usual`, or $HEAP_TEST_SEEDS. */
unsigned int heap_test_seeds(unsigned int usual);

#endif
