#include "analyzers/libraries/dpdk/pools/census.h"

#include "analyzers/libraries/dpdk/pools/internal.h"
#include "analyzers/libraries/dpdk/pools/motion.h"

#define MAX_HOLDERS UINT16_MAX
#define MAX_ENTRIES ((uint64_t)1 << 26)
#define MAX_DOUBTS 65536

struct census {
	struct process *process;
	const struct pools *pools;
	struct map by_pool;
	LIST(struct holder *) holders; /* the first is the program */
	uint16_t *places;              /* the index of each element's holder, by the element's number */
	uint64_t entries_left;
	bool has_all_queues;
	LIST(struct repeat) doubts; /* repeats that involve a list in motion */
	struct map doubted;         /* their elements */
	struct map settled;         /* see settled_entries(), by holder */
};

/* One list as it is read. */
struct reading {
	struct census *census;
	const struct holder *holder;
	uint16_t place;
};

static struct pool_census *census_for(const struct census *census, const struct pool *pool)
{
	return map_get(&census->by_pool, pool->address);
}

/* An mbuf with several references may be sent several times, and a program may keep one pointer in two of its rings. */
static bool may_stand_twice(struct process *process, const struct repeat *repeat)
{
	uint64_t references;

	if (holder_is_free_list(repeat->first) || holder_is_free_list(repeat->second))
		return false;
	if (!repeat->element.pool->holds_mbufs)
		return true;
	if (repeat->first != repeat->second && repeat->first->ring && repeat->second->ring)
		return true;
	return !member_read(process, &rte_mbuf_type, repeat->element.address, "refcnt", &references) || references > 1;
}

static void count_repeat(struct census *census, struct repeat repeat)
{
	struct pool_census *own = census_for(census, repeat.element.pool);

	if (holder_is_free_list(repeat.second) && !holder_is_free_list(repeat.first))
		repeat = (struct repeat){repeat.element, repeat.second, repeat.first};
	if (own->repeat_count == 0)
		own->repeat = repeat;
	own->repeat_count++;
}

static void note_repeat(struct census *census, struct repeat repeat)
{
	struct arena *arena = census->process->arena;

	if (may_stand_twice(census->process, &repeat))
		return;
	/* A receive queue is in motion only as it is emptied or filled, and has no mbuf twice even then. */
	if ((!repeat.first->is_in_motion && !repeat.second->is_in_motion) ||
	    (repeat.first == repeat.second && repeat.first->kind == HOLDER_RX_QUEUE)) {
		count_repeat(census, repeat);
		return;
	}
	census_for(census, repeat.element.pool)->doubtful_count++;
	if (census->doubts.count == MAX_DOUBTS)
		return;
	LIST_PUSH(arena, &census->doubts, repeat);
	map_put(arena, &census->doubted, repeat.element.address, census);
}

static void note_stranger(struct census *census, const struct holder *holder, uint64_t value)
{
	struct pool_census *own = census_for(census, holder->pool);

	if (holder->is_in_motion)
		return;
	if (own->stranger_count == 0)
		own->stranger = (struct stranger){.value = value, .holder = holder};
	own->stranger_count++;
}

static void count_element(struct reading *reading, const struct element *element)
{
	struct pool_census *own = census_for(reading->census, element->pool);

	if (own->holdings.count == 0 || own->holdings.items[own->holdings.count - 1].holder != reading->holder)
		LIST_PUSH(reading->census->process->arena, &own->holdings, (struct holding){.holder = reading->holder});
	own->holdings.items[own->holdings.count - 1].count++;
	own->counts[reading->holder->kind]++;
	own->counts[HOLDER_PROGRAM]--;
	reading->census->places[element->number] = reading->place;
}

