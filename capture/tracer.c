#include "capture/tracer.h"

#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* A thread that sleeps uninterruptibly, in a driver or in vfork(), never stops. Its process is dumped without it. */
#define PATIENCE_SECONDS 5
#define PAUSE_MICROSECONDS 1000

double monotonic_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

bool signal_dumps_core(int number)
{
	return number == SIGSEGV || number == SIGBUS || number == SIGABRT || number == SIGILL || number == SIGFPE ||
	       number == SIGTRAP || number == SIGSYS || number == SIGQUIT || number == SIGXCPU || number == SIGXFSZ;
}

bool tracer_attach(int pid)
{
	return !ptrace(PTRACE_SEIZE, pid, NULL, (long)(PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE));
}

static struct held_thread *find_held(const struct tracer *tracer, int tid)
{
	EACH (thread, &tracer->held)
		if (thread->tid == tid)
			return thread;
	return NULL;
}

static void forget(struct tracer *tracer, int tid)
{
	struct held_thread *thread = find_held(tracer, tid);

	if (thread)
		*thread = tracer->held.items[--tracer->held.count];
}

/* The kernel shows a tracer no signal that the program could not have caught, such as seccomp's. */
static void notice_unseen_crash(struct tracer *tracer, const siginfo_t *death)
{
	struct task_status task;

	if ((death->si_code != CLD_KILLED && death->si_code != CLD_DUMPED) || !signal_dumps_core(death->si_status) ||
	    pids_have(&tracer->dying, death->si_pid) || !proc_status(death->si_pid, &task) ||
	    task.process != death->si_pid)
		return;
	tracer->handler(
		tracer->context,
		&(struct stopped_process){.pid = task.process, .signal = &(siginfo_t){.si_signo = death->si_status}},
		task.name);
}

/* Takes in every event that is ready. Threads that stopped stay stopped. */
static void gather(struct tracer *tracer)
{
	siginfo_t event;
	int status;

	while (!waitid(P_ALL, 0, &event, WEXITED | WNOHANG | WNOWAIT | __WALL) && event.si_pid) {
		int tid = event.si_pid;

		notice_unseen_crash(tracer, &event);
		if (waitpid(tid, &status, WNOHANG | __WALL) != tid)
			continue;
		forget(tracer, tid);
		if (WIFSTOPPED(status)) {
			LIST_PUSH(tracer->arena, &tracer->held, (struct held_thread){tid, status});
			continue;
		}
		for (size_t i = 0; i < tracer->dying.count; i++)
			if (tracer->dying.items[i] == tid)
				tracer->dying.items[i] = tracer->dying.items[--tracer->dying.count];
		if (tid == tracer->root && !tracer->root_ended) {
			tracer->root_ended = true;
			tracer->root_status = status;
		}
	}
}

/* Asks the process's running threads to stop. Returns whether there were any. */
static bool interrupt(struct tracer *tracer, int pid)
{
	SCOPED_ARENA struct arena *arena = arena_create();
	struct pids threads = proc_threads(arena, pid);
	struct task_status task;
	bool running = false;

	EACH (tid, &threads)
		if (!find_held(tracer, *tid) && proc_status(*tid, &task) && !task.ended)
			running |= !ptrace(PTRACE_INTERRUPT, *tid, NULL, NULL) || tracer_attach(*tid);
	return running;
}

/* `first` is a thread to put at the front, or 0. */
static struct stopped_process stopped_threads(struct tracer *tracer, struct arena *arena, int pid, int first)
{
	struct pids threads = proc_threads(arena, pid);
	struct stopped_process process = {.pid = pid};

	if (first)
		LIST_PUSH(arena, &process.threads, first);
	EACH (tid, &threads) {
		struct task_status task;

		if (!find_held(tracer, *tid))
			process.missing_threads += proc_status(*tid, &task) && !task.ended;
		else if (*tid != first)
			LIST_PUSH(arena, &process.threads, *tid);
	}
	return process;
}

/* For a fault that is blocked or ignored, the kernel has already restored the default. */
static bool is_fatal(int tid, const siginfo_t *signal, struct task_status *task)
{
	if (!signal_dumps_core(signal->si_signo) || !proc_status(tid, task) ||
	    (task->caught | task->ignored) & SIGNAL_BIT(signal->si_signo))
		return false;
	/* The first process of a pid namespace is immune to all but its own faults. */
	return task->own_process != 1 || signal->si_code > 0;
}

