/* The calls that a function can still make from where it stands. */
#include "analyzers/trace/function.h"

void function_each_site_ahead(struct arena *arena, const struct function *function, uint64_t pc,
                              bool (*visit)(void *context, const struct site *site), void *context)
{
	const struct graph *graph = &function->graph;
	const struct instruction *first = graph_instruction_at(graph, pc);
	bool *seen = arena_array(arena, graph->blocks.count, sizeof(*seen));
	struct indexes queue = {0}; /* of instructions */

	if (first)
		LIST_PUSH(arena, &queue, (uint32_t)(first - graph->instructions.items));
	for (size_t i = 0; i < queue.count; i++) {
		const struct instruction *at = &graph->instructions.items[queue.items[i]];
		const struct basic_block *block = graph_block_of(graph, at);
		bool goes_on = true;

		for (; goes_on && at < graph->instructions.items + block->end; at++) {
			const struct site *site =
				at->flow == FLOW_NEXT ? NULL : function_site_at(function, at->address);

			goes_on = !site || visit(context, site) || at->flow == FLOW_BRANCH;
		}
		EACH (next, &block->successors) {
			if (goes_on && !seen[*next]) {
				seen[*next] = true;
				LIST_PUSH(arena, &queue, graph->blocks.items[*next].first);
			}
		}
	}
}