static void take_entries(void *context, const uint64_t *pointers, size_t count)
{
	struct reading *reading = context;
	struct census *census = reading->census;
	const struct holder *holder = reading->holder;
	struct element element;

	for (size_t i = 0; i < count; i++) {
		bool is_element = element_at(census->pools, pointers[i], &element);

		if (holder->pool && (!is_element || element.pool != holder->pool))
			note_stranger(census, holder, pointers[i]);
		else if (is_element && census->places[element.number])
			note_repeat(census,
			            (struct repeat){element, census->holders.items[census->places[element.number]],
			                            holder});
		else if (is_element)
			count_element(reading, &element);
	}
}

/* False if the list is more than the census has room for. */
static bool begin_reading(struct census *census, struct holder holder, uint64_t length, struct reading *out)
{
	if (census->holders.count == MAX_HOLDERS || length > census->entries_left) {
		gap_add(census->process->dump->gaps, "unchecked-pool",
		        "Take the core of a run with fewer or smaller rings.",
		        PHRASE(census->process->arena,
		               "Not all rings, caches and queues were read: there are more than {} of them, or more "
		               "than {} entries.",
		               as_count(MAX_HOLDERS), as_count(MAX_ENTRIES)));
		return false;
	}

	struct holder *kept = ARENA_NEW(census->process->arena, struct holder);

	*kept = holder;
	*out = (struct reading){.census = census, .holder = kept, .place = (uint16_t)census->holders.count};
	LIST_PUSH(census->process->arena, &census->holders, kept);
	census->entries_left -= length;
	return true;
}

/* Each of these reads the lists that are in motion, or else those that are not. They return false if one is unread. */
static bool read_caches(struct census *census, const struct pool *pool, bool in_motion)
{
	struct reading reading;

	EACH (cache, &pool->caches) {
		struct holder holder = {.kind = HOLDER_CACHE,
		                        .pool = pool,
		                        .lcore = (int)(cache - pool->caches.items),
		                        .is_in_motion = in_motion};

		if (cache->length == 0 || cache_is_in_motion(census->process, pool, holder.lcore) != in_motion)
			continue;
		if (!begin_reading(census, holder, cache->length, &reading) ||
		    !visit_pointers(census->process, cache->slots, cache->length, take_entries, &reading))
			return false;
	}
	return true;
}

static bool read_driver(struct census *census, const struct pool *pool, bool in_motion)
{
	struct process *process = census->process;
	struct holder holder = {.kind = HOLDER_POOL, .pool = pool, .is_in_motion = in_motion};
	struct reading reading;
	struct pool_stack stack;

	if (pool->driver == POOL_DRIVER_RING) {
		if (in_motion)
			return true;

		const struct ring *ring = ring_read(process, pool->driver_data, 0);

		return begin_reading(census, holder, pool->stored, &reading) &&
		       ring_visit(process, ring, ring->ends[RING_CONSUMER].head, take_entries, &reading);
	}
	if (!pool_stack_read(process, pool->driver_data, &stack))
		return false;
	if (stack.is_locked != in_motion)
		return true;
	return begin_reading(census, holder, stack.capacity, &reading) &&
	       pool_stack_visit(process, &stack, take_entries, &reading);
}

static void read_free_lists(struct census *census, bool in_motion)
{
	EACH (pool, census->pools) {
		struct pool_census *own = census_for(census, *pool);

		if (own->is_known)
			own->is_known = read_driver(census, *pool, in_motion) && read_caches(census, *pool, in_motion);
	}
}

static void read_rings(struct census *census)
{
	struct process *process = census->process;
	struct reading reading;

	EACH (item, &census->pools->rings) {
		const struct ring *ring = *item;

		if (ring->pool || ring->is_damaged || !ring->holds_pointers || ring_fill(ring) == 0)
			continue;

		struct holder holder = {.kind = HOLDER_RING, .ring = ring};

		if (!begin_reading(census, holder, ring_fill(ring), &reading))
			continue;
		if (!ring_visit(process, ring, ring_first_held(process, ring), take_entries, &reading))
			gap_add(process->dump->gaps, "not-dumped", "Take a core that has all of the hugepages.",
			        PHRASE(process->arena, "Some entries of {} are not in this core, and were not checked.",
			               as_holder(process->arena, &holder)));
	}
}

