/* From Zydis's instructions to ours. Whatever is not modelled clobbers all that it writes. */
#include <Zydis/Zydis.h>

#include "base/list.h"
#include "dump/arch/x86_64.h"

struct lifter {
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	struct instruction *out;
};

static uint8_t register_number(ZydisRegister name)
{
	static const uint8_t by_encoding[] = {RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI,
	                                      R8,  R9,  R10, R11, R12, R13, R14, R15};
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);

	return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15 ? by_encoding[whole - ZYDIS_REGISTER_RAX]
	                                                                  : NO_REGISTER;
}

static struct operand constant(int64_t value)
{
	return operand_of(NO_REGISTER, value);
}

static uint64_t next_address(const struct lifter *lifter)
{
	return lifter->out->address + lifter->out->length;
}

static struct operand address_of(const struct lifter *lifter, const ZydisDecodedOperand *memory)
{
	if (memory->mem.base == ZYDIS_REGISTER_RIP)
		return constant((int64_t)(next_address(lifter) + (uint64_t)memory->mem.disp.value));
	return (struct operand){
		.base = register_number(memory->mem.base),
		.index = register_number(memory->mem.index),
		.scale = memory->mem.scale,
		.offset = memory->mem.disp.value,
		.thread_local = memory->mem.segment == ZYDIS_REGISTER_FS,
	};
}

/* A general register of 32 or 64 bits. Writing to a narrower one keeps its other bits, which is not modelled. */
static bool is_register(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size >= 32 &&
	       register_number(operand->reg.value) != NO_REGISTER;
}

static bool is_memory(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.type == ZYDIS_MEMOP_TYPE_MEM;
}

static uint8_t size_of(const ZydisDecodedOperand *operand)
{
	return (uint8_t)(operand->size / 8 > UINT8_MAX ? UINT8_MAX : operand->size / 8);
}

/* The value of a register or an immediate. */
static bool value_of(const ZydisDecodedOperand *operand, struct operand *value)
{
	if (is_register(operand))
		*value = operand_of(register_number(operand->reg.value), 0);
	else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		*value = constant(operand->imm.value.s);
	else
		return false;
	return true;
}

static bool emit(struct lifter *lifter, struct effect effect)
{
	instruction_add(lifter->out, effect);
	return true;
}

static bool assign(struct lifter *lifter, enum effect_kind kind, uint8_t target, struct operand operand, uint8_t size)
{
	return emit(lifter, (struct effect){.kind = (uint8_t)kind, .target = target, .operand = operand, .size = size});
}

static bool store(struct lifter *lifter, struct operand address, struct operand source, uint8_t size)
{
	return emit(lifter, (struct effect){.kind = EFFECT_STORE, .operand = address, .source = source, .size = size});
}

static bool spoil(struct lifter *lifter, struct operand address, uint8_t size)
{
	return assign(lifter, EFFECT_SPOIL, NO_REGISTER, address, size);
}

static bool move_stack(struct lifter *lifter, int64_t by)
{
	return assign(lifter, EFFECT_SET, RSP, operand_of(RSP, by), 8);
}

static bool lift_move(struct lifter *lifter, const ZydisDecodedOperand *to, const ZydisDecodedOperand *from)
{
	struct operand value;

	if (is_register(to) && is_memory(from))
		return assign(lifter, EFFECT_LOAD, register_number(to->reg.value), address_of(lifter, from),
		              size_of(from));
	if (!value_of(from, &value))
		return false;
	if (is_register(to))
		return assign(lifter, EFFECT_SET, register_number(to->reg.value), value, size_of(to));
	return is_memory(to) && store(lifter, address_of(lifter, to), value, size_of(to));
}

/* ah, bh, ch or dh: bits 8 to 15 of a register. */
static bool is_high_byte(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value >= ZYDIS_REGISTER_AH &&
	       operand->reg.value <= ZYDIS_REGISTER_BH;
}

static bool is_low_byte(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size == 8 && !is_high_byte(operand);
}

