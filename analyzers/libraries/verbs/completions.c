/* Reads error completions, and joins what an ibv_wc says with what the ring of its CQ still holds. */
#include "analyzers/libraries/verbs/completions.h"

#include <sys/param.h>

#include "analyzers/libraries/verbs/queues.h"
#include "analyzers/libraries/verbs/regions.h"

#define MAX_BATCH 1024
#define MAX_CQES_READ 512

/* An error in a CQ's ring. */
struct ring_error {
	struct cqe cqe;
	uint64_t age; /* how many entries have come since */
};

struct ring_errors {
	LIST_MEMBERS(struct ring_error); /* newest first */
};

static const struct entries *all_entries(struct process *process)
{
	return &store_of(process, BUDGET_VERDICT)->entries;
}

static const struct entry *usable_cq_at(struct process *process, uint64_t address)
{
	const struct entry *cq = entry_at(store_of(process, BUDGET_VERDICT), &ibv_cq_type, address);

	if (!entry_is_usable(cq))
		return NULL;
	return cq;
}

static bool is_qp_numbered(struct process *process, const struct entry *entry, uint64_t number)
{
	uint64_t own;

	if (!entry_is_usable_as(entry, &ibv_qp_type))
		return false;
	return entry_read(process, entry, "qp_num", &own) && own == number;
}

/* Each device numbers its own QPs, so without a CQ to go by several may fit. The first is returned. */
static const struct entry *qp_numbered(struct process *process, uint64_t number, const struct entry *cq)
{
	const struct entries *entries = all_entries(process);

	EACH (entry, entries) {
		if (cq && (*entry)->root != cq->root)
			continue;
		if (is_qp_numbered(process, *entry, number))
			return *entry;
	}
	return NULL;
}

/* The errors among the last few hundred entries, unless the adapter has written over them. */
static struct ring_errors ring_errors(struct process *process, const struct entry *cq, enum ring_reach reach)
{
	const struct provider *provider = provider_of_entry(process, cq);
	struct ring_errors errors = {0};
	struct cqe cqe;

	if (!provider || !provider->queue_state || !provider->completion_at)
		return errors;

	struct queue_state state = provider->queue_state(process, cq, QUEUE_COMPLETION);
	uint64_t end = state.consumer;

	if (!state.slots)
		return errors;
	/* A program that polls the ring itself moves its index when it likes. */
	if (reach == ALL_WRITTEN || state.is_driven_by_program)
		cq_producer(process, cq, &state, &end);
	for (uint64_t age = 0; age < MIN(state.slots, MAX_CQES_READ); age++)
		if (provider->completion_at(process, cq, end - 1 - age, &cqe) && cqe.status)
			LIST_PUSH(process->arena, &errors, (struct ring_error){.cqe = cqe, .age = age});
	return errors;
}

/* Adds what an entry of the CQ's ring says to the completion. */
static void take_cqe(struct process *process, const struct entry *cq, const struct cqe *cqe,
                     struct completion *completion)
{
	completion->cq = cq;
	completion->cqe = cqe;
	completion->provider = provider_of_entry(process, cq);
	completion->qp_number = cqe->qp_number;
	completion->qp = qp_numbered(process, cqe->qp_number, cq);
	completion->has_vendor_error = true;
	completion->vendor_error = cqe->vendor_syndrome;
}

static bool may_be_source_of(const struct ring_error *error, const struct completion *completion)
{
	if (error->cqe.status != completion->status)
		return false;
	if (completion->wc)
		return error->cqe.qp_number == completion->qp_number;
	/* An extended CQ's current completion is the last that was polled. */
	return error->age == 0;
}

/* The newest error that is older than a flush, is on the same QP, and is no flush itself; or NULL. */
static const struct cqe *root_of_flush(const struct ring_errors *errors, const struct ring_error *flush)
{
	for (const struct ring_error *error = flush + 1; error < errors->items + errors->count; error++)
		if (error->cqe.qp_number == flush->cqe.qp_number && !status_is_flush(error->cqe.status))
			return &error->cqe;
	return NULL;
}

/* Takes the newest entry of the ring that fits what is known of the completion. False if none does. */
static bool join_ring(struct process *process, const struct entry *cq, struct completion *completion)
{
	struct ring_errors errors = ring_errors(process, cq, ONLY_POLLED);

	EACH (error, &errors) {
		if (!may_be_source_of(error, completion))
			continue;
		take_cqe(process, cq, &error->cqe, completion);
		if (status_is_flush(completion->status))
			completion->root = root_of_flush(&errors, error);
		return true;
	}
	return false;
}

/* The same for the CQ that a member of the QP points to. */
static bool join_ring_of(struct process *process, const struct entry *qp, const char *member,
                         struct completion *completion)
{
	uint64_t address;

	if (!entry_read(process, qp, member, &address))
		return false;

