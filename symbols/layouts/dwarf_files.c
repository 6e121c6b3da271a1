#include "symbols/layouts/dwarf_files.h"

#include <elfutils/libdwfl.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"

#define NEEDS_DWARF "give a binary that was built with -g and not stripped, or its debug file"

struct opening {
	struct arena *arena;
	struct dwarf_files *files;
	const char *path;
	struct error *error;
};

/* The standard callback would ask debuginfod servers. libdw finds dwz's shared file by itself. */
static int no_separate_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base, const char *file,
                                  const char *link, GElf_Word crc, char **found)
{
	(void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)crc, (void)found;
	return -1;
}

static void end_session(void *dwfl)
{
	dwfl_end(dwfl);
}

static const char *cpu_of(Elf *elf)
{
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    header.e_ident[EI_DATA] != ELFDATA2LSB)
		return NULL;
	return header.e_machine == EM_X86_64 ? "x86-64" : header.e_machine == EM_AARCH64 ? "aarch64" : NULL;
}

static int add_module(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base, void *context)
{
	struct opening *opening = context;
	struct dwarf_files *files = opening->files;
	Dwarf_Addr bias;
	Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);

	(void)data, (void)name, (void)base;
	if (!dwarf)
		return DWARF_CB_OK;

	const char *cpu = cpu_of(dwarf_getelf(dwarf));

	if (!cpu) {
		error_set(opening->error, "give a binary for x86-64 or aarch64", "%s is for an unsupported CPU",
		          opening->path);
		return DWARF_CB_ABORT;
	}
	if (files->cpu && !text_equal(files->cpu, cpu)) {
		error_set(opening->error, "make one pack for each CPU",
		          "%s is for %s, and the files before it are for %s", opening->path, cpu, files->cpu);
		return DWARF_CB_ABORT;
	}

	struct dwarf_reader *reader = ARENA_NEW(opening->arena, struct dwarf_reader);

	*reader = (struct dwarf_reader){.arena = opening->arena, .dwarf = dwarf, .origin = opening->path};
	LIST_PUSH(opening->arena, files, reader);
	files->cpu = cpu;
	return DWARF_CB_OK;
}

/* libdwfl, not libdw alone, because the DWARF of an object file has to be relocated. */
bool dwarf_files_add(struct arena *arena, struct dwarf_files *files, const char *path, struct error *error)
{
	static const Dwfl_Callbacks callbacks = {
		.find_debuginfo = no_separate_debug_file,
		.section_address = dwfl_offline_section_address,
	};
	struct opening opening = {.arena = arena, .files = files, .path = path, .error = error};
	size_t count_before = files->count;
	struct stat status;

	if (stat(path, &status) != 0)
		return error_set(error, "check the path", "cannot read %s: %s", path, strerror(errno));
	if (!S_ISREG(status.st_mode))
		return error_set(error, NEEDS_DWARF, "%s is not a regular file", path);

	Dwfl *dwfl = dwfl_begin(&callbacks);

	arena_defer(arena, end_session, dwfl);
	if (!dwfl || !dwfl_report_offline(dwfl, path, path, -1) || dwfl_report_end(dwfl, NULL, NULL) != 0)
		return error_set(error, NEEDS_DWARF, "cannot read %s: %s", path, dwfl_errmsg(-1));
	if (dwfl_getmodules(dwfl, add_module, &opening, 0) > 0)
		return false;
	return files->count > count_before || error_set(error, NEEDS_DWARF, "%s has no DWARF", path);
}