/* A copy of a bool. A copy into the low byte of a register clobbers the whole register, and sets `copies_byte`. */
static bool lift_byte_move(struct lifter *lifter, const ZydisDecodedOperand *to, const ZydisDecodedOperand *from)
{
	lifter->out->copies_byte = is_low_byte(to) && (is_low_byte(from) || is_memory(from));
	if (!is_low_byte(from))
		return false;

	struct operand value = operand_of(register_number(from->reg.value), 0);

	lifter->out->byte_source = value.base;
	if (is_memory(to))
		return store(lifter, address_of(lifter, to), value, 1);
	return is_register(to) && assign(lifter, EFFECT_SET, register_number(to->reg.value), value, 1);
}

static bool lift_arithmetic(struct lifter *lifter, const ZydisDecodedOperand *to, const ZydisDecodedOperand *from)
{
	ZydisMnemonic mnemonic = lifter->decoded.mnemonic;
	struct operand value;

	if (!is_register(to) || !value_of(from, &value))
		return false;

	struct operand result = operand_of(register_number(to->reg.value), 0);

	if (mnemonic != ZYDIS_MNEMONIC_ADD && value.base == result.base) {
		result = constant(0);
	} else if (mnemonic == ZYDIS_MNEMONIC_ADD) {
		result.index = value.base;
		result.scale = 1;
		result.offset = value.offset;
	} else if (mnemonic == ZYDIS_MNEMONIC_SUB && value.base == NO_REGISTER) {
		result.offset = -value.offset;
	} else {
		return false;
	}
	return assign(lifter, EFFECT_SET, register_number(to->reg.value), result, size_of(to));
}

static bool lift_sign_extension(struct lifter *lifter, const ZydisDecodedOperand *to, const ZydisDecodedOperand *from)
{
	if (to->size != 64 || !lift_move(lifter, to, from))
		return false;
	lifter->out->effects[0].size = size_of(from);
	lifter->out->effects[0].extends_sign = true;
	return true;
}

/* The shifts and multiplications that index an array. */
static bool lift_scaling(struct lifter *lifter, const ZydisDecodedOperand *from, int64_t factor)
{
	const ZydisDecodedOperand *to = &lifter->operands[0];
	struct operand product = constant(0);

	if (!is_register(to) || !is_register(from))
		return false;
	product.index = register_number(from->reg.value);
	product.scale = (int32_t)factor;
	return assign(lifter, EFFECT_SET, register_number(to->reg.value), product, size_of(to));
}

static bool lift_data(struct lifter *lifter)
{
	const ZydisDecodedOperand *first = &lifter->operands[0];
	const ZydisDecodedOperand *second = &lifter->operands[1];
	struct operand value;

	switch (lifter->decoded.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
		if (is_register(first) && second->type == ZYDIS_OPERAND_TYPE_REGISTER && second->size == 16) {
			lifter->out->byte_source = register_number(second->reg.value);
			lifter->out->widens_short = lifter->out->byte_source != NO_REGISTER;
		}
		return lift_move(lifter, first, second) || lift_byte_move(lifter, first, second);
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CDQE:
		return lift_sign_extension(lifter, first, second);
	case ZYDIS_MNEMONIC_SHL:
		return second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && second->imm.value.u < 31 &&
		       lift_scaling(lifter, first, INT64_C(1) << second->imm.value.u);
	case ZYDIS_MNEMONIC_IMUL:
		return lifter->decoded.operand_count_visible == 3 &&
		       lift_scaling(lifter, second, lifter->operands[2].imm.value.s);
	case ZYDIS_MNEMONIC_LEA:
		return is_register(first) && assign(lifter, EFFECT_SET, register_number(first->reg.value),
		                                    address_of(lifter, second), size_of(first));
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_XOR:
		return lift_arithmetic(lifter, first, second);
	case ZYDIS_MNEMONIC_PUSH:
		move_stack(lifter, -8);
		if (value_of(first, &value) && value.base != RSP)
			return store(lifter, operand_of(RSP, 0), value, 8);
		return spoil(lifter, operand_of(RSP, 0), 8);
	case ZYDIS_MNEMONIC_POP:
		return is_register(first) &&
		       assign(lifter, EFFECT_LOAD, register_number(first->reg.value), operand_of(RSP, 0), 8) &&
		       move_stack(lifter, 8);
	case ZYDIS_MNEMONIC_LEAVE:
		assign(lifter, EFFECT_SET, RSP, operand_of(RBP, 8), 8);
		return assign(lifter, EFFECT_LOAD, RBP, operand_of(RSP, -8), 8);
	default:
		return lifter->decoded.meta.category == ZYDIS_CATEGORY_CMOV && first->size == 64 &&
		       is_register(second) && value_of(second, &value) &&
		       assign(lifter, EFFECT_SELECT, register_number(first->reg.value), value, 8);
	}
}