static void report_if_fatal(struct tracer *tracer, int tid, const siginfo_t *signal)
{
	struct task_status task;

	if (!is_fatal(tid, signal, &task) || pids_have(&tracer->dying, task.process))
		return;
	for (double end = monotonic_seconds() + PATIENCE_SECONDS;
	     interrupt(tracer, task.process) && monotonic_seconds() < end; gather(tracer))
		usleep(PAUSE_MICROSECONDS);
	/* Until it stopped, another thread could install a handler or end the process. */
	if (!find_held(tracer, tid) || !is_fatal(tid, signal, &task))
		return;

	SCOPED_ARENA struct arena *arena = arena_create();
	struct stopped_process process = stopped_threads(tracer, arena, task.process, tid);

	process.signal = signal;
	proc_status(process.pid, &task);
	LIST_PUSH(tracer->arena, &tracer->dying, process.pid);
	tracer->handler(tracer->context, &process, task.name);
	/* The others stay stopped until the signal kills them, so that none can exit first with another status. */
	EACH (thread, &process.threads)
		forget(tracer, *thread);
}

static void release(struct tracer *tracer, struct held_thread thread)
{
	int number = WSTOPSIG(thread.status), event = thread.status >> 16;
	bool job_stop = event == PTRACE_EVENT_STOP && number != SIGTRAP;
	struct task_status task;
	siginfo_t signal;

	if (!event && !ptrace(PTRACE_GETSIGINFO, thread.tid, NULL, &signal)) {
		if (thread.tid == tracer->root ||
		    (signal.si_code == SI_USER && proc_status(thread.tid, &task) && task.process == tracer->root))
			tracer->deliveries[number] = (struct delivery){signal.si_pid, monotonic_seconds()};
		report_if_fatal(tracer, thread.tid, &signal);
	}
	if (thread.tid == tracer->root)
		tracer->root_stopped = job_stop;
	forget(tracer, thread.tid);
	ptrace(job_stop ? PTRACE_LISTEN : PTRACE_CONT, thread.tid, NULL, (long)(event ? 0 : number));
}

void tracer_step(struct tracer *tracer)
{
	gather(tracer);
	while (tracer->held.count)
		release(tracer, tracer->held.items[0]);
}

static bool is_alive(struct arena *arena, int pid, struct task_status *task)
{
	return proc_status(pid, task) && (!task->ended || proc_threads(arena, pid).count > 1);
}

/* Returns whether anything was still running. */
static bool interrupt_all(struct tracer *tracer, const struct pids *strangers)
{
	SCOPED_ARENA struct arena *arena = arena_create();
	struct pids all = proc_descendants(arena, getpid(), strangers);
	bool running = false;

	EACH (pid, &all)
		if (!pids_have(&tracer->dying, *pid))
			running |= interrupt(tracer, *pid);
	return running;
}

/* Returns whether anything was still alive. */
static bool kill_all(const struct pids *strangers)
{
	SCOPED_ARENA struct arena *arena = arena_create();
	struct pids all = proc_descendants(arena, getpid(), strangers);
	struct task_status task;
	bool alive = false;

	EACH (pid, &all)
		alive |= is_alive(arena, *pid, &task) && !kill(*pid, SIGKILL);
	return alive;
}

void tracer_end_all(struct tracer *tracer, const struct pids *strangers)
{
	SCOPED_ARENA struct arena *arena = arena_create();
	struct task_status task;

	for (double end = monotonic_seconds() + PATIENCE_SECONDS;
	     interrupt_all(tracer, strangers) && monotonic_seconds() < end; gather(tracer))
		usleep(PAUSE_MICROSECONDS);

	struct pids all = proc_descendants(arena, getpid(), strangers);

	/* Children first, since their parents are mostly waiting for them. */
	for (size_t i = all.count; i-- > 0;) {
		struct stopped_process process = stopped_threads(tracer, arena, all.items[i], 0);

		if (!pids_have(&tracer->dying, process.pid) && is_alive(arena, process.pid, &task))
			tracer->handler(tracer->context, &process, task.name);
	}
	for (double end = monotonic_seconds() + PATIENCE_SECONDS; kill_all(strangers) && monotonic_seconds() < end;
	     gather(tracer))
		usleep(PAUSE_MICROSECONDS);
	gather(tracer);
}
