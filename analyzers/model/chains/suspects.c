/* Picks the path that best explains the fault, and examines what the other threads have in hand. */
#include "analyzers/model/chains/suspects.h"

#include "analyzers/model/calls/activity.h"
#include "analyzers/model/chains/registers.h"
#include "analyzers/model/library.h"
#include "analyzers/threads/waits.h"
#include "analyzers/trace/chain_length.h"
#include "analyzers/trace/indexes.h"
#include "base/runtime.h"
#include "base/search_limits.h"
#include "base/text.h"
#include "dump/memory.h"

#define MAX_SUSPECTS 16
/* From abort() out to the function of libc's that was called. */
#define MAX_LIBC_DEPTH 12
/* No provider has a lock further behind the start of a handle. */
#define LOCK_REACH 1024

/* A bad pointer of the program's own is a matter for us only where RDMA objects hang from it, or it from them. */
static bool has_suspect(const struct path *path)
{
	const struct step *bad = path->first_bad;

	if (!bad)
		return false;
	if (step_is_handle(bad) || bad->object->state == OBJECT_FOREIGN)
		return true;
	return path->is_rdma && bad->object->state == OBJECT_FREED;
}

/* The call that the program made, or else the first that a link of the path is passed to; or NULL. */
static const struct api *api_on(const struct path *path, const struct calls *calls)
{
	if (calls->count)
		return calls_outermost(calls)->api;
	EACH (step, path)
		if (step->api)
			return step->api;
	return NULL;
}

static struct suspect suspect_at(const struct stack *stack, const struct calls *calls, const struct path *path,
                                 const struct step *step)
{
	return (struct suspect){
		.stack = stack,
		.path = *path,
		.step = step,
		.object = step->object,
		.api = api_on(path, calls),
	};
}

/* Whether free() has just refused the pointer that the call was to destroy. */
static bool was_refused(const struct fault *fault, const struct api *api, const struct step *step)
{
	if (api->role != API_DESTROYS || step->api != api)
		return false;
	return complaint_of(fault->message) & COMPLAINT_BAD_POINTER;
}

/* A value that was only read again may be newer than the call, so garbage or NULL there proves nothing by itself. */
static bool is_trustworthy(const struct fault *fault, const struct api *api, const struct step *step)
{
	if (!step->link->assumed)
		return true;
	if (step->object->state == OBJECT_WILD)
		return was_refused(fault, api, step);
	return step->object->state != OBJECT_NULL;
}

/* Whether the path has the same object, or has a suspect of its own that takes the blame from this owner. */
static bool is_covered_by(const struct path *path, const struct step *bad)
{
	if (has_suspect(path) && bad->type && bad->type->is_owner)
		return true;
	EACH (step, path)
		if (step->object && step->object->address == bad->object->address && step->type == bad->object->type)
			return true;
	return false;
}

/* The first argument, from the program's call inwards, with a bad link that the fault's own path has not met. */
static bool find_bad_argument(struct process *process, const struct calls *calls, const struct path *seen,
                              struct path *out)
{
	for (size_t i = calls->count; i > 0; i--) {
		const struct call *call = &calls->items[i - 1];

		for (unsigned int position = 0; position < API_ARGUMENTS; position++) {
			if (!call->api->arguments[position])
				continue;
			*out = path_to_argument(process, calls, call, position);
			if (!has_suspect(out) || !is_trustworthy(&process->fault, call->api, out->first_bad))
				continue;
			if (!is_covered_by(seen, out->first_bad))
				return true;
		}
	}
	return false;
}

/*
 * The path to a freed object from which an array index of the chain was read. The index has to be what free() left
 * there. Any other number may have been read while the block was live.
 */
static bool find_freed_index(struct process *process, const struct calls *calls, const struct chain *chain,
                             struct path *out)
{
	struct index_reads reads = indexes_behind(&process->fault, calls->innermost, chain);

	EACH (read, &reads) {
		uint64_t address = read->address - read->address % WORD;
		uint64_t word;

		*out = path_from_chain(process, calls, read->chain, false);
		if (!has_suspect(out))
			continue;
		if (memory_word(process->dump, address, &word) && heap_word_is_free_mark(process->heap, address, word))
			return true;
	}
	return false;
}

/* The library's call of a locking function that the thread died in; or NULL. */
static struct activation *caller_of_lock(struct process *process, const struct calls *calls)
{
	struct activation *at = calls->innermost;

	for (int depth = 0; at && depth < MAX_LIBC_DEPTH; depth++, at = activation_caller(at)) {
		if (!code_is_rdma(process, at->pc))
			continue;
		if (at->site && text_starts_with(site_name(&process->code, at->site), "pthread_"))
			return at;
		return NULL;
	}
	return NULL;
}

