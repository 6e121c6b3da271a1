/* The witness of the allocator: it speaks for a block that is free, or whose header is overwritten. */
#include "analyzers/model/judge/match.h"
#include "analyzers/model/judge/witness.h"
#include "analyzers/process/places.h"

bool holds_free_mark(struct process *process, uint64_t address)
{
	uint64_t word;

	return memory_word(process->dump, address, &word) && heap_word_is_free_mark(process->heap, address, word);
}

static bool fits_its_block(struct process *process, const struct object *object)
{
	if (!object->type)
		return object->address == object->block.start;
	return type_fits_block(process, object->type, object->address, &object->block);
}

/* The top chunk is also where nothing has ever been. Where a block was, its header still is. */
static bool was_never_allocated(struct process *process, const struct object *object)
{
	uint64_t header = 0;

	if (object->address % WORD)
		return true;
	memory_word(process->dump, object->address / MALLOC_ALIGNMENT * MALLOC_ALIGNMENT - WORD, &header);
	return header == 0 && object->block.is_top;
}

static void conclude_free(struct hearing *hearing)
{
	struct process *process = hearing->process;
	struct object *object = hearing->object;
	bool fits = fits_its_block(process, object);
	bool is_vouched = holder_vouches(hearing);
	bool was_there = is_vouched || object->signs != SIGNS_NONE || holds_free_mark(process, object->address);

	if (!fits && !was_there && was_never_allocated(process, object)) {
		object_conclude(object, OBJECT_WILD, LIKELY, place_describe(process, object->address));
		return;
	}

	/* A block of the right size proves nothing where blocks are cut in advance. */
	bool size_tells = fits && !(object->block.is_headerless && type_is_handle(object->type));
	const struct phrase *place = place_of_free_block(process, &object->block);

	object_add_evidence(process, object,
	                    PHRASE(hearing->arena, "{address} is free memory: it is in {}.",
	                           as_address(object->address), as_phrase(place)));
	object_conclude(object, OBJECT_FREED, size_tells || was_there ? CONFIRMED : LIKELY,
	                PHRASE(hearing->arena, "{}, in {}", as_state("freed"), as_phrase(place)));
}

/* Behind a damaged header the block's extent is a guess, so an intact object far into it is not a victim. */
static bool was_overrun(const struct object *object)
{
	if (!type_is_handle(object->type) || !object->block.header_damaged)
		return false;
	return object->defects.count || object->address - object->block.start <= object->type->lead;
}

/*
 * An object that reaches past a live block shows its neighbour's words. Those count only if so many fit that they must
 * be the remains of an object whose block was cut up.
 */
static void discount_neighbour(struct hearing *hearing)
{
	const struct object *object = hearing->object;
	const struct layout *layout = hearing->inspection.layout;
	uint64_t end = object->block.start + object->block.size;

	if (!layout || !object_is_allocated(object) || object->block.header_damaged || object_is_root(object))
		return;
	if (end <= object->address || end - object->address >= layout->size)
		return;
	if (inspection_signs(&hearing->inspection) < SIGNS_MANY)
		hearing->inspection =
			inspect_within(hearing->process, object->type, object->address, end - object->address);
}

bool hear_allocator(struct hearing *hearing)
{
	struct object *object = hearing->object;

	if (type_is_handle(object->type))
		hearing->inspection = inspect(hearing->process, object->type, object->address);
	object->has_block = heap_block_at(hearing->process->heap, object->address, &object->block);
	discount_neighbour(hearing);
	object->defects = hearing->inspection.defects;
	object->signs = inspection_signs(&hearing->inspection);
	if (!object->has_block)
		return false;
	if (object->block.state == BLOCK_FREE) {
		conclude_free(hearing);
		return true;
	}
	if (!was_overrun(object))
		return false;
	object_conclude(object, OBJECT_DAMAGED, CONFIRMED, PHRASE(hearing->arena, "overwritten, its heap header too"));
	return true;
}
