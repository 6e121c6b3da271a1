/* Makes an explorer, and gathers all that is known about an address. */
#include "analyzers/explore/explorer.h"

#include <sys/param.h>

#include "analyzers/libraries/dpdk/pools/pools.h"
#include "analyzers/libraries/verbs/verbs.h"
#include "analyzers/model/chains/suspects.h"
#include "analyzers/model/store/store.h"
#include "analyzers/process/places.h"
#include "symbols/names.h"

struct explorer *explorer_create(struct process *process, const struct thread *thread)
{
	struct explorer *explorer = ARENA_NEW(process->arena, struct explorer);
	const struct stack *faulted = process->fault.stack;

	if (!thread && faulted)
		thread = faulted->thread;
	if (!thread)
		thread = process->dump->threads.items;
	*explorer = (struct explorer){
		.process = process,
		.arena = process->arena,
		.path = &suspects_of(process)->path,
		.thread = thread,
	};
	if (faulted && faulted->thread == thread)
		explorer->frame = process->fault.frame;
	return explorer;
}

const struct object *examine_as(struct explorer *explorer, const struct type *type, uint64_t address)
{
	if (!type)
		return object_examine(explorer->process, NULL, address, NULL);
	/* The chain as a whole shows more than one link does, such as that a pointer is another process's. */
	EACH (step, explorer->path)
		if (step->type == type && step->object && step->object->address == address)
			return step->object;
	return object_examine(explorer->process, type, address, NULL);
}

static void find_symbol(struct process *process, struct explanation *out)
{
	struct symbol symbol;

	if (!symbol_at(process->modules, out->address, &symbol))
		return;
	out->symbol = symbol_demangle(process->arena, symbol.name);
	out->symbol_offset = out->address - symbol.start;
}

static void find_block_or_stack(struct process *process, struct explanation *out)
{
	out->has_block = heap_block_at(process->heap, out->address, &out->block);
	if (out->has_block)
		return;

	const struct thread *owner = place_stack_owner(process->dump, out->address);

	if (owner) {
		out->stack_of = owner->tid;
		return;
	}
	/* Memory that nothing accounts for may belong to an allocator that is not understood. */
	if (!out->module && out->status == MEMORY_DUMPED)
		heap_is_understood(process->heap);
}

static void find_region(struct process *process, struct explanation *out)
{
	out->region = region_covering(process, out->address);
	if (!out->region) {
		store_admit_gaps(process, store_of(process, BUDGET_VERDICT));
		return;
	}

	const struct entry *owner = out->region->owner;

	if (owner->type != &ibv_mr_type)
		return;
	out->has_keys =
		entry_read(process, owner, "lkey", &out->lkey) && entry_read(process, owner, "rkey", &out->rkey);
}

/*
 * The thing's extent is known only after the store's pass over all memory. That pass can still find the pointers to it,
 * if it looks for all that may turn out to be such.
 */
static void expect_referrers(struct process *process, const struct explanation *known)
{
	uint64_t start = known->address - MIN(known->address, MAX_OBJECT_SIZE);
	uint64_t end = known->address + MIN(UINT64_MAX - known->address, MAX_OBJECT_SIZE);

	if (known->has_block && known->block.state == BLOCK_IN_USE) {
		start = MIN(start, known->block.start);
		end = MAX(end, known->block.start + known->block.size);
	}
	memory_expect_search(process->dump, start, end);
}

struct explanation explore_address(struct explorer *explorer, uint64_t address)
{
	struct process *process = explorer->process;
	struct explanation out = {
		.address = address,
		.summary = place_describe(process, address),
		.status = memory_probe(process->dump, address),
		.segment = dump_segment_at(process->dump, address),
		.file = dump_file_at(process->dump, address),
		.module = module_at(process->modules, address),
	};
	uint64_t start, end;

	find_symbol(process, &out);
	find_block_or_stack(process, &out);
	expect_referrers(process, &out);
	out.has_enclosure = enclosure_at(explorer, address, &out.enclosure);
	out.element = element_fields(process, address);
	find_region(process, &out);
	extent_of(process, address, out.has_enclosure ? &out.enclosure : NULL, &start, &end);
	out.referrers = referrers_of(explorer, address, start, end);
	return out;
}
