/*
 * Which modules the process had loaded. NT_FILE names most of them; the auxiliary vector adds the executable and the
 * vdso, and the loader's link map adds whatever a missing or short NT_FILE left out.
 */
#include <string.h>
#include <sys/param.h>

#include "base/search_limits.h"
#include "base/text.h"
#include "dump/memory.h"
#include "symbols/module_files.h"

#define MAX_MODULES 8192
#define MAX_PATH_LENGTH 4096
#define MAX_VDSO_SIZE (UINT64_C(1) << 20)
#define MAX_DYNAMIC_SIZE 65536

/* The start of struct link_map and the place of its list in struct r_debug, both fixed by the ABI. */
struct link_map_entry {
	uint64_t bias, name, dynamic, next;
};
#define R_DEBUG_MAP_OFFSET 8

/* A module whose file starts at `start`. Its end stays a guess until program headers are found. */
static struct module *module_create(const struct dump *dump, const char *path, uint64_t start, uint64_t end)
{
	struct module *module = ARENA_NEW(dump->arena, struct module);
	struct program_headers headers;

	*module = (struct module){.path = path, .status = MODULE_MISSING, .start = start, .end = end, .bias = start};
	module->files = ARENA_NEW(dump->arena, struct module_files);
	module->files->dump = dump;
	if (program_headers_from_core(dump, start, &headers) && program_headers_bias(&headers, start, &module->bias)) {
		module_set_headers(module, &headers);
		module->files->headers_in_core = true;
		module->build_id =
			build_id_format(dump->arena, module_note_in_core(module, ELF_NOTE_GNU, NT_GNU_BUILD_ID));
	}
	return module;
}

/* Needed whenever a module is added, or its end changes. */
static void update_reach(struct modules *modules)
{
	uint64_t reach = 0;

	EACH (module, &modules->list) {
		reach = MAX(reach, (*module)->end);
		(*module)->files->reach = reach;
	}
}

static bool is_full(const struct modules *modules)
{
	const struct dump *dump = modules->dump;

	if (modules->list.count < MAX_MODULES)
		return false;
	search_limit_note(dump->gaps, PHRASE(dump->arena, "The process has too many libraries to read them all."));
	return true;
}

/* Keeps the list sorted. A module may start in a hole of another, but only in a damaged core in one of its segments. */
static bool insert(struct modules *modules, struct module *module)
{
	if (is_full(modules) || module_at(modules, module->start))
		return false;
	size_t index = modules->list.count;
	LIST_ADD(modules->dump->arena, &modules->list);
	for (; index && modules->list.items[index - 1]->start > module->start; index--)
		modules->list.items[index] = modules->list.items[index - 1];
	modules->list.items[index] = module;
	update_reach(modules);
	return true;
}

/* A program that reads ELF files maps them in one piece; the loader maps each segment by itself. */
static bool was_loaded(const struct module *module, const struct file_mapping *first)
{
	const struct dump *dump = module->files->dump;

	EACH (header, &module->files->headers) {
		uint64_t address = module->bias + header->p_vaddr;
		if (header->p_type != PT_LOAD || !header->p_filesz)
			continue;
		const struct file_mapping *mapping = dump_file_at(dump, address);
		const struct segment *segment = dump_segment_at(dump, address);
		if (!mapping || !text_equal(mapping->path, first->path) ||
		    mapping->offset + (address - mapping->start) != header->p_offset)
			continue;
		if (mapping != first || (header->p_flags & PF_X && segment && segment->executable))
			return true;
	}
	return false;
}

/* The end of the run of mappings of one file. `has_code` says whether any is known to be executable. */
static uint64_t end_of_mappings(const struct dump *dump, const struct file_mapping *first, bool *has_code)
{
	const struct file_mapping *last = first;

	*has_code = false;
	for (const struct file_mapping *mapping = first; mapping < dump->files.items + dump->files.count &&
	                                                 mapping - first < 16 && text_equal(mapping->path, first->path);
	     last = mapping++) {
		const struct segment *segment = dump_segment_at(dump, mapping->start);
		if (segment)
			*has_code |= segment->executable;
		else /* gcore keeps a library's first page, and writes no segment for its code. */
			*has_code |= memory_probe(dump, first->start) == MEMORY_CUT_OFF;
	}
	return last->end;
}

static void add_mapped_files(struct modules *modules)
{
	const struct dump *dump = modules->dump;

	EACH (mapping, &dump->files) {
		bool has_code;
		char magic[SELFMAG];

		if (mapping->offset || module_at(modules, mapping->start) || is_full(modules))
			continue;
		uint64_t end = end_of_mappings(dump, mapping, &has_code);
		bool dumped = memory_ok(memory_read(dump, mapping->start, magic, sizeof(magic)));
		if (dumped ? memcmp(magic, ELFMAG, SELFMAG) != 0 : !has_code)
			continue;
		struct module *module = module_create(dump, mapping->path, mapping->start, end);
		if (module->files->headers_in_core ? was_loaded(module, mapping) : has_code)
			insert(modules, module);
	}
}

