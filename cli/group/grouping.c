#include "cli/group/grouping.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define SORT(list, compare)                                                                                            \
	((list)->count ? qsort((void *)(list)->items, (list)->count, sizeof(*(list)->items), compare) : (void)0)
#define FIND(list, key, compare)                                                                                       \
	((list)->count ? bsearch((const void *)(key), (const void *)(list)->items, (list)->count,                      \
	                         sizeof(*(list)->items), compare)                                                      \
	               : NULL)

static int by_text(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int by_path(const void *a, const void *b)
{
	return strcmp((*(const struct group_member *const *)a)->path, (*(const struct group_member *const *)b)->path);
}

/* Those without a time come last. */
static int time_order(const struct group_member *a, const struct group_member *b)
{
	int order = ORDER(!a->time.source, !b->time.source);

	if (!order)
		order = ORDER(a->time.microseconds, b->time.microseconds);
	return order ? order : strverscmp(a->path, b->path);
}

static int by_key_and_time(const void *left, const void *right)
{
	const struct group_member *a = *(const struct group_member *const *)left;
	const struct group_member *b = *(const struct group_member *const *)right;
	int order = strcmp(a->key, b->key);

	return order ? order : time_order(a, b);
}

static int by_count(const void *left, const void *right)
{
	const struct tally *a = left;
	const struct tally *b = right;

	return a->count != b->count ? ORDER(b->count, a->count) : strcmp(a->name, b->name);
}

static int by_importance(const void *left, const void *right)
{
	const struct group *a = left;
	const struct group *b = right;

	if (a->is_new != b->is_new)
		return ORDER(b->is_new, a->is_new);
	if (a->members.count != b->members.count)
		return ORDER(b->members.count, a->members.count);
	return strcmp(a->representative->key, b->representative->key);
}

static struct tallies count_names(struct arena *arena, struct strings *names)
{
	struct tallies tallies = {0};

	SORT(names, by_text);
	EACH (name, names) {
		if (!tallies.count || !text_equal(tallies.items[tallies.count - 1].name, *name))
			LIST_PUSH(arena, &tallies, (struct tally){.name = *name});
		tallies.items[tallies.count - 1].count++;
	}
	SORT(&tallies, by_count);
	return tallies;
}

/* A core can be asked more than its report. */
static bool tells_more(const struct group_member *a, const struct group_member *b)
{
	if (a->confidence != b->confidence)
		return a->confidence > b->confidence;
	if (a->gap_count != b->gap_count)
		return a->gap_count < b->gap_count;
	return b->is_report && !a->is_report;
}

static void describe_group(struct arena *arena, struct group *group, const struct strings *known)
{
	struct strings places = {0};
	struct strings issues = {0};

	EACH (pointer, &group->members) {
		const struct group_member *member = *pointer;

		if (tells_more(member, group->representative))
			group->representative = member;
		if (member->best_finding > group->best_finding)
			group->best_finding = member->best_finding;
		if (member->place)
			LIST_PUSH(arena, &places, member->place);
		EACH (issue, &member->known_issues)
			LIST_PUSH(arena, &issues, *issue);
	}
	group->places = count_names(arena, &places);
	group->known_issues = count_names(arena, &issues);
	group->is_new = !FIND(known, &group->representative->key, by_text) &&
	                !FIND(known, &group->representative->signature, by_text);
}

/* The report STEM.json, with any of the suffixes of `stem` cut off, if it is of the same process. Else NULL. */
static const struct group_member *report_named(const struct group_member *dump, const struct member_pointers *reports,
                                               char *stem)
{
	SCOPED_ARENA struct arena *arena = arena_create();

	for (char *end = strchr(stem, '\0'); end && !strchr(end, '/'); end = strrchr(stem, '.')) {
		*end = '\0';

		const struct group_member *wanted =
			&(struct group_member){.path = arena_printf(arena, "%s.json", stem)};
		const struct group_member *const *found =
			(const struct group_member *const *)FIND(reports, &wanted, by_path);

		if (found && dump->pid && (*found)->pid == dump->pid &&
		    text_equal((*found)->executable, dump->executable))
			return *found;
	}
	return NULL;
}

/* Beside the dump, or one folder up, where `run` leaves it. */
static const struct group_member *report_of(const struct group_member *dump, const struct member_pointers *reports)
{
	SCOPED_ARENA struct arena *arena = arena_create();
	const struct group_member *found = report_named(dump, reports, arena_strdup(arena, dump->path));
	const char *name = text_file_name(dump->path);

	if (found || name == dump->path)
		return found;

	const char *slash = memrchr(dump->path, '/', (size_t)(name - 1 - dump->path));

	return report_named(dump, reports,
	                    arena_printf(arena, "%.*s%s", slash ? (int)(slash + 1 - dump->path) : 0, dump->path, name));
}

/* The report may have been made where the binaries were, so the more telling one stays. */
void skip_second_records(struct arena *arena, struct group_members *members)
{
	struct member_pointers reports = {0};

	EACH (member, members)
		if (member->state == MEMBER_READ && member->is_report)
			LIST_PUSH(arena, &reports, member);
	SORT(&reports, by_path);
	EACH (dump, members) {
		const struct group_member *found =
			dump->state == MEMBER_READ && !dump->is_report ? report_of(dump, &reports) : NULL;

		if (!found || found->state != MEMBER_READ)
			continue;

		struct group_member *report = &members->items[found - members->items];

		report->time = dump->time;
		(tells_more(report, dump) ? dump : report)->state = MEMBER_SKIPPED;
	}
}

static void note_time(struct grouping *grouping, const struct group_member *member)
{
	if (!member->time.source)
		return;
	if (!grouping->first || time_order(member, grouping->first) < 0) {
		grouping->second = grouping->first;
		grouping->first = member;
	} else if (!grouping->second || time_order(member, grouping->second) < 0) {
		grouping->second = member;
	}
}

struct grouping grouping_make(struct arena *arena, struct group_members *members, const struct baseline *baseline)
{
	struct grouping grouping = {.has_baseline = baseline};
	struct baseline known = baseline ? *baseline : (struct baseline){0};
	struct member_pointers read = {0};
	struct strings present = {0};

	EACH (member, members) {
		struct member_pointers *lists[] = {[MEMBER_UNREADABLE] = &grouping.unreadable,
		                                   [MEMBER_SKIPPED] = &grouping.skipped,
		                                   [MEMBER_READ] = &read};

		if (member->state != MEMBER_UNPACKED)
			LIST_PUSH(arena, lists[member->state], member);
	}
	grouping.member_count = read.count;
	SORT(&read, by_key_and_time);
	EACH (member, &read) {
		if (member == read.items || !text_equal(member[-1]->key, (*member)->key)) {
			LIST_PUSH(arena, &present, (*member)->signature);
			LIST_PUSH(arena, &grouping.groups,
			          (struct group){.representative = *member, .best_finding = -1});
		}
		LIST_PUSH(arena, &grouping.groups.items[grouping.groups.count - 1].members, *member);
		note_time(&grouping, *member);
	}
	SORT(&known.keys, by_text);
	SORT(&known.signatures, by_text);
	SORT(&present, by_text);
	EACH (group, &grouping.groups)
		describe_group(arena, group, &known.keys);
	SORT(&grouping.groups, by_importance);
	EACH (signature, &known.signatures)
		if (!FIND(&present, signature, by_text) &&
		    (signature == known.signatures.items || !text_equal(signature[-1], *signature)))
			LIST_PUSH(arena, &grouping.gone, *signature);
	return grouping;
}
