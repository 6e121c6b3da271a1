#include "analyzers/model/store/referenced.h"

#include <sys/param.h>

#include "analyzers/process/places.h"
#include "dump/memory.h"

#define MAX_BYTES_SEARCHED ((uint64_t)256 << 20)

struct target {
	const struct entry *entry;
	bool is_referenced;
};

struct search {
	struct process *process;
	struct map targets; /* by address */
	size_t left;
};

static bool is_dead_memory(struct process *process, uint64_t address)
{
	const struct thread *owner = place_stack_owner(process->dump, address);
	struct block block;

	if (owner)
		return address + RED_ZONE < owner->registers[process->dump->arch->sp];
	return heap_block_at(process->heap, address, &block) && block.state == BLOCK_FREE;
}

static void mark(struct search *search, struct target *target)
{
	if (!target || target->is_referenced)
		return;
	target->is_referenced = true;
	search->left--;
}

static bool visit_pointer(void *context, uint64_t address, uint64_t value)
{
	struct search *search = context;
	struct target *target = map_get(&search->targets, value);

	if (!target || target->is_referenced || address - target->entry->block_start < target->entry->block_size)
		return true;
	if (!is_dead_memory(search->process, address))
		mark(search, target);
	return search->left > 0;
}

bool entries_unreferenced(struct process *process, const struct entries *entries, struct entries *out)
{
	const struct dump *dump = process->dump;
	struct search search = {.process = process, .left = entries->count};
	struct target *targets = arena_array(process->arena, entries->count, sizeof(*targets));
	uint64_t low = UINT64_MAX;
	uint64_t high = 0;

	for (size_t i = 0; i < entries->count; i++) {
		targets[i].entry = entries->items[i];
		map_put(process->arena, &search.targets, entries->items[i]->address, &targets[i]);
		low = MIN(low, entries->items[i]->address);
		high = MAX(high, entries->items[i]->address);
	}
	EACH (thread, &dump->threads)
		for (size_t i = 0; i < dump->arch->register_count; i++)
			mark(&search, map_get(&search.targets, thread->registers[i]));
	if (search.left && !memory_find_words(dump, low, high, MAX_BYTES_SEARCHED, visit_pointer, &search) &&
	    search.left)
		return false;
	for (size_t i = 0; i < entries->count; i++)
		if (!targets[i].is_referenced)
			LIST_PUSH(process->arena, out, entries->items[i]);
	return true;
}
