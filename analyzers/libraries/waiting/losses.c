#include "analyzers/libraries/waiting/losses.h"

#include <infiniband/verbs.h>

#include "analyzers/libraries/rdmacm/connections.h"
#include "analyzers/libraries/rdmacm/rdmacm.h"
#include "analyzers/libraries/verbs/regions.h"
#include "analyzers/libraries/verbs/statuses.h"
#include "analyzers/model/history/history.h"
#include "analyzers/model/store/dangling.h"

struct losses {
	bool is_known;
	const struct entry *region;        /* the first, or NULL */
	const struct entry *pooled_region; /* one that only a pool points to, which is too little to blame it */
	const struct entry *id;
	struct map ids_by_qp;
};

static const struct obstacle none;

bool any_is_usable(struct process *process, const struct type *type)
{
	EACH (entry, &store_of(process, BUDGET_VERDICT)->entries)
		if (entry_is_usable_as(*entry, type))
			return true;
	return false;
}

/* As the program has it. rdma_disconnect() and any other orderly end set the error state. */
static bool is_connected(struct process *process, const struct entry *qp)
{
	uint64_t state;

	return entry_read(process, qp, "state", &state) && (state == IBV_QPS_RTR || state == IBV_QPS_RTS);
}

static const struct entry *first_connected_qp(struct process *process)
{
	EACH (entry, &store_of(process, BUDGET_VERDICT)->entries)
		if (entry_is_usable_as(*entry, &ibv_qp_type) && is_connected(process, *entry))
			return *entry;
	return NULL;
}

/* A program that has freed the buffer too, or has registered it again, knew what it was doing. */
static bool is_left_bare(struct process *process, uint64_t buffer)
{
	struct block block;

	if (region_covering(process, buffer))
		return false;
	return !heap_block_at(process->heap, buffer, &block) || block.state != BLOCK_FREE;
}

static bool buffer_is_left_bare(struct process *process, const struct entry *mr)
{
	uint64_t buffer;

	return entry_read(process, mr, "addr", &buffer) && is_left_bare(process, buffer);
}

/* The last MR that the recorder saw go, or an empty life. */
static struct life life_of_last_region(struct process *process, const struct history *history)
{
	for (size_t i = history->records.count; i > 0; i--) {
		const struct record *record = history->records.items[i - 1];

		if (record_action(record) == ACTION_DESTROYS && record_kind(record) == RECORDED_MR)
			return life_of(process, &ibv_mr_type, record->object);
	}
	return (struct life){0};
}

/*
 * An MR whose memory is in use again has no remains. It is taken for lost only if the connection was set up with it,
 * and so is no MR of one transfer. NULL otherwise. Unlike one found by its remains, the entry has `is_in_use` set.
 */
static const struct entry *recorded_lost_region(struct process *process)
{
	const struct history *history = history_of(process);
	const struct entry *qp = first_connected_qp(process);

	if (!history || !qp)
		return NULL;

	const struct record *connected = life_of(process, &ibv_qp_type, qp->address).connected;
	struct life region = life_of_last_region(process, history);

	if (!connected || !region.created || !region.destroyed || region.created->detail != DETAIL_REGION)
		return NULL;
	if (region.created->sequence > connected->sequence || region.destroyed->sequence < connected->sequence)
		return NULL;

	struct block block;

	/* In free memory the search for pointers has the last word. */
	if (!heap_block_at(process->heap, region.destroyed->object, &block) || block.state != BLOCK_IN_USE)
		return NULL;
	if (!is_left_bare(process, region.created->values[0]))
		return NULL;

	struct entry *entry = ARENA_NEW(process->arena, struct entry);

	*entry = (struct entry){.type = &ibv_mr_type,
	                        .address = region.destroyed->object,
	                        .state = ENTRY_FREED,
	                        .grade = LIKELY,
	                        .freed_by = (int)region.destroyed->tid,
	                        .is_in_use = true,
	                        .number = -1};
	return entry;
}

static void note_loss(struct process *process, struct losses *losses, const struct entry *entry)
{
	uint64_t qp;

	if (entry->type == &ibv_mr_type && !losses->region && buffer_is_left_bare(process, entry))
		losses->region = entry;
	if (entry->type != &rdma_cm_id_type)
		return;
	if (!losses->id)
		losses->id = entry;
	if (entry_read(process, entry, "qp", &qp) && qp)
		map_put(process->arena, &losses->ids_by_qp, qp, (void *)entry);
}

