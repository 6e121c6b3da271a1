#include "capture/doctor.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/shell.h"
#include "base/text.h"
#include "capture/kernel_cores.h"

#define SET_PATTERN "sudo install -d -m 1777 /var/cores && sudo sysctl -w kernel.core_pattern=/var/cores/core.%e.%p"
#define SIZE_OF_ANY_CORE (UINT64_C(1) << 30)

void checkup_add(struct checkup *checkup, const char *name, enum check_status status, const char *fix,
                 const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	LIST_PUSH(checkup->arena, &checkup->checks,
	          (struct check){name, status, arena_vprintf(checkup->arena, format, arguments), fix});
	va_end(arguments);
}

const char *size_text(const struct checkup *checkup, uint64_t size)
{
	if (size < 10 << 20)
		return arena_printf(checkup->arena, "%" PRIu64 " KiB", size >> 10);
	return arena_printf(checkup->arena, "%" PRIu64 " MiB", size >> 20);
}

/* What these bits of the filter bring into a core. */
static uint64_t size_under(const struct checkup *checkup, unsigned int filter)
{
	uint64_t size = 0;

	EACH (mapping, &checkup->mappings)
		if (mapping_filter_bit(mapping) & filter)
			size += mapping->end - mapping->start;
	return size;
}

/* Untouched private pages are holes, which take no space and do not count against the limit. */
static uint64_t expected_size(const struct checkup *checkup, unsigned int filter)
{
	uint64_t size = size_under(checkup, (filter | FULL_FILTER) & ~FILTER_PRIVATE_MEMORY);

	EACH (mapping, &checkup->mappings)
		if (mapping_filter_bit(mapping) == 1)
			size += mapping->inode ? mapping->end - mapping->start : mapping->written;
	return checkup->has_mappings ? size : SIZE_OF_ANY_CORE;
}

static void check_limit(struct checkup *checkup, const char *pattern, uint64_t size)
{
	const char *limits = proc_read(checkup->arena, checkup->pid, "limits", NULL);
	const char *line = limits ? strstr(limits, "Max core file size") : NULL;
	char soft[32], hard[32];

	if (!line || sscanf(line, "Max core file size %31s %31s", soft, hard) != 2) {
		checkup_add(checkup, "limit", CHECK_UNKNOWN, NULL, "The limit on core size cannot be read.");
		return;
	}

	uint64_t limit = strtoull(soft, NULL, 10);
	bool applies = !*pattern || pattern_is_file(pattern) || limit == 1 || strstr(pattern, "%c");
	bool raisable = text_equal(hard, "unlimited");
	const char *fix = arena_printf(checkup->arena, "%sprlimit --core=unlimited --pid %d", raisable ? "" : "sudo ",
	                               checkup->pid);

	if (checkup->own_pid)
		fix = raisable ? "ulimit -c unlimited" : "sudo prlimit --core=unlimited --pid $$";
	if (applies && limit >= (uint64_t)getpagesize())
		LIST_PUSH(checkup->arena, &checkup->cuts, (struct cut){.size = limit, .needed = size, .fix = fix});
	if (text_equal(soft, "unlimited"))
		checkup_add(checkup, "limit", CHECK_OK, NULL, "Core size is unlimited.");
	else if (!applies)
		checkup_add(checkup, "limit", CHECK_OK, NULL, "The limit on core size does not apply to this handler.");
	else if (limit < (uint64_t)getpagesize())
		checkup_add(checkup, "limit", CHECK_PROBLEM, fix,
		            "The limit on core size is %s bytes, which allows no core.", soft);
	else if (!checkup->has_mappings)
		checkup_add(checkup, "limit", CHECK_WARNING, fix, "Cores are cut off at %s.",
		            size_text(checkup, limit));
	else
		checkup_add(checkup, "limit", limit < size ? CHECK_PROBLEM : CHECK_OK, limit < size ? fix : NULL,
		            "Cores are cut off at %s, and this one needs about %s.", size_text(checkup, limit),
		            size_text(checkup, size));
}

/* The kernel gives root the /proc files of a process that it will not dump as its user. */
static void check_dumpable(struct checkup *checkup, const char *pattern)
{
	struct stat file;

	if (checkup->own_pid || stat(arena_printf(checkup->arena, "/proc/%d/stat", checkup->pid), &file) ||
	    file.st_uid == checkup->task.uid)
		return;
	if (text_equal(proc_setting(checkup->arena, "fs/suid_dumpable"), "2") && (*pattern == '/' || *pattern == '|'))
		checkup_add(checkup, "dumpable", CHECK_UNKNOWN, NULL,
		            "The process changed its credentials, or turned cores off. Only the first leaves a core.");
	else
		checkup_add(checkup, "dumpable", CHECK_PROBLEM,
		            *pattern == '/' || *pattern == '|' ? "sudo sysctl -w fs.suid_dumpable=2"
		                                               : SET_PATTERN " fs.suid_dumpable=2",
		            "The process is not dumpable: it changed its credentials, or turned cores off. Restart it "
		            "after the fix.");
}

