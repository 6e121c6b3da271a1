/* What the files of this folder share, apart from typed values, which values.h has. */
#ifndef ANALYZERS_EXPLORE_EXPLORER_H
#define ANALYZERS_EXPLORE_EXPLORER_H

#include "analyzers/explore/explore.h"
#include "analyzers/model/chains/path.h"

/* No type of the store is larger. */
#define MAX_OBJECT_SIZE ((uint64_t)64 << 10)

struct explorer {
	struct process *process;
	struct arena *arena;
	const struct path *path;     /* to the fault, which types objects that are no longer sound; may be empty */
	const struct thread *thread; /* whose variables and registers an expression names; may be NULL */
	size_t frame;                /* where that thread faulted, unless the user chose another */
	size_t function;             /* of those that are inlined in that frame, from the innermost */
	bool frame_is_chosen;
};

/* The state of the object that a pointer leads to. `type` is NULL if it is not known. */
const struct object *examine_as(struct explorer *explorer, const struct type *type, uint64_t address);

/* The struct that the address falls in; false if none is known. It asks the store of all memory. */
bool enclosure_at(struct explorer *explorer, uint64_t address, struct enclosure *out);
/* The same without reading all memory, so on a large core it may miss an object of a vague type. */
bool enclosure_at_cheaply(struct explorer *explorer, uint64_t address, struct enclosure *out);
/* As explore_extent(), for a caller that has looked for the enclosure. `enclosure` is NULL if there is none. */
void extent_of(struct process *process, uint64_t address, const struct enclosure *enclosure, uint64_t *start,
               uint64_t *end);

/* Who points into [start, end), which is the extent of the thing at `address`. */
struct referrers referrers_of(struct explorer *explorer, uint64_t address, uint64_t start, uint64_t end);

#endif
