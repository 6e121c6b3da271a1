/* Reads known-issue files. They are checked strictly: a misspelt key would otherwise widen or silence a match. */
#include <errno.h>
#include <jansson.h>
#include <string.h>

#include "base/data_dir.h"
#include "base/json_files.h"
#include "base/text.h"
#include "base/version.h"
#include "report/known_issues/entry.h"

#define FORMAT_VERSION 2
#define CORRECT_IT "correct the file; docs/known-issues.md has the format"

/* In the order of their bits. */
static const char *const condition_names[] = {"primary-process",
                                              "secondary-process",
                                              "port-stopped",
                                              "port-closed",
                                              "null-address",
                                              "cq-has-wallclock",
                                              NULL};

struct reader {
	struct arena *arena;
	const char *path;
	size_t number; /* of the issue, from 1; 0 outside any */
	struct error *error;
};

static bool reject(const struct reader *reader, const char *problem)
{
	if (reader->number)
		return error_set(reader->error, CORRECT_IT, "%s: issue %zu: %s", reader->path, reader->number, problem);
	return error_set(reader->error, CORRECT_IT, "%s: %s", reader->path, problem);
}

/* "unrelated" is none of them: a healthy process may be stopped in any function. */
static bool is_class(const char *text)
{
	for (const struct rule *const *rule = rules; *rule; rule++)
		if (text_equal(text, (*rule)->class))
			return true;
	return text_equal(text, inconclusive_rule.class);
}

static bool is_condition(const char *text)
{
	return text_among(text, condition_names);
}

static bool is_release(const char *text)
{
	struct version version;

	return version_parse(text, &version) && version.count > 1 && !*version.suffix;
}

/* One name, or several with | between them. None may be empty. */
static bool is_name(const char *text)
{
	if (!*text || strstr(text, "||"))
		return false;
	return *text != '|' && text[strlen(text) - 1] != '|';
}

/* An absent list is empty. */
static bool read_list(const struct reader *reader, const json_t *object, const char *key,
                      bool (*is_valid)(const char *), struct strings *out)
{
	const json_t *array = json_object_get(object, key);

	if (array && !json_is_array(array))
		return reject(reader, arena_printf(reader->arena, "\"%s\" must be a list", key));
	for (size_t i = 0; i < json_array_size(array); i++) {
		const char *text = json_string_value(json_array_get(array, i));

		if (!text)
			return reject(reader, arena_printf(reader->arena, "\"%s\" must hold only strings", key));
		if (!is_valid(text))
			return reject(reader, arena_printf(reader->arena, "\"%s\" cannot hold \"%s\"", key, text));
		LIST_PUSH(reader->arena, out, text);
	}
	return true;
}

static bool read_conditions(const struct reader *reader, const json_t *object, unsigned int *out)
{
	struct strings names = {0};

	if (!read_list(reader, object, "conditions", is_condition, &names))
		return false;
	EACH (name, &names)
		for (unsigned int bit = 0; condition_names[bit]; bit++)
			if (text_equal(*name, condition_names[bit]))
				*out |= 1U << bit;
	return true;
}

static bool check_issue(const struct reader *reader, const struct known_issue *issue)
{
	const struct strings *stack = &issue->stack;

	if (!issue->classes.count)
		return reject(reader, "\"classes\" is empty");
	if (!stack->count || stack->count > ISSUE_MAX_STACK)
		return reject(reader, arena_printf(reader->arena, "\"stack\" needs 1 to %d frames", ISSUE_MAX_STACK));
	if (text_equal(stack->items[stack->count - 1], ISSUE_STACK_GAP))
		return reject(reader, "\"stack\" must end with a name");
	EACH (key, &issue->key_frames)
		if (!issue_stack_has_name(issue, *key))
			return reject(reader,
			              arena_printf(reader->arena, "key frame \"%s\" is not in \"stack\"", *key));
	return true;
}

