/*
 * Reads all writable memory for the marks of contexts and for pointers to them. Walking the allocator's blocks would
 * cost several times as much. One pass does both; only what lies before the last context found is read again.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "analyzers/libraries/verbs/contexts.h"
#include "analyzers/libraries/verbs/finder.h"
#include "analyzers/model/judge/roots.h"

#define GROUP 8
#define FILTER_SIZE 8192
#define MAX_CONTEXTS 4096
#define MAX_CANDIDATES ((size_t)1 << 21)
#define MAX_CONTEXT_SIZE 4096
/* A smaller segment takes no longer to read than to ask about. */
#define SMALLEST_SKIPPED ((uint64_t)256 << 10)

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

/* A word of all ones is common. A mark has the size of its context a fixed way before it, and a mutex next to it. */
static bool may_be_mark(const struct scan *scan, const uint64_t *words, size_t index)
{
	if (index < scan->size_distance)
		return true;

	uint64_t size = words[index - scan->size_distance];

	return size - scan->size_distance * WORD < MAX_CONTEXT_SIZE && words[index - 1] != UINT64_MAX;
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

static void search_piece(struct scan *scan, const struct memory_piece *piece)
{
	const uint64_t *words = piece->words;
	uint64_t address = piece->address;
	size_t count = piece->count;

	for (size_t group = 0; group < count; group += GROUP) {
		if (group + GROUP <= count && !group_passes(scan->filter, words + group))
			continue;
		for (size_t i = group; i < MIN(group + GROUP, count); i++) {
			if (words[i] == UINT64_MAX) {
				if (!scan->is_repeat && may_be_mark(scan, words, i))
					check_mark(scan, address + i * WORD);
			} else if (scan->filter[filter_index(words[i])]) {
				check_pointer(scan, address + i * WORD, words[i]);
			}
		}
	}
	scan->position += count * WORD;
	scan->bytes_read += count * WORD;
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

/* libibverbs allocates with malloc, so DPDK's hugepages, which are most of such a process, hold none of its objects. */
static bool is_of_hugepages(struct process *process, const struct segment *segment)
{
	struct block block;

	if (segment->present < SMALLEST_SKIPPED || !heap_hugepage_block_at(process->heap, segment->start, &block))
		return false;
	return heap_hugepage_block_at(process->heap, segment->start + segment->present - 1, &block);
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
	EACH (segment, &process->dump->segments) {
		if (!segment->writable || !segment->present || is_of_hugepages(process, segment))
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