/* 0 unless the operand is a general register, or part of one. */
static uint64_t register_bit(const ZydisDecodedOperand *operand)
{
	uint8_t number =
		operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? register_number(operand->reg.value) : NO_REGISTER;

	return number < RIP ? REGISTER_BIT(number) : 0;
}

static void note_comparison(struct lifter *lifter)
{
	const ZydisDecodedOperand *first = &lifter->operands[0];
	const ZydisDecodedOperand *second = &lifter->operands[1];
	bool is_test = lifter->decoded.mnemonic == ZYDIS_MNEMONIC_TEST;
	struct instruction *out = lifter->out;

	if (!is_test && lifter->decoded.mnemonic != ZYDIS_MNEMONIC_CMP)
		return;
	out->compared = register_bit(first) | register_bit(second);
	/* A constant is taken to be compared with the lowest bytes of the register. */
	if (is_high_byte(first) || is_high_byte(second))
		return;
	if (is_test && register_bit(first) && register_bit(first) == register_bit(second))
		out->constant_size = size_of(first);
	if (!is_test && second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		out->constant_size = size_of(first);
		out->constant = (int32_t)second->imm.value.s;
	}
}

static bool changes_flags(const struct lifter *lifter)
{
	const ZydisAccessedFlags *flags = lifter->decoded.cpu_flags;
	const ZydisAccessedFlagsMask tested = ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_CF;

	return flags && ((flags->modified | flags->set_0 | flags->set_1 | flags->undefined) & tested);
}

/* Compilers test for -1 with `inc`, and go through the cases of a switch with `sub`. */
static enum flags note_step(struct lifter *lifter, int64_t step)
{
	const ZydisDecodedOperand *first = &lifter->operands[0];

	if (!register_bit(first) || first->size < 32)
		return FLAGS_UNKNOWN;
	lifter->out->inputs = (uint32_t)register_bit(first);
	lifter->out->constant_size = size_of(first);
	lifter->out->constant = (int32_t)-step;
	return FLAGS_OF_STEP;
}

static enum flags note_arithmetic(struct lifter *lifter)
{
	const ZydisDecodedOperand *first = &lifter->operands[0];
	const ZydisDecodedOperand *second = &lifter->operands[1];
	ZydisMnemonic mnemonic = lifter->decoded.mnemonic;

	if (second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		if (mnemonic == ZYDIS_MNEMONIC_ADD)
			return note_step(lifter, second->imm.value.s);
		if (mnemonic == ZYDIS_MNEMONIC_SUB)
			return note_step(lifter, -second->imm.value.s);
		return FLAGS_UNKNOWN;
	}
	lifter->out->inputs = (uint32_t)(register_bit(first) | register_bit(second));
	lifter->out->input_size = size_of(first);
	if (mnemonic == ZYDIS_MNEMONIC_OR)
		return FLAGS_OF_OR;
	return FLAGS_OF_MIX;
}

