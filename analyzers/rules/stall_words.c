#include "analyzers/rules/stall_words.h"

#include "analyzers/libraries/rdmacm/connections.h"
#include "analyzers/libraries/verbs/statuses.h"
#include "analyzers/rules/awaiting.h"
#include "analyzers/rules/writing.h"

static struct datum as_entry(struct process *process, const struct entry *entry)
{
	return as_phrase(PHRASE(process->arena, "{type} {address}", as_type(entry->type), as_address(entry->address)));
}

static void name_gone(struct process *process, struct finding *finding, const struct entry *gone)
{
	finding->title = PHRASE(process->arena, "Stalled: the {type} was {}", as_type(gone->type),
	                        as_word(gone->type->destroyed));
	finding->freed_by = gone->freed_by;
	if (gone->note)
		ADD_EVIDENCE(process, finding, "The {} is {}.", as_entry(process, gone), as_phrase(gone->note));
}

static void word_gone(struct process *process, struct finding *finding, const struct entry *gone)
{
	name_gone(process, finding, gone);
	ADD_ADVICE(process, finding,
	           "Stop or wake the threads that wait on an {} before it is {}: that call wakes nobody.",
	           as_type(gone->type), as_word(gone->type->destroyed));
}

static void word_parent_gone(struct process *process, struct finding *finding, const struct obstacle *obstacle)
{
	const struct entry *gone = obstacle->object;
	size_t orphans = 0;

	EACH (entry, &store_of(process, BUDGET_VERDICT)->entries)
		if (entry_is_usable(*entry))
			EACH (outlived, &(*entry)->outlived)
				orphans += *outlived == gone;
	word_gone(process, finding, gone);
	ADD_SUMMARY(process, finding,
	            "The {} was {} under {orphans} live object{}, such as {}, so no work completes there.",
	            as_entry(process, gone), as_word(gone->type->destroyed), as_count(orphans), as_plural(orphans),
	            as_entry(process, obstacle->witness));
}

static void add_connection(struct process *process, struct finding *finding, const struct entry *id)
{
	if (id && connection_state_of(process, id) == CONNECTION_UP)
		ADD_EVIDENCE(process, finding, "The kernel still has the connection of {} up.", as_entry(process, id));
}

static void word_queue_gone(struct process *process, struct finding *finding, const struct obstacle *obstacle)
{
	word_gone(process, finding, obstacle->object);
	ADD_SUMMARY(process, finding, "The {} was {}, and what was posted or awaited there went with it.",
	            as_entry(process, obstacle->object), as_word(obstacle->object->type->destroyed));
	if (obstacle->witness)
		ADD_EVIDENCE(process, finding, "The {} still names it as its QP.",
		             as_entry(process, obstacle->witness));
	add_connection(process, finding, obstacle->witness);
}

static void word_id_gone(struct process *process, struct finding *finding, const struct obstacle *obstacle)
{
	struct datum id = as_entry(process, obstacle->object);

	if (!obstacle->witness) {
		word_gone(process, finding, obstacle->object);
		ADD_SUMMARY(process, finding, "The {} was destroyed, and no other is left to get an event.", id);
		return;
	}
	name_gone(process, finding, obstacle->object);
	ADD_SUMMARY(process, finding,
	            "The {} was destroyed while {} was connected. That ends the connection at the peer, and tells this "
	            "side nothing.",
	            id, as_qp(process, qp_work_of(process, obstacle->witness)));
	ADD_ADVICE(process, finding, "Call rdma_disconnect and rdma_destroy_qp before rdma_destroy_id.");
}

static void word_region_gone(struct process *process, struct finding *finding, const struct obstacle *obstacle)
{
	const struct qp_work *work = qp_work_of(process, obstacle->witness);
	const char *ties = "The program still points to it and has its buffer";

	name_gone(process, finding, obstacle->object);
	if (obstacle->object->is_in_use)
		ties = "Its memory has been reused. The program has no other MR, still has its buffer";
	ADD_SUMMARY(
		process, finding,
		"The {} was deregistered. {}, and has not shut down {}. A request with its key fails, here or at the "
		"peer.",
		as_entry(process, obstacle->object), as_word(ties), as_qp(process, work));
	if (obstacle->is_abnormal)
		ADD_EVIDENCE(process, finding, "That QP failed with {} (status {status}).",
		             as_word(work->status->words), as_count(work->status->value));
	else
		ADD_SUMMARY(process, finding, "The dump does not show whether one has.");
	ADD_ADVICE(process, finding, "Deregister an MR only after its requests have completed, and the peer's too.");
}

