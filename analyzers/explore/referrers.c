/* Who points into a range of memory. A word that holds such a value may be a leftover, or no pointer at all. */
#include <sys/param.h>

#include "analyzers/explore/explorer.h"
#include "analyzers/model/calls/activity.h"
#include "analyzers/process/places.h"
#include "analyzers/threads/waits.h"
#include "symbols/source/source.h"

#define SHOWN_OF_A_KIND 12
#define MAX_FOUND 100000
#define MAX_SEARCHED_GIB 64
#define MAX_FRAME_SIZE ((uint64_t)8 << 20)
#define MAX_STACK_READ ((uint64_t)1 << 20)

struct search {
	struct explorer *explorer;
	uint64_t address;
	struct referrers *out;
	size_t found; /* in memory */
	struct referrer best[REFERRER_KIND_COUNT][SHOWN_OF_A_KIND];
};

static bool is_within(uint64_t value, uint64_t start, uint64_t end)
{
	return value - start < end - start;
}

/* Where the stack memory of a frame ends. The frame has none if it is the last, or if the next is on another stack. */
static uint64_t frame_end(const struct stack *stack, size_t index)
{
	uint64_t sp = stack->frames.items[index].sp;

	if (index + 1 >= stack->frames.count)
		return sp;

	uint64_t next = stack->frames.items[index + 1].sp;

	if (next - sp > MAX_FRAME_SIZE)
		return sp;
	return next;
}

static const struct phrase *describe_in_frame(struct process *process, const struct stack *stack, size_t index,
                                              uint64_t address)
{
	struct variables variables = frame_variables(process->modules, stack, index);
	const struct phrase *function = place_of_frame(process, &stack->frames.items[index]);
	int tid = stack->thread->tid;

	EACH (variable, &variables)
		if (variable->has_address && variable->has_value && variable->address == address)
			return PHRASE(process->arena, "thread {thread}, {variable} in {}", as_thread(tid),
			              as_symbol(variable->name), as_phrase(function));
	return PHRASE(process->arena, "thread {thread}, in the frame of {}", as_thread(tid), as_phrase(function));
}

static const struct phrase *describe_on_stack(struct process *process, const struct referrer *referrer)
{
	const struct stack *stack = stack_of(process, dump_thread(process->dump, referrer->tid));

	for (size_t i = 0; i < stack->frames.count; i++)
		if (referrer->address >= stack->frames.items[i].sp && referrer->address < frame_end(stack, i))
			return describe_in_frame(process, stack, i, referrer->address);
	if (referrer->is_stale)
		return PHRASE(process->arena, "thread {thread}, below the stack pointer", as_thread(referrer->tid));
	return PHRASE(process->arena, "thread {thread}, in no known frame", as_thread(referrer->tid));
}

static const struct phrase *describe_in_struct(struct arena *arena, const struct enclosure *holder)
{
	const struct phrase *place;

	if (holder->member)
		place = PHRASE(arena, "{member} of {type} {address}", as_symbol(holder->member),
		               as_symbol(holder->type), as_address(holder->address));
	else
		place = PHRASE(arena, "in {type} {address}", as_symbol(holder->type), as_address(holder->address));
	if (!holder->expression)
		return place;
	return PHRASE(arena, "{} ({expression})", as_phrase(place), as_symbol(holder->expression));
}

static const struct phrase *describe_in_memory(struct explorer *explorer, const struct referrer *referrer)
{
	struct enclosure holder;

	if (referrer->kind == REFERRER_STACK)
		return describe_on_stack(explorer->process, referrer);
	if (enclosure_at(explorer, referrer->address, &holder))
		return describe_in_struct(explorer->arena, &holder);
	return place_describe(explorer->process, referrer->address);
}

/* Live pointers come before stale ones, and among each, those to the very address come first. */
static bool comes_before(const struct search *search, const struct referrer *a, const struct referrer *b)
{
	if (a->is_stale != b->is_stale)
		return b->is_stale;
	return a->value == search->address && b->value != search->address;
}

