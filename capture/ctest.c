#include "capture/ctest.h"

#include <string.h>

#include "base/text.h"
#include "capture/proc.h"

#define MOST_ANCESTORS 64
#define MOST_FOLDERS 20000

/* One argument as CMake writes it: bare, "quoted" or [=[in brackets]=]. NULL at the end of the call. */
static const char *next_argument(struct arena *arena, const char **at)
{
	const char *start = *at + strspn(*at, " \n");
	size_t level = *start == '[' ? strspn(start + 1, "=") : 0;

	if (*start == '[' && start[level + 1] == '[') {
		const char *end = strstr(start, arena_printf(arena, "]%.*s]", (int)level, start + 1));

		*at = end ? end + level + 2 : strchr(start, '\0');
		return end ? arena_strndup(arena, start + level + 2, (size_t)(end - start) - level - 2) : NULL;
	}
	if (*start != '"') {
		*at = start + strcspn(start, " \n)");
		return *at > start ? arena_strndup(arena, start, (size_t)(*at - start)) : NULL;
	}

	const char *end = ++start;

	while (*end && *end != '"')
		end += 1 + (*end == '\\' && end[1]);

	char *plain = arena_array(arena, (size_t)(end - start) + 1, 1);

	for (char *out = plain; start < end; *out++ = *start++)
		start += *start == '\\' && start + 1 < end;
	*at = end + (*end == '"');
	return plain;
}

static struct strings arguments_of_call(struct arena *arena, const char **at)
{
	struct strings arguments = {0};

	*at = strchr(*at, '(') + 1;
	for (const char *argument; (argument = next_argument(arena, at));)
		LIST_PUSH(arena, &arguments, argument);
	return arguments;
}

/* `test` begins with its name. A script's command line begins with its interpreter, and CTest completes the path. */
static bool runs_as(const struct strings *test, const struct strings *command)
{
	size_t count = test->count - 1;

	if (test->count < 2 || command->count < count)
		return false;

	const char *const *words = command->items + command->count - count;

	for (size_t i = 1; i < count; i++)
		if (!text_equal(words[i], test->items[i + 1]))
			return false;
	return text_equal(text_file_name(words[0]), text_file_name(test->items[1]));
}

struct search {
	struct arena *arena;
	struct strings command;
	struct strings folders;
	const char *name;
	bool is_ambiguous;
};

static void search_folder(struct search *search, const char *folder)
{
	SCOPED_ARENA struct arena *arena = arena_create();
	const char *at = read_whole_file(arena, arena_printf(arena, "%s/CTestTestfile.cmake", folder), NULL);

	for (; at && *at; at += strcspn(at, "\n")) {
		at += strspn(at, " \n");

		bool is_test = text_starts_with(at, "add_test(");

		if (!is_test && !text_starts_with(at, "subdirs("))
			continue;

		struct strings arguments = arguments_of_call(arena, &at);

		if (!arguments.count)
			continue;
		if (is_test && runs_as(&arguments, &search->command)) {
			search->is_ambiguous |= search->name && !text_equal(search->name, arguments.items[0]);
			search->name = arena_strdup(search->arena, arguments.items[0]);
		} else if (!is_test) {
			LIST_PUSH(search->arena, &search->folders,
			          arena_printf(search->arena, "%s/%s", folder, arguments.items[0]));
		}
	}
}

static const char *name_of_child(struct arena *arena, int ctest, int child)
{
	struct search search = {.arena = arena, .command = proc_strings(arena, child, "cmdline")};

	LIST_PUSH(arena, &search.folders, arena_printf(arena, "/proc/%d/cwd", ctest));
	for (size_t i = 0; i < search.folders.count && i < MOST_FOLDERS; i++)
		search_folder(&search, search.folders.items[i]);
	/* A folder that was not read may have another test with the same command. */
	if (search.is_ambiguous || search.folders.count > MOST_FOLDERS)
		return NULL;
	return search.name;
}

const char *ctest_name_of(struct arena *arena, int pid)
{
	struct task_status task, parent;

	for (int i = 0; i < MOST_ANCESTORS && proc_status(pid, &task) && proc_status(task.parent, &parent); i++) {
		if (text_equal(parent.name, "ctest"))
			return name_of_child(arena, task.parent, pid);
		pid = task.parent;
	}
	return NULL;
}
