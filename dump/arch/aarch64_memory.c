/*
 * Loads and stores, from their encodings. Capstone 4 lacks the atomics of Armv8.1 and later, and gives no size for any
 * access. The fields are named as in the manual's chapter "Loads and Stores".
 */
#include "dump/arch/aarch64.h"

/* Stands for the size of an access that depends on a list of vectors or on their length. */
#define SOME_VECTORS 64

struct transfer {
	struct operand address;
	uint8_t number; /* NO_REGISTER for the zero register */
	uint8_t size;
	bool loads;
	bool is_vector;
	uint8_t signed_to; /* the size that a load extends the sign to, or 0 */
};

static struct operand base_plus(uint32_t word, int64_t offset)
{
	return operand_of((uint8_t)field(word, 9, 5), offset);
}

static struct transfer transfer_of(uint32_t word, int64_t offset, unsigned int scale, bool loads)
{
	return (struct transfer){.address = base_plus(word, offset),
	                         .number = register_or_zero(field(word, 4, 0)),
	                         .size = (uint8_t)(1U << scale),
	                         .loads = loads,
	                         .is_vector = field(word, 26, 26)};
}

static void touch(struct instruction *out, struct operand address, uint8_t size, bool writes)
{
	out->accesses[out->access_count++] = (struct access){.operand = address, .size = size, .writes = writes};
}

static void spoil(struct instruction *out, struct operand address, uint8_t size)
{
	touch(out, address, size, true);
	instruction_add(out,
	                (struct effect){.kind = EFFECT_SPOIL, .target = NO_REGISTER, .operand = address, .size = size});
}

static void emit_transfer(struct instruction *out, const struct transfer *transfer)
{
	struct effect effect = {.operand = transfer->address, .size = transfer->size, .target = NO_REGISTER};

	if (!transfer->loads && transfer->is_vector) {
		spoil(out, transfer->address, transfer->size);
		return;
	}
	touch(out, transfer->address, transfer->size, !transfer->loads);
	if (!transfer->loads) {
		effect.kind = EFFECT_STORE;
		effect.source = operand_of(transfer->number, 0);
		instruction_add(out, effect);
	} else if (!transfer->is_vector && transfer->number != NO_REGISTER) {
		effect.kind = EFFECT_LOAD;
		effect.target = transfer->number;
		effect.extends_sign = transfer->signed_to;
		instruction_add(out, effect);
		if (transfer->signed_to == sizeof(uint32_t))
			instruction_set(out, transfer->number, operand_of(transfer->number, 0), sizeof(uint32_t));
	}
}

static void write_back(struct instruction *out, uint32_t word, int64_t offset)
{
	instruction_set(out, (uint8_t)field(word, 9, 5), base_plus(word, offset), sizeof(uint64_t));
}

/* ldadd, swp, cas and their like: the register gets the old value, and memory a new one. */
static void exchange(struct instruction *out, uint32_t word, uint32_t result)
{
	spoil(out, base_plus(word, 0), (uint8_t)(1U << field(word, 31, 30)));
	clobber(out, register_or_zero(result));
}

static void lift_exclusive(struct instruction *out, uint32_t word)
{
	bool is_ordered = field(word, 23, 23), loads = field(word, 22, 22), is_double = field(word, 21, 21);
	struct transfer transfer = transfer_of(word, 0, field(word, 31, 30), loads);
	uint32_t status = field(word, 20, 16);

	if (is_double && !is_ordered && !field(word, 31, 31)) { /* casp */
		spoil(out, transfer.address, (uint8_t)(8U << field(word, 30, 30)));
		clobber(out, register_or_zero(status));
		clobber(out, register_or_zero(status | 1));
	} else if (is_double && !is_ordered && loads) { /* ldxp */
		touch(out, transfer.address, (uint8_t)(2 * transfer.size), false);
		clobber(out, transfer.number);
		clobber(out, register_or_zero(field(word, 14, 10)));
	} else if (is_double && !is_ordered) { /* stxp */
		spoil(out, transfer.address, (uint8_t)(2 * transfer.size));
		clobber(out, register_or_zero(status));
	} else if (is_double || (!is_ordered && !loads)) { /* cas, stxr */
		exchange(out, word, status);
	} else { /* ldxr, ldar, stlr */
		emit_transfer(out, &transfer);
	}
}

static void lift_vector_list(struct instruction *out, uint32_t word, bool loads)
{
	if (loads)
		touch(out, base_plus(word, 0), SOME_VECTORS, false);
	else
		spoil(out, base_plus(word, 0), SOME_VECTORS);
}

static void lift_literal(struct instruction *out, uint32_t word)
{
	uint32_t opc = field(word, 31, 30);
	struct transfer transfer = transfer_of(word, 0, 2 + (field(word, 26, 26) ? opc : opc & 1), true);

	transfer.address = operand_of(NO_REGISTER, (int64_t)(out->address + (uint64_t)signed_field(word, 23, 5) * 4));
	transfer.signed_to = opc == 2 ? sizeof(uint64_t) : 0;
	if (opc != 3)
		emit_transfer(out, &transfer);
}

