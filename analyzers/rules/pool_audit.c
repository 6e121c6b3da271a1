/*
 * What is wrong in the pools and rings, whether or not a thread was touching it. It reads every element, so it comes
 * after the rules that can find a cause without that.
 */
#include "analyzers/rules/data_path.h"

/* The audit of this many elements takes about as long as the rest of a verdict. */
#define FEW_ELEMENTS 16384

static void report_damaged(struct process *process, struct findings *findings, const struct type *type,
                           uint64_t address)
{
	const struct object *object = object_examine(process, type, address, NULL);

	if (object->state != OBJECT_DAMAGED || object->defects.count == 0)
		return;

	const struct defect *defect = object->defects.items;
	struct finding *finding = finding_add(process->arena, findings, LIKELY, ROLE_BESIDE);

	finding_set_object(finding, type, address);
	finding->title = PHRASE(process->arena, "{type} overwritten", as_type(type));
	ADD_SUMMARY(process, finding, "The {type} at {address} is damaged.", as_type(type), as_address(address));
	ADD_EVIDENCE(process, finding, "Its member {member} is {value}, and should be {}.", as_word(defect->member),
	             as_address(defect->value), as_phrase(defect->expected));
	ADD_ADVICE(
		process, finding,
		"Look for a stray write, and for two threads that use one lcore id, or one end of a ring that is made "
		"for a single thread.");
	/* Its counters may have moved as they were written to the core. */
	if (dpdk_of(process)->process_type == DPDK_SECONDARY) {
		finding->confidence = POSSIBLE;
		finding->role = ROLE_NOTE;
	}
}

static bool report_stranger(struct process *process, struct findings *findings, const struct pool *pool)
{
	const struct pool_census *census = census_of(process, pool);
	struct arena *arena = process->arena;
	struct element element;

	if (census->stranger_count == 0 || pool_company(process, pool) == COMPANY_SEEN)
		return false;

	struct finding *finding = finding_add(arena, findings, LIKELY, ROLE_BESIDE);

	finding_set_object(finding, &rte_mempool_type, pool->address);
	finding->variety = "stranger";
	finding->title = PHRASE(arena, "rte_mempool lists what is none of its elements");
	ADD_SUMMARY(process, finding, "In {}, {} holds {value}, which is none of the pool's elements.",
	            as_pool(arena, pool), as_holder(arena, census->stranger.holder),
	            as_address(census->stranger.value));
	finding_count_others(process, finding, census->stranger_count);
	if (!element_around(pools_of(process), census->stranger.value, &element)) {
		ADD_ADVICE(process, finding,
		           "Look for a wrong pointer given to rte_mempool_put, and for a stray write.");
		return true;
	}
	finding->rule = &broken_packet_rule;
	ADD_SUMMARY(process, finding, "It lies in {} of {}.", as_element(arena, &element),
	            as_pool(arena, element.pool));
	ADD_ADVICE(
		process, finding,
		"Put an element back into its own pool, by its own address. RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE requires "
		"that all mbufs of a queue come from one pool.");
	return true;
}

static void admit_free_mbuf_in_burst(struct process *process, const struct pool *pool)
{
	uint64_t mbuf;

	if (!pool->holds_mbufs || fault_is_own(&process->fault) || !find_free_mbuf_in_burst(process, pool, &mbuf))
		return;
	gap_add(process->dump->gaps, "in-motion",
	        "Take another core. If the same mbuf is in a burst and free again, it was freed too early.",
	        PHRASE(process->arena,
	               "The rte_mbuf at {mbuf} is free, and a running thread has it in a burst of mbufs that are not. "
	               "It cannot be told whether the thread has just dropped it, or goes on to use it.",
	               as_address(mbuf)));
}

static void admit_motion(struct process *process, const struct pool *pool)
{
	admit_free_mbuf_in_burst(process, pool);
	if (census_of(process, pool)->doubtful_count == 0)
		return;
	gap_add(process->dump->gaps, "in-motion", "Take another core. What stands twice in both was freed twice.",
	        PHRASE(process->arena,
	               "Some elements of {} stand twice, as they do for a moment while a thread moves them. One was "
	               "running there, so a double free cannot be told from that.",
	               as_pool(process->arena, pool)));
}

/* An overrun leads to the other faults, and a double free to broken packets. So a pool gets only the first. */
static void audit_pool(struct process *process, struct findings *findings, const struct pool *pool)
{
	if (pool->is_damaged)
		report_damaged(process, findings, &rte_mempool_type, pool->address);
	else if (!report_overrun_elements(process, findings, pool) && !report_stranger(process, findings, pool) &&
	         !report_freed_elements(process, findings, pool) && !report_queued_packets(process, findings, pool))
		admit_motion(process, pool);
}

/* Whether the program faulted in its own code, on a pointer that is known to have come from no mbuf, pool or ring. */
static bool fault_is_explained(struct process *process)
{
	const struct suspects *suspects = suspects_of(process);
	const struct step *bad = suspects->path.first_bad;

	if (!bad || suspects->path.is_rdma || suspects->calls->in_rdma_code)
		return false;
	return bad->link->origin != ORIGIN_UNKNOWN;
}

static void check(const struct inquiry *inquiry, struct findings *findings)
{
	struct process *process = inquiry->process;

	if (!dpdk_of(process))
		return;

	const struct pools *pools = pools_of(process);

	if (pools->element_count > FEW_ELEMENTS && fault_is_explained(process)) {
		gap_add(process->dump->gaps, "heap-partly-checked", "Run `rdmacore-triage objects`, which audits them.",
		        PHRASE(process->arena,
		               "The {elements} elements of DPDK's mempools were not audited, since the fault led to "
		               "none.",
		               as_count(pools->element_count)));
		return;
	}
	pools_admit_gaps(process);
	EACH (pool, pools)
		audit_pool(process, findings, *pool);
	EACH (ring, &pools->rings)
		if ((*ring)->is_damaged)
			report_damaged(process, findings, &rte_ring_type, (*ring)->address);
}

const struct rule pool_audit_rule = {
	.class = "overwritten",
	.check = check,
	.most_findings = 4,
};