static const struct losses *losses_of(struct process *process)
{
	struct losses *losses = PROCESS_CACHE(process, struct losses);

	if (losses->is_known)
		return losses;
	losses->is_known = true;

	const struct dangling *dangling = dangling_of(process);
	bool has_regions = any_is_usable(process, &ibv_mr_type);

	EACH (entry, &dangling->kept)
		note_loss(process, losses, *entry);
	EACH (entry, &dangling->pooled) {
		if ((*entry)->type != &ibv_mr_type || !has_regions)
			note_loss(process, losses, *entry);
		else if (!losses->pooled_region && buffer_is_left_bare(process, *entry))
			losses->pooled_region = *entry;
	}
	/* Each MR that a function made for one transfer leaves its address on the stack. */
	EACH (entry, &dangling->on_stack)
		if ((*entry)->type != &ibv_mr_type || !has_regions)
			note_loss(process, losses, *entry);
	if (!losses->region && !has_regions)
		losses->region = recorded_lost_region(process);
	return losses;
}

struct obstacle obstacle_of_lost_id(struct process *process, const struct qp_work *work)
{
	if (!is_connected(process, work->qp) || id_of_qp(process, work->qp->address))
		return none;

	const struct entry *id = map_get(&losses_of(process)->ids_by_qp, work->qp->address);

	if (!id)
		return none;
	return (struct obstacle){.kind = OBSTACLE_ID_GONE, .object = id, .witness = work->qp, .is_abnormal = true};
}

/* rxe reports a receive with a bad key as a bad operation. */
static bool may_be_bad_key(const struct status *status)
{
	return status && (status->value == IBV_WC_LOC_PROT_ERR || status->value == IBV_WC_LOC_QP_OP_ERR);
}

struct obstacle obstacle_of_lost_region(struct process *process, const struct qp_work *work)
{
	if (!is_connected(process, work->qp))
		return none;

	const struct entry *region = losses_of(process)->region;

	if (!region && may_be_bad_key(work->status))
		region = losses_of(process)->pooled_region;
	if (!region)
		return none;
	return (struct obstacle){.kind = OBSTACLE_REGION_GONE,
	                         .object = region,
	                         .witness = work->qp,
	                         .is_abnormal = may_be_bad_key(work->status)};
}

struct obstacle obstacle_of_last_id(struct process *process)
{
	if (any_is_usable(process, &rdma_cm_id_type) || !losses_of(process)->id)
		return none;

	const struct entry *id = losses_of(process)->id;
	uint64_t address = 0;

	entry_read(process, id, "qp", &address);

	const struct entry *qp = entry_at(store_of(process, BUDGET_VERDICT), &ibv_qp_type, address);

	if (entry_is_usable(qp) && is_connected(process, qp))
		return obstacle_of_lost_id(process, qp_work_of(process, qp));
	return (struct obstacle){.kind = OBSTACLE_ID_GONE, .object = id};
}

static bool awaits_event_of_no_id(struct process *process)
{
	EACH (waiter, waiters_of(process))
		if (waiter->awaited == AWAITS_CONNECTION_EVENT)
			return !any_is_usable(process, &rdma_cm_id_type);
	return false;
}

const struct phrase *doubt_about_losses(struct process *process)
{
	struct arena *arena = process->arena;

	if (awaits_event_of_no_id(process))
		return PHRASE(arena, "A thread waits for a connection event, and there is no rdma_cm_id to get one.");
	if (!first_connected_qp(process))
		return NULL;

	const struct losses *losses = losses_of(process);
	const struct entry *lost = losses->region;

	if (!lost)
		lost = losses->pooled_region;
	if (!lost && !any_is_usable(process, &rdma_cm_id_type))
		lost = losses->id;
	if (lost && !lost->is_in_use)
		return PHRASE(arena, "The program still points to the {type} at {address}, which was {}.",
		              as_word(lost->type->name), as_address(lost->address), as_word(lost->type->destroyed));
	if (!any_is_usable(process, &ibv_mr_type))
		return PHRASE(arena, "A QP is connected, and there is no ibv_mr. It may have been deregistered.");
	if (!dangling_of(process)->is_complete)
		return PHRASE(arena, "Not all memory was searched for pointers to a destroyed ibv_mr or rdma_cm_id.");
	return NULL;
}
