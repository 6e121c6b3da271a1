/*
 * Reads all writable memory for the marks of contexts and for pointers to them. Walking the allocator's blocks would
 * cost several times as much. One pass does both; only what lies before the last context found is read again.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analyzers/libraries/verbs/contexts.h"
#include "analyzers/libraries/verbs/finder.h"
#include "analyzers/model/judge/roots.h"

#define GROUP 8
#define BATCH 2048
#define FILTER_SIZE 8192
#define MAX_CONTEXTS 4096
#define MAX_CANDIDATES ((size_t)1 << 21)
#define MAX_CONTEXT_SIZE 4096

static const struct bounds {
	uint64_t bytes;
	size_t pointers; /* to contexts */
} bounds_by_budget[] = {
	[BUDGET_GLANCE] = {.bytes = (uint64_t)32 << 20, .pointers = 2000},
	[BUDGET_VERDICT] = {.bytes = (uint64_t)256 << 20, .pointers = (size_t)1 << 18},
	[BUDGET_ALL] = {.bytes = UINT64_MAX, .pointers = SIZE_MAX},
};

/* A context whose pointers are looked for. */
struct wanted {
	struct entry *context;
	uint64_t since; /* the position from which the first pass looked for it */
};

struct scan {
	struct survey *survey;
	const struct dump *dump;
	LIST(const struct segment *) segments;
	uint64_t total;
	const struct segment *segment; /* that is being read */
	uint64_t base;                 /* its position, in bytes from the start of the first segment */
	uint64_t position;             /* that of the piece */
	uint64_t bytes_read;
	uint64_t repeat_until;
	bool is_repeat;
	int64_t mark_offset;
	size_t size_distance; /* in words, from verbs_context.sz to the mark */
	uint64_t *tail;       /* that many words from the end of the last piece */
	uint64_t tail_end;
	struct map wanted;
	size_t wanted_count;
	uint8_t filter[FILTER_SIZE]; /* by the low bits of a word: whether it may be of interest */
};

static size_t filter_index(uint64_t word)
{
	return (uint16_t)word / WORD;
}

static void want_new_contexts(struct scan *scan)
{
	struct survey *survey = scan->survey;
	struct arena *arena = survey->process->arena;

	while (scan->wanted_count < survey->roots.count) {
		struct wanted *wanted = ARENA_NEW(arena, struct wanted);

		*wanted =
			(struct wanted){.context = survey->roots.items[scan->wanted_count++], .since = scan->position};
		map_put(arena, &scan->wanted, wanted->context->address, wanted);
		scan->filter[filter_index(wanted->context->address)] = 1;
		scan->repeat_until = scan->position;
	}
}

static inline bool group_passes(const uint8_t *filter, const uint64_t *words)
{
	unsigned int hits = 0;

#pragma GCC unroll 8
	for (size_t i = 0; i < GROUP; i++)
		hits |= filter[filter_index(words[i])];
	return hits;
}

/*
 * Lists the indexes of the words that pass the filter, of at most BATCH, and returns their count. In a busy heap one
 * group in seven has such a word, so a branch on each would cost more than all the rest.
 */
static size_t sift(const uint8_t *filter, const uint64_t *words, size_t count, uint16_t *passed)
{
	uint16_t groups[BATCH / GROUP];
	size_t group_count = 0;
	size_t found = 0;
	size_t at = 0;

	for (; at + GROUP <= count; at += GROUP) {
		groups[group_count] = (uint16_t)at;
		group_count += group_passes(filter, words + at);
	}
	for (size_t group = 0; group < group_count; group++) {
#pragma GCC unroll 8
		for (size_t i = 0; i < GROUP; i++) {
			passed[found] = (uint16_t)(groups[group] + i);
			found += filter[filter_index(words[groups[group] + i])];
		}
	}
	for (; at < count; at++)
		if (filter[filter_index(words[at])])
			passed[found++] = (uint16_t)at;
	return found;
}

/* A word of all ones is common. A mark has the size of its context a fixed way before it, and a mutex next to it. */
static bool may_be_mark(const struct scan *scan, const struct memory_piece *piece, size_t index)
{
	uint64_t size;

	if (index >= scan->size_distance)
		size = piece->words[index - scan->size_distance];
	else if (scan->tail_end == piece->address)
		size = scan->tail[index];
	else
		return true;
	if (size - scan->size_distance * WORD >= MAX_CONTEXT_SIZE)
		return false;
	return index == 0 || piece->words[index - 1] != UINT64_MAX;
}

static void keep_tail(struct scan *scan, const struct memory_piece *piece)
{
	if (piece->count < scan->size_distance)
		return;
	memcpy(scan->tail, piece->words + piece->count - scan->size_distance, scan->size_distance * WORD);
	scan->tail_end = piece->address + piece->count * WORD;
}

