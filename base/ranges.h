/* Sorted arrays of address ranges. An element is any struct that begins with `uint64_t start, end`. */
#ifndef BASE_RANGES_H
#define BASE_RANGES_H

#include <stddef.h>
#include <stdint.h>

void ranges_sort(void *items, size_t count, size_t size);
/* The element with start <= address < end, or NULL. The ranges must not overlap. */
const void *ranges_find(const void *items, size_t count, size_t size, uint64_t address);

#define RANGES_SORT(list) ranges_sort((list)->items, (list)->count, sizeof(*(list)->items))
#define RANGES_FIND(list, address) ranges_find((list)->items, (list)->count, sizeof(*(list)->items), address)

#endif
