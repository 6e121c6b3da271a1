#include "analyzers/rules/rule.h"

/* The more specific explanations come first: they take their suspects, and win among findings of equal bearing. */
static void (*const rules[])(struct triage *triage) = {
	rule_fork_hole,         rule_stack_overflow, rule_abi_mismatch, rule_foreign_pointer, rule_teardown_race,
	rule_use_after_free,    rule_overwritten,    rule_null_handle,  rule_wrong_type,      rule_wild_pointer,
	rule_concurrent_access, rule_device_memory,  rule_overrun,      rule_unmapped_buffer, rule_heap_corruption,
	rule_completion_error,  rule_unacked_events, rule_deadlock,     rule_stats_readers,
};

/* Stable, so that the order of the rules decides ties. */
static void rank_findings(struct report *report)
{
	struct finding *findings = report->findings.items;

	for (size_t i = 1; i < report->findings.count; i++) {
		struct finding moved = findings[i];
		size_t to = i;

		for (; to > 0 && findings[to - 1].bearing < moved.bearing; to--)
			findings[to] = findings[to - 1];
		findings[to] = moved;
	}
}

void rules_run(struct triage *triage)
{
	struct report *report = &triage->report;

	for (size_t i = 0; triage->fault.stack && i < ARRAY_COUNT(rules); i++)
		rules[i](triage);
	rank_findings(report);
	if (report->findings.count && report->findings.items[0].bearing > BEARING_NOTE)
		report->verdict = report->findings.items[0];
	else
		report->verdict = verdict_without_finding(triage);
}
