/*
 * Finds the chunk that holds an address without paying for the whole heap. Near a region's start the walk is exact.
 * Deeper in, it starts from a run of sound headers well below the address: a false start dies or joins the real chain
 * long before it arrives.
 */
#include "analyzers/heap/glibc/glibc.h"
#include "base/search_limits.h"

#define EXACT_LIMIT (4 * MIB)
#define GRANULE (64 * KIB)
#define FINE_GRANULE (1 * KIB)
#define FIRST_LEAD (256 * KIB)
#define DOUBTING_LEAD (8 * MIB)
#define LAST_LEAD (64 * MIB)
#define GIANT_WALK_LIMIT 2048

static bool holds(const struct span *span, uint64_t address)
{
	return address >= span->start && address < span->end;
}

static void remember_in(const struct glibc *glibc, struct map *spans, uint64_t key, const struct span *span)
{
	struct span *copy = ARENA_NEW(glibc->dump->arena, struct span);

	*copy = *span;
	map_put(glibc->dump->arena, spans, key, copy);
}

static void remember(const struct glibc *glibc, struct region *region, const struct span *span)
{
	if (!map_get(&region->checkpoints, span->start / GRANULE))
		remember_in(glibc, &region->checkpoints, span->start / GRANULE, span);
}

static bool resume_below(const struct region *region, uint64_t address, uint64_t distance, struct span *out)
{
	for (uint64_t back = 0; back <= distance && back <= address; back += GRANULE) {
		const struct span *span = map_get(&region->checkpoints, (address - back) / GRANULE);

		if (span && span->start <= address) {
			bool nearer = region->last_found.start > span->start && region->last_found.start <= address;

			*out = nearer ? region->last_found : *span;
			return true;
		}
	}
	return false;
}

static bool walk_trusted(const struct glibc *glibc, struct region *region, uint64_t address, struct span *span)
{
	while (!holds(span, address)) {
		if (!span_advance(glibc->dump, region, span))
			return false;
		if (span->start / GRANULE != span->previous / GRANULE)
			remember(glibc, region, span);
	}
	return true;
}

/* A free chunk can be far larger than any lead, but the bins for such sizes are short. */
static bool find_giant(const struct glibc *glibc, const struct region *region, uint64_t address, struct span *out)
{
	const unsigned int bins[] = {bin_number(UINT64_MAX), bin_number(FIRST_LEAD), 1};
	struct tags tags;

	for (size_t i = 0; region->arena && i < ARRAY_COUNT(bins); i++) {
		struct bin_walk walk = bin_walk_start(region->arena, bins[i], GIANT_WALK_LIMIT);

		while (bin_walk_next(glibc->dump, &walk)) {
			if (walk.chunk < region->start || walk.chunk > address ||
			    !tags_read(glibc->dump, walk.chunk, &tags) || address - walk.chunk >= size_in(tags.word))
				continue;
			*out = span_from(glibc->dump, region, walk.chunk);
			if (out->kind == SPAN_BINNED)
				return true;
		}
	}
	return false;
}

static bool walk_from_lead(const struct glibc *glibc, struct region *region, uint64_t address, struct span *span)
{
	const struct dump *dump = glibc->dump;

	for (uint64_t lead = FIRST_LEAD; lead <= LAST_LEAD; lead *= 2) {
		if (address - region->start <= lead) {
			*span = span_from(dump, region, region->start);
			return walk_trusted(glibc, region, address, span);
		}

		uint64_t from = address - address % CHUNK_HEADER - lead;
		uint64_t anchor = chunk_resynchronise(dump, region, from, from + lead / 2);
		bool stumbled = false;

		if (anchor)
			*span = span_from(dump, region, anchor);
		/* The first header of a run may be a leftover; only what it leads to is believed. */
		if (!anchor || holds(span, address)) {
			if (lead == FIRST_LEAD && find_giant(glibc, region, address, span))
				return true;
			continue;
		}
		while (!holds(span, address) && span_advance(dump, region, span))
			stumbled |= span->kind == SPAN_DAMAGED && address - MIN(address, span->end) < lead / 2;
		/* Damage may be the end of a false start. Real damage is met again from further down. */
		if (holds(span, address) && (!stumbled || lead >= DOUBTING_LEAD))
			return true;
	}
	search_limit_note(dump->gaps, PHRASE(dump->arena, "A block in glibc's heap starts too far below an address in "
	                                                  "it to tell whether it is free."));
	return false;
}

/* A chunk that is merged into the one below leaves its header behind, but that one is then no longer of this size. */
static bool follows_its_neighbour(const struct dump *dump, uint64_t chunk, const struct tags *tags)
{
	struct tags below;

	return (tags->word & PREV_INUSE) ||
	       (tags_read(dump, chunk - tags->prev_size, &below) && size_in(below.word) == tags->prev_size &&
	        chunk_is_linked(dump, chunk - tags->prev_size));
}

bool span_may_start_at(struct glibc *glibc, struct region *region, uint64_t chunk)
{
	struct tags tags;

	if (chunk % CHUNK_HEADER || chunk < region->start || !tags_read(glibc->dump, chunk, &tags) ||
	    !chunk_is_plausible(region, chunk, tags.word))
		return false;
	if (chunk - region->start > EXACT_LIMIT && !holds(&region->last_found, chunk) &&
	    follows_its_neighbour(glibc->dump, chunk, &tags) && chunk_starts_run(glibc->dump, region, chunk)) {
		region->last_found = span_from(glibc->dump, region, chunk);
		remember_in(glibc, &region->starts, (chunk + CHUNK_HEADER) / FINE_GRANULE, &region->last_found);
	}
	return true;
}

bool span_at(struct glibc *glibc, struct region *region, uint64_t address, struct span *out)
{
	bool near_start = address - region->start <= EXACT_LIMIT, found;
	const struct span *known = map_get(&region->starts, (address + WORD) / FINE_GRANULE);
	struct span span = region->last_found;

	if (known && holds(known, address))
		span = *known;
	if (address < region->start || address >= region->end)
		return false;
	if (region->top && address >= region->top) {
		span = span_from(glibc->dump, region, region->top);
		found = true;
	} else if (holds(&span, address)) {
		found = true;
	} else if (resume_below(region, address, near_start ? EXACT_LIMIT : FIRST_LEAD, &span)) {
		found = walk_trusted(glibc, region, address, &span);
	} else if (near_start) {
		span = span_from(glibc->dump, region, region->start);
		found = walk_trusted(glibc, region, address, &span);
	} else {
		found = walk_from_lead(glibc, region, address, &span);
	}
	if (!found)
		return false;
	remember(glibc, region, &span);
	*out = region->last_found = span;
	return true;
}
