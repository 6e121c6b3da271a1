/* Walks a thread's stack outwards, and asks of each frame which RDMA call it is making or implementing. */
#include "analyzers/model/calls/calls.h"

#include <sys/param.h>

#include "analyzers/model/calls/sites.h"
#include "analyzers/model/library.h"
#include "base/search_limits.h"

/* Calls are sought this far out. Only a callback or a signal handler can put one further. */
#define MAX_CALL_DEPTH 40

struct term call_term(const struct call *call, unsigned int position)
{
	if (call->site)
		return call->site->arguments[position];
	return function_argument(call->activation->function, position);
}

bool call_argument(const struct call *call, unsigned int position, struct traced_value *out)
{
	return activation_value(call->activation, call_term(call, position), out);
}

const struct call *calls_outermost(const struct calls *calls)
{
	if (!calls || calls->count == 0)
		return NULL;
	return &calls->items[calls->count - 1];
}

static const struct site *site_at(struct process *process, uint64_t pc)
{
	struct code_range range;

	if (!function_range_at(process->modules, pc, &range))
		return NULL;

	const struct function *function = function_at(&process->code, range.start);

	return function ? function_site_at(function, pc) : NULL;
}

static bool is_in_named_call(struct process *process, uint64_t pc)
{
	struct symbol symbol;

	return symbol_at(process->modules, pc, &symbol) && api_named(symbol.name);
}

static bool frame_may_be_rdma(struct process *process, const struct frame *frame)
{
	uint64_t pc = frame_lookup_pc(frame);
	const struct module *module = module_at(process->modules, pc);

	if (module_is_rdma(module))
		return true;
	EACH_LIBRARY (library)
		if ((*library)->frame_may_call && (*library)->frame_may_call(process, frame))
			return true;
	if (!module_may_hold_rdma(process, module))
		return false;
	if (is_in_named_call(process, pc))
		return true;

	/* The program has a library linked in, so only the code can tell. */
	const struct site *site = site_at(process, pc);

	if (site && site_may_dispatch(process, site))
		return true;
	return code_is_rdma(process, pc);
}

/*
 * One call shows up at several levels: the provider's function, the library's, the program's call site. It is kept
 * once, at the innermost level that still has its first argument.
 */
static void add_call(struct process *process, struct calls *calls, struct call call)
{
	struct traced_value handle;

	if (!call.api)
		return;
	if (call.grade > POSSIBLE)
		calls->in_rdma_code = true;
	if (calls->count == 0 || calls_outermost(calls)->api != call.api) {
		LIST_PUSH(process->arena, calls, call);
		return;
	}

	struct call *inner = &calls->items[calls->count - 1];

	if (call_argument(inner, 0, &handle))
		inner->grade = MAX(inner->grade, call.grade);
	else
		*inner = call;
}

/* The call that the activation is making. */
static void add_call_of_site(struct process *process, struct calls *calls, struct activation *activation)
{
	struct dispatch dispatch;

	if (!activation->site || !dispatch_at(process, activation, activation->site, &dispatch))
		return;
	if (dispatch.grade > POSSIBLE)
		calls->in_rdma_code = true;
	add_call(process, calls,
	         (struct call){.api = dispatch.api,
	                       .grade = dispatch.grade,
	                       .activation = activation,
	                       .site = activation->site});
}

static void add_calls_of_libraries(struct process *process, struct calls *calls, struct activation *activation)
{
	struct call call;

	EACH_LIBRARY (library)
		if ((*library)->call_in && (*library)->call_in(process, activation, &call))
			add_call(process, calls, call);
}

/* The call that the activation's own function implements, or NULL. */
static const struct api *api_of_function(struct process *process, const struct activation *activation)
{
	const struct api *api = NULL;
	struct symbol symbol;

	if (!activation->function || activation->is_part)
		return NULL;
	if (symbol_at(process->modules, activation->function->entry, &symbol))
		api = api_named(symbol.name);
	if (!api && module_may_hold_rdma(process, module_at(process->modules, activation->pc)))
		api = api_of_provider_function(process, activation->function->entry);
	return api;
}

