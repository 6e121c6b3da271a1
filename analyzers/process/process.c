/* Opens the readers of a process, keeps its caches, and answers the few questions that every analyzer asks. */
#include "analyzers/process/process.h"

#include <ctype.h>
#include <gelf.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "dump/memory.h"

#define MAX_VERSION_TEXT 64

struct heap_size {
	bool is_counted;
	bool is_small; /* at most SMALL_HEAP_BLOCKS */
};

struct process *process_create(struct modules *modules, struct layouts *layouts, enum unwind_engine engine)
{
	struct process *process = ARENA_NEW(modules->dump->arena, struct process);

	*process = (struct process){
		.arena = modules->dump->arena,
		.dump = modules->dump,
		.modules = modules,
		.layouts = layouts,
		.heap = heap_create(modules, layouts),
		.unwinder = unwinder_create(modules, engine),
		.code.modules = modules,
	};
	process->fault = fault_find(modules, process->unwinder);
	return process;
}

void *process_cache(struct process *process, const void *key, size_t size)
{
	void *cache = map_get(&process->caches, (uintptr_t)key);

	if (cache)
		return cache;
	cache = arena_array(process->arena, 1, size);
	map_put(process->arena, &process->caches, (uintptr_t)key, cache);
	return cache;
}

struct module *process_libc(struct process *process)
{
	return modules_libc(process->modules);
}

bool is_data_pointer(const struct dump *dump, uint64_t value)
{
	if (value % WORD != 0)
		return false;

	const struct segment *segment = dump_segment_at(dump, value);

	if (segment)
		return segment->writable;
	return memory_probe(dump, value) == MEMORY_NOT_DUMPED;
}

bool heap_is_small(struct process *process)
{
	struct heap_size *size = PROCESS_CACHE(process, struct heap_size);

	if (!size->is_counted) {
		size->is_small = !heap_has_more_blocks_than(process->heap, SMALL_HEAP_BLOCKS);
		size->is_counted = true;
	}
	return size->is_small;
}

/* `names` is the index of the section that holds the sections' names. */
static bool holds_constants(Elf *elf, size_t names, Elf_Scn *section)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header))
		return false;
	return text_equal(elf_strptr(elf, names, header.sh_name), ".rodata");
}

/* NULL if the module or its file is not at hand. */
static const Elf_Data *constants_of(struct module *module)
{
	if (!module)
		return NULL;

	Elf *elf = module_elf(module);
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
		if (!holds_constants(elf, names, section))
			continue;

		const Elf_Data *data = elf_rawdata(section, NULL);

		if (data && data->d_buf)
			return data;
	}
	return NULL;
}

bool module_mentions(struct module *module, const char *text)
{
	const Elf_Data *data = constants_of(module);

	return data && memmem(data->d_buf, data->d_size, text, strlen(text));
}

const char *module_version_after(struct arena *arena, struct module *module, const char *text)
{
	const Elf_Data *data = constants_of(module);

	if (!data)
		return NULL;

	const char *at = data->d_buf;
	const char *end = at + data->d_size;

	while ((at = memmem(at, (size_t)(end - at), text, strlen(text)))) {
		at += strlen(text);
		if (at < end && isdigit((unsigned char)*at))
			return arena_strndup(arena, at, MIN((size_t)(end - at), MAX_VERSION_TEXT));
	}
	return NULL;
}
