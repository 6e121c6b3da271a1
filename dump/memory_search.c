/* Passes over much memory: piece by piece, and in search of words. */
#include <string.h>
#include <sys/param.h>

#include "base/map.h"
#include "dump/internal.h"
#include "dump/memory.h"

#define WORD sizeof(uint64_t)
#define PIECE_WORDS 16384
#define MAX_NOTED_WORDS ((size_t)1 << 18)

struct noted_word {
	uint64_t address;
	uint64_t value;
};

/* The words of one segment that a coming search may ask for. */
struct noted_words {
	LIST_MEMBERS(struct noted_word);
};

struct expected_search {
	struct arena *arena;
	uint64_t low;
	uint64_t high;
	size_t noted_count;
	struct map by_segment; /* the noted_words of each segment that has been read to its end */
};

/* One pass over a segment, as the expected search sees it. */
struct noting {
	struct expected_search *expected;
	struct noted_words words;
};

static bool search_words(const struct word_search *search, const struct memory_piece *piece)
{
	const uint64_t *words = piece->words;
	size_t count = piece->count;
	uint64_t low = search->low;
	uint64_t width = search->high - low;

	/* Much of a core is memory that was cleared and never used. */
	if (low > 0 && words[0] == 0 && memcmp(words, words + 1, (count - 1) * WORD) == 0)
		return true;
#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++)
		if (words[i] - low <= width && !search->visit(search->context, piece->address + i * WORD, words[i]))
			return false;
	return true;
}

void memory_expect_search(const struct dump *dump, uint64_t low, uint64_t high)
{
	dump->memory->expected = ARENA_NEW(dump->arena, struct expected_search);
	*dump->memory->expected = (struct expected_search){.arena = dump->arena, .low = MAX(low, 1), .high = high};
}

static bool note_word(void *context, uint64_t address, uint64_t value)
{
	struct noting *noting = context;

	if (noting->expected->noted_count == MAX_NOTED_WORDS)
		return false;
	noting->expected->noted_count++;
	LIST_PUSH(noting->expected->arena, &noting->words, (struct noted_word){address, value});
	return true;
}

/* A segment with too many such words is left to the search itself. */
static void note_piece(struct noting *noting, const struct memory_piece *piece)
{
	const struct expected_search *expected = noting->expected;

	if (!expected)
		return;

	struct word_search search = {
		.low = expected->low, .high = expected->high, .visit = note_word, .context = noting};

	if (!search_words(&search, piece))
		noting->expected = NULL;
}

static void keep_notes(const struct noting *noting, const struct segment *segment)
{
	if (!noting->expected)
		return;

	struct noted_words *words = ARENA_NEW(noting->expected->arena, struct noted_words);

	*words = noting->words;
	map_put(noting->expected->arena, &noting->expected->by_segment, segment->start, words);
}

bool memory_each_piece(const struct dump *dump, const struct segment *segment,
                       bool (*visit)(void *context, const struct memory_piece *piece), void *context)
{
	struct core_file *file = dump->memory->file;
	struct noting noting = {.expected = dump->memory->expected};
	uint64_t end = segment->start + segment->present / WORD * WORD;
	uint64_t words[PIECE_WORDS];
	struct memory_piece piece = {.address = segment->start, .words = words};

	if (noting.expected && map_get(&noting.expected->by_segment, segment->start))
		noting.expected = NULL;
	for (; piece.address < end; piece.address += piece.count * WORD) {
		piece.address = memory_skip_hole(dump, piece.address, end);
		piece.count = MIN(PIECE_WORDS, (end - piece.address) / WORD);
		if (piece.count == 0)
			break;

		uint64_t offset = segment->file_offset + (piece.address - segment->start);
		struct file_bytes bytes = {offset, offset + piece.count * WORD, (const uint8_t *)words};

		if (!core_file_read(file, offset, words, piece.count * WORD))
			return false;
		note_piece(&noting, &piece);

		struct file_bytes earlier = core_file_lend(file, bytes);
		bool goes_on = visit(context, &piece);

		core_file_lend(file, earlier);
		if (!goes_on)
			return false;
	}
	keep_notes(&noting, segment);
	return true;
}

static bool search_piece(void *context, const struct memory_piece *piece)
{
	struct word_search *search = context;

	if (piece->count * WORD > search->budget)
		return false;
	search->budget -= piece->count * WORD;
	return search_words(search, piece);
}

static bool search_segment(const struct dump *dump, struct word_search *search, const struct segment *segment)
{
	const struct expected_search *expected = dump->memory->expected;
	const struct noted_words *noted = NULL;

	if (expected && search->low >= expected->low && search->high <= expected->high)
		noted = map_get(&expected->by_segment, segment->start);
	if (!noted)
		return memory_each_piece(dump, segment, search_piece, search);
	EACH (word, noted) {
		if (word->value < search->low || word->value > search->high)
			continue;
		if (!search->visit(search->context, word->address, word->value))
			return false;
	}
	return true;
}

bool memory_search(const struct dump *dump, struct word_search search)
{
	static const uint64_t sizes[] = {0, UINT64_C(2) << 20, UINT64_C(32) << 20, UINT64_MAX};

	for (size_t i = 1; i < ARRAY_COUNT(sizes); i++)
		EACH (segment, &dump->segments) {
			if (!segment->writable || segment->present <= sizes[i - 1] || segment->present > sizes[i])
				continue;
			if (search.skips && search.skips(search.context, segment))
				continue;
			if (!search_segment(dump, &search, segment))
				return false;
		}
	return true;
}

bool memory_find_words(const struct dump *dump, uint64_t low, uint64_t high, uint64_t budget,
                       bool (*visit)(void *context, uint64_t address, uint64_t value), void *context)
{
	struct word_search search = {.low = low, .high = high, .budget = budget, .visit = visit, .context = context};

	return memory_search(dump, search);
}
