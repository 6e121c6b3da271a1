/* Whether the binaries of a process would still be at hand after its crash, and could name its functions. */
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/shell.h"
#include "base/text.h"
#include "capture/doctor.h"

#define MOST_NAMED 5

static bool has_debug_file(const struct checkup *checkup, Elf *elf)
{
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
	const char *path = "/usr/lib/debug/.build-id/";

	if (size <= 0 || size > 64)
		return false;
	for (ssize_t i = 0; i < size; i++)
		path = arena_printf(checkup->arena, "%s%02x%s", path, ((const uint8_t *)id)[i], i ? "" : "/");
	return !access(arena_printf(checkup->arena, "/proc/%d/root%s.debug", checkup->pid, path), R_OK);
}

static bool has_symbols(const struct checkup *checkup, const char *path)
{
	const char *reached = arena_printf(checkup->arena, "/proc/%d/root%s", checkup->pid, path);
	struct stat file;
	int descriptor =
		!stat(reached, &file) && S_ISREG(file.st_mode) ? open(reached, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	bool found = false;
	GElf_Shdr header;

	if (descriptor < 0)
		return false;
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);

	for (Elf_Scn *section = NULL; elf && !found && (section = elf_nextscn(elf, section));)
		found = gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB;
	found = found || (elf && has_debug_file(checkup, elf));
	elf_end(elf);
	close(descriptor);
	return found;
}

/* Every provider is mapped in every verbs process, so only the usual one is asked for. */
static bool is_rdma_library(const char *path)
{
	static const char *const prefixes[] = {"libibverbs.",      "librdmacm.",          "libibumad.",
	                                       "libmlx5.",         "librte_eal.",         "librte_ethdev.",
	                                       "librte_net_mlx5.", "librte_common_mlx5.", NULL};

	return text_starts_with_any(text_file_name(path), prefixes);
}

static const char *names_of(struct arena *arena, const struct strings *paths)
{
	const char *names = text_file_name(paths->items[0]);

	for (size_t i = 1; i < paths->count && i < MOST_NAMED; i++)
		names = arena_printf(arena, "%s, %s", names, text_file_name(paths->items[i]));
	return paths->count > MOST_NAMED ? arena_printf(arena, "%s and %zu more", names, paths->count - MOST_NAMED)
	                                 : names;
}

/* Returns false after reporting a binary that is gone. */
static bool find_mapped(struct checkup *checkup, struct strings *wanted)
{
	struct arena *arena = checkup->arena;
	char *program = arena_array(arena, PATH_MAX + 1, 1);

	if (readlink(arena_printf(arena, "/proc/%d/exe", checkup->pid), program, PATH_MAX) < 0)
		*program = '\0';
	EACH (mapping, &checkup->mappings) {
		const char *path = mapping->path, *mark = strstr(path, " (deleted)");

		if (!mapping->executable || mapping->shared || *path != '/' || text_starts_with(path, "/memfd:"))
			continue;
		if (mark) {
			const char *name = text_file_name(arena_strndup(arena, path, (size_t)(mark - path)));

			checkup_add(checkup, "symbols", CHECK_PROBLEM,
			            arena_printf(arena, "sudo cp /proc/%d/map_files/%lx-%lx ./%s", checkup->pid,
			                         mapping->start, mapping->end, shell_quoted(arena, name)),
			            "%s has been deleted or replaced since it was loaded. Keep a copy beside the core.",
			            name);
			return false;
		}
		if ((text_equal(path, program) || is_rdma_library(path)) &&
		    !(wanted->count && text_equal(wanted->items[wanted->count - 1], path)))
			LIST_PUSH(arena, wanted, path);
	}
	return true;
}

void check_symbols(struct checkup *checkup)
{
	struct arena *arena = checkup->arena;
	struct strings wanted = {0}, stripped = {0};

	if (checkup->own_pid)
		wanted = paths_like(arena, "/usr/{lib,lib64,lib/*,local/lib*}/lib{ibverbs,mlx5}.so.1");
	else if (!find_mapped(checkup, &wanted))
		return;
	EACH (path, &wanted)
		if (!has_symbols(checkup, *path))
			LIST_PUSH(arena, &stripped, *path);
	if (!wanted.count)
		checkup_add(checkup, "symbols", CHECK_UNKNOWN, NULL,
		            "No program or RDMA library was found to look at.");
	else if (!stripped.count)
		checkup_add(checkup, "symbols", CHECK_OK, NULL, "There are symbols for %s.", names_of(arena, &wanted));
	else
		checkup_add(checkup, "symbols", CHECK_WARNING,
		            "rdmacore-triage CORE --debuginfod  # or --debug-dir DIR",
		            "No symbols for %s. A verdict needs none, but stacks will name fewer functions.",
		            names_of(arena, &stripped));
}
