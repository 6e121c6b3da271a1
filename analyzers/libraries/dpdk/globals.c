/* One pass over a module's variables, for the pointers among them and for DPDK's version. */
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "analyzers/libraries/dpdk/internal.h"
#include "base/version.h"
#include "dump/memory.h"

/* Libraries are linked after the program's own code, so DPDK's variables are near the end of .data and of .bss. */
#define SCAN_REACH ((uint64_t)64 << 20)
#define SCAN_WORDS 4096
#define DENSE_POINTERS (SCAN_WORDS / 16)
#define TABLE_HEAD_CHUNKS 16
#define MAX_POINTERS ((size_t)1 << 20)
#define MAX_TEXT 1024
#define VERSION_PREFIX "DPDK "

const char *printable_text_at(struct process *process, uint64_t address)
{
	uint64_t first;

	if (!memory_number(process->dump, address, 1, &first) || !isprint((int)first))
		return NULL;

	const char *text = memory_string(process->dump, address, MAX_TEXT);

	for (const char *at = text; at && *at; at++)
		if (!isprint((unsigned char)*at))
			return NULL;
	return text;
}

/* rte_version() formats into a static buffer, and EAL calls it as it starts. */
static void note_version(struct process *process, struct globals *globals, uint64_t address)
{
	const char *text = printable_text_at(process, address);
	struct version version;

	if (!text || !version_parse(text + strlen(VERSION_PREFIX), &version))
		return;
	if (version.count == VERSION_MAX_PARTS && !strchr(version.suffix, ' '))
		globals->version = text + strlen(VERSION_PREFIX);
}

/* Reads up to SCAN_WORDS words. */
static void scan_chunk(struct process *process, struct globals *globals, uint64_t start, uint64_t end)
{
	uint64_t words[SCAN_WORDS];
	size_t count = memory_read_some(process->dump, start, words, MIN(sizeof(words), end - start)) / WORD;

	for (size_t i = 0; i < count; i++) {
		if (words[i] < LOWEST_POINTER)
			continue;
		if (memcmp(&words[i], VERSION_PREFIX, strlen(VERSION_PREFIX)) == 0)
			note_version(process, globals, start + i * WORD);
		else if (dump_segment_at(process->dump, words[i]) || dump_file_at(process->dump, words[i]))
			LIST_PUSH(process->arena, &globals->pointers,
			          (struct word){.address = start + i * WORD, .value = words[i]});
	}
}

/* A long run of chunks that are dense with pointers is a table of the program's. Only its two ends are kept. */
static void scan(struct process *process, struct globals *globals, uint64_t start, uint64_t end)
{
	const uint64_t chunk_size = SCAN_WORDS * WORD;
	size_t dense_chunks = 0;
	size_t table_tail = 0;

	for (uint64_t at = start; at < end && at >= start; at += chunk_size) {
		size_t first = globals->pointers.count;

		if (first >= MAX_POINTERS) {
			globals->is_partial = true;
			return;
		}
		at = memory_skip_hole(process->dump, at, end);
		scan_chunk(process, globals, at, end);

		struct word *words = globals->pointers.items;
		size_t added = globals->pointers.count - first;

		dense_chunks = added >= DENSE_POINTERS ? dense_chunks + 1 : 0;
		if (dense_chunks <= TABLE_HEAD_CHUNKS) {
			table_tail = globals->pointers.count;
			continue;
		}
		memmove(words + table_tail, words + first, added * sizeof(*words));
		globals->pointers.count = table_tail + added;
	}
}

static void scan_module(struct process *process, struct globals *globals, const struct module *module)
{
	uint64_t budget = 4 * SCAN_REACH;

	EACH (segment, &process->dump->segments) {
		if (!segment->writable || segment->end <= module->start || segment->start >= module->end)
			continue;

		uint64_t end = MIN(segment->end, module->end) / WORD * WORD;
		uint64_t whole = end - MIN(end, segment->start);
		uint64_t size = MIN(whole, MIN(budget, SCAN_REACH));

		if (size < whole)
			globals->is_partial = true;
		scan(process, globals, end - size, end);
		budget -= size;
	}
}

const struct globals *globals_of(struct process *process, const struct module *module)
{
	static const struct globals none;

	if (!module)
		return &none;

	struct map *by_module = PROCESS_CACHE(process, struct map);
	struct globals *globals = map_get(by_module, (uintptr_t)module);

	if (globals)
		return globals;
	globals = ARENA_NEW(process->arena, struct globals);
	map_put(process->arena, by_module, (uintptr_t)module, globals);
	scan_module(process, globals, module);
	return globals;
}
