/* The bad pointer was read from a stack frame that had returned, as a lambda's is that captured by reference. */
#include <elf.h>

#include "analyzers/process/places.h"
#include "analyzers/rules/routes.h"

/* A stack that the program made itself, as for a coroutine, may have live memory below it in the same mapping. */
static bool runs_on_own_stack(const struct dump *dump, const struct thread *thread)
{
	const struct segment *segment = dump_segment_at(dump, thread->registers[dump->arch->sp]);
	uint64_t top = thread->thread_pointer;

	if (thread->tid == dump->pid && !dump_auxv(dump, AT_RANDOM, &top))
		return false;
	return segment == dump_segment_at(dump, top);
}

/* The thread in whose stack the object lies, below all of its frames; or NULL. */
static const struct thread *owner_of_dead_frame(const struct dump *dump, const struct step *step)
{
	const struct object *object = step->object;

	if (!object || object->has_block || step[1].link->origin != ORIGIN_MEMBER || !step[1].link->has_address)
		return NULL;

	const struct thread *owner = place_stack_owner(dump, step[1].link->address);

	if (!owner || step[1].link->address + RED_ZONE >= owner->registers[dump->arch->sp])
		return NULL;
	if (!runs_on_own_stack(dump, owner))
		return NULL;
	return owner;
}

static void explain(struct process *process, struct findings *findings, const struct step *step,
                    const struct thread *owner)
{
	const struct suspect *suspect = suspect_at_fault(process, step);
	const struct suspect *victim = suspect_behind_fault(process);
	/* The frame may have returned only after the pointer was read from it. */
	struct finding *finding = finding_add(process->arena, findings, LIKELY, ROLE_CAUSE);

	finding_set_step(finding, step);
	finding_blame(finding, step);
	finding_involve(process->arena, finding, tid_of(suspect->stack));
	finding_involve(process->arena, finding, owner->tid);
	if (victim)
		finding_explain(process->arena, finding, victim);
	if (victim && victim->api)
		finding->site = victim->api->name;
	finding->variety = "dead-frame";
	finding->title = PHRASE(process->arena, "Use of a stack frame that had returned");
	ADD_SUMMARY(process, finding,
	            "Thread {thread} read a pointer from {address}. That is on the stack of thread {owner}, in a frame "
	            "that has returned.",
	            as_thread(tid_of(suspect->stack)), as_address(step[1].link->address), as_thread(owner->tid));
	ADD_ADVICE(
		process, finding,
		"Look for a lambda that captures by reference, or the address of a local variable that is given to a "
		"thread or kept as a wr_id. Copy the value, or wait for its user before returning.");
	explain_route(process, finding, suspect);
}

static void check(const struct inquiry *inquiry, struct findings *findings)
{
	struct process *process = inquiry->process;
	const struct path *path = &suspects_of(process)->path;

	if (!path->first_bad)
		return;
	for (const struct step *step = path->items; step < path->first_bad; step++) {
		const struct thread *owner = owner_of_dead_frame(process->dump, step);

		if (!owner || step_is_handle(step))
			continue;
		explain(process, findings, step, owner);
		return;
	}
}

const struct rule dead_frame_rule = {
	.class = "use-after-free",
	.check = check,
};
