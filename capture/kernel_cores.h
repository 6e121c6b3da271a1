/* Where the kernel puts cores, according to core_pattern, and which have appeared there. They are only read. */
#ifndef CAPTURE_KERNEL_CORES_H
#define CAPTURE_KERNEL_CORES_H

#include <time.h>

#include "base/error.h"
#include "base/list.h"

/* Whether a core_pattern names a file, and not a program or a socket. */
bool pattern_is_file(const char *pattern);
/* The part of a file pattern's folder that is the same for every crash; "." for the process's working folder. */
const char *pattern_folder(struct arena *arena, const char *pattern);

struct core_watch {
	const char *pattern;
	struct timespec since;
};

struct kernel_core {
	const char *path;
	const char *name; /* of the process */
	int pid;
};

struct kernel_cores {
	LIST_MEMBERS(struct kernel_core);
};

/* False, with `error` set, if the kernel would write no core file for a child of ours. */
bool core_watch_start(struct arena *arena, struct core_watch *out, struct error *error);
/* Our user's new cores: beneath the working folder, or from our session where the pattern is an absolute path. */
struct kernel_cores core_watch_finish(struct arena *arena, const struct core_watch *watch);

#endif
