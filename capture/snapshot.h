/*
 * Writes the core of a process that we hold stopped with ptrace. It is laid out like the kernel's and holds what
 * FULL_FILTER would, whatever the process's own filter and limit are. Pages of zeros become holes.
 */
#ifndef CAPTURE_SNAPSHOT_H
#define CAPTURE_SNAPSHOT_H

#include <signal.h>

#include "capture/new_file.h"
#include "capture/proc.h"

struct stopped_process {
	int pid;
	struct pids threads;     /* those that stopped, at least one; the one that took the signal comes first */
	size_t missing_threads;  /* those that did not */
	const siginfo_t *signal; /* NULL for a process that has not crashed */
};

bool snapshot_write(const struct stopped_process *process, struct new_file *file, struct error *error);

/* The contents of the PT_NOTE. NULL, with `error` set, if the registers cannot be had. */
char *snapshot_notes(struct arena *arena, const struct stopped_process *process, const struct mappings *mappings,
                     size_t *size, struct error *error);

#endif
