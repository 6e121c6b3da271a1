/* docs/schema/group.schema.json and docs/fleets.md change with the JSON here. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "cli/group/grouping.h"
#include "report/render/inert.h"
#include "report/render/json_stream.h"
#include "report/render/living_part.h"
#include "report/render/outline.h"
#include "report/render/page.h"
#include "report/render/sections.h"

#define SCHEMA_VERSION 1
#define MILLION 1000000
#define NAMES_SHOWN 3
#define LINES_SHOWN 10
#define COUNT_COLUMNS 8
#define VALUE_COLUMN (COUNT_COLUMNS + 13)

/* NULL when there is none. */
static const char *moment_text(struct arena *arena, const struct moment *time)
{
	return time->source ? time_text(arena, time->microseconds) : NULL;
}

static int64_t lead_of_first(const struct grouping *grouping)
{
	return grouping->second->time.microseconds - grouping->first->time.microseconds;
}

static const char *counted(struct arena *arena, size_t count, const char *one, const char *many)
{
	return arena_printf(arena, "%zu %s", count, count == 1 ? one : many);
}

/* Past the edge of the page if need be, so that it can be copied. */
static void write_path(struct page *page, const char *path)
{
	fprintf(page->out, "%*s%s", (int)page->spaces, "", inert_text(page->arena, path));
	page->column += page->spaces + page_width(page, path);
	page->spaces = 0;
}

static void start_row(struct page *page, const char *label)
{
	page_line(page, COUNT_COLUMNS, VALUE_COLUMN);
	page_text(page, STYLE_FAINT, label);
	page_column(page, VALUE_COLUMN);
}

static void write_tallies(struct page *page, const char *label, const struct tallies *tallies)
{
	if (tallies->count)
		start_row(page, label);
	for (size_t i = 0; i < tallies->count && i < NAMES_SHOWN; i++) {
		page_phrase(page, STYLE_PLAIN,
		            arena_printf(page->arena, "%s (%zu)%s", tallies->items[i].name, tallies->items[i].count,
		                         i + 1 < tallies->count ? "," : ""));
		page_text(page, STYLE_PLAIN, " ");
	}
	if (tallies->count > NAMES_SHOWN)
		page_printf(page, STYLE_PLAIN, "and %zu more", tallies->count - NAMES_SHOWN);
}

/* "program: last words", or NULL where the key is the signature. */
static const char *rest_of_key(struct arena *arena, const struct group_member *member)
{
	const char *rest = member->key + strlen(member->signature);

	if (!*rest++)
		return NULL;

	int length = (int)strcspn(rest, "|");

	if (!rest[length] || !rest[length + 1])
		return arena_strndup(arena, rest, (size_t)length);
	return arena_printf(arena, "%.*s: %s", length, rest, rest + length + 1);
}

static void write_group(struct page *page, const struct grouping *grouping, const struct group *group)
{
	const struct group_member *member = group->representative;

	page_gap(page);
	page_printf(page, STYLE_STRONG, "%zu", group->members.count);
	page_column(page, COUNT_COLUMNS);
	if (grouping->has_baseline)
		page_text(page, group->is_new ? STYLE_ALARM : STYLE_FAINT, group->is_new ? "NEW  " : "KNOWN  ");
	page_printf(page, STYLE_STRONG, "%s (%s)", member->title ? member->title : member->class,
	            confidence_words[member->confidence]);
	start_row(page, "signature");
	page_text(page, STYLE_PLAIN, member->signature);
	if (rest_of_key(page->arena, member)) {
		start_row(page, "abort of");
		page_text(page, STYLE_PLAIN, rest_of_key(page->arena, member));
	}
	write_tallies(page, "in", &group->places);
	write_tallies(page, "known issue", &group->known_issues);
	start_row(page, "example");
	write_path(page, member->path);
}

static const char *lead_text(struct arena *arena, const struct grouping *grouping)
{
	const char *source = grouping->first->time.source;

	if (text_equal(source, "file"))
		source = "the file's time, which copying may have changed";
	else if (text_equal(source, "capture"))
		source = "the time of its capture";
	return arena_printf(arena, "%s, %.3f s before the next, by %s.", moment_text(arena, &grouping->first->time),
	                    (double)lead_of_first(grouping) / MILLION, source);
}

