/* mlx5_glue, the table of functions through which the driver makes all of its calls into rdma-core. */
#include <string.h>

#include "analyzers/libraries/dpdk/drivers/mlx5/internal.h"
#include "analyzers/model/calls/terms.h"
#include "base/text.h"
#include "dump/memory.h"

#define MIN_GLUE_SLOTS 48
#define MAX_VERSION_LENGTH 16
#define QUERY_SLOT "devx_obj_query"

bool glue_site_offset(const struct site *site, uint64_t *offset)
{
	struct term slot;
	struct term table_source;

	if (!term_loaded_from(site->target, &slot) || !base_loaded_from(slot, &table_source))
		return false;
	*offset = (uint64_t)slot.offset;
	return true;
}

/* Each slot holds a wrapper that does nothing but call the function of the same name. */
static enum pack_fit test_glue(struct process *process, const struct layout *candidate, uint64_t table)
{
	uint64_t entry;

	if (!layout_read(process->dump, candidate, table, QUERY_SLOT, &entry))
		return PACK_UNTESTED;

	const struct function *wrapper = function_at(&process->code, entry);

	if (!wrapper || wrapper->sites.count == 0)
		return PACK_UNTESTED;

	const char *callee = site_name(&process->code, &wrapper->sites.items[0]);

	if (!callee)
		return PACK_UNTESTED;
	if (text_equal(callee, "mlx5dv_devx_obj_query"))
		return PACK_CONFIRMED;
	return PACK_REFUTED;
}

/* A thread in the counter query shows where the slot lies that it calls. */
static void observe_glue(struct process *process, struct observations *out)
{
	uint64_t offset;

	EACH (stretch, stretches_of(process)) {
		EACH_ACTIVATION (at, stretch)
			if (counter_query_is_calling(process, at, &offset))
				observation_add(out, QUERY_SLOT, offset);
	}
}

static const struct private_type glue_layout = {
	.project = "dpdk",
	.name = "mlx5_glue",
	.library = MLX5_COMMON_MODULE,
	.first_pointer = "version",
	.test = test_glue,
	.observe = observe_glue,
};

/* The table is a constant that holds a version string, and then nothing but functions. */
static bool is_glue_table(struct process *process, uint64_t table)
{
	const struct segment *segment = dump_segment_at(process->dump, table);
	uint64_t words[MIN_GLUE_SLOTS];

	if (table % WORD || !segment || segment->writable || segment->executable)
		return false;
	if (!memory_ok(memory_read(process->dump, table, words, sizeof(words))))
		return false;
	for (size_t i = 1; i < MIN_GLUE_SLOTS; i++)
		if (!address_is_code(process->modules, words[i]))
			return false;

	const char *version = memory_string(process->dump, words[0], MAX_VERSION_LENGTH);

	return version && strspn(version, "0123456789.") == strlen(version);
}

/* One of the driver's variables points to the table. 0 if none does. */
static uint64_t find_glue_table(struct process *process)
{
	const struct module *module = module_named(process->modules, MLX5_COMMON_MODULE);

	if (!module)
		module = dpdk_of(process)->eal;
	EACH (word, &globals_of(process, module)->pointers)
		if (is_glue_table(process, word->value))
			return word->value;
	return 0;
}

const char *glue_slot_name_of(struct process *process, uint64_t entry)
{
	struct cache {
		bool is_known;
		uint64_t table;
	} *cache = PROCESS_CACHE(process, struct cache);

	if (!cache->is_known) {
		cache->is_known = true;
		cache->table = find_glue_table(process);
	}
	return table_slot_of(process, &glue_layout, cache->table, WORD, entry);
}
