/* The mbufs of a burst that a running thread has just received or is handing over, and cannot have freed yet. */
#include "analyzers/libraries/dpdk/pools/code.h"
#include "analyzers/libraries/dpdk/pools/internal.h"
#include "analyzers/libraries/dpdk/readiness.h"
#include "analyzers/model/calls/terms.h"
#include "base/text.h"

#define MAX_BURST 512
#define MAX_COPIES 6

/* Where the ways back from a function's place end: each at the last call before it, or at the function's entry. */
struct way_back {
	LIST(const struct site *) calls;
	bool reaches_entry;
};

/* rte_eth_rx_burst() is inline. It is known by two calls: through a pointer to the driver, and to run the callbacks. */
struct reception {
	const struct function *function;
	const struct site *driver;
	const struct site *callbacks;
};

/* False if the function is in a call, or if one of the ways passes inline code that may free an mbuf. */
static bool go_back(struct process *process, const struct activation *activation, struct way_back *out)
{
	const struct function *function = activation->function;
	const struct graph *graph = &function->graph;
	const struct instruction *place = graph_instruction_at(graph, activation->pc);
	bool *is_seen = arena_array(process->arena, graph->blocks.count, sizeof(*is_seen));
	struct indexes queue = {0}; /* of instructions to go back from */

	*out = (struct way_back){0};
	if (!place || place->flow == FLOW_CALL)
		return false;
	LIST_PUSH(process->arena, &queue, (uint32_t)(place - graph->instructions.items));
	for (size_t i = 0; i < queue.count; i++) {
		const struct instruction *at = &graph->instructions.items[queue.items[i]];
		const struct basic_block *block = graph_block_of(graph, at);
		const struct instruction *first = &graph->instructions.items[block->first];

		while (at > first && at->flow != FLOW_CALL && !reads_pool_member(process, at))
			at--;
		if (at->flow == FLOW_CALL) {
			LIST_PUSH(process->arena, &out->calls, function_site_at(function, at->address));
			continue;
		}
		if (reads_pool_member(process, at))
			return false;
		if (first->address == function->entry)
			out->reaches_entry = true;
		EACH (previous, &block->predecessors) {
			if (!is_seen[*previous])
				LIST_PUSH(process->arena, &queue, graph->blocks.items[*previous].end - 1);
			is_seen[*previous] = true;
		}
	}
	return true;
}

/* Whether all ways end at the two calls of one reception. */
static bool find_reception(struct process *process, const struct way_back *way, struct reception *out)
{
	if (way->reaches_entry)
		return false;
	EACH (site, &way->calls) {
		const struct site **known = &out->driver;

		if (!*site)
			return false;
		if (text_equal(site_name(&process->code, *site), "rte_eth_call_rx_callbacks"))
			known = &out->callbacks;
		if (*known && *known != *site)
			return false;
		*known = *site;
	}
	return out->driver && out->callbacks && out->driver->target.node;
}

/* The term that an instruction has widened from a uint16_t; or else the same one. */
static struct term before_widening(const struct function *function, struct term term)
{
	if (!term_is(term, NODE_OPAQUE))
		return term;

	const struct instruction *instruction = graph_instruction_at(&function->graph, term.node->pc);
	const struct flow_state *state = function_state_at(function, term.node->pc);

	if (!instruction || !state || !instruction->widens_short)
		return term;
	return state->registers[instruction->byte_source];
}

static bool is_count(const struct reception *reception, struct term term, int copies)
{
	term = term_stored(before_widening(reception->function, term));
	if (term_is(term, NODE_RESULT))
		return term.node->pc == reception->driver->instruction->address ||
		       term.node->pc == reception->callbacks->instruction->address;
	if (copies == 0)
		return false;
	if (term_is(term, NODE_NARROW))
		return term.node->size >= sizeof(uint16_t) && is_count(reception, term.node->operand, copies - 1);
	if (!term_is(term, NODE_MERGE) || term.node->choices.count != 2)
		return false;
	return is_count(reception, term.node->choices.items[0], copies - 1) &&
	       is_count(reception, term.node->choices.items[1], copies - 1);
}

