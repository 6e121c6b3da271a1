/* A mempool was freed while a port still drew from it, or while the program still used it. */
#include "analyzers/libraries/dpdk/pools/code.h"
#include "analyzers/libraries/dpdk/pools/remains.h"
#include "analyzers/process/places.h"
#include "analyzers/rules/data_path.h"

static void advise(struct process *process, struct finding *finding)
{
	ADD_ADVICE(
		process, finding,
		"Call rte_mempool_free last: after rte_eth_dev_stop and rte_eth_dev_close on every port that uses the "
		"pool, and after the last of its mbufs is freed. Stopping a port puts its mbufs back into their pool.");
}

/* Whether the thread faulted in a call on the port, or on an mbuf or a pool that is gone. */
static bool port_was_at_work(struct process *process, const struct dpdk_port *port)
{
	const struct suspect *suspect = suspect_behind_fault(process);
	const struct calls *calls = suspects_of(process)->calls;

	if (suspect && type_is_of_data_path(suspect->step->type) && suspect->object->state == OBJECT_FREED)
		return true;
	return calls && dpdk_port_of_calls(dpdk_of(process), calls) == port;
}

/* A port that is stopped keeps its pointer to the pool, and may be closed without following it. */
static bool check_queue(struct process *process, struct findings *findings, const struct port_queue *queue)
{
	if (queue->direction != DIRECTION_RX || !queue->driver->mempool_of)
		return false;

	uint64_t address = queue->driver->mempool_of(process, queue->address);
	const struct object *pool = object_examine(process, &rte_mempool_type, address, NULL);

	if (pool->state != OBJECT_FREED)
		return false;

	bool is_cause = port_was_at_work(process, queue->port);

	if (!is_cause && dpdk_port_state(process, queue->port).started != 1)
		return false;

	struct finding *finding = finding_add(process->arena, findings, pool->grade, ROLE_BESIDE);

	finding_set_object(finding, &rte_mempool_type, address);
	finding->variety = "before-port";
	finding->title = PHRASE(process->arena, "rte_mempool freed before its port was stopped");
	ADD_SUMMARY(process, finding,
	            "Rx queue {queue} of port {port} draws from the rte_mempool at {address}, which is freed.",
	            as_number(queue->number), as_number(queue->port->id), as_address(address));
	EACH (evidence, &pool->evidence)
		LIST_PUSH(process->arena, &finding->evidence, *evidence);
	advise(process, finding);
	if (!is_cause)
		return true;
	finding->role = ROLE_CAUSE;
	finding_involve(process->arena, finding, tid_of(process->fault.stack));
	finding_explain_fault(process, finding);
	ADD_SUMMARY(process, finding, "Its mbufs went with it, and thread {thread} died using them.",
	            as_thread(tid_of(process->fault.stack)));
	/* A fault in a call on the port may have another cause, unless it was on the pool's memory. */
	if (!suspect_behind_fault(process))
		finding_limit(finding, LIKELY);
	return true;
}

/* The freed pool that the suspect is, or that it was an mbuf of; or NULL. */
static const struct object *freed_pool_of(struct process *process, const struct suspect *suspect)
{
	const struct object *object = suspect->object;
	uint64_t address;

	if (object->type == &rte_mempool_type)
		return object;
	if (object->type != &rte_mbuf_type || !member_read(process, object->type, object->address, "pool", &address))
		return NULL;
	object = object_examine(process, &rte_mempool_type, address, NULL);
	return object->state == OBJECT_FREED ? object : NULL;
}

static void explain_use(struct process *process, struct findings *findings, const struct suspect *suspect)
{
	const struct object *pool = freed_pool_of(process, suspect);

	if (!pool)
		return;

	struct finding *finding = finding_about(process, findings, suspect);

	finding_set_object(finding, &rte_mempool_type, pool->address);
	finding_limit(finding, pool->grade);
	finding->title = PHRASE(process->arena, "Use of a freed rte_mempool");
	if (pool == suspect->object)
		ADD_SUMMARY(process, finding, "{} the rte_mempool at {address}, which was already freed.",
		            suspect_action(process, suspect), as_address(pool->address));
	else
		ADD_SUMMARY(process, finding,
		            "{} the rte_mbuf at {mbuf}, whose rte_mempool at {address} was already freed.",
		            suspect_action(process, suspect), as_address(suspect->object->address),
		            as_address(pool->address));
	advise(process, finding);
}

static struct finding *add_cause_of_fault(struct process *process, struct findings *findings)
{
	struct finding *finding = finding_add(process->arena, findings, LIKELY, ROLE_CAUSE);

	finding_involve(process->arena, finding, tid_of(process->fault.stack));
	finding_explain_fault(process, finding);
	return finding;
}

