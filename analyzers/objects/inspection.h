/* Holds the memory at an address against one type's invariants. The families' check functions are written with this. */
#ifndef ANALYZERS_OBJECTS_INSPECTION_H
#define ANALYZERS_OBJECTS_INSPECTION_H

#include "analyzers/objects/objects.h"

#define MAX_DESCRIPTOR (1 << 30)
#define MAX_HANDLE 0x3fffff /* the kernel numbers a context's objects from 0 */
#define MAX_TID (1 << 22)

struct inspection {
	struct objects *objects;
	const struct layout *layout;
	uint64_t address;
	unsigned int passed;   /* checks that zeroed memory would have failed */
	unsigned int doubtful; /* pointers that could be right, but lead to no sound object */
	unsigned int unread;
	struct defects defects;
};

/* Looks at the type's own members, and only at the signatures of the objects that they point to. */
struct inspection inspect(struct objects *objects, const struct object_type *type, uint64_t address);

static inline bool inspection_is_clean(const struct inspection *inspection)
{
	return inspection->passed && !inspection->doubtful && !inspection->unread && !inspection->defects.count;
}

/* False if the member's memory is missing, which is counted, or if this layout has no such member. */
bool inspect_member(struct inspection *inspection, const char *member, uint64_t *value);
/* Counts a pass, or records a defect. */
void expect(struct inspection *inspection, const char *member, bool holds, const char *expected);
/* The member, taken as signed, lies in [low, high]. */
void expect_range(struct inspection *inspection, const char *member, int64_t low, int64_t high);
void expect_code(struct inspection *inspection, const char *member);
/* A pointer to writable memory. */
void expect_data(struct inspection *inspection, const char *member);
/* Printable, terminated, and not empty. */
void expect_name(struct inspection *inspection, const char *member);
void expect_mutex(struct inspection *inspection, const char *member);

/* Aligned, and in memory that the process could write. */
bool is_data_pointer(const struct dump *dump, uint64_t value);

#endif