static void write_first(struct page *page, const struct grouping *grouping)
{
	const struct group_member *first = grouping->first;

	page_section(page, "FIRST");

	size_t indent = page->hang;

	if (lead_of_first(grouping) == 0) {
		page_printf(page, STYLE_PLAIN, "Not known: %s and %s have the same time.", first->path,
		            grouping->second->path);
		return;
	}
	write_path(page, first->path);
	if (first->executable && first->pid)
		page_printf(page, STYLE_PLAIN, " (%s, pid %" PRId64 ")", text_file_name(first->executable), first->pid);
	page_line(page, indent, indent);
	page_text(page, STYLE_PLAIN, first->signature);
	page_line(page, indent, indent);
	page_text(page, STYLE_PLAIN, lead_text(page->arena, grouping));
}

static void write_lines(struct page *page, const char *label, const struct strings *lines)
{
	if (!lines->count)
		return;
	page_section(page, label);

	size_t indent = page->hang;

	for (size_t i = 0; i < lines->count && i <= LINES_SHOWN; i++) {
		if (i)
			page_line(page, indent, indent + 2);
		if (i < LINES_SHOWN)
			page_text(page, STYLE_PLAIN, lines->items[i]);
		else
			page_printf(page, STYLE_PLAIN, "and %zu more, which --format json lists", lines->count - i);
	}
}

static const char *totals_text(struct arena *arena, const struct grouping *grouping)
{
	const char *text =
		arena_printf(arena, "%s in %s", counted(arena, grouping->member_count, "process", "processes"),
	                     counted(arena, grouping->groups.count, "group", "groups"));
	size_t new_count = 0;

	EACH (group, &grouping->groups)
		new_count += group->is_new;
	if (grouping->has_baseline)
		text = arena_printf(arena, "%s, %zu new", text, new_count);
	if (grouping->unreadable.count)
		text = arena_printf(arena, "%s; %zu unreadable", text, grouping->unreadable.count);
	if (grouping->skipped.count)
		text = arena_printf(arena, "%s; %s skipped", text,
		                    counted(arena, grouping->skipped.count, "other file", "other files"));
	return text;
}

static struct strings failure_lines(struct arena *arena, const struct member_pointers *unreadable)
{
	struct strings lines = {0};

	EACH (member, unreadable)
		LIST_PUSH(arena, &lines,
		          (*member)->remedy ? arena_printf(arena, "%s; %s", (*member)->cause, (*member)->remedy)
		                            : (*member)->cause);
	return lines;
}

void grouping_write_text(FILE *out, const struct grouping *grouping, bool color)
{
	SCOPED_PAGE struct page page = page_open(out, color);
	struct strings failures = failure_lines(page.arena, &grouping->unreadable);

	page_gap(&page);
	page_text(&page, STYLE_PLAIN, totals_text(page.arena, grouping));
	EACH (group, &grouping->groups)
		write_group(&page, grouping, group);
	if (grouping->second)
		write_first(&page, grouping);
	write_lines(&page, "GONE", &grouping->gone);
	write_lines(&page, "UNREADABLE", &failures);
}

static const char *tallies_text(struct arena *arena, const struct tallies *tallies)
{
	struct strings parts = {0};

	for (size_t i = 0; i < tallies->count && i < NAMES_SHOWN; i++)
		LIST_PUSH(arena, &parts,
		          arena_printf(arena, "%s (%zu)", tallies->items[i].name, tallies->items[i].count));
	return with_commas(arena, &parts);
}

static void add_row(struct arena *arena, const struct grouping *grouping, const struct group *group,
                    struct strings *cells)
{
	const struct group_member *member = group->representative;
	const char *novelty = group->is_new ? ", new" : ", known";

	LIST_PUSH(arena, cells,
	          arena_printf(arena, "%zu%s", group->members.count, grouping->has_baseline ? novelty : ""));
	LIST_PUSH(arena, cells,
	          arena_printf(arena, "%s (%s)", member->title ? member->title : member->class,
	                       confidence_words[member->confidence]));
	LIST_PUSH(arena, cells, member->signature);
	LIST_PUSH(arena, cells, rest_of_key(arena, member));
	LIST_PUSH(arena, cells, tallies_text(arena, &group->places));
	LIST_PUSH(arena, cells, tallies_text(arena, &group->known_issues));
	LIST_PUSH(arena, cells, member->path);
}

static void write_list(const struct document *document, const char *heading, const struct strings *items)
{
	if (!items->count)
		return;
	document->markup->elements->heading(document, 2, heading);
	document->markup->elements->list(document, items);
}

