/* The allocator's own data is damaged, and no RDMA object accounts for it. */
#include "analyzers/libraries/verbs/verbs.h"
#include "analyzers/model/store/store.h"
#include "analyzers/rules/allocator_calls.h"
#include "analyzers/rules/overflow.h"
#include "analyzers/rules/text_clues.h"
#include "base/runtime.h"

/* What points to the heap. Any one but `call` is enough. */
struct clues {
	bool complained;                  /* glibc aborted with one of its allocator's messages */
	const char *call;                 /* of the allocator, that the thread was in; or NULL */
	const struct heap_damage *damage; /* or NULL */
	bool has_overrun;                 /* outside the allocator, only a pointer that an overflow left counts */
	struct block overrun;
	uint64_t unmapped; /* the pointer whose header free() could not read; or 0 */
};

static struct clues gather_clues(struct process *process)
{
	struct clues clues = {
		.complained = complaint_of(process->fault.message) & COMPLAINT_ALLOCATOR,
		.unmapped = unmapped_pointer_given_to_free(process),
	};

	clues.has_overrun = overrun_block_behind_fault(process, &clues.overrun);
	/* An abort with another message, or with none, has a reason of its own. */
	if ((clues.complained || process->fault.kind != FAULT_ABORT) && allocator_call(process))
		clues.call = activation_name(allocator_call(process));
	clues.damage = damage_behind_death(process);
	return clues;
}

static void explain_death(struct process *process, struct finding *finding, const struct clues *clues)
{
	const char *message = process->fault.message;
	struct datum thread = as_thread(tid_of(process->fault.stack));

	if (clues->complained && clues->call)
		ADD_SUMMARY(process, finding, "glibc stopped thread {thread} in {function}: \"{message}\".", thread,
		            as_symbol(clues->call), as_message(message));
	else if (clues->complained)
		ADD_SUMMARY(process, finding, "glibc stopped thread {thread} in the allocator: \"{message}\".", thread,
		            as_message(message));
	else if (clues->damage)
		ADD_SUMMARY(process, finding, "Thread {thread} crashed in {function}.", thread, as_symbol(clues->call));
	else if (clues->has_overrun)
		ADD_SUMMARY(
			process, finding,
			"Thread {thread} followed a pointer that was overwritten along with the header of the block "
			"at {block}.",
			thread, as_address(clues->overrun.start));
	else
		ADD_SUMMARY(
			process, finding,
			"Thread {thread} gave {block} to free(), and nothing is mapped there. free() unmaps a large "
			"block, so this is what a second free of one does.",
			thread, as_address(clues->unmapped));
}

static void explain_damage(struct process *process, struct finding *finding, const struct heap_damage *damage)
{
	struct block block;

	ADD_EVIDENCE(process, finding, "In the heap, {}.", as_phrase(damage->description));
	if (damage->freed_twice) {
		finding->variety = "freed-twice";
		ADD_SUMMARY(process, finding, "The block at {block} was freed twice.", as_address(damage->block));
	} else if (damage->in_free_block) {
		finding->variety = "written-after-free";
		ADD_SUMMARY(process, finding, "The block at {block} was written to after it was freed.",
		            as_address(damage->block));
	} else if (heap_block_at(process->heap, damage->block, &block)) {
		ADD_SUMMARY(process, finding, "The header of the block at {block} is damaged.",
		            as_address(damage->block));
		overflow_describe(process, finding, &block);
	}
}

/* A provider's struct may begin before the public one, so that free() refuses the handle. */
static void explain_freed_handle(struct process *process, struct finding *finding, const struct entry *entry)
{
	finding_set_object(finding, entry->type, entry->address);
	finding_limit(finding, entry->grade);
	finding->variety = "wrong-free";
	finding->title = PHRASE(process->arena, "{type} given to free() or delete", as_type(entry->type));
	ADD_SUMMARY(process, finding, "The pointer is the {type} at {address}, which only its library may free.",
	            as_type(entry->type), as_address(entry->address));
	ADD_ADVICE(process, finding,
	           "Release the {type} with the call that undoes {creator}. A smart pointer needs that as its deleter.",
	           as_type(entry->type), as_word(entry->type->creator));
}

