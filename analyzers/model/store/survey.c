/* Makes a store: takes what the threads have in hand, runs the libraries' finders, and matches what they offered. */
#include "analyzers/model/calls/activity.h"
#include "analyzers/model/chains/suspects.h"
#include "analyzers/model/history/history.h"
#include "analyzers/model/library.h"
#include "analyzers/model/store/internal.h"

#define LARGE_DUMP_BYTES ((uint64_t)32 << 20)
#define USUAL_STACK_BYTES ((uint64_t)8 << 20)

struct stores {
	const struct store *by_budget[BUDGET_ALL + 1];
};

/* Segments of a stack's size are mostly holes, and are left to the finders' own bounds. */
bool dump_is_large(struct process *process)
{
	const struct history *history = history_of(process);
	uint64_t bytes = 0;

	EACH (segment, &process->dump->segments) {
		if (history && segment->start == history->address)
			continue;
		if (segment->writable && segment->present > USUAL_STACK_BYTES)
			bytes += segment->present;
	}
	return bytes >= LARGE_DUMP_BYTES;
}

/*
 * A freed or damaged object may have no trace but the pointer that a thread was following. A sound one is left to the
 * finders, since the type that a fault gives it may be assumed.
 */
static void enter_suspects(struct survey *survey)
{
	EACH (suspect, suspects_of(survey->process))
		if (object_is_bad(suspect->object))
			survey_enter(survey, suspect->object);
}

static void enter_arguments(struct survey *survey)
{
	EACH (use, &activity_of(survey->process)->uses) {
		if (!use->has_handle || !use->type || use->grade != CONFIRMED)
			continue;

		struct entry *entry = survey_refer(survey, use->type, use->handle);
		const struct type *owner = use->call->api->owner;

		/* Without its hugepages, only the call says which port a queue belongs to. */
		if (entry && owner && entry->type != owner)
			entry->parent = survey_refer(survey, owner, use->call->owner);
	}
}

/* A glance that has met a bound is of no use, so it ends there. */
static bool has_given_up(const struct survey *survey)
{
	return survey->budget == BUDGET_GLANCE && !survey->store->is_complete;
}

static const struct store *run_survey(struct survey survey)
{
	struct process *process = survey.process;

	survey.store = ARENA_NEW(process->arena, struct store);
	survey.store->gaps.arena = process->arena;
	if (survey.budget == BUDGET_GLANCE && dump_is_large(process))
		return survey.store;
	survey.store->is_complete = true;
	enter_suspects(&survey);
	enter_arguments(&survey);
	EACH_LIBRARY (library) {
		if ((*library)->find)
			(*library)->find(&survey);
		if (has_given_up(&survey))
			return survey.store;
	}
	survey_match_candidates(&survey);
	survey_follow(&survey);
	survey_make_tree(&survey);
	return survey.store;
}

static const struct store *cached_store(struct survey survey)
{
	struct stores *stores = PROCESS_CACHE(survey.process, struct stores);
	const struct store *glance = stores->by_budget[BUDGET_GLANCE];
	const struct store *all = stores->by_budget[BUDGET_ALL];

	/* A glance that is complete has read all memory, so no budget would find more. */
	if (glance && glance->is_complete)
		return glance;
	if (all && all->is_complete)
		return all;
	if (!stores->by_budget[survey.budget])
		stores->by_budget[survey.budget] = run_survey(survey);
	return stores->by_budget[survey.budget];
}

const struct store *store_of(struct process *process, enum budget budget)
{
	if (budget == BUDGET_VERDICT && store_of(process, BUDGET_GLANCE)->is_complete)
		budget = BUDGET_GLANCE;
	return cached_store((struct survey){.process = process, .budget = budget});
}

const struct store *store_of_all(struct process *process, void (*progress)(uint64_t bytes_done, uint64_t bytes))
{
	const struct store *store =
		cached_store((struct survey){.process = process, .budget = BUDGET_ALL, .progress = progress});

	/* No object is known to be live under an allocator that is not understood. The heap states that gap when asked.
	 */
	if (handles_are_possible(process))
		heap_is_understood(process->heap);
	return store;
}