/* Counts the referrer, and sorts it in among the few of its kind that are shown. */
static void keep(struct search *search, const struct referrer *referrer)
{
	struct referrer *best = search->best[referrer->kind];
	uint64_t *found = &search->out->found[referrer->kind];
	size_t at = MIN(*found, SHOWN_OF_A_KIND);

	(*found)++;
	for (; at > 0 && comes_before(search, referrer, &best[at - 1]); at--)
		if (at < SHOWN_OF_A_KIND)
			best[at] = best[at - 1];
	if (at < SHOWN_OF_A_KIND)
		best[at] = *referrer;
}

/* The thread whose stack holds the address, and the lowest address that it uses there; or NULL. */
static const struct thread *stack_owner(struct explorer *explorer, uint64_t address, uint64_t *sp)
{
	const struct dump *dump = explorer->process->dump;
	const struct thread *owner = place_stack_owner(dump, address);

	if (owner) {
		*sp = owner->registers[dump->arch->sp];
		return owner;
	}
	if (!explorer->thread || !explorer->frame)
		return NULL;
	/* With a handler on an alternate stack, the thread's own is in use from where it was interrupted. */
	*sp = stack_of(explorer->process, explorer->thread)->frames.items[explorer->frame].sp;
	if (dump_segment_at(dump, *sp) != dump_segment_at(dump, address))
		return NULL;
	return explorer->thread;
}

/* Sets the referrer's kind by where it lies, and whether it is stale. */
static void locate(struct explorer *explorer, struct referrer *referrer)
{
	struct process *process = explorer->process;
	struct block block;
	uint64_t sp;

	if (module_at(process->modules, referrer->address)) {
		referrer->kind = REFERRER_GLOBAL;
		return;
	}
	if (heap_block_at(process->heap, referrer->address, &block)) {
		referrer->kind = REFERRER_HEAP;
		referrer->is_stale = block.state == BLOCK_FREE;
		return;
	}

	const struct thread *owner = stack_owner(explorer, referrer->address, &sp);

	if (!owner) {
		referrer->kind = REFERRER_OTHER;
		return;
	}
	referrer->kind = REFERRER_STACK;
	referrer->tid = owner->tid;
	referrer->is_stale = referrer->address + RED_ZONE < sp;
}

static bool visit_word(void *argument, uint64_t address, uint64_t value)
{
	struct search *search = argument;
	struct referrer referrer = {.address = address, .value = value};

	/* A struct's pointers into itself do not count. */
	if (address >= search->out->start && address < search->out->end)
		return true;
	locate(search->explorer, &referrer);
	keep(search, &referrer);
	search->found++;
	return search->found < MAX_FOUND;
}

/* Only the registers of an interrupted frame count, since only there were all of them saved. */
static void search_registers(struct search *search, const struct thread *thread, const struct frame *frame)
{
	struct process *process = search->explorer->process;
	const struct arch *arch = process->dump->arch;

	if (!frame_was_interrupted(frame))
		return;
	for (unsigned int i = 0; i < arch->register_count; i++) {
		struct referrer referrer = {.kind = REFERRER_REGISTER, .tid = thread->tid};

		if (!frame_register(frame, i, &referrer.value))
			continue;
		if (!is_within(referrer.value, search->out->start, search->out->end))
			continue;
		referrer.description =
			PHRASE(process->arena, "thread {thread}, {register} in {}", as_thread(thread->tid),
		               as_word(arch->register_names[i]), as_phrase(place_of_frame(process, frame)));
		keep(search, &referrer);
	}
}

static void search_memory(struct search *search)
{
	const struct dump *dump = search->explorer->process->dump;
	struct referrers *out = search->out;

	out->complete =
		memory_find_words(dump, out->start, out->end - 1, (uint64_t)MAX_SEARCHED_GIB << 30, visit_word, search);
	if (out->complete)
		return;
	gap_add(dump->gaps, "search-limit", "Take the counts as lower bounds.",
	        PHRASE(dump->arena,
	               "The search for pointers ended early: it stops at {count} of them, or after {size} GiB.",
	               as_count(MAX_FOUND), as_count(MAX_SEARCHED_GIB)));
}

