/* Which threads enqueue on which ring, or dequeue from it. An inline call shows in its stores to head and tail. */
#include <sys/param.h>

#include "analyzers/libraries/dpdk/pools/code.h"
#include "analyzers/libraries/dpdk/pools/internal.h"
#include "analyzers/model/calls/terms.h"
#include "analyzers/threads/waits.h"
#include "base/search_limits.h"
#include "base/text.h"

#define MAX_THREADS 256
#define MAX_FRAMES 8
#define MAX_CHOICES 4
#define MAX_MERGE_DEPTH 3
#define MAX_LOCK_BYTES 128

/* The instructions of one function that store to one end of one ring. */
struct end_stores {
	struct addresses heads;
	struct addresses tails;
};

static bool has_address(const struct addresses *addresses, uint64_t address)
{
	EACH (known, addresses)
		if (*known == address)
			return true;
	return false;
}

/* Whether the code can get from `pc` to one of `goals` without passing one of `barriers`. */
static bool can_reach(struct arena *arena, const struct graph *graph, uint64_t pc, const struct addresses *goals,
                      const struct addresses *barriers)
{
	const struct instruction *first = graph_instruction_at(graph, pc);
	bool *is_seen = arena_array(arena, graph->blocks.count, sizeof(*is_seen));
	struct indexes queue = {0}; /* of instructions */

	if (first)
		LIST_PUSH(arena, &queue, (uint32_t)(first - graph->instructions.items));
	for (size_t i = 0; i < queue.count; i++) {
		const struct basic_block *block = graph_block_of(graph, &graph->instructions.items[queue.items[i]]);
		uint32_t at = queue.items[i];

		for (; at < block->end && !has_address(barriers, graph->instructions.items[at].address); at++)
			if (has_address(goals, graph->instructions.items[at].address))
				return true;
		EACH (next, &block->successors) {
			if (at == block->end && !is_seen[*next]) {
				is_seen[*next] = true;
				LIST_PUSH(arena, &queue, graph->blocks.items[*next].first);
			}
		}
	}
	return false;
}

/* An atomic exchange stores, and leaves a register with what it found. An rte_spinlock has 32 bits. */
static bool is_exchange(const struct instruction *instruction)
{
	const struct access *access = &instruction->accesses[0];

	if (instruction->access_count != 1 || !access->writes || access->size != sizeof(uint32_t))
		return false;
	return instruction->clobbered != 0 && instruction->flow == FLOW_NEXT;
}

/* The exchanges on a ring's own heads belong to its other modes, which the same code has too. Accepts NULL. */
static bool has_lock_exchange(struct process *process, const struct function *function)
{
	uint64_t producer = 0;

	if (!function)
		return false;
	member_offset(type_layout(process, &rte_ring_type), "prod", &producer);
	EACH (store, &function->stores) {
		const struct instruction *instruction = graph_instruction_at(&function->graph, store->pc);
		bool is_in_ring = store->address.node && (uint64_t)store->address.offset >= producer;

		if (instruction && is_exchange(instruction) && !is_in_ring)
			return true;
	}
	return false;
}

static bool takes_lock(struct process *process, const struct function *function)
{
	EACH (site, &function->sites) {
		if (text_among(site_name(&process->code, site),
		               NAMES("pthread_mutex_lock", "pthread_spin_lock", "pthread_mutex_trylock", "sem_wait")))
			return true;
		if (site->target.node)
			continue;
		/* Without optimisation, rte_spinlock_lock() is a function of its own. */
		if (has_lock_exchange(process,
		                      small_function_at(&process->code, (uint64_t)site->target.offset, MAX_LOCK_BYTES)))
			return true;
	}
	return has_lock_exchange(process, function);
}

/* A loop may load its ring anew on some ways round and not on others. Any of them tells which it is. */
static const struct ring *ring_of_term(struct process *process, struct activation *activation, struct term pointer,
                                       int depth)
{
	uint64_t address;

	if (term_value(activation, pointer, &address))
		return ring_at(process, address);
	if (depth == 0 || !term_is(pointer, NODE_MERGE))
		return NULL;
	for (size_t i = 0; i < pointer.node->choices.count && i < MAX_CHOICES; i++) {
		const struct ring *ring = ring_of_term(process, activation, pointer.node->choices.items[i], depth - 1);

		if (ring)
			return ring;
	}
	return NULL;
}

/* The ring whose member at this offset the store goes to; or NULL. */
static const struct ring *ring_stored_to(struct process *process, struct activation *activation,
                                         const struct memory_write *store, uint64_t offset)
{
	struct term base = term_base(store->address);
	const struct ring *ring = NULL;
	uint64_t slot;
	uint64_t pointer;

	if ((uint64_t)store->address.offset == offset)
		ring = ring_of_term(process, activation, base, MAX_MERGE_DEPTH);
	if (ring || !term_is(base, NODE_LOAD) || !term_is_on_stack(base.node->operand))
		return ring;
	/* Unoptimised code has a stack slot for each pointer into the ring, where that stays until the next call. */
	if (!term_value(activation, base.node->operand, &slot) || !memory_word(process->dump, slot, &pointer))
		return NULL;
	return ring_at(process, pointer + (uint64_t)store->address.offset - offset);
}

