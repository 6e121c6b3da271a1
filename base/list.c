#include "base/list.h"

#include <string.h>

void *list_reserve(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size)
{
	if (count < *capacity) {
		memset((char *)items + count * size, 0, size);
		return items;
	}
	*capacity = count ? count * 2 : 4;

	void *grown = arena_array(arena, *capacity, size);

	return count ? memcpy(grown, items, count * size) : grown;
}
