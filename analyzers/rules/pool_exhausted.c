/* A mempool ran dry. The finding says who has its elements. */
#include <stdlib.h>
#include <sys/param.h>

#include "analyzers/libraries/dpdk/pools/code.h"
#include "analyzers/model/calls/activity.h"
#include "analyzers/process/places.h"
#include "analyzers/rules/data_path.h"
#include "base/text.h"

/* An allocation in bulk takes all or nothing, so a pool that is too empty for one keeps a remainder. */
#define USUAL_BURST 32
#define HOLDINGS_SHOWN 4
/* The function that gave up, and those that it did so through: rte_panic, or a helper of its own. */
#define FRAMES_THAT_GIVE_UP 2
#define MAX_FRAMES 16

/* The thread that faulted, aborted or is ending the process, and the frame at which to look for the reason. */
struct death {
	const struct stack *stack;
	size_t frame;
};

static uint64_t least_supply(const struct pool *pool)
{
	return MAX(1, MIN(USUAL_BURST, pool->size / 8));
}

/* What a thread can take: the driver's, and its own cache. Other lcores' caches are out of its reach. */
static uint64_t supply_of(const struct pool *pool, int lcore)
{
	if (lcore == NO_LCORE || (size_t)lcore >= pool->caches.count)
		return pool->stored;
	return pool->stored + pool->caches.items[lcore].length;
}

static bool is_low(const struct pool *pool)
{
	return pool->is_counted && pool->chunks.count && pool->stored < least_supply(pool);
}

/* Whether some lcore that has used the pool cannot get a burst from it. */
static bool starves_some_lcore(const struct pool *pool)
{
	EACH (cache, &pool->caches)
		if (cache->was_used && pool->stored + cache->length < least_supply(pool))
			return true;
	return pool_free_count(pool) < least_supply(pool);
}

static int compare_holdings(const void *first, const void *second)
{
	const struct holding *a = first;
	const struct holding *b = second;

	return (a->count < b->count) - (a->count > b->count);
}

static void list_holdings(struct process *process, struct finding *finding, const struct pool_census *census)
{
	LIST(struct holding) holdings = {0};

	EACH (holding, &census->holdings)
		LIST_PUSH(process->arena, &holdings, *holding);
	if (holdings.count)
		qsort(holdings.items, holdings.count, sizeof(*holdings.items), compare_holdings);
	for (size_t i = 0; i < holdings.count && i < HOLDINGS_SHOWN; i++)
		ADD_EVIDENCE(process, finding, "{held} in {}.", as_count(holdings.items[i].count),
		             as_holder(process->arena, holdings.items[i].holder));
}

/* Returns whether most of the elements have leaked. */
static bool describe_keepers(struct process *process, struct finding *finding, const struct pool *pool, uint64_t count)
{
	struct keepers keepers = keepers_of(process, pool);

	if (keepers.array_count > count / 8 && keepers.array_count > 1)
		ADD_EVIDENCE(process, finding, "Pointers to {kept} of the program's lie together at {array}, {}.",
		             as_count(keepers.array_count), as_address(keepers.array),
		             as_phrase(place_describe(process, keepers.array)));
	if (!keepers.is_complete) {
		ADD_EVIDENCE(process, finding, "Not all memory could be searched for pointers to the program's.");
		return false;
	}
	/* Some programs take all elements of a pool as they start, and keep a free list of their own. */
	if (count == pool->size && keepers.unreferenced == 0 && finding->role != ROLE_CAUSE) {
		finding_limit(finding, POSSIBLE);
		ADD_EVIDENCE(process, finding,
		             "The program has a pointer to each, and may have taken them all on purpose.");
	}
	if (keepers.unreferenced)
		ADD_SUMMARY(process, finding, "Nothing points to {leaked} of those: they have leaked.",
		            as_count(keepers.unreferenced));
	return keepers.unreferenced > pool->size / 2;
}

