#include "symbols/unwind/expression.h"

#include <dwarf.h>
#include <string.h>

#include "dump/memory.h"

#define MAX_DEPTH 32
#define MAX_STEPS 1024

struct machine {
	const struct expression_context *context;
	uint64_t stack[MAX_DEPTH];
	size_t depth;
	bool failed;
};

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth < MAX_DEPTH)
		machine->stack[machine->depth++] = value;
	else
		machine->failed = true;
}

static uint64_t peek(struct machine *machine, uint64_t below_top)
{
	if (below_top < machine->depth)
		return machine->stack[machine->depth - 1 - below_top];
	machine->failed = true;
	return 0;
}

static uint64_t pop(struct machine *machine)
{
	uint64_t value = peek(machine, 0);

	if (machine->depth)
		machine->depth--;
	return value;
}

static void push_sum(struct machine *machine, const uint64_t *base, uint64_t offset)
{
	if (base)
		push(machine, *base + offset);
	else
		machine->failed = true;
}

static void push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
	uint64_t value;

	push_sum(machine, register_get(machine->context->registers, number, &value) ? &value : NULL, offset);
}

static void push_memory(struct machine *machine, uint64_t address, size_t size)
{
	uint64_t value;

	push_sum(machine, memory_number(machine->context->dump, address, size, &value) ? &value : NULL, 0);
}

/* DWARF 5 keeps addresses in a table. */
static void push_indexed(struct machine *machine, const Dwarf_Op *operation, bool is_address)
{
	Dwarf_Attribute entry;
	uint64_t value;
	bool found = !dwarf_getlocation_attr(machine->context->attribute, operation, &entry) &&
	             !(is_address ? dwarf_formaddr(&entry, &value) : dwarf_formudata(&entry, &value));

	push_sum(machine, found ? &value : NULL, is_address ? machine->context->bias : 0);
}

static void push_entry_value(struct machine *machine, const Dwarf_Op *operation)
{
	const struct expression_context *context = machine->context;
	Dwarf_Attribute block;
	Dwarf_Op *inner;
	size_t count;
	uint64_t value;
	int number = -1;

	if (context->entry_value && !dwarf_getlocation_attr(context->attribute, operation, &block) &&
	    !dwarf_getlocation(&block, &inner, &count))
		number = expression_register(inner, count);
	push_sum(machine,
	         number >= 0 && context->entry_value(context->owner, (unsigned int)number, &value) ? &value : NULL, 0);
}

static bool combine(uint8_t atom, uint64_t a, uint64_t b, uint64_t *out)
{
	int64_t signed_a = (int64_t)a, signed_b = (int64_t)b;

	switch (atom) {
	case DW_OP_and:
		*out = a & b;
		return true;
	case DW_OP_or:
		*out = a | b;
		return true;
	case DW_OP_xor:
		*out = a ^ b;
		return true;
	case DW_OP_plus:
		*out = a + b;
		return true;
	case DW_OP_minus:
		*out = a - b;
		return true;
	case DW_OP_mul:
		*out = a * b;
		return true;
	case DW_OP_div:
		*out = signed_b == -1 ? -a : b ? (uint64_t)(signed_a / signed_b) : 0;
		return b != 0;
	case DW_OP_mod:
		*out = b ? a % b : 0;
		return b != 0;
	case DW_OP_shl:
		*out = b < 64 ? a << b : 0;
		return true;
	case DW_OP_shr:
		*out = b < 64 ? a >> b : 0;
		return true;
	case DW_OP_shra:
		*out = (uint64_t)(signed_a >> (b < 64 ? b : 63));
		return true;
	case DW_OP_eq:
	case DW_OP_ne:
		*out = (a == b) == (atom == DW_OP_eq);
		return true;
	case DW_OP_lt:
	case DW_OP_ge:
		*out = (signed_a < signed_b) == (atom == DW_OP_lt);
		return true;
	case DW_OP_gt:
	case DW_OP_le:
		*out = (signed_a > signed_b) == (atom == DW_OP_gt);
		return true;
	default:
		return false;
	}
}

/* The operations that work on the stack alone. */
static void calculate(struct machine *machine, const Dwarf_Op *operation)
{
	uint64_t top = pop(machine), second, third;

	switch (operation->atom) {
	case DW_OP_drop:
		return;
	case DW_OP_plus_uconst:
		top += operation->number;
		break;
	case DW_OP_neg:
		top = -top;
		break;
	case DW_OP_not:
		top = ~top;
		break;
	case DW_OP_abs:
		top = (int64_t)top < 0 ? -top : top;
		break;
	case DW_OP_swap:
		second = pop(machine);
		push(machine, top);
		top = second;
		break;
	case DW_OP_rot:
		second = pop(machine);
		third = pop(machine);
		push(machine, top);
		push(machine, third);
		top = second;
		break;
	default:
		if (!combine(operation->atom, pop(machine), top, &top))
			machine->failed = true;
	}
	push(machine, top);
}

