/* Is this a DPDK process, of which version and type, and where is EAL's memory? */
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "analyzers/objects/contexts.h"
#include "analyzers/objects/dpdk/internal.h"
#include "base/ranges.h"
#include "base/text.h"
#include "base/version.h"
#include "dump/memory.h"

/* Libraries are linked after the program's own code, so DPDK's variables are at the end of .data and of .bss. */
#define SCAN_REACH ((uint64_t)16 << 20)
#define SCAN_WORDS 4096
#define MAX_POINTERS ((size_t)1 << 19)
#define LOWEST_POINTER 0x10000
#define MAX_TEXT 1024
#define VERSION_PREFIX "DPDK "
#define EAL_MESSAGE "Cannot init memzone"
#define DIGITS "0123456789"

const char *text_at(struct objects *objects, uint64_t address)
{
	uint64_t first;

	if (!memory_number(objects->dump, address, 1, &first) || !isprint((int)first))
		return NULL;

	const char *text = memory_string(objects->dump, address, MAX_TEXT);

	for (const char *at = text; at && *at; at++)
		if (!isprint((unsigned char)*at))
			return NULL;
	return text;
}

/* rte_version() formats into a static buffer, and EAL calls it as it starts. */
static void note_version(struct objects *objects, struct globals *globals, uint64_t address)
{
	const char *text = text_at(objects, address);
	struct version version;

	if (text && version_parse(text + strlen(VERSION_PREFIX), &version) && version.count == VERSION_MAX_PARTS &&
	    !strchr(version.suffix, ' '))
		globals->version = text + strlen(VERSION_PREFIX);
}

static void scan(struct objects *objects, struct globals *globals, uint64_t start, uint64_t end)
{
	uint64_t words[SCAN_WORDS];

	for (uint64_t at = start; at < end && at >= start; at += sizeof(words)) {
		size_t count = memory_read_some(objects->dump, at, words, MIN(sizeof(words), end - at)) / WORD;

		for (size_t i = 0; i < count; i++) {
			if (words[i] < LOWEST_POINTER)
				continue;
			if (memcmp(&words[i], VERSION_PREFIX, strlen(VERSION_PREFIX)) == 0)
				note_version(objects, globals, at + i * WORD);
			else if (globals->pointers.count < MAX_POINTERS && dump_segment_at(objects->dump, words[i]))
				LIST_PUSH(objects->arena, &globals->pointers, (struct word){at + i * WORD, words[i]});
		}
	}
}

const struct globals *globals_of(struct objects *objects, struct module *module)
{
	struct dpdk_state *state = objects->dpdk->state;
	struct globals *globals = map_get(&state->globals, (uintptr_t)module);
	uint64_t budget = 4 * SCAN_REACH;

	if (globals)
		return globals;
	globals = ARENA_NEW(objects->arena, struct globals);
	map_put(objects->arena, &state->globals, (uintptr_t)module, globals);
	EACH (segment, &objects->dump->segments) {
		if (!module || !segment->writable || segment->end <= module->start || segment->start >= module->end)
			continue;

		uint64_t end = MIN(segment->end, module->end) / WORD * WORD;
		uint64_t size = MIN(end - MIN(end, segment->start), MIN(budget, SCAN_REACH));

		scan(objects, globals, end - size, end);
		budget -= size;
	}
	return globals;
}

/* "rtemap_12", under any --file-prefix. */
static bool is_page_file(const char *name)
{
	const char *number = strrchr(name, '_');

	return number && number - name >= 3 && text_starts_with(number - 3, "map_") && number[1] &&
	       number[1 + strspn(number + 1, DIGITS)] == '\0';
}

static void find_memory(struct objects *objects, struct dpdk *dpdk)
{
	EACH (file, &objects->dump->files) {
		const char *name = text_file_name(file->path);
		struct dpdk_mapping *last = dpdk->memory.count ? &dpdk->memory.items[dpdk->memory.count - 1] : NULL;
		struct dpdk_mapping mapping = {file->start, file->end, file->path, is_page_file(name),
		                               memory_probe(objects->dump, file->start) == MEMORY_DUMPED};

		if (!mapping.is_shared && !text_starts_with(name, "memfd:seg_") && !text_equal(name, "memfd:nohuge"))
			continue;
		if (last && last->end == mapping.start && last->is_shared == mapping.is_shared &&
		    last->is_dumped == mapping.is_dumped)
			last->end = mapping.end;
		else
			LIST_PUSH(objects->arena, &dpdk->memory, mapping);
	}
}

