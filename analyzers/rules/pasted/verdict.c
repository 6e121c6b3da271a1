/* What can be concluded from names and arguments alone. */
#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "analyzers/rules/describe/describe.h"
#include "analyzers/rules/pasted/pasted.h"
#include "base/text.h"

#define LOCK_FRAMES 6

static const struct pasted_stack *stack_of(const struct triage *triage)
{
	return triage->pasted->stack;
}

/* Whether one of the first frames has a name that holds one of the words. */
static bool top_mentions(const struct pasted_stack *stack, size_t depth, const char *const *words)
{
	for (size_t i = stack->fault_frame; i < stack->frames.count && i - stack->fault_frame < depth; i++)
		for (const char *const *word = words; *word && stack->frames.items[i].function; word++)
			if (strstr(stack->frames.items[i].function, *word))
				return true;
	return false;
}

static bool is_waiting_for_lock(const struct pasted_stack *stack)
{
	return top_mentions(stack, LOCK_FRAMES,
	                    (const char *const[]){"spin_lock", "spinlock_lock", "mutex_lock", "lll_lock_wait", NULL});
}

static bool may_have_faulted(const struct triage *triage)
{
	int signal = stack_of(triage)->process.signal;

	if (triage->report.crash.signal)
		return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL;
	return triage->pasted->is_certain &&
	       !top_mentions(stack_of(triage), LOCK_FRAMES, (const char *const[]){"abort", NULL});
}

static const char *frame_name(const struct pasted_handle *handle)
{
	return handle->frame->function ? handle->frame->function : "a function";
}

static void describe_handles(struct triage *triage, const struct pasted_handles *handles,
                             const struct pasted_handle *first_bad)
{
	EACH (handle, handles)
		LIST_PUSH(triage->arena, &triage->report.chain,
		          (struct report_link){.expression = handle->argument->name,
		                               .has_value = true,
		                               .value = handle->argument->value,
		                               .type = handle->type->name,
		                               .state = object_state_word(&(struct object){.state = handle->state}),
		                               .note = handle->note,
		                               .first_bad = handle == first_bad});
}

/* The call that was given the handle, or else the nearest one around it. */
static const char *site_of(struct triage *triage, const struct pasted_handle *handle)
{
	struct pasted_stack outer = *stack_of(triage);
	const struct api *api = NULL;

	outer.fault_frame = (size_t)(handle->frame - outer.frames.items);
	for (size_t i = outer.fault_frame; !api && i < outer.frames.count; i++)
		api = pasted_api(triage->arena, &outer.frames.items[i]);
	api = api ? api : pasted_call(triage->arena, &outer);
	return api ? api->name : frame_name(handle);
}

static void blame_handle(struct triage *triage, const struct pasted_handles *handles, const struct pasted_handle *bad)
{
	const char *type = bad->type->name;
	bool is_null = bad->state == OBJECT_NULL;
	struct finding *finding =
		finding_add(triage, is_null ? "null-handle" : "wild-pointer",
	                    is_null && triage->report.crash.signal ? LIKELY : POSSIBLE, BEARING_CAUSE);

	finding_set_object(finding, type, bad->argument->value);
	finding->site = site_of(triage, bad);
	finding->title = is_null ? SAY(triage, "NULL %s", type) : SAY(triage, "Wild %s pointer", type);
	if (is_null) {
		finding->summary = SAY(triage, "%s was given a NULL %s.", frame_name(bad), type);
		ADVICE(triage, finding, "Check the result of %s, and that the handle is not cleared before this use.",
		       bad->type->creator);
	} else {
		finding->summary =
			SAY(triage,
		            "%s was given %s=0x%" PRIx64 ", which is no %s: it is %s. Text cannot show why. It may "
		            "have been read from freed or overwritten memory, or be valid only in another process.",
		            frame_name(bad), bad->argument->name, bad->argument->value, type, bad->note);
	}
	for (const struct pasted_handle *later = bad + 1; later < handles->items + handles->count; later++)
		if (later->state != OBJECT_UNCHECKED && later->argument->value != bad->argument->value &&
		    later->frame != bad->frame)
			EVIDENCE(triage, finding,
			         "Further in, %s=0x%" PRIx64 " in %s is %s. It was probably read through the bad %s, "
			         "so it is no sign of a damaged %s.",
			         later->argument->name, later->argument->value, frame_name(later), later->note, type,
			         later->type->name);
}

