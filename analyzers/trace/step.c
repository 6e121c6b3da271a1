/* What one instruction does to the symbolic state. */
#include "analyzers/trace/flow.h"

#define WORD 8

struct node *flow_node(struct flow *flow, enum node_kind kind, uint64_t pc, uint64_t role)
{
	uint64_t key = (role << 36 | (uint64_t)kind << 32) ^ (uint32_t)pc;
	struct node *node = map_get(&flow->nodes, key);

	if (!node) {
		node = ARENA_NEW(flow->dump->arena, struct node);
		*node = (struct node){.kind = kind, .pc = pc, .size = WORD};
		map_put(flow->dump->arena, &flow->nodes, key, node);
	}
	return node;
}

struct slot *flow_slot(const struct flow_state *state, struct term address)
{
	for (size_t i = 0; i < state->slot_count; i++)
		if (terms_equal(state->slots[i].address, address))
			return &state->slots[i];
	return NULL;
}

static struct term plus(struct term term, uint64_t offset)
{
	return (struct term){term.node, (int64_t)((uint64_t)term.offset + offset)};
}

/* The low `size` bytes of a value. */
static struct term narrow(struct flow *flow, struct term value, unsigned int size, bool extends_sign, uint64_t pc,
                          uint64_t role)
{
	if (size == 0 || size >= WORD)
		return value;
	if (!value.node)
		return (struct term){NULL, (int64_t)value_extended((uint64_t)value.offset, size, extends_sign)};

	struct node *node = flow_node(flow, NODE_NARROW, pc, role);

	node->operand = value;
	node->size = (uint8_t)size;
	node->extends_sign = extends_sign;
	return (struct term){node, 0};
}

struct term flow_operand(struct flow *flow, const struct flow_state *state, const struct operand *operand, uint64_t pc,
                         uint64_t role)
{
	struct term base = operand->base == NO_REGISTER ? (struct term){0} : state->registers[operand->base];
	struct term index = operand->index == NO_REGISTER ? (struct term){0} : state->registers[operand->index];
	uint64_t scale = (uint64_t)operand->scale;

	index = narrow(flow, index, operand->index_size, operand->index_extends_sign, pc, role);
	if (operand->thread_local && !base.node) {
		base.node = &flow->thread_pointer;
	} else if (operand->thread_local) {
		index = (struct term){&flow->thread_pointer, 0};
		scale = 1;
	}
	base = plus(base, (uint64_t)operand->offset + (uint64_t)index.offset * scale);
	if (!index.node)
		return base;
	if (!operand->thread_local && !base.node && scale == 1)
		return (struct term){index.node, base.offset};

	struct node *sum = flow_node(flow, NODE_SUM, pc, role);

	sum->operand = base;
	sum->index = (struct term){index.node, 0};
	sum->scale = (int32_t)scale;
	return (struct term){sum, 0};
}

static struct term load(struct flow *flow, const struct flow_state *state, struct term address,
                        const struct effect *effect, uint64_t pc)
{
	const struct slot *slot = effect->size == WORD ? flow_slot(state, address) : NULL;

	if (slot && !slot->exposed)
		return slot->value;
	/* A control block that lies above the thread's variables begins with its own address. */
	if (term_is(address, NODE_THREAD_POINTER) && !flow->dump->arch->tls_follows_thread_pointer)
		return address;

	struct node *node = flow_node(flow, NODE_LOAD, pc, effect->target);

	node->operand = address;
	node->size = effect->size;
	node->extends_sign = effect->extends_sign;
	node->has_stored = slot;
	node->stored = slot ? slot->value : (struct term){0};
	return (struct term){node, 0};
}

struct term flow_target(struct flow *flow, const struct flow_state *state, const struct instruction *instruction)
{
	struct term target = flow_operand(flow, state, &instruction->target, instruction->address, ROLE_ADDRESS);
	struct effect word = {.target = ROLE_TARGET, .size = WORD};

	return instruction->target_in_memory ? load(flow, state, target, &word, instruction->address) : target;
}

static void forget_slots(struct flow_state *state, const struct node *base, int64_t from, int64_t to)
{
	size_t kept = 0;

	for (size_t i = 0; i < state->slot_count; i++) {
		struct term address = state->slots[i].address;

		if (address.node != base || address.offset + WORD <= from || address.offset >= to)
			state->slots[kept++] = state->slots[i];
	}
	state->slot_count = kept;
}

/* Keeps arithmetic on slot offsets far from overflow, whatever bytes pass for code. */
static bool is_slot(struct term address)
{
	return term_is_on_stack(address) && address.offset > INT32_MIN && address.offset < INT32_MAX;
}

/* Kept in order, so that equal states compare equal. */
static void set_slot(struct flow_state *state, struct term address, struct term value)
{
	forget_slots(state, address.node, address.offset, address.offset + WORD);
	if (state->slot_count == MAX_SLOTS)
		return;

	size_t at = state->slot_count++;

	for (; at > 0 && state->slots[at - 1].address.offset < address.offset; at--)
		state->slots[at] = state->slots[at - 1];
	state->slots[at] = (struct slot){.address = address, .value = value};
}

static void expose_slots(const struct flow *flow, struct flow_state *state)
{
	for (size_t i = 0; i < state->slot_count; i++)
		if (state->slots[i].address.offset >= flow->lowest_escape)
			state->slots[i].exposed = true;
}

static void note_escape(struct flow *flow, struct term value)
{
	if (term_is(value, NODE_SUM))
		value = value.node->operand;
	if (term_is_on_stack(value) && value.offset < flow->lowest_escape) {
		flow->lowest_escape = value.offset;
		flow->changed = true;
	}
}