/* A cleared pool names the first driver in the table, whatever that is, and the fault is then in there. */
static void check_driver_call(struct process *process, struct findings *findings)
{
	const struct calls *calls = suspects_of(process)->calls;
	uint64_t address;

	if (!calls || !pool_given_to_driver(process, calls->innermost, &address))
		return;

	const struct object *pool = object_examine(process, &rte_mempool_type, address, NULL);

	if (pool->state != OBJECT_FREED)
		return;

	struct finding *finding = add_cause_of_fault(process, findings);
	int thread = tid_of(process->fault.stack);

	finding_set_object(finding, &rte_mempool_type, address);
	finding->title = PHRASE(process->arena, "Use of a freed rte_mempool");
	ADD_SUMMARY(
		process, finding,
		"Thread {thread} died in a mempool driver, to which it had passed the rte_mempool at {address}. That "
		"was already freed.",
		as_thread(thread), as_address(address));
	EACH (evidence, &pool->evidence)
		LIST_PUSH(process->arena, &finding->evidence, *evidence);
	advise(process, finding);
}

/* The elements' memory goes first, so a worker that still runs dies before the pool itself is freed. */
static void check_running_free(struct process *process, struct findings *findings)
{
	uint64_t element;

	if (process->fault.kind != FAULT_ACCESS || !find_freed_memory_in_registers(process, &element))
		return;

	const struct pool *pool = pool_being_freed(process);

	if (!pool)
		return;

	struct finding *finding = add_cause_of_fault(process, findings);
	int thread = tid_of(process->fault.stack);

	finding_set_object(finding, &rte_mempool_type, pool->address);
	finding->variety = "being-freed";
	finding->title = PHRASE(process->arena, "rte_mempool freed while its elements are in use");
	ADD_SUMMARY(process, finding,
	            "rte_mempool_free has given up the elements of {}, and has not yet returned. Thread {thread} died "
	            "with {pointer} in a register, which points into memory that DPDK has freed.",
	            as_pool(process->arena, pool), as_thread(thread), as_address(element));
	advise(process, finding);
}

/* No Rx queue can be set up without a pool of mbufs. So where one runs and there is none, that was freed. */
static const struct dpdk_port *port_without_any_pool(struct process *process)
{
	const struct pools *pools = pools_of(process);

	if (pools->gaps.count || dpdk_lacks_hugepages(process->dump, dpdk_of(process)))
		return NULL;
	EACH (pool, pools)
		if ((*pool)->holds_mbufs || (*pool)->is_damaged)
			return NULL;
	EACH (port, &dpdk_of(process)->ports) {
		struct dpdk_port_state state = dpdk_port_state(process, port);

		if (state.started == 1 && state.rx_queues > 0)
			return port;
	}
	return NULL;
}

/* Most drivers' queues are not read, and the code that uses a cleared mbuf often loses the way back to it. */
static void check_last_pool(struct process *process, struct findings *findings)
{
	uint64_t variable;
	uint64_t pool;
	uint64_t mbuf;

	if (!fault_is_own(&process->fault) || !find_freed_memory_in_registers(process, &mbuf))
		return;

	const struct dpdk_port *port = port_without_any_pool(process);

	if (!port)
		return;

	struct finding *finding = add_cause_of_fault(process, findings);
	int thread = tid_of(process->fault.stack);

	finding->variety = "before-port";
	finding->title = PHRASE(process->arena, "rte_mempool freed before its port was stopped");
	ADD_SUMMARY(process, finding,
	            "Port {port} is started and has Rx queues, but no pool of mbufs is left. Thread {thread} died with "
	            "{pointer} in a register, which points into memory that DPDK has freed.",
	            as_number(port->id), as_thread(thread), as_address(mbuf));
	advise(process, finding);
	if (!find_variable_to_freed_memory(process, mbuf, &variable, &pool))
		return;
	finding_set_object(finding, &rte_mempool_type, pool);
	ADD_EVIDENCE(process, finding,
	             "The pool is taken to be {address}: no other pointer in the program's variables leads into such "
	             "memory. It is kept at {variable}, {}.",
	             as_address(pool), as_address(variable), as_phrase(place_describe(process, variable)));
}

static void check(const struct inquiry *inquiry, struct findings *findings)
{
	struct process *process = inquiry->process;

	if (!data_path_may_explain(process))
		return;
	EACH (queue, port_queues_of(process))
		if (check_queue(process, findings, queue))
			return;
	explain_suspects(inquiry, findings, OBJECT_FREED, explain_use);
	if (findings->count == 0)
		check_driver_call(process, findings);
	if (findings->count == 0)
		check_running_free(process, findings);
	if (findings->count == 0)
		check_last_pool(process, findings);
}

const struct rule pool_freed_rule = {
	.class = "use-after-free",
	.check = check,
};
