/* One thread took a fatal event and waits for the next, and a watchdog ended the wait of the others. */
#include "analyzers/rules/async_error.h"
#include "analyzers/rules/watchdog.h"
#include "analyzers/threads/waits.h"
#include "base/search_limits.h"
#include "base/text.h"

#define MAX_READERS 256
#define MAX_FRAMES 8

/* A buffer that was never filled may hold anything, but an object counts the events that were acknowledged. */
static bool was_delivered(struct process *process, const struct async_event *event)
{
	const struct event_source *source = event->meaning->type->events;
	uint64_t count;

	for (size_t i = 0; source && i < MAX_EVENT_KINDS; i++) {
		const struct event_kind *kind = &source->kinds[i];

		if (kind->member && text_equal(kind->getter, "ibv_get_async_event"))
			return entry_read(process, event->element, kind->member, &count) && count > 0;
	}
	return false;
}

/* The last event of a thread that waits for the next. */
static bool find_last_event(struct process *process, const struct stack *stack, struct async_event *out)
{
	const struct wait *wait = wait_of(process, stack);
	struct activation *at = activation_create(&process->code, stack, wait->frame);

	for (; at && at->frame_index < wait->frame + MAX_FRAMES; at = activation_caller(at))
		if (!code_is_rdma(process, at->pc) && async_event_of(process, at, out))
			return true;
	return false;
}

static void check(const struct inquiry *inquiry, struct findings *findings)
{
	struct process *process = inquiry->process;
	struct async_event event;
	size_t readers = 0;

	if (!verbs_are_present(process))
		return;

	const struct phrase *watchdog = watchdog_in_words(process);

	if (!watchdog)
		return;
	EACH (thread, &process->dump->threads) {
		const struct stack *stack = stack_of(process, thread);
		enum wait_kind kind = wait_of(process, stack)->kind;

		if (kind != WAIT_DESCRIPTOR && kind != WAIT_POLL)
			continue;
		if (++readers > MAX_READERS) {
			search_limit_note(process->dump->gaps,
			                  PHRASE(process->arena, "Too many threads wait on descriptors to find the "
			                                         "last asynchronous event of each."));
			return;
		}
		if (!find_last_event(process, stack, &event) || !event.meaning->cause)
			continue;
		if (event.meaning->type && !was_delivered(process, &event))
			continue;

		struct finding *finding = finding_about_event(process, findings, &event, watchdog);

		finding_involve(process->arena, finding, tid_of(stack));
		ADD_EVIDENCE(process, finding,
		             "It is the last event that thread {thread} got, which now waits for the next.",
		             as_thread(tid_of(stack)));
		finding_limit(finding, LIKELY);
		/* Two small numbers are all that there is of an event about a port or the device. */
		if (!event.meaning->type)
			finding_limit(finding, POSSIBLE);
	}
}

const struct rule stuck_after_event_rule = {
	.class = "async-error",
	.check = check,
	.most_findings = 1,
};
