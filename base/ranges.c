#include "base/ranges.h"

#include <stdlib.h>

static int compare_starts(const void *a, const void *b)
{
	uint64_t first = *(const uint64_t *)a;
	uint64_t second = *(const uint64_t *)b;

	return (first > second) - (first < second);
}

void ranges_sort(void *items, size_t count, size_t size)
{
	if (count)
		qsort(items, count, size, compare_starts);
}

const void *ranges_find(const void *items, size_t count, size_t size, uint64_t address)
{
	const char *candidate = items;

	if (count == 0)
		return NULL;
	/* Unlike bsearch(), this has no branch that depends on the address, and every read of memory comes here. */
	for (; count > 1; count -= count / 2) {
		const char *middle = candidate + count / 2 * size;

		if (*(const uint64_t *)middle <= address)
			candidate = middle;
	}

	const uint64_t *bounds = (const uint64_t *)candidate;

	return address >= bounds[0] && address < bounds[1] ? bounds : NULL;
}