	const struct entry *cq = usable_cq_at(process, address);

	return cq && join_ring(process, cq, completion);
}

/* False unless the ibv_wc can be read, and has a number that a QP could have. */
static bool read_wc_head(struct process *process, uint64_t address, uint64_t *status, uint64_t *qp_number)
{
	const struct layout *layout = layout_public(process->layouts, "ibv_wc");

	if (!layout_read(process->dump, layout, address, "status", status))
		return false;
	if (!layout_read(process->dump, layout, address, "qp_num", qp_number))
		return false;
	return *qp_number != 0 && *qp_number <= MAX_QUEUE_NUMBER;
}

const struct entry *qp_of_wc(struct process *process, uint64_t address)
{
	const struct layout *layout = layout_public(process->layouts, "ibv_wc");
	uint64_t status;
	uint64_t qp_number;
	uint64_t opcode;

	if (address % WORD || !read_wc_head(process, address, &status, &qp_number))
		return NULL;
	if (status && !status_of(status))
		return NULL;
	/* An error leaves the opcode undefined. */
	if (!status && !(layout_read(process->dump, layout, address, "opcode", &opcode) &&
	                 layout_enumerator(process->layouts, "ibv_wc_opcode", (int64_t)opcode)))
		return NULL;
	return qp_numbered(process, qp_number, NULL);
}

/* Reads the members that the verbs specification defines for an error. False if it is no error. */
static bool read_failed_wc(struct process *process, uint64_t address, struct completion *out)
{
	const struct layout *layout = layout_public(process->layouts, "ibv_wc");
	uint64_t status;
	uint64_t qp_number;

	*out = (struct completion){.wc = address, .has_wr_id = true, .has_vendor_error = true};
	if (address % WORD || !read_wc_head(process, address, &status, &qp_number))
		return false;
	out->status = status_of(status);
	out->qp_number = (uint32_t)qp_number;
	if (!out->status)
		return false;
	return layout_read(process->dump, layout, address, "wr_id", &out->wr_id) &&
	       layout_read(process->dump, layout, address, "vendor_err", &out->vendor_error);
}

bool completion_in_wc(struct process *process, uint64_t address, struct completion *out)
{
	if (!read_failed_wc(process, address, out))
		return false;

	const struct entries *entries = all_entries(process);

	out->qp = qp_numbered(process, out->qp_number, NULL);
	EACH (qp, entries) {
		if (!is_qp_numbered(process, *qp, out->qp_number))
			continue;
		if (join_ring_of(process, *qp, "send_cq", out) || join_ring_of(process, *qp, "recv_cq", out))
			break;
	}
	return out->qp != NULL;
}

bool completion_in_array(struct process *process, uint64_t array, struct completion *out)
{
	uint64_t size = layout_public(process->layouts, "ibv_wc")->size;
	uint64_t status;
	uint64_t qp_number;

	for (uint64_t i = 0; i < MAX_BATCH; i++) {
		if (!read_wc_head(process, array + i * size, &status, &qp_number))
			return false;
		if (status)
			return completion_in_wc(process, array + i * size, out);
	}
	return false;
}

static bool completes_on(struct process *process, const struct entry *qp, const struct entry *cq)
{
	uint64_t send_cq;
	uint64_t recv_cq;

	if (!entry_read(process, qp, "send_cq", &send_cq) || !entry_read(process, qp, "recv_cq", &recv_cq))
		return false;
	return send_cq == cq->address || recv_cq == cq->address;
}

/* NULL if no QP uses the CQ, or if several do or may. */
static const struct entry *only_qp_of(struct process *process, const struct entry *cq)
{
	const struct entries *entries = all_entries(process);
	const struct entry *only = NULL;

	if (!store_of(process, BUDGET_VERDICT)->is_complete)
		return NULL;
	EACH (qp, entries) {
		if (!entry_is_usable_as(*qp, &ibv_qp_type) || !completes_on(process, *qp, cq))
			continue;
		if (only)
			return NULL;
		only = *qp;
	}
	return only;
}

/* Reads the current completion of an ibv_cq_ex. False if it is no error. */
static bool read_failed_cq(struct process *process, uint64_t address, struct completion *out)
{
	const struct layout *layout = layout_public(process->layouts, "ibv_cq_ex");
	uint64_t status;
	uint64_t start_poll;

	*out = (struct completion){.has_wr_id = true};
	if (!layout_read(process->dump, layout, address, "status", &status))
		return false;
	out->status = status_of(status);
	if (!out->status)
		return false;
	/* Where an extended CQ has its functions, a plain one has members of the provider's. */
	if (!layout_read(process->dump, layout, address, "start_poll", &start_poll))
		return false;
	if (!address_is_code(process->modules, start_poll))
		return false;
	return layout_read(process->dump, layout, address, "wr_id", &out->wr_id);
}