/* glibc aborts on some words that are no lock. An abort has no faulting address, so the way to the lock stands in. */
static bool find_bad_lock(struct process *process, const struct calls *calls, struct path *out)
{
	if (process->fault.kind != FAULT_ABORT || !calls->in_rdma_code)
		return false;

	struct activation *caller = caller_of_lock(process, calls);

	if (!caller)
		return false;
	*out = path_from_chain(process, calls, chain_behind(caller, caller->site->arguments[0]), false);
	return step_is_handle(out->first_bad);
}

static struct path path_of_fault(struct process *process, const struct calls *calls)
{
	struct chain chain = fault_chain(&process->fault, calls->innermost);
	struct path own = path_from_chain(process, calls, chain, process->fault.kind == FAULT_EXECUTE);
	struct path better;

	if (find_bad_lock(process, calls, &better))
		own = better;
	if (find_bad_argument(process, calls, &own, &better))
		return better;
	if (!has_suspect(&own) && find_freed_index(process, calls, &chain, &better))
		return better;
	if (!has_suspect(&own) && path_from_registers(process, calls, &better))
		return better;
	return own;
}

static bool was_left_out(struct process *process, const struct step *step)
{
	if (!step->object || step->object->state != OBJECT_UNREADABLE)
		return false;
	/* A type with a witness of its own says itself why its memory is missing. */
	if (step->type && step->type->witness)
		return false;
	return memory_probe(process->dump, step->object->address) == MEMORY_NOT_DUMPED;
}

static void note_missing_memory(struct process *process, const struct path *path)
{
	struct arena *arena = process->arena;

	EACH (step, path) {
		const struct phrase *message;

		if (!was_left_out(process, step))
			continue;
		if (step->type_name)
			message = PHRASE(arena, "{type}: its memory is not in this core.", as_symbol(step->type_name));
		else
			message = PHRASE(arena, "{expression}: its memory is not in this core.",
			                 as_phrase(path_expression(arena, path, step)));
		gap_add(process->dump->gaps, "not-dumped",
		        "Set /proc/PID/coredump_filter to 0x7b before the next crash, if `rdmacore-triage doctor PID` "
		        "finds room for such a core.",
		        message);
	}
}

/* The first handle after the first bad link that is freed, and still shows what it was; or NULL. */
static const struct step *find_freed_handle(struct process *process, const struct path *path)
{
	for (const struct step *step = path->first_bad + 1; step < path->items + path->count; step++) {
		if (!step_is_handle(step) || !step->object)
			continue;
		/* Before glibc 2.32, what free() leaves in a block is a plain pointer to another free block. */
		if (link_is_free_mark(process, step->link))
			return NULL;
		if (step->object->state == OBJECT_FREED && step->object->signs != SIGNS_NONE)
			return step;
	}
	return NULL;
}

/* An earlier link may be the first bad one. A long way through the program's own structs alone is no gap. */
static void note_cut_chain(struct process *process, const struct path *path, const char *end)
{
	if (path->count >= MAX_LINKS && path->items[0].link->origin == ORIGIN_UNKNOWN)
		search_limit_note(process->dump->gaps,
		                  PHRASE(process->arena,
		                         "The way to {} has too many pointers to follow it to its start.",
		                         as_word(end)));
}

static void gather_from_fault(struct process *process, struct suspects *suspects)
{
	const struct stack *stack = process->fault.stack;
	const struct calls *calls = calls_from(process, stack, process->fault.frame);
	const struct path *path = &suspects->path;

	suspects->calls = calls;
	suspects->path = path_of_fault(process, calls);
	if (path->is_rdma) {
		note_missing_memory(process, path);
		note_cut_chain(process, path, "the fault");
	}
	if (!has_suspect(path))
		return;

	struct suspect first = suspect_at(stack, calls, path, path->first_bad);

	first.is_behind_fault = true;
	LIST_PUSH(process->arena, suspects, first);
	if (step_is_handle(path->first_bad))
		return;

	/* A struct of the program's that is gone often took its handles with it. */
	const struct step *handle = find_freed_handle(process, path);

	if (handle)
		LIST_PUSH(process->arena, suspects, suspect_at(stack, calls, path, handle));
}

static bool is_suspected(const struct suspects *suspects, uint64_t address)
{
	EACH (suspect, suspects)
		if (suspect->object->address == address)
			return true;
	return false;
}

static bool waits_for_freed_lock(struct process *process, const struct stack *stack)
{
	const struct wait *wait = wait_of(process, stack);
	struct block block;

	return wait_is_for_lock(wait) && heap_block_at(process->heap, wait->word, &block) && block.state == BLOCK_FREE;
}

/*
 * Whether a running call was given an object of another type. Such a call need not fault: it may spin for ever, on
 * whatever lies where the expected type has its lock.
 */
