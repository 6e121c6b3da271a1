/* mbufs, pools and rings as links of a pointer chain. */
#include "analyzers/libraries/dpdk/pools/code.h"
#include "analyzers/libraries/dpdk/pools/internal.h"
#include "analyzers/model/calls/terms.h"
#include "base/text.h"

/* Spares most chains the search for the pools. Their elements are in hugepages, or in a mapping of their own. */
static bool may_be_element(struct process *process, const struct object *object)
{
	if (object->has_block)
		return object->block.is_hugepage && object->block.start != object->address;
	return object->address % WORD == 0 && !module_at(process->modules, object->address);
}

static const struct type *type_by_contents(struct process *process, const struct object *object)
{
	struct element element;

	if (pool_has_signature(process, object->address))
		return &rte_mempool_type;
	if (ring_has_signature(process, object->address))
		return &rte_ring_type;
	if (may_be_element(process, object) && element_at(pools_of(process), object->address, &element))
		return element_type(&element);
	return NULL;
}

static bool shows_its_contents(struct process *process, const struct object *object)
{
	if (object->has_block && object->block.is_hugepage && object->block.state == BLOCK_FREE)
		return false;
	return memory_probe(process->dump, object->address) == MEMORY_DUMPED;
}

void step_take_data_path_type(struct process *process, struct step *step)
{
	if (step->type_name || !step->object || step->link->origin == ORIGIN_CONSTANT)
		return;
	if (shows_its_contents(process, step->object))
		step_set_type(process, step, type_by_contents(process, step->object), CONFIRMED);
	else
		step_set_type(process, step, type_by_members_used(process, step->link), LIKELY);
}

/*
 * Whether the mbuf may have been freed after `child` was read from it. In `flow = m->flow; rte_pktmbuf_free(m);
 * flow->count++`, it was live when it was read. Any call may free it, and inline code that does reads its pool.
 */
static bool may_be_freed_since(struct process *process, const struct link *child)
{
	const struct sighting *origin = &child->sightings.items[child->sightings.count - 1];
	const struct activation *activation = origin->activation;

	if (child->changed)
		return true;
	if (!term_is(origin->term, NODE_LOAD))
		return false;
	EACH (instruction, &activation->function->graph.instructions) {
		if (instruction->address <= origin->term.node->pc ||
		    instruction->address + instruction->length > activation->pc)
			continue;
		if (instruction->flow == FLOW_CALL || reads_pool_member(process, instruction))
			return true;
	}
	return false;
}

static void note_unseen(struct process *process, const struct step *step)
{
	const char *unchecked = "whether it is live, and what it holds";

	if (step->type == &rte_mbuf_type)
		unchecked = "whether it is free, was freed twice, or was overrun";
	gap_add(process->dump->gaps, "not-dumped", "Set /proc/PID/coredump_filter to 0x7b before the next crash.",
	        PHRASE(process->arena,
	               "The chain reached the {type} at {address}, in hugepages that are not in this core. It could "
	               "not be checked {}.",
	               as_word(step->type->name), as_address(step->object->address), as_word(unchecked)));
}

bool type_is_of_data_path(const struct type *type)
{
	return type == &rte_mbuf_type || type == &rte_mempool_type || type == &rte_ring_type;
}

/*
 * A loop over segments keeps each in the register of the one before. Where that is lost, the chain seems to lead from a
 * bad pointer to itself, though nothing can have been read through it.
 */
static void cut_loop_over_segments(struct path *path)
{
	const struct step *first = path->items;

	if (path->count < 2 || first->type != &rte_mbuf_type || !first->object || !first[1].object)
		return;
	if (first->object->state != OBJECT_WILD && first->object->state != OBJECT_NULL)
		return;
	if (first[1].object->address == first->object->address)
		path->count = 1;
}

/* NULL among a driver's own data is a slot that it has emptied, as it does when its port stops. That is no mbuf. */
static bool is_emptied_slot(const struct path *path, const struct step *step)
{
	if (step->type != &rte_mbuf_type || step->object->state != OBJECT_NULL)
		return false;
	for (const struct step *earlier = step; earlier > path->items; earlier--)
		if (earlier[-1].type)
			return !type_is_of_data_path(earlier[-1].type);
	return false;
}

void data_path_judge_steps(struct process *process, struct path *path)
{
	cut_loop_over_segments(path);
	EACH (step, path) {
		if (!type_is_of_data_path(step->type) || !step->object)
			continue;
		if (is_emptied_slot(path, step)) {
			step->type = NULL;
			step->object = object_examine(process, NULL, 0, NULL);
			continue;
		}
		if (step->object->state == OBJECT_UNREADABLE)
			note_unseen(process, step);
		if (step->type != &rte_mbuf_type || step->object->state != OBJECT_FREED)
			continue;
		if (step + 1 < path->items + path->count && step[1].link->origin == ORIGIN_MEMBER)
			step->was_live = may_be_freed_since(process, step[1].link);
	}
}
