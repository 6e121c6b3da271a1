/* Would a crash leave a usable core? Everything is only read; each point comes with the command that fixes it. */
#ifndef CAPTURE_DOCTOR_H
#define CAPTURE_DOCTOR_H

#include "base/error.h"
#include "capture/proc.h"

enum check_status {
	CHECK_OK,
	CHECK_WARNING, /* the core would say less than it could */
	CHECK_UNKNOWN,
	CHECK_PROBLEM, /* there would be no core, or it would lack what a verdict needs */
};

struct check {
	const char *name;
	enum check_status status;
	const char *message;
	const char *fix; /* a shell command, or NULL */
};

/* A limit at which cores are cut off. */
struct cut {
	uint64_t size;
	uint64_t needed; /* by this process under FULL_FILTER, as that limit counts */
	const char *fix;
};

struct checkup {
	struct arena *arena;
	int pid;      /* whose settings are read: our own stand for those of any program started from here */
	bool own_pid; /* no process was named */
	struct task_status task;
	struct mappings mappings;
	bool has_mappings;
	LIST(struct cut) cuts;
	LIST(struct check) checks;
};

/* `pid` may be 0. False, with `error` set, if there is no such process. */
bool checkup_run(struct arena *arena, int pid, struct checkup *out, struct error *error);

/* For the files that hold the checks. */
void checkup_add(struct checkup *checkup, const char *name, enum check_status status, const char *fix,
                 const char *format, ...) __attribute__((format(printf, 5, 6)));
const char *size_text(const struct checkup *checkup, uint64_t size);
void check_handler_limits(struct checkup *checkup, const char *pattern, uint64_t size);
void check_symbols(struct checkup *checkup);

#endif