/* Returns where the handler keeps its cores, if that is known. */
static const char *check_handler(struct checkup *checkup, const char *pattern, unsigned int filter)
{
	struct arena *arena = checkup->arena;
	const char *words = pattern + strspn(pattern, "|@ "),
		   *program = arena_strndup(arena, words, strcspn(words, " "));
	const char *option = strstr(words, " collect ") ? strstr(words, " -o ") : NULL;

	if (access(program, F_OK)) {
		bool contained = !access("/.dockerenv", F_OK) || !access("/run/.containerenv", F_OK);

		checkup_add(checkup, "pattern", contained ? CHECK_UNKNOWN : CHECK_PROBLEM,
		            contained ? "rdmacore-triage run -o crashes -- COMMAND" : SET_PATTERN,
		            "Cores go to %s, which is not here. A container's cores go to the handler of its host.",
		            program);
		return NULL;
	}
	if (strstr(program, "apport")) {
		checkup_add(checkup, "pattern", CHECK_WARNING, SET_PATTERN,
		            "Cores go to apport, which by default reports only programs from packages.");
		return "/var/crash";
	}
	checkup_add(checkup, "pattern", CHECK_OK, NULL, "Cores go to %s.", program);
	/* A pipe has no holes. */
	check_handler_limits(checkup, pattern, size_under(checkup, filter | FULL_FILTER));
	if (option)
		return arena_strndup(arena, option + 4, strcspn(option + 4, " "));
	return strstr(program, "systemd-coredump") ? "/var/lib/systemd/coredump" : NULL;
}

static bool may_write_in(const struct checkup *checkup, const char *path, const struct stat *folder)
{
	if (checkup->task.uid == geteuid() || !checkup->task.uid)
		return !access(path, W_OK) || checkup->task.uid != geteuid();
	if (folder->st_uid == checkup->task.uid)
		return folder->st_mode & S_IWUSR;
	return folder->st_mode & (folder->st_gid == checkup->task.gid ? S_IWGRP : S_IWOTH);
}

/* Returns a path to the folder that cores go to, if that is known. */
static const char *check_pattern(struct checkup *checkup, const char *pattern, unsigned int filter)
{
	struct arena *arena = checkup->arena;

	if (*pattern && !pattern_is_file(pattern))
		return check_handler(checkup, pattern, filter);

	const char *name = pattern_folder(arena, pattern);
	const char *path = arena_printf(arena, "/proc/%d/%s/%s", checkup->pid, *name == '/' ? "root" : "cwd", name);
	const char *fix = *name == '/' ? arena_printf(arena, "sudo install -d -m 1777 %s", shell_quoted(arena, name))
	                               : SET_PATTERN;
	bool uses_pid = text_equal(proc_setting(arena, "kernel/core_uses_pid"), "1");
	struct statvfs disk;
	struct stat folder;

	if (!*pattern && !uses_pid) {
		checkup_add(checkup, "pattern", CHECK_PROBLEM, SET_PATTERN,
		            "core_pattern is empty, which turns cores off.");
	} else if (!checkup->own_pid && !checkup->has_mappings) {
		checkup_add(checkup, "pattern", CHECK_UNKNOWN,
		            arena_printf(arena, "sudo rdmacore-triage doctor %d", checkup->pid),
		            "core_pattern is '%s'; the process's view of that folder is closed to you.", pattern);
	} else if (stat(path, &folder) || !folder.st_nlink || statvfs(path, &disk)) {
		checkup_add(checkup, "pattern", CHECK_PROBLEM, fix,
		            "core_pattern is '%s', whose folder does not exist.", pattern);
	} else if (disk.f_flag & ST_RDONLY || !may_write_in(checkup, path, &folder)) {
		checkup_add(checkup, "pattern", CHECK_PROBLEM, SET_PATTERN,
		            "core_pattern is '%s', in a folder that user %u cannot write.", pattern, checkup->task.uid);
	} else {
		bool unique = uses_pid || strstr(pattern, "%p") || strstr(pattern, "%P") || strstr(pattern, "%t");

		checkup_add(checkup, "pattern", unique ? CHECK_OK : CHECK_WARNING,
		            unique ? NULL : "sudo sysctl -w kernel.core_uses_pid=1", "Cores are written to '%s'%s%s.",
		            pattern, *name == '/' ? "" : " in the working folder",
		            unique ? "" : ", each over the one before");
		return path;
	}
	return NULL;
}

static bool host_has_hugepages(struct arena *arena)
{
	const char *memory = read_whole_file(arena, "/proc/meminfo", NULL);
	const char *line = memory ? strstr(memory, "\nHugetlb:") : NULL;

	return line && strtoull(line + strlen("\nHugetlb:"), NULL, 10);
}