/* Finds the callers up to this frame, which hands each the argument values that its callee kept. */
static void link_callers(struct activation *activation, size_t last_frame)
{
	while (activation && activation->frame_index < last_frame)
		activation = activation_caller(activation);
}

static void find_calls(struct process *process, struct calls *calls, size_t last_frame)
{
	link_callers(calls->innermost, last_frame);
	for (struct activation *at = calls->innermost; at && at->frame_index <= last_frame;
	     at = activation_caller(at)) {
		add_call_of_site(process, calls, at);
		add_calls_of_libraries(process, calls, at);
		add_call(process, calls,
		         (struct call){.api = api_of_function(process, at), .grade = CONFIRMED, .activation = at});
		if (!calls->in_rdma_code)
			calls->in_rdma_code = code_is_rdma(process, at->pc);
	}
}

static bool frame_is_in_libc(struct process *process, const struct frame *frame)
{
	return frame->pc && module_at(process->modules, frame->pc) == process_libc(process);
}

/* Whether the frame is a library's call on an object, or library code that a signal has interrupted. */
static bool is_plainly_in_call(struct process *process, const struct frame *frame)
{
	uint64_t pc = frame_lookup_pc(frame);
	struct symbol symbol;

	if (!module_is_rdma(module_at(process->modules, pc)))
		return false;
	if (frame->trust == TRUST_SIGNAL)
		return true;
	if (!symbol_at(process->modules, pc, &symbol))
		return false;

	const struct api *api = api_named(symbol.name);

	return api && api->arguments[0];
}

/* Depth alone is no gap. It is one if the frames from `end` on, which were not searched, show a call. */
static void admit_calls_beyond(struct process *process, const struct stack *stack, size_t end)
{
	struct searched {
		struct map starts; /* by frame */
	} *searched = PROCESS_CACHE(process, struct searched);

	if (end >= stack->frames.count || map_get(&searched->starts, (uintptr_t)&stack->frames.items[end]))
		return;
	map_put(process->arena, &searched->starts, (uintptr_t)&stack->frames.items[end], searched);
	for (size_t i = end; i < stack->frames.count; i++) {
		if (!is_plainly_in_call(process, &stack->frames.items[i]))
			continue;
		search_limit_note(process->dump->gaps,
		                  PHRASE(process->arena, "An RDMA call lies too far out on a stack to be examined."));
		return;
	}
}

/* The outermost frame, from `first` on, that may be making an RDMA call. */
static size_t last_calling_frame(struct process *process, const struct stack *stack, size_t first)
{
	size_t end = MIN(stack->frames.count, first + MAX_CALL_DEPTH);
	size_t last = first;

	for (size_t i = first; i < end; i++)
		if (frame_may_be_rdma(process, &stack->frames.items[i]))
			last = i;
	admit_calls_beyond(process, stack, end);
	/* A library may have left by a tail call, into free() for one, so the program's frame counts in any case. */
	while (last < end && last + 1 < stack->frames.count && frame_is_in_libc(process, &stack->frames.items[last]))
		last++;
	return last + 1;
}

const struct calls *calls_from(struct process *process, const struct stack *stack, size_t frame)
{
	struct map *known = PROCESS_CACHE(process, struct map);
	uint64_t key = (uintptr_t)&stack->frames.items[frame];
	struct calls *calls = map_get(known, key);

	if (calls)
		return calls;
	calls = ARENA_NEW(process->arena, struct calls);
	map_put(process->arena, known, key, calls);
	calls->innermost = activation_create(&process->code, stack, frame);
	find_calls(process, calls, last_calling_frame(process, stack, frame));
	return calls;
}

const struct calls *calls_of(struct process *process, const struct stack *stack)
{
	static const struct calls none;
	size_t first = 0;

	for (size_t i = 0; i < stack->frames.count && i < first + MAX_CALL_DEPTH; i++) {
		const struct frame *frame = &stack->frames.items[i];

		if (frame->is_trampoline)
			first = i + 1;
		else if (frame_may_be_rdma(process, frame))
			return calls_from(process, stack, first);
	}
	admit_calls_beyond(process, stack, first + MAX_CALL_DEPTH);
	return &none;
}
