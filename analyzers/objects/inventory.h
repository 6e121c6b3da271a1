/*
 * Every live verbs object. libibverbs keeps no list of them, but each is an allocated block that begins with a pointer
 * to its context. Finding them walks the heap, within bounds, so ask only when the answer is needed. It is cached.
 */
#ifndef ANALYZERS_OBJECTS_INVENTORY_H
#define ANALYZERS_OBJECTS_INVENTORY_H

#include "analyzers/objects/objects.h"

struct live_object {
	const struct object_type *type; /* a vague one stands for all those that look like it */
	uint64_t address;
	uint64_t context;
	uint64_t allocation;   /* where the provider's struct around it starts; 0 when the allocator does not say */
	enum confidence grade; /* CONFIRMED when the allocator has it in use */
};

struct inventory {
	LIST_MEMBERS(struct live_object); /* without the contexts themselves, and without damaged objects */
	struct addresses contexts;        /* those that are not known to be closed */
	bool complete;                    /* no bound was reached, and no part of the heap was missing */
};

const struct inventory *inventory_of(struct objects *objects);
/* Whether it is made already, or the heap is small. For a question that most crashes would raise. */
bool inventory_is_cheap(struct objects *objects);
/* Records a gap unless the inventory is complete. For a caller whose question it left open. */
void inventory_admit_gap(struct objects *objects);

bool live_object_is(const struct live_object *object, const char *type);

#endif