static bool read_queue(struct census *census, const struct port_queue *queue, bool in_motion)
{
	struct holder holder = {.kind = HOLDER_RX_QUEUE, .queue = queue, .is_in_motion = in_motion};
	struct addresses mbufs = {0};
	struct reading reading;

	if (queue->direction == DIRECTION_TX)
		holder.kind = HOLDER_TX_QUEUE;
	if (queue_is_in_motion(census->process, queue) != in_motion)
		return true;
	if (!queue->driver->mbufs_of)
		return false;
	if (!queue->driver->mbufs_of(census->process, queue->address, queue->direction, &mbufs)) {
		gap_add(census->process->dump->gaps, "unchecked-pool",
		        "Repeat the run with plain queues. On mlx5 that is the device argument mprq_en=0.",
		        PHRASE(census->process->arena,
		               "The mbufs in {} were not read, and count as the program's. It is a multi-packet queue, "
		               "or its layout is not known.",
		               as_holder(census->process->arena, &holder)));
		return false;
	}
	if (!begin_reading(census, holder, mbufs.count, &reading))
		return false;
	take_entries(&reading, mbufs.items, mbufs.count);
	return true;
}

static void read_queues(struct census *census, bool in_motion)
{
	const struct port_queues *queues = port_queues_of(census->process);

	EACH (queue, queues)
		if (!read_queue(census, queue, in_motion))
			census->has_all_queues = false;
}

/* Whether all of the pool's elements that no list has are in the hands of running threads. */
static bool all_are_accounted_for(struct census *census, const struct pool *pool)
{
	struct map seen = {0};
	struct element element;
	uint64_t count = 0;

	EACH (runner, runners_of(census->process)) {
		EACH (word, &runner->hand) {
			if (!element_at(census->pools, *word, &element) || element.pool != pool)
				continue;
			if (census->places[element.number] || map_get(&seen, *word))
				continue;
			map_put(census->process->arena, &seen, *word, census);
			count++;
		}
	}
	return count == census_for(census, pool)->counts[HOLDER_PROGRAM];
}

/* The entries of a list in motion that are not stale. A stale one could pass for any element that the program keeps. */
static const struct addresses *settled_entries(struct census *census, const struct holder *holder)
{
	struct process *process = census->process;
	struct addresses *entries = map_get(&census->settled, (uintptr_t)holder);

	if (entries)
		return entries;
	entries = ARENA_NEW(process->arena, struct addresses);
	if (holder->kind == HOLDER_CACHE && all_are_accounted_for(census, holder->pool))
		*entries = cache_settled_entries(process, &holder->pool->caches.items[holder->lcore], &census->doubted);
	map_put(process->arena, &census->settled, (uintptr_t)holder, entries);
	return entries;
}

static size_t count_among(const struct addresses *addresses, uint64_t wanted)
{
	size_t count = 0;

	EACH (address, addresses)
		count += *address == wanted;
	return count;
}

/* Whether the element stands this often in the list, stale entries apart. */
static bool stands_firmly(struct census *census, const struct holder *holder, uint64_t element, size_t times)
{
	return !holder->is_in_motion || count_among(settled_entries(census, holder), element) >= times;
}

static void settle_doubts(struct census *census)
{
	if (census->doubts.count == MAX_DOUBTS)
		return;
	EACH (doubt, &census->doubts) {
		size_t times = doubt->first == doubt->second ? 2 : 1;

		if (!stands_firmly(census, doubt->first, doubt->element.address, times) ||
		    !stands_firmly(census, doubt->second, doubt->element.address, times))
			continue;
		census_for(census, doubt->element.pool)->doubtful_count--;
		count_repeat(census, *doubt);
	}
}

