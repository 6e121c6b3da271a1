/*
 * What the recorder kept in the process: the calls that made, changed and destroyed objects. See dump/recording.h.
 * Every record here has passed its check. One that has not is only counted.
 */
#ifndef ANALYZERS_MODEL_HISTORY_HISTORY_H
#define ANALYZERS_MODEL_HISTORY_HISTORY_H

#include "analyzers/model/type.h"
#include "dump/backtrace/sanitizer.h"
#include "dump/recording.h"

/* A call that ended before the dump, as a sanitizer or a recorder saw it. A frame may have only its pc. */
struct past_call {
	int tid;
	struct pasted_frames frames;
	bool has_return_addresses; /* each pc follows its call. Otherwise it lies inside it */
};

struct records {
	LIST_MEMBERS(const struct record *); /* oldest first */
};

struct history {
	uint64_t address; /* of the recording */
	struct recording_header header;
	struct recording_plan plan;
	struct records records;
	size_t damaged; /* records that are half written, overwritten or not in the core */
};

/* NULL if the recorder was not loaded, or if its recording cannot be used. Whatever is lost becomes a gap. */
const struct history *history_of(struct process *process);
/* The recorder's library, or NULL. */
const struct module *recorder_module(struct process *process);

/* What each call is, by its number. */
const char *record_call_name(const struct record *record);
enum recorded_action record_action(const struct record *record);
enum recorded_kind record_kind(const struct record *record);
/* "ibv_qp". Not every kind has a `struct type`. */
const char *record_type_name(const struct record *record);
/* NULL for a kind that has none, and for a NULL record. */
const struct type *record_type(const struct record *record);

/* The last object of one type at one address. Any member may be NULL. */
struct life {
	const struct record *created;
	const struct record *connected;  /* the call that gave it a peer: see DETAIL_PEER */
	const struct record *started;    /* and its first send PSN: see DETAIL_START */
	const struct record *destroying; /* a destroy call that had not returned */
	const struct record *destroyed;
};

/* These accept a process without a history, and a NULL type. */
struct life life_of(struct process *process, const struct type *type, uint64_t address);
/* The type of the last object that was made at the address, whether or not it is still there; or NULL. */
const struct type *recorded_type_at(struct process *process, uint64_t address);

/* How a QP was connected. */
struct recorded_peer {
	uint32_t qp_number; /* 0 if that is not known */
	uint32_t first_send_psn;
	uint32_t first_receive_psn;
};

struct recorded_peer peer_in_life(const struct life *life);

/* All records whose object or parent is at the address. */
const struct records *records_about(struct process *process, uint64_t address);
/* The last time that the thread made this call, if it failed then; or NULL. */
const struct record *recorded_failure(struct process *process, int tid, const char *call);

/* Whether the address is in pages that the guard has closed. */
bool guard_has_closed(struct process *process, uint64_t address);
/* The destroy call that closed the page which holds the address; or NULL. */
const struct record *guard_closer_of(struct process *process, uint64_t address);

/* The function that one of the recorder's stubs stands for. Any other value comes back as it is. */
uint64_t function_behind_stub(struct process *process, uint64_t function);

/* The recorded call, then its callers. NULL for NULL. */
const struct past_call *record_stack(struct process *process, const struct record *record);
/* The arguments that were kept, by name. */
struct fields record_fields(struct process *process, const struct record *record);

#endif
