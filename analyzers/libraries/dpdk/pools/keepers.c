/*
 * Tells the elements that the program keeps from those that have leaked, by a search for pointers to them. One search
 * serves all pools, and goes on only as far as a question needs.
 */
#include <sys/param.h>

#include "analyzers/libraries/dpdk/pools/census.h"
#include "analyzers/libraries/dpdk/pools/internal.h"
#include "analyzers/libraries/dpdk/pools/mbufs.h"
#include "analyzers/libraries/dpdk/pools/motion.h"

/* How much is searched for a pool that is dry, and for one that is not. */
#define DRY_POOL_BUDGET ((uint64_t)4 << 30)
#define LEAK_BUDGET ((uint64_t)256 << 20)
#define LEAST_LEAKED 16
#define USUAL_HEADROOM 128
#define PIECE_SIZE ((uint64_t)256 << 10)
/* Pointers that are no further apart belong to one array. */
#define ARRAY_GAP 512

struct tally {
	struct keepers keepers;
	uint64_t last_place;
	uint64_t run;
	uint64_t run_count;
};

struct search {
	struct process *process;
	const struct pools *pools;
	struct map tallies; /* by pool */
	bool *is_kept;      /* by the element's number */

	struct spans memory; /* see memory_to_search() */
	size_t next_span;
	struct addresses mbufs; /* that are kept or queued, and so may keep others */
	bool has_queued_mbufs;  /* those have been added */
	struct span rest;       /* of the span or the mbuf that is being searched */

	uint64_t place; /* of the next word */
	uint64_t searched;
	bool has_missed; /* some memory could not be read */
};

/* An indirect mbuf begins with a pointer to the buffer of the one that it is attached to. */
static bool element_kept_by(const struct search *search, uint64_t place, uint64_t value, struct element *out)
{
	struct element clone;

	if (!element_around(search->pools, value, out))
		return false;
	/* Where addresses serve as IOVAs, an element's header has its address. */
	if (out->address == value)
		return place >= value || value - place > out->pool->header_size;
	return element_at(search->pools, place, &clone) && clone.pool->holds_mbufs && clone.address != out->address;
}

static void count_pointer(struct tally *tally, uint64_t place)
{
	tally->keepers.unreferenced--;
	if (place - tally->last_place > ARRAY_GAP) {
		tally->run = place;
		tally->run_count = 0;
	}
	tally->last_place = place;
	tally->run_count++;
	if (tally->run_count > tally->keepers.array_count) {
		tally->keepers.array = tally->run;
		tally->keepers.array_count = tally->run_count;
	}
}

static void take_pointer(struct search *search, uint64_t place, uint64_t value)
{
	struct element element;

	if (!element_kept_by(search, place, value, &element) || search->is_kept[element.number])
		return;

	const struct holder *holder = holder_of(search->process, &element);

	if (!holder || holder->kind != HOLDER_PROGRAM)
		return;
	search->is_kept[element.number] = true;
	count_pointer(map_get(&search->tallies, element.pool->address), place);
	if (element.pool->holds_mbufs)
		LIST_PUSH(search->process->arena, &search->mbufs, element.address);
}

static void take_words(void *context, const uint64_t *words, size_t count)
{
	struct search *search = context;
	const struct chunk *chunks = search->pools->chunks.items;
	uint64_t low = chunks[0].start;
	uint64_t width = chunks[search->pools->chunks.count - 1].end - low;

	for (size_t i = 0; i < count; i++)
		if (words[i] - low < width)
			take_pointer(search, search->place + i * WORD, words[i]);
	search->place += count * WORD;
}

static void add_queued_mbufs(struct search *search)
{
	search->has_queued_mbufs = true;
	EACH (chunk, &search->pools->chunks) {
		for (uint64_t position = 0; chunk->pool->holds_mbufs && position < chunk->count; position++) {
			struct element element = element_in_chunk(chunk, position);
			const struct holder *holder = holder_of(search->process, &element);

			if (holder && (holder->kind == HOLDER_RING || holder->kind == HOLDER_TX_QUEUE))
				LIST_PUSH(search->process->arena, &search->mbufs, element.address);
		}
	}
}

/* The struct, its private area and the usual headroom. The packet's own bytes are most of a pool, and keep nothing. */
static struct span span_of_mbuf(struct process *process, const struct element *element)
{
	uint64_t size = element->pool->element_size;
	struct mbuf mbuf;