static void describe_holders(struct process *process, struct finding *finding, const struct pool *pool)
{
	const struct pool_census *census = census_of(process, pool);
	const uint64_t *counts = census->counts;
	bool has_leaked = false;

	if (!census->is_known)
		return;
	ADD_SUMMARY(process, finding,
	            "There are {in_caches} in lcores' caches, {in_rings} in rings, {in_rx_queues} in Rx queues and "
	            "{in_tx_queues} in Tx queues. The program has {in_program}.",
	            as_count(counts[HOLDER_CACHE]), as_count(counts[HOLDER_RING]), as_count(counts[HOLDER_RX_QUEUE]),
	            as_count(counts[HOLDER_TX_QUEUE]), as_count(counts[HOLDER_PROGRAM]));
	list_holdings(process, finding, census);
	if (counts[HOLDER_PROGRAM] && !census_has_all_queues(process))
		ADD_EVIDENCE(process, finding,
		             "Some ports' queues cannot be read, so their mbufs count as the program's.");
	if (counts[HOLDER_PROGRAM] && pool_company(process, pool) == COMPANY_SEEN)
		ADD_EVIDENCE(process, finding,
		             "Another process uses this pool, and its elements count as the program's.");
	else if (counts[HOLDER_PROGRAM])
		has_leaked = describe_keepers(process, finding, pool, counts[HOLDER_PROGRAM]);
	if (has_leaked)
		advise_on_dropped_mbufs(process, finding);
	else
		ADD_ADVICE(process, finding,
		           "Drain what holds them, or make the pool larger than all descriptors and rings together, "
		           "plus a burst and one and a half caches for each lcore.");
}

static struct finding *report(struct process *process, struct findings *findings, const struct pool *pool,
                              enum confidence grade, enum finding_role role)
{
	struct finding *finding = finding_add(process->arena, findings, grade, role);

	finding_set_object(finding, &rte_mempool_type, pool->address);
	finding->title = PHRASE(process->arena, "rte_mempool ran dry");
	ADD_SUMMARY(process, finding, "Of the {elements} elements of {}, {left} can be taken by any thread.",
	            as_count(pool->size), as_pool(process->arena, pool), as_count(pool->stored));
	describe_holders(process, finding, pool);
	return finding;
}

static bool link_comes_from_pools(struct process *process, const struct link *link)
{
	EACH (sighting, &link->sightings)
		if (function_uses_pools(process, sighting->activation->function))
			return true;
	return false;
}

/* Whether the fault is on a NULL that an allocation may have returned. */
static bool followed_null_element(struct process *process, const struct pool *pool)
{
	const struct fault *fault = &process->fault;
	const struct path *path = &suspects_of(process)->path;

	if (fault->kind != FAULT_ACCESS || !fault->has_address || fault->address >= pool->element_size || !path->count)
		return false;

	const struct step *step = &path->items[path->count - 1];
	enum origin origin = step->link->origin;

	if (step->type == &rte_mbuf_type)
		return pool->holds_mbufs && (step == path->items || step[-1].type != &rte_mbuf_type);
	if (step->type || (step->type_name && pool->holds_mbufs))
		return false;
	if (origin == ORIGIN_MEMBER || origin == ORIGIN_GLOBAL || origin == ORIGIN_THREAD_LOCAL)
		return false;
	if (pool->holds_mbufs && (!fault->has_access || !is_mbuf_member(process, fault->address, &fault->access)))
		return false;
	return link_comes_from_pools(process, step->link);
}

/* Whether the function that gave up is one that allocates. */
static bool gave_up_in_allocator(struct process *process, const struct death *death)
{
	struct activation *activation = activation_create(&process->code, death->stack, death->frame);
	int seen = 0;

	for (; activation && activation->frame_index < death->frame + MAX_FRAMES;
	     activation = activation_caller(activation)) {
		if (!activation->frame || module_is_libc(module_at(process->modules, activation->pc)))
			continue;
		if (function_uses_pools(process, activation->function))
			return true;
		if (++seen == FRAMES_THAT_GIVE_UP)
			break;
	}
	return false;
}

/* rte_exit() first cleans EAL up, which waits for all lcores and then unmaps the pools. */
static bool find_death(struct process *process, struct death *out)
{
	const struct activity *activity = activity_of(process);

	*out = (struct death){.stack = process->fault.stack, .frame = process->fault.frame};
	if (fault_is_own(&process->fault))
		return true;
	EACH (use, &activity->uses) {
		if (text_equal(use->call->api->name, "rte_eal_cleanup")) {
			*out = (struct death){.stack = use->stack, .frame = use->call->activation->frame_index + 1};
			return out->frame < use->stack->frames.count;
		}
	}
	if (activity->exiting.count == 0)
		return false;
	*out = (struct death){.stack = activity->exiting.items[0]};
	return true;
}

