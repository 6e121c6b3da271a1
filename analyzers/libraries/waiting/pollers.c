#include "analyzers/libraries/waiting/pollers.h"

#include <errno.h>

#include "analyzers/libraries/verbs/verbs.h"
#include "analyzers/model/calls/sites.h"
#include "analyzers/model/calls/terms.h"
#include "analyzers/threads/waits.h"
#include "analyzers/trace/rounds.h"
#include "analyzers/trace/stores.h"
#include "base/search_limits.h"
#include "base/text.h"

#define MAX_FRAMES 12
#define MAX_HELPER_DEPTH 2
#define MAX_COPIES 5
#define MAX_LOOP_BYTES 128
#define MAX_HELPER_BYTES 4096
/* For all threads together. A thread whose code is not read is tied only to the call that it is in. */
#define MAX_ROUNDS 2048

/* What one call does while the CQs stay empty. It may be a call of the program's own helper. */
struct callee {
	bool is_idle;
	bool polls;
	bool has_results;
	int64_t when_empty;
	int64_t when_filled;
	struct addresses cqs;
	bool has_unknown_cqs;
};

/* One function whose calls are being looked at. */
struct reading {
	struct process *process;
	struct activation *activation;
	unsigned int depth; /* in helpers */
	bool supposes_completion;
	struct map callees; /* by site */
};

/* Functions that neither give work to an adapter nor wake a thread that could. */
static bool is_idle_function(const char *name)
{
	static const char *const prefixes[] = {
		"clock_",      "pthread_spin_", "pthread_mutex_", "_ZNSt6chrono", "__errno",
		"__stack_chk", "__assert",      "__printf",       "__fprintf",    NULL};
	static const char *const names[] = {"sleep",
	                                    "usleep",
	                                    "nanosleep",
	                                    "thrd_sleep",
	                                    "sched_yield",
	                                    "pthread_yield",
	                                    "pthread_testcancel",
	                                    "pause",
	                                    "time",
	                                    "difftime",
	                                    "gettimeofday",
	                                    "printf",
	                                    "fprintf",
	                                    "puts",
	                                    "fputs",
	                                    "putchar",
	                                    "fputc",
	                                    "fwrite",
	                                    "fflush",
	                                    "perror",
	                                    "strerror",
	                                    "memset",
	                                    "getpid",
	                                    "abort",
	                                    "exit",
	                                    "_exit",
	                                    "raise",
	                                    "kill",
	                                    "ibv_wc_status_str",
	                                    NULL};

	return text_among(name, names) || text_starts_with_any(name, prefixes);
}

static bool can_afford_round(struct process *process)
{
	size_t *rounds = PROCESS_CACHE(process, size_t);

	if (++*rounds == MAX_ROUNDS + 1)
		search_limit_note(process->dump->gaps,
		                  PHRASE(process->arena, "There are too many threads to read the loop of each."));
	return *rounds <= MAX_ROUNDS;
}

static bool api_polls(const struct api *api)
{
	if (!api || api->arguments[0] != &ibv_cq_type)
		return false;
	return api->fills_completions || api->batch == BATCH_OPENS;
}

/* ibv_poll_cq() returns a count, and ibv_start_poll() an errno. */
static void read_poll(struct reading *reading, const struct site *site, const struct api *api, struct callee *callee)
{
	uint64_t cq;

	*callee = (struct callee){.is_idle = true, .polls = true, .has_results = true};
	if (api->fills_completions)
		callee->when_filled = 1;
	else
		callee->when_empty = ENOENT;
	if (term_value(reading->activation, site->arguments[0], &cq))
		LIST_PUSH(reading->process->arena, &callee->cqs, cq);
	else
		callee->has_unknown_cqs = true;
}

static const struct callee *callee_at(struct reading *reading, const struct site *site);

static struct call_outcome outcome_of(void *context, const struct site *site)
{
	struct reading *reading = context;
	const struct callee *callee = callee_at(reading, site);

	return (struct call_outcome){
		.is_idle = callee->is_idle,
		.has_result = callee->has_results,
		.result = reading->supposes_completion ? callee->when_filled : callee->when_empty,
	};
}

/* All the polls of a round, as if they were one call. */
static struct callee sum_of_polls(struct reading *reading, const struct round *round)
{
	struct callee sum = {0};

