#include "analyzers/trace/indexes.h"

#include "dump/memory.h"

#define MAX_DEPTH 8

static void add_read(struct activation *activation, const struct node *load, struct index_reads *reads)
{
	const struct dump *dump = activation->code->modules->dump;
	struct traced_value address;
	struct traced_value value;
	uint64_t now = 0;

	if (activation_value(activation, load->operand, &address) &&
	    activation_value(activation, (struct term){load, 0}, &value) &&
	    memory_number(dump, address.value, load->size, &now) && (now ^ value.value) << (64 - 8 * load->size) == 0)
		LIST_PUSH(dump->arena, reads,
		          (struct index_read){chain_behind(activation, load->operand), address.value});
}

/* A load of a whole word is a link of the chain, and no index. */
static void search(struct activation *activation, struct term term, int depth, struct index_reads *reads)
{
	const struct node *node = term.node ? term_stored((struct term){term.node, 0}).node : NULL;
	struct term passed;

	if (!node || depth == MAX_DEPTH)
		return;
	if (node->kind == NODE_SUM)
		search(activation, node->index, depth + 1, reads);
	if (node->kind == NODE_SUM || node->kind == NODE_NARROW)
		search(activation, node->operand, depth + 1, reads);
	else if (node->kind == NODE_LOAD && node->size && node->size < sizeof(uint64_t) && node->operand.node &&
	         !term_is_on_stack(node->operand))
		add_read(activation, node, reads);
	else if (activation_passed(activation, node, &passed))
		search(activation_caller(activation), passed, depth + 1, reads);
}

struct index_reads indexes_behind(const struct fault *fault, struct activation *innermost, const struct chain *chain)
{
	struct index_reads reads = {0};

	if (fault->has_access && innermost->function)
		search(innermost,
		       function_operand(innermost->function, innermost->state, &fault->access.operand, innermost->pc),
		       0, &reads);
	EACH (link, chain) {
		const struct sighting *origin = &link->sightings.items[link->sightings.count - 1];

		if (link->indexed && origin->term.node)
			search(origin->activation,
			       term_is(origin->term, NODE_LOAD) ? origin->term.node->operand : origin->term, 0, &reads);
	}
	return reads;
}
