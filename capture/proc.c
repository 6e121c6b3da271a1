#include "capture/proc.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

bool pids_have(const struct pids *pids, int pid)
{
	EACH (each, pids)
		if (*each == pid)
			return true;
	return false;
}

char *read_whole_file(struct arena *arena, const char *path, size_t *size)
{
	FILE *file = fopen(path, "re");
	size_t used = 0;
	char *bytes = NULL;

	if (!file)
		return NULL;
	for (size_t room = 4096; !bytes || !(feof(file) || ferror(file)); room *= 4) {
		char *larger = arena_array(arena, room + 1, 1);

		bytes = bytes ? memcpy(larger, bytes, used) : larger;
		used += fread(bytes + used, 1, room - used, file);
	}

	int failure = ferror(file) ? errno : 0;

	fclose(file);
	if (size)
		*size = used;
	errno = failure;
	return failure ? NULL : bytes;
}

struct strings paths_like(struct arena *arena, const char *pattern)
{
	struct strings paths = {0};
	glob_t found = {0};

	glob(pattern, GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		LIST_PUSH(arena, &paths, arena_strdup(arena, found.gl_pathv[i]));
	globfree(&found);
	return paths;
}

char *proc_read(struct arena *arena, int pid, const char *name, size_t *size)
{
	return read_whole_file(arena, arena_printf(arena, "/proc/%d/%s", pid, name), size);
}

const char *proc_setting(struct arena *arena, const char *name)
{
	char *text = read_whole_file(arena, arena_printf(arena, "/proc/sys/%s", name), NULL);

	return text ? strsep(&text, "\n") : "";
}

static void close_descriptor(void *descriptor)
{
	close(*(int *)descriptor);
}

void close_with_arena(struct arena *arena, int descriptor)
{
	int *kept = ARENA_NEW(arena, int);

	*kept = descriptor;
	arena_defer(arena, close_descriptor, kept);
}

int open_in_arena(struct arena *arena, const char *path, int flags)
{
	int descriptor = open(path, flags | O_CLOEXEC);

	if (descriptor >= 0)
		close_with_arena(arena, descriptor);
	return descriptor;
}

const char *proc_hold(struct arena *arena, int pid, const char *name, int flags)
{
	int descriptor = open_in_arena(arena, arena_printf(arena, "/proc/%d/%s", pid, name), flags);

	return descriptor < 0 ? NULL : arena_printf(arena, "/proc/self/fd/%d", descriptor);
}

/* The last number in the line that starts with `label`. Of the ids in nested namespaces, that is the innermost. */
static uint64_t last_number(const char *status, const char *label, int base)
{
	const char *line = strstr(status, label);
	const char *tab = line ? memrchr(line, '\t', 1 + strcspn(line + 1, "\n")) : NULL;

	return tab ? strtoull(tab, NULL, base) : 0;
}

bool proc_status(int tid, struct task_status *out)
{
	SCOPED_ARENA struct arena *arena = arena_create();
	const char *status = proc_read(arena, tid, "status", NULL);

	if (!status || !text_starts_with(status, "Name:\t"))
		return false;
	*out = (struct task_status){
		.ended = strstr(status, "\nState:\tZ") || strstr(status, "\nState:\tX"),
		.is_uninterruptible = strstr(status, "\nState:\tD"),
		.tracer = (int)last_number(status, "\nTracerPid:", 10),
		.process = (int)last_number(status, "\nTgid:", 10),
		.parent = (int)last_number(status, "\nPPid:", 10),
		.uid = (unsigned int)last_number(status, "\nUid:", 10),
		.gid = (unsigned int)last_number(status, "\nGid:", 10),
		.own_tid = (int)last_number(status, "\nNSpid:", 10),
		.own_process = (int)last_number(status, "\nNStgid:", 10),
		.own_group = (int)last_number(status, "\nNSpgid:", 10),
		.own_session = (int)last_number(status, "\nNSsid:", 10),
		.pending = last_number(status, "\nShdPnd:", 16),
		.blocked = last_number(status, "\nSigBlk:", 16),
		.ignored = last_number(status, "\nSigIgn:", 16),
		.caught = last_number(status, "\nSigCgt:", 16),
	};
	if (!out->own_tid) {
		out->own_tid = tid;
		out->own_process = out->process;
	}
	status += strlen("Name:\t");
	snprintf(out->name, sizeof(out->name), "%.*s", (int)strcspn(status, "\n"), status);
	return true;
}

static struct pids numbered_entries(struct arena *arena, const char *path)
{
	struct pids pids = {0};
	DIR *folder = opendir(path);