static void lift_pair(struct instruction *out, uint32_t word)
{
	enum {
		POST_INDEX = 1,
		PRE_INDEX = 3
	};
	uint32_t opc = field(word, 31, 30), mode = field(word, 24, 23);
	bool loads = field(word, 22, 22), is_vector = field(word, 26, 26);
	bool stores_tag = opc == 1 && !loads && !is_vector;
	unsigned int scale = stores_tag ? 3 : 2 + (is_vector ? opc : opc >> 1);
	int64_t offset = signed_field(word, 21, 15) * (1 << (scale + stores_tag));
	struct transfer first = transfer_of(word, mode == POST_INDEX ? 0 : offset, scale, loads);

	first.signed_to = opc == 1 ? sizeof(uint64_t) : 0;

	struct transfer second = first;

	second.number = register_or_zero(field(word, 14, 10));
	second.address.offset += first.size;
	emit_transfer(out, &first);
	emit_transfer(out, &second);
	/* Effects apply in order, so the load that replaces the base goes last. */
	if (loads && out->effect_count == 2 && first.number == first.address.base) {
		struct effect replaces_base = out->effects[0];

		out->effects[0] = out->effects[1];
		out->effects[1] = replaces_base;
	}
	if (mode == POST_INDEX || mode == PRE_INDEX)
		write_back(out, word, offset);
}

/* False for a prefetch. The address is left to the caller. */
static bool single_transfer(uint32_t word, struct transfer *transfer)
{
	uint32_t size = field(word, 31, 30), opc = field(word, 23, 22);

	if (field(word, 26, 26)) {
		*transfer = transfer_of(word, 0, opc & 2 ? 4 : size, opc & 1);
		return true;
	}
	*transfer = transfer_of(word, 0, size, opc != 0);
	transfer->signed_to = opc == 2 ? sizeof(uint64_t) : opc == 3 ? sizeof(uint32_t) : 0;
	return size != 3 || opc < 2;
}

static void lift_single(struct instruction *out, uint32_t word)
{
	enum {
		POST_INDEX = 1,
		PRE_INDEX = 3
	};
	bool is_scaled = field(word, 29, 29) && field(word, 24, 24), is_indexed = !is_scaled && field(word, 21, 21);
	uint32_t mode = is_scaled ? 0 : field(word, 11, 10), option = field(word, 15, 13);
	struct transfer transfer;

	if (!single_transfer(word, &transfer))
		return;
	if (is_scaled) {
		transfer.address.offset = (int64_t)field(word, 21, 10) * transfer.size;
	} else if (is_indexed) {
		transfer.address.index = register_or_zero(field(word, 20, 16));
		transfer.address.scale = field(word, 12, 12) ? transfer.size : 1;
		transfer.address.index_size = option & 1 ? 0 : sizeof(uint32_t);
		transfer.address.index_extends_sign = option & 4;
	} else if (mode != POST_INDEX) {
		transfer.address.offset = signed_field(word, 20, 12);
	}
	emit_transfer(out, &transfer);
	if (mode == POST_INDEX || mode == PRE_INDEX)
		write_back(out, word, signed_field(word, 20, 12));
}

static void lift_atomic(struct instruction *out, uint32_t word)
{
	struct transfer transfer = transfer_of(word, 0, field(word, 31, 30), true);

	if (field(word, 15, 12) == 0xc) /* ldapr */
		emit_transfer(out, &transfer);
	else
		exchange(out, word, field(word, 4, 0));
}

/* Memory tags, authenticated loads, block copies: any register that they name may change. */
static void lift_rare(struct instruction *out, uint32_t word)
{
	spoil(out, base_plus(word, 0), SOME_VECTORS);
	clobber(out, register_or_zero(field(word, 4, 0)));
	clobber(out, register_or_zero(field(word, 9, 5)));
	clobber(out, register_or_zero(field(word, 20, 16)));
}

bool aarch64_lift_memory(uint32_t word, struct instruction *out)
{
	bool is_vector = field(word, 26, 26), bit24 = field(word, 24, 24), bit21 = field(word, 21, 21);
	uint32_t mode = field(word, 11, 10);

	if (field(word, 28, 25) == 2 && field(word, 31, 31)) { /* SVE */
		lift_vector_list(out, word, field(word, 30, 29) != 3);
		return true;
	}
	if (!field(word, 27, 27) || field(word, 25, 25))
		return false;
	switch (field(word, 29, 28)) {
	case 0:
		if (is_vector)
			lift_vector_list(out, word, field(word, 22, 22));
		else
			lift_exclusive(out, word);
		if (is_vector && field(word, 23, 23))
			clobber(out, (uint8_t)field(word, 9, 5));
		break;
	case 1:
		if (!bit24)
			lift_literal(out, word);
		else if (!is_vector && !bit21 && mode == 0) /* ldapur, stlur */
			lift_single(out, word);
		else
			lift_rare(out, word);
		break;
	case 2:
		lift_pair(out, word);
		break;
	default:
		if (bit24 || !bit21 || mode == 2)
			lift_single(out, word);
		else if (mode == 0)
			lift_atomic(out, word);
		else
			lift_rare(out, word);
	}
	return true;
}