	EACH (site, &round->sites) {
		const struct callee *callee = callee_at(reading, *site);

		if (!callee->polls)
			continue;
		sum.polls = true;
		if (callee->has_unknown_cqs || round_varies(round, (*site)->arguments[0]))
			sum.has_unknown_cqs = true;
		EACH (cq, &callee->cqs)
			LIST_PUSH(reading->process->arena, &sum.cqs, *cq);
	}
	return sum;
}

static bool is_result_of(const struct reading *reading, struct term term, const struct site *site, unsigned int depth)
{
	const struct node *node = term.node;
	struct store_sites stores = {0};

	if (!node || term.offset || depth == MAX_COPIES)
		return false;
	if (node->kind == NODE_RESULT)
		return node->pc == site->instruction->address;
	if (node->kind == NODE_NARROW)
		return is_result_of(reading, node->operand, site, depth + 1);
	if (node->kind == NODE_LOAD)
		stores_before(reading->process->arena, reading->activation->function, node->pc, node->operand, &stores);
	EACH (store, &stores)
		if (is_result_of(reading, store->value, site, depth + 1))
			return true;
	EACH (choice, &node->choices)
		if (is_result_of(reading, *choice, site, depth + 1))
			return true;
	return false;
}

static bool hands_on_result(const struct reading *reading, const struct site *site)
{
	EACH (result, &reading->activation->function->results)
		if (is_result_of(reading, *result, site, 0))
			return true;
	return site->is_tail;
}

static void read_helper(struct reading *caller, const struct site *site, struct callee *callee)
{
	struct process *process = caller->process;
	const struct function *helper =
		small_function_at(&process->code, (uint64_t)site->target.offset, MAX_HELPER_BYTES);

	if (!helper || !can_afford_round(process))
		return;

	struct reading reading = {
		.process = process,
		.activation = activation_returned(caller->activation, site, helper),
		.depth = caller->depth + 1,
	};

	if (!reading.activation)
		return;

	struct round round = round_from(reading.activation, helper->entry, outcome_of, &reading);

	if (round.meets_work)
		return;
	*callee = sum_of_polls(&reading, &round);
	callee->is_idle = true;
	EACH (inner, &round.sites) {
		const struct callee *poll = callee_at(&reading, *inner);

		if (!poll->has_results || !hands_on_result(&reading, *inner))
			continue;
		callee->has_results = true;
		callee->when_empty = poll->when_empty;
		callee->when_filled = poll->when_filled;
	}
}

static const struct callee *callee_at(struct reading *reading, const struct site *site)
{
	struct process *process = reading->process;
	struct callee *callee = map_get(&reading->callees, (uintptr_t)site);
	struct dispatch dispatch;

	if (callee)
		return callee;
	callee = ARENA_NEW(process->arena, struct callee);
	map_put(process->arena, &reading->callees, (uintptr_t)site, callee);
	if (dispatch_at(process, reading->activation, site, &dispatch)) {
		if (api_polls(dispatch.api) && dispatch.grade > POSSIBLE)
			read_poll(reading, site, dispatch.api, callee);
	} else if (is_idle_function(site_name(&process->code, site))) {
		callee->is_idle = true;
	} else if (!site->target.node && reading->depth < MAX_HELPER_DEPTH) {
		read_helper(reading, site, callee);
	}
	return callee;
}

static bool is_library_frame(struct process *process, const struct frame *frame)
{
	uint64_t pc = frame_lookup_pc(frame);
	const struct module *module = module_at(process->modules, pc);

	return !module || module == process_libc(process) || code_is_rdma(process, pc);
}

/* False if the frame's code cannot be followed. */
static bool read_frame(struct process *process, const struct stack *stack, size_t frame, struct reading *reading,
                       struct round *round)
{
	if (!can_afford_round(process))
		return false;
	*reading = (struct reading){.process = process, .activation = activation_create(&process->code, stack, frame)};
	if (!reading->activation->function)
		return false;
	*round = round_from(reading->activation, reading->activation->pc, outcome_of, reading);
	return true;
}

/* `pc` is where the round starts. */
static struct polling polling_in_round(struct reading *reading, const struct round *round, uint64_t pc)
{
	struct callee polls = sum_of_polls(reading, round);
	struct polling polling = {
		.patience = PATIENCE_ENDLESS, .cqs = polls.cqs, .has_unknown_cqs = polls.has_unknown_cqs};