static void blame_heap(struct triage *triage, const struct api *call)
{
	const char *message = triage->report.crash.message;
	bool is_second_destroy = call && call->role == API_DESTROYS && call->arguments[0] && message &&
	                         strstr(message, "double free detected");
	struct finding *finding =
		finding_add(triage, is_second_destroy ? "use-after-free" : "heap-corruption", POSSIBLE, BEARING_CAUSE);

	finding->site = is_second_destroy ? call->name : NULL;
	finding->title =
		is_second_destroy ? SAY(triage, "%s freed a block twice", call->name) : "glibc found its heap damaged";
	finding->summary =
		is_second_destroy
			? SAY(triage,
	                      "glibc aborted on a double free under %s, as it does when an %s is destroyed twice.",
	                      call->name, call->arguments[0])
			: "glibc aborted inside malloc or free. The write or free that did the damage came earlier, "
			  "and is not in this stack.";
}

static bool is_legible(const struct pasted_stack *stack)
{
	const struct pasted_frame *top = &stack->frames.items[stack->fault_frame];

	for (size_t i = stack->fault_frame; i < stack->frames.count && i < stack->fault_frame + LOCK_FRAMES; i++)
		if (!stack->frames.items[i].function && !stack->frames.items[i].module)
			return false;
	/* A stripped program may have rdma-core or DPDK inside it. */
	return !stack->lacks_top && (top->function || (top->module && strstr(top->module, ".so")));
}

static struct finding admit_doubt(struct triage *triage, const struct api *call)
{
	const struct pasted_stack *stack = stack_of(triage);
	struct finding verdict = {.class = "inconclusive", .confidence = POSSIBLE, .site = call ? call->name : NULL};
	const char *event =
		may_have_faulted(triage) && (triage->report.crash.signal || stack->fault_frame) ? "Crash" : "Stopped";

	if (pasted_stack_is_rdma(triage->arena, stack)) {
		verdict.title = SAY(triage, "%s in %s, cause unknown", event, call ? call->name : "RDMA code");
		verdict.summary = SAY(triage,
		                      "The stack is inside RDMA code, and %s. A freed, overwritten or closed object "
		                      "looks like a sound one in a backtrace; a core tells them apart.",
		                      triage->report.chain.count ? "its handles have plausible values"
		                                                 : "it shows no handle's value");
	} else if (triage->pasted->is_certain && is_legible(stack)) {
		verdict.class = "unrelated";
		verdict.title = "No RDMA code in this stack";
		verdict.summary =
			"No frame is in an RDMA library. That is no all-clear: inline verbs such as ibv_poll_cq leave "
			"no frame in optimised code, and code of the program's own can use a freed object.";
	} else {
		verdict.title = "The backtrace says too little";
		verdict.summary = triage->pasted->is_certain ? "Its innermost frames are missing or have no names, so "
		                                               "it does not show whether RDMA was involved."
		                                             : "No stack is in RDMA code, and the text does not say "
		                                               "which thread stopped the process.";
	}
	return verdict;
}

