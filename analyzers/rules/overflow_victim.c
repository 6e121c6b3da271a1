/* An overflow has run into an RDMA object, and the program died of other damage that the same write did. */
#include "analyzers/libraries/verbs/verbs.h"
#include "analyzers/model/chains/producers.h"
#include "analyzers/model/judge/match.h"
#include "analyzers/model/store/store.h"
#include "analyzers/rules/allocator_calls.h"
#include "analyzers/rules/overflow.h"

/* The block whose damaged header the allocator has stumbled over. */
static bool block_behind_death_in_allocator(struct process *process, struct block *out)
{
	const struct heap_damage *damage = damage_behind_death(process);

	if (!damage || damage->freed_twice || damage->in_free_block)
		return false;
	return heap_block_at(process->heap, damage->block, out) && out->header_damaged;
}

/* An object's type is left in the objects that point to it, the history, the code that stored it, or its remains. */
static const struct type *type_before_overflow(struct process *process, uint64_t address)
{
	const struct entry *entry = entry_at(store_of(process, BUDGET_VERDICT), NULL, address);
	const struct type *recorded = recorded_type_at(process, address);

	if (entry && entry->state == ENTRY_DAMAGED)
		return entry->type;
	if (recorded && !life_of(process, recorded, address).destroyed)
		return recorded;

	const struct api *producer = producer_of_stored(process, suspects_of(process)->calls->innermost, address);

	if (producer)
		return producer->result;
	return type_of_remains(process, address);
}

/* NULL unless the block begins with an object whose own members are damaged too. */
static const struct object *victim_in(struct process *process, const struct block *block)
{
	for (uint64_t lead = 0; lead <= MAX_LEAD; lead += WORD) {
		const struct type *type = type_before_overflow(process, block->start + lead);

		if (!type_is_handle(type) || lead > type->lead)
			continue;

		const struct object *object = object_examine(process, type, block->start + lead, NULL);

		if (object->state == OBJECT_DAMAGED && object->defects.count)
			return object;
	}
	return NULL;
}

static void explain(struct process *process, struct findings *findings, const struct object *victim,
                    bool is_in_allocator)
{
	struct finding *finding = finding_add(process->arena, findings, LIKELY, ROLE_CAUSE);
	const struct suspect *suspect = suspect_behind_fault(process);
	const struct defect *defect = victim->defects.items;
	int tid = tid_of(process->fault.stack);

	finding_set_object(finding, victim->type, victim->address);
	finding_involve(process->arena, finding, tid);
	if (suspect)
		finding_explain(process->arena, finding, suspect);
	finding->title = PHRASE(process->arena, "{type} overwritten", as_type(victim->type));
	ADD_SUMMARY(process, finding, "The {type} at {address} is damaged, and so is its heap header.",
	            as_type(victim->type), as_address(victim->address));
	ADD_EVIDENCE(process, finding, "Its member {member} is {value}, and should be {}.", as_symbol(defect->member),
	             as_address(defect->value), as_phrase(defect->expected));
	overflow_describe(process, finding, &victim->block);
	if (is_in_allocator)
		ADD_SUMMARY(process, finding, "Thread {thread} then died in the allocator.", as_thread(tid));
	else
		ADD_SUMMARY(process, finding, "Thread {thread} followed a pointer that the same write had covered.",
		            as_thread(tid));
}

static void check(const struct inquiry *inquiry, struct findings *findings)
{
	struct process *process = inquiry->process;
	struct block block;

	if (!fault_is_own(&process->fault) || !verbs_are_present(process))
		return;

	bool is_in_allocator = block_behind_death_in_allocator(process, &block);

	if (!is_in_allocator && !overrun_block_behind_fault(process, &block))
		return;

	const struct object *victim = victim_in(process, &block);

	if (victim)
		explain(process, findings, victim, is_in_allocator);
}

const struct rule overflow_victim_rule = {
	.class = "overwritten",
	.place_is_chance = true,
	.check = check,
};
