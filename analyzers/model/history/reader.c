/* Finds the recording, checks it, and puts its records in order. */
#include <stdlib.h>
#include <sys/param.h>

#include "analyzers/model/history/history.h"
#include "analyzers/threads/thread_ids.h"
#include "dump/memory.h"
#include "symbols/recording.h"

#define MAX_ERRNO 4095

#define MORE_MEMORY "Give the recorder more memory: " RECORDER_MEMORY_VARIABLE "=64, in MiB."

const struct module *recorder_module(struct process *process)
{
	return module_named(process->modules, RECORDER_NAME);
}

static void note_damage(struct process *process, const struct phrase *message)
{
	gap_add(process->dump->gaps, "history-damaged",
	        "A thread was writing it, the core lacks it, or the program wrote over it. Record the next run too.",
	        message);
}

static bool read_header(struct process *process, struct history *history)
{
	switch (recording_find(process->modules, &history->address, &history->header)) {
	case RECORDING_SOUND:
		history->plan = recording_plan_for(history->header.size);
		return true;
	case RECORDING_OTHER_VERSION:
		gap_add(process->dump->gaps, "history-damaged", "Use the rdmacore-triage that came with the recorder.",
		        PHRASE(process->arena, "The recorder's history is not in format {}, the only one known here.",
		               as_count(RECORDING_VERSION)));
		return false;
	case RECORDING_UNREADABLE:
		note_damage(process,
		            PHRASE(process->arena, "The recorder was loaded, but its history cannot be read."));
		return false;
	default:
		return false;
	}
}

static bool is_plausible(const struct history *history, const struct record *record)
{
	if (record->call >= RECORDED_CALL_COUNT || record->detail >= DETAIL_KINDS || record->outcome > OUTCOME_FAILED)
		return false;
	if (record->tid == 0 || record->tid > MAX_TID || record->stack > history->plan.stack_count)
		return false;
	return record->sequence > 0 && record->sequence <= history->header.sequence;
}

static bool is_blank(const struct sealed_record *sealed)
{
	static const struct sealed_record blank;

	return memcmp(sealed, &blank, sizeof(blank)) == 0;
}

/* Returns false if the core does not have the memory. */
static bool read_record(struct process *process, struct history *history, uint64_t offset, bool may_be_blank)
{
	struct sealed_record sealed;
	struct record record;

	if (!memory_ok(memory_read(process->dump, history->address + offset, &sealed, sizeof(sealed)))) {
		history->damaged++;
		return false;
	}
	if (may_be_blank && is_blank(&sealed))
		return true;
	if (!record_unseal(&sealed, history->header.secret, &record) || !is_plausible(history, &record)) {
		history->damaged++;
		return true;
	}

	struct record *kept = ARENA_NEW(process->arena, struct record);

	*kept = record;
	if (kept->error < 0 || kept->error > MAX_ERRNO)
		kept->error = 0;
	LIST_PUSH(process->arena, &history->records, kept);
	return true;
}

static void read_ring(struct process *process, struct history *history, enum recorded_ring ring)
{
	uint64_t count = MIN(history->header.written[ring], history->plan.ring_length);

	for (uint64_t i = 0; i < count; i++)
		if (!read_record(process, history, history->plan.rings[ring] + i * sizeof(struct sealed_record), false))
			return;
}

static void read_objects(struct process *process, struct history *history)
{
	const struct recording_plan *plan = &history->plan;
	uint64_t key;

	for (uint64_t i = 0; i < plan->object_count; i++) {
		uint64_t object = plan->objects + i * sizeof(struct recorded_object);

		if (!memory_word(process->dump, history->address + plan->keys + i * WORD, &key)) {
			history->damaged++;
			return;
		}
		if (!key)
			continue;
		read_record(process, history, object + offsetof(struct recorded_object, created), false);
		read_record(process, history, object + offsetof(struct recorded_object, last), true);
		read_record(process, history, object + offsetof(struct recorded_object, started), true);
	}
}

/* Of the copies of one call, the one that has ended comes first. */
static int by_sequence(const void *left, const void *right)
{
	const struct record *a = *(const struct record *const *)left;
	const struct record *b = *(const struct record *const *)right;

	if (a->sequence != b->sequence)
		return a->sequence < b->sequence ? -1 : 1;
	return (int)b->outcome - (int)a->outcome;
}

static void sort_without_copies(struct records *records)
{
	size_t kept = 0;

	if (records->count == 0)
		return;
	qsort(records->items, records->count, sizeof(*records->items), by_sequence);
	for (size_t i = 0; i < records->count; i++)
		if (kept == 0 || records->items[i]->sequence != records->items[kept - 1]->sequence)
			records->items[kept++] = records->items[i];
	records->count = kept;
}

static void note_count(struct process *process, uint64_t count, const char *what, const char *remedy)
{
	if (count)
		gap_add(process->dump->gaps, "history-dropped", remedy,
		        PHRASE(process->arena, "The recorder had no room for {}: {dropped}.", as_word(what),
		               as_count(count)));
}

static void note_losses(struct process *process, const struct history *history)
{
	const struct recording_header *header = &history->header;
	bool has_wrapped = MAX(header->written[RING_CALLS], header->written[RING_TRAFFIC]) > history->plan.ring_length;

	if (history->damaged)
		note_damage(process, PHRASE(process->arena, "The history has {damaged} damaged record{}.",
		                            as_count(history->damaged), as_plural(history->damaged)));
	if (has_wrapped)
		note_count(process, header->sequence - history->records.count, "older calls", MORE_MEMORY);
	note_count(process, header->dropped_objects, "live objects", MORE_MEMORY);
	note_count(process, header->dropped_stacks, "the stacks of calls", MORE_MEMORY);
	note_count(process, header->dropped_hooks, "inline calls of further providers",
	           "Open devices of fewer providers in one process.");
	note_count(process, header->unguarded, "guarded blocks",
	           "Give the guard more pages: " RECORDER_GUARD_VARIABLE "=128, in MiB.");
}

const struct history *history_of(struct process *process)
{
	struct known {
		bool was_sought;
		struct history *history;
	} *known = PROCESS_CACHE(process, struct known);

	if (known->was_sought)
		return known->history;
	known->was_sought = true;

	struct history *history = ARENA_NEW(process->arena, struct history);

	if (!read_header(process, history))
		return NULL;
	read_ring(process, history, RING_CALLS);
	read_ring(process, history, RING_TRAFFIC);
	read_objects(process, history);
	sort_without_copies(&history->records);
	note_losses(process, history);
	known->history = history;
	return history;
}