void grouping_write_page(const struct document *document, const void *subject)
{
	static const char *const header[] = {"Count", "Verdict",      "Signature", "Abort of",
	                                     "In",    "Known issues", "Example"};
	const struct elements *elements = document->markup->elements;
	const struct grouping *grouping = subject;
	struct arena *arena = document->arena;
	struct strings cells = {0}, failures = failure_lines(arena, &grouping->unreadable);

	elements->paragraph(document, totals_text(arena, grouping));
	for (size_t i = 0; i < ARRAY_COUNT(header); i++)
		LIST_PUSH(arena, &cells, header[i]);
	EACH (group, &grouping->groups)
		add_row(arena, grouping, group, &cells);
	if (grouping->groups.count)
		elements->table(document, &cells, ARRAY_COUNT(header));
	if (grouping->second && lead_of_first(grouping)) {
		elements->heading(document, 2, "First");
		elements->paragraph(document,
		                    arena_printf(arena, "%s: %s", grouping->first->path, lead_text(arena, grouping)));
	}
	write_list(document, "Gone", &grouping->gone);
	write_list(document, "Unreadable", &failures);
}

static void stream_paths(struct json_stream *stream, const char *key, const struct member_pointers *members)
{
	stream_array(stream, key);
	EACH (member, members)
		stream_string(stream, NULL, (*member)->path);
	stream_end(stream);
}

static void stream_tallies(struct json_stream *stream, const char *key, const struct tallies *tallies)
{
	stream_array(stream, key);
	EACH (tally, tallies) {
		begin_row(stream, NULL);
		stream_string(stream, "name", tally->name);
		stream_number(stream, "count", (int64_t)tally->count);
		stream_end(stream);
	}
	stream_end(stream);
}

static void stream_death(struct json_stream *stream, const struct group_member *member)
{
	SCOPED_ARENA struct arena *arena = arena_create();

	stream_string(stream, "path", member->path);
	stream_string(stream, "executable", member->executable);
	stream_nonzero(stream, "pid", member->pid);
	stream_string(stream, "time", moment_text(arena, &member->time));
	stream_string(stream, "time_source", member->time.source);
}

static void stream_group(struct json_stream *stream, const struct grouping *grouping, const struct group *group)
{
	const struct group_member *member = group->representative;

	stream_object(stream, NULL);
	stream_string(stream, "signature", member->signature);
	stream_string(stream, "key", member->key);
	stream_string(stream, "class", member->class);
	stream_number(stream, "count", (int64_t)group->members.count);
	stream_string(stream, "confidence", confidence_words[member->confidence]);
	stream_string(stream, "title", member->title);
	if (grouping->has_baseline)
		stream_bool(stream, "new", group->is_new);
	else
		stream_null(stream, "new");
	stream_string(stream, "representative", member->path);
	stream_object(stream, "first");
	stream_death(stream, group->members.items[0]);
	stream_end(stream);
	stream_tallies(stream, "places", &group->places);
	stream_tallies(stream, "known_issues", &group->known_issues);
	stream_paths(stream, "members", &group->members);
	stream_end(stream);
}

static void stream_first(struct json_stream *stream, const struct grouping *grouping)
{
	if (!grouping->first || (grouping->second && lead_of_first(grouping) == 0)) {
		stream_null(stream, "first");
		return;
	}
	stream_object(stream, "first");
	stream_death(stream, grouping->first);
	stream_string(stream, "signature", grouping->first->signature);
	stream_nonzero(stream, "lead_microseconds", grouping->second ? lead_of_first(grouping) : 0);
	stream_end(stream);
}

void grouping_write_json(FILE *out, const struct grouping *grouping)
{
	struct json_stream stream = {.out = out};

	stream_object(&stream, NULL);
	stream_number(&stream, "schema", SCHEMA_VERSION);
	stream_array(&stream, "groups");
	EACH (group, &grouping->groups)
		stream_group(&stream, grouping, group);
	stream_end(&stream);
	stream_first(&stream, grouping);
	stream_strings(&stream, "gone", &grouping->gone);
	stream_array(&stream, "unreadable");
	EACH (member, &grouping->unreadable) {
		begin_row(&stream, NULL);
		stream_string(&stream, "path", (*member)->path);
		stream_string(&stream, "cause", (*member)->cause);
		stream_string(&stream, "remedy", (*member)->remedy);
		stream_end(&stream);
	}
	stream_end(&stream);
	stream_paths(&stream, "skipped", &grouping->skipped);
	stream_end(&stream);
}
