/*
 * A pool names its driver by an index into a table that each process fills for itself. In a secondary that has other
 * drivers, or has loaded them in another order, the index means another driver or none.
 */
#include "analyzers/libraries/dpdk/pools/code.h"
#include "analyzers/rules/data_path.h"
#include "base/text.h"

#define FRAMES_AT_FAULT 2

static enum pool_driver kind_of_driver(const char *name)
{
	if (text_starts_with(name, "ring_"))
		return POOL_DRIVER_RING;
	if (text_among(name, NAMES("stack", "lf_stack")))
		return POOL_DRIVER_STACK;
	return POOL_DRIVER_UNKNOWN;
}

/* DPDK's drivers that keep their elements in neither a ring nor a stack. A program's own driver may use either. */
static bool keeps_data_of_its_own(const char *name)
{
	for (const char *const *prefix = NAMES("bucket", "cn9k", "cn10k", "cn20k", "dpaa", "octeontx"); *prefix;
	     prefix++)
		if (text_starts_with(name, *prefix))
			return true;
	return false;
}

/* `name` is NULL if the table has no driver at the pool's index. */
static bool is_wrong_driver(const struct pool *pool, const char *name)
{
	if (!name)
		return true;
	if (kind_of_driver(name) != POOL_DRIVER_UNKNOWN)
		return kind_of_driver(name) != pool->driver;
	return pool->driver != POOL_DRIVER_UNKNOWN && keeps_data_of_its_own(name);
}

static bool faulting_thread_has(struct process *process, const struct pool *pool)
{
	if (!fault_is_own(&process->fault))
		return false;

	struct addresses hand = words_in_hand(process, process->fault.stack, process->fault.frame);

	return hand_has(&hand, pool->address) || hand_has(&hand, pool->driver_data);
}

/* A wrong driver may also just find no element, and the program then dies of that. */
static bool died_where_pools_are_used(struct process *process)
{
	const struct calls *calls = suspects_of(process)->calls;
	struct activation *activation = calls ? calls->innermost : NULL;

	for (int seen = 0; activation && seen < FRAMES_AT_FAULT; activation = activation_caller(activation)) {
		if (module_is_libc(module_at(process->modules, activation->pc)))
			continue;
		if (function_uses_pools(process, activation->function))
			return true;
		seen++;
	}
	return false;
}

static void make_cause(struct process *process, struct finding *finding, const char *circumstance)
{
	int thread = tid_of(process->fault.stack);

	finding->confidence = LIKELY;
	finding->role = ROLE_CAUSE;
	finding_involve(process->arena, finding, thread);
	finding_explain_fault(process, finding);
	ADD_SUMMARY(process, finding, "Thread {thread} died {}.", as_thread(thread), as_word(circumstance));
}

static struct finding *report(struct process *process, struct findings *findings, const struct pool *pool,
                              const char *name)
{
	struct arena *arena = process->arena;
	/* A secondary need not use all of the primary's pools. */
	struct finding *finding = finding_add(arena, findings, POSSIBLE, ROLE_NOTE);

	finding_set_object(finding, &rte_mempool_type, pool->address);
	finding->variety = "mempool-ops";
	finding->title = PHRASE(arena, "rte_mempool has another driver in this secondary");
	if (name)
		ADD_SUMMARY(process, finding,
		            "In this process the ops_index {ops_index} of {} means the driver \"{driver}\".",
		            as_count(pool->ops_index), as_pool(arena, pool), as_quote(name));
	else
		ADD_SUMMARY(process, finding, "This process has no driver at the ops_index {ops_index} of {}.",
		            as_count(pool->ops_index), as_pool(arena, pool));
	if (pool->driver == POOL_DRIVER_UNKNOWN)
		ADD_SUMMARY(process, finding, "The driver that made the pool keeps neither a ring nor a stack.");
	else
		ADD_SUMMARY(process, finding, "The driver that made the pool keeps its elements in a {}.",
		            as_word(pool->driver == POOL_DRIVER_RING ? "ring" : "stack"));
	ADD_ADVICE(process, finding,
	           "Link the primary and the secondary with the same mempool drivers, in the same order, and give both "
	           "the same -d options.");
	return finding;
}

static void check(const struct inquiry *inquiry, struct findings *findings)
{
	struct process *process = inquiry->process;
	const struct dpdk *dpdk = dpdk_of(process);

	if (!dpdk || dpdk->process_type != DPDK_SECONDARY || pools_of(process)->count == 0)
		return;

	const struct ops_table *table = ops_table_of(process);

	if (!table)
		return;
	EACH (pool, pools_of(process)) {
		const char *name = NULL;

		if ((*pool)->is_damaged || !(*pool)->driver_data)
			continue;
		if ((*pool)->ops_index < table->names.count)
			name = table->names.items[(*pool)->ops_index];
		if (!is_wrong_driver(*pool, name))
			continue;

		struct finding *finding = report(process, findings, *pool, name);

		if (faulting_thread_has(process, *pool)) {
			make_cause(process, finding, "with that pool in hand");
			return;
		}
	}
	if (findings->count && died_where_pools_are_used(process))
		make_cause(process, findings->items[0], "in code that takes from a pool or puts into one");
}

const struct rule pool_driver_rule = {
	.class = "abi-mismatch",
	.check = check,
};
