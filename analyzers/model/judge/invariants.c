/* The witness of the type's invariants: it speaks for memory that is not known to be free. */
#include "analyzers/model/judge/match.h"
#include "analyzers/model/judge/roots.h"
#include "analyzers/model/judge/witness.h"
#include "analyzers/process/places.h"

static void conclude_reused(struct hearing *hearing)
{
	struct process *process = hearing->process;
	struct object *object = hearing->object;

	object_add_evidence(process, object,
	                    PHRASE(hearing->arena, "{address} held an {type}, and is now {}.",
	                           as_address(object->address), as_word(object->type->name),
	                           as_phrase(place_describe(process, object->address))));
	object_conclude(object, OBJECT_FREED, LIKELY,
	                PHRASE(hearing->arena, "{}, and the memory reused", as_state("freed")));
}

/* Whether a library stored the pointer in a sound object, and would keep it after the program destroyed the target. */
static bool was_left_dangling(const struct hearing *hearing)
{
	const struct object *object = hearing->object;
	const struct object *holder = hearing->holder;
	uint64_t target;

	if (!holder || holder->state != OBJECT_SOUND || !object->has_block || object_is_root(object))
		return false;
	EACH_ROW (reference, holder->type->references, member) {
		if (!reference->may_dangle || reference->type != object->type)
			continue;
		if (member_read(hearing->process, holder->type, holder->address, reference->member, &target) &&
		    target == object->address)
			return true;
	}
	return false;
}

/* Whether the memory, which passes as `actual`, is rather that than what the code expects. */
static bool is_rather(struct hearing *hearing, const struct type *actual, bool is_flawless)
{
	const struct object *object = hearing->object;
	struct inspection as_actual = inspect(hearing->process, actual, object->address);

	if (is_flawless && object->type->is_vague)
		return !actual->is_vague;
	if (is_flawless)
		return type_is_distinctive(actual) && inspection_outweighs(&as_actual, &hearing->inspection);
	/* What a damaged object keeps may pass for a plainer one, so nothing else of it may be left. */
	return type_is_distinctive(actual) || !inspection_outweighs(&hearing->inspection, &as_actual);
}

/* Whether an object of the expected type could have lain at this place of the block, before it was freed. */
static bool may_have_replaced(const struct object *object)
{
	return !object->has_block || object->address - object->block.start <= object->type->lead;
}

/* Settles the state if the memory is a sound object of another type. `is_flawless`: it passes as expected too. */
static bool conclude_other_type(struct hearing *hearing, bool is_flawless)
{
	struct object *object = hearing->object;
	const struct type *actual = type_at(hearing->process, object->address);
	enum confidence grade = LIKELY;

	if (!actual || actual == object->type || !is_rather(hearing, actual, is_flawless))
		return false;
	if (was_left_dangling(hearing) && may_have_replaced(object)) {
		conclude_reused(hearing);
		return true;
	}
	if (type_is_distinctive(actual) && !is_flawless && !may_have_replaced(object))
		grade = CONFIRMED;
	object->actual = actual;
	/* The vague types look alike, and only the store can tell them apart. */
	if (actual->is_vague)
		object_conclude(object, OBJECT_WRONG_TYPE, grade, PHRASE(hearing->arena, "of another type"));
	else
		object_conclude(object, OBJECT_WRONG_TYPE, grade,
		                PHRASE(hearing->arena, "a sound {actual_type}", as_word(actual->name)));
	return true;
}

static bool begins_with_free_mark(struct process *process, const struct object *object)
{
	return holds_free_mark(process, object->address) ||
	       holds_free_mark(process, object->address / MALLOC_ALIGNMENT * MALLOC_ALIGNMENT);
}

/*
 * Whether the block was filled from its start, which lies before the object. A write through the handle would start at
 * the object, so this is the work of the block's new owner.
 */
static bool is_filled_from_before(struct process *process, const struct object *object)
{
	uint64_t first;

	if (object->address <= object->block.start || !memory_word(process->dump, object->block.start, &first))
		return false;
	if (value_is_text(first))
		return true;
	if (!object_is_root(object))
		return false;
	return object->signs == SIGNS_NONE || !root_keeps_its_size(process, object->type, object->address);
}

/*
 * Whether hardly anything is left of the object, and addresses of other things lie in its place. A stray write leaves a
 * part standing, or fills it with text or a pattern. This is another struct.
 */
static bool holds_other_struct(const struct hearing *hearing)
{
	const struct object *object = hearing->object;

	if (object->type->is_vague || object->block.is_headerless || !inspection_is_mostly_wrong(&hearing->inspection))
		return false;
	EACH (defect, &object->defects)
		if (memory_probe(hearing->process->dump, defect->value) != MEMORY_UNMAPPED)
			return true;
	return false;
}

