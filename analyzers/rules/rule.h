/*
 * One rule, as data, and the list of all rules. A rule looks for one kind of fault and only adds findings: it sees no
 * other rule's, and changes nothing that they share. verdict.c runs the list.
 */
#ifndef ANALYZERS_RULES_RULE_H
#define ANALYZERS_RULES_RULE_H

#include "analyzers/rules/verdict.h"

/* Every member but the class may be left out. */
struct rule {
	const char *class;    /* part of the JSON contract: "use-after-free". Several rules may have the same */
	bool place_is_chance; /* where the program finally gives way says nothing, so the signature leaves it out */

	/* Runs on a core when no earlier rule has found a cause. */
	void (*check)(const struct inquiry *inquiry, struct findings *findings);
	/* Runs on a core when one has. */
	void (*check_beside_cause)(const struct inquiry *inquiry, struct findings *findings);
	/* Runs on a pasted backtrace when no earlier rule has found a cause. */
	void (*check_text)(const struct inquiry *inquiry, struct findings *findings);
	const char *gains_from_history; /* what the recorder would show: "where it was destroyed" */
	size_t most_findings;           /* that are kept; 0 for all */
};

/*
 * The more specific explanations come first: they take their suspects, and win among findings that have the same role.
 * Each row stands for a `struct rule` that the file of that name defines: overrun for overrun_rule.
 */
/* clang-format off */
#define RULES(row) \
	row(sanitizer) \
	row(fork_hole) \
	row(stack_overflow) \
	row(abi_versions) \
	row(abi_copies) \
	row(abi_provider) \
	row(pool_driver) \
	row(foreign_pointer) \
	row(teardown_race) \
	row(short_array) \
	row(dead_frame) \
	row(pool_freed) \
	row(pool_sharing) \
	row(mbuf_freed) \
	row(mbuf_overrun) \
	row(broken_packet) \
	row(pool_exhausted) \
	row(use_after_free) \
	row(bad_burst) \
	row(overwritten) \
	row(overflow_victim) \
	row(null_handle) \
	row(wrong_type) \
	row(bad_attribute) \
	row(wild_pointer) \
	row(concurrent_access) \
	row(device_memory) \
	row(stale_ring) \
	row(overrun) \
	row(unmapped_buffer) \
	row(registered_buffer) \
	row(reused_buffer) \
	row(rte_malloc) \
	row(heap_corruption) \
	row(own_memory) \
	row(bad_argument) \
	row(missing_operation) \
	row(async_error) \
	row(unlisted_element) \
	row(failed_call) \
	row(exhausted) \
	row(completion_error) \
	row(bad_cookie) \
	row(unacked_events) \
	row(deadlock) \
	row(stuck_after_event) \
	row(stuck_after_error) \
	row(pool_audit) \
	row(object_audit) \
	row(stall) \
	row(leak) \
	row(stats_readers)
/* clang-format on */

#define DECLARE_RULE(name) extern const struct rule name##_rule;
RULES(DECLARE_RULE)

/* The rows, then NULL. */
extern const struct rule *const rules[];

/* These only give their class to the verdict on a dump that no finding explains. */
extern const struct rule unrelated_rule;
extern const struct rule inconclusive_rule;

#endif