struct referrers referrers_of(struct explorer *explorer, uint64_t address, uint64_t start, uint64_t end)
{
	struct process *process = explorer->process;
	struct referrers out = {.start = start, .end = end};
	struct search search = {.explorer = explorer, .address = address, .out = &out};

	/* Every small number would count as a pointer to there. */
	if (address < process->dump->page_size)
		return out;
	EACH (thread, &process->dump->threads)
		EACH (frame, &stack_of(process, thread)->frames)
			search_registers(&search, thread, frame);
	search_memory(&search);
	for (size_t kind = 0; kind < REFERRER_KIND_COUNT; kind++) {
		for (size_t i = 0; i < MIN(out.found[kind], SHOWN_OF_A_KIND); i++) {
			struct referrer referrer = search.best[kind][i];

			if (referrer.kind != REFERRER_REGISTER)
				referrer.description = describe_in_memory(explorer, &referrer);
			LIST_PUSH(process->arena, &out, referrer);
		}
	}
	return out;
}

static const struct phrase *hold_by_call(struct explorer *explorer, const struct stack *stack, uint64_t start,
                                         uint64_t end)
{
	struct process *process = explorer->process;
	struct enclosure enclosure;
	bool is_object = enclosure_at_cheaply(explorer, start, &enclosure) && enclosure.object;

	EACH (use, &activity_of(process)->uses) {
		if (use->stack != stack || !use->has_handle)
			continue;
		if (is_within(use->handle, start, end))
			return PHRASE(process->arena, "passes it to {call}", as_word(use->call->api->name));
		if (is_object && object_depends_on(process, use->type, use->handle, enclosure.address))
			return PHRASE(process->arena, "calls {call} on an object that depends on it",
			              as_word(use->call->api->name));
	}
	return NULL;
}

static const struct phrase *hold_by_register(struct process *process, const struct frame *frame, uint64_t start,
                                             uint64_t end)
{
	const struct arch *arch = process->dump->arch;
	uint64_t value;

	if (!frame_was_interrupted(frame))
		return NULL;
	for (unsigned int i = 0; i < arch->register_count; i++)
		if (frame_register(frame, i, &value) && is_within(value, start, end))
			return PHRASE(process->arena, "points to it with {register}", as_word(arch->register_names[i]));
	return NULL;
}

static const struct phrase *hold_by_frames(struct process *process, const struct stack *stack, uint64_t start,
                                           uint64_t end)
{
	uint64_t words_left = MAX_STACK_READ / WORD;
	uint64_t value;

	for (size_t i = 0; i < stack->frames.count; i++) {
		const struct frame *frame = &stack->frames.items[i];
		const struct phrase *hold = hold_by_register(process, frame, start, end);

		if (hold)
			return hold;
		for (uint64_t at = frame->sp; at < frame_end(stack, i) && words_left; at += WORD) {
			words_left--;
			if (memory_word(process->dump, at, &value) && is_within(value, start, end))
				return PHRASE(process->arena,
				              "has a pointer to it in the frame of {}, which may be a leftover",
				              as_phrase(place_of_frame(process, frame)));
		}
	}
	return NULL;
}

const struct phrase *explore_hold(struct explorer *explorer, const struct thread *thread, uint64_t start, uint64_t end)
{
	struct process *process = explorer->process;
	const struct stack *stack = stack_of(process, thread);
	const struct wait *wait = wait_of(process, stack);
	const struct phrase *hold = hold_by_call(explorer, stack, start, end);

	if (hold)
		return hold;
	if (wait->word && is_within(wait->word, start, end))
		return PHRASE(process->arena, "waits on a {wait} in it", as_word(wait_kind_name(wait->kind)));
	return hold_by_frames(process, stack, start, end);
}
