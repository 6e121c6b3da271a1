/* Runs the table of rules, drops what is explained twice, ranks the rest and picks the verdict, for cores and text. */
#include "analyzers/rules/verdict.h"

#include "analyzers/model/text/pasted.h"
#include "analyzers/rules/capture_advice.h"
#include "analyzers/rules/log_ties.h"
#include "analyzers/rules/lost_evidence.h"
#include "analyzers/rules/no_finding.h"
#include "analyzers/rules/past.h"
#include "analyzers/rules/writing.h"

static struct finding *first_cause(const struct findings *findings)
{
	EACH (finding, findings)
		if ((*finding)->role == ROLE_CAUSE)
			return *finding;
	return NULL;
}

static bool is_explained(const struct findings *kept, const struct suspect *suspect)
{
	EACH (finding, kept)
		EACH (explained, &(*finding)->explains)
			if (*explained == suspect)
				return true;
	return false;
}

/* Runs the one of the rule's checks that fits the inquiry, if the rule has it. */
static struct findings ask(const struct inquiry *inquiry, const struct rule *rule, bool cause_is_found)
{
	struct findings findings = {0};

	if (inquiry->text) {
		if (rule->check_text && !cause_is_found)
			rule->check_text(inquiry, &findings);
	} else if (cause_is_found) {
		if (rule->check_beside_cause)
			rule->check_beside_cause(inquiry, &findings);
	} else if (rule->check) {
		rule->check(inquiry, &findings);
	}
	return findings;
}

static void run_rule(const struct inquiry *inquiry, const struct rule *rule, struct findings *kept)
{
	struct findings offered = ask(inquiry, rule, first_cause(kept) != NULL);
	size_t taken = 0;

	EACH (item, &offered) {
		struct finding *finding = *item;

		if (is_explained(kept, finding->about))
			continue;
		if (!finding->rule)
			finding->rule = rule;
		LIST_PUSH(inquiry->arena, kept, finding);
		taken++;
		if (taken == rule->most_findings)
			return;
	}
}

static struct findings run_rules(const struct inquiry *inquiry)
{
	struct findings kept = {0};

	for (const struct rule *const *rule = rules; *rule; rule++)
		run_rule(inquiry, *rule, &kept);
	return kept;
}

/* The evidence of each remark goes with the first cause. Without a cause it is not shown. */
static void attach_remarks(struct arena *arena, const struct findings *kept)
{
	struct finding *cause = first_cause(kept);

	if (!cause)
		return;
	EACH (finding, kept) {
		if ((*finding)->role != ROLE_REMARK)
			continue;
		EACH (evidence, &(*finding)->evidence)
			LIST_PUSH(arena, &cause->evidence, *evidence);
	}
}

/* The findings that are reported, by role. Within a role, the order of the rules decides. */
static struct findings rank(struct arena *arena, const struct findings *kept)
{
	static const enum finding_role reported[] = {ROLE_CAUSE, ROLE_BESIDE, ROLE_NOTE};
	struct findings ranked = {0};

	for (size_t i = 0; i < ARRAY_COUNT(reported); i++)
		EACH (finding, kept)
			if ((*finding)->role == reported[i])
				LIST_PUSH(arena, &ranked, *finding);
	return ranked;
}

/* NULL if there are only notes. */
static struct finding *best_of(const struct findings *ranked)
{
	if (ranked->count == 0 || ranked->items[0]->role == ROLE_NOTE)
		return NULL;
	return ranked->items[0];
}

/* Lets the findings have their say on the fault's chain. The last that moves the blame has the last word. */
static void settle_chain(struct verdict *verdict, const struct findings *kept)
{
	EACH (finding, kept) {
		if ((*finding)->moves_blame)
			verdict->first_bad = (*finding)->blamed;
		if ((*finding)->hides_chain)
			verdict->shows_chain = false;
	}
	if (!verdict->shows_chain)
		verdict->first_bad = NULL;
}

/* The same rules judge the lines of the logs that are this process's. */
static void hear_logs(const struct inquiry *inquiry, struct findings *kept)
{
	if (inquiry->logs.count == 0 || !inquiry->process->fault.stack)
		return;

	const struct pasted *own = own_lines_of_logs(inquiry);
	struct findings logged = run_rules(&(struct inquiry){.arena = inquiry->arena, .text = own});
	bool cause_is_found = first_cause(kept);

	EACH (finding, &logged) {
		tie_logged_finding(inquiry, own, *finding, cause_is_found);
		LIST_PUSH(inquiry->arena, kept, *finding);
	}
}

static struct verdict verdict_of_core(const struct inquiry *inquiry)
{
	struct process *process = inquiry->process;
	const struct path *path = &suspects_of(process)->path;
	struct verdict verdict = {.shows_chain = true, .first_bad = path->first_bad};
	struct findings kept = {0};

	/* A verdict on RDMA objects rests on the allocator, so the report needs the gap if that is not understood. */
	if (path->is_rdma)
		heap_is_understood(process->heap);
	if (process->fault.stack)
		kept = run_rules(inquiry);
	allow_for_lost_evidence(process, &kept);
	hear_logs(inquiry, &kept);
	attach_remarks(inquiry->arena, &kept);
	settle_chain(&verdict, &kept);
	verdict.findings = rank(inquiry->arena, &kept);
	add_history(process, &verdict.findings);

	struct finding *best = best_of(&verdict.findings);

	if (!best)
		best = no_finding_in_core(process, verdict.first_bad);

	const struct phrase *logged = logged_fault_in_words(inquiry);

	if (logged)
		LIST_PUSH(inquiry->arena, &best->evidence, logged);
	advise_getting_binaries(process, best);
	verdict.best = best;
	return verdict;
}

static struct verdict verdict_of_text(const struct inquiry *inquiry)
{
	const struct pasted *text = inquiry->text;
	struct findings kept = run_rules(inquiry);
	struct findings ranked = rank(inquiry->arena, &kept);
	struct finding *best = best_of(&ranked);

	if (!best)
		best = no_finding_in_text(text);
	if (text->is_certain)
		finding_involve(inquiry->arena, best, text->stack->tid);
	advise_capture(text, best);
	return (struct verdict){.best = best, .findings = ranked, .shows_chain = true};
}

struct verdict verdict_of(const struct inquiry *inquiry)
{
	if (inquiry->text)
		return verdict_of_text(inquiry);
	return verdict_of_core(inquiry);
}
