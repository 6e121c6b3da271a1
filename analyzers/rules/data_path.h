/* What the rules on DPDK's mbufs, pools and rings share. */
#ifndef ANALYZERS_RULES_DATA_PATH_H
#define ANALYZERS_RULES_DATA_PATH_H

#include "analyzers/libraries/dpdk/pools/audit.h"
#include "analyzers/libraries/dpdk/pools/census.h"
#include "analyzers/libraries/dpdk/pools/motion.h"
#include "analyzers/rules/writing.h"

/* False without DPDK, and where the fault's chain leads to some other bad object. The pools are then not read. */
bool data_path_may_explain(struct process *process);
/* The primary whose core was given beside that of its secondary; or NULL. */
struct process *primary_of(const struct inquiry *inquiry);
/* The element that the suspect is, if it is an mbuf of a pool. Accepts NULL. */
bool suspect_element(struct process *process, const struct suspect *suspect, struct element *out);
/* The finding explains the suspect behind the fault, if there is one. */
void finding_explain_fault(struct process *process, struct finding *finding);
/* A finding about the element, beside the fault. Only a note if another process may have been changing the pool. */
struct finding *finding_about_element(struct process *process, struct findings *findings, const struct element *element,
                                      enum confidence grade);
/* "the rte_mbuf at 0x..." */
struct datum as_element(struct arena *arena, const struct element *element);
/* Says that there are more of the kind, if so. */
void finding_count_others(struct process *process, struct finding *finding, uint64_t count);
void advise_on_dropped_mbufs(struct process *process, struct finding *finding);
/* Whether it is a pool of mbufs that some lcore or receive queue cannot get enough from. */
bool pool_is_exhausted(struct process *process, const struct pool *pool);

/* Each reports what the audit has found of its class in one pool, and returns whether there was any. */
bool report_overrun_elements(struct process *process, struct findings *findings, const struct pool *pool);
bool report_freed_elements(struct process *process, struct findings *findings, const struct pool *pool);
bool report_queued_packets(struct process *process, struct findings *findings, const struct pool *pool);

#endif
