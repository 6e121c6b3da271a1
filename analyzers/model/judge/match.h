/* Which type is the memory at this address? Each type's `match` answers, for the store and for a lone pointer alike. */
#ifndef ANALYZERS_MODEL_JUDGE_MATCH_H
#define ANALYZERS_MODEL_JUDGE_MATCH_H

#include "analyzers/model/judge/judge.h"

/* No object but a root lies further into its allocation. */
#define MAX_LEAD 64

/* Memory that may be an object. Most begin with a pointer to a root. */
struct candidate {
	struct process *process;
	uint64_t address;     /* of that pointer */
	uint64_t block_start; /* both 0 unless a sound block that is not free holds it */
	uint64_t block_size;
	bool is_in_use; /* the allocator says so */
	/*
	 * The objects found so far, and its root among them. Both are NULL for a lone pointer. A vague type then has
	 * nothing to compare with, and matches whatever passes its checks.
	 */
	struct store *store;
	struct entry *root;
};

/* The type of the sound object at the address, or NULL. It says nothing on whether the memory is free. */
const struct type *type_at(struct process *process, uint64_t address);
/*
 * The object in the provider's struct that starts at the address, whatever its state. NULL unless so many members fit a
 * distinctive type that they cannot be another's.
 */
const struct object *object_inside(struct process *process, uint64_t start);
/* The type that the memory had, if all but its first two words still show it; or NULL. */
const struct type *type_of_remains(struct process *process, uint64_t address);
/* The object whose allocation holds `address`, as it does its provider's locks. NULL for none, and for a vague one. */
const struct object *object_around(struct process *process, uint64_t address);
/* The types of handles that can be told by their contents, the most distinctive first. The list ends with NULL. */
const struct type *const *types_by_distinction(struct process *process);
/* Whether its contents alone can prove it. A struct of the program's could pass for any other type. */
bool type_is_distinctive(const struct type *type);
/* Whether it is so plain that only its size, and the other objects of its root, tell it. */
bool type_needs_siblings(const struct type *type);
/* Asks the type, if the candidate's block has room for it. */
enum match candidate_match(const struct candidate *candidate, const struct type *type);

/* For `match` functions. A member of the candidate, taken as this type; 0 if it cannot be read. */
uint64_t candidate_member(const struct candidate *candidate, const struct type *type, const char *member);
bool candidate_points_to_data(const struct candidate *candidate, const struct type *type, const char *member);
/* Whether all members could be read and are right. What they point to may be gone, so that orphans are found too. */
bool candidate_passes(const struct candidate *candidate, const struct type *type);
/* Where a `match` says what it could not tell. The candidate must have a store. */
struct gaps *candidate_gaps(const struct candidate *candidate);
/* Whether an object of this type could be what the block was allocated for. */
bool type_fits_block(struct process *process, const struct type *type, uint64_t address, const struct block *block);
/* The block that follows a sound one, if its header is damaged. */
bool damaged_block_above(struct process *process, const struct block *block, struct block *out);

#endif