/* 0 if no register has it any more. */
static uint16_t count_received(struct process *process, const struct activation *activation,
                               const struct reception *reception)
{
	uint64_t count;

	for (unsigned int number = 0; number < process->dump->arch->register_count; number++)
		if (is_count(reception, activation->state->registers[number], MAX_COPIES) &&
		    frame_register(activation->frame, number, &count))
			return (uint16_t)count;
	return 0;
}

static struct addresses read_array(struct process *process, uint64_t array, uint16_t count)
{
	struct addresses mbufs = {0};
	uint64_t mbuf;

	if (count > MAX_BURST)
		return mbufs;
	for (uint64_t i = 0; i < count && memory_word(process->dump, array + i * WORD, &mbuf); i++)
		LIST_PUSH(process->arena, &mbufs, mbuf);
	return mbufs;
}

struct addresses mbufs_just_received(struct process *process, const struct stack *stack, size_t frame)
{
	struct activation *activation = activation_create(&process->code, stack, frame);
	struct reception reception = {.function = activation->function};
	struct way_back way;
	uint64_t array;

	if (!activation->function || !activation->state || !go_back(process, activation, &way) ||
	    !find_reception(process, &way, &reception))
		return (struct addresses){0};

	struct term argument = term_stored(reception.driver->arguments[1]);

	if (!term_is_on_stack(argument) || !term_value(activation, argument, &array))
		return (struct addresses){0};
	return read_array(process, array, count_received(process, activation, &reception));
}

/* Whether the thread is in the driver's own burst function, and that has called nothing and freed nothing so far. */
static bool driver_has_freed_nothing(struct process *process, const struct calls *calls, const struct call *call)
{
	const struct activation *driver = calls->innermost;
	struct way_back way;

	if (!call->site || call->activation->callee != driver || !driver->function || driver->is_part)
		return false;
	return go_back(process, driver, &way) && way.reaches_entry && way.calls.count == 0;
}

static bool lacks_tx_callbacks(struct process *process, const struct burst *burst)
{
	struct member lists;
	uint64_t first;

	if (!burst->port || burst->queue == DPDK_UNKNOWN)
		return false;

	const struct layout *layout = private_layout(process, rte_eth_dev_type.private_type, burst->port->address);

	if (!layout_member(layout, "pre_tx_burst_cbs", &lists) || (uint64_t)burst->queue >= lists.count)
		return false;
	return memory_word(process->dump, burst->port->address + lists.offset + (uint64_t)burst->queue * WORD,
	                   &first) &&
	       first == 0;
}

static bool is_from_tx_callbacks(struct process *process, const struct function *function, struct term term)
{
	term = term_stored(before_widening(function, term));
	if (term_is(term, NODE_NARROW))
		term = term.node->operand;
	if (!term_is(term, NODE_RESULT))
		return false;

	const struct site *site = function_site_at(function, term.node->pc);

	return site && text_equal(site_name(&process->code, site), "rte_eth_call_tx_callbacks");
}

/* The driver gets the program's count, or else what the callbacks left of it. 0 if it is lost. */
static uint16_t count_sent(struct process *process, const struct call *call, const struct burst *burst)
{
	struct term term = call_term(call, 2);
	uint64_t count;

	if (term_value(call->activation, term, &count))
		return (uint16_t)count;
	if (!term_is(term, NODE_MERGE) || term.node->choices.count != 2 || !lacks_tx_callbacks(process, burst))
		return 0;

	const struct term *choices = term.node->choices.items;

	for (size_t i = 0; i < 2; i++)
		if (is_from_tx_callbacks(process, call->activation->function, choices[i]) &&
		    term_value(call->activation, choices[1 - i], &count))
			return (uint16_t)count;
	return 0;
}

struct addresses mbufs_being_sent(struct process *process, const struct stack *stack, size_t frame)
{
	const struct calls *calls = calls_from(process, stack, frame);
	const struct call *call = calls->items;
	struct traced_value array;
	struct burst burst;

	if (calls->count == 0 || !dpdk_burst_of(process, call, &burst) || burst.direction != DIRECTION_TX)
		return (struct addresses){0};
	if (!driver_has_freed_nothing(process, calls, call) || !call_argument(call, 1, &array))
		return (struct addresses){0};
	return read_array(process, array.value, count_sent(process, call, &burst));
}
