/*
 * A backtrace or a log, as plain data. Parsing is a pure function of the bytes and the patterns: it opens nothing and
 * keeps no state. NULL and 0 stand for what the text does not say. Strings live in the arena and may hold any bytes but
 * NUL.
 */
#ifndef DUMP_BACKTRACE_BACKTRACE_H
#define DUMP_BACKTRACE_BACKTRACE_H

#include <stdint.h>

#include "base/error.h"
#include "base/list.h"

struct message_patterns;

/* docs/inputs.md states the same. */
#define BACKTRACE_MAX_FRAMES 200000
#define BACKTRACE_MAX_STACKS 20000
#define BACKTRACE_MAX_ARGUMENTS 32
#define BACKTRACE_MAX_FRAME_TEXT 8192

struct pasted_argument {
	const char *name;
	const char *text; /* as printed; NULL when optimised out */
	bool is_entry_value;
	bool is_pointer;
	uint64_t value;
	const char *symbol; /* that gdb says the pointer leads into: "main_arena+96" */
};

struct pasted_frame {
	bool has_pc;
	uint64_t pc;
	const char *function; /* may be mangled */
	const char *module;   /* a path or a file name */
	bool has_offset;
	uint64_t offset; /* in the module */
	const char *file;
	int line;
	bool inlined;
	LIST(struct pasted_argument) arguments;
};

enum backtrace_form {
	FORM_GDB,
	FORM_EU_STACK,
	FORM_COREDUMPCTL,
	FORM_LLDB,
	FORM_WINDBG,
	FORM_NAMES,
	FORM_SANITIZER,
	FORM_VALGRIND,
	FORM_KERNEL,
	FORM_PYTHON,
	FORM_JAVA,
	FORM_GO,
	/* From here on a process prints its own stack, often from a signal handler. */
	FORM_UCX,
	FORM_OPEN_MPI,
	FORM_GLIBC,
	FORM_GLOG,
	FORM_BACKWARD,
	FORM_BOOST,
	FORM_TVM,
	FORM_RUST,
	FORM_CEPH,
	FORM_DPDK,
	FORM_VPP,
	FORM_OVS,
	FORM_TREX,
	FORM_PYTORCH,
};

/* What the text around a stack says about its process. */
struct pasted_process {
	const char *label; /* the log prefix that tells it from others: "[1,3]" */
	int pid;
	const char *executable;
	const char *command;
	int signal;
	bool signal_is_original; /* a handler printed it, so it is not the one with which that handler gave up */
	bool has_address;
	uint64_t address;
	uint64_t pc;         /* that faulted */
	const char *message; /* what glibc said as it aborted */
	bool has_core;       /* the stack was read from one */
};

struct pasted_stack {
	enum backtrace_form form;
	struct pasted_process process;
	int tid;
	bool is_current;                  /* it took the signal, or the debugger had it selected */
	LIST(struct pasted_frame) frames; /* innermost first; never empty in a backtrace */
	size_t fault_frame;               /* those before it are a signal handler's */
	bool lacks_top;
	bool lacks_middle;

	/* For the parser. */
	bool is_numbered;
	bool is_outermost_first;
	bool is_doubtful; /* all of its frames might be prose */
};

struct backtrace {
	LIST_MEMBERS(struct pasted_stack);
	const struct messages *messages;
	const struct sanitizer_report *report; /* or NULL */
	size_t faults_left_out;                /* that the kernel logged, past the limit */
	const char *dpdk_version;
	const char *rdma_core_version;
	bool is_secondary; /* of DPDK */
};

/* NULL, with `error` set, if the bytes are past the limits. `name` is for that message. `patterns` may be NULL. */
const struct backtrace *backtrace_parse(struct arena *arena, const struct message_patterns *patterns, const char *name,
                                        const uint8_t *bytes, size_t size, struct error *error);

/* "gdb", "Open MPI", ... */
const char *backtrace_form_name(enum backtrace_form form);

#endif