/* Returns whether the pool explains the death. */
static bool check_death(struct process *process, struct findings *findings, const struct pool *pool,
                        const struct death *death)
{
	const struct stack *stack = death->stack;
	uint64_t supply = supply_of(pool, lcore_of_thread(process, stack->thread));
	bool has_faulted = fault_is_own(&process->fault) && process->fault.kind != FAULT_ABORT;

	if (supply >= least_supply(pool))
		return false;
	if (has_faulted && !followed_null_element(process, pool))
		return false;
	if (!has_faulted && !gave_up_in_allocator(process, death))
		return false;

	struct finding *finding = report(process, findings, pool, LIKELY, ROLE_CAUSE);
	struct datum thread = as_thread(tid_of(stack));

	finding_involve(process->arena, finding, tid_of(stack));
	finding_explain_fault(process, finding);
	if (has_faulted) {
		ADD_SUMMARY(process, finding, "Thread {thread} used the NULL that an allocation then returns.", thread);
		ADD_ADVICE(process, finding, "Check the result of each allocation, and drop the packet if it fails.");
	} else {
		ADD_SUMMARY(process, finding, "Thread {thread} gave up in a function that allocates from a pool.",
		            thread);
	}
	return true;
}

/* A driver may refill a queue in one piece, which is far more than a burst. NULL unless one cannot get that. */
static const struct port_queue *find_starved_queue(struct process *process, const struct pool *pool)
{
	EACH (queue, port_queues_of(process)) {
		const struct driver *driver = queue->driver;

		if (queue->direction != DIRECTION_RX || !driver->starved_size)
			continue;
		if (pool->stored >= driver->starved_size(process, queue->address))
			continue;
		if (driver->mempool_of(process, queue->address) == pool->address &&
		    dpdk_port_state(process, queue->port).started == 1)
			return queue;
	}
	return NULL;
}

/* A pool of other elements is often empty by design. */
bool pool_is_exhausted(struct process *process, const struct pool *pool)
{
	if (!pool->holds_mbufs || !pool->is_counted)
		return false;
	return (is_low(pool) && starves_some_lcore(pool)) || find_starved_queue(process, pool);
}

static void check_state(struct process *process, struct findings *findings, const struct pool *pool, bool has_died)
{
	const struct port_queue *queue = find_starved_queue(process, pool);
	struct finding *finding;

	if (has_died)
		finding = report(process, findings, pool, POSSIBLE, ROLE_NOTE);
	else if (queue || pool_free_count(pool) < least_supply(pool))
		finding = report(process, findings, pool, LIKELY, ROLE_BESIDE);
	else
		finding = report(process, findings, pool, POSSIBLE, ROLE_BESIDE);
	if (queue)
		ADD_SUMMARY(
			process, finding,
			"Rx queue {queue} of port {port} needs more at once to refill itself, and has too few left to "
			"receive into.",
			as_number(queue->number), as_number(queue->port->id));
}

/* Of several pools that are low, the one that the dying thread has in hand comes first. */
static bool check_low_pools(struct process *process, struct findings *findings, const struct death *death)
{
	struct addresses hand = words_in_hand(process, death->stack, death->frame);
	const struct pools *pools = pools_of(process);

	EACH (pool, pools)
		if (is_low(*pool) && hand_has(&hand, (*pool)->address) && check_death(process, findings, *pool, death))
			return true;
	EACH (pool, pools)
		if (is_low(*pool) && check_death(process, findings, *pool, death))
			return true;
	return false;
}

static void check(const struct inquiry *inquiry, struct findings *findings)
{
	struct process *process = inquiry->process;
	struct death death;

	if (!data_path_may_explain(process) || pools_of(process)->count == 0)
		return;

	bool has_died = find_death(process, &death);

	if (has_died && check_low_pools(process, findings, &death))
		return;
	EACH (pool, pools_of(process))
		if (pool_is_exhausted(process, *pool) && findings->count < pool_exhausted_rule.most_findings)
			check_state(process, findings, *pool, has_died);
}

const struct rule pool_exhausted_rule = {
	.class = "exhausted",
	.check = check,
	.most_findings = 2,
};
