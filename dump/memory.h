/* The one way to read the dead process's memory. Missing memory is never zero: a read that fails says why. */
#ifndef DUMP_MEMORY_H
#define DUMP_MEMORY_H

#include "dump/dump.h"

enum memory_status {
	MEMORY_DUMPED,     /* from the core */
	MEMORY_FROM_FILE,  /* a read-only page, from a binary that matches */
	MEMORY_NOT_DUMPED, /* mapped, but left out of the core */
	MEMORY_CUT_OFF,    /* meant to be in the core, which ends too early */
	MEMORY_UNMAPPED,   /* the process had nothing there */
};

static inline bool memory_ok(enum memory_status status)
{
	return status <= MEMORY_FROM_FILE;
}

/* "not dumped", "unmapped", ... */
const char *memory_status_name(enum memory_status status);

/* All of the bytes, or the reason for the first that is missing; the buffer is then undefined. Small reads are cached.
 */
enum memory_status memory_read(const struct dump *dump, uint64_t address, void *buffer, size_t size);
/* As many bytes as can be read from `address` on, up to `size`. */
size_t memory_read_some(const struct dump *dump, uint64_t address, void *buffer, size_t size);
/* What reading one byte would give, without reading it. */
enum memory_status memory_probe(const struct dump *dump, uint64_t address);

/* These leave `value` alone on failure. memory_number() zero-extends 1 to 8 bytes. */
bool memory_number(const struct dump *dump, uint64_t address, size_t size, uint64_t *value);
bool memory_word(const struct dump *dump, uint64_t address, uint64_t *value);
/* A copy in the dump's arena, or NULL if no terminator can be read within `limit` bytes. */
const char *memory_string(const struct dump *dump, uint64_t address, size_t limit);

/*
 * Lets a verified binary stand in for a read-only range that the core left out. `bytes` must live as long as the dump.
 * What the core holds always wins.
 */
void memory_back_with_file(const struct dump *dump, uint64_t start, const void *bytes, size_t size);

/* The first aligned address from `address` on that is not in a hole of a sparse core; at most `end`, in one segment. */
uint64_t memory_skip_hole(const struct dump *dump, uint64_t address, uint64_t end);

/* Some words of a segment. They last until the visitor returns. */
struct memory_piece {
	uint64_t address;
	const uint64_t *words;
	size_t count; /* never 0 */
};

/*
 * Calls `visit` for each piece of what the core holds of the segment, but for its holes, until it returns false. True
 * if all was visited. What the visitor reads from its piece with the functions above costs nothing, then or soon after.
 */
bool memory_each_piece(const struct dump *dump, const struct segment *segment,
                       bool (*visit)(void *context, const struct memory_piece *piece), void *context);

/*
 * Calls `visit` for each aligned word in writable dumped memory whose value is in [low, high], until it returns false
 * or `budget` bytes have been read. Large segments come last, so that one heap does not use up the budget. Holes in a
 * sparse core cost nothing, and their zeros are not found. True if all was searched.
 */
bool memory_find_words(const struct dump *dump, uint64_t low, uint64_t high, uint64_t budget,
                       bool (*visit)(void *context, uint64_t address, uint64_t value), void *context);

/* The arguments of that search, and the segments to leave out of it. */
struct word_search {
	uint64_t low;
	uint64_t high;
	uint64_t budget;
	bool (*visit)(void *context, uint64_t address, uint64_t value);
	bool (*skips)(void *context, const struct segment *segment); /* may be NULL */
	void *context;
};

bool memory_search(const struct dump *dump, struct word_search search);

/* Says that a search within [low, high] is coming, so that any pass over memory before then can do its reading too. */
void memory_expect_search(const struct dump *dump, uint64_t low, uint64_t high);

#endif
