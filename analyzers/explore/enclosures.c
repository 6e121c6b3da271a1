/*
 * Which struct an address falls in. The store has the first word on RDMA objects, so that `explain` agrees with
 * `objects`. Typed pointers add an expression that leads there, and the structs that are no RDMA objects.
 */
#include <inttypes.h>

#include "analyzers/explore/reachable.h"
#include "analyzers/libraries/dpdk/pools/pools.h"
#include "analyzers/libraries/verbs/provider.h"
#include "analyzers/model/judge/match.h"
#include "analyzers/model/library.h"
#include "analyzers/model/store/store.h"

static bool entry_covers(struct explorer *explorer, const struct entry *entry, uint64_t address)
{
	if (!entry->address || address - entry->address >= MAX_OBJECT_SIZE)
		return false;

	struct value value = value_struct(entry->type->name, entry->address);
	const struct layout *layout = value_layout(explorer, &value);

	return layout && address - entry->address < layout->size;
}

/* Memory that was reused may have several entries. One that is usable then counts for more than one that is gone. */
static const struct entry *entry_starting_at(const struct store *store, uint64_t address)
{
	EACH_TYPE (type) {
		const struct entry *entry = entry_at(store, *type, address);

		if (entry_is_usable(entry))
			return entry;
	}
	return entry_at(store, NULL, address);
}

/* Goes by the size of the type, for an object that is freed or that no known allocator owns. */
static const struct entry *entry_covering(struct explorer *explorer, const struct store *store, uint64_t address)
{
	const struct entry *gone = NULL;

	EACH (entry, &store->entries) {
		if (!entry_covers(explorer, *entry, address))
			continue;
		if (entry_is_usable(*entry))
			return *entry;
		if (!gone)
			gone = *entry;
	}
	return gone;
}

static const struct entry *entry_holding(struct explorer *explorer, const struct store *store, uint64_t address)
{
	const struct entry *entry = entry_starting_at(store, address);

	if (!entry)
		entry = entry_around(store, address);
	if (!entry)
		entry = entry_covering(explorer, store, address);
	return entry;
}

/* The block that holds the address, unless it is free or its bounds are not known. */
static bool live_block_at(struct process *process, uint64_t address, struct block *block)
{
	if (!heap_block_at(process->heap, address, block))
		return false;
	return block->state != BLOCK_FREE && block->size && !block->header_damaged;
}

/*
 * The object in the same block as the address, if its contents alone leave no doubt; or NULL. This needs no search, and
 * knows a device that was never opened, to which nothing in the store leads.
 */
static const struct object *object_recognised(struct explorer *explorer, uint64_t address)
{
	struct process *process = explorer->process;
	struct block block;

	if (!live_block_at(process, address, &block))
		return NULL;

	const struct type *type = type_recognised(process, block.start);

	if (type)
		return examine_as(explorer, type, block.start);

	const struct object *object = object_around(process, block.start + block.size - 1);

	if (!object || !type_recognised(process, object->address))
		return NULL;
	return object;
}

/* "qp_num", or "gid+8" for an offset inside a member; or NULL. */
static const char *member_at(struct arena *arena, const struct layout *layout, uint64_t offset)
{
	struct member member;

	if (!layout || !layout_member_at(arena, layout, offset, &member))
		return NULL;
	if (offset > member.offset)
		return arena_printf(arena, "%s+%" PRIu64, member.name, offset - member.offset);
	return member.name;
}

/* The same in the provider's struct around an object, with the name of that struct before it. */
static const char *provider_member_at(struct process *process, const struct object *object, uint64_t address)
{
	const struct layout *layout = provider_layout_behind(process, object);
	const char *member = member_at(process->arena, layout, address - object->block.start);

	if (!member)
		return NULL;
	return arena_printf(process->arena, "%s.%s", layout->name, member);
}

static bool has_sound_block(const struct object *object)
{
	return object_is_allocated(object) && !object->block.header_damaged && object->block.size;
}

/* Fills in all but the object and the expression, which the caller has set. */
static void enclose(struct explorer *explorer, uint64_t address, const struct value *value, struct enclosure *out)
{
	const struct layout *layout = value_layout(explorer, value);
	const struct object *object = out->object;
	uint64_t size = 1;

	if (layout && layout->size)
		size = layout->size;
	out->type = value->type.type;
	out->address = value->address;
	out->start = value->address;
	out->end = value->address + size;
	if (address - value->address < size)
		out->member = member_at(explorer->arena, layout, address - value->address);
	else if (object)
		out->member = provider_member_at(explorer->process, object, address);
	if (object && has_sound_block(object)) {
		out->start = object->block.start;
		out->end = object->block.start + object->block.size;
	}
}

