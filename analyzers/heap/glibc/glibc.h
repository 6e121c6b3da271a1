/*
 * glibc's malloc on 64-bit CPUs, shared by the files of this folder.
 *
 * An arena owns regions, and chunks tile a region. A chunk goes by the address of its header: a word that holds the
 * size of the chunk below while that one is free (and its last user bytes otherwise), then its own size with three
 * flags. Those tags show whether a chunk is in a bin. Chunks in a tcache or fastbin still look in use; only the lists
 * tell.
 */
#ifndef ANALYZERS_HEAP_GLIBC_GLIBC_H
#define ANALYZERS_HEAP_GLIBC_GLIBC_H

#include <sys/param.h>

#include "analyzers/heap/allocator.h"
#include "base/map.h"
#include "dump/memory.h"

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)

#define WORD UINT64_C(8)
#define CHUNK_HEADER UINT64_C(16) /* also the alignment of chunks */
#define CHUNK_MIN UINT64_C(32)
#define PREV_INUSE UINT64_C(1)
#define IS_MMAPPED UINT64_C(2)
#define NON_MAIN_ARENA UINT64_C(4)

#define BIN_COUNT 127U /* numbered from 1, which is the unsorted bin */
#define FASTBIN_COUNT 10U
#define TCACHE_SMALL_BINS 64U
#define TCACHE_MAX_BINS 76U

/* Where an arena keeps its top chunk: after a lock, flags and the fastbins. */
#define TOP_OFFSET_OLD (WORD + FASTBIN_COUNT * WORD) /* up to 2.26 */
#define TOP_OFFSET_USUAL (2 * WORD + FASTBIN_COUNT * WORD)
#define TOP_OFFSET_WITHOUT_FASTBINS WORD /* after 2.42 */

struct tags {
	uint64_t prev_size;
	uint64_t word; /* size and flags */
};

static inline uint64_t size_in(uint64_t word)
{
	return word & ~(PREV_INUSE | IS_MMAPPED | NON_MAIN_ARENA);
}

/* Reads a header, or any other pair of words. */
static inline bool tags_read(const struct dump *dump, uint64_t chunk, struct tags *out)
{
	return memory_ok(memory_read(dump, chunk, out, sizeof(*out)));
}

/* Tcache bins and fastbins hold one size each. */
static inline uint64_t size_class(uint64_t size)
{
	return (size - CHUNK_MIN) / CHUNK_HEADER;
}

/* A tcache bin or a fastbin, read as far as has been needed. */
struct free_list {
	const struct thread *owner; /* NULL for a fastbin */
	uint64_t tcache;
	uint64_t size;     /* of its chunks; 0 where it varies */
	uint64_t expected; /* what the tcache has counted */
	uint64_t link;     /* the address of the pointer to `next` */
	uint64_t next;     /* the chunk to read next; 0 at the end */
	uint64_t length;
	bool lost; /* it broke off, and there may have been more */
	const struct heap_damage *damage;
};

struct malloc_arena {
	uint64_t address;
	uint64_t bins; /* the address of its `top` member, where the unsorted bin's imaginary header lies */
	uint64_t top;
	bool locked;
	bool is_main;
	struct free_list *fastbins[FASTBIN_COUNT];
	bool unsorted_read;
	bool unsorted_complete;
};

enum span_kind {
	SPAN_CHUNK,   /* in use, as far as its tags tell */
	SPAN_BINNED,  /* free */
	SPAN_OPEN,    /* a chunk whose successor, and so whose state, is not in the core */
	SPAN_TOP,     /* the free rest of the arena */
	SPAN_FENCE,   /* the end marks of a region, and memory that others took with sbrk() */
	SPAN_DAMAGED, /* from a bad header to the next sound one */
	SPAN_HIDDEN,  /* from a header that is not in the core to the next sound one */
};

/* One step of a walk through a region. */
struct span {
	uint64_t start;
	uint64_t end;
	uint64_t previous; /* the start of the span below, or `start` */
	enum span_kind kind;
};

