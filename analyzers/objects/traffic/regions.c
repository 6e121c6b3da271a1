#include "analyzers/objects/traffic/regions.h"

#include <inttypes.h>

#include "analyzers/objects/traffic/rings.h"

/* The kernel's usual vm.mmap_min_addr. */
#define LOWEST_MAPPING 0x10000

bool could_be_buffer(const struct dump *dump, uint64_t address)
{
	return address >= LOWEST_MAPPING && address <= INT64_MAX && dump->arch->is_canonical(address);
}

/* An implicit on-demand MR spans all addresses, and those of device memory and dma-bufs have an offset for one. */
static void add_region(struct objects *objects, const struct live_object *owner, uint64_t start, uint64_t length)
{
	if (length && start + length > start && could_be_buffer(objects->dump, start) &&
	    could_be_buffer(objects->dump, start + length - 1))
		LIST_PUSH(objects->arena, objects->regions, (struct shared_region){start, start + length, owner});
}

const struct shared_regions *regions_of(struct objects *objects)
{
	uint64_t start;
	uint64_t length;

	if (objects->regions)
		return objects->regions;
	objects->regions = ARENA_NEW(objects->arena, struct shared_regions);
	EACH (object, inventory_of(objects))
		if (live_object_is(object, "ibv_mr")
		            ? object_read(objects, "ibv_mr", object->address, "addr", &start) &&
		                      object_read(objects, "ibv_mr", object->address, "length", &length)
		            : ring_of(objects, object, &start, &length))
			add_region(objects, object, start, length);
	return objects->regions;
}

static const struct shared_region *smallest_overlapping(struct objects *objects, uint64_t first, uint64_t last)
{
	const struct shared_region *best = NULL;

	EACH (region, regions_of(objects))
		if (region->start <= last && region->end > first &&
		    (!best || region->end - region->start < best->end - best->start))
			best = region;
	return best;
}

const struct shared_region *region_covering(struct objects *objects, uint64_t address)
{
	return smallest_overlapping(objects, address, address);
}

const struct shared_region *region_in_page_of(struct objects *objects, uint64_t address)
{
	const struct shared_region *region = region_covering(objects, address);
	uint64_t page = address - address % objects->dump->page_size;

	return region ? region : smallest_overlapping(objects, page, page + objects->dump->page_size - 1);
}

const char *region_describe(struct objects *objects, const struct shared_region *region)
{
	return arena_printf(objects->arena, "the %" PRIu64 " bytes at 0x%" PRIx64 " that %s 0x%" PRIx64 " %s",
	                    region->end - region->start, region->start, region->owner->type->name,
	                    region->owner->address,
	                    live_object_is(region->owner, "ibv_mr") ? "registers" : "has as its ring");
}
