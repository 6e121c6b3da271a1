/*
 * What `group` keeps of one input: a few hundred bytes, whatever the input weighs. A worker makes it as a JSON record,
 * and the parent reads that back. A core goes by way of its JSON report, so it and its stored report cannot disagree.
 */
#ifndef CLI_GROUP_MEMBER_H
#define CLI_GROUP_MEMBER_H

#include <jansson.h>

#include "triage/triage.h"

/* For qsort(). */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

struct moment {
	int64_t microseconds; /* since 1970 */
	const char *source;   /* one word of the JSON contract; NULL when there is no time */
};

enum member_state {
	MEMBER_UNREADABLE,
	MEMBER_SKIPPED, /* it lay in a folder, and is neither a dump nor a report */
	MEMBER_READ,
	MEMBER_UNPACKED, /* an archive whose cores are members of their own */
};

struct group_member {
	const char *path;
	bool was_named; /* on the command line, not found in a folder */
	enum member_state state;
	const char *cause; /* why it is unreadable */
	const char *remedy;

	bool is_report;
	const char *signature;
	const char *key; /* what it is grouped by */
	const char *class;
	const char *title;
	const char *place; /* the innermost frame of the executable; may be NULL */
	const char *executable;
	int64_t pid;
	int confidence;   /* of the verdict, an enum confidence */
	int best_finding; /* likewise, or -1 without findings */
	size_t gap_count;
	struct strings known_issues;
	struct moment time;
	void *extra; /* from a struct extra_reader */
};

struct group_members {
	LIST_MEMBERS(struct group_member);
};

/* Every file that the paths name or hold, each once, folders in the order of their names. Some may have a cause. */
struct group_members members_list(struct arena *arena, const struct strings *paths);

/* For a command that keeps more of each report. The worker selects it, and the parent takes that in. */
struct extra_reader {
	json_t *(*select)(const json_t *report);
	void *(*take)(struct arena *arena, const json_t *selection);
};

struct examination {
	struct triage_options options;
	const struct extra_reader *extra; /* or NULL */
};

/*
 * The caller owns the record. That of an archive with several cores has a record for each under "members". Sets
 * `was_dump` if it took more than reading JSON.
 */
json_t *member_examine(const struct group_member *member, const struct examination *examination, bool *was_dump);
/* May add members. `extra` may be NULL. */
void member_take_record(struct arena *arena, struct group_members *members, size_t index, const json_t *record,
                        const struct extra_reader *extra);
/* The record of a JSON report. */
json_t *member_summarise(const json_t *report, const struct extra_reader *extra);
/* Gives the record a time, unless it has one. */
void member_date(json_t *record, struct moment time);
/* The signature, and for an abort that nothing explains also the program and its last words. NULL without a signature.
 */
const char *report_key(struct arena *arena, const json_t *report);

/* From the time in a report. */
struct moment time_of_capture(const char *text);
/* When the process died, by the best source that the file offers. `head` is its start, as a string. */
struct moment time_of_death(const char *path, const char *head);

#endif