struct region {
	uint64_t start; /* its first chunk */
	uint64_t end;
	uint64_t high_water; /* how far it has ever reached */
	uint64_t top;        /* 0 unless the arena's top chunk is here */
	bool is_main;
	struct malloc_arena *arena; /* NULL when that is not in the core */
	struct map checkpoints;     /* spans to resume a walk from */
	struct map starts;          /* spans that were asked for by their start, and are often asked for again */
	struct span last_found;
};

/* The regions' bounds again, for searching. */
struct region_range {
	uint64_t start;
	uint64_t end;
	struct region *region;
};

enum link_style {
	LINKS_UNKNOWN,
	LINKS_PLAIN,
	LINKS_MANGLED, /* "safe-linking", since 2.32 */
};

struct tcache {
	const struct thread *thread;
	uint64_t address;
};

struct tcaches {
	const struct tcache_layout *layout;
	LIST(struct tcache) list;
	bool complete; /* every thread's cache was found, or shown not to exist */
};

struct tcache_bin {
	LIST(struct free_list *) lists; /* those that are not empty */
	bool loaded;
	bool lost;
};

struct glibc {
	const struct dump *dump;
	struct modules *modules;

	uint64_t top_offset; /* within an arena; tells the generations of glibc apart */
	struct malloc_arena *main_arena;
	bool scattered; /* the main arena could not grow by brk() and has regions elsewhere */
	LIST(struct malloc_arena *) arenas;
	LIST(struct region_range) regions;

	struct tcaches *tcaches;
	struct tcache_bin tcache_bins[TCACHE_MAX_BINS];
	bool style_known;
	enum link_style links;
	uint64_t key;      /* the process-wide tcache key, or 0 */
	bool key_is_owner; /* from 2.29 to 2.33 the key is the tcache's address */
	struct map listed; /* chunk -> the free_list that holds it */
	struct map unsorted;

	struct map mapping_scans;
	struct map regionless; /* pages for which no scattered region was found */
	struct runners *runners;
};

/* arenas.c */

void arenas_find(struct glibc *glibc);
struct region *region_add(struct glibc *glibc, const struct region *region);
/* The region that holds `address`, or held it before it was trimmed. */
struct region *region_known_at(const struct glibc *glibc, uint64_t address);
/* The address of an arena's first fastbin, or 0 in a glibc that has none. */
uint64_t arena_fastbins(const struct glibc *glibc, const struct malloc_arena *arena);
bool segment_is_anonymous(const struct dump *dump, const struct segment *segment);

/* Anonymous writable memory without holes. madvise(), mlock() and the like split it into several segments. */
struct stretch {
	uint64_t start;
	uint64_t end;
};

bool stretch_at(const struct dump *dump, uint64_t address, struct stretch *out);

static inline bool has_fastbins(const struct glibc *glibc)
{
	return glibc->top_offset != TOP_OFFSET_WITHOUT_FASTBINS;
}

static inline uint64_t bin_header(const struct malloc_arena *arena, unsigned int number)
{
	return arena->bins + (number - 1) * CHUNK_HEADER;
}

/* scattered.c */

/* Like region_known_at(), but also discovers the regions of a scattered main arena. */
struct region *region_at(struct glibc *glibc, uint64_t address);
/* Discovers all of those. False if it had to give up. */
bool regions_find_all(struct glibc *glibc);

/* chunks.c */

bool chunk_is_plausible(const struct region *region, uint64_t chunk, uint64_t word);
/* Whether a binned chunk's neighbours in the list point back at it. */
bool chunk_is_linked(const struct dump *dump, uint64_t chunk);
/* Whether a run of sound chunks starts here. */
bool chunk_starts_run(const struct dump *dump, const struct region *region, uint64_t chunk);
/* The first start of such a run in [from, to), or 0. */
uint64_t chunk_resynchronise(const struct dump *dump, const struct region *region, uint64_t from, uint64_t to);
/* Whether a stretch of the main arena ends with fenceposts at this page boundary. */
bool fenceposts_end_at(const struct dump *dump, uint64_t end);
bool word_is_text(uint64_t word);
/* The span of a chunk that is known to start at `chunk`. */
struct span span_from(const struct dump *dump, const struct region *region, uint64_t chunk);
/* Moves on to the next span. False at the region's end. */
bool span_advance(const struct dump *dump, const struct region *region, struct span *span);