	if (!polls.polls)
		return (struct polling){0};
	if (round->meets_work || round->returns)
		polling.patience = PATIENCE_LIMITED;
	reading->supposes_completion = true;

	struct round filled = round_from(reading->activation, pc, outcome_of, reading);

	polling.ends_on_completion = !filled.repeats;
	return polling;
}

struct polling polling_of(struct process *process, const struct stack *stack)
{
	size_t first = wait_of(process, stack)->frame;
	struct reading reading;
	struct round round;

	for (size_t i = first; i < stack->frames.count && i < first + MAX_FRAMES; i++) {
		if (is_library_frame(process, &stack->frames.items[i]))
			continue;
		if (!read_frame(process, stack, i, &reading, &round) || !round.repeats)
			continue;

		struct polling polling = polling_in_round(&reading, &round, reading.activation->pc);

		if (polling.patience != PATIENCE_UNKNOWN)
			return polling;
	}
	return (struct polling){0};
}

/* Reading a helper costs time, so only those are read that are called just before the abort. */
static bool may_be_last_poll(struct reading *reading, const struct site *site)
{
	if (site_may_poll(reading->process, site))
		return true;
	return reading->activation->pc - site->instruction->address < MAX_LOOP_BYTES && callee_at(reading, site)->polls;
}

/* Compilers merge a function's calls of abort(), so it may have come here another way too. */
static struct polling polling_left_in(struct reading *reading)
{
	struct activation *activation = reading->activation;

	EACH (site, &activation->function->sites) {
		uint64_t pc = site->instruction->address;

		if (!may_be_last_poll(reading, site) || !can_afford_round(reading->process))
			continue;

		struct round round = round_from(activation, pc, outcome_of, reading);

		if (!round.repeats || !round_reaches(&round, activation->pc))
			continue;

		struct polling polling = polling_in_round(reading, &round, pc);

		if (polling.patience == PATIENCE_ENDLESS)
			polling.patience = PATIENCE_LIMITED;
		return polling;
	}
	return (struct polling){0};
}

struct polling polling_given_up(struct process *process, const struct stack *stack)
{
	size_t followed = 0;

	for (size_t i = 0; i < stack->frames.count && i < MAX_FRAMES && followed <= MAX_HELPER_DEPTH; i++) {
		if (is_library_frame(process, &stack->frames.items[i]))
			continue;
		followed++;

		struct reading reading = {.process = process,
		                          .activation = activation_create(&process->code, stack, i)};
		struct polling polling = {0};

		if (reading.activation->function)
			polling = polling_left_in(&reading);
		if (polling.patience != PATIENCE_UNKNOWN)
			return polling;
	}
	return (struct polling){0};
}

struct channel_search {
	struct process *process;
	struct activation *activation;
	struct addresses channels;
};

static bool note_channel(void *context, const struct site *site)
{
	struct channel_search *search = context;
	const struct api *api = site_api(search->process, site);
	uint64_t channel;

	if (!api || !api->awaits || api->arguments[0] != &ibv_comp_channel_type)
		return true;
	if (term_value(search->activation, site->arguments[0], &channel))
		LIST_PUSH(search->process->arena, &search->channels, channel);
	return false;
}

struct addresses channels_read_next(struct process *process, const struct stack *stack)
{
	struct channel_search search = {.process = process};

	for (size_t i = wait_of(process, stack)->frame; i < stack->frames.count && i < MAX_FRAMES; i++) {
		if (is_library_frame(process, &stack->frames.items[i]))
			continue;
		if (!can_afford_round(process))
			break;
		search.activation = activation_create(&process->code, stack, i);
		if (search.activation->function)
			function_each_site_ahead(process->arena, search.activation->function, search.activation->pc,
			                         note_channel, &search);
		break;
	}
	return search.channels;
}

bool thread_only_idles(struct process *process, const struct stack *stack)
{
	struct reading reading;
	struct round round;

	for (size_t i = wait_of(process, stack)->frame; i < stack->frames.count; i++) {
		if (is_library_frame(process, &stack->frames.items[i]))
			continue;
		if (i >= MAX_FRAMES || !read_frame(process, stack, i, &reading, &round))
			return false;
		if (round.meets_work || sum_of_polls(&reading, &round).polls)
			return false;
		if (!round.returns)
			return true;
	}
	return !stack->incomplete;
}