static void check_mark(struct scan *scan, uint64_t address)
{
	uint64_t context = address - (uint64_t)scan->mark_offset;
	uint64_t before;

	if (!memory_word(scan->dump, address - WORD, &before) || before == UINT64_MAX)
		return;
	if (context_has_signature(scan->survey->process, context))
		finder_add_context(scan->survey, context);
}

/* Each word is offered in one pass only: the first if its context was known by then, and otherwise the second. */
static void check_pointer(struct scan *scan, uint64_t address, uint64_t value)
{
	const struct wanted *wanted = map_get(&scan->wanted, value);

	if (wanted && scan->is_repeat == (scan->position < wanted->since))
		survey_offer(scan->survey, address, wanted->context);
}

static void check_word(struct scan *scan, const struct memory_piece *piece, size_t index)
{
	uint64_t address = piece->address + index * WORD;

	if (piece->words[index] != UINT64_MAX)
		check_pointer(scan, address, piece->words[index]);
	else if (!scan->is_repeat && may_be_mark(scan, piece, index))
		check_mark(scan, address);
}

static void search_piece(struct scan *scan, const struct memory_piece *piece)
{
	uint16_t passed[BATCH];

	for (size_t first = 0; first < piece->count; first += BATCH) {
		size_t count = sift(scan->filter, piece->words + first, MIN(BATCH, piece->count - first), passed);

		for (size_t i = 0; i < count; i++)
			check_word(scan, piece, first + passed[i]);
	}
	keep_tail(scan, piece);
	scan->position += piece->count * WORD;
	scan->bytes_read += piece->count * WORD;
	if (!scan->is_repeat)
		want_new_contexts(scan);
}

static bool is_within_bounds(const struct scan *scan)
{
	const struct survey *survey = scan->survey;
	const struct bounds *bounds = &bounds_by_budget[survey->budget];

	if (survey->roots.count >= MAX_CONTEXTS || survey->candidates.count >= MAX_CANDIDATES)
		return false;
	return scan->bytes_read < bounds->bytes && survey->offered < bounds->pointers;
}

static void show_progress(const struct scan *scan)
{
	uint64_t done = scan->position;

	if (scan->is_repeat)
		done += scan->total;
	if (scan->survey->progress)
		scan->survey->progress(done, scan->total + scan->repeat_until);
}

static bool has_repeated_enough(const struct scan *scan)
{
	return scan->is_repeat && scan->position >= scan->repeat_until;
}

static bool visit_piece(void *context, const struct memory_piece *piece)
{
	struct scan *scan = context;

	scan->position = scan->base + (piece->address - scan->segment->start);
	if (has_repeated_enough(scan))
		return false;
	search_piece(scan, piece);
	show_progress(scan);
	return is_within_bounds(scan);
}

/* False if it met a bound, or the core could not be read. */
static bool make_pass(struct scan *scan)
{
	scan->base = 0;
	EACH (segment, &scan->segments) {
		scan->segment = *segment;
		if (!memory_each_piece(scan->dump, *segment, visit_piece, scan))
			return has_repeated_enough(scan) && is_within_bounds(scan);
		scan->base += (*segment)->present;
	}
	return true;
}

/* A large context has a mapping of its own, and a small one is made early. Small segments first finds both soon. */
static int compare_sizes(const void *first, const void *second)
{
	const struct segment *a = *(const struct segment *const *)first;
	const struct segment *b = *(const struct segment *const *)second;

	if (a->present != b->present)
		return (a->present > b->present) - (a->present < b->present);
	return (a > b) - (a < b);
}

bool finder_scan_memory(struct survey *survey)
{
	struct process *process = survey->process;
	struct scan *scan = ARENA_NEW(process->arena, struct scan);
	int64_t size_offset;

	scan->survey = survey;
	scan->dump = process->dump;
	if (!root_member_offset(process, &ibv_context_type, "context.abi_compat", &scan->mark_offset) ||
	    !root_member_offset(process, &ibv_context_type, "sz", &size_offset))
		return false;
	scan->size_distance = (size_t)(scan->mark_offset - size_offset) / WORD;
	scan->tail = arena_array(process->arena, scan->size_distance, WORD);
	EACH (segment, &process->dump->segments) {
		if (!segment->writable || !segment->present || segment_holds_no_verbs(process, segment))
			continue;
		LIST_PUSH(process->arena, &scan->segments, segment);
		scan->total += segment->present;
	}
	if (scan->segments.count)
		qsort(scan->segments.items, scan->segments.count, sizeof(struct segment *), compare_sizes);
	want_new_contexts(scan);
	scan->filter[filter_index(UINT64_MAX)] = 1;
	if (!make_pass(scan))
		return false;
	scan->is_repeat = true;
	return scan->repeat_until == 0 || make_pass(scan);
}
