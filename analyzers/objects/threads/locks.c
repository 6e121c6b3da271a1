#include "analyzers/objects/threads/locks.h"

#include "analyzers/objects/contexts.h"
#include "analyzers/objects/inspection.h"
#include "dump/memory.h"

/* No handle but a context lies further into its allocation. */
#define MAX_LEAD 64

/* The program's own structs often begin with a context pointer too, so a vague type is no answer. */
static const struct object *verbs_object_at(struct objects *objects, uint64_t address)
{
	uint64_t context;

	/* Most locks are the program's, and there may be thousands, so the cheap test comes first. */
	if (!memory_word(objects->dump, address, &context) || !is_data_pointer(objects->dump, context) ||
	    !context_has_signature(objects, context))
		return NULL;

	const struct object_type *type = object_identify(objects, address);

	return type && !type->is_vague ? object_examine(objects, type, address, NULL) : NULL;
}

const struct object *object_around(struct objects *objects, uint64_t address)
{
	const struct object *object = NULL;
	struct block block;

	if (!verbs_are_present(objects) || !heap_block_at(objects->heap, address, &block) || block.state == BLOCK_FREE)
		return NULL;
	/* An rdma_cm_id that has a device begins with its context too. */
	for (uint64_t at = block.start; !object && at <= address && at - block.start <= MAX_LEAD;
	     at += sizeof(uint64_t))
		object = verbs_object_at(objects, at);
	EACH (context, contexts_known(objects))
		if (!object && *context >= block.start && *context <= address)
			object = object_examine(objects, object_type_named("ibv_context"), *context, NULL);
	return object;
}
