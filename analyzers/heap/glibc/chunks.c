/* Walks a region from chunk to chunk, decides which header is to blame where that fails, and finds its way back. */
#include <ctype.h>

#include "analyzers/heap/glibc/glibc.h"

/* One header proves little: numbers in user data look like sizes, and merged chunks leave their headers behind. */
#define RUN_LENGTH 3
#define RESYNCHRONISE_LIMIT (64 * MIB)
#define INTERIOR_LIMIT (16 * KIB)
#define FILL_LIMIT 64
#define SCAN_BLOCK (4 * KIB)

bool word_is_text(uint64_t word)
{
	for (int shift = 0; shift < 64; shift += 8) {
		int byte = (int)(word >> shift & 0xff);

		if (byte > '~' || !(byte >= ' ' || isspace(byte)))
			return false;
	}
	return true;
}

bool chunk_is_plausible(const struct region *region, uint64_t chunk, uint64_t word)
{
	uint64_t size = size_in(word), limit = region->top ? region->top : region->end - CHUNK_HEADER;

	/* Without its arena, the top chunk is not known by address. */
	if (!region->arena)
		limit = region->end;
	return !(word & (IS_MMAPPED | (region->is_main ? NON_MAIN_ARENA : 0))) && size % CHUNK_HEADER == 0 &&
	       size >= CHUNK_MIN && chunk < limit && size <= limit - chunk;
}

bool chunk_is_linked(const struct dump *dump, uint64_t chunk)
{
	uint64_t forward, backward, echo;

	return memory_word(dump, chunk + 2 * WORD, &forward) && memory_word(dump, chunk + 3 * WORD, &backward) &&
	       forward != chunk && memory_word(dump, forward + 3 * WORD, &echo) && echo == chunk &&
	       memory_word(dump, backward + 2 * WORD, &echo) && echo == chunk;
}

bool fenceposts_end_at(const struct dump *dump, uint64_t end)
{
	struct tags posts[2];

	return memory_ok(memory_read(dump, end - sizeof(posts), posts, sizeof(posts))) &&
	       (posts[0].word | PREV_INUSE) == (CHUNK_HEADER | PREV_INUSE) &&
	       posts[1].word == (CHUNK_HEADER | PREV_INUSE) && posts[1].prev_size != posts[1].word;
}

/* What is left of a top chunk that malloc has abandoned: up to three undersized headers before a page boundary. */
static bool is_fence(const struct dump *dump, const struct region *region, uint64_t chunk, uint64_t word)
{
	uint64_t size = word & ~PREV_INUSE;

	if (!region->is_main)
		return !region->top && size <= CHUNK_MIN && chunk + size + CHUNK_HEADER == region->end;
	if (size != CHUNK_HEADER)
		return false;

	uint64_t end = roundup(chunk + 1, dump->page_size);

	return end - chunk <= 3 * CHUNK_HEADER && fenceposts_end_at(dump, end);
}

static bool can_follow(const struct dump *dump, const struct region *region, uint64_t chunk, uint64_t word)
{
	return chunk_is_plausible(region, chunk, word) || is_fence(dump, region, chunk, word);
}

/* Whether the size is just one more element of an array of equal or counting numbers. */
static bool continues_a_fill(const struct dump *dump, uint64_t chunk, const struct tags *tags)
{
	uint64_t step = tags->word - tags->prev_size, before;

	return step + 16 <= 32 && memory_word(dump, chunk - WORD, &before) && tags->prev_size - before == step;
}

/* Outside the main arena, a chunk carries the arena flag exactly while it is not in a bin. */
static bool tags_agree(const struct region *region, const struct tags *tags, const struct tags *next)
{
	if (next->word & PREV_INUSE)
		return region->is_main || (tags->word & NON_MAIN_ARENA);
	return tags->word == (next->prev_size | PREV_INUSE) && next->prev_size == size_in(tags->word);
}