/* A secondary keeps a copy of each list of pages, named with its pid: fbarray_memseg-2048k-0-0_1234. */
static void find_process_type(struct objects *objects, struct dpdk *dpdk)
{
	const char *list = NULL;

	EACH (file, &objects->dump->files) {
		const char *name = text_file_name(file->path);

		if (!text_starts_with(name, "fbarray_") || dpdk->process_type == DPDK_SECONDARY)
			continue;
		list = file->path;
		dpdk->process_type = DPDK_PRIMARY;
		if (strchr(name + strlen("fbarray_"), '_')) {
			dpdk->process_type = DPDK_SECONDARY;
			dpdk->type_evidence =
				arena_printf(objects->arena, "it maps %s, which only a secondary makes", name);
		}
	}
	EACH (file, &objects->dump->files)
		if (list && !dpdk->config && text_equal(text_file_name(file->path), "config") &&
		    strncmp(file->path, list, (size_t)(text_file_name(list) - list)) == 0)
			dpdk->config = file;
	/* Memory that has no name cannot be attached to. */
	if (!list && dpdk->memory.count && !dpdk->memory.items[0].is_shared)
		dpdk->process_type = DPDK_PRIMARY;
}

static void take_type_from_arguments(struct dpdk *dpdk)
{
	EACH (argument, &dpdk->eal_arguments) {
		const char *value = text_starts_with(*argument, "--proc-type=") ? strchr(*argument, '=') + 1 : NULL;

		if (argument > dpdk->eal_arguments.items && text_equal(argument[-1], "--proc-type"))
			value = *argument;
		if (value && strcasecmp(value, "secondary") == 0)
			dpdk->process_type = DPDK_SECONDARY;
		else if (value && strcasecmp(value, "primary") == 0)
			dpdk->process_type = DPDK_PRIMARY;
	}
	dpdk->type_evidence = "its EAL arguments say so";
}

/* EAL's alarms need timerfd_create(). The test spares other programs a search through their strings. */
static bool holds_eal(struct objects *objects, struct module *module)
{
	const struct imports *imports = module_imports(objects->modules, module);
	bool may = imports->count == 0 && module->is_executable;

	EACH (import, imports)
		may = may || text_equal(import->name, "timerfd_create");
	return may && module_mentions(module, EAL_MESSAGE);
}

static struct module *find_eal(struct objects *objects, bool has_files)
{
	struct module *module = module_named(objects->modules, "librte_eal");

	if (module)
		return module;
	if (objects->modules->executable && holds_eal(objects, objects->modules->executable))
		return objects->modules->executable;
	/* Linked into a plugin. */
	for (size_t i = 0; has_files && i < objects->modules->list.count; i++)
		if (holds_eal(objects, objects->modules->list.items[i]))
			return objects->modules->list.items[i];
	return has_files ? objects->modules->executable : NULL;
}

struct dpdk *dpdk_of(struct objects *objects)
{
	struct dpdk found = {0};

	if (objects->dpdk_sought)
		return objects->dpdk;
	objects->dpdk_sought = true;
	find_memory(objects, &found);
	find_process_type(objects, &found);

	struct module *eal = find_eal(objects, found.process_type != DPDK_TYPE_UNKNOWN);

	if (!eal && found.process_type == DPDK_TYPE_UNKNOWN)
		return NULL;

	struct dpdk *dpdk = objects->dpdk = ARENA_NEW(objects->arena, struct dpdk);

	*dpdk = found;
	dpdk->state = ARENA_NEW(objects->arena, struct dpdk_state);
	dpdk->state->eal = eal;
	dpdk->version = globals_of(objects, eal)->version;
	if (dpdk->process_type == DPDK_TYPE_UNKNOWN) {
		eal_find_arguments(objects);
		take_type_from_arguments(dpdk);
	}
	ports_find(objects);
	return dpdk;
}

void dpdk_complete(struct objects *objects)
{
	struct dpdk *dpdk = dpdk_of(objects);

	if (!dpdk || dpdk->state->is_complete)
		return;
	dpdk->state->is_complete = true;
	if (dpdk->eal_arguments.count == 0)
		eal_find_arguments(objects);
	eal_find_lcores(objects);
	ports_read_shared_data(objects);
}

const char *dpdk_process_type_name(enum dpdk_process_type type)
{
	static const char *const names[] = {[DPDK_PRIMARY] = "primary", [DPDK_SECONDARY] = "secondary"};

	return names[type];
}

const struct dpdk_mapping *dpdk_memory_at(const struct dpdk *dpdk, uint64_t address)
{
	return RANGES_FIND(&dpdk->memory, address);
}

/* EAL reserves its address space with no access, and puts that back over a page that it frees. */
bool page_was_released(struct objects *objects, uint64_t address)
{
	const struct segment *segment = dump_segment_at(objects->dump, address);
	const struct dpdk *dpdk = objects->dpdk;

	if (address % CACHE_LINE || address < LOWEST_POINTER || !objects->dump->arch->is_canonical(address))
		return false;
	if (segment)
		return !segment->readable && !segment->writable &&
		       (dpdk_memory_at(dpdk, segment->start - 1) || dpdk_memory_at(dpdk, segment->end));
	return objects->dump->files.count && dpdk->memory.count == 0 && !dpdk->config &&
	       memory_probe(objects->dump, address) == MEMORY_UNMAPPED;
}