static void word_unfed(struct process *process, struct finding *finding, const struct obstacle *obstacle)
{
	struct datum feeder = as_word(obstacle->object->type == &ibv_cq_type ? "QP" : "CQ");

	finding->title =
		PHRASE(process->arena, "Stalled: no {} uses the {type}", feeder, as_type(obstacle->object->type));
	ADD_SUMMARY(process, finding, "No {} uses the {}, so nothing can arrive there.", feeder,
	            as_entry(process, obstacle->object));
	ADD_ADVICE(process, finding, "Check whether its {} was destroyed, or was created with another {}.", feeder,
	           as_type(obstacle->object->type));
}

static void word_qp_error(struct process *process, struct finding *finding, const struct obstacle *obstacle)
{
	static const char *const witnesses[] = {
		[QP_ERROR_SET] = "Its ibv_qp has that state, so the program has set it or has asked for it.",
		[QP_ERROR_COMPLETED] = "Its last completion is an error, and nothing has succeeded on it since.",
		[QP_ERROR_IN_KERNEL] = "The kernel has it in that state, and the program's ibv_qp does not.",
	};
	const struct qp_work *work = qp_work_of(process, obstacle->object);

	finding->title = PHRASE(process->arena, "Stalled: {} is in the error state", as_qp(process, work));
	ADD_SUMMARY(process, finding, "{} is in the error state, where it neither sends nor receives.",
	            as_qp(process, work));
	ADD_EVIDENCE(process, finding, "{}", as_word(witnesses[work->error]));
	add_connection(process, finding, obstacle->witness);
	if (work->status && !status_is_flush(work->status)) {
		ADD_EVIDENCE(process, finding, "It failed with {} (status {status}).", as_word(work->status->words),
		             as_count(work->status->value));
		ADD_ADVICE(process, finding, "{}", as_word(work->status->advice));
	}
	ADD_ADVICE(process, finding,
	           "Check the status of every completion, and end the wait on an error. Then reset or replace the QP.");
}

static void add_oldest_completion(struct process *process, struct finding *finding, const struct cq_work *work)
{
	const struct cqe *cqe = &work->oldest;

	if (cqe->status)
		ADD_EVIDENCE(process, finding, "The oldest is for QP {qp_number} ({}), and is an error: {}.",
		             as_count(cqe->qp_number), as_code(cqe->qp_number), as_word(cqe->status->words));
	else if (!cqe->notice && !cqe->side_is_unknown)
		ADD_EVIDENCE(process, finding, "The oldest is for a {direction} on QP {qp_number} ({}).",
		             as_word(cqe->is_send ? "send" : "receive"), as_count(cqe->qp_number),
		             as_code(cqe->qp_number));
}

static void advise_arming(struct process *process, struct finding *finding)
{
	ADD_ADVICE(
		process, finding,
		"After each event, call ibv_req_notify_cq and then poll until the CQ is empty, before sleeping again.");
}

static void word_unpolled(struct process *process, struct finding *finding, const struct obstacle *obstacle)
{
	const struct cq_work *work = cq_work_of(process, obstacle->object);

	finding->title = PHRASE(process->arena, "Stalled: a completion waits in the CQ, and no event announces it");
	ADD_SUMMARY(process, finding, "The {} holds {unpolled} completion{} that nobody has polled.",
	            as_entry(process, obstacle->object), as_count(work->unpolled), as_plural(work->unpolled));
	if (work->state.arming == ARMING_USED_UP)
		ADD_SUMMARY(process, finding, "It was not armed again after its last event.");
	if (work->state.arming == ARMING_UNTOUCHED)
		ADD_SUMMARY(process, finding, "Nothing shows that it was ever armed.");
	if (work->state.arming == ARMING_SOLICITED)
		ADD_SUMMARY(process, finding, "It is armed for solicited completions only.");
	add_oldest_completion(process, finding, work);
	advise_arming(process, finding);
}

static void word_not_armed(struct process *process, struct finding *finding, const struct obstacle *obstacle)
{
	finding->title = PHRASE(process->arena, "Stalled: the CQ is not armed");
	ADD_SUMMARY(process, finding,
	            "The {} was not armed again after its last event, so no completion will raise another.",
	            as_entry(process, obstacle->object));
	advise_arming(process, finding);
}

static void advise_other_cq(struct process *process, struct finding *finding)
{
	ADD_ADVICE(process, finding,
	           "Sends complete on the QP's send_cq and receives on its recv_cq. Wait on that one.");
}