/* Text leaves the class open, so every class that it cannot rule out takes part. */
static void match_known_issues(struct triage *triage)
{
	static const char *const of_bad_memory[] = {"use-after-free", "overwritten",  "foreign-pointer",
	                                            "teardown-race",  "wild-pointer", NULL};
	const struct backtrace *backtrace = triage->pasted->backtrace;
	struct report *report = &triage->report;
	bool is_open = !report->findings.count;
	struct issue_facts facts = {.frames = report->threads.items->frames.items + report->crash.frame,
	                            .frame_count = report->threads.items->frames.count - report->crash.frame,
	                            .conditions_true = backtrace->is_secondary ? CONDITION_SECONDARY_PROCESS : 0,
	                            .dpdk_version = backtrace->dpdk_version,
	                            .rdma_core_version = backtrace->rdma_core_version ? backtrace->rdma_core_version
	                                                                              : rdma_core_version(triage)};

	if (!is_open || may_have_faulted(triage))
		LIST_PUSH(triage->arena, &facts.classes, is_open ? "inconclusive" : report->verdict.class);
	if (may_have_faulted(triage) && !text_equal(report->verdict.class, "null-handle"))
		for (const char *const *class = of_bad_memory; *class; class ++)
			LIST_PUSH(triage->arena, &facts.classes, *class);
	if (is_open && may_have_faulted(triage))
		LIST_PUSH(triage->arena, &facts.classes, "null-handle");
	if (is_open && !(report->crash.signal && may_have_faulted(triage)) && is_waiting_for_lock(stack_of(triage)))
		LIST_PUSH(triage->arena, &facts.classes, "deadlock");

	struct issue_matches matches = known_issues_match(triage->known_issues, &facts);

	EACH (match, &matches) {
		match->note = SAY(triage, "A candidate, by its stack alone. %s", match->note);
		LIST_PUSH(triage->arena, &report->known_issues, *match);
	}
}

static void note_other_stacks(struct triage *triage)
{
	const struct report_thread *first = triage->report.threads.items;
	size_t others = triage->report.threads.count - 1;
	size_t in_calls = 0, in_same_call = 0;

	EACH (thread, &triage->report.threads) {
		in_calls += thread != first && thread->call;
		in_same_call += thread != first && text_equal(thread->call, first->call);
	}
	if (others)
		LIST_PUSH(triage->arena, &triage->report.thread_notes,
		          SAY(triage,
		              "Other stacks in the text: %zu. In an RDMA call: %zu%s. `rdmacore-triage threads` shows "
		              "them.",
		              others, in_calls,
		              in_same_call ? SAY(triage, ", of which %zu in %s too", in_same_call, first->call) : ""));
	EACH (thread, &triage->report.threads) {
		if (thread != first && text_equal(thread->role, "destroys") && !text_equal(thread->call, first->call)) {
			LIST_PUSH(triage->arena, &triage->report.thread_notes,
			          SAY(triage, "One is tearing something down: it is %s.", thread->activity));
			break;
		}
	}
}

void pasted_judge(struct triage *triage)
{
	const struct pasted_stack *stack = stack_of(triage);
	const struct api *call = pasted_call(triage->arena, stack);
	struct pasted_handles handles = pasted_handles(triage->arena, stack);
	const struct pasted_handle *bad = NULL;
	struct report *report = &triage->report;
	bool heap_complained =
		top_mentions(stack, 2 * (size_t)LOCK_FRAMES, (const char *const[]){"malloc_printerr", NULL}) ||
		(report->crash.message && text_equal(report->crash.signal, "SIGABRT"));

	EACH (handle, &handles)
		if (!bad && handle->state != OBJECT_UNCHECKED && may_have_faulted(triage))
			bad = handle;
	describe_handles(triage, &handles, bad);
	if (bad)
		blame_handle(triage, &handles, bad);
	else if (heap_complained)
		blame_heap(triage, call);
	if (!report->findings.count)
		report->verdict = admit_doubt(triage, call);

	struct finding *verdict = report->findings.count ? report->findings.items : &report->verdict;

	if (triage->pasted->is_certain)
		finding_involve(triage, verdict, stack->tid);
	pasted_advise(triage, verdict);
	report->verdict = *verdict;
	note_other_stacks(triage);
	describe_signature(triage);
	match_known_issues(triage);
}
