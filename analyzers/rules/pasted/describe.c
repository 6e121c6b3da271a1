/* What a pasted backtrace states, in the form of a report. */
#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "analyzers/rules/pasted/pasted.h"
#include "base/map.h"
#include "base/text.h"
#include "dump/input/input.h"
#include "symbols/names.h"

/* Of the stacks that took a signal, one for each process, the first in RDMA code says most. */
static struct pasted choose_stack(struct arena *arena, const struct backtrace *backtrace)
{
	struct pasted pasted = {.backtrace = backtrace, .stack = backtrace->items};
	int best = -1;

	EACH (stack, backtrace) {
		bool took_signal =
			stack->fault_frame || (stack->is_current && (stack->process.signal || stack->process.has_core));
		bool is_certain = took_signal || (stack->is_current && backtrace->count == 1);
		int rank = 4 * is_certain + 2 * pasted_stack_is_rdma(arena, stack) + (stack->fault_frame != 0);

		if (rank > best) {
			best = rank;
			pasted.stack = stack;
			pasted.is_certain = is_certain;
		}
	}
	return pasted;
}

static struct module *module_called(struct triage *triage, struct map *known, const char *path)
{
	uint64_t key = text_hash(path);
	struct module *module;

	while ((module = map_get(known, key)) && !text_equal(module->path, path))
		key++;
	if (module)
		return module;
	module = ARENA_NEW(triage->arena, struct module);
	*module = (struct module){.path = path, .name = text_file_name(path), .status = MODULE_MISSING};
	map_put(triage->arena, known, key, module);
	LIST_PUSH(triage->arena, &triage->modules->list, module);
	return module;
}

static struct report_frame describe_frame(struct triage *triage, struct map *modules, const struct pasted_frame *frame)
{
	struct report_frame out = {.pc = frame->pc,
	                           .pc_is_unknown = !frame->has_pc,
	                           .offset_is_unknown = !frame->has_offset,
	                           .function = frame->function ? symbol_demangle(triage->arena, frame->function) : NULL,
	                           .module = frame->module ? module_called(triage, modules, frame->module) : NULL,
	                           .file = frame->file,
	                           .line = frame->line,
	                           .inlined = frame->inlined,
	                           .trust = TRUST_PASTED};

	/* Each process of the text has the module at a place of its own. */
	if (out.module && frame->has_offset) {
		struct module *placed = ARENA_NEW(triage->arena, struct module);

		*placed = *out.module;
		placed->bias = frame->pc - frame->offset;
		out.module = placed;
	}
	EACH (argument, &frame->arguments) {
		/* A string's contents are the process's data. */
		triage->report.quotes_process_data |= argument->text && strchr(argument->text, '"');
		LIST_PUSH(triage->arena, &out.arguments,
		          (struct report_argument){argument->name, argument->text, argument->is_entry_value});
	}
	return out;
}

static void describe_stack(struct triage *triage, struct map *modules, const struct pasted_stack *stack)
{
	const struct api *call = pasted_call(triage->arena, stack);
	struct pasted_handles handles = pasted_handles(triage->arena, stack);
	struct report_thread thread = {.tid = stack->tid, .took_no_signal = stack != triage->pasted->stack};

	EACH (frame, &stack->frames)
		LIST_PUSH(triage->arena, &thread.frames, describe_frame(triage, modules, frame));
	if (stack->lacks_top || stack->lacks_middle)
		thread.incomplete = "the text leaves out frames, so these are numbered anew";
	if (call) {
		thread.call = call->name;
		thread.role = api_role_word(call->role);
		thread.activity = SAY(triage, "in %s", call->name);
	}
	if (call && handles.count && text_equal(handles.items->type->name, call->arguments[0])) {
		thread.object_type = handles.items->type->name;
		thread.object_address = handles.items->argument->value;
		thread.activity =
			SAY(triage, "%s on %s 0x%" PRIx64, thread.activity, thread.object_type, thread.object_address);
	}
	if (stack->process.label)
		thread.activity = SAY(triage, "%s%slogged as \"%s\"", call ? thread.activity : "", call ? "; " : "",
		                      stack->process.label);
	LIST_PUSH(triage->arena, &triage->report.threads, thread);
}