/* locate.c */

/* The span that holds `address`. False if no chunk boundary can be found below it. */
bool span_at(struct glibc *glibc, struct region *region, uint64_t address, struct span *out);
/* False if no sound header is at `chunk`. Where a run of them starts there, span_at() then need not walk up to it. */
bool span_may_start_at(struct glibc *glibc, struct region *region, uint64_t chunk);

/* bins.c */

/* Where a walk along a bin ended. */
enum bin_end {
	BIN_COMPLETE,
	BIN_STOPPED, /* by the visitor, the limit or missing memory */
	BIN_BROKEN,
};

struct bin_walk {
	uint64_t header;
	bool backwards;
	size_t remaining;
	uint64_t chunk; /* the current one */
	uint64_t next;  /* after BIN_BROKEN, where `chunk` points without being pointed back at */
	enum bin_end end;
};

struct bin_walk bin_walk_start(const struct malloc_arena *arena, unsigned int number, size_t limit);
bool bin_walk_next(const struct dump *dump, struct bin_walk *walk);
unsigned int bin_number(uint64_t size);
/* "unsorted bin", "small bin" or "large bin"; NULL when that cannot be told. */
const char *bin_name(struct glibc *glibc, struct malloc_arena *arena, const struct span *span);

/* tcache.c */

const struct tcaches *tcaches_find(struct glibc *glibc);
/* Whether the caches are of a release that marks its entries with a key for certain. */
bool tcaches_have_keys(struct glibc *glibc);
/* Whether they may hold chunks beyond the small bins. */
bool tcaches_take_large_chunks(struct glibc *glibc);
/* The first entry of one bin and the number of its entries. False if the cache is not in the core. */
bool tcache_read_bin(const struct glibc *glibc, const struct tcache *tcache, unsigned int bin, struct free_list *out);

/* lists.c */

/* All threads' lists for one bin, read to their ends. */
const struct tcache_bin *tcache_bin(struct glibc *glibc, unsigned int bin);
/* One fastbin, read until it has shown `limit` chunks. NULL in a glibc that has none. */
const struct free_list *fastbin(struct glibc *glibc, struct malloc_arena *arena, unsigned int bin, uint64_t limit);
/* Reads the lists that take chunks of this size into `listed`. False if any is not known to its end. */
bool lists_read(struct glibc *glibc, struct malloc_arena *arena, uint64_t size, bool thoroughly);
/* Whether the first word of a chunk is what a list would have left there. */
bool chunk_has_link(struct glibc *glibc, uint64_t chunk, uint64_t size);
bool word_is_tcache_key(struct glibc *glibc, uint64_t word);
enum link_style link_style(struct glibc *glibc);

static inline uint64_t link_unmangle(uint64_t address, uint64_t value)
{
	return value ^ (address >> 12);
}

/* activity.c: threads that were stopped in the middle of malloc() or free(), with the heap half updated. */

bool thread_may_be_in_malloc(struct glibc *glibc, const struct thread *thread);
bool arena_is_busy(struct glibc *glibc, const struct malloc_arena *arena);
/* Whether such a thread may be working on this span or on the boundary below it. */
bool span_is_in_flux(struct glibc *glibc, const struct region *region, const struct span *span);

/* mmapped.c */

bool mmapped_block_at(struct glibc *glibc, uint64_t address, struct block *out);
void mmapped_each_block(struct glibc *glibc, struct block_scan *blocks);

/* damage.c */

bool glibc_find_damage(void *state, struct heap_damage *out);
bool top_is_sound(const struct dump *dump, uint64_t top, uint64_t word);

#endif
