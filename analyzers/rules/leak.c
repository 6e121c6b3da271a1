/* Live objects that nothing points to, or that only grow. Neither proves a fault, so this is never the verdict. */
#include "analyzers/libraries/rdmacm/rdmacm.h"
#include "analyzers/libraries/verbs/verbs.h"
#include "analyzers/model/store/referenced.h"
#include "analyzers/process/looks.h"
#include "analyzers/rules/data_path.h"
#include "analyzers/rules/past.h"

/* A program may well forget the few objects that it needs for as long as it runs. */
#define LEAST_LEAKED 4

static bool may_leak(const struct entry *entry)
{
	if (entry->state != ENTRY_LIVE || !entry->is_in_use || entry->grade == POSSIBLE)
		return false;
	return entry->root || entry->type == &ibv_context_type || entry->type == &rdma_cm_id_type;
}

static struct entries of_type(struct arena *arena, const struct entries *entries, const struct type *type)
{
	struct entries some = {0};

	EACH (entry, entries)
		if ((*entry)->type == type && may_leak(*entry))
			LIST_PUSH(arena, &some, *entry);
	return some;
}

/* " with 4096 registered bytes"; NULL unless they are MRs. One that covers all memory pins none. */
static const struct phrase *bytes_in_words(struct process *process, const struct entries *entries)
{
	uint64_t total = 0;
	uint64_t length;

	if (entries->items[0]->type != &ibv_mr_type)
		return NULL;
	EACH (mr, entries)
		if (entry_read(process, *mr, "length", &length) && length != UINT64_MAX)
			total += length;
	return PHRASE(process->arena, ", with {registered_bytes} registered bytes", as_count(total));
}

static struct finding *add_leak(struct process *process, struct findings *findings, const struct entry *example)
{
	struct finding *finding = finding_add(process->arena, findings, POSSIBLE, ROLE_NOTE);

	finding_set_object(finding, example->type, example->address);
	ADD_ADVICE(process, finding, "Check that each {} is {} on every path, also after an error.",
	           as_type(example->type), as_word(example->type->destroyed));
	return finding;
}

/* Those that were made since the earlier look. None if any has gone since: then the program does give them back. */
static struct entries growth_of(struct process *process, const struct entries *now)
{
	struct process *earlier = earlier_look(process);
	struct entries added = {0};

	if (!earlier || now->count == 0 || !store_of(earlier, BUDGET_VERDICT)->is_complete)
		return added;

	const struct store *store = store_of(earlier, BUDGET_VERDICT);
	const struct type *type = now->items[0]->type;

	EACH (entry, now)
		if (!entry_is_usable(entry_at(store, type, (*entry)->address)))
			LIST_PUSH(process->arena, &added, *entry);
	if (of_type(process->arena, &store->entries, type).count + added.count > now->count)
		return (struct entries){0};
	return added;
}

static void check_type(struct process *process, struct findings *findings, const struct entries *live,
                       const struct entries *lost)
{
	struct entries added = growth_of(process, live);
	struct finding *finding = NULL;

	if (lost->count >= LEAST_LEAKED) {
		struct datum type = as_type(lost->items[0]->type);

		finding = add_leak(process, findings, lost->items[0]);
		finding->title = PHRASE(process->arena, "Leak: {leaked} {type} that nothing points to",
		                        as_count(lost->count), type);
		ADD_SUMMARY(process, finding, "Nothing in the dump points to {leaked} of the {live} live {type}{}.",
		            as_count(lost->count), as_count(live->count), type,
		            as_phrase(bytes_in_words(process, lost)));
		add_call_sites(process, finding, lost);
	}
	if (added.count < LEAST_LEAKED)
		return;
	if (!finding) {
		finding = add_leak(process, findings, added.items[0]);
		finding->title =
			PHRASE(process->arena, "The number of {type} only grows", as_type(added.items[0]->type));
		add_call_sites(process, finding, &added);
	}
	ADD_SUMMARY(process, finding,
	            "Since the earlier look there are {added} more{}, {live} in all, and none has gone.",
	            as_count(added.count), as_phrase(bytes_in_words(process, &added)), as_count(live->count));
}

/* DPDK's drivers keep their handles in hugepages. */
static bool all_pointers_are_dumped(struct process *process)
{
	const struct dpdk *dpdk = dpdk_of(process);

	if (dpdk && dpdk_lacks_hugepages(process->dump, dpdk))
		return false;
	return !process->dump->truncated;
}

static void check_pool(struct process *process, struct findings *findings, const struct pool *pool)
{
	if (pool_is_exhausted(process, pool))
		return;

	uint64_t count = leaked_mbufs(process, pool);

	if (count == 0)
		return;

	struct finding *finding = finding_add(process->arena, findings, POSSIBLE, ROLE_NOTE);

	finding_set_object(finding, &rte_mempool_type, pool->address);
	finding->title = PHRASE(process->arena, "Leak: {leaked} rte_mbuf that nothing points to", as_count(count));
	ADD_SUMMARY(process, finding,
	            "Of the {elements} mbufs of {}, {leaked} are not free, and nothing in the dump points to them.",
	            as_count(pool->size), as_pool(process->arena, pool), as_count(count));
	advise_on_dropped_mbufs(process, finding);
}

static void check_handles(struct process *process, struct findings *findings)
{
	const struct store *store = store_of(process, BUDGET_VERDICT);
	struct entries candidates = {0};
	struct entries lost = {0};

	if (!store->is_complete)
		return;
	EACH (entry, &store->entries)
		if (may_leak(*entry))
			LIST_PUSH(process->arena, &candidates, *entry);
	if (candidates.count < LEAST_LEAKED)
		return;
	if (all_pointers_are_dumped(process))
		entries_unreferenced(process, &candidates, &lost);
	EACH_TYPE (type) {
		struct entries live = of_type(process->arena, &candidates, *type);
		struct entries lost_ones = of_type(process->arena, &lost, *type);

		check_type(process, findings, &live, &lost_ones);
	}
}

static void check(const struct inquiry *inquiry, struct findings *findings)
{
	struct process *process = inquiry->process;

	/* A leak that has ended the program is `exhausted`. */
	if (fault_is_own(&process->fault))
		return;
	EACH (pool, pools_of(process))
		check_pool(process, findings, *pool);
	if (verbs_are_present(process))
		check_handles(process, findings);
}

const struct rule leak_rule = {
	.class = "leak",
	.check = check,
	.check_beside_cause = check,
	.gains_from_history = "where they are made",
};
