/* Is the thing at this address a sound object of the type that the code expects? Answers are cached in the dump's
 * arena. */
#ifndef ANALYZERS_OBJECTS_OBJECTS_H
#define ANALYZERS_OBJECTS_OBJECTS_H

#include "analyzers/heap/heap.h"
#include "analyzers/objects/family.h"
#include "analyzers/trace/function.h"
#include "base/confidence.h"

struct addresses {
	LIST_MEMBERS(uint64_t);
};

/* A heap with fewer blocks costs little to walk. */
#define SMALL_HEAP_BLOCKS 20000

struct objects {
	struct arena *arena;
	const struct dump *dump;
	struct modules *modules;
	struct layouts *layouts;
	struct heap *heap;
	struct code code;

	/* Caches, each private to one file. */
	struct map examined;
	struct map calls;
	struct map sites;
	struct contexts *contexts;
	struct cm_commands *cm_commands;
	struct inventory *inventory;
	struct shared_regions *regions;
	struct map waits;
	struct map outlooks;
	struct thread_ids *thread_ids;
	struct activity *activity;
	struct map private_layouts;
	struct dpdk *dpdk;
	bool dpdk_sought;
};

enum object_state {
	OBJECT_UNCHECKED,
	OBJECT_UNREADABLE, /* mapped, but not in the core */
	OBJECT_SOUND,
	/* The rest are bad. */
	OBJECT_FREED,
	OBJECT_DAMAGED,
	OBJECT_NULL,
	OBJECT_WILD,
	OBJECT_WRONG_TYPE,
	OBJECT_FOREIGN, /* the address is one in another process */
};

/* A member that cannot be what it is. */
struct defect {
	const char *member;
	uint64_t address;
	uint64_t value;
	const char *expected; /* "a pointer to an ibv_context" */
	bool is_null;
};

struct defects {
	LIST_MEMBERS(struct defect);
};

struct object {
	const struct object_type
		*type; /* NULL for a pointer of unknown type, which can only be checked for being live */
	uint64_t address;
	enum object_state state;
	enum confidence grade;
	const char *note; /* the state in a few words */
	struct strings evidence;

	bool has_block;
	struct block block;
	struct defects defects;
	unsigned int passed;              /* checks that its members pass, in whatever state it is */
	const struct object_type *actual; /* for OBJECT_WRONG_TYPE */
	bool is_unseen;                   /* its memory is not in the core, and its state follows from its owner's */
	bool source_is_unseen; /* it was read from an object that is not in the core, and may have been freed */
};

struct objects *objects_create(struct modules *modules, struct layouts *layouts, struct heap *heap);

/* `holder` is the object that the pointer was read from, or NULL. It can vouch for a pointer whose target is gone. */
const struct object *object_examine(struct objects *objects, const struct object_type *type, uint64_t address,
                                    const struct object *holder);
/* The type whose every check the memory passes, or NULL. It says nothing on whether the memory is free. */
const struct object_type *object_identify(struct objects *objects, uint64_t address);
/* NULL when none is known. */
const struct layout *object_layout(struct objects *objects, const struct object_type *type);
/* Reads a scalar member of an object of the named type. */
bool object_read(struct objects *objects, const char *type, uint64_t address, const char *member, uint64_t *value);

/* One word of the JSON contract. Accepts NULL. */
const char *object_state_word(const struct object *object);

static inline bool object_is_bad(const struct object *object)
{
	return object && object->state >= OBJECT_FREED;
}

#endif