	if (mbuf_read(process, element->address, &mbuf))
		size = MIN(size, type_layout(process, &rte_mbuf_type)->size + mbuf.priv_size + USUAL_HEADROOM);
	return (struct span){element->address, element->address + size};
}

/* Moves on if the current span or mbuf is done. False if nothing is left. */
static bool has_more(struct search *search)
{
	struct element element;

	if (search->rest.start < search->rest.end)
		return true;
	if (search->next_span < search->memory.count) {
		search->rest = search->memory.items[search->next_span++];
		return true;
	}
	if (!search->has_queued_mbufs)
		add_queued_mbufs(search);
	if (search->mbufs.count == 0 ||
	    !element_at(search->pools, search->mbufs.items[--search->mbufs.count], &element))
		return false;
	search->rest = span_of_mbuf(search->process, &element);
	return true;
}

/* A hole in a sparse core counts as searched memory, so that the answer is the same however the core was stored. */
static void search_piece(struct search *search)
{
	uint64_t start = search->rest.start;
	uint64_t end = start + MIN(PIECE_SIZE, search->rest.end - start);

	search->rest.start = end;
	search->searched += end - start;
	search->place = roundup(start, WORD);
	if (end - start == PIECE_SIZE)
		search->place = memory_skip_hole(search->process->dump, search->place, end);
	if (search->place < end &&
	    !visit_pointers(search->process, search->place, (end - search->place) / WORD, take_words, search))
		search->has_missed = true;
}

static struct search *search_of(struct process *process)
{
	struct search *search = PROCESS_CACHE(process, struct search);

	if (search->process)
		return search;
	search->process = process;
	search->pools = pools_of(process);
	search->is_kept = arena_array(process->arena, search->pools->element_count, sizeof(*search->is_kept));
	search->memory = memory_to_search(process);
	search->has_missed = process->dump->truncated || dpdk_lacks_hugepages(process->dump, dpdk_or_empty(process));
	EACH (pool, search->pools) {
		struct tally *tally = ARENA_NEW(process->arena, struct tally);

		tally->keepers.unreferenced = census_of(process, *pool)->counts[HOLDER_PROGRAM];
		map_put(process->arena, &search->tallies, (*pool)->address, tally);
	}
	return search;
}

/* Searches on until fewer than `few` of the pool's elements lack a pointer. The answer is then complete too. */
static struct keepers search_until(struct process *process, const struct pool *pool, uint64_t few, uint64_t budget)
{
	struct search *search = search_of(process);
	const struct tally *tally = map_get(&search->tallies, pool->address);

	while (tally->keepers.unreferenced >= few && search->searched < budget && has_more(search))
		search_piece(search);

	struct keepers keepers = tally->keepers;

	keepers.is_complete = keepers.unreferenced < few || (!search->has_missed && !has_more(search));
	return keepers;
}

struct keepers keepers_of(struct process *process, const struct pool *pool)
{
	return search_until(process, pool, 1, DRY_POOL_BUDGET);
}

static void admit_unchecked(struct process *process, const struct phrase *message)
{
	gap_add(process->dump->gaps, "unchecked-pool",
	        "Compare the pool's in_use in `rdmacore-triage objects` on two cores, taken some time apart.", message);
}

uint64_t leaked_mbufs(struct process *process, const struct pool *pool)
{
	if (!pool->holds_mbufs)
		return 0;

	const struct pool_census *census = census_of(process, pool);

	if (!census->is_known || census->counts[HOLDER_PROGRAM] < LEAST_LEAKED)
		return 0;

	struct keepers keepers = search_until(process, pool, LEAST_LEAKED, LEAK_BUDGET);

	if (!keepers.is_complete) {
		admit_unchecked(process,
		                PHRASE(process->arena, "Not all memory was searched for pointers to the mbufs that "
		                                       "the program has, so some of those may have leaked."));
		return 0;
	}
	if (keepers.unreferenced < LEAST_LEAKED)
		return 0;
	if (pool_company(process, pool) == COMPANY_NONE)
		return keepers.unreferenced;
	admit_unchecked(process, PHRASE(process->arena,
	                                "Nothing in this process points to some mbufs of {} that are not free. Another "
	                                "process may have them, or they may have leaked.",
	                                as_pool(process->arena, pool)));
	return 0;
}
