/* The threads' caches. Each has a slow half, which rings it with the others of its arena, and an array of bins. */
#include <string.h>

#include "analyzers/heap/jemalloc/jemalloc.h"
#include "symbols/names.h"
#include "symbols/unwind/unwind.h"

#define MOST_TCACHES 65536
#define MOST_CACHED_OF_A_CLASS (1 << 20)
#define LARGEST_CACHED (UINT64_C(8) << 20)
/* In TLS the slow half ends just before the leaf cache; a state and four counters lie between that and the bins. */
#define TCACHE_AFTER_LEAF_CACHE (LEAF_CACHE_SIZE + 5 * WORD)
#define SLOW_HALF_AT_MOST 1024
#define BIN_SIZE (3 * WORD)
#define BIN_EMPTY_MARK 20
#define FRAMES_IN_ALLOCATOR 16

struct rings {
	struct map seen; /* slow halves */
	LIST(uint64_t) halves;
};

static void add_tcache(struct jemalloc *jemalloc, struct rings *rings, uint64_t half, struct tcache tcache)
{
	struct arena *arena = jemalloc->dump->arena;

	map_put(arena, &rings->seen, half, rings);
	LIST_PUSH(arena, &rings->halves, half);
	LIST_PUSH(arena, &jemalloc->tcaches, tcache);
}

/* The two halves point at each other. Returns the distance within the slow half of its pointer, or 0. */
static uint64_t add_thread(struct jemalloc *jemalloc, struct rings *rings, const struct thread *thread)
{
	uint64_t leaf_cache = thread->thread_pointer - jemalloc->leaf_cache_depth;
	uint64_t tcache = leaf_cache + TCACHE_AFTER_LEAF_CACHE, back, half;
	bool read = memory_word(jemalloc->dump, leaf_cache - WORD, &back) && memory_word(jemalloc->dump, tcache, &half);

	if (read && !back && !half)
		return 0;
	if (!read || back != tcache || leaf_cache - half > SLOW_HALF_AT_MOST) {
		jemalloc->tcaches_complete = false;
		return 0;
	}
	add_tcache(jemalloc, rings, half, (struct tcache){tcache, thread});
	return leaf_cache - WORD - half;
}

/* The rings also hold caches that the program made itself, and those whose threads a fork left behind. */
static void list_tcaches(struct jemalloc *jemalloc)
{
	struct rings rings = {0};
	uint64_t back_offset = 0;

	jemalloc->tcaches_listed = jemalloc->tcaches_complete = true;
	EACH (thread, &jemalloc->dump->threads) {
		uint64_t offset = add_thread(jemalloc, &rings, thread);

		back_offset = offset ? offset : back_offset;
	}
	for (size_t i = 0; i < rings.halves.count; i++) {
		uint64_t next = 0, tcache, half;

		memory_word(jemalloc->dump, rings.halves.items[i], &next);
		if (!next || map_get(&rings.seen, next))
			continue;
		if (rings.halves.count < MOST_TCACHES && memory_word(jemalloc->dump, next + back_offset, &tcache) &&
		    memory_word(jemalloc->dump, tcache, &half) && half == next)
			add_tcache(jemalloc, &rings, next, (struct tcache){.address = tcache});
		else
			jemalloc->tcaches_complete = false;
	}
}

/* A bin is a stack that grows down. It keeps its top as a pointer, and its bottom as the low 16 bits of one. */
static bool read_bin(struct jemalloc *jemalloc, struct tcache *tcache, uint64_t bin, struct cached_blocks *cached)
{
	uint64_t top, bottom, block;

	if (!memory_word(jemalloc->dump, bin, &top) || !memory_number(jemalloc->dump, bin + BIN_EMPTY_MARK, 2, &bottom))
		return false;

	uint64_t size = top ? (uint16_t)(bottom - top) : 0;

	if (size % WORD || cached->holders.count > MOST_CACHED_OF_A_CLASS)
		return false;
	for (uint64_t at = top; at - top < size; at += WORD) {
		if (!memory_word(jemalloc->dump, at, &block) || !block)
			return false;
		if (map_get(&cached->holders, block) == tcache && !jemalloc_tcache_is_busy(jemalloc, tcache)) {
			cached->repeated = block;
			cached->repeated_at = at;
		}
		map_put(jemalloc->dump->arena, &cached->holders, block, tcache);
	}
	return true;
}

const struct cached_blocks *jemalloc_cached(struct jemalloc *jemalloc, unsigned int size_class)
{
	if (jemalloc->cached[size_class])
		return jemalloc->cached[size_class];

	struct cached_blocks *cached = ARENA_NEW(jemalloc->dump->arena, struct cached_blocks);

	jemalloc->cached[size_class] = cached;
	cached->complete = true;
	if (jemalloc->class_sizes[size_class] > LARGEST_CACHED)
		return cached;
	if (!jemalloc->tcaches_listed)
		list_tcaches(jemalloc);
	cached->complete = jemalloc->tcaches_complete;
	EACH (tcache, &jemalloc->tcaches)
		cached->complete &= read_bin(jemalloc, tcache, tcache->address + WORD + size_class * BIN_SIZE, cached);
	return cached;
}

/* Linked into the program, only names tell the allocator's code from the rest. */
static bool is_allocator_code(struct jemalloc *jemalloc, uint64_t pc)
{
	struct symbol symbol;

	return module_at(jemalloc->modules, pc) == jemalloc->module &&
	       (!jemalloc->module->is_executable ||
	        (symbol_at(jemalloc->modules, pc, &symbol) && strstr(symbol.name, "tcache")));
}

bool jemalloc_tcache_is_busy(struct jemalloc *jemalloc, const struct tcache *tcache)
{
	if (!tcache->thread)
		return false;
	if (!jemalloc->unwinder)
		jemalloc->unwinder = unwinder_create(jemalloc->modules, UNWIND_LIBDW);

	const struct stack *stack = unwind_thread(jemalloc->unwinder, tcache->thread);

	for (size_t i = 0; i < stack->frames.count && i < FRAMES_IN_ALLOCATOR; i++)
		if (is_allocator_code(jemalloc, frame_lookup_pc(&stack->frames.items[i])))
			return true;
	return false;
}