static void add_vdso(struct modules *modules)
{
	const struct dump *dump = modules->dump;
	uint64_t start;

	if (!dump_auxv(dump, AT_SYSINFO_EHDR, &start))
		return;
	const struct segment *segment = dump_segment_at(dump, start);
	if (!segment || segment->end - start > MAX_VDSO_SIZE)
		return;
	uint8_t *data = arena_array(dump->arena, segment->end - start, 1);
	size_t size = memory_read_some(dump, start, data, segment->end - start);
	struct module *module = module_create(dump, "[vdso]", start, segment->end);

	module->files->binary = elf_file_from_memory(dump->arena, module->path, data, size);
	module->status = MODULE_OK;
	if (module->files->binary && module->files->headers_in_core)
		insert(modules, module);
}

/* NT_FILE has the real path. The name in memory may be relative, a symbolic link or a script. */
static struct module *add_unlisted(struct modules *modules, uint64_t start, uint64_t inside, const char *name)
{
	const struct dump *dump = modules->dump;
	const struct file_mapping *mapping = dump_file_at(dump, start);
	const struct segment *segment = dump_segment_at(dump, inside);
	uint64_t end = segment ? segment->end : inside + 1;
	bool has_code;
	const char *loaded_as = name;

	if (mapping) {
		name = mapping->path;
		end = end_of_mappings(dump, mapping, &has_code);
	}
	if (!name || !*name || end <= start)
		return NULL;
	struct module *module = module_create(dump, name, start, end);
	module->files->loaded_as = loaded_as;
	return insert(modules, module) ? module : NULL;
}

/* After `ld.so PROGRAM` the kernel describes the loader. Libraries that can also be run, like libc, have a soname. */
static struct module *program_run_by_loader(struct modules *modules)
{
	EACH (module, &modules->list)
		if (program_header_of_type(&(*module)->files->headers, PT_INTERP) &&
		    !strstr(text_file_name((*module)->path), ".so"))
			return *module;
	return NULL;
}

static struct module *find_executable(struct modules *modules)
{
	const struct dump *dump = modules->dump;
	uint64_t headers, entry, address;

	if (!dump_auxv(dump, AT_PHDR, &headers) || !dump_auxv(dump, AT_ENTRY, &entry))
		return program_run_by_loader(modules);

	struct module *module = module_at(modules, entry);
	if (module) {
		bool is_loader = text_starts_with(text_file_name(module->path), "ld-");
		struct module *program = is_loader ? program_run_by_loader(modules) : NULL;
		return program ? program : module;
	}
	const char *name = dump_auxv(dump, AT_EXECFN, &address) ? memory_string(dump, address, MAX_PATH_LENGTH) : NULL;
	if (!name || !*name)
		name = dump->name && *dump->name ? dump->name : "[executable]";
	return add_unlisted(modules, headers & ~(dump->page_size - 1), entry, name);
}

static uint64_t first_link_map_entry(const struct module *executable)
{
	const struct dump *dump = executable->files->dump;
	const Elf64_Phdr *header = program_header_of_type(&executable->files->headers, PT_DYNAMIC);
	uint64_t first = 0;
	Elf64_Dyn entry;

	for (uint64_t offset = 0; header && offset < header->p_filesz && offset < MAX_DYNAMIC_SIZE;
	     offset += sizeof(entry)) {
		if (!memory_ok(memory_read(dump, executable->bias + header->p_vaddr + offset, &entry, sizeof(entry))))
			break;
		if (entry.d_tag == DT_DEBUG && memory_word(dump, entry.d_un.d_ptr + R_DEBUG_MAP_OFFSET, &first))
			break;
	}
	return first;
}

static void add_link_map(struct modules *modules)
{
	const struct dump *dump = modules->dump;
	uint64_t address = first_link_map_entry(modules->executable);
	struct link_map_entry entry;

	for (size_t i = 0; address && i < MAX_MODULES; i++, address = entry.next) {
		if (!memory_ok(memory_read(dump, address, &entry, sizeof(entry))))
			break;

		const char *name = memory_string(dump, entry.name, MAX_PATH_LENGTH);
		struct module *known = module_at(modules, entry.dynamic);

		if (known)
			known->files->loaded_as = name;
		/* The program may have overwritten the list, so an entry must at least be shaped like one. */
		if (known || module_at(modules, entry.bias) || !entry.bias || entry.bias % dump->page_size ||
		    entry.dynamic - entry.bias > UINT32_MAX || memory_probe(dump, entry.dynamic) == MEMORY_UNMAPPED)
			continue;
		/* The vdso is listed too, but has no file. */
		if (dump_file_at(dump, entry.bias) || (name && strchr(name, '/')))
			add_unlisted(modules, entry.bias, entry.dynamic, name);
	}
}

void modules_discover(struct modules *modules, struct elf_file *given_executable)
{
	add_mapped_files(modules);
	modules->executable = find_executable(modules);
	add_vdso(modules);
	modules_search_paths(modules);
	if (modules->executable) {
		modules->executable->is_executable = true;
		module_find_binary(modules, modules->executable, given_executable);
		update_reach(modules);
		add_link_map(modules);
		modules_search_paths(modules);
	}
	EACH (module, &modules->list)
		if (!(*module)->is_executable && !(*module)->files->binary)
			module_find_binary(modules, *module, NULL);
	update_reach(modules);
}
