/* Finds a module's DWARF: in its binary, or in a separate file by build id or debug link. Never over the network. */
#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <string.h>

#include "base/text.h"
#include "symbols/module_files.h"

#define MAX_MINI_DEBUG_SIZE (UINT64_C(64) << 20)
#define XZ_MEMORY_LIMIT (UINT64_C(256) << 20)

struct debug_files {
	struct elf_file *separate;
	bool searched;
	Dwarf *dwarf;
	bool opened;
};

const char *build_id_path(struct arena *arena, const char *directory, const char *build_id, const char *suffix)
{
	return arena_printf(arena, "%s/.build-id/%.2s/%s%s", directory, build_id, build_id + 2, suffix);
}

const char *path_beside(struct arena *arena, const char *path, const char *name)
{
	return arena_printf(arena, "%.*s%s", (int)(text_file_name(path) - path), path, name);
}

static struct debug_files *debug_files(struct module *module)
{
	if (!module->files->debug)
		module->files->debug = ARENA_NEW(module->files->dump->arena, struct debug_files);
	return module->files->debug;
}

/* What a debug file must have: the build id, or where there is none, the checksum in the debug link. */
struct identity {
	const char *build_id;
	uint32_t checksum;
};

static struct elf_file *open_matching(struct arena *arena, const char *path, const struct identity *identity)
{
	struct elf_file *file = elf_file_open(arena, path);
	GElf_Shdr header;

	if (!file)
		return NULL;
	if (identity->build_id ? !text_equal(identity->build_id, elf_file_build_id(file))
	                       : identity->checksum != lzma_crc32(file->data, file->size, 0))
		return NULL;
	/* A debug link may name the stripped binary itself. */
	return elf_file_section(file, ".symtab", &header) || elf_file_section(file, ".debug_info", &header) ||
	                       elf_file_section(file, ".debug_str", &header)
	               ? file
	               : NULL;
}

static struct elf_file *open_first(struct modules *modules, const struct strings *paths,
                                   const struct identity *identity)
{
	struct arena *arena = modules->dump->arena;
	struct elf_file *file = NULL;

	EACH (directory, &modules->search.debug_dirs)
		if (!file && identity->build_id)
			file = open_matching(arena, build_id_path(arena, *directory, identity->build_id, ".debug"),
			                     identity);
	EACH (path, paths)
		if (!file)
			file = open_matching(arena, *path, identity);
	return file;
}

static struct elf_file *find_separate(struct modules *modules, struct module *module)
{
	struct arena *arena = modules->dump->arena;
	struct elf_file *binary = module->files->binary;
	struct identity identity = {.build_id = module->build_id};
	Elf *elf = binary ? elf_file_elf(binary) : NULL;
	const char *link = elf ? dwelf_elf_gnu_debuglink(elf, &identity.checksum) : NULL;
	struct strings paths = {0};

	if (!identity.build_id && binary)
		identity.build_id = elf_file_build_id(binary);
	if (!identity.build_id && !link)
		return NULL;
	if (link) {
		LIST_PUSH(arena, &paths, path_beside(arena, binary->path, link));
		LIST_PUSH(arena, &paths, path_beside(arena, binary->path, arena_printf(arena, ".debug/%s", link)));
		LIST_PUSH(arena, &paths, path_beside(arena, modules->dump->path, link));
	} else {
		link = arena_printf(arena, "%s.debug", text_file_name(module->path));
	}
	EACH (directory, &modules->search.debug_dirs) {
		LIST_PUSH(arena, &paths,
		          arena_printf(arena, "%s/%s", *directory, path_beside(arena, module->path, link)));
		LIST_PUSH(arena, &paths, arena_printf(arena, "%s/%s", *directory, link));
		/* An unstripped copy serves as well. */
		LIST_PUSH(arena, &paths, arena_printf(arena, "%s/%s", *directory, text_file_name(module->path)));
	}
	return open_first(modules, &paths, &identity);
}

void module_set_debug_file(struct module *module, struct elf_file *file)
{
	*debug_files(module) = (struct debug_files){.separate = file, .searched = true};
}