/* Finds the struct that is a global variable, or an element of one. */
static bool enclose_global(struct explorer *explorer, uint64_t address, struct enclosure *out)
{
	struct variable variable;

	if (!global_variable_at(explorer->process->modules, address, &variable))
		return false;

	struct value value = value_of_variable(explorer, &variable);

	out->expression = variable.name;
	while (value.is_array && value_length(&value) && value.type.size) {
		uint64_t stride = value.type.size * value.type.count / value_length(&value);
		uint64_t index = (address - value.address) / stride;

		if (!value_element(explorer, &value, index, &value))
			return false;
		out->expression = arena_printf(explorer->arena, "%s[%" PRIu64 "]", out->expression, index);
	}
	if (!value_is_struct(&value) || !value.type.type)
		return false;
	enclose(explorer, address, &value, out);
	return true;
}

static bool is_same_object(const struct reached *reached, const struct object *object)
{
	return reached->value.address == object->address && type_named(reached->value.type.type) == object->type;
}

/* Takes the object that is there now, or else what a pointer says is there, or else a global. Both may be NULL. */
static bool enclose_best(struct explorer *explorer, uint64_t address, const struct object *object,
                         const struct reached *reached, struct enclosure *out)
{
	*out = (struct enclosure){.object = object};
	if (reached && (!object || is_same_object(reached, object))) {
		if (reached->object)
			out->object = reached->object;
		if (!reached->is_cast)
			out->expression = reached->expression;
		enclose(explorer, address, &reached->value, out);
		return true;
	}
	if (!object)
		return enclose_global(explorer, address, out);

	struct value value = value_struct(object->type->name, object->address);

	enclose(explorer, address, &value, out);
	return true;
}

/* The store lists no mbufs, since there may be millions. An mbuf reaches to the end of its buffer. */
static bool enclose_mbuf(struct explorer *explorer, uint64_t address, struct enclosure *out)
{
	struct element element;

	if (!element_around(pools_of(explorer->process), address, &element) || !element_type(&element))
		return false;
	enclose_best(explorer, address, examine_as(explorer, element_type(&element), element.address),
	             reached_at(explorer, address), out);
	out->end = element.address + element.pool->element_size;
	return true;
}

bool enclosure_at(struct explorer *explorer, uint64_t address, struct enclosure *out)
{
	if (enclose_mbuf(explorer, address, out))
		return true;

	const struct reached *reached = reached_at(explorer, address);
	const struct entry *entry = entry_holding(explorer, store_of(explorer->process, BUDGET_ALL), address);

	if (entry && (entry_is_usable(entry) || entry->address == address))
		return enclose_best(explorer, address, examine_as(explorer, entry->type, entry->address), reached, out);

	const struct object *object = object_recognised(explorer, address);

	/* The rest of a freed or damaged object's memory may be something else's by now, so that entry comes last. */
	if (entry && !object && !reached)
		object = examine_as(explorer, entry->type, entry->address);
	return enclose_best(explorer, address, object, reached, out);
}

/* Only the store tells an object of a vague type, such as a PD, from a struct that merely begins like one. */
static const struct object *vague_object_around(struct explorer *explorer, uint64_t address)
{
	struct block block;

	if (!live_block_at(explorer->process, address, &block))
		return NULL;

	const struct entry *entry = entry_around(store_of(explorer->process, BUDGET_VERDICT), address);

	if (!entry_is_usable(entry))
		return NULL;
	return examine_as(explorer, entry->type, entry->address);
}

bool enclosure_at_cheaply(struct explorer *explorer, uint64_t address, struct enclosure *out)
{
	if (enclose_mbuf(explorer, address, out))
		return true;

	const struct reached *reached = reached_at(explorer, address);
	const struct object *object = object_recognised(explorer, address);

	if (!object && !reached)
		object = vague_object_around(explorer, address);
	return enclose_best(explorer, address, object, reached, out);
}

void extent_of(struct process *process, uint64_t address, const struct enclosure *enclosure, uint64_t *start,
               uint64_t *end)
{
	struct block block;

	if (enclosure) {
		*start = enclosure->start;
		*end = enclosure->end;
		return;
	}
	*start = address;
	*end = address + 1;
	if (!heap_block_at(process->heap, address, &block))
		return;
	if (block.state == BLOCK_IN_USE && address - block.start < block.size) {
		*start = block.start;
		*end = block.start + block.size;
	}
}

void explore_extent(struct explorer *explorer, uint64_t address, uint64_t *start, uint64_t *end)
{
	struct enclosure enclosure;
	bool has_enclosure = enclosure_at_cheaply(explorer, address, &enclosure);

	extent_of(explorer->process, address, has_enclosure ? &enclosure : NULL, start, end);
}