static void write_memory(struct flow *flow, struct flow_state *state, const struct effect *effect, uint64_t pc)
{
	struct term address = flow_operand(flow, state, &effect->operand, pc, ROLE_ADDRESS);
	/* A scratch register is pushed just to align the stack. */
	bool is_word = effect->kind == EFFECT_STORE && effect->size == WORD &&
	               (effect->source.base == NO_REGISTER || !(state->doubtful & REGISTER_BIT(effect->source.base)));
	struct term value = is_word ? flow_operand(flow, state, &effect->source, pc, ROLE_STORED) : (struct term){0};

	note_escape(flow, value);
	if (!is_slot(address)) {
		note_escape(flow, address);
		expose_slots(flow, state);
	} else if (is_word) {
		set_slot(state, address, value);
	} else {
		forget_slots(state, address.node, address.offset, address.offset + effect->size);
	}
}

static struct term either(struct flow *flow, struct term a, struct term b, uint64_t pc, uint8_t target)
{
	struct node *node = flow_node(flow, NODE_MERGE, pc, target);

	node->choices.count = 0;
	LIST_PUSH(flow->dump->arena, &node->choices, a);
	LIST_PUSH(flow->dump->arena, &node->choices, b);
	return (struct term){node, 0};
}

static void set_register(struct flow *flow, struct flow_state *state, unsigned int number, struct term value,
                         uint64_t pc)
{
	const struct arch *arch = flow->dump->arch;

	if (number == arch->sp && !term_is_on_stack(value)) {
		struct node *realigned = flow_node(flow, NODE_OPAQUE, pc, number);

		realigned->is_stack = true;
		value = (struct term){realigned, 0};
	}
	if (number != arch->sp && number != arch->frame_pointer)
		note_escape(flow, value);
	state->registers[number] = value;
	state->doubtful &= ~REGISTER_BIT(number);
}

static bool is_scale(struct term term)
{
	return !term.node && term.offset >= 0 && term.offset <= INT32_MAX;
}

/* A product is followed if either factor is a constant. Otherwise only what it is added to is. */
static struct term scaled_sum(struct flow *flow, struct flow_state *state, const struct effect *effect, uint64_t pc)
{
	struct operand sum = effect->operand;
	uint8_t factor = effect->source.base;

	if (factor == NO_REGISTER || sum.index == NO_REGISTER)
		return flow_operand(flow, state, &(struct operand){.base = sum.base, .index = NO_REGISTER}, pc,
		                    ROLE_ADDRESS);
	if (!is_scale(state->registers[factor])) {
		factor = sum.index;
		sum.index = effect->source.base;
	}
	if (is_scale(state->registers[factor])) {
		sum.scale = (int32_t)state->registers[factor].offset;
		return flow_operand(flow, state, &sum, pc, ROLE_ADDRESS);
	}

	struct term product = {flow_node(flow, NODE_OPAQUE, pc, ROLE_ADDRESS), 0};

	if (sum.base == NO_REGISTER)
		return product;

	struct node *node = flow_node(flow, NODE_SUM, pc, ROLE_ADDRESS);

	node->operand = state->registers[sum.base];
	node->index = product;
	node->scale = 1;
	return (struct term){node, 0};
}

static void write_register(struct flow *flow, struct flow_state *state, const struct effect *effect, uint64_t pc)
{
	struct term value = effect->kind == EFFECT_SCALE
	                            ? scaled_sum(flow, state, effect, pc)
	                            : flow_operand(flow, state, &effect->operand, pc, ROLE_ADDRESS);

	if (effect->kind == EFFECT_LOAD) {
		struct term address = value;

		value = load(flow, state, address, effect, pc);
		if (is_slot(address) && effect->size == WORD)
			set_slot(state, address, value);
	} else if (effect->kind == EFFECT_SELECT) {
		value = either(flow, value, state->registers[effect->target], pc, effect->target);
	} else {
		value = narrow(flow, value, effect->size, effect->extends_sign, pc, effect->target);
	}
	set_register(flow, state, effect->target, value, pc);
}

static void return_from_call(struct flow *flow, struct flow_state *state, const struct instruction *call)
{
	const struct arch *arch = flow->dump->arch;
	struct term sp = state->registers[arch->sp];
	uint64_t slot;
	bool callee_is_local =
		instruction_is_direct(call) && !stub_slot(flow->dump, (uint64_t)call->target.offset, &slot);

	for (unsigned int i = 0; i < arch->register_count; i++) {
		if (i == arch->sp || (arch->callee_saved & REGISTER_BIT(i)))
			continue;
		state->doubtful |= REGISTER_BIT(i);
		if (!callee_is_local || i == arch->second_result || i == arch->link_register)
			state->registers[i] = (struct term){&flow->undefined, 0};
	}
	forget_slots(state, sp.node, INT64_MIN, sp.offset);
	expose_slots(flow, state);
	set_register(flow, state, arch->result, (struct term){flow_node(flow, NODE_RESULT, call->address, 0), 0},
	             call->address);
}

void flow_step(struct flow *flow, struct flow_state *state, const struct instruction *instruction)
{
	uint64_t pc = instruction->address;

	for (uint8_t i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];

		if (effect_writes_memory(effect))
			write_memory(flow, state, effect, pc);
		else
			write_register(flow, state, effect, pc);
	}
	for (unsigned int i = 0; instruction->clobbered >> i; i++)
		if (instruction->clobbered & REGISTER_BIT(i))
			set_register(flow, state, i, (struct term){flow_node(flow, NODE_OPAQUE, pc, i), 0}, pc);
	if (instruction->flow == FLOW_CALL)
		return_from_call(flow, state, instruction);
}