/* The kernel writes by address, and so hugepages before stacks. A wider filter must wait until the core has room. */
static const char *raise_limits_first(struct checkup *checkup, const char **fix)
{
	const char *caution = "";

	EACH (cut, &checkup->cuts) {
		if (checkup->has_mappings && cut->needed <= cut->size)
			continue;
		*fix = arena_printf(checkup->arena, "%s && %s", cut->fix, *fix);
		caution = arena_printf(checkup->arena,
		                       " Cores are cut off at %s, so a wider filter alone can cost the stacks. Raise "
		                       "that limit first, or use 'rdmacore-triage run'.",
		                       size_text(checkup, cut->size));
	}
	return caution;
}

static void check_filter(struct checkup *checkup, unsigned int filter)
{
	struct arena *arena = checkup->arena;
	const char *fix = arena_printf(arena, "echo %#x >/proc/%s/coredump_filter", filter | FULL_FILTER,
	                               checkup->own_pid ? "self" : arena_printf(arena, "%d", checkup->pid));
	uint64_t huge = size_under(checkup, HUGE_FILTER & ~filter);
	uint64_t shared = size_under(checkup, FILTER_SHARED_FILES & ~filter);
	const char *caution = raise_limits_first(checkup, &fix);
	bool dpdk = false;

	EACH (mapping, &checkup->mappings)
		dpdk |= mapping->shared && text_starts_with(text_file_name(mapping->path), "fbarray_");
	if (BASIC_FILTER & ~filter)
		checkup_add(checkup, "filter", CHECK_PROBLEM, fix,
		            "coredump_filter %#x leaves out anonymous memory or the build ids of the binaries.",
		            filter);
	else if (huge)
		checkup_add(checkup, "filter", CHECK_PROBLEM, fix, "coredump_filter %#x leaves out %s of hugepages.%s",
		            filter, size_text(checkup, huge), caution);
	else if (shared)
		checkup_add(checkup, "filter", dpdk ? CHECK_PROBLEM : CHECK_WARNING, fix,
		            "coredump_filter %#x leaves out %s of shared files%s.%s", filter,
		            size_text(checkup, shared), dpdk ? ", among them DPDK's memory configuration" : "",
		            caution);
	else if (checkup->has_mappings || !(FULL_FILTER & ~filter))
		checkup_add(checkup, "filter", CHECK_OK, NULL,
		            "coredump_filter %#x leaves out no hugepage or shared memory%s.", filter,
		            checkup->has_mappings ? " that the process has now" : "");
	else if (!checkup->own_pid)
		checkup_add(checkup, "filter", CHECK_UNKNOWN,
		            arena_printf(arena, "sudo rdmacore-triage doctor %d", checkup->pid),
		            "coredump_filter is %#x; the process's mappings are closed to you.", filter);
	else
		checkup_add(checkup, "filter", CHECK_WARNING, fix,
		            "coredump_filter %#x leaves out hugepages or shared files, which DPDK needs.%s%s", filter,
		            host_has_hugepages(arena) ? " This host has hugepages." : "", caution);
}

static void check_disk(struct checkup *checkup, const char *folder, uint64_t size)
{
	struct statvfs disk;

	if (!folder || statvfs(folder, &disk)) {
		checkup_add(checkup, "disk", CHECK_UNKNOWN, NULL, "There is no known folder of cores to measure.");
		return;
	}

	uint64_t room = (uint64_t)disk.f_bavail * disk.f_frsize;
	enum check_status lack = checkup->has_mappings || !room ? CHECK_PROBLEM : CHECK_WARNING;

	checkup_add(checkup, "disk", room < size ? lack : CHECK_OK,
	            room < size ? "sudo sysctl -w kernel.core_pattern=/LARGER/DISK/core.%e.%p" : NULL,
	            "%s are free where cores go%s%s.", size_text(checkup, room),
	            checkup->has_mappings ? ", and this one needs about " : "",
	            checkup->has_mappings ? size_text(checkup, size) : "");
}

bool checkup_run(struct arena *arena, int pid, struct checkup *out, struct error *error)
{
	*out = (struct checkup){.arena = arena, .pid = pid ? pid : getpid(), .own_pid = !pid};

	const char *pattern = proc_setting(arena, "kernel/core_pattern");
	const char *filter_text = proc_read(arena, out->pid, "coredump_filter", NULL);

	if (!proc_status(out->pid, &out->task) || !filter_text || !*filter_text)
		return error_set(error, "give the pid of a running program", "there is no process %d with any memory",
		                 out->pid);
	out->has_mappings = pid && proc_mappings(arena, pid, &out->mappings);

	unsigned int filter = (unsigned int)strtoul(filter_text, NULL, 16);
	uint64_t size = expected_size(out, filter);

	check_limit(out, pattern, size);
	check_dumpable(out, pattern);

	const char *folder = check_pattern(out, pattern, filter);

	check_filter(out, filter);
	check_disk(out, folder, size);
	check_symbols(out);
	return true;
}
