/* Growable arrays in an arena. A zeroed list is empty. Adding may move the elements, so keep indexes, not pointers. */
#ifndef BASE_LIST_H
#define BASE_LIST_H

#include <stddef.h>

#include "base/arena.h"

#define LIST_MEMBERS(type)                                                                                             \
	typeof(type) *items;                                                                                           \
	size_t count;                                                                                                  \
	size_t capacity
#define LIST(type)                                                                                                     \
	struct {                                                                                                       \
		LIST_MEMBERS(type);                                                                                    \
	}

struct strings {
	LIST_MEMBERS(const char *);
};

/* Appends a zeroed element and yields a pointer to it. */
#define LIST_ADD(arena, list)                                                                                          \
	((list)->items = list_reserve(arena, (list)->items, (list)->count, &(list)->capacity, sizeof(*(list)->items)), \
	 &(list)->items[(list)->count++])

/* Appends a value, which is computed before the list grows. */
#define LIST_PUSH(arena, list, ...)                                                                                    \
	do {                                                                                                           \
		typeof(*(list)->items) pushed_ = (__VA_ARGS__);                                                        \
		*LIST_ADD(arena, list) = pushed_;                                                                      \
	} while (0)

/* `item` points at each element in turn. The body must not add to the list. */
#define EACH(item, list)                                                                                               \
	for (typeof(*(list)->items) *(item) = (list)->items; (item) && (item) < (list)->items + (list)->count; (item)++)

#define ARRAY_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Makes element `count` exist and be zero. For the macros above. */
void *list_reserve(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size)
	__attribute__((returns_nonnull));

#endif
