/*
 * jemalloc 5. Its radix tree leads from a page to an extent, which is free, one large block, or a slab of equal
 * regions with a bitmap. Each thread caches free blocks in arrays of pointers, so a freed block keeps all its bytes.
 */
#ifndef ANALYZERS_HEAP_JEMALLOC_JEMALLOC_H
#define ANALYZERS_HEAP_JEMALLOC_JEMALLOC_H

#include "analyzers/heap/page_map.h"
#include "base/map.h"
#include "dump/memory.h"

#define WORD sizeof(uint64_t)
#define JEMALLOC_PAGE_SHIFT 12
#define JEMALLOC_MAX_CLASSES 256
#define JEMALLOC_MAX_REGIONS 512
/* A thread's cache of tree leaves: pairs of a key and a leaf. */
#define LEAF_CACHE_SLOTS 16
#define LEAF_CACHE_SIZE ((LEAF_CACHE_SLOTS + 8) * WORD * 2)

/* 5.3 moved the fields of the descriptor, and rebuilt the thread cache. */
enum jemalloc_layout {
	JEMALLOC_5_3,
	JEMALLOC_5_2,
	JEMALLOC_LAYOUTS
};

struct extent {
	uint64_t start; /* of its first block; a large one starts some cache lines into the page */
	uint64_t end;
	enum block_state state; /* in use also for a slab whose regions are all free */
	const char *place;
	unsigned int size_class;
	uint64_t block_size;
	bool is_slab;
	uint64_t free_regions[JEMALLOC_MAX_REGIONS / 64];
};

/* A thread's cache, or one that has lost its thread. */
struct tcache {
	uint64_t bins;
	const struct thread *thread;
};

/* What all caches hold of one size class. */
struct cached_blocks {
	struct map holders; /* block to struct tcache */
	bool complete;
	uint64_t repeated; /* a block that stands twice in one cache, or 0 */
	uint64_t repeated_at;
};

struct jemalloc {
	struct modules *modules;
	const struct dump *dump;
	const struct module *module;
	enum jemalloc_layout layout;
	struct page_map pages;
	uint64_t leaf_cache_depth; /* below each thread pointer */
	uint64_t class_sizes[JEMALLOC_MAX_CLASSES];
	unsigned int class_count;

	bool tcaches_listed;
	bool tcaches_complete;
	LIST(struct tcache) tcaches;
	uint64_t small_bins; /* 5.2 keeps the bins of large classes apart, this far from the first bin */
	uint64_t large_bins_offset;
	struct cached_blocks *cached[JEMALLOC_MAX_CLASSES];
	struct unwinder *unwinder;
};

/* NULL unless the shape is found and the extents in the core agree with it. */
struct jemalloc *jemalloc_locate(struct modules *modules);

bool jemalloc_extent_bounds(const struct dump *dump, struct page_run *run);
/* The state is unknown where descriptor, tree and bitmap disagree, as they do while a thread changes them. */
struct extent jemalloc_extent(const struct jemalloc *jemalloc, const struct page_run *run);

const struct cached_blocks *jemalloc_cached(struct jemalloc *jemalloc, unsigned int size_class);
/* A cache that is being flushed still lists blocks that other threads may have been given since. */
bool jemalloc_tcache_is_busy(struct jemalloc *jemalloc, const struct tcache *tcache);

#endif
