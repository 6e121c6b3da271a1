/*
 * Follows a process and all that it starts with ptrace, passes every signal on, and stops a process only when one is
 * about to kill it with a core. It also reaps our children, traced or not.
 */
#ifndef CAPTURE_TRACER_H
#define CAPTURE_TRACER_H

#include "capture/snapshot.h"

/* A process that crashed or hung. Without any threads it could not be held, and only its fate is known. */
typedef void incident_handler(void *context, const struct stopped_process *process, const char *name);

struct held_thread {
	int tid;
	int status; /* from waitpid() */
};

struct delivery {
	int sender;
	double time;
};

struct tracer {
	struct arena *arena;
	int root; /* the command */
	incident_handler *handler;
	void *context;

	bool root_ended;
	int root_status;
	bool root_stopped;                 /* by job control */
	struct delivery deliveries[_NSIG]; /* the last of each signal to the root */

	LIST(struct held_thread) held; /* stopped, and not yet dealt with */
	struct pids dying;             /* reported already */
};

double monotonic_seconds(void);
bool signal_dumps_core(int number);

/* False, with errno set, if tracing is not allowed. */
bool tracer_attach(int pid);
/* Deals with what has happened, without waiting for more. */
void tracer_step(struct tracer *tracer);
/* Stops every descendant of ours but `strangers`, reports each as hung, then kills them all. */
void tracer_end_all(struct tracer *tracer, const struct pids *strangers);

#endif
