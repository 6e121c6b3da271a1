/* Finds connection ids. librdmacm looks them up by their handles, in tables that a variable of its own points to. */
#include <sys/param.h>

#include "analyzers/libraries/rdmacm/internal.h"
#include "analyzers/libraries/verbs/verbs.h"
#include "analyzers/model/store/survey.h"
#include "base/search_limits.h"
#include "dump/memory.h"

#define TABLE_ENTRIES 1024
#define TABLE_SIZE (TABLE_ENTRIES * WORD)
#define BLOCK_SLACK (4 * WORD)
#define MAX_VARIABLE_BYTES ((uint64_t)32 << 20)
#define MAX_TABLES 256

/* Whether a block of a table's size starts here. The program's own array of ids would do as well. */
static bool may_be_table(struct process *process, uint64_t address)
{
	struct block block;

	if (!is_data_pointer(process->dump, address) || module_at(process->modules, address))
		return false;
	if (!heap_block_starting_at(process->heap, address, &block) || block.state == BLOCK_FREE)
		return false;
	return block.size >= TABLE_SIZE && block.size <= TABLE_SIZE + BLOCK_SLACK;
}

/* Adds the ids in the table at the address. False if no table is there. */
static bool read_table(struct survey *survey, uint64_t address)
{
	struct process *process = survey->process;
	uint64_t ids[TABLE_ENTRIES];

	if (!may_be_table(process, address) || !memory_ok(memory_read(process->dump, address, ids, sizeof(ids))))
		return false;
	for (size_t i = 0; i < TABLE_ENTRIES; i++) {
		if (!ids[i] || !is_data_pointer(process->dump, ids[i]))
			continue;

		struct inspection id = inspect(process, &rdma_cm_id_type, ids[i]);

		if (inspection_is_convincing(&id) || type_of_remains(process, ids[i]) == &rdma_cm_id_type)
			survey_refer(survey, &rdma_cm_id_type, ids[i]);
	}
	return true;
}

/* Tries each of the module's variables as a pointer to a table. Returns false if it met a bound. */
static bool search_variables(struct survey *survey, const struct module *module)
{
	const struct dump *dump = survey->process->dump;
	uint64_t bytes_read = 0;
	size_t tables = 0;
	uint64_t value;

	EACH (segment, &dump->segments) {
		if (!segment->writable || segment->end <= module->start)
			continue;
		for (uint64_t at = segment->start; at < MIN(segment->end, module->end); at += WORD) {
			if (bytes_read == MAX_VARIABLE_BYTES || tables == MAX_TABLES)
				return false;
			bytes_read += WORD;
			if (memory_word(dump, at, &value) && value && read_table(survey, value))
				tables++;
		}
	}
	return true;
}

/* The shared library, or the program if it has it linked in; or NULL. */
static const struct module *module_with_rdmacm(struct process *process)
{
	const struct module *shared = module_named(process->modules, "librdmacm");

	if (shared)
		return shared;
	if (verbs_are_linked_in(process) && module_mentions(process->modules->executable, "rdma_cm"))
		return process->modules->executable;
	return NULL;
}

void rdmacm_find_ids(struct survey *survey)
{
	/* A glance that has given up on the objects of libibverbs is of no use, with or without ids. */
	if (survey->budget == BUDGET_GLANCE && !survey->store->is_complete)
		return;
	if (!verbs_are_present(survey->process))
		return;

	const struct module *module = module_with_rdmacm(survey->process);

	if (!module || search_variables(survey, module))
		return;
	survey->store->is_complete = false;
	search_limit_note(&survey->store->gaps, PHRASE(survey->process->arena,
	                                               "The program has too many variables to find every rdma_cm_id."));
}
