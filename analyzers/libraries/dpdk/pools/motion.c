#include "analyzers/libraries/dpdk/pools/motion.h"

#include <stdlib.h>
#include <sys/param.h>

#include "analyzers/libraries/dpdk/pools/internal.h"
#include "analyzers/libraries/dpdk/readiness.h"
#include "analyzers/threads/waits.h"
#include "base/text.h"

#define FRAMES_IN_HAND 8
#define MAX_STACK_IN_HAND ((uint64_t)16 << 10)
/* A thread that is in a burst has a pointer into this much of its queue. */
#define QUEUE_REACH 1024
/* This many entries at each end of a cache in motion may be stale, whatever their neighbours are. */
#define LEAST_STALE_RUN 4

static int compare_words(const void *first, const void *second)
{
	uint64_t a = *(const uint64_t *)first;
	uint64_t b = *(const uint64_t *)second;

	return (a > b) - (a < b);
}

static void add_word(struct process *process, struct addresses *words, uint64_t value)
{
	if (value >= LOWEST_POINTER)
		LIST_PUSH(process->arena, words, value);
}

static size_t last_frame_in_hand(const struct stack *stack, size_t frame)
{
	return MIN(frame + FRAMES_IN_HAND, stack->frames.count - 1);
}

static struct addresses words_on_stack(struct process *process, const struct stack *stack, size_t frame)
{
	size_t last = last_frame_in_hand(stack, frame);
	uint64_t sp = stack->frames.items[frame].sp;
	uint64_t size = MAX_STACK_IN_HAND;
	struct addresses words = {0};
	uint64_t value;

	if (last > frame)
		size = MIN(size, stack->frames.items[last].sp - sp);
	for (uint64_t offset = 0; offset < RED_ZONE + size; offset += WORD)
		if (memory_word(process->dump, sp - RED_ZONE + offset, &value))
			add_word(process, &words, value);
	return words;
}

static struct addresses with_registers(struct process *process, const struct stack *stack, size_t frame,
                                       struct addresses stack_words)
{
	struct addresses words = {0};
	uint64_t value;

	EACH (word, &stack_words)
		LIST_PUSH(process->arena, &words, *word);
	for (size_t i = frame; i <= last_frame_in_hand(stack, frame); i++)
		for (unsigned int number = 0; number < process->dump->arch->register_count; number++)
			if (frame_register(&stack->frames.items[i], number, &value))
				add_word(process, &words, value);
	if (words.count)
		qsort(words.items, words.count, sizeof(*words.items), compare_words);
	return words;
}

struct addresses words_in_hand(struct process *process, const struct stack *stack, size_t frame)
{
	return with_registers(process, stack, frame, words_on_stack(process, stack, frame));
}

/* The frame that was running. False if the thread was in a system call. */
static bool find_running_frame(struct process *process, const struct stack *stack, size_t *frame)
{
	const struct wait *wait = wait_of(process, stack);

	/* A handler that waits for a lock hides what it has interrupted. */
	for (size_t i = stack->frames.count - 1; i > wait->frame; i--) {
		if (stack->frames.items[i - 1].is_trampoline) {
			*frame = i;
			return true;
		}
	}
	*frame = wait->frame;
	return wait->kind == WAIT_SPINLOCK || (wait->kind == WAIT_NONE && !wait->is_over);
}

const struct runners *runners_of(struct process *process)
{
	struct runners **known = PROCESS_CACHE(process, struct runners *);

	if (*known)
		return *known;
	*known = ARENA_NEW(process->arena, struct runners);
	EACH (thread, &process->dump->threads) {
		struct runner runner = {.stack = stack_of(process, thread)};

		if (!find_running_frame(process, runner.stack, &runner.frame))
			continue;
		runner.has_faulted = stack_has_faulted(process, runner.stack) && runner.frame == process->fault.frame;
		runner.stack_words = words_on_stack(process, runner.stack, runner.frame);
		runner.hand = with_registers(process, runner.stack, runner.frame, runner.stack_words);
		LIST_PUSH(process->arena, *known, runner);
	}
	return *known;
}

bool hand_reaches(const struct addresses *hand, uint64_t start, uint64_t end)
{
	size_t low = 0;
	size_t high = hand->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (hand->items[middle] < start)
			low = middle + 1;
		else
			high = middle;
	}
	return low < hand->count && hand->items[low] < end;
}

bool hand_has(const struct addresses *hand, uint64_t pointer)
{
	return hand_reaches(hand, pointer, pointer + 1);
}

bool is_in_motion(struct process *process, uint64_t start, uint64_t end)
{
	const struct runners *runners = runners_of(process);

	EACH (runner, runners)
		if (hand_reaches(&runner->hand, start, end))
			return true;
	return false;
}

/* A put counts its elements before it has written them, and a flush writes them to the ring before it uncounts them. */
bool cache_is_in_motion(struct process *process, const struct pool *pool, int lcore)
{
	const struct pool_cache *cache = &pool->caches.items[lcore];
	const struct runners *runners = runners_of(process);
	uint64_t first = pool->caches.items[0].address;

	EACH (runner, runners) {
		/* A put that faults has not got that far. */
		if (runner->has_faulted)
			continue;
		/* Any thread may flush it. The address of the first is that of the array, which all have. */
		if (hand_reaches(&runner->hand, MAX(cache->address, first + 1), cache->end))
			return true;
		if (lcore_ids_are_known(process) && lcore_of_thread(process, runner->stack->thread) != lcore)
			continue;
		if (hand_has(&runner->hand, first))
			return true;
	}
	return false;
}

