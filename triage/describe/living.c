/* Who the process was in its job, and the connections by which `job` pairs it with the others. */
#include "analyzers/libraries/rdmacm/rdmacm.h"
#include "analyzers/libraries/verbs/devices.h"
#include "analyzers/libraries/verbs/work.h"
#include "analyzers/process/identity.h"
#include "base/text.h"
#include "triage/describe/describe.h"

struct survey_of_ends {
	struct process *process;
	const struct store *store;
	struct report_living *living;
	struct map cm_ids; /* from the address of a QP to the entry of its cm_id */
	struct map listed; /* the live_qps that an entry stood for */
};

static enum fate fate_of(const struct process *process)
{
	if (process->fault.kind == FAULT_SENT)
		return FATE_KILLED;
	if (process->dump->live)
		return process->dump->live->fate;
	return process->fault.kind == FAULT_NONE ? FATE_RUNNING : FATE_CRASHED;
}

void describe_identity(struct process *process, struct report *report)
{
	struct identity identity = process_identity_of(process->modules);

	report->living = (struct report_living){
		.host = identity.host,
		.job = identity.job,
		.test = identity.test,
		.has_rank = identity.rank != NO_RANK,
		.rank = identity.rank,
		.ranks = identity.ranks,
		.has_fate = process->dump->threads.count,
		.fate = fate_of(process),
		.live = process->dump->live,
	};
}

static struct report_connection connection_of(const struct live_qp *qp)
{
	struct report_connection end = {.sends = COUNT_UNKNOWN, .receives = COUNT_UNKNOWN, .unpolled = COUNT_UNKNOWN};

	if (!qp)
		return end;
	end.device = qp->device;
	end.type = qp->type;
	end.state = qp->state;
	end.qp_number = qp->number;
	end.peer = qp->peer;
	end.send_psn = qp->send_psn;
	end.receive_psn = qp->receive_psn;
	return end;
}

static const char *text_named(const struct fields *fields, const char *key)
{
	const struct field *field = field_named(fields, key);

	return field && field->kind == FIELD_TEXT ? field->text : NULL;
}

static void add_addresses(const struct survey_of_ends *survey, const struct entry *id, struct report_connection *end)
{
	struct fields fields = entry_fields(survey->process, survey->store, id);

	end->source = text_named(&fields, "source");
	end->destination = text_named(&fields, "destination");
}

/* NULL unless the member points to a usable object of that type. */
static const struct entry *linked(const struct survey_of_ends *survey, const struct entry *entry, const char *member,
                                  const struct type *type)
{
	uint64_t address = 0;

	entry_read(survey->process, entry, member, &address);

	const struct entry *found = address ? entry_at(survey->store, type, address) : NULL;

	return entry_is_usable(found) ? found : NULL;
}

static void add_queues(const struct survey_of_ends *survey, const struct entry *qp, struct report_connection *end)
{
	const struct entry *cq = linked(survey, qp, "recv_cq", &ibv_cq_type);
	const struct qp_work *work = qp_work_of(survey->process, qp);

	if (work->sends.has_outstanding)
		end->sends = (int64_t)work->sends.outstanding;
	if (work->sends.requests.count)
		end->opcode = work->sends.requests.items[work->sends.requests.count - 1].opcode;
	if (work->receives.has_outstanding)
		end->receives = (int64_t)work->receives.outstanding;
	if (cq && cq_work_of(survey->process, cq)->is_known)
		end->unpolled = (int64_t)cq_work_of(survey->process, cq)->unpolled;
}

/* Its PSNs are those that the two ends began with, which pair them as well as the kernel's current ones do. */
static void add_recorded_peer(struct process *process, const struct entry *qp, struct report_connection *end)
{
	struct life life = life_of(process, qp->type, qp->address);
	struct recorded_peer peer = peer_in_life(&life);

	end->peer = peer.qp_number;
	end->send_psn = peer.first_send_psn;
	end->receive_psn = peer.first_receive_psn;
}

static void add_qp(struct survey_of_ends *survey, const struct entry *qp)
{
	struct process *process = survey->process;
	const struct entry *id = map_get(&survey->cm_ids, qp->address);
	uint64_t number;

	if (!id && !process->dump->live && !history_of(process))
		return;
	if (!entry_read(process, qp, "qp_num", &number))
		return;

	const char *device = qp->root ? context_device_name(process, qp->root->address) : NULL;
	const struct live_qp *known = live_qp(process->dump->live, device, (uint32_t)number);
	struct report_connection end = connection_of(known);

	end.qp_number = (uint32_t)number;
	if (device)
		end.device = device;
	if (id)
		add_addresses(survey, id, &end);
	if (!end.peer)
		add_recorded_peer(process, qp, &end);
	if (!end.peer && !end.destination)
		return;
	if (known)
		map_put(process->arena, &survey->listed, (uintptr_t)known, survey);
	add_queues(survey, qp, &end);
	LIST_PUSH(process->arena, &survey->living->connections, end);
}

/* One with a QP is listed with that. */
static void add_cm_id(struct survey_of_ends *survey, struct entry *id)
{
	const struct entry *qp = linked(survey, id, "qp", &ibv_qp_type);
	struct report_connection end = connection_of(NULL);

	if (qp) {
		map_put(survey->process->arena, &survey->cm_ids, qp->address, id);
		return;
	}
	add_addresses(survey, id, &end);
	if (end.destination)
		LIST_PUSH(survey->process->arena, &survey->living->connections, end);
}

/* Those that the store lacks: it met a bound, or the program drives them itself. */
static void add_kernel_qps(const struct survey_of_ends *survey)
{
	EACH (qp, &survey->process->dump->live->qps)
		if (qp->peer && !qp->owner_is_unknown && !map_get(&survey->listed, (uintptr_t)qp))
			LIST_PUSH(survey->process->arena, &survey->living->connections, connection_of(qp));
}

void describe_connections(struct process *process, struct report *report)
{
	bool is_in_a_job = report->living.has_rank || (process->dump->live && process->dump->live->qps.count);
	struct survey_of_ends survey = {
		.process = process,
		.store = store_of(process, is_in_a_job ? BUDGET_VERDICT : BUDGET_GLANCE),
		.living = &report->living,
	};

	EACH (entry, &survey.store->entries)
		if (entry_is_usable_as(*entry, &rdma_cm_id_type))
			add_cm_id(&survey, *entry);
	EACH (entry, &survey.store->entries)
		if (entry_is_usable_as(*entry, &ibv_qp_type))
			add_qp(&survey, *entry);
	if (process->dump->live)
		add_kernel_qps(&survey);
}
