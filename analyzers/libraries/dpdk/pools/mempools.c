/* rte_mempool: its own members, the lcores' caches that follow them, and the driver that keeps its free elements. */
#include <string.h>
#include <sys/param.h>

#include "analyzers/libraries/dpdk/pools/internal.h"
#include "analyzers/process/places.h"
#include "base/text.h"

#define MAX_ELEMENT_SIZE (1 << 30)
#define MAX_HEADER_SIZE 4096
#define MAX_CACHE_SIZE (1 << 16)
/* A build with statistics has a block of them for each lcore between the struct and the caches. */
#define MAX_CACHES_DISTANCE ((uint64_t)1 << 20)

static struct inspection pool_reader(struct process *process, uint64_t address)
{
	return reader_of(process, rte_mempool_type.private_type, address);
}

/* A name, and two pointers that say nothing of its size. So one whose counts are overwritten is still known. */
bool pool_has_signature(struct process *process, uint64_t address)
{
	struct inspection pool = pool_reader(process, address);
	uint64_t distance = member_or_zero(&pool, "local_cache") - address;

	if (distance < pool.layout->size || distance > MAX_CACHES_DISTANCE || distance % CACHE_LINE)
		return false;
	if (!member_or_zero(&pool, "mz") || !member_or_zero(&pool, "mem_list.stqh_last"))
		return false;
	return printable_name(&pool);
}

/* Whether the struct at `address` begins like the cache at `first`. All caches of a pool do. */
static bool is_like_first_cache(struct process *process, const struct layout *layout, uint64_t first, uint64_t address)
{
	uint64_t expected;
	uint64_t actual;

	for (const char *const *member = NAMES("size", "flushthresh"); *member; member++) {
		if (!layout_read(process->dump, layout, first, *member, &expected) || expected == 0)
			return false;
		if (!layout_read(process->dump, layout, address, *member, &actual) || actual != expected)
			return false;
	}
	return true;
}

/* The size of a cache differs between releases, and shows in where the later ones begin. */
static enum pack_fit test_caches(struct process *process, const struct layout *candidate, uint64_t first)
{
	for (uint64_t lcore = 1; lcore <= 2; lcore++)
		if (is_like_first_cache(process, candidate, first, first + lcore * candidate->size))
			return PACK_CONFIRMED;
	return PACK_REFUTED;
}

static const struct private_type cache_layout = {
	.project = "dpdk",
	.name = "rte_mempool_cache",
	.library = MEMPOOL_MODULE,
	.test = test_caches,
};

enum caches_state {
	CACHES_SOUND,
	CACHES_UNKNOWN,
	CACHES_DAMAGED,
};

/* There is one for each of RTE_MAX_LCORE, which the build chooses. */
static enum caches_state read_caches(struct process *process, uint64_t first, struct pool *pool)
{
	const struct layout *layout = private_layout(process, &cache_layout, first);
	uint64_t at = first;
	struct member slots;

	if (!layout_member(layout, "objs", &slots))
		return CACHES_UNKNOWN;
	for (; pool->caches.count < MAX_LCORE_ID && is_like_first_cache(process, layout, first, at);
	     at += layout->size) {
		struct pool_cache cache = {.address = at, .end = at + layout->size, .slots = at + slots.offset};
		uint64_t first_slot;

		if (!layout_read(process->dump, layout, at, "len", &cache.length) ||
		    !memory_word(process->dump, cache.slots, &first_slot))
			return CACHES_UNKNOWN;
		if (cache.length > slots.count)
			return CACHES_DAMAGED;
		cache.was_used = cache.length > 0 || first_slot != 0;
		pool->cached += cache.length;
		LIST_PUSH(process->arena, &pool->caches, cache);
	}
	pool->caches_end = at;
	if (memory_probe(process->dump, at) == MEMORY_CUT_OFF)
		return CACHES_UNKNOWN;
	if (is_like_first_cache(process, layout, first, at + layout->size))
		return CACHES_DAMAGED;
	return CACHES_SOUND;
}

static bool is_named_after(const char *name, const char *pool)
{
	return text_starts_with(name, POOL_PREFIX) && text_equal(name + strlen(POOL_PREFIX), pool);
}

/*
 * The driver is told by its data. `ops_index` counts in a table of this process's, and in a secondary that may not be
 * the table that it was chosen from. `capacity` is 0 if it is not known.
 */
