/* Reads the files of patterns, and indexes each pattern by its first bytes, so that a search looks at a byte once. */
#include "dump/backtrace/patterns.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/data_dir.h"
#include "base/json_files.h"
#include "base/text.h"

#define FORMAT_VERSION 1
#define KEY_BYTES 4
#define STRIDE 8
#define BUCKET_BITS 15
#define LOWER_CASE UINT32_C(0x20202020)

struct indexed {
	const struct message_pattern *pattern;
	const struct text_template *form;
	uint32_t key;
	char after_key; /* the next letter, in lower case; or 0. Many patterns start with "fail" or "comp" */
	struct indexed *next;
};

struct message_patterns {
	struct arena *arena;
	LIST(struct message_pattern) rows;
	bool is_used[1 << BUCKET_BITS]; /* small enough for the CPU's first cache */
	struct indexed *buckets[1 << BUCKET_BITS];
};

struct reader {
	struct message_patterns *patterns;
	const char *path;
	size_t number; /* of the row, from 1 */
	struct error *error;
};

static const char *const kinds[MESSAGE_KIND_COUNT] = {
	[MESSAGE_COMPLETION] = "completion",
	[MESSAGE_FAILED_CALL] = "failed-call",
	[MESSAGE_EVENT] = "event",
	[MESSAGE_LAST_WORDS] = "last-words",
	[MESSAGE_RANK] = "rank",
	[MESSAGE_BANNER] = "banner",
	[MESSAGE_HARMLESS] = "harmless",
	[MESSAGE_STACK] = "stack",
};

static bool reject(const struct reader *reader, const char *problem, const char *subject)
{
	static const char remedy[] = "see docs/logs.md for the format";

	if (reader->number)
		return error_set(reader->error, remedy, "%s: pattern %zu: %s%s", reader->path, reader->number, problem,
		                 subject);
	return error_set(reader->error, remedy, "%s: %s%s", reader->path, problem, subject);
}

/* `sources` gets the templates as they are written. */
static bool read_templates(const struct reader *reader, const json_t *list, struct text_templates *out,
                           struct strings *sources)
{
	struct arena *arena = reader->patterns->arena;

	if (list && !json_is_array(list))
		return reject(reader, "\"match\" and \"details\" must be lists of texts", "");
	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *source = json_string_value(json_array_get(list, i));

		if (!source)
			return reject(reader, "\"match\" and \"details\" must be lists of texts", "");

		const struct text_template *form = template_compile(arena, source);

		if (!form)
			return reject(reader,
			              "an unknown slot or an open brace, or else no piece or too many, in: ", source);
		LIST_PUSH(arena, out, form);
		LIST_PUSH(arena, sources, source);
	}
	return true;
}

static bool read_row(const struct reader *reader, json_t *object, struct message_pattern *row)
{
	json_t *matches, *details = NULL;
	int is_loose = 0, is_weak = 0, has_cqe = 0;
	json_error_t problem;
	const char *kind;

	if (json_unpack_ex(object, &problem, JSON_STRICT, "{ss ss so s?o s?s s?s s?s s?s s?s s?b s?b s?b}", "id",
	                   &row->id, "kind", &kind, "match", &matches, "details", &details, "printer", &row->printer,
	                   "status", &row->status, "call", &row->call, "event", &row->event, "note", &row->note,
	                   "loose", &is_loose, "weak", &is_weak, "cqe", &has_cqe))
		return reject(reader, problem.text, "");
	row->is_loose = is_loose;
	row->is_weak = is_weak;
	row->has_cqe = has_cqe;
	while (row->kind < MESSAGE_KIND_COUNT && !text_equal(kinds[row->kind], kind))
		row->kind++;
	if (row->kind == MESSAGE_KIND_COUNT)
		return reject(reader, "no such kind: ", kind);
	if (!read_templates(reader, matches, &row->matches, &row->sources))
		return false;
	EACH (source, &row->sources)
		if (strcspn(*source, "{") < KEY_BYTES)
			return reject(reader, "a match must start with four plain characters: ", *source);
	return read_templates(reader, details, &row->details, &(struct strings){0});
}

/* A row takes the place of an earlier one with its id. */
static void add_row(struct message_patterns *patterns, const struct message_pattern *row)
{
	EACH (earlier, &patterns->rows) {
		if (text_equal(earlier->id, row->id)) {
			*earlier = *row;
			return;
		}
	}
	LIST_PUSH(patterns->arena, &patterns->rows, *row);
}

