#include "analyzers/heap/page_map.h"

#include "dump/memory.h"

#define WORD sizeof(uint64_t)
#define LEAF_PAGES (UINT64_C(1) << PAGE_MAP_LEAF_BITS)
#define BATCH 512

uint64_t page_map_root_index(const struct page_map *map, uint64_t address)
{
	return address >> map->page_shift >> PAGE_MAP_LEAF_BITS;
}

uint64_t page_map_root_size(const struct page_map *map)
{
	return page_map_root_index(map, UINT64_C(1) << PAGE_MAP_ADDRESS_BITS) * WORD;
}

/* 0 when there is none. */
static uint64_t leaf_for(const struct page_map *map, uint64_t address)
{
	uint64_t leaf = 0;

	if (!(address >> PAGE_MAP_ADDRESS_BITS))
		memory_word(map->dump, map->root + page_map_root_index(map, address) * WORD, &leaf);
	return leaf;
}

uint64_t page_map_leaf_entry(const struct page_map *map, uint64_t leaf, uint64_t address)
{
	uint64_t entry = 0;

	if (leaf)
		memory_word(map->dump, leaf + (address >> map->page_shift) % LEAF_PAGES * WORD, &entry);
	return entry;
}

uint64_t page_map_entry(const struct page_map *map, uint64_t address)
{
	return page_map_leaf_entry(map, leaf_for(map, address), address);
}

static bool read_run(const struct page_map *map, uint64_t entry, struct page_run *run)
{
	*run = (struct page_run){.descriptor = entry & map->descriptor_mask};
	return run->descriptor && map->read_bounds(map->dump, run) && run->start < run->end &&
	       (page_map_entry(map, run->start) & map->descriptor_mask) == run->descriptor &&
	       (page_map_entry(map, run->end - 1) & map->descriptor_mask) == run->descriptor;
}

/* The nearest run that starts at or below `address`. No run reaches across a hole in the address space. */
static bool find_run_below(const struct page_map *map, uint64_t address, struct page_run *run)
{
	uint64_t entries[BATCH], rejected = 0;

	for (uint64_t page = address >> map->page_shift; page; page -= page % BATCH + 1) {
		uint64_t first = page - page % BATCH, leaf = leaf_for(map, page << map->page_shift);

		if (!leaf || memory_probe(map->dump, page << map->page_shift) == MEMORY_UNMAPPED ||
		    !memory_ok(memory_read(map->dump, leaf + first % LEAF_PAGES * WORD, entries,
		                           (page - first + 1) * WORD)))
			return false;
		for (size_t i = page - first + 1; i-- > 0;) {
			if (!(entries[i] & map->descriptor_mask) || entries[i] == rejected)
				continue;
			/* A stale entry may lead to a descriptor that now serves a run elsewhere. */
			if (read_run(map, entries[i], run) && run->start >> map->page_shift <= first + i &&
			    first + i < run->end >> map->page_shift)
				return true;
			rejected = entries[i];
		}
		rejected = 0;
	}
	return false;
}

bool page_map_run_at(struct page_map *map, uint64_t address, struct page_run *out)
{
	if (address >= map->latest.start && address < map->latest.end) {
		*out = map->latest;
		return true;
	}
	if (!find_run_below(map, address, out) || address >= out->end)
		return false;
	map->latest = *out;
	return true;
}

struct walk {
	const struct page_map *map;
	bool (*visit)(void *context, const struct page_run *run);
	void *context;
	uint64_t next_page; /* past the latest run */
	bool stopped;
	bool complete;
};

static void walk_leaf(struct walk *walk, uint64_t leaf, uint64_t first_page)
{
	const struct page_map *map = walk->map;
	uint64_t entries[BATCH];

	for (uint64_t index = 0; index < LEAF_PAGES && !walk->stopped; index += BATCH) {
		if (first_page + index + BATCH <= walk->next_page)
			continue;
		if (!memory_ok(memory_read(map->dump, leaf + index * WORD, entries, sizeof(entries)))) {
			walk->complete = false;
			return;
		}
		for (size_t i = 0; i < BATCH && !walk->stopped; i++) {
			uint64_t page = first_page + index + i;
			struct page_run run;

			if (!(entries[i] & map->descriptor_mask) || page < walk->next_page)
				continue;
			if (!read_run(map, entries[i], &run) || run.start >> map->page_shift != page) {
				walk->complete = false;
				continue;
			}
			walk->next_page = run.end >> map->page_shift;
			walk->stopped = !walk->visit(walk->context, &run);
		}
	}
}

bool page_map_each_run(const struct page_map *map, bool (*visit)(void *context, const struct page_run *run),
                       void *context)
{
	struct walk walk = {.map = map, .visit = visit, .context = context, .complete = true};
	uint64_t next_index = 0;

	/* Only leaves that cover some mapping are read, so a damaged root cannot make the walk long. */
	EACH (segment, &map->dump->segments) {
		uint64_t index = page_map_root_index(map, segment->start), leaf;

		for (index = index > next_index ? index : next_index;
		     index <= page_map_root_index(map, segment->end - 1) && index * WORD < page_map_root_size(map) &&
		     !walk.stopped;
		     next_index = ++index) {
			if (!memory_word(map->dump, map->root + index * WORD, &leaf))
				walk.complete = false;
			else if (leaf)
				walk_leaf(&walk, leaf, index * LEAF_PAGES);
		}
	}
	return walk.complete;
}
