#include "analyzers/trace/callers.h"

#include <gelf.h>
#include <sys/param.h>

#include "dump/memory.h"

#define MAX_TEXT ((uint64_t)16 << 20)
#define MAX_CALLERS 128
#define MAX_WRAPPER_BYTES 256
#define STUB_ALIGNMENT 8

struct search {
	struct code *code;
	struct map targets; /* stubs and wrappers */
	struct map seen;
	struct functions found;
	LIST(uint64_t) wrappers;
};

static void note_call(void *context, uint64_t address, uint64_t target)
{
	struct search *search = context;
	struct arena *arena = search->code->modules->dump->arena;
	struct code_range range;

	if (!map_get(&search->targets, target) || search->found.count == MAX_CALLERS ||
	    !function_range_at(search->code->modules, address, &range) || map_get(&search->seen, range.start))
		return;
	map_put(arena, &search->seen, range.start, search);

	const struct function *function = function_at(search->code, range.start);

	if (function)
		LIST_PUSH(arena, &search->found, function);
	if (range.end - range.start <= MAX_WRAPPER_BYTES)
		LIST_PUSH(arena, &search->wrappers, range.start);
}

/* With `wanted`, notes the stubs in the PLT sections; without, the calls in the others. */
static void scan_sections(struct search *search, struct module *module, bool (*wanted)(const char *name))
{
	struct modules *modules = search->code->modules;
	const struct import *import;
	GElf_Shdr header;
	uint64_t slot;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(module_elf(module), section));) {
		Elf_Data *data = gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR)
		                         ? elf_rawdata(section, NULL)
		                         : NULL;

		if (!data || !data->d_buf || !data->d_size)
			continue;

		uint64_t start = header.sh_addr + module->bias;
		bool is_plt = stub_slot(modules->dump,
		                        start + MIN(data->d_size, modules->dump->arch->plt_header_size) % data->d_size,
		                        &slot);

		if (!wanted && !is_plt)
			modules->dump->arch->find_calls(data->d_buf, MIN(data->d_size, MAX_TEXT), start, note_call,
			                                search);
		for (uint64_t at = start; wanted && is_plt && at < start + MIN(data->d_size, MAX_TEXT / 64);
		     at += STUB_ALIGNMENT)
			if (stub_slot(modules->dump, at, &slot) && (import = import_at(modules, slot)) &&
			    wanted(import->name))
				map_put(modules->dump->arena, &search->targets, at, search);
	}
}

struct functions callers_of_imports(struct code *code, struct module *module, bool (*wanted)(const char *name))
{
	struct search search = {.code = code};

	EACH (import, module_imports(code->modules, module))
		if (wanted(import->name))
			map_put(code->modules->dump->arena, &search.targets, import->slot, &search);
	if (search.targets.count == 0 || !module_elf(module))
		return search.found;
	scan_sections(&search, module, wanted);
	scan_sections(&search, module, NULL);
	EACH (wrapper, &search.wrappers)
		map_put(code->modules->dump->arena, &search.targets, *wrapper, &search);
	if (search.wrappers.count)
		scan_sections(&search, module, NULL);
	return search.found;
}
