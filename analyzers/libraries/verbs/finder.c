#include "analyzers/libraries/verbs/finder.h"

#include <sys/param.h>

#include "analyzers/libraries/verbs/contexts.h"
#include "analyzers/libraries/verbs/provider.h"
#include "analyzers/model/judge/roots.h"
#include "analyzers/process/places.h"

#define MAX_BLOCKS ((size_t)1 << 20)
/* As far into a block as the `context` member of any object lies. */
#define HEAD_WORDS (MAX_LEAD / WORD + 1)

void finder_add_context(struct survey *survey, uint64_t address)
{
	struct process *process = survey->process;
	const struct type *type = &ibv_context_type;
	struct block block;

	if (entry_at(survey->store, type, address) || place_stack_owner(process->dump, address))
		return;

	bool is_in_sized_block =
		heap_block_at(process->heap, address, &block) && block.state != BLOCK_FREE && block.size;

	/* A closed context keeps its signature, also after its memory has been handed out again. */
	if (is_in_sized_block && !type_fits_block(process, type, address, &block))
		survey_add(survey, type, address, ENTRY_FREED, LIKELY)->note =
			PHRASE(process->arena, "{}, and the memory reused", as_state("freed"));
	else
		survey_refer(survey, type, address);
}

/*
 * A large context has a mapping of its own. free() unmaps that, and an overflow from a large buffer next to it wipes
 * the signature. Either way, only its objects say where it was.
 */
static void look_for_lost_context(struct survey *survey, const struct block *block, uint64_t address, uint64_t context)
{
	struct process *process = survey->process;
	struct candidate candidate = {.process = process,
	                              .address = address,
	                              .block_start = block->start,
	                              .block_size = block->size,
	                              .is_in_use = true,
	                              .store = survey->store};
	uint64_t vouched;

	if (context <= UINT32_MAX || !root_had_own_mapping(process, &ibv_context_type, context))
		return;
	if (entry_at(survey->store, &ibv_context_type, context) || context_has_signature(process, context))
		return;

	const struct type *type = survey_match_distinctive(&candidate, MATCH_STRONG);

	if (!type)
		return;
	if (memory_probe(process->dump, context) == MEMORY_UNMAPPED)
		survey_refer(survey, &ibv_context_type, context);
	else if (root_of_voucher(process, &ibv_context_type, type, address, &vouched) && vouched == context)
		survey_refer_from(survey, &ibv_context_type, context, object_examine(process, type, address, NULL));
}

static bool visit_for_lost_contexts(void *argument, const struct block *block)
{
	struct survey *survey = argument;
	uint64_t words[2];

	if (block->state != BLOCK_IN_USE || block->size < sizeof(words))
		return true;
	if (!memory_ok(memory_read(survey->process->dump, block->start, words, sizeof(words))))
		return true;
	for (size_t i = 0; i < ARRAY_COUNT(words); i++)
		look_for_lost_context(survey, block, block->start + i * WORD, words[i]);
	return true;
}

static bool visit_for_contexts(void *argument, const struct block *block)
{
	struct survey *survey = argument;
	uint64_t context = context_in_block(survey->process, block);

	if (context)
		finder_add_context(survey, context);
	return visit_for_lost_contexts(survey, block);
}

static bool visit_for_objects(void *argument, const struct block *block)
{
	struct survey *survey = argument;
	uint64_t words[HEAD_WORDS];
	size_t size = sizeof(words);

	if (block->state == BLOCK_FREE)
		return true;
	if (block->size)
		size = MIN(size, block->size);

	size_t count = memory_read_some(survey->process->dump, block->start, words, size) / WORD;

	for (size_t i = 0; i < count; i++) {
		struct entry *context = entry_at(survey->store, &ibv_context_type, words[i]);

		if (context) {
			survey_offer(survey, block->start + i * WORD, context);
			break;
		}
	}
	return true;
}

/*
 * Looks only at the start of each block, which spares it the large buffers but shows nothing that is freed. False if
 * that was not enough: the heap has too many blocks, or holes as a forked child's may, or is not understood, or a
 * provider keeps its QPs elsewhere.
 */
static bool walk_heap(struct survey *survey)
{
	struct process *process = survey->process;

	bool walked_all = heap_each_block(process->heap, MAX_BLOCKS, visit_for_contexts, survey);

	if (survey->roots.count == 0)
		return walked_all;
	EACH (context, &survey->roots)
		if (provider_maps_objects(process, (*context)->address, &ibv_qp_type))
			return false;
	return heap_each_block(process->heap, MAX_BLOCKS, visit_for_objects, survey) && survey->offered;
}

static void give_up(struct survey *survey)
{
	struct store *store = survey->store;
	struct arena *arena = survey->process->arena;

	store->is_complete = false;
	if (survey->budget == BUDGET_ALL)
		gap_add(&store->gaps, "search-limit", "Take the counts as lower bounds.",
		        PHRASE(arena, "The core holds too many contexts, or pointers to them, to look at them all."));
	else
		gap_add(&store->gaps, "search-limit",
		        "Compare the report's addresses with the regions and queues that the program logs.",
		        PHRASE(arena, "The heap is too large to search for every RDMA object."));
}

static bool search(struct survey *survey)
{
	/* A scan that knows the contexts from its start need not go back for their objects. */
	EACH (context, contexts_of(survey->process))
		finder_add_context(survey, *context);
	if (survey->budget == BUDGET_VERDICT)
		return walk_heap(survey) || finder_scan_memory(survey);
	if (heap_is_small(survey->process))
		heap_each_block(survey->process->heap, SIZE_MAX, visit_for_lost_contexts, survey);
	else if (survey->budget == BUDGET_GLANCE)
		return false;
	if (survey->roots.count == 0 && contexts_are_absent(survey->process))
		return true;
	return finder_scan_memory(survey);
}

void verbs_find(struct survey *survey)
{
	if (verbs_are_present(survey->process) && !search(survey))
		give_up(survey);
}
