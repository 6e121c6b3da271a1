/* Where a pointer to an element can be that still counts. Most of a DPDK process's memory is not such a place. */
#include <stdlib.h>
#include <sys/param.h>

#include "analyzers/libraries/dpdk/pools/census.h"
#include "analyzers/libraries/dpdk/pools/internal.h"
#include "analyzers/libraries/dpdk/pools/motion.h"
#include "base/ranges.h"

#define MAX_STACK_GUARD ((uint64_t)64 << 10)

struct omissions {
	struct process *process;
	struct spans spans;
};

static void omit(struct omissions *omissions, uint64_t start, uint64_t end)
{
	if (start < end)
		LIST_PUSH(omissions->process->arena, &omissions->spans, (struct span){start, end});
}

static void omit_allocation(struct omissions *omissions, uint64_t address)
{
	struct block block;

	if (heap_block_at(omissions->process->heap, address, &block))
		omit(omissions, block.start, block.start + block.size);
}

static bool omit_if_free(void *context, const struct block *block)
{
	if (block->state == BLOCK_FREE)
		omit(context, block->start, block->start + block->size);
	return true;
}

/*
 * The slots of a list keep their old entries. But a thread that takes from one uncounts the entries before it copies
 * them, and they may then be nowhere else. So only a list at rest is left out.
 */
static void omit_pool(struct omissions *omissions, const struct pool *pool)
{
	struct process *process = omissions->process;

	if (!census_of(process, pool)->is_known)
		return;
	for (size_t lcore = 0; lcore < pool->caches.count; lcore++) {
		const struct pool_cache *cache = &pool->caches.items[lcore];

		if (!cache->was_used || !cache_is_in_motion(process, pool, (int)lcore))
			omit(omissions, cache->address, cache->end);
	}
	if (pool->driver == POOL_DRIVER_STACK &&
	    !is_in_motion(process, pool->driver_data, pool->driver_data + CACHE_LINE))
		omit_allocation(omissions, pool->driver_data);
	if (!pool->holds_mbufs)
		return;
	EACH (chunk, &pool->chunks)
		omit(omissions, chunk->start, chunk->end);
}

/* The census has not read a ring of larger entries, such as events, and those may hold pointers too. */
static void omit_ring(struct omissions *omissions, const struct ring *ring)
{
	const struct ring_position *consumer = &ring->ends[RING_CONSUMER];

	if (ring->holds_pointers && !ring->is_damaged && consumer->head == consumer->tail)
		omit_allocation(omissions, ring->address);
}

/* Only a stack that the C library has mapped is known to begin where its segment does: it has a guard below it. */
static void omit_unused_stack(struct omissions *omissions, const struct thread *thread)
{
	const struct dump *dump = omissions->process->dump;
	uint64_t sp = thread->registers[dump->arch->sp];
	const struct segment *stack = dump_segment_at(dump, sp);

	if (!stack || thread->thread_pointer < sp || thread->thread_pointer >= stack->end)
		return;

	const struct segment *guard = dump_segment_at(dump, stack->start - 1);

	if (guard && !guard->readable && guard->end - guard->start <= MAX_STACK_GUARD && sp > RED_ZONE)
		omit(omissions, stack->start, sp - RED_ZONE);
}

static struct spans spans_to_omit(struct process *process)
{
	const struct pools *pools = pools_of(process);
	struct omissions omissions = {.process = process};

	EACH (pool, pools)
		omit_pool(&omissions, *pool);
	EACH (ring, &pools->rings)
		omit_ring(&omissions, *ring);
	EACH (thread, &process->dump->threads)
		omit_unused_stack(&omissions, thread);
	/* What this walk does not reach is searched. */
	heap_each_hugepage_block(process->heap, MAX_HEAP_BLOCKS, omit_if_free, &omissions);
	RANGES_SORT(&omissions.spans);
	return omissions.spans;
}

static int compare_sizes(const void *first, const void *second)
{
	const struct span *a = first;
	const struct span *b = second;

	if (a->end - a->start != b->end - b->start)
		return a->end - a->start < b->end - b->start ? -1 : 1;
	return (a->start > b->start) - (a->start < b->start);
}

struct spans memory_to_search(struct process *process)
{
	struct spans omitted = spans_to_omit(process);
	struct spans spans = {0};
	size_t next = 0;
	uint64_t at = 0;

	EACH (segment, &process->dump->segments) {
		uint64_t end = segment->start + segment->present;

		if (!segment->writable)
			continue;
		at = MAX(at, segment->start);
		for (; next < omitted.count && omitted.items[next].start < end; next++) {
			if (at < omitted.items[next].start)
				LIST_PUSH(process->arena, &spans, (struct span){at, omitted.items[next].start});
			at = MAX(at, omitted.items[next].end);
		}
		if (at < end)
			LIST_PUSH(process->arena, &spans, (struct span){at, end});
	}
	if (spans.count)
		qsort(spans.items, spans.count, sizeof(*spans.items), compare_sizes);
	return spans;
}
