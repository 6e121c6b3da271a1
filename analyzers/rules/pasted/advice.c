/* How to get from a backtrace to a core. A command takes from the text only what a shell would leave alone. */
#include <ctype.h>
#include <string.h>

#include "analyzers/rules/pasted/pasted.h"
#include "base/text.h"

static const char *program_word(const struct triage *triage)
{
	const char *path = triage->modules->executable ? triage->modules->executable->path : "";

	for (const char *at = path; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("/._+-", *at))
			return "PROGRAM";
	return *path && *path != '-' ? path : "PROGRAM";
}

static bool uses_dpdk(const struct pasted *pasted)
{
	EACH (frame, &pasted->stack->frames)
		if (text_starts_with(frame->function, "rte_") ||
		    text_starts_with(text_file_name(frame->module), "librte_"))
			return true;
	return pasted->backtrace->dpdk_version;
}

void pasted_advise(struct triage *triage, struct finding *verdict)
{
	const struct pasted_stack *stack = triage->pasted->stack;
	const struct pasted_process *process = &stack->process;
	const char *pid = process->pid ? SAY(triage, "%d", process->pid) : "PID";
	const char *program = program_word(triage);
	bool is_dpdk = uses_dpdk(triage->pasted);

	if (stack->form == FORM_COREDUMPCTL)
		ADVICE(triage, verdict,
		       "systemd may still have the core: `coredumpctl dump %s -o core && rdmacore-triage core`.", pid);
	else if (process->has_core)
		ADVICE(triage, verdict,
		       "This stack was read from a core. On that machine, run `rdmacore-triage CORE`, or "
		       "`rdmacore-triage bundle CORE -o crash.bundle` to send it.");
	else if (!process->signal && !stack->fault_frame && stack->form <= FORM_EU_STACK)
		ADVICE(triage, verdict,
		       "If the process still runs or hangs: `%sgcore -o core %s && rdmacore-triage core.%s`.",
		       is_dpdk ? "echo 0x7b > /proc/PID/coredump_filter; " : "", pid, pid);
	if (stack->form == FORM_OPEN_MPI || stack->form == FORM_UCX)
		ADVICE(triage, verdict,
		       "For a core of each rank that crashes, put this after mpirun or srun: "
		       "`rdmacore-triage run -o crashes -- %s ARGUMENTS`.",
		       program);
	else
		ADVICE(triage, verdict, "To capture the next crash: `rdmacore-triage run -o crashes -- %s ARGUMENTS`.",
		       program);
	ADVICE(triage, verdict,
	       "For the kernel's own core, run `ulimit -c unlimited%s` in the shell that starts the program, and "
	       "check with `rdmacore-triage doctor`.%s",
	       is_dpdk ? "; echo 0x7b > /proc/self/coredump_filter" : "",
	       is_dpdk ? " The filter keeps DPDK's hugepages." : "");
}