static struct addresses stores_to(struct process *process, struct activation *activation, const struct ring *ring,
                                  uint64_t offset)
{
	struct addresses found = {0};

	EACH (store, &activation->function->stores)
		if (ring_stored_to(process, activation, store, offset) == ring)
			LIST_PUSH(process->arena, &found, store->pc);
	return found;
}

static bool is_listed(const struct ring_users *users, const struct ring_user *user)
{
	EACH (known, users)
		if (known->stack == user->stack && known->ring == user->ring && known->end == user->end)
			return true;
	return false;
}

/* Nothing lies ahead of a call that aborts. For a thread in one, this is the branch that led there; else `pc`. */
static uint64_t last_choice(const struct graph *graph, uint64_t pc)
{
	const struct instruction *instruction = graph_instruction_at(graph, pc);
	const struct basic_block *block = instruction ? graph_block_of(graph, instruction) : NULL;

	if (!block || instruction->flow != FLOW_CALL || block->successors.count || block->predecessors.count == 0)
		return pc;
	if (instruction != &graph->instructions.items[block->end - 1])
		return pc;
	return graph->instructions.items[graph->blocks.items[block->predecessors.items[0]].end - 1].address;
}

/* Whether the last of the stores before `pc` is to the head, and the next to the tail. */
static bool lies_between(const struct end_stores *stores, uint64_t pc)
{
	uint64_t head = 0;
	uint64_t next_head = UINT64_MAX;
	uint64_t tail = UINT64_MAX;

	EACH (store, &stores->heads) {
		if (*store < pc)
			head = MAX(head, *store);
		else
			next_head = MIN(next_head, *store);
	}
	EACH (store, &stores->tails)
		if (*store > head)
			tail = MIN(tail, *store);
	return head != 0 && pc <= tail && tail < next_head;
}

static bool is_inside(struct arena *arena, const struct activation *activation, const struct ring_position *position,
                      const struct end_stores *stores)
{
	const struct function *function = activation->function;

	if (!can_reach(arena, &function->graph, activation->pc, &stores->tails, &stores->heads))
		return false;
	if (!can_reach(arena, &function->graph, function->entry, &stores->tails, &stores->heads))
		return true;
	/* Unoptimised code has ways to the tail that are never taken. But it lies in the order of its source. */
	return position->head != position->tail && lies_between(stores, activation->pc);
}

static void add_if_ahead(struct process *process, struct activation *activation, struct ring_user user,
                         const struct end_stores *stores, struct ring_users *users)
{
	const struct function *function = activation->function;
	const struct addresses none = {0};
	struct arena *arena = process->arena;

	if (!can_reach(arena, &function->graph, last_choice(&function->graph, activation->pc), &stores->tails, &none))
		return;
	user.is_inside = is_inside(arena, activation, &user.ring->ends[user.end], stores);
	user.takes_lock = takes_lock(process, function);
	LIST_PUSH(arena, users, user);
}

static void add_uses(struct process *process, struct activation *activation, enum ring_end end,
                     struct ring_users *users)
{
	const struct layout *layout = type_layout(process, &rte_ring_type);
	uint64_t head;
	uint64_t tail;

	if (!member_offset(layout, end == RING_PRODUCER ? "prod.head" : "cons.head", &head) ||
	    !member_offset(layout, end == RING_PRODUCER ? "prod.tail" : "cons.tail", &tail))
		return;
	EACH (store, &activation->function->stores) {
		struct ring_user user = {.stack = activation->stack, .end = end};

		user.ring = ring_stored_to(process, activation, store, tail);
		if (!user.ring || !user.ring->ends[end].is_single || is_listed(users, &user))
			continue;

		struct end_stores stores = {
			.heads = stores_to(process, activation, user.ring, head),
			.tails = stores_to(process, activation, user.ring, tail),
		};

		add_if_ahead(process, activation, user, &stores, users);
	}
}

static void add_thread(struct process *process, const struct stack *stack, struct ring_users *users)
{
	size_t first = stack_has_faulted(process, stack) ? process->fault.frame : wait_of(process, stack)->frame;
	struct activation *activation = activation_create(&process->code, stack, first);

	for (; activation && activation->frame_index < first + MAX_FRAMES; activation = activation_caller(activation)) {
		if (!activation->function)
			continue;
		add_uses(process, activation, RING_PRODUCER, users);
		add_uses(process, activation, RING_CONSUMER, users);
	}
}

struct ring_users single_end_users(struct process *process)
{
	const struct dump *dump = process->dump;
	struct ring_users users = {0};

	for (size_t i = 0; i < dump->threads.count && i < MAX_THREADS; i++)
		add_thread(process, stack_of(process, &dump->threads.items[i]), &users);
	for (size_t i = MAX_THREADS; i < dump->threads.count; i++) {
		/* A thread that sleeps in the kernel is not in the middle of a ring's update. */
		if (dump->threads.items[i].syscall >= 0)
			continue;
		search_limit_note(
			dump->gaps,
			PHRASE(process->arena, "The process has too many threads to check which ones share a ring."));
		break;
	}
	return users;
}