static enum flags note_flags(struct lifter *lifter)
{
	if (!changes_flags(lifter))
		return FLAGS_KEPT;
	switch (lifter->decoded.mnemonic) {
	case ZYDIS_MNEMONIC_CMP:
	case ZYDIS_MNEMONIC_TEST:
		return FLAGS_COMPARED;
	case ZYDIS_MNEMONIC_INC:
		return note_step(lifter, 1);
	case ZYDIS_MNEMONIC_NEG:
		return note_step(lifter, 0);
	case ZYDIS_MNEMONIC_DEC:
		return note_step(lifter, -1);
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_OR:
	case ZYDIS_MNEMONIC_XOR:
		return note_arithmetic(lifter);
	default:
		return FLAGS_UNKNOWN;
	}
}

static void note_use_of_flags(struct lifter *lifter)
{
	ZydisMnemonic mnemonic = lifter->decoded.mnemonic;
	struct instruction *out = lifter->out;

	out->uses_flags = lifter->decoded.cpu_flags && lifter->decoded.cpu_flags->tested;
	out->selects = lifter->decoded.meta.category == ZYDIS_CATEGORY_CMOV;
	if (!out->selects && mnemonic != ZYDIS_MNEMONIC_ADC && mnemonic != ZYDIS_MNEMONIC_SBB)
		return;

	uint64_t first = register_bit(&lifter->operands[0]);
	uint64_t second = register_bit(&lifter->operands[1]);

	/* `sbb eax, eax` makes a mask of the carry alone. */
	if (first != second)
		out->inputs = (uint32_t)(first | second);
}

static enum relation relation_of(ZydisMnemonic mnemonic)
{
	static const struct {
		ZydisMnemonic mnemonic;
		enum relation relation;
	} conditions[] = {
		{ZYDIS_MNEMONIC_JZ, RELATION_EQUAL},       {ZYDIS_MNEMONIC_JNZ, RELATION_UNEQUAL},
		{ZYDIS_MNEMONIC_JS, RELATION_LESS},        {ZYDIS_MNEMONIC_JNS, RELATION_NOT_LESS},
		{ZYDIS_MNEMONIC_JL, RELATION_LESS},        {ZYDIS_MNEMONIC_JNL, RELATION_NOT_LESS},
		{ZYDIS_MNEMONIC_JNLE, RELATION_GREATER},   {ZYDIS_MNEMONIC_JLE, RELATION_NOT_GREATER},
		{ZYDIS_MNEMONIC_JB, RELATION_BELOW},       {ZYDIS_MNEMONIC_JNB, RELATION_NOT_BELOW},
		{ZYDIS_MNEMONIC_JNBE, RELATION_ABOVE},     {ZYDIS_MNEMONIC_JBE, RELATION_NOT_ABOVE},
		{ZYDIS_MNEMONIC_SETZ, RELATION_EQUAL},     {ZYDIS_MNEMONIC_SETNZ, RELATION_UNEQUAL},
		{ZYDIS_MNEMONIC_SETS, RELATION_LESS},      {ZYDIS_MNEMONIC_SETNS, RELATION_NOT_LESS},
		{ZYDIS_MNEMONIC_SETL, RELATION_LESS},      {ZYDIS_MNEMONIC_SETNL, RELATION_NOT_LESS},
		{ZYDIS_MNEMONIC_SETNLE, RELATION_GREATER}, {ZYDIS_MNEMONIC_SETLE, RELATION_NOT_GREATER},
	};

	for (size_t i = 0; i < ARRAY_COUNT(conditions); i++)
		if (conditions[i].mnemonic == mnemonic)
			return conditions[i].relation;
	return RELATION_UNKNOWN;
}

static void note_condition(struct lifter *lifter)
{
	const ZydisDecodedOperand *second = &lifter->operands[1];
	ZydisMnemonic mnemonic = lifter->decoded.mnemonic;
	struct instruction *out = lifter->out;

	out->taken_if = (uint8_t)relation_of(mnemonic);
	if (lifter->decoded.operand_count < 2 || second->type != ZYDIS_OPERAND_TYPE_IMMEDIATE ||
	    second->imm.value.u != 1)
		return;
	/* GCC tests for the flag 0x100 with `test ah, 1`. */
	if (is_high_byte(&lifter->operands[0]))
		return;
	out->flips_lowest_bit = mnemonic == ZYDIS_MNEMONIC_XOR;
	out->takes_lowest_bit = mnemonic == ZYDIS_MNEMONIC_AND || mnemonic == ZYDIS_MNEMONIC_TEST;
}

