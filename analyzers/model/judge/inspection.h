/* Holds the memory at an address against one type's invariants. The types' check functions are written with this. */
#ifndef ANALYZERS_MODEL_JUDGE_INSPECTION_H
#define ANALYZERS_MODEL_JUDGE_INSPECTION_H

#include "analyzers/model/type.h"

#define MAX_DESCRIPTOR (1 << 30)

/* A member that cannot be what it is. */
struct defect {
	const char *member;
	uint64_t address;
	uint64_t value;
	const struct phrase *expected; /* "a pointer to the ibv_context" */
	bool is_null;
};

struct defects {
	LIST_MEMBERS(struct defect);
};

/* How much speaks for a type, whatever speaks against it. A sign is a check that zeroed memory would have failed. */
enum signs {
	SIGNS_NONE,
	SIGNS_ONE,     /* which other memory may show by chance */
	SIGNS_SEVERAL, /* such an object is there, or was */
	SIGNS_MANY,    /* enough to take the memory for one with no word from the code */
};

/* To check a struct with a layout of your own choice, fill in the first three members and zero the rest. */
struct inspection {
	struct process *process;
	const struct layout *layout;
	uint64_t address;
	uint64_t room; /* the bytes from there in which signs count; 0 for all */

	struct defects defects;
	bool has_stale_pointer; /* one that could be right, but leads to no sound object and may not dangle */
	bool is_partial;        /* some member is not in the core */
	unsigned int passed;    /* private: see inspection_signs() */
};

/* Looks at the type's own members, and only at the signatures of the objects that they point to. */
struct inspection inspect(struct process *process, const struct type *type, uint64_t address);
/* The same for memory whose block ends after `room` bytes. */
struct inspection inspect_within(struct process *process, const struct type *type, uint64_t address, uint64_t room);
/* Whether a function may lie there. It errs towards yes where the core does not tell. */
bool may_be_code(struct process *process, uint64_t address);
enum signs inspection_signs(const struct inspection *inspection);
/* Something speaks for the type, and nothing is wrong, stale or missing. */
bool inspection_is_clean(const struct inspection *inspection);
/* Several members speak for the type, and none is wrong. Pointers may be stale, and members missing. */
bool inspection_is_convincing(const struct inspection *inspection);
/* So many members are wrong that those which fit may do so by chance, as half of a pointer does for a number. */
bool inspection_is_mostly_wrong(const struct inspection *inspection);
/* Whether more speaks for the type of `a` than for that of `b`. */
bool inspection_outweighs(const struct inspection *a, const struct inspection *b);
/* Whether the memory is a clean object of the type. */
bool passes_as(struct process *process, const struct type *type, uint64_t address);

/* False if the member's memory is missing, which is noted, or if this layout has no such member. */
bool inspect_member(struct inspection *inspection, const char *member, uint64_t *value);
/* Counts a sign, or records a defect. `expected` is a constant, such as "a power of two". */
void expect(struct inspection *inspection, const char *member, bool holds, const char *expected);
/* The member, taken as signed, lies in [low, high]. */
void expect_range(struct inspection *inspection, const char *member, int64_t low, int64_t high);
/* The same for a small number that any memory may hold: it can rule the type out, but is no sign of it. */
void require_range(struct inspection *inspection, const char *member, int64_t low, int64_t high);
void expect_code(struct inspection *inspection, const char *member);
/* A pointer to writable memory. */
void expect_data(struct inspection *inspection, const char *member);
/* Printable, terminated, and not empty. */
void expect_name(struct inspection *inspection, const char *member);
void expect_mutex(struct inspection *inspection, const char *member);
/* Counts a sign that is no single member. */
void inspection_add_sign(struct inspection *inspection);

#endif