	if (!folder)
		return pids;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (isdigit((unsigned char)entry->d_name[0]))
			LIST_PUSH(arena, &pids, atoi(entry->d_name));
	closedir(folder);
	return pids;
}

struct pids proc_threads(struct arena *arena, int pid)
{
	return numbered_entries(arena, arena_printf(arena, "/proc/%d/task", pid));
}

int proc_living_thread(int pid)
{
	SCOPED_ARENA struct arena *arena = arena_create();
	struct pids threads = proc_threads(arena, pid);
	struct task_status task;

	EACH (tid, &threads)
		if (proc_status(*tid, &task) && !task.ended)
			return *tid;
	return pid;
}

struct pids proc_descriptors(struct arena *arena, int pid)
{
	return numbered_entries(arena, arena_printf(arena, "/proc/%d/fd", pid));
}

struct strings proc_strings(struct arena *arena, int pid, const char *name)
{
	struct strings strings = {0};
	size_t size = 0;
	const char *bytes = proc_read(arena, pid, name, &size);

	for (size_t at = 0; bytes && at < size; at += strlen(bytes + at) + 1)
		LIST_PUSH(arena, &strings, bytes + at);
	return strings;
}

struct pids proc_descendants(struct arena *arena, int pid, const struct pids *except)
{
	struct pids all = numbered_entries(arena, "/proc"), found = {0};
	int *parents = arena_array(arena, all.count + 1, sizeof(int));
	struct task_status status;

	for (size_t i = 0; i < all.count; i++)
		if (!pids_have(except, all.items[i]) && proc_status(all.items[i], &status))
			parents[i] = status.parent;
	for (size_t visited = 0;; pid = found.items[visited++]) {
		for (size_t i = 0; i < all.count; i++) {
			if (parents[i] == pid) {
				parents[i] = 0;
				LIST_PUSH(arena, &found, all.items[i]);
			}
		}
		if (visited == found.count)
			return found;
	}
}

static bool parse_mapping(const char *line, struct mapping *out)
{
	char access[5];
	int path = 0;

	*out = (struct mapping){0};
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &out->start, &out->end, access,
	           &out->offset, &out->inode, &path) != 5)
		return false;
	out->path = line + path;
	out->readable = strchr(access, 'r');
	out->writable = strchr(access, 'w');
	out->executable = strchr(access, 'x');
	return true;
}

static void parse_detail(const char *line, struct mapping *mapping)
{
	if (text_starts_with(line, "Anonymous:") || text_starts_with(line, "Swap:")) {
		mapping->written += strtoull(line + strcspn(line, " "), NULL, 10) << 10;
	} else if (text_starts_with(line, "KernelPageSize:")) {
		mapping->page_size = strtoull(line + strcspn(line, " "), NULL, 10) << 10;
	} else if (text_starts_with(line, "VmFlags:")) {
		mapping->shared = strstr(line, " sh");
		mapping->huge = strstr(line, " ht");
		mapping->io = strstr(line, " io") || strstr(line, " pf");
		mapping->excluded = mapping->io || strstr(line, " dd");
	}
}

/* CUDA's managed memory looks like any shared file, but reading it moves its pages off the GPU. DAX has terabytes. */
static bool is_of_device(struct arena *arena, int pid, const struct mapping *mapping)
{
	struct statx file;

	if (!mapping->shared || mapping->path[0] != '/')
		return false;
	if (statx(AT_FDCWD, arena_printf(arena, "/proc/%d/root%s", pid, mapping->path), AT_STATX_DONT_SYNC, STATX_TYPE,
	          &file))
		return false;
	return S_ISCHR(file.stx_mode) || file.stx_attributes & STATX_ATTR_DAX;
}

bool proc_mappings(struct arena *arena, int pid, struct mappings *out)
{
	char *text = proc_read(arena, pid, "smaps", NULL);
	struct mapping mapping;

	*out = (struct mappings){0};
	if (!text)
		return false;
	for (const char *line; (line = strsep(&text, "\n"));) {
		if (parse_mapping(line, &mapping))
			LIST_PUSH(arena, out, mapping);
		else if (out->count)
			parse_detail(line, &out->items[out->count - 1]);
	}
	EACH (each, out)
		each->device = is_of_device(arena, pid, each);
	return true;
}

/* The bits are those of core(5). A shared file that has lost its name counts as anonymous. */
unsigned int mapping_filter_bit(const struct mapping *mapping)
{
	if (mapping->excluded || mapping->device)
		return 0;
	if (mapping->huge)
		return mapping->shared ? FILTER_SHARED_HUGE : FILTER_PRIVATE_HUGE;
	if (mapping->shared && (mapping->path[0] != '/' || strstr(mapping->path, " (deleted)")))
		return FILTER_SHARED_MEMORY;
	if (mapping->shared)
		return FILTER_SHARED_FILES;
	if (mapping->written)
		return FILTER_PRIVATE_MEMORY;
	return mapping->inode ? FILTER_PRIVATE_FILES : 0;
}
