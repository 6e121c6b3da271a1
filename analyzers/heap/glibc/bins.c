/* The doubly linked bins. Each step checks the link back, so a walk cannot loop or stray into user data. */
#include "analyzers/heap/glibc/glibc.h"

#define SMALL_BIN_LIMIT UINT64_C(1024)
#define UNSORTED_LIMIT 2048

struct bin_walk bin_walk_start(const struct malloc_arena *arena, unsigned int number, size_t limit)
{
	uint64_t header = bin_header(arena, number);

	return (struct bin_walk){.header = header, .chunk = header, .remaining = limit, .end = BIN_STOPPED};
}

bool bin_walk_next(const struct dump *dump, struct bin_walk *walk)
{
	uint64_t onward = (walk->backwards ? 3 : 2) * WORD, back = (walk->backwards ? 2 : 3) * WORD, echo = 0;

	if (!walk->remaining || !memory_word(dump, walk->chunk + onward, &walk->next))
		return false;
	if (!memory_word(dump, walk->next + back, &echo) && memory_probe(dump, walk->next + back) != MEMORY_UNMAPPED)
		return false;
	if (echo != walk->chunk) {
		walk->end = BIN_BROKEN;
		return false;
	}
	if (walk->next == walk->header) {
		walk->end = BIN_COMPLETE;
		return false;
	}
	walk->chunk = walk->next;
	walk->remaining--;
	return true;
}

unsigned int bin_number(uint64_t size)
{
	static const struct {
		unsigned int shift, most, first;
	} steps[] = {{6, 48, 48}, {9, 20, 91}, {12, 10, 110}, {15, 4, 119}, {18, 2, 124}};

	if (size < SMALL_BIN_LIMIT)
		return (unsigned int)(size / CHUNK_HEADER);
	for (size_t i = 0; i < ARRAY_COUNT(steps); i++)
		if (size >> steps[i].shift <= steps[i].most)
			return steps[i].first + (unsigned int)(size >> steps[i].shift);
	return BIN_COUNT - 1;
}

const char *bin_name(struct glibc *glibc, struct malloc_arena *arena, const struct span *span)
{
	if (!arena)
		return NULL;
	if (!arena->unsorted_read) {
		struct bin_walk walk = bin_walk_start(arena, 1, UNSORTED_LIMIT);

		while (bin_walk_next(glibc->dump, &walk))
			map_put(glibc->dump->arena, &glibc->unsorted, walk.chunk, arena);
		arena->unsorted_read = true;
		arena->unsorted_complete = walk.end == BIN_COMPLETE;
	}
	if (map_get(&glibc->unsorted, span->start))
		return "unsorted bin";
	if (!arena->unsorted_complete)
		return NULL;
	return span->end - span->start < SMALL_BIN_LIMIT ? "small bin" : "large bin";
}