static bool was_given_wrong_type(struct process *process, const struct use *use, const struct traced_value *argument,
                                 const struct object *object)
{
	if (object->state != OBJECT_WRONG_TYPE)
		return false;
	if (argument->reread || use->call->grade == POSSIBLE || use->is_ahead)
		return false;
	if (object->grade == CONFIRMED)
		return true;
	if (object->defects.count == 0)
		return false;
	return !object->actual->is_vague || wait_is_for_lock(wait_of(process, use->stack));
}

static void add_suspect_in_use(struct process *process, const struct use *use, const struct path *path,
                               struct suspects *suspects)
{
	note_cut_chain(process, path, "a thread's handle");
	LIST_PUSH(process->arena, suspects, suspect_at(use->stack, use->calls, path, path->first_bad));
}

/* Only the argument itself counts. The program's own structs may go once the handle is out of them. */
static void gather_from_argument(struct process *process, const struct use *use, unsigned int position,
                                 struct suspects *suspects)
{
	const struct type *type = use->call->api->arguments[position];
	struct traced_value argument;

	if (!type || !call_argument(use->call, position, &argument) || is_suspected(suspects, argument.value))
		return;

	const struct object *object = object_examine(process, type, argument.value, NULL);
	bool is_broken = object->state == OBJECT_FREED || object->state == OBJECT_DAMAGED;

	if (!is_broken && !was_given_wrong_type(process, use, &argument, object))
		return;

	struct path path = path_to_argument(process, use->calls, use->call, position);

	path.first_bad = &path.items[path.count - 1];
	if (object_is_bad(path.first_bad->object) && path.first_bad->type == type)
		add_suspect_in_use(process, use, &path, suspects);
}

/* The handle's reference to something that is no such object, and in which the lock would lie if it were; or NULL. */
static const struct reference *bad_reference_around(struct process *process, const struct object *handle, uint64_t lock)
{
	const struct reference *found = NULL;
	uint64_t nearest = LOCK_REACH;
	uint64_t target;

	if (lock - handle->address < nearest)
		nearest = lock - handle->address;
	EACH_ROW (reference, handle->type->references, member) {
		if (!member_read(process, handle->type, handle->address, reference->member, &target))
			continue;
		if (!target || lock - target >= nearest || reference->may_dangle)
			continue;
		nearest = lock - target;
		found = NULL;
		if (object_is_bad(object_examine(process, reference->type, target, handle)))
			found = reference;
	}
	return found;
}

/* A call on a QP takes the locks of its CQs too. If one of those is no CQ, any word may pass for a taken lock. */
static void gather_from_lock(struct process *process, const struct use *use, struct suspects *suspects)
{
	const struct wait *wait = wait_of(process, use->stack);
	const struct type *type = use->call->api->arguments[0];
	struct traced_value argument;

	if (!wait_is_for_lock(wait) || use->is_ahead || use->call->grade == POSSIBLE)
		return;
	if (!type_is_handle(type) || type->private_type || !call_argument(use->call, 0, &argument))
		return;

	const struct object *handle = object_examine(process, type, argument.value, NULL);

	if (handle->state != OBJECT_SOUND)
		return;

	const struct reference *reference = bad_reference_around(process, handle, wait->word);

	if (!reference)
		return;

	struct path path = path_to_argument(process, use->calls, use->call, 0);

	if (path.count == 0 || path.first_bad || path.items[path.count - 1].type != type)
		return;
	path_follow(process, use->calls, &path, reference);
	if (has_suspect(&path) && !is_suspected(suspects, path.first_bad->object->address))
		add_suspect_in_use(process, use, &path, suspects);
}

/* What a thread that did not fault has in hand. */
static void gather_from_use(struct process *process, const struct use *use, struct suspects *suspects)
{
	gather_from_lock(process, use, suspects);
	/* A destroy call frees its own argument on the way. That counts only if it is stuck on a lock that is gone. */
	if (use->call->api->role == API_DESTROYS && !waits_for_freed_lock(process, use->stack))
		return;
	for (unsigned int position = 0; position < API_ARGUMENTS; position++)
		gather_from_argument(process, use, position, suspects);
}

const struct suspects *suspects_of(struct process *process)
{
	struct suspects **known = PROCESS_CACHE(process, struct suspects *);

	if (*known)
		return *known;

	struct suspects *suspects = ARENA_NEW(process->arena, struct suspects);

	*known = suspects;
	if (fault_is_own(&process->fault))
		gather_from_fault(process, suspects);

	const struct activity *activity = activity_of(process);

	EACH (use, &activity->uses) {
		if (suspects->count >= MAX_SUSPECTS) {
			search_limit_note(
				process->dump->gaps,
				PHRASE(process->arena, "Too many threads have bad handles to examine them all."));
			break;
		}
		if (!stack_has_faulted(process, use->stack))
			gather_from_use(process, use, suspects);
	}
	return suspects;
}
