/* What /proc says about a living process or thread. It may end at any moment, so every answer can be empty. */
#ifndef CAPTURE_PROC_H
#define CAPTURE_PROC_H

#include <stdbool.h>
#include <stdint.h>

#include "base/list.h"

/* The bits of coredump_filter. */
#define FILTER_PRIVATE_MEMORY 0x1U
#define FILTER_SHARED_MEMORY 0x2U
#define FILTER_PRIVATE_FILES 0x4U
#define FILTER_SHARED_FILES 0x8U
#define FILTER_ELF_HEADERS 0x10U
#define FILTER_PRIVATE_HUGE 0x20U
#define FILTER_SHARED_HUGE 0x40U
#define BASIC_FILTER (FILTER_PRIVATE_MEMORY | FILTER_SHARED_MEMORY | FILTER_ELF_HEADERS)
#define HUGE_FILTER (FILTER_PRIVATE_HUGE | FILTER_SHARED_HUGE)
/* 0x7b, which adds shared files and shared hugepages to the default. DPDK needs both. */
#define FULL_FILTER (BASIC_FILTER | FILTER_SHARED_FILES | HUGE_FILTER)

struct pids {
	LIST_MEMBERS(int);
};

bool pids_have(const struct pids *pids, int pid);

/* All of a small file, terminated; NULL, with errno set, if it cannot be read. `size` may be NULL. */
char *read_whole_file(struct arena *arena, const char *path, size_t *size);
/* The pattern is a shell's, with braces. */
struct strings paths_like(struct arena *arena, const char *pattern);
char *proc_read(struct arena *arena, int pid, const char *name, size_t *size);
/* The first line of /proc/sys/NAME, or "". */
const char *proc_setting(struct arena *arena, const char *name);

/* A path to /proc/PID/NAME that outlasts the process and lasts as long as the arena, or NULL. */
const char *proc_hold(struct arena *arena, int pid, const char *name, int flags);
void close_with_arena(struct arena *arena, int descriptor);
/* open(), for a descriptor that is closed with the arena. */
int open_in_arena(struct arena *arena, const char *path, int flags);

struct task_status {
	char name[16];
	bool ended; /* a zombie */
	bool is_uninterruptible;
	int tracer;
	int process;
	int parent;
	unsigned int uid, gid;
	/* As the task itself sees them, in its own pid namespace. These are the ids that its memory holds. */
	int own_tid, own_process, own_group, own_session;
	uint64_t pending, blocked, ignored, caught; /* SIGNAL_BITs; `pending` is for the whole process */
};
#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

bool proc_status(int tid, struct task_status *out);
struct pids proc_threads(struct arena *arena, int pid);
/* The first thread may have ended, and then has no memory and no files. `pid` itself if no other lives. */
int proc_living_thread(int pid);
struct pids proc_descriptors(struct arena *arena, int pid);
/* The strings of /proc/PID/cmdline or environ. */
struct strings proc_strings(struct arena *arena, int pid, const char *name);
/* Parents come before their children. Those in `except` are left out with all that is beneath them. */
struct pids proc_descendants(struct arena *arena, int pid, const struct pids *except);

struct mapping {
	uint64_t start, end, offset, inode;
	uint64_t written; /* bytes in pages of its own, in memory or in swap */
	uint64_t page_size;
	const char *path; /* "" or "[heap]" without a file; may end in " (deleted)" */
	bool readable, writable, executable;
	bool shared;
	bool huge;     /* hugetlb */
	bool excluded; /* device memory, or MADV_DONTDUMP */
	bool io;       /* device memory by the kernel's own marks */
	bool device;   /* of a character device or of persistent memory, which the kernel need not have marked */
};

struct mappings {
	LIST_MEMBERS(struct mapping);
};

/* False, with errno set, if they cannot be read. */
bool proc_mappings(struct arena *arena, int pid, struct mappings *out);
/* The bit of coredump_filter that decides about the mapping as a whole; 0 if it does not belong in a core. */
unsigned int mapping_filter_bit(const struct mapping *mapping);

#endif
