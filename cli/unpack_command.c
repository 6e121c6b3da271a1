#include "cli/unpack_command.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/shell.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/search_options.h"
#include "report/render/inert.h"
#include "symbols/bundle/debugger_files.h"

#define PLAIN_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+./"

/* One word for a shell. The executable's path comes from the core, and may hold anything. */
static const char *quoted(struct arena *arena, const char *word)
{
	if (!word[strspn(word, PLAIN_CHARACTERS)])
		return word;
	return shell_quoted(arena, inert_text(arena, word));
}

static void print_setting(struct arena *arena, const char *name, const char *value)
{
	printf(" -iex %s", quoted(arena, arena_printf(arena, "set %s %s", name, value)));
}

/* The search path is for libraries that were loaded by a relative path. Scripts in the binaries are not to be run. */
static void print_command(struct arena *arena, const struct debugger_files *files)
{
	printf("gdb");
	print_setting(arena, "auto-load", "no");
	print_setting(arena, "sysroot", files->sysroot);
	print_setting(arena, "solib-search-path", files->sysroot);
	print_setting(arena, "debug-file-directory", files->debug_dir);
	if (files->executable)
		printf(" %s", quoted(arena, files->executable));
	printf(" -c %s\n", quoted(arena, files->core));
}

/* gdb needs absolute paths for its settings, and the command then works from anywhere. */
static const char *absolute(struct arena *arena, const char *path)
{
	char here[PATH_MAX];

	if (path[0] == '/' || !getcwd(here, sizeof(here)))
		return path;
	return arena_printf(arena, "%s/%s", here, path);
}

enum exit_status unpack_command(const struct invocation *invocation, struct error *error)
{
	struct arena *arena = invocation->arena;
	const char *folder = option_value(invocation, OPTION_OUTPUT);
	struct module_search search = search_options(invocation);
	struct output output = {.stream = stdout, .name = "standard output"};
	struct debugger_files files;

	if (!folder || !*folder || text_equal(folder, "-")) {
		error_set(error, "add -o DIR", "unpack needs a folder");
		return EXIT_UNUSABLE;
	}

	const struct dump *dump = dump_open(arena, invocation->operands.items[0], error);
	struct modules *modules = dump ? modules_load(dump, &search, error) : NULL;

	if (!modules || !debugger_files_write(modules, absolute(arena, folder), &files, error))
		return EXIT_UNUSABLE;
	EACH (gap, dump->gaps)
		fprintf(stderr, PROGRAM_NAME ": the folder is incomplete: %s %s\n",
		        inert_text(arena, phrase_text(arena, gap->message)), inert_text(arena, gap->remedy));
	print_command(arena, &files);
	return output_close(&output, error) ? EXIT_REPORTED : EXIT_UNUSABLE;
}
