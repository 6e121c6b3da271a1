#include "analyzers/objects/batches.h"

#include "analyzers/objects/contexts.h"
#include "analyzers/objects/dispatch.h"
#include "base/text.h"

#define MAX_BATCH_DEPTH 8
/* Following a function's code costs far more than unwinding it, and thousands of threads may run as many functions. */
#define MAX_FUNCTIONS_FOLLOWED 192

static bool may_hold_batch(struct objects *objects, uint64_t pc)
{
	const struct module *module = module_at(objects->modules, pc);
	struct code_range range;
	size_t own_slot_calls = 0;

	if (!module || text_starts_with(module->name, "libc.so") || !function_range_at(objects->modules, pc, &range) ||
	    (objects->code.functions.count >= MAX_FUNCTIONS_FOLLOWED &&
	     !map_get(&objects->code.functions, range.start)))
		return false;

	const struct function *function = function_at(&objects->code, range.start);

	for (size_t i = 0; function && i < function->sites.count; i++)
		own_slot_calls += site_may_batch(objects, &function->sites.items[i]);
	return own_slot_calls > 0;
}

/* The first call of a batch on the ways from `from` to the block's end. `*stops` if no way goes on past one. */
static const struct call *scan_block(struct objects *objects, struct activation *activation,
                                     const struct instruction *from, const struct basic_block *block, bool *stops)
{
	const struct function *function = activation->function;
	struct dispatch dispatch;

	for (; from < function->graph.instructions.items + block->end; from++) {
		const struct site *site = from->flow == FLOW_CALL || from->flow == FLOW_JUMP
		                                  ? function_site_at(function, from->address)
		                                  : NULL;

		if (!site || !site_may_batch(objects, site) || !dispatch_at(objects, activation, site, &dispatch) ||
		    !dispatch.api)
			continue;
		*stops = true;
		if (dispatch.api->sharing != SHARING_NEVER)
			return NULL;

		struct call *call = ARENA_NEW(objects->arena, struct call);

		*call = (struct call){dispatch.api, weaker(dispatch.grade, LIKELY), activation, site};
		return call;
	}
	return NULL;
}

static const struct call *search_forwards(struct objects *objects, struct activation *activation)
{
	const struct graph *graph = &activation->function->graph;
	const struct instruction *current = graph_instruction_at(graph, activation->pc);
	bool *seen = arena_array(objects->arena, graph->blocks.count, sizeof(bool));
	const struct call *call = NULL;
	struct indexes queue = {0};

	if (site_may_batch(objects, activation->site))
		return NULL;
	LIST_PUSH(objects->arena, &queue, (uint32_t)(graph_block_of(graph, current) - graph->blocks.items));
	for (size_t i = 0; !call && i < queue.count; i++) {
		const struct basic_block *block = &graph->blocks.items[queue.items[i]];
		bool stops = false;

		call = scan_block(objects, activation, i ? &graph->instructions.items[block->first] : current, block,
		                  &stops);
		EACH (next, &block->successors) {
			if (!stops && !seen[*next])
				LIST_PUSH(objects->arena, &queue, *next);
			seen[*next] = seen[*next] || !stops;
		}
	}
	return call;
}

const struct call *batch_next_call(struct objects *objects, const struct stack *stack)
{
	const struct call *call = NULL;

	for (size_t i = 0; !call && i < stack->frames.count && i < MAX_BATCH_DEPTH && verbs_are_present(objects); i++) {
		if (!may_hold_batch(objects, frame_lookup_pc(&stack->frames.items[i])))
			continue;

		struct activation *activation = activation_create(&objects->code, stack, i);

		/* A thread stopped at an instruction of the batch's own function may be about to see that the opening
		 * failed. */
		call = activation->function && activation->site ? search_forwards(objects, activation) : NULL;
	}
	return call;
}
