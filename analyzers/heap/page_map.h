/*
 * jemalloc and tcmalloc cut memory into runs of pages, and keep a two-level table from each page to its run's
 * descriptor. Only a run's first and last page are sure to be entered; those between may be empty or stale.
 */
#ifndef ANALYZERS_HEAP_PAGE_MAP_H
#define ANALYZERS_HEAP_PAGE_MAP_H

#include "analyzers/heap/allocator.h"

#define PAGE_MAP_ADDRESS_BITS 48
#define PAGE_MAP_LEAF_BITS 18

struct page_run {
	uint64_t start;
	uint64_t end;
	uint64_t descriptor;
};

struct page_map {
	const struct dump *dump;
	uint64_t root;
	unsigned int page_shift;
	uint64_t descriptor_mask; /* an entry's other bits are flags */
	/* Fills in the bounds that `run->descriptor` claims. */
	bool (*read_bounds)(const struct dump *dump, struct page_run *run);

	struct page_run latest; /* spares the search for the start of a long run */
};

uint64_t page_map_root_size(const struct page_map *map);
/* Which word of the root leads to `address`. */
uint64_t page_map_root_index(const struct page_map *map, uint64_t address);
/* The entry for `address` in a given leaf, or 0. */
uint64_t page_map_leaf_entry(const struct page_map *map, uint64_t leaf, uint64_t address);
/* 0 when there is none, or it is not in the core. */
uint64_t page_map_entry(const struct page_map *map, uint64_t address);

/* A run counts only if the entries of its first and last page lead back to its descriptor. */
bool page_map_run_at(struct page_map *map, uint64_t address, struct page_run *out);
/* Visits runs by address until `visit` returns false. False if part of the table is missing or broken. */
bool page_map_each_run(const struct page_map *map, bool (*visit)(void *context, const struct page_run *run),
                       void *context);

#endif