/* The pointer that free() refused, unless the damage that is known lies in another block. */
static void name_block(struct process *process, struct finding *finding, const struct clues *clues)
{
	const struct heap_damage *damage = clues->damage;
	uint64_t pointer;

	/* Other damage is in the allocator's own tables, and does not show which block it came from. */
	if (damage && (damage->freed_twice || damage->in_free_block || damage->address < damage->block))
		finding_set_object(finding, NULL, damage->block);
	if (!damage && clues->unmapped)
		finding_set_object(finding, NULL, clues->unmapped);
	if (damage || !refused_pointer(process, &pointer))
		return;
	finding_set_object(finding, NULL, pointer);
	if (!verbs_are_present(process))
		return;

	const struct entry *entry = entry_at(store_of(process, BUDGET_VERDICT), NULL, pointer);

	if (entry_is_usable(entry) && entry->is_in_use && entry->block_start != pointer)
		explain_freed_handle(process, finding, entry);
}

/* An object that was destroyed before, and whose memory is in use again, can look sound. */
static bool may_be_second_destroy(struct process *process, const struct clues *clues)
{
	const struct call *call = calls_outermost(suspects_of(process)->calls);

	if (clues->damage && !clues->damage->freed_twice)
		return false;
	return call && call->api->role == API_DESTROYS;
}

static void check(const struct inquiry *inquiry, struct findings *findings)
{
	struct process *process = inquiry->process;

	if (!fault_is_own(&process->fault))
		return;

	struct clues clues = gather_clues(process);

	if (!clues.complained && !clues.damage && !clues.has_overrun && !clues.unmapped)
		return;

	struct finding *finding = finding_add(process->arena, findings, LIKELY, ROLE_CAUSE);

	finding->title = PHRASE(process->arena, "Heap corruption");
	finding_involve(process->arena, finding, tid_of(process->fault.stack));
	/* With the bad pointer as its only clue, the finding falls if another rule has excused that pointer. */
	if (!clues.complained && !clues.damage)
		finding->about = suspect_behind_fault(process);
	/* What is cut off or stripped may show that the block is an RDMA object, which is a fault of another class. */
	if (clues.complained && !process->dump->truncated && !verbs_are_nameless(process) &&
	    !may_be_second_destroy(process, &clues))
		finding->confidence = CONFIRMED;
	if (clues.complained && (complaint_of(process->fault.message) & COMPLAINT_FREED_TWICE))
		finding->variety = "freed-twice";
	explain_death(process, finding, &clues);
	if (clues.damage)
		explain_damage(process, finding, clues.damage);
	else if (clues.has_overrun)
		overflow_describe(process, finding, &clues.overrun);
	name_block(process, finding, &clues);
	if (finding->advice.count == 0)
		ADD_ADVICE(process, finding,
		           "The bad write or free came earlier, maybe on another thread. AddressSanitizer or Valgrind "
		           "stops there.");
}

static void check_text(const struct inquiry *inquiry, struct findings *findings)
{
	const struct pasted *text = inquiry->text;

	if (!text_shows_heap_complaint(text))
		return;

	struct finding *finding = finding_add(text->arena, findings, POSSIBLE, ROLE_CAUSE);

	finding->title = PHRASE(text->arena, "glibc found its heap damaged");
	ADD_SUMMARY(text, finding,
	            "glibc aborted inside malloc or free. The write or free that did the damage came earlier, and is "
	            "not in this stack.");
}

const struct rule heap_corruption_rule = {
	.class = "heap-corruption",
	.place_is_chance = true,
	.check = check,
	.check_text = check_text,
};