static void describe_signal(struct triage *triage)
{
	const struct pasted_stack *stack = triage->pasted->stack;
	const struct pasted_process *process = &stack->process;
	struct report_crash *crash = &triage->report.crash;
	bool is_hidden = stack->fault_frame && process->signal == SIGABRT && !process->signal_is_original;

	*crash = (struct report_crash){.tid = stack->tid, .frame = stack->fault_frame, .message = process->message};
	if (process->signal && !is_hidden && sigabbrev_np(process->signal))
		crash->signal = SAY(triage, "SIG%s", sigabbrev_np(process->signal));
	/* The kernel gives no address for a non-canonical pointer either, and handlers print that as NULL. */
	if (process->has_address && process->address && (process->signal == SIGSEGV || process->signal == SIGBUS)) {
		crash->has_address = true;
		crash->address = process->address;
		crash->description = SAY(triage, "at address 0x%" PRIx64, process->address);
	} else if (process->has_address && process->signal == SIGSEGV) {
		crash->description = "at NULL or at a non-canonical address";
	} else if (is_hidden) {
		crash->description = "which aborted in the handler of a signal that the text does not name";
	} else if (!triage->pasted->is_certain) {
		crash->description = "one of several; the text does not say which stopped the process";
	}
}

static const char *executable_of(struct arena *arena, const struct pasted_stack *stack)
{
	const struct pasted_process *process = &stack->process;

	if (process->executable)
		return process->executable;
	if (process->command)
		return arena_strndup(arena, process->command, strcspn(process->command, " "));
	EACH (frame, &stack->frames)
		if (frame->module && !strstr(frame->module, ".so") && *frame->module != '[')
			return frame->module;
	return NULL;
}

void pasted_describe(struct triage *triage, const struct input *input, const struct backtrace *backtrace)
{
	static const struct arch unknown_cpu;
	struct arena *arena = triage->arena;
	struct pasted *pasted = ARENA_NEW(arena, struct pasted);
	struct dump *dump = ARENA_NEW(arena, struct dump);
	struct report *report = &triage->report;
	struct map modules = {0};

	*pasted = choose_stack(arena, backtrace);
	*dump = (struct dump){.arena = arena,
	                      .gaps = ARENA_NEW(arena, struct gaps),
	                      .input = input,
	                      .path = input->name,
	                      .arch = &unknown_cpu,
	                      .pid = pasted->stack->process.pid};
	dump->gaps->arena = arena;
	triage->pasted = pasted;
	report->dump = triage->dump = dump;
	report->modules = triage->modules = ARENA_NEW(arena, struct modules);
	triage->modules->dump = dump;
	report->command = pasted->stack->process.command;

	const char *executable = executable_of(arena, pasted->stack);

	if (executable) {
		triage->modules->executable = module_called(triage, &modules, executable);
		triage->modules->executable->is_executable = true;
	}
	describe_stack(triage, &modules, pasted->stack);
	EACH (stack, backtrace)
		if (stack != pasted->stack)
			describe_stack(triage, &modules, stack);
	describe_signal(triage);
	if (backtrace->dpdk_version)
		LIST_PUSH(arena, &report->environment, SAY(triage, "DPDK %s", backtrace->dpdk_version));
	if (backtrace->rdma_core_version)
		LIST_PUSH(arena, &report->environment, SAY(triage, "rdma-core %s", backtrace->rdma_core_version));
	gap_add(dump->gaps, "text-only", "Run rdmacore-triage on a core of the crash.",
	        "This is a backtrace as %s prints it. It shows no memory, so no object, heap or lock was checked.",
	        backtrace_form_name(pasted->stack->form));
	if (input->cut_off)
		gap_add(dump->gaps, "truncated", "Copy it again.", "The compressed text ends early.");
}