/* Only a driver's code changes its queues. Where it is linked in, any frame may be its own. */
static bool may_run_driver(struct process *process, const struct runner *runner, const struct driver *driver)
{
	if (!driver->modules || !module_named(process->modules, driver->modules[0]))
		return true;
	EACH (frame, &runner->stack->frames) {
		const struct module *module = module_at(process->modules, frame->pc);

		if (!module || text_starts_with_any(module->name, driver->modules))
			return true;
	}
	return false;
}

/* A burst that receives leaves no stale slot in any queue, and one that sends leaves none in a receive queue. */
static bool burst_spares_queue(struct process *process, const struct runner *runner, const struct port_queue *queue)
{
	const struct calls *calls = calls_from(process, runner->stack, runner->frame);
	bool is_in_burst = false;
	struct burst burst;

	EACH (call, calls) {
		if (!dpdk_burst_of(process, call, &burst))
			continue;
		if (burst.direction == DIRECTION_TX && queue->direction == DIRECTION_TX)
			return false;
		is_in_burst = true;
	}
	return is_in_burst;
}

bool queue_is_in_motion(struct process *process, const struct port_queue *queue)
{
	const struct runners *runners = runners_of(process);

	EACH (runner, runners) {
		if (!hand_reaches(&runner->hand, queue->address, queue->address + QUEUE_REACH))
			continue;
		if (may_run_driver(process, runner, queue->driver) && !burst_spares_queue(process, runner, queue))
			return true;
	}
	return false;
}

static bool is_receiving(struct process *process, const struct runner *runner)
{
	const struct calls *calls = calls_from(process, runner->stack, runner->frame);
	struct burst burst;

	return calls->count && dpdk_burst_of(process, calls->items, &burst) && burst.direction == DIRECTION_RX;
}

/*
 * A program that peeks, or one of several consumers, may use its entries before the tail has passed them. A driver that
 * receives from a ring hands nothing out until then.
 */
uint32_t ring_first_held(struct process *process, const struct ring *ring)
{
	const struct ring_position *consumer = &ring->ends[RING_CONSUMER];

	if (consumer->head == consumer->tail || !consumer->is_single)
		return consumer->head;
	EACH (runner, runners_of(process))
		if (hand_has(&runner->hand, ring->address) && is_receiving(process, runner))
			return consumer->tail;
	return consumer->head;
}

/*
 * A put or a flush leaves its stale entries in one run, which begins at an end of the cache. Their elements are really
 * elsewhere, so they stand twice or are in some thread's hand. A run is taken to reach as far as half of it does so.
 */
static size_t stale_run(const bool *is_elsewhere, size_t count, bool from_top)
{
	size_t elsewhere = 0;
	size_t length = MIN(count, LEAST_STALE_RUN);

	for (size_t depth = 1; depth <= count; depth++) {
		if (!is_elsewhere[from_top ? count - depth : depth - 1])
			continue;
		elsewhere++;
		if (2 * elsewhere + LEAST_STALE_RUN >= depth)
			length = MAX(length, depth);
	}
	return length;
}

struct addresses cache_settled_entries(struct process *process, const struct pool_cache *cache,
                                       const struct map *repeated)
{
	uint64_t *entries = arena_array(process->arena, cache->length, sizeof(*entries));
	bool *is_elsewhere = arena_array(process->arena, cache->length, sizeof(*is_elsewhere));
	struct addresses settled = {0};

	for (size_t i = 0; i < cache->length; i++) {
		if (!memory_word(process->dump, cache->slots + i * WORD, &entries[i]))
			return settled;
		is_elsewhere[i] = map_get(repeated, entries[i]) || is_in_motion(process, entries[i], entries[i] + 1);
	}

	size_t end = cache->length - stale_run(is_elsewhere, cache->length, true);

	for (size_t i = stale_run(is_elsewhere, cache->length, false); i < end; i++)
		LIST_PUSH(process->arena, &settled, entries[i]);
	return settled;
}

/* Another process that uses a pool leaves its mark in the cache of an lcore that this one does not have. */
enum company pool_company(struct process *process, const struct pool *pool)
{
	const struct dpdk *dpdk = dpdk_or_empty(process);
	const struct dpdk_mapping *mapping = dpdk_memory_at(dpdk, pool->address);

	if (dpdk->process_type == DPDK_SECONDARY)
		return COMPANY_SEEN;
	if (!mapping || !mapping->is_shared)
		return COMPANY_NONE;
	if (pool->caches.count == 0 || !lcore_ids_are_known(process))
		return COMPANY_UNKNOWN;
	for (size_t lcore = 0; lcore < pool->caches.count; lcore++)
		if (pool->caches.items[lcore].was_used && threads_of_lcore(process, (int)lcore).count == 0)
			return COMPANY_SEEN;
	return COMPANY_NONE;
}

enum confidence company_grade(enum company company)
{
	static const enum confidence grades[] = {
		[COMPANY_NONE] = CONFIRMED, [COMPANY_UNKNOWN] = LIKELY, [COMPANY_SEEN] = POSSIBLE};

	return grades[company];
}