/* The first list to have an element keeps it. So lists that are at rest come first, and of those the pools' own. */
static void take_census(struct census *census)
{
	struct arena *arena = census->process->arena;

	census->pools = pools_of(census->process);
	census->places = arena_array(arena, census->pools->element_count, sizeof(*census->places));
	census->entries_left = MAX_ENTRIES;
	census->has_all_queues = port_queues_of(census->process)->is_complete;
	LIST_PUSH(arena, &census->holders, ARENA_NEW(arena, struct holder));
	EACH (pool, census->pools) {
		struct pool_census *own = ARENA_NEW(arena, struct pool_census);

		own->is_known = (*pool)->is_counted && (*pool)->chunks.count > 0;
		own->counts[HOLDER_PROGRAM] = (*pool)->size;
		map_put(arena, &census->by_pool, (*pool)->address, own);
	}
	read_free_lists(census, false);
	read_rings(census);
	read_queues(census, false);
	read_free_lists(census, true);
	read_queues(census, true);
	settle_doubts(census);
}

static const struct census *whole_census(struct process *process)
{
	struct census *census = PROCESS_CACHE(process, struct census);

	if (!census->process) {
		census->process = process;
		take_census(census);
	}
	return census;
}

const struct pool_census *census_of(struct process *process, const struct pool *pool)
{
	return census_for(whole_census(process), pool);
}

const struct holder *holder_of(struct process *process, const struct element *element)
{
	const struct census *census = whole_census(process);

	if (!census_for(census, element->pool)->is_known)
		return NULL;
	return census->holders.items[census->places[element->number]];
}

bool census_has_all_queues(struct process *process)
{
	return whole_census(process)->has_all_queues;
}

static bool is_with_program(struct process *process, uint64_t address)
{
	struct element element;

	if (!element_at(pools_of(process), address, &element))
		return false;

	const struct holder *holder = holder_of(process, &element);

	return holder && holder->kind == HOLDER_PROGRAM;
}

/* An array that is filled anew keeps older entries behind its end, so the next one must not be a mere repetition. */
bool find_free_mbuf_in_burst(struct process *process, const struct pool *pool, uint64_t *mbuf)
{
	struct element element;

	EACH (runner, runners_of(process)) {
		const struct addresses *words = &runner->stack_words;

		for (size_t i = 1; i + 1 < words->count; i++) {
			if (!element_at(pools_of(process), words->items[i], &element) || element.pool != pool)
				continue;
			if (!holder_is_free_list(holder_of(process, &element)))
				continue;
			if (!is_with_program(process, words->items[i - 1]) ||
			    !is_with_program(process, words->items[i + 1]))
				continue;
			if (count_among(words, words->items[i + 1]) > 1)
				continue;
			*mbuf = element.address;
			return true;
		}
	}
	return false;
}

struct datum as_holder(struct arena *arena, const struct holder *holder)
{
	const struct port_queue *queue = holder->queue;

	if (holder->kind == HOLDER_POOL && holder->pool->driver == POOL_DRIVER_STACK)
		return as_word("the pool's stack");
	if (holder->kind == HOLDER_POOL)
		return as_word("the pool's ring");
	if (holder->kind == HOLDER_CACHE)
		return as_phrase(PHRASE(arena, "the cache of lcore {lcore}", as_number(holder->lcore)));
	if (holder->kind == HOLDER_RING)
		return as_phrase(PHRASE(arena, "the rte_ring \"{ring_name}\" at {ring}", as_quote(holder->ring->name),
		                        as_address(holder->ring->address)));
	if (holder->kind == HOLDER_PROGRAM)
		return as_word("the program");
	return as_phrase(PHRASE(arena, "{} queue {queue} of port {port}",
	                        as_word(holder->kind == HOLDER_RX_QUEUE ? "Rx" : "Tx"), as_number(queue->number),
	                        as_number(queue->port->id)));
}

const char *holder_word(const struct holder *holder)
{
	static const char *const words[] = {
		[HOLDER_PROGRAM] = "program", [HOLDER_POOL] = "pool",         [HOLDER_CACHE] = "cache",
		[HOLDER_RING] = "ring",       [HOLDER_RX_QUEUE] = "rx-queue", [HOLDER_TX_QUEUE] = "tx-queue",
	};

	return holder ? words[holder->kind] : "unknown";
}
