#include "analyzers/libraries/dpdk/pools/remains.h"

#include "analyzers/libraries/dpdk/pools/internal.h"

/* rte_mempool_free() empties the ring, but leaves its counters and the caches as they are. */
static bool once_had_elements(struct process *process, const struct pool *pool)
{
	const struct ring *ring = ring_at(process, pool->driver_data);

	return pool->cached > 0 || (ring && ring->ends[RING_PRODUCER].tail != 0);
}

/* A pool that is being filled counts each element before its driver gets it. */
const struct pool *pool_being_freed(struct process *process)
{
	uint64_t populated;

	EACH (pool, pools_of(process)) {
		if (!(*pool)->is_counted || !once_had_elements(process, *pool))
			continue;
		if (member_read(process, &rte_mempool_type, (*pool)->address, "populated_size", &populated) &&
		    populated == 0)
			return *pool;
	}
	return NULL;
}

/* Pools and mbufs begin on cache lines. */
static bool points_into_freed_memory(struct process *process, uint64_t value)
{
	struct block block;

	if (value % CACHE_LINE || value < LOWEST_POINTER || module_at(process->modules, value))
		return false;
	if (page_was_released(process, value))
		return true;
	return heap_block_at(process->heap, value, &block) && block.is_hugepage && block.state == BLOCK_FREE &&
	       value >= block.start;
}

bool find_freed_memory_in_registers(struct process *process, uint64_t *pointer)
{
	const struct frame *frame = &process->fault.stack->frames.items[process->fault.frame];

	for (unsigned int number = 0; number < process->dump->arch->register_count; number++)
		if (frame_register(frame, number, pointer) && points_into_freed_memory(process, *pointer))
			return true;
	return false;
}

bool find_variable_to_freed_memory(struct process *process, uint64_t except, uint64_t *variable, uint64_t *pointer)
{
	const struct globals *globals = globals_of(process, process->modules->executable);
	const struct word *found = NULL;

	EACH (word, &globals->pointers) {
		if (word->value == except || !points_into_freed_memory(process, word->value))
			continue;
		if (found && found->value != word->value)
			return false;
		found = word;
	}
	if (!found || globals->is_partial)
		return false;
	*variable = found->address;
	*pointer = found->value;
	return true;
}