static bool read_issue(const struct reader *reader, json_t *object, struct known_issue *issue)
{
	json_error_t problem;
	json_t *list;
	int starts_at_fault = 0;
	int is_ambiguous = 0;

	if (json_unpack_ex(
		    object, &problem, JSON_STRICT, "{ss ss ss s?s s?s s?s s?s so so s?o s?o s?o s?o s?b s?b s?s}", "id",
		    &issue->id, "project", &issue->project, "title", &issue->title, "commit", &issue->commit, "note",
		    &issue->note, "driver", &issue->driver, "object", &issue->object, "classes", &list, "stack", &list,
		    "key_frames", &list, "conditions", &list, "introduced", &list, "fixed", &list, "starts_at_fault",
		    &starts_at_fault, "ambiguous", &is_ambiguous, "key_call", &issue->key_call))
		return reject(reader, problem.text);
	issue->starts_at_fault = starts_at_fault;
	issue->is_ambiguous = is_ambiguous;
	if (!read_list(reader, object, "classes", is_class, &issue->classes))
		return false;
	if (!read_list(reader, object, "stack", is_name, &issue->stack))
		return false;
	if (!read_list(reader, object, "key_frames", is_name, &issue->key_frames))
		return false;
	if (!read_list(reader, object, "introduced", is_release, &issue->introduced))
		return false;
	if (!read_list(reader, object, "fixed", is_release, &issue->fixed))
		return false;
	if (!read_conditions(reader, object, &issue->conditions))
		return false;
	return check_issue(reader, issue);
}

/* A later issue replaces an earlier one with its id, so that users can correct a shipped one. */
static void add_issue(struct known_issues *issues, const struct known_issue *issue)
{
	EACH (earlier, issues) {
		if (text_equal(earlier->id, issue->id)) {
			*earlier = *issue;
			return;
		}
	}
	LIST_PUSH(issues->arena, issues, *issue);
}

static bool read_document(struct reader *reader, json_t *root, struct known_issues *issues)
{
	json_int_t format = json_integer_value(json_object_get(root, "format"));
	struct strings checked_through = {0};
	json_error_t problem;
	json_t *list;

	if (format > FORMAT_VERSION)
		return error_set(reader->error, "use a newer rdmacore-triage",
		                 "%s has format %lld, and this program reads up to %d", reader->path, format,
		                 FORMAT_VERSION);
	if (format < 1 || !json_is_array(json_object_get(root, "issues")))
		return reject(reader, "not a file of known issues: it needs \"format\": 1 and a list \"issues\"");
	if (json_unpack_ex(root, &problem, JSON_STRICT, "{sI s?o so}", "format", &format, "checked_through", &list,
	                   "issues", &list))
		return reject(reader, problem.text);
	if (!read_list(reader, root, "checked_through", is_release, &checked_through))
		return false;
	for (size_t i = 0; i < json_array_size(list); i++) {
		struct known_issue issue = {.checked_through = checked_through};

		reader->number = i + 1;
		if (!read_issue(reader, json_array_get(list, i), &issue))
			return false;
		add_issue(issues, &issue);
	}
	return true;
}

static bool read_file(struct known_issues *issues, const char *path, struct error *error)
{
	struct reader reader = {.arena = issues->arena, .path = path, .error = error};
	json_error_t problem;
	json_t *root = json_read_file(path, JSON_REJECT_DUPLICATES, &problem);

	if (!root && json_error_code(&problem) == json_error_cannot_open_file)
		return error_set(error, "check the path and its permissions", "%s", problem.text);
	if (!root)
		return reject(&reader,
		              arena_printf(reader.arena, "line %d: not valid JSON: %s", problem.line, problem.text));
	json_release_with(issues->arena, root);
	return read_document(&reader, root, issues);
}

static bool list_files(struct arena *arena, const char *path, bool optional, struct strings *files, struct error *error)
{
	if (json_files_list(arena, path, files))
		return true;
	if (optional && errno == ENOENT)
		return true;
	return error_set(error, "give a file of known issues or a folder of them", "cannot read %s: %s", path,
	                 strerror(errno));
}

struct known_issues *known_issues_load(struct arena *arena, const struct strings *user_paths, struct error *error)
{
	struct known_issues *issues = ARENA_NEW(arena, struct known_issues);
	struct strings files = {0};

	issues->arena = arena;
	if (!list_files(arena, data_path(arena, "known-issues"), true, &files, error))
		return NULL;
	EACH (path, user_paths)
		if (!list_files(arena, *path, false, &files, error))
			return NULL;
	EACH (file, &files)
		if (!read_file(issues, *file, error))
			return NULL;
	return issues;
}