static void clobber_what_is_written(struct lifter *lifter)
{
	for (uint8_t i = 0; i < lifter->decoded.operand_count; i++) {
		const ZydisDecodedOperand *operand = &lifter->operands[i];

		if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		if (is_memory(operand))
			spoil(lifter, address_of(lifter, operand), size_of(operand));
		lifter->out->clobbered |= register_bit(operand);
	}
}

static void note_accesses(struct lifter *lifter)
{
	struct instruction *out = lifter->out;

	for (uint8_t i = 0; i < lifter->decoded.operand_count && out->access_count < ARRAY_COUNT(out->accesses); i++) {
		const ZydisDecodedOperand *operand = &lifter->operands[i];

		if (!is_memory(operand))
			continue;

		struct access access = {.operand = address_of(lifter, operand),
		                        .size = size_of(operand),
		                        .writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE};

		/* A push or a call writes below the stack pointer that it starts with. */
		if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && access.operand.base == RSP &&
		    access.writes)
			access.operand.offset -= access.size;
		out->accesses[out->access_count++] = access;
	}
}

static void lift_transfer(struct lifter *lifter, enum control_flow flow)
{
	const ZydisDecodedOperand *target = &lifter->operands[0];
	struct instruction *out = lifter->out;

	out->flow = (uint8_t)flow;
	out->target_in_memory = is_memory(target);
	if (out->target_in_memory)
		out->target = address_of(lifter, target);
	else if (target->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		out->target = constant((int64_t)(next_address(lifter) + target->imm.value.u));
	else if (!value_of(target, &out->target))
		out->flow = FLOW_TRAP;
}

static bool lift_flow(struct lifter *lifter)
{
	ZydisMnemonic mnemonic = lifter->decoded.mnemonic;
	struct instruction *out = lifter->out;

	switch (lifter->decoded.meta.category) {
	case ZYDIS_CATEGORY_CALL:
		lift_transfer(lifter, FLOW_CALL);
		return true;
	case ZYDIS_CATEGORY_UNCOND_BR:
		if (mnemonic == ZYDIS_MNEMONIC_JMP)
			lift_transfer(lifter, FLOW_JUMP);
		return true;
	case ZYDIS_CATEGORY_COND_BR:
		if (lifter->decoded.operand_count_visible)
			lift_transfer(lifter, FLOW_BRANCH);
		clobber_what_is_written(lifter);
		return true;
	case ZYDIS_CATEGORY_RET:
		out->flow = FLOW_RETURN;
		return true;
	case ZYDIS_CATEGORY_SYSCALL:
		out->flow = FLOW_SYSCALL;
		out->clobbered = REGISTER_BIT(RAX) | REGISTER_BIT(RCX) | REGISTER_BIT(R11);
		return true;
	default:
		if (mnemonic != ZYDIS_MNEMONIC_UD2 && mnemonic != ZYDIS_MNEMONIC_HLT && mnemonic != ZYDIS_MNEMONIC_INT3)
			return false;
		out->flow = FLOW_TRAP;
		return true;
	}
}

bool x86_64_lift(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *out)
{
	struct lifter lifter;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &lifter.decoded, lifter.operands)))
		return false;
	lifter.out = out;
	*out = (struct instruction){.address = address, .length = lifter.decoded.length, .target = constant(0)};
	if (lifter.decoded.mnemonic == ZYDIS_MNEMONIC_NOP) {
		out->flow = FLOW_PADDING;
		return true;
	}
	if (lifter.decoded.meta.category == ZYDIS_CATEGORY_PREFETCH)
		return true;
	note_accesses(&lifter);
	note_comparison(&lifter);
	note_condition(&lifter);
	out->flags = (uint8_t)note_flags(&lifter);
	note_use_of_flags(&lifter);
	if (!lift_flow(&lifter) && !lift_data(&lifter))
		clobber_what_is_written(&lifter);
	return true;
}
