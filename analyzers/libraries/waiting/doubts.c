#include "analyzers/libraries/waiting/doubts.h"

#include "analyzers/libraries/waiting/company.h"
#include "analyzers/libraries/waiting/losses.h"
#include "analyzers/model/calls/activity.h"
#include "analyzers/threads/waits.h"

/* A call that came to its mutex through a bad pointer sleeps on whatever lies there. */
static const struct phrase *doubt_about_locks(struct process *process)
{
	EACH (use, &activity_of(process)->uses) {
		const struct wait *wait = wait_of(process, use->stack);

		if (use->is_ahead || wait->kind != WAIT_MUTEX || !wait_is_blocked(wait) || wait->is_held)
			continue;
		return PHRASE(process->arena,
		              "Thread {thread} sleeps in {call} on a mutex at {lock} that shows no holder. A damaged "
		              "pointer may have led there.",
		              as_thread(use->stack->thread->tid), as_word(use->call->api->name),
		              as_address(wait->word));
	}
	return NULL;
}

static const struct qp_work *first_failed_qp(struct process *process, const struct waiter *waiter)
{
	struct feeds feeds = feeds_of(process, waiter);

	EACH (feed, &feeds)
		if (feed->work->error)
			return feed->work;
	return NULL;
}

/*
 * A thread that waits for each of its QPs looks like one that waits for any. A server that has a thread for new clients
 * is taken to do the latter.
 */
static const struct phrase *doubt_about_failed_qps(struct process *process)
{
	EACH (waiter, waiters_of(process)) {
		if (company_of(process, waiter).serving)
			continue;

		const struct qp_work *failed = first_failed_qp(process, waiter);

		if (!failed || waiter_movement(process, waiter) == MOVEMENT_SOME)
			continue;
		return PHRASE(
			process->arena,
			"QP {qp_number} ({}) is in the error state, and completes where thread {thread} waits. The "
			"dump does not show whether the thread needs it.",
			as_count(failed->number), as_code(failed->number), as_thread(waiter->stack->thread->tid));
	}
	return NULL;
}

const struct phrase *doubt_about_waits(struct process *process)
{
	if (!process_may_be_waiting(process))
		return NULL;

	const struct phrase *doubt = doubt_about_locks(process);

	if (!doubt)
		doubt = doubt_about_failed_qps(process);
	if (!doubt)
		doubt = doubt_about_losses(process);
	return doubt;
}
