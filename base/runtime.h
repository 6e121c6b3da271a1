/*
 * What we know of the C and C++ run-time libraries: which modules and functions are theirs, and what glibc says as it
 * aborts. Every function here accepts NULL, which matches nothing.
 */
#ifndef BASE_RUNTIME_H
#define BASE_RUNTIME_H

#include <stdbool.h>

#include "base/arena.h"

/*
 * Where the run-time ends depends on the question, so each row of the tables says for which questions it counts, and a
 * caller passes the mask of its own. Functions are listed because a static program has the C library inside it, where
 * only names tell it apart.
 */
enum runtime_kind {
	/* Frames that a signature skips. Users keep signatures, so these rows must never change. */
	RUNTIME_FOR_SIGNATURE = 1 << 0,
	/* Frames that are skipped to say where a thread waits: the C library, and C++'s wrappers around it. */
	RUNTIME_FOR_POSITION = 1 << 1,
	/* Frames that the stack of a known issue need not list. */
	RUNTIME_FOR_KNOWN_ISSUE = 1 << 2,
	/* Frames of a pasted backtrace that are the C library's. */
	RUNTIME_FOR_PASTED = 1 << 3,
	/* Functions only: malloc's entry points, and the two inner functions that they may jump to. */
	RUNTIME_ALLOCATOR_ENTRY = 1 << 4,
	/* Modules only: those whose data may hold malloc's main arena. */
	RUNTIME_HOLDS_MALLOC = 1 << 5,
	/* Modules only: those whose DWARF is slow to open and says nothing about the program. */
	RUNTIME_SKIPS_DWARF = 1 << 6,
	/* Modules only: AddressSanitizer's, where it is not linked into the program. */
	RUNTIME_ADDRESS_SANITIZER = 1 << 7,
};

/* Whether the name counts for any of `kinds`. A module's name is its soname or file name, and not its path. */
bool runtime_has_module(const char *name, unsigned int kinds);
bool runtime_has_function(const char *name, unsigned int kinds);

enum complaint {
	/* malloc found its own data, or the pointer that it was given, to be wrong. */
	COMPLAINT_ALLOCATOR = 1 << 0,
	/* free() refused the pointer, or the header in front of it. */
	COMPLAINT_BAD_POINTER = 1 << 1,
	/* free() saw a double free before it changed the heap. glibc's other messages about one are guesses. */
	COMPLAINT_FREED_TWICE = 1 << 2,
	/* Every word is glibc's own. An assertion's message, by contrast, names the program and quotes its source. */
	COMPLAINT_FIXED_TEXT = 1 << 3,
};

/* Every `enum complaint` that is true of an abort message. */
unsigned int complaint_of(const char *message);
/* Whether one of malloc's common messages starts here. It is cheap enough to ask at every byte of a log. */
bool complaint_starts_at(const char *text);
/*
 * The bare condition of a failed assert(), such as "qp != NULL", cut to the 120 bytes that a signature holds. It is the
 * one part of the message that no rebuild changes. NULL for any other message.
 */
const char *assertion_condition(struct arena *arena, const char *message);

#endif