/* Whether the pointer is the address of a member that holds the handle, as `&connection->qp` is. */
static bool points_to_handle(struct process *process, const struct object *object)
{
	uint64_t handle;

	return memory_word(process->dump, object->address, &handle) && passes_as(process, object->type, handle);
}

/* Whether the object was there once, and its block has since gone to something else. */
static bool was_reused(struct hearing *hearing, bool fits)
{
	struct process *process = hearing->process;
	const struct object *object = hearing->object;

	if (!object->has_block)
		return false;
	if (fits)
		return is_filled_from_before(process, object) || holds_other_struct(hearing);
	if (object->signs >= SIGNS_SEVERAL || holder_vouches(hearing) || was_left_dangling(hearing))
		return true;
	/* The block starts where the object's did, and is now too small for it. */
	return lies_at_usual_lead(process, object->type, object->address, &object->block) &&
	       !points_to_handle(process, object);
}

static void conclude_defective(struct hearing *hearing)
{
	struct process *process = hearing->process;
	struct object *object = hearing->object;
	struct arena *arena = hearing->arena;
	struct datum address = as_address(object->address);
	bool fits = object->has_block && type_fits_block(process, object->type, object->address, &object->block);

	if (!object_is_allocated(object) && begins_with_free_mark(process, object)) {
		object_add_evidence(
			process, object,
			PHRASE(arena,
		               "{address} begins with a free-list link. The list could not be followed that far.",
		               address));
		object_conclude(object, OBJECT_FREED, LIKELY, PHRASE(arena, "begins with a free-list link"));
	} else if (was_reused(hearing, fits)) {
		conclude_reused(hearing);
	} else if (fits || object->signs >= SIGNS_SEVERAL) {
		object_conclude(object, OBJECT_DAMAGED, LIKELY,
		                PHRASE(arena, "{}, from {member} on", as_state("damaged"),
		                       as_word(object->defects.items[0].member)));
	} else if (holder_vouches(hearing)) {
		object_conclude(object, OBJECT_FREED, LIKELY,
		                PHRASE(arena, "{}, and the address mapped again", as_state("freed")));
	} else {
		conclude_absent(hearing);
	}
}

/* A root stays whole in a block whose new owner has written only to its front, or not at all. */
static bool is_closed_root(struct process *process, const struct object *object)
{
	struct block above;

	if (!object_is_root(object) || !object_is_allocated(object))
		return false;
	if (!root_table_is_free(process, object->type, object->address))
		return false;
	/* A first close frees the table too, and free() then refuses the root if the header above it is damaged. */
	return !damaged_block_above(process, &object->block, &above);
}

static void conclude_closed_root(struct hearing *hearing)
{
	object_add_evidence(hearing->process, hearing->object,
	                    PHRASE(hearing->arena,
	                           "Its table of functions is free memory. The library frees that only when it is {}.",
	                           as_word(hearing->object->type->destroyed)));
	conclude_reused(hearing);
}

static void conclude_intact(struct hearing *hearing)
{
	struct object *object = hearing->object;

	if (hearing->inspection.is_partial)
		object_conclude(object, OBJECT_UNREADABLE, CONFIRMED,
		                PHRASE(hearing->arena, "only partly in the core"));
	else if (is_closed_root(hearing->process, object))
		conclude_closed_root(hearing);
	else if (!object_is_allocated(object))
		object_conclude(object, OBJECT_SOUND, LIKELY, PHRASE(hearing->arena, "sound; not known to be in use"));
	else if (object->defects.count)
		object_conclude(object, OBJECT_SOUND, CONFIRMED, PHRASE(hearing->arena, "in use"));
	else
		object_conclude(object, OBJECT_SOUND, CONFIRMED, PHRASE(hearing->arena, "sound, in use"));
}

static bool is_in_wrong_block(struct process *process, const struct object *object)
{
	return object->has_block && object->block.size &&
	       !type_fits_block(process, object->type, object->address, &object->block);
}

bool hear_invariants(struct hearing *hearing)
{
	const struct object *object = hearing->object;
	const struct defects *defects = &object->defects;

	if (!hearing->inspection.layout)
		return false;

	bool is_misplaced = is_in_wrong_block(hearing->process, object);
	bool is_flawless = defects->count == 0 && !is_misplaced;
	/* A lone NULL is the next link's fault. */
	bool has_lone_null = defects->count == 1 && defects->items[0].is_null && !is_misplaced;

	if ((!is_flawless || !type_is_distinctive(object->type)) && conclude_other_type(hearing, is_flawless))
		return true;
	if (defects->count == 0 || has_lone_null)
		conclude_intact(hearing);
	else
		conclude_defective(hearing);
	return true;
}
