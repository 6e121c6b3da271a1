#include "analyzers/objects/locks.h"

#include "analyzers/objects/contexts.h"

/* No handle but a context lies further into its allocation. */
#define MAX_LEAD 64

const struct object *object_around(struct objects *objects, uint64_t address)
{
	struct block block;

	if (!verbs_are_present(objects) || !heap_block_at(objects->heap, address, &block) || block.state == BLOCK_FREE)
		return NULL;
	/* The program's own structs often begin with a context pointer too, so a vague type is no answer. */
	for (uint64_t at = block.start; at <= address && at - block.start <= MAX_LEAD; at += sizeof(uint64_t)) {
		const struct object_type *type = object_identify(objects, at);

		if (type && !type->is_vague)
			return object_examine(objects, type, at, NULL);
	}

	const struct object_type *context = object_type_named("ibv_context");

	for (uint64_t at = block.start; at <= address && at - block.start <= context->lead; at += sizeof(uint64_t))
		if (context_has_signature(objects, at))
			return object_examine(objects, context, at, NULL);
	return NULL;
}