static void read_driver(struct process *process, struct pool *pool, uint64_t *capacity)
{
	struct pool_stack stack;

	*capacity = 0;
	if (ring_has_signature(process, pool->driver_data)) {
		const struct ring *ring = ring_read(process, pool->driver_data, 0);

		if (!is_named_after(ring->name, pool->name))
			return;
		pool->driver = POOL_DRIVER_RING;
		pool->is_counted = !ring->is_damaged;
		pool->stored = ring_fill(ring);
		if (!ring->is_damaged)
			*capacity = ring->capacity;
	} else if (pool_stack_read(process, pool->driver_data, &stack) && is_named_after(stack.name, pool->name)) {
		pool->driver = POOL_DRIVER_STACK;
		pool->is_counted = stack.capacity == pool->size;
		pool->stored = stack.length;
		*capacity = stack.capacity;
	}
}

static void check_sizes(struct inspection *reader, const struct pool *pool, uint64_t capacity)
{
	expect(reader, "size", pool->size > 0 && (capacity == 0 || pool->size <= capacity),
	       "a number of elements that its driver has room for");
	expect_range(reader, "elt_size", 1, MAX_ELEMENT_SIZE);
	expect_range(reader, "header_size", WORD, MAX_HEADER_SIZE);
	require_range(reader, "trailer_size", 0, MAX_ELEMENT_SIZE);
	require_range(reader, "cache_size", 0, MAX_CACHE_SIZE);
	expect(reader, "populated_size", member_or_zero(reader, "populated_size") <= pool->size, "at most the size");
	expect(reader, "nb_mem_chunks", member_or_zero(reader, "nb_mem_chunks") <= pool->size, "at most the size");
}

static struct pool read_and_check(struct inspection *reader)
{
	struct process *process = reader->process;
	struct pool pool = {
		.address = reader->address,
		.name = printable_name(reader),
		.memzone = member_or_zero(reader, "mz"),
		.size = member_or_zero(reader, "size"),
		.element_size = member_or_zero(reader, "elt_size"),
		.header_size = member_or_zero(reader, "header_size"),
		.ops_index = member_or_zero(reader, "ops_index"),
		.driver_data = member_or_zero(reader, "pool_data"),
	};
	enum caches_state caches = CACHES_SOUND;
	uint64_t capacity;

	pool.stride = pool.header_size + pool.element_size + member_or_zero(reader, "trailer_size");
	if (reader->is_partial)
		return pool;
	read_driver(process, &pool, &capacity);
	check_sizes(reader, &pool, capacity);
	if (reader->defects.count == 0 && member_or_zero(reader, "cache_size"))
		caches = read_caches(process, member_or_zero(reader, "local_cache"), &pool);
	if (caches == CACHES_DAMAGED)
		expect(reader, "local_cache", false, "an array of caches with possible sizes and lengths");
	pool.is_damaged = reader->defects.count > 0;
	if (pool.is_damaged || caches != CACHES_SOUND)
		pool.is_counted = false;
	return pool;
}

void pool_check(struct inspection *inspection)
{
	read_and_check(inspection);
}

struct pool *pool_read(struct process *process, uint64_t address)
{
	struct inspection reader = pool_reader(process, address);
	struct pool *pool = ARENA_NEW(process->arena, struct pool);

	*pool = read_and_check(&reader);
	return pool;
}

uint64_t pool_free_count(const struct pool *pool)
{
	return MIN(pool->stored + pool->cached, pool->size);
}

bool signature_witness(struct process *process, struct object *object, bool has_signature)
{
	if (!hugepage_witness(process, object))
		return false;
	if (has_signature || object->state != OBJECT_DAMAGED)
		return true;
	/* One that is overwritten from its start still has its allocation. */
	if (object->has_block && object->block.start == object->address && object->block.header_damaged)
		return true;
	object->defects = (struct defects){0};
	if (object->has_block && object->block.is_hugepage && object->address % CACHE_LINE == 0)
		conclude_freed(process, object, LIKELY,
		               PHRASE(process->arena, "{}, and the memory reused", as_state("freed")));
	else
		object_conclude(object, OBJECT_WILD, LIKELY, place_describe(process, object->address));
	return true;
}

struct datum as_pool(struct arena *arena, const struct pool *pool)
{
	return as_phrase(PHRASE(arena, "the rte_mempool \"{pool_name}\" at {pool}", as_quote(pool->name),
	                        as_address(pool->address)));
}
