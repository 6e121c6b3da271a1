/* What the threads add: objects that only their calls lead to, and who has which in hand. */
#include <sys/param.h>

#include "analyzers/objects/catalog/internal.h"
#include "analyzers/objects/inspection.h"
#include "analyzers/objects/threads/activity.h"
#include "analyzers/objects/threads/ports.h"
#include "dump/memory.h"

#define MAX_STACK_WORDS 8192
#define STACK_PIECE 512

static void add_hold(struct survey *survey, struct entry *entry, int tid, const char *call)
{
	if (entry && (!entry->holds.count || entry->holds.items[entry->holds.count - 1].tid != tid))
		LIST_PUSH(survey->arena, &entry->holds, (struct hold){tid, call});
}

/* libibumad keeps nothing for a port, so one shows only while a thread is in a call on it. */
static void add_port(struct survey *survey, struct map *ports, const struct use *use)
{
	uint32_t descriptor = (uint32_t)use->handle;
	struct entry *port = map_get(ports, descriptor);
	struct closed_port closed;

	if (descriptor > MAX_DESCRIPTOR)
		return;
	if (!port) {
		port = entry_add(survey, "umad_port", 0, ENTRY_LIVE, LIKELY);
		fact_number(survey, &port->facts, "fd", FACT_NUMBER, descriptor);
		map_put(survey->arena, ports, descriptor, port);
	}
	if (port_is_closed_under(survey->objects, use, &closed)) {
		port->state = ENTRY_FREED;
		port->grade = closed.grade;
		port->note = "closed";
	}
	add_hold(survey, port, use->stack->thread->tid, use->call->api->name);
}

/* Without its hugepages, only the call says which port a queue belongs to. */
static void add_argument(struct survey *survey, const struct use *use)
{
	struct entry *entry = entry_refer(survey, use->type->name, use->handle, NULL);
	const char *owner_type = use->call->api->owner_type;

	if (entry && owner_type && !entry_is(entry, owner_type))
		entry->parent = entry_refer(survey, owner_type, use->call->owner, NULL);
}

void find_objects_in_calls(struct survey *survey)
{
	struct map ports = {0};

	EACH (use, &activity_of(survey->objects, survey->request->unwinder)->uses) {
		if (use->has_handle && use->call->api->takes_port)
			add_port(survey, &ports, use);
		else if (use->has_handle && use->type && use->grade == CONFIRMED)
			add_argument(survey, use);
	}
}

static void hold_words(struct survey *survey, const struct thread *thread, const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (words[i] >= survey->dump->page_size)
			add_hold(survey, entry_at(survey, NULL, words[i]), thread->tid, NULL);
}

static void search_stack(struct survey *survey, const struct stack *stack)
{
	uint64_t sp = stack->thread->registers[survey->dump->arch->sp] / WORD * WORD;
	const struct segment *segment = dump_segment_at(survey->dump, sp);
	uint64_t end = segment ? sp + MIN(segment->end - sp, MAX_STACK_WORDS * WORD) : sp;
	uint64_t words[STACK_PIECE];

	/* glibc keeps a thread's control block, with its start argument, above its stack. */
	if (stack->thread->thread_pointer > sp)
		end = MIN(end, stack->thread->thread_pointer);
	for (uint64_t at = sp; at < end; at += sizeof(words))
		hold_words(survey, stack->thread, words,
		           memory_read_some(survey->dump, at, words, MIN(sizeof(words), end - at)) / WORD);
}

void find_holds(struct survey *survey)
{
	const struct activity *activity = activity_of(survey->objects, survey->request->unwinder);

	EACH (thread, &survey->dump->threads) {
		const struct stack *stack = unwind_thread(survey->request->unwinder, thread);

		for (const struct use *use = activity_on(activity, stack);
		     use && use < activity->uses.items + activity->uses.count && use->stack == stack; use++)
			if (use->has_handle && use->type && !use->is_ahead)
				add_hold(survey, entry_at(survey, use->type->name, use->handle), thread->tid,
				         use->call->api->name);
		hold_words(survey, thread, thread->registers, survey->dump->arch->register_count);
		search_stack(survey, stack);
	}
}