/* A header that was merged into the chunk below names a predecessor that has since grown. */
static bool is_left_over(const struct dump *dump, const struct region *region, uint64_t chunk, const struct tags *tags)
{
	struct tags below;

	if (tags->word & PREV_INUSE)
		return false;
	if (tags->prev_size % CHUNK_HEADER || tags->prev_size < CHUNK_MIN || tags->prev_size > chunk - region->start)
		return true;
	return tags_read(dump, chunk - tags->prev_size, &below) && size_in(below.word) != tags->prev_size &&
	       chunk_is_plausible(region, chunk - tags->prev_size, below.word);
}

bool chunk_starts_run(const struct dump *dump, const struct region *region, uint64_t chunk)
{
	struct tags tags, next;

	if (!tags_read(dump, chunk, &tags) || !chunk_is_plausible(region, chunk, tags.word) ||
	    continues_a_fill(dump, chunk, &tags) || is_left_over(dump, region, chunk, &tags))
		return false;
	for (int i = 0; i < RUN_LENGTH; i++, tags = next) {
		chunk += size_in(tags.word);
		if (chunk == region->top || chunk == region->end)
			return chunk == region->end || tags_agree(region, &tags, &(struct tags){.word = PREV_INUSE});
		if (!tags_read(dump, chunk, &next) || !tags_agree(region, &tags, &next))
			return false;
		if (!chunk_is_plausible(region, chunk, next.word))
			return is_fence(dump, region, chunk, next.word);
	}
	return true;
}

static uint64_t first_run(const struct dump *dump, const struct region *region, uint64_t from, uint64_t to)
{
	struct tags block[SCAN_BLOCK / sizeof(struct tags)];

	for (uint64_t at = from; at < to; at += SCAN_BLOCK - at % SCAN_BLOCK) {
		size_t count = memory_read_some(dump, at, block, SCAN_BLOCK - at % SCAN_BLOCK) / sizeof(block[0]);

		for (uint64_t i = 0, chunk = at; i < count && chunk < to; i++, chunk += CHUNK_HEADER)
			if (block[i].word && chunk_is_plausible(region, chunk, block[i].word) &&
			    chunk_starts_run(dump, region, chunk))
				return chunk;
	}
	return 0;
}

/* Where a chunk's successor starts. For chunks that have just been read. */
static uint64_t successor(const struct dump *dump, uint64_t chunk)
{
	struct tags tags = {0};

	tags_read(dump, chunk, &tags);
	return chunk + size_in(tags.word);
}

uint64_t chunk_resynchronise(const struct dump *dump, const struct region *region, uint64_t from, uint64_t to)
{
	uint64_t found = first_run(dump, region, from, to);

	/* A number in user data can reach a real header by chance. It then leaps over real ones. */
	while (found) {
		uint64_t end = successor(dump, found);
		uint64_t inner =
			first_run(dump, region, found + CHUNK_HEADER, MIN(MIN(end, to), found + INTERIOR_LIMIT));

		if (!inner || successor(dump, inner) >= end)
			break;
		found = inner;
	}
	return found;
}

/* Where the walk can go on after `from`: at a sound run, else at the top chunk or the region's end. */
static uint64_t next_foothold(const struct dump *dump, const struct region *region, uint64_t from)
{
	uint64_t last = region->top ? region->top : region->end;
	uint64_t found =
		from < last ? chunk_resynchronise(dump, region, from, MIN(last, from + RESYNCHRONISE_LIMIT)) : 0;

	return found ? found : last;
}

static struct span skip(const struct dump *dump, const struct region *region, struct span span, enum span_kind kind)
{
	span.kind = kind;
	span.end = next_foothold(dump, region, span.start + (kind == SPAN_DAMAGED ? CHUNK_MIN : CHUNK_HEADER));
	return span;
}

