#include "analyzers/trace/switches.h"

/* The table's address may be set once, before a loop; the rest is close to the jump. */
#define MAX_DISTANCE 2048
#define MAX_CHECK_DISTANCE 16

/* The last effect on a register before instruction `*at`, in the order of addresses. Moves `*at` there. */
static const struct effect *definition(const struct graph *graph, uint32_t *at, uint8_t number)
{
	for (int distance = 0; number != NO_REGISTER && *at > 0 && distance < MAX_DISTANCE; distance++) {
		const struct instruction *instruction = &graph->instructions.items[--*at];

		if (instruction->clobbered & REGISTER_BIT(number))
			return NULL;
		for (const struct effect *effect = instruction->effects + instruction->effect_count;
		     effect > instruction->effects;)
			if (!effect_writes_memory(--effect) && effect->target == number)
				return effect;
	}
	return NULL;
}

static bool constant_before(const struct graph *graph, uint32_t at, uint8_t number, uint64_t *value)
{
	*value = 0;
	for (int copies = 0; copies < 4 && number != NO_REGISTER; copies++) {
		const struct effect *effect = definition(graph, &at, number);

		if (!effect || effect->kind != EFFECT_SET || effect->operand.index != NO_REGISTER ||
		    effect->operand.thread_local)
			return false;
		*value += (uint64_t)effect->operand.offset;
		number = effect->operand.base;
	}
	return number == NO_REGISTER;
}

bool jump_table_of(const struct graph *graph, uint32_t jump, struct jump_table *out)
{
	uint32_t at = jump;
	const struct effect *sum = definition(graph, &at, graph->instructions.items[jump].target.base);

	if (!sum || sum->kind != EFFECT_SET || !constant_before(graph, at, sum->operand.base, &out->origin))
		return false;
	out->sum = &sum->operand;
	out->load = definition(graph, &at, sum->operand.index);
	if (!out->load || out->load->kind != EFFECT_LOAD || out->load->operand.index == NO_REGISTER ||
	    !constant_before(graph, at, out->load->operand.base, &out->address))
		return false;
	out->count = 0;
	for (int distance = 0; !out->count && at > 0 && distance < MAX_CHECK_DISTANCE; distance++) {
		const struct instruction *check = &graph->instructions.items[--at];

		out->count = check->compared_with ? check->compared_with + 1U : 0;
	}
	return out->count > 0;
}

bool jump_table_target(const struct dump *dump, const struct jump_table *table, uint64_t entry, uint64_t *target)
{
	const struct effect *load = table->load;
	uint64_t value;

	if (!memory_number(dump, table->address + entry * load->size, load->size, &value))
		return false;
	value = value_extended(value, load->size, load->extends_sign);
	value = value_extended(value, table->sum->index_size, table->sum->index_extends_sign);
	*target = table->origin + value * (uint64_t)table->sum->scale;
	return true;
}