static bool read_file(struct message_patterns *patterns, const char *path, struct error *error)
{
	struct reader reader = {.patterns = patterns, .path = path, .error = error};
	json_error_t problem;
	json_t *root = json_read_file(path, JSON_REJECT_DUPLICATES, &problem);

	if (!root && json_error_code(&problem) == json_error_cannot_open_file)
		return error_set(error, "check the path and its permissions", "%s", problem.text);
	if (!root)
		return reject(&reader, arena_printf(patterns->arena, "line %d: not valid JSON: ", problem.line),
		              problem.text);
	json_release_with(patterns->arena, root);

	json_int_t format = json_integer_value(json_object_get(root, "format"));
	json_t *list = json_object_get(root, "patterns");

	if (format > FORMAT_VERSION)
		return error_set(error, "use a newer rdmacore-triage",
		                 "%s has format %lld, and this program reads up to %d", path, format, FORMAT_VERSION);
	if (format < 1 || !json_is_array(list))
		return reject(&reader, "not a file of patterns: it needs \"format\": 1 and a list \"patterns\"", "");
	for (size_t i = 0; i < json_array_size(list); i++) {
		struct message_pattern row = {0};

		reader.number = i + 1;
		if (!read_row(&reader, json_array_get(list, i), &row))
			return false;
		add_row(patterns, &row);
	}
	return true;
}

static uint32_t key_at(const char *at)
{
	uint32_t key;

	memcpy(&key, at, sizeof(key));
	return key | LOWER_CASE;
}

static uint32_t bucket_of(uint32_t key)
{
	return key * UINT32_C(0x9e3779b1) >> (32 - BUCKET_BITS);
}

static void index_match(struct message_patterns *patterns, const struct message_pattern *row, size_t index,
                        uint32_t key)
{
	const char *source = row->sources.items[index];
	struct indexed **last = &patterns->buckets[bucket_of(key)];

	while (*last)
		last = &(*last)->next;
	*last = ARENA_NEW(patterns->arena, struct indexed);
	**last = (struct indexed){.pattern = row, .form = row->matches.items[index], .key = key};
	if (islower((unsigned char)source[KEY_BYTES]) && source[KEY_BYTES - 1] != ' ')
		(*last)->after_key = source[KEY_BYTES];
	patterns->is_used[bucket_of(key)] = true;
}

/* A line may be wrapped at a space among the first bytes. */
static void index_row(struct message_patterns *patterns, const struct message_pattern *row)
{
	for (size_t i = 0; i < row->sources.count; i++) {
		char start[KEY_BYTES];

		memcpy(start, row->sources.items[i], KEY_BYTES);
		index_match(patterns, row, i, key_at(start));

		char *space = memchr(start, ' ', KEY_BYTES);

		if (space) {
			*space = '\n';
			index_match(patterns, row, i, key_at(start));
		}
	}
}

static bool read_path(struct message_patterns *patterns, const char *path, bool is_optional, struct error *error)
{
	struct strings files = {0};

	if (!json_files_list(patterns->arena, path, &files) && !(is_optional && errno == ENOENT))
		return error_set(error, "give a file of patterns or a folder of them", "cannot read %s: %s", path,
		                 strerror(errno));
	EACH (file, &files)
		if (!read_file(patterns, *file, error))
			return false;
	return true;
}

const struct message_patterns *message_patterns_load(struct arena *arena, const struct strings *user_paths,
                                                     struct error *error)
{
	struct message_patterns *patterns = ARENA_NEW(arena, struct message_patterns);

	patterns->arena = arena;
	if (!read_path(patterns, data_path(arena, "log-patterns"), true, error))
		return NULL;

	size_t shipped = patterns->rows.count;

	EACH (path, user_paths)
		if (!read_path(patterns, *path, false, error))
			return NULL;
	/* Where two match at one place, the user's wins, and then the earlier. */
	for (size_t i = 0; i < patterns->rows.count; i++)
		index_row(patterns, &patterns->rows.items[(shipped + i) % patterns->rows.count]);
	return patterns;
}

static bool match_at(const struct message_patterns *patterns, const char *at, struct pattern_hit *out)
{
	uint32_t key = key_at(at);

	for (const struct indexed *entry = patterns->buckets[bucket_of(key)]; entry; entry = entry->next) {
		if (entry->key != key || (entry->after_key && entry->after_key != (at[KEY_BYTES] | ('a' ^ 'A'))))
			continue;
		out->end = at;
		if (!template_match(entry->form, &out->end, &out->captures))
			continue;
		out->pattern = entry->pattern;
		out->start = at;
		return true;
	}
	return false;
}

static inline bool may_start_at(const struct message_patterns *patterns, const char *at)
{
	return patterns->is_used[bucket_of(key_at(at))];
}

/* One branch for several bytes is what makes a large log cheap. */
static inline bool may_start_in_stride(const struct message_patterns *patterns, const char *at)
{
	bool may_start = false;

#pragma GCC unroll 8
	for (size_t i = 0; i < STRIDE; i++)
		may_start |= may_start_at(patterns, at + i);
	return may_start;
}

bool message_patterns_find(const struct message_patterns *patterns, const char *text, const char *from, const char *end,
                           struct pattern_hit *out)
{
	out->captures = (struct captures){0};
	for (const char *at = from; end - at >= KEY_BYTES; at++) {
		while (end - at >= KEY_BYTES + STRIDE && !may_start_in_stride(patterns, at))
			at += STRIDE;
		while (end - at > KEY_BYTES && !may_start_at(patterns, at))
			at++;
		if (at > text && is_word_character(at[-1]) && is_word_character(*at))
			continue;
		if (match_at(patterns, at, out))
			return true;
	}
	return false;
}
