/* The fault came through freed memory of the program's own, with no RDMA object on the way. */
#include "analyzers/model/library.h"
#include "analyzers/rules/allocator_calls.h"
#include "analyzers/rules/use_after_free.h"

/* Whether the pointer that was read from the block is one that only free() writes. The block was free by then. */
static bool read_free_mark(struct process *process, const struct path *path)
{
	const struct step *next = path->first_bad + 1;

	return next < path->items + path->count && link_is_free_mark(process, next->link);
}

static bool faulted_in_library(struct process *process)
{
	const struct fault *fault = &process->fault;

	return allocator_call(process) || code_is_rdma(process, fault->stack->frames.items[fault->frame].pc);
}

static void check(const struct inquiry *inquiry, struct findings *findings)
{
	struct process *process = inquiry->process;
	const struct path *path = &suspects_of(process)->path;
	const struct step *bad = path->first_bad;

	if (!bad || bad->type || bad->object->state != OBJECT_FREED || !bad->object->has_block)
		return;
	if (suspect_behind_fault(process) || faulted_in_library(process))
		return;

	struct finding *finding = finding_about_freed(process, findings, suspect_at_fault(process, bad));

	if (!read_free_mark(process, path))
		finding_limit(finding, LIKELY);
}

const struct rule own_memory_rule = {
	.class = "use-after-free",
	.check = check,
};
