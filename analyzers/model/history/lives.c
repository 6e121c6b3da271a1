/* Answers questions about one object, one thread or one page from the records. */
#include "analyzers/model/history/history.h"
#include "analyzers/model/library.h"
#include "base/text.h"

/* A PSN has as many bits. */
#define QUEUE_NUMBER_MASK 0xffffff

#define KIND_NAME(kind, name) name,
#define CALL_ROW(way, name, place, action, kind, ...) {#name, ACTION_##action, RECORDED_##kind},

static const char *const kind_names[] = {RECORDED_KINDS(KIND_NAME)};
static const struct {
	const char *name;
	enum recorded_action action;
	enum recorded_kind kind;
} calls[] = {RECORDED_CALLS(CALL_ROW)};

const char *record_call_name(const struct record *record)
{
	/* The id of an incoming connection comes with its event. */
	if (record->call == RECORDED_connect_request)
		return calls[RECORDED_rdma_get_cm_event].name;
	return calls[record->call].name;
}

enum recorded_action record_action(const struct record *record)
{
	return calls[record->call].action;
}

enum recorded_kind record_kind(const struct record *record)
{
	return calls[record->call].kind;
}

const char *record_type_name(const struct record *record)
{
	return kind_names[record_kind(record)];
}

const struct type *record_type(const struct record *record)
{
	if (!record)
		return NULL;
	return type_named(record_type_name(record));
}

static void add_to_index(struct arena *arena, struct map *index, uint64_t address, const struct record *record)
{
	struct records *records = map_get(index, address);

	if (!records) {
		records = ARENA_NEW(arena, struct records);
		map_put(arena, index, address, records);
	}
	LIST_PUSH(arena, records, record);
}

const struct records *records_about(struct process *process, uint64_t address)
{
	static const struct records none;
	const struct history *history = history_of(process);

	if (!history)
		return &none;

	struct map *index = PROCESS_CACHE(process, struct map);

	if (index->count == 0) {
		EACH (record, &history->records) {
			add_to_index(process->arena, index, (*record)->object, *record);
			if ((*record)->parent && (*record)->parent != (*record)->object)
				add_to_index(process->arena, index, (*record)->parent, *record);
		}
	}

	const struct records *records = map_get(index, address);

	return records ? records : &none;
}

/* A second destroy call, and one that runs inside the first, change nothing. */
static void add_destruction(struct life *life, const struct record *record)
{
	if (life->destroyed)
		return;
	if (record->outcome == OUTCOME_SUCCEEDED)
		life->destroyed = record;
	else if (record->outcome == OUTCOME_RUNNING && !life->destroying)
		life->destroying = record;
}

static void add_change(struct life *life, const struct record *record)
{
	/* The kernel accepts no change of a destroyed object, so this is a new one that the recorder did not see made.
	 */
	if (life->destroyed && record->sequence > life->destroyed->ended)
		*life = (struct life){0};
	if (record->detail == DETAIL_PEER)
		life->connected = record;
	if (record->detail == DETAIL_START)
		life->started = record;
}

struct life life_of(struct process *process, const struct type *type, uint64_t address)
{
	struct life life = {0};

	if (!type)
		return life;
	EACH (item, records_about(process, address)) {
		const struct record *record = *item;
		enum recorded_action action = record_action(record);

		if (record->object != address || !text_equal(record_type_name(record), type->name))
			continue;
		if (action == ACTION_DESTROYS)
			add_destruction(&life, record);
		else if (action == ACTION_CREATES && record->outcome == OUTCOME_SUCCEEDED)
			life = (struct life){.created = record};
		else if (action == ACTION_MODIFIES && record->outcome == OUTCOME_SUCCEEDED)
			add_change(&life, record);
	}
	return life;
}

const struct type *recorded_type_at(struct process *process, uint64_t address)
{
	const struct record *last = NULL;

	EACH (item, records_about(process, address)) {
		const struct record *record = *item;

		if (record->object == address && record_action(record) == ACTION_CREATES &&
		    record->outcome == OUTCOME_SUCCEEDED)
			last = record;
	}
	return record_type(last);
}

struct recorded_peer peer_in_life(const struct life *life)
{
	struct recorded_peer peer = {0};

	if (!life->connected || life->destroyed)
		return peer;
	peer.qp_number = life->connected->values[1] & QUEUE_NUMBER_MASK;
	peer.first_receive_psn = life->connected->values[0] >> 32 & QUEUE_NUMBER_MASK;
	if (life->started)
		peer.first_send_psn = life->started->values[1] & QUEUE_NUMBER_MASK;
	return peer;
}

const struct record *recorded_failure(struct process *process, int tid, const char *call)
{
	const struct history *history = history_of(process);

	for (size_t i = history ? history->records.count : 0; i > 0; i--) {
		const struct record *record = history->records.items[i - 1];

		if ((int)record->tid == tid && text_equal(record_call_name(record), call))
			return record->outcome == OUTCOME_FAILED ? record : NULL;
	}
	return NULL;
}

bool guard_has_closed(struct process *process, uint64_t address)
{
	const struct history *history = history_of(process);

	if (!history || address - ~history->header.guard_start >= history->header.guard_size)
		return false;

	const struct segment *segment = dump_segment_at(process->dump, address);

	return !segment || !segment->writable;
}

const struct record *guard_closer_of(struct process *process, uint64_t address)
{
	if (!guard_has_closed(process, address))
		return NULL;

	const struct records *records = &history_of(process)->records;
	uint64_t page_size = process->dump->page_size;

	for (size_t i = records->count; i > 0; i--) {
		const struct record *record = records->items[i - 1];

		if (record_action(record) == ACTION_DESTROYS && record->object / page_size == address / page_size)
			return record;
	}
	return NULL;
}

uint64_t function_behind_stub(struct process *process, uint64_t function)
{
	const struct history *history = history_of(process);

	if (!history || module_at(process->modules, function) != recorder_module(process))
		return function;
	for (size_t i = 0; i < RECORDING_HOOKS; i++)
		if (~history->header.hooks[i].stub == function)
			return ~history->header.hooks[i].original;
	return function;
}
