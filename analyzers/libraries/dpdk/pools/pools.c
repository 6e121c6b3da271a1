/*
 * Finds every pool and ring. Each begins a memzone, which is an element of rte_malloc's heap. So a walk of that heap
 * finds them without EAL's lists, which are in a file that most cores leave out.
 */
#include "analyzers/libraries/dpdk/pools/internal.h"
#include "base/ranges.h"

#define MAX_POOLS 4096
#define MAX_RINGS 32768
#define MAX_ELEMENTS ((uint64_t)1 << 25)

struct search {
	struct process *process;
	struct pools *pools;
	struct map pools_by_address;
	struct map rings_by_address;
	bool is_done;
};

static bool take_block(void *context, const struct block *block)
{
	struct search *search = context;
	struct process *process = search->process;
	struct pools *pools = search->pools;

	if (block->state == BLOCK_FREE)
		return true;
	if (pool_has_signature(process, block->start)) {
		struct pool *pool = pool_read(process, block->start);

		LIST_PUSH(process->arena, pools, pool);
		map_put(process->arena, &search->pools_by_address, pool->address, pool);
	} else if (ring_has_signature(process, block->start)) {
		struct ring *ring = ring_read(process, block->start, block->size);

		LIST_PUSH(process->arena, &pools->rings, ring);
		map_put(process->arena, &search->rings_by_address, ring->address, ring);
	}
	return pools->count < MAX_POOLS && pools->rings.count < MAX_RINGS;
}

static void note_unchecked(struct process *process, struct pools *pools, const struct pool *pool, const char *reason)
{
	gap_add(&pools->gaps, "unchecked-pool",
	        "Rebuild DPDK with RTE_LIBRTE_MEMPOOL_DEBUG to have it check this pool.",
	        PHRASE(process->arena, "It is not known which elements of {} are free: {}.",
	               as_pool(process->arena, pool), as_word(reason)));
}

static void add_elements(struct search *search, struct pool *pool)
{
	struct process *process = search->process;
	struct pools *pools = search->pools;
	struct ring *ring = map_get(&search->rings_by_address, pool->driver_data);

	if (ring && pool->driver == POOL_DRIVER_RING)
		ring->pool = pool;
	if (pool->is_damaged)
		return;
	if (pool->size > MAX_ELEMENTS - pools->element_count) {
		note_unchecked(process, pools, pool, "the pools have more than 2^25 elements");
		return;
	}
	pool->first_number = pools->element_count;
	if (!pool_locate_elements(process, pool)) {
		note_unchecked(process, pools, pool, "it is not filled, or its elements are not in the core");
		return;
	}
	if (pool->driver == POOL_DRIVER_UNKNOWN)
		note_unchecked(process, pools, pool, "its driver is neither a ring nor a stack");
	else if (!pool->is_counted)
		note_unchecked(process, pools, pool, "its ring or its caches cannot be read");
	pools->element_count += pool->size;
	EACH (chunk, &pool->chunks)
		LIST_PUSH(process->arena, &pools->chunks, *chunk);
}

static bool has_dumped_memory(const struct dpdk *dpdk)
{
	EACH (mapping, &dpdk->memory)
		if (mapping->is_dumped)
			return true;
	/* Some modes of EAL use anonymous memory, which cannot be told from any other. */
	return dpdk->memory.count == 0;
}

static void find_all(struct search *search)
{
	struct process *process = search->process;
	const struct dpdk *dpdk = dpdk_of(process);
	struct pools *pools = search->pools;

	if (!dpdk || !has_dumped_memory(dpdk))
		return;

	const struct layout *layout = type_layout(process, &rte_mempool_type);

	if (layout->source == LAYOUT_CODE) {
		private_layout_add_gap(&pools->gaps, layout);
		return;
	}
	if (!heap_each_hugepage_block(process->heap, MAX_HEAP_BLOCKS, take_block, search))
		gap_add(&pools->gaps, "unchecked-pool", "Take a core that has all of the hugepages.",
		        PHRASE(process->arena,
		               "Some mempools and rings may be missing: the search ended at a gap in rte_malloc's "
		               "heap, or at its limit of {} elements, {} pools or {} rings.",
		               as_count(MAX_HEAP_BLOCKS), as_count(MAX_POOLS), as_count(MAX_RINGS)));
	if (pools->count == 0 && dpdk->version && eal_has_ended(process->dump, dpdk))
		gap_add(&pools->gaps, "unchecked-pool",
		        "Give up with rte_panic or abort in place of rte_exit, so that the core has the pools.",
		        PHRASE(process->arena, "No mempool could be checked. EAL's memory is not mapped, as after "
		                               "rte_eal_cleanup or rte_exit."));
	EACH (pool, pools)
		add_elements(search, *pool);
	RANGES_SORT(&pools->chunks);
}

static const struct search *search_of(struct process *process)
{
	struct search *search = PROCESS_CACHE(process, struct search);

	if (search->is_done)
		return search;
	search->is_done = true;
	search->process = process;
	search->pools = ARENA_NEW(process->arena, struct pools);
	search->pools->gaps.arena = process->arena;
	find_all(search);
	return search;
}

const struct pools *pools_of(struct process *process)
{
	return search_of(process)->pools;
}

void pools_admit_gaps(struct process *process)
{
	EACH (gap, &pools_of(process)->gaps)
		gap_add(process->dump->gaps, gap->code, gap->remedy, gap->message);
}

const struct pool *pool_at(struct process *process, uint64_t address)
{
	return map_get(&search_of(process)->pools_by_address, address);
}

const struct ring *ring_at(struct process *process, uint64_t address)
{
	return map_get(&search_of(process)->rings_by_address, address);
}

static void add_to_survey(struct survey *survey, const struct type *type, uint64_t address, uint64_t parent)
{
	struct entry *entry = survey_refer(survey, type, address);

	if (entry && parent)
		entry->parent = entry_at(survey->store, &rte_mempool_type, parent);
}

void pools_find(struct survey *survey)
{
	const struct pools *pools = pools_of(survey->process);

	EACH (pool, pools)
		add_to_survey(survey, &rte_mempool_type, (*pool)->address, 0);
	EACH (ring, &pools->rings)
		add_to_survey(survey, &rte_ring_type, (*ring)->address, (*ring)->pool ? (*ring)->pool->address : 0);
	EACH (gap, &pools->gaps)
		gap_add(&survey->store->gaps, gap->code, gap->remedy, gap->message);
	memzones_find(survey);
}