static void word_wrong_cq(struct process *process, struct finding *finding, const struct obstacle *obstacle)
{
	const struct cq_work *work = cq_work_of(process, obstacle->object);

	finding->title = PHRASE(process->arena, "Stalled: the completion is in another CQ");
	ADD_SUMMARY(process, finding,
	            "No work is outstanding that completes there. The {} holds {unpolled} completion{}, and no thread "
	            "waits on it.",
	            as_entry(process, obstacle->object), as_count(work->unpolled), as_plural(work->unpolled));
	add_oldest_completion(process, finding, work);
	advise_other_cq(process, finding);
}

static void word_work_elsewhere(struct process *process, struct finding *finding, const struct obstacle *obstacle)
{
	const struct qp_work *work = qp_work_of(process, obstacle->object);

	finding->title = PHRASE(process->arena, "Stalled: the work completes on another CQ");
	ADD_SUMMARY(process, finding,
	            "No work is outstanding that completes there. {} has {} outstanding, which completes on {}.",
	            as_qp(process, work), as_newest_send(process, work), as_entry(process, obstacle->witness));
	advise_other_cq(process, finding);
}

static void word_queue_full(struct process *process, struct finding *finding, const struct obstacle *obstacle)
{
	const struct qp_work *work = qp_work_of(process, obstacle->object);

	finding->title = PHRASE(process->arena, "Stalled: the send queue is full of unsignalled sends");
	ADD_SUMMARY(process, finding,
	            "The send queue of {} is full with {sends} sends, none of them signalled. Only a completion frees "
	            "their slots, and none will come.",
	            as_qp(process, work), as_count(work->sends.outstanding));
	ADD_ADVICE(process, finding, "Set IBV_SEND_SIGNALED on at least one of every {} sends, and poll for it.",
	           as_count(work->sends.capacity));
}

static void word_unsignalled(struct process *process, struct finding *finding, const struct obstacle *obstacle)
{
	const struct qp_work *work = qp_work_of(process, obstacle->object);

	finding->title = PHRASE(process->arena, "Stalled: the send was not signalled");
	if (work->sends.outstanding == 0)
		ADD_SUMMARY(process, finding,
		            "No work is outstanding there. The last send on {} was posted without IBV_SEND_SIGNALED.",
		            as_qp(process, work));
	else
		ADD_SUMMARY(process, finding,
		            "The only work there is {sends} unsignalled send{} on {}, the last being {}. Such a send "
		            "gives no "
		            "completion.",
		            as_count(work->sends.outstanding), as_plural(work->sends.outstanding), as_qp(process, work),
		            as_newest_send(process, work));
	ADD_ADVICE(process, finding, "Set IBV_SEND_SIGNALED on the send that is waited for, or sq_sig_all on the QP.");
}

void word_obstacle(struct process *process, struct finding *finding, const struct obstacle *obstacle)
{
	static const struct {
		const char *site; /* part of the signature */
		void (*word)(struct process *process, struct finding *finding, const struct obstacle *obstacle);
	} wordings[OBSTACLE_KIND_COUNT] = {
		[OBSTACLE_PARENT_GONE] = {"destroyed", word_parent_gone},
		[OBSTACLE_QUEUE_GONE] = {"destroyed", word_queue_gone},
		[OBSTACLE_UNFED] = {"unused", word_unfed},
		[OBSTACLE_QP_ERROR] = {"error-state", word_qp_error},
		[OBSTACLE_UNPOLLED] = {"unpolled", word_unpolled},
		[OBSTACLE_NOT_ARMED] = {"not-armed", word_not_armed},
		[OBSTACLE_WRONG_CQ] = {"wrong-cq", word_wrong_cq},
		[OBSTACLE_WORK_ELSEWHERE] = {"wrong-cq", word_work_elsewhere},
		[OBSTACLE_QUEUE_FULL] = {"queue-full", word_queue_full},
		[OBSTACLE_UNSIGNALLED] = {"unsignalled", word_unsignalled},
		[OBSTACLE_ID_GONE] = {"destroyed", word_id_gone},
		[OBSTACLE_REGION_GONE] = {"destroyed", word_region_gone},
	};

	if (!wordings[obstacle->kind].word)
		return;
	if (obstacle->waiter)
		ADD_SUMMARY(process, finding, "{}.", as_phrase(waiter_in_words(process, obstacle->waiter)));
	wordings[obstacle->kind].word(process, finding, obstacle);
	finding->site = wordings[obstacle->kind].site;
}
