#include <criterion/criterion.h>

#include "base/gaps.h"
#include "base/map.h"

Test(base, map_keeps_every_key_through_growth)
{
	SCOPED_ARENA struct arena *arena = arena_create();
	struct map map = {0};
	static char values[1000];

	for (uint64_t i = 0; i < sizeof(values); i++)
		map_put(arena, &map, i << 12, &values[i]);
	for (uint64_t i = 0; i < sizeof(values); i++)
		cr_assert_eq(map_get(&map, i << 12), &values[i]);
	cr_assert_null(map_get(&map, 1));
}

Test(base, repeated_gap_is_kept_once)
{
	SCOPED_ARENA struct arena *arena = arena_create();
	struct gaps gaps = {.arena = arena};

	for (int i = 0; i < 20; i++)
		gap_add(&gaps, "not-dumped", "dump it", "page %d", i % 10);
	cr_assert_eq(gaps.count, 10);
	cr_assert_str_eq(gaps.items[9].message, "page 9");
}