static void execute(struct machine *machine, const Dwarf_Op *operation)
{
	const struct expression_context *context = machine->context;

	switch (operation->atom) {
	case DW_OP_nop:
		break;
	case DW_OP_lit0 ... DW_OP_lit31:
		push(machine, operation->atom - (uint64_t)DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts:
		push(machine, operation->number);
		break;
	case DW_OP_addr:
		push(machine, context->bias + operation->number);
		break;
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		push_indexed(machine, operation, true);
		break;
	case DW_OP_constx:
	case DW_OP_GNU_const_index:
		push_indexed(machine, operation, false);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(machine, operation->atom - (uint64_t)DW_OP_breg0, operation->number);
		break;
	case DW_OP_bregx:
		push_register(machine, operation->number, operation->number2);
		break;
	case DW_OP_fbreg:
		push_sum(machine, context->frame_base, operation->number);
		break;
	case DW_OP_call_frame_cfa:
		push_sum(machine, context->cfa, 0);
		break;
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		push_entry_value(machine, operation);
		break;
	case DW_OP_deref:
	case DW_OP_deref_size:
		push_memory(machine, pop(machine),
		            operation->atom == DW_OP_deref ? sizeof(uint64_t) : operation->number);
		break;
	case DW_OP_dup:
	case DW_OP_over:
		push(machine, peek(machine, operation->atom == DW_OP_over));
		break;
	case DW_OP_pick:
		push(machine, peek(machine, operation->number));
		break;
	default:
		calculate(machine, operation);
	}
}

/* The index of the operation that a branch leads to; more than `count` if that is not the start of one. */
static size_t branch_target(const Dwarf_Op *operations, size_t count, const Dwarf_Op *branch)
{
	uint64_t offset = branch->offset + 3 + (uint64_t)(int16_t)branch->number;

	for (size_t i = 0; i < count; i++)
		if (operations[i].offset == offset)
			return i;
	return offset > operations[count - 1].offset ? count : SIZE_MAX;
}

int expression_register(const Dwarf_Op *operations, size_t count)
{
	if (count != 1)
		return -1;
	if (operations->atom >= DW_OP_reg0 && operations->atom <= DW_OP_reg31)
		return operations->atom - DW_OP_reg0;
	return operations->atom == DW_OP_regx && operations->number <= INT16_MAX ? (int)operations->number : -1;
}

static bool implicit_value(const struct expression_context *context, const Dwarf_Op *operation, struct place *out)
{
	Dwarf_Block block;

	if (dwarf_getlocation_implicit_value(context->attribute, operation, &block) ||
	    block.length > sizeof(out->number))
		return false;
	*out = (struct place){.kind = PLACE_VALUE};
	memcpy(&out->number, block.data, block.length);
	return true;
}

bool expression_evaluate(const struct expression_context *context, const Dwarf_Op *operations, size_t count,
                         struct place *out)
{
	int number = expression_register(operations, count);
	struct machine machine;
	size_t next = 0;

	if (number >= 0) {
		*out = (struct place){PLACE_REGISTER, (uint64_t)number};
		return true;
	}
	if (count == 1 && operations->atom == DW_OP_implicit_value)
		return implicit_value(context, operations, out);

	/* The stack is left as it is: clearing it would double the cost of a frame. */
	machine.context = context;
	machine.depth = 0;
	machine.failed = false;
	out->kind = PLACE_MEMORY;
	for (int steps = 0; next < count && !machine.failed && steps < MAX_STEPS; steps++) {
		const Dwarf_Op *operation = &operations[next++];

		if (operation->atom == DW_OP_stack_value) {
			out->kind = PLACE_VALUE;
			next = count;
		} else if (operation->atom != DW_OP_skip && operation->atom != DW_OP_bra) {
			execute(&machine, operation);
		} else if (operation->atom == DW_OP_skip || pop(&machine)) {
			next = branch_target(operations, count, operation);
		}
	}
	out->number = pop(&machine);
	return !machine.failed && next == count;
}

bool place_read(const struct expression_context *context, const struct place *place, size_t size, uint64_t *value)
{
	uint64_t whole = place->number;

	if (place->kind == PLACE_MEMORY)
		return memory_number(context->dump, place->number, size, value);
	if (!size || size > sizeof(whole) ||
	    (place->kind == PLACE_REGISTER && !register_get(context->registers, place->number, &whole)))
		return false;
	*value = whole & (UINT64_MAX >> (64 - 8 * size));
	return true;
}
