/*
 * Whose memory is this address, and is it free? Each allocator is found by its shape, without symbols or debug info.
 * What cannot be shown is BLOCK_UNKNOWN, never "in use". Answers are cached in the dump's arena.
 */
#ifndef ANALYZERS_HEAP_HEAP_H
#define ANALYZERS_HEAP_HEAP_H

#include "base/phrase.h"
#include "symbols/layouts/layouts.h"

enum block_state {
	BLOCK_UNKNOWN,
	BLOCK_IN_USE,
	BLOCK_FREE,
};

struct block {
	const char *allocator; /* for display only: "glibc", "rte_malloc", ... */
	enum block_state state;
	uint64_t start;  /* what the allocator returned; a free block may have merged with its neighbours since */
	uint64_t size;   /* usable bytes; 0 when the header is damaged or cannot be found */
	uint64_t header; /* where the allocator's own words for this block begin */
	uint64_t slack;  /* `size` exceeds what the program asked for by less than this */
	/* For display only, in the allocator's own words: "tcache", "top chunk", "mmap", "slab", ...; or NULL */
	const char *place;
	int freed_by;         /* the thread whose cache holds it, or 0 */
	bool is_top;          /* glibc's top chunk: the free end of a heap, which may never have been handed out */
	bool has_own_mapping; /* glibc mapped memory for this block alone, and free() unmaps it */
	bool is_hugepage;     /* it comes from DPDK's rte_malloc */
	/*
	 * The header at `start` is nonsense. The block then reaches to the next sound header, and may stand for several
	 * that one overflow ran through. It is in use if no free list leads into it, all of them being readable.
	 */
	bool header_damaged;
	/*
	 * Blocks lie edge to edge, so an overflow leaves no broken header. Thread caches are filled in batches, so a
	 * free block may never have been handed out.
	 */
	bool is_headerless;
};

/* A place where the allocator's own data is inconsistent. */
struct heap_damage {
	uint64_t address; /* of the bad word */
	uint64_t value;
	uint64_t block;     /* the start of the block that it belongs to */
	bool in_free_block; /* a link in a freed block, as a write after free leaves it; otherwise a header */
	bool freed_twice;   /* neither of those: `block` is listed as free twice */
	const struct phrase *description; /* "the size of the chunk at 0x... is 0x4141414141414141" */
};

struct heap *heap_create(struct modules *modules, struct layouts *layouts);

/* The block that holds `address`. False when no known allocator owns it. */
bool heap_block_at(struct heap *heap, uint64_t address, struct block *out);
/*
 * The block that starts at `start`, if one does. Deep in a large heap this costs a few reads where heap_block_at()
 * walks up to the address, but it takes a run of sound headers on trust: the caller must have seen an object's remains
 * there.
 */
bool heap_block_starting_at(struct heap *heap, uint64_t start, struct block *out);
/* The block just below `block`, which is the one that would overflow into it. */
bool heap_block_before(struct heap *heap, const struct block *block, struct block *out);
/*
 * Whether an unmapped address lies where malloc has given memory back: just past the end of a heap that was trimmed.
 * A chunk that had a mapping of its own leaves no such trace.
 */
bool heap_was_trimmed_at(struct heap *heap, uint64_t address);
/* The first inconsistency in headers and free lists, within a bounded walk. A thread stopped inside malloc is none. */
bool heap_find_damage(struct heap *heap, struct heap_damage *out);
/* Whether the process's malloc is one that is understood. If not, a gap says so. */
bool heap_is_understood(struct heap *heap);
/* Whether `value`, stored at `address`, is what free() writes there: a list link, mangled or not, or the tcache key. */
bool heap_word_is_free_mark(struct heap *heap, uint64_t address, uint64_t value);
/* Much cheaper than a visit to each block, since no free list is read. */
bool heap_has_more_blocks_than(struct heap *heap, size_t limit);
/*
 * Calls `visit` for each block, by address within each heap, until it returns false or `limit` blocks have been seen.
 * True if that was all of them and no part of a heap was missing.
 */
bool heap_each_block(struct heap *heap, size_t limit, bool (*visit)(void *context, const struct block *block),
                     void *context);

/* These two know only the elements of DPDK's rte_malloc. */
bool heap_hugepage_block_at(struct heap *heap, uint64_t address, struct block *out);
bool heap_each_hugepage_block(struct heap *heap, size_t limit, bool (*visit)(void *context, const struct block *block),
                              void *context);

#endif