/* Numbers that look like sizes lead the walk on for as long as the fill lasts, and then into the void. */
static bool fill_leads_nowhere(const struct dump *dump, const struct region *region, uint64_t chunk, struct tags tags)
{
	for (int i = 0; i < FILL_LIMIT && continues_a_fill(dump, chunk, &tags); i++) {
		chunk += size_in(tags.word);
		if (chunk == region->top || !tags_read(dump, chunk, &tags))
			return false;
		if (!can_follow(dump, region, chunk, tags.word))
			return true;
	}
	return false;
}

/*
 * A plausible size leads to nonsense: either this chunk overflowed into the next, or its own size was changed. The
 * first is far more common, so the second needs evidence.
 */
static bool size_was_changed(const struct dump *dump, const struct region *region, uint64_t chunk,
                             const struct tags *tags, const struct tags *next)
{
	uint64_t end = chunk + size_in(tags->word), resumed = next_foothold(dump, region, chunk + CHUNK_MIN), first;
	/* Pointers and counts leave the top byte clear; text and patterns that run up to a header do not. */
	bool filled_to_the_end = next->prev_size >> 56;

	if (resumed < end && successor(dump, resumed) < end)
		return true;
	if (filled_to_the_end)
		return false;
	if (resumed < end + CHUNK_MIN)
		return true;
	/* Text from below that ran one byte too far. */
	return word_is_text(tags->prev_size) && isprint((int)(tags->word & 0xff)) &&
	       (resumed - chunk) >> 8 == tags->word >> 8 && memory_word(dump, chunk + CHUNK_HEADER, &first) &&
	       first != next->word;
}

static struct span judge(const struct dump *dump, const struct region *region, struct span span, bool below_is_in_use)
{
	uint64_t chunk = span.start;
	struct tags tags, next = {.word = PREV_INUSE};

	if (chunk == region->top)
		return (struct span){.start = chunk, .end = region->end, .previous = span.previous, .kind = SPAN_TOP};
	if (!tags_read(dump, chunk, &tags))
		return skip(dump, region, span, SPAN_HIDDEN);
	if (is_fence(dump, region, chunk, tags.word))
		return skip(dump, region, span, SPAN_FENCE);
	if (!chunk_is_plausible(region, chunk, tags.word) || (below_is_in_use && !(tags.word & PREV_INUSE)) ||
	    fill_leads_nowhere(dump, region, chunk, tags))
		return skip(dump, region, span, SPAN_DAMAGED);

	span.end = chunk + size_in(tags.word);
	if (span.end != region->top && (span.end == region->end || !tags_read(dump, span.end, &next))) {
		span.kind = chunk_is_linked(dump, chunk) ? SPAN_BINNED : SPAN_OPEN;
		return span;
	}

	bool next_fits = span.end == region->top || can_follow(dump, region, span.end, next.word);
	bool binned = next_fits && !(next.word & PREV_INUSE) && tags_agree(region, &tags, &next) &&
	              !continues_a_fill(dump, span.end, &next);

	if (!binned && !(next_fits && (next.word & PREV_INUSE)))
		binned = chunk_is_linked(dump, chunk);
	if (!binned && ((!region->is_main && !(tags.word & NON_MAIN_ARENA)) ||
	                (!next_fits && size_was_changed(dump, region, chunk, &tags, &next))))
		return skip(dump, region, span, SPAN_DAMAGED);
	span.kind = binned ? SPAN_BINNED : SPAN_CHUNK;
	return span;
}

struct span span_from(const struct dump *dump, const struct region *region, uint64_t chunk)
{
	return judge(dump, region, (struct span){.start = chunk, .previous = chunk}, chunk == region->start);
}

bool span_advance(const struct dump *dump, const struct region *region, struct span *span)
{
	if (span->end >= region->end || span->end <= span->start)
		return false;
	*span = judge(dump, region, (struct span){.start = span->end, .previous = span->start},
	              span->kind == SPAN_CHUNK);
	return true;
}