bool completion_in_cq(struct process *process, uint64_t address, struct completion *out)
{
	uint64_t qp_number;

	if (!read_failed_cq(process, address, out))
		return false;
	out->cq = usable_cq_at(process, address);
	if (!out->cq)
		return false;
	if (join_ring(process, out->cq, out))
		return true;
	out->qp = only_qp_of(process, out->cq);
	if (out->qp && entry_read(process, out->qp, "qp_num", &qp_number))
		out->qp_number = (uint32_t)qp_number;
	return true;
}

bool completion_in_any_cq(struct process *process, struct completion *out)
{
	const struct entries *entries = all_entries(process);
	struct completion completion;
	bool is_found = false;

	EACH (cq, entries) {
		if (!entry_is_usable_as(*cq, &ibv_cq_type) || !completion_in_cq(process, (*cq)->address, &completion))
			continue;
		if (is_found)
			return false;
		*out = completion;
		is_found = true;
	}
	return is_found;
}

/* The newest error that is no flush, if nothing but errors has come since; or NULL. */
static const struct cqe *unrecovered_error(struct process *process, const struct entry *cq, enum ring_reach reach)
{
	struct ring_errors errors = ring_errors(process, cq, reach);

	for (size_t i = 0; i < errors.count; i++) {
		if (errors.items[i].age != i)
			return NULL;
		if (!status_is_flush(errors.items[i].cqe.status))
			return &errors.items[i].cqe;
	}
	return NULL;
}

bool completion_in_any_ring(struct process *process, enum ring_reach reach, struct completion *out)
{
	const struct entries *entries = all_entries(process);

	EACH (cq, entries) {
		if (!entry_is_usable_as(*cq, &ibv_cq_type) && !(reach == ALL_WRITTEN && entry_is_own_cq(process, *cq)))
			continue;

		const struct cqe *cqe = unrecovered_error(process, *cq, reach);

		if (!cqe)
			continue;
		*out = (struct completion){.status = cqe->status};
		take_cqe(process, *cq, cqe, out);
		return true;
	}
	return false;
}

static const struct provider *provider_of_error_at(struct process *process, uint64_t address, struct cqe *out)
{
	EACH_PROVIDER (row) {
		const struct provider *provider = *row;

		if (provider->error_at && provider->error_at(process, address - address % provider->cqe_size, out))
			return provider;
	}
	return NULL;
}

static bool has_context_of(struct process *process, const struct provider *provider)
{
	EACH (entry, all_entries(process))
		if (entry_is_usable_as(*entry, &ibv_context_type) && provider_of_entry(process, *entry) == provider)
			return true;
	return false;
}

/* Looks for the entry among the CQ's errors, which also tells what led to a flush. */
static void join_cq(struct process *process, const struct entry *cq, struct completion *completion)
{
	struct ring_errors errors = ring_errors(process, cq, ALL_WRITTEN);

	take_cqe(process, cq, completion->cqe, completion);
	EACH (error, &errors)
		if (error->cqe.address == completion->cqe->address && status_is_flush(completion->status))
			completion->root = root_of_flush(&errors, error);
}

/* The CQ whose ring has the error CQE; or NULL. */
static const struct entry *cq_of_error(struct process *process, const struct cqe *cqe)
{
	const struct shared_region *ring = region_covering(process, cqe->address);

	if (ring && ring->owner->type == &ibv_cq_type)
		return ring->owner;
	EACH (cq, all_entries(process)) {
		if (!entry_is_own_cq(process, *cq))
			continue;

		struct ring_errors errors = ring_errors(process, *cq, ALL_WRITTEN);

		EACH (error, &errors)
			if (error->cqe.address == cqe->address)
				return *cq;
	}
	return NULL;
}

bool completion_in_cqe(struct process *process, uint64_t address, struct completion *out)
{
	struct cqe *cqe = ARENA_NEW(process->arena, struct cqe);
	const struct provider *provider = provider_of_error_at(process, address, cqe);

	if (!provider || !has_context_of(process, provider))
		return false;
	*out = (struct completion){
		.status = cqe->status,
		.has_vendor_error = true,
		.vendor_error = cqe->vendor_syndrome,
		.qp = qp_numbered(process, cqe->qp_number, NULL),
		.qp_number = cqe->qp_number,
		.cqe = cqe,
		.provider = provider,
	};

	const struct entry *cq = cq_of_error(process, cqe);

	if (cq)
		join_cq(process, cq, out);
	return true;
}

bool completion_was_recovered(struct process *process, const struct completion *completion)
{
	enum queue_kind kind = QUEUE_RECEIVE;

	if (!completion->qp)
		return true;
	if (completion->cqe->is_send)
		kind = QUEUE_SEND;

	/* A reset puts the indexes back to 0. */
	struct queue_state state = completion->provider->queue_state(process, completion->qp, kind);

	return state.has_producer && state.producer == 0;
}