struct elf_file *module_debug_file(struct modules *modules, struct module *module)
{
	struct debug_files *debug = debug_files(module);

	if (!debug->searched) {
		debug->searched = true;
		debug->separate = find_separate(modules, module);
	}
	return debug->separate;
}

const char *module_debug_path(struct modules *modules, struct module *module)
{
	const struct elf_file *file = module_debug_file(modules, module);

	return file ? file->path : NULL;
}

struct elf_file *module_mini_debug_file(struct module *module)
{
	struct elf_file *binary = module->files->binary;
	GElf_Shdr header;

	if (!elf_file_section(binary, ".gnu_debugdata", &header))
		return NULL;
	struct bytes packed = elf_file_bytes(binary, header.sh_offset, header.sh_size);
	for (size_t room = 8 * packed.size; room && room <= MAX_MINI_DEBUG_SIZE; room *= 4) {
		uint8_t *data = arena_array(binary->arena, room, 1);
		uint64_t memory_limit = XZ_MEMORY_LIMIT;
		size_t used = 0, size = 0;
		lzma_ret result = lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed.data, &used, packed.size,
		                                            data, &size, room);

		if (result == LZMA_OK)
			return elf_file_from_memory(binary->arena, binary->path, data, size);
		if (result != LZMA_BUF_ERROR)
			break;
	}
	return NULL;
}

static void release_dwarf(void *dwarf)
{
	dwarf_end(dwarf);
}

static Dwarf *open_dwarf(struct elf_file *file)
{
	Dwarf *dwarf = file && elf_file_elf(file) ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;

	if (dwarf)
		arena_defer(file->arena, release_dwarf, dwarf);
	return dwarf;
}

/*
 * dwz moves what several files share into one more. False if that is needed and absent: libdw would then open the
 * recorded path by itself, unchecked.
 */
static bool attach_shared_dwarf(struct modules *modules, const struct elf_file *file, Dwarf *dwarf)
{
	struct arena *arena = modules->dump->arena;
	struct strings paths = {0};
	const char *link;
	const void *id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &id);

	if (size <= 0)
		return true;
	struct identity identity = {.build_id = build_id_format(arena, (struct bytes){id, (size_t)size})};
	const char *under_debug_dir = strstr(link, "/.dwz/");

	if (link[0] == '/' && modules->search.sysroot)
		LIST_PUSH(arena, &paths, arena_printf(arena, "%s%s", modules->search.sysroot, link));
	LIST_PUSH(arena, &paths, link[0] == '/' ? link : path_beside(arena, file->path, link));
	LIST_PUSH(arena, &paths, path_beside(arena, file->path, text_file_name(link)));
	EACH (directory, &modules->search.debug_dirs)
		LIST_PUSH(arena, &paths,
		          arena_printf(arena, "%s/%s", *directory,
		                       under_debug_dir ? under_debug_dir : text_file_name(link)));

	Dwarf *shared = identity.build_id ? open_dwarf(open_first(modules, &paths, &identity)) : NULL;
	if (shared)
		dwarf_setalt(dwarf, shared);
	else
		gap_add(modules->dump->gaps, "missing-debug-file", "Pass --debug-dir with the folder that holds it.",
		        "The debug information in %s was not used, because it needs %s.", file->path, link);
	return shared;
}

static bool has_dwarf(struct elf_file *file)
{
	GElf_Shdr header;

	return elf_file_section(file, ".debug_info", &header) || elf_file_section(file, ".zdebug_info", &header);
}

Dwarf *module_dwarf(struct modules *modules, struct module *module)
{
	struct debug_files *debug = debug_files(module);
	struct elf_file *file = module->files->binary;
	GElf_Shdr header;

	if (debug->opened)
		return debug->dwarf;
	debug->opened = true;
	if (!has_dwarf(file) &&
	    (module_debug_file(modules, module) || !elf_file_section(file, ".debug_frame", &header)))
		file = debug->separate;

	Dwarf *dwarf = open_dwarf(file);
	if (dwarf && attach_shared_dwarf(modules, file, dwarf))
		debug->dwarf = dwarf;
	return debug->dwarf;
}
