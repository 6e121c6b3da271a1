#include "base/ranges.h"

#include <stdlib.h>

static int compare_starts(const void *a, const void *b)
{
	uint64_t first = *(const uint64_t *)a;
	uint64_t second = *(const uint64_t *)b;

	return (first > second) - (first < second);
}

static int compare_with_range(const void *key, const void *element)
{
	uint64_t address = *(const uint64_t *)key;
	const uint64_t *bounds = element;

	return address < bounds[0] ? -1 : address >= bounds[1];
}

void ranges_sort(void *items, size_t count, size_t size)
{
	if (count)
		qsort(items, count, size, compare_starts);
}

const void *ranges_find(const void *items, size_t count, size_t size, uint64_t address)
{
	return count ? bsearch(&address, items, count, size, compare_with_range) : NULL;
}
