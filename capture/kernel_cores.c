#include "capture/kernel_cores.h"

#include <fnmatch.h>
#include <fts.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/proc.h"
#include "dump/dump.h"

bool pattern_is_file(const char *pattern)
{
	return *pattern && *pattern != '|' && *pattern != '@';
}

const char *pattern_folder(struct arena *arena, const char *pattern)
{
	const char *slash = memrchr(pattern, '/', strcspn(pattern, "%"));

	return slash ? arena_strndup(arena, pattern, (size_t)(slash - pattern) + (slash == pattern)) : ".";
}

bool core_watch_start(struct arena *arena, struct core_watch *out, struct error *error)
{
	struct rlimit limit;

	out->pattern = proc_setting(arena, "kernel/core_pattern");
	/* The clock that files are stamped by. */
	clock_gettime(CLOCK_REALTIME_COARSE, &out->since);
	if (!pattern_is_file(out->pattern))
		return error_set(error, "leave out --capture kernel", "core_pattern is '%s', which writes no file",
		                 out->pattern);
	if (!getrlimit(RLIMIT_CORE, &limit) && limit.rlim_max < (rlim_t)getpagesize())
		return error_set(error, "raise it (docker run --ulimit core=-1), or leave out --capture kernel",
		                 "the hard limit on core size allows no core");
	if (*out->pattern == '/' && access(pattern_folder(arena, out->pattern), R_OK | W_OK))
		return error_set(error, "make that folder, or leave out --capture kernel",
		                 "core_pattern is '%s', whose folder is missing or closed to you", out->pattern);
	return true;
}

/* The last star is for core_uses_pid. */
static const char *name_wildcard(struct arena *arena, const char *pattern)
{
	const char *wildcard = "";

	for (const char *letter = text_file_name(pattern); *letter; letter++) {
		if (*letter == '%' && letter[1]) {
			wildcard = arena_printf(arena, "%s*", wildcard);
			letter++;
		} else {
			wildcard = arena_printf(arena, "%s\\%c", wildcard, *letter);
		}
	}
	return arena_printf(arena, "%s*", wildcard);
}

static bool is_ours_and_new(const struct core_watch *watch, const char *path)
{
	struct stat file;

	if (lstat(path, &file) || !S_ISREG(file.st_mode) || (geteuid() && file.st_uid != geteuid()))
		return false;
	return file.st_mtim.tv_sec != watch->since.tv_sec ? file.st_mtim.tv_sec > watch->since.tv_sec
	                                                  : file.st_mtim.tv_nsec >= watch->since.tv_nsec;
}

static void consider(struct arena *arena, const struct core_watch *watch, const char *path, struct kernel_cores *cores)
{
	SCOPED_ARENA struct arena *scratch = arena_create();
	struct error error;
	const struct dump *dump = dump_open(scratch, path, &error);

	/* A core without a signal is a snapshot, perhaps our own. */
	if (!dump || dump->from_debugger || (dump->threads.count && !dump->threads.items[0].signal.number) ||
	    (*watch->pattern == '/' && dump->session != getsid(0)))
		return;
	LIST_PUSH(arena, cores,
	          (struct kernel_core){arena_strdup(arena, path), arena_strdup(arena, dump->name ? dump->name : ""),
	                               dump->pid});
}

struct kernel_cores core_watch_finish(struct arena *arena, const struct core_watch *watch)
{
	struct kernel_cores cores = {0};
	const char *wildcard = name_wildcard(arena, watch->pattern);
	char *roots[] = {arena_strdup(arena, *watch->pattern == '/' ? pattern_folder(arena, watch->pattern) : "."),
	                 NULL};
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);

	if (!walk)
		return cores;
	for (const FTSENT *entry; (entry = fts_read(walk));)
		if (!fnmatch(wildcard, entry->fts_name, 0) && is_ours_and_new(watch, entry->fts_path))
			consider(arena, watch, entry->fts_path, &cores);
	fts_close(walk);
	return cores;
}
