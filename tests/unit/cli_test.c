#include <criterion/criterion.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/arguments.h"
#include "cli/output.h"

static struct arena *arena;
static struct invocation invocation;
static struct error error;
static char folder[] = "/tmp/cli-test-XXXXXX";

static void set_up(void)
{
	arena = arena_create();
	cr_assert(mkdtemp(folder) && !chdir(folder));
}

static void tear_down(void)
{
	unlink("file");
	unlink("link");
	rmdir(folder);
	arena_destroy(arena);
}

TestSuite(cli, .init = set_up, .fini = tear_down);

/* Splits at spaces. */
static bool parse(const char *line)
{
	LIST(char *) argv = {0};

	for (char *rest = arena_printf(arena, "rdmacore-triage%s%s", *line ? " " : "", line); rest;)
		LIST_PUSH(arena, &argv, strsep(&rest, " "));
	LIST_PUSH(arena, &argv, NULL);
	return arguments_parse(arena, (int)argv.count - 1, argv.items, &invocation, &error);
}

static void expect_refusal(const char *line, const char *cause, const char *remedy)
{
	cr_assert_not(parse(line), "%s", line);
	cr_expect(strstr(error.cause, cause), "%s: %s", line, error.cause);
	cr_expect(strstr(error.remedy, remedy), "%s: %s", line, error.remedy);
}

static void write_file(const char *content)
{
	FILE *file = fopen("file", "we");

	cr_assert(file && fputs(content, file) >= 0 && !fclose(file));
}

static const char *read_file(void)
{
	char *content = arena_array(arena, 100, 1);
	int file = open("file", O_RDONLY | O_CLOEXEC);

	cr_assert(read(file, content, 99) >= 0 && !close(file));
	return content;
}

Test(cli, options_stand_before_or_after_the_input)
{
	setenv("POSIXLY_CORRECT", "1", 1);
	cr_assert(parse("--debug-dir a core.1 --format=json app --debug-dir b -oout"));
	cr_expect_null(invocation.command->name);
	cr_assert_eq(invocation.operands.count, 2);
	cr_expect_str_eq(invocation.operands.items[1], "app");
	cr_expect_eq(option_choice(&invocation, OPTION_FORMAT), FORMAT_JSON);
	cr_expect_eq(invocation.values[OPTION_DEBUG_DIR].count, 2);
	cr_expect_str_eq(option_value(&invocation, OPTION_OUTPUT), "out");
}

Test(cli, a_command_may_follow_options_and_a_dashed_name_may_follow_two_dashes)
{
	cr_assert(parse("--color threads -- --core"));
	cr_expect_str_eq(invocation.command->name, "threads");
	cr_assert_eq(invocation.operands.count, 1);
	cr_expect_str_eq(invocation.operands.items[0], "--core");
	cr_expect_eq(option_choice(&invocation, OPTION_COLOR), COLOR_ALWAYS);
}

Test(cli, wrong_usage_names_the_cause_and_the_remedy)
{
	expect_refusal("", "missing", "INPUT");
	expect_refusal("threads", "missing", "threads INPUT");
	expect_refusal("core.1 app extra", "'extra'", "usage");
	expect_refusal("core.1 --format yaml", "'yaml'", "text, json");
	expect_refusal("core.1 --sysroot", "--sysroot needs a value", "--help");
	expect_refusal("core.1 --sysroot=", "--sysroot needs a value", "--help");
	expect_refusal("core.1 -o", "--output needs a value", "--help");
	expect_refusal("core.1 --version=2", "takes no value", "--help");
	expect_refusal("core.1 -x", "'-x'", "--help");
	expect_refusal("core.1 --colour=never", "'--colour'", "'--color'");
	expect_refusal("threads core.1 --fail-on likely", "does not apply to threads", "leave it out");
	expect_refusal("completions tcsh", "'tcsh'", "bash, zsh, fish");
}

Test(cli, a_mistyped_command_is_pointed_out_but_a_file_is_an_input)
{
	expect_refusal("thraeds core.1", "no such file or command", "'threads'");
	expect_refusal("file", "no such file or command", "--help");
	write_file("");
	cr_expect(parse("file"));
}

Test(cli, output_never_replaces_an_input_under_any_name)
{
	static const char *const lines[] = {"file -o file", "core.1 file -o ./link", "core.1 --primary link -o file",
	                                    "core.1 --known-issues file -o file"};
	struct output output;

	write_file("precious");
	cr_assert(!symlink("file", "link"));
	for (size_t i = 0; i < ARRAY_COUNT(lines); i++) {
		cr_assert(parse(lines[i]));
		cr_expect_not(output_open(&invocation, &output, &error), "%s", lines[i]);
		cr_expect_str_eq(read_file(), "precious");
	}
}

Test(cli, output_replaces_an_old_report_but_no_core_or_binary)
{
	struct output output;

	cr_assert(parse("core.1 -o file"));
	write_file("\177ELF");
	cr_expect_not(output_open(&invocation, &output, &error));
	cr_expect_str_eq(read_file(), "\177ELF");

	write_file("an older, longer report");
	cr_assert(output_open(&invocation, &output, &error));
	fputs("new", output.stream);
	cr_expect(output_close(&output, &error));
	cr_expect_str_eq(read_file(), "new");
}

static bool is_colored(const char *options, const char *path)
{
	struct output output;

	cr_assert(parse(arena_printf(arena, "core.1 %s-o %s", options, path)));
	cr_assert(output_open(&invocation, &output, &error) && output_close(&output, &error));
	return output.color;
}

Test(cli, color_needs_a_terminal_without_no_color_unless_it_is_asked_for)
{
	int terminal = posix_openpt(O_RDWR | O_NOCTTY);

	cr_assert(terminal >= 0 && !grantpt(terminal) && !unlockpt(terminal));
	setenv("TERM", "xterm", 1);
	unsetenv("NO_COLOR");
	cr_expect(is_colored("", ptsname(terminal)));
	cr_expect_not(is_colored("", "file"));
	cr_expect_not(is_colored("--color=never ", ptsname(terminal)));
	setenv("NO_COLOR", "1", 1);
	cr_expect_not(is_colored("", ptsname(terminal)));
	cr_expect(is_colored("--color ", "file"));
}

Test(cli, an_error_is_one_inert_line)
{
	FILE *file = fopen("file", "we");

	error_set(&error, "try again", "cannot read %s", "a\n\033[2J\xff");
	output_error(file, &error);
	fclose(file);
	cr_expect_str_eq(read_file(), "rdmacore-triage: cannot read a\\x0a\\x1b[2J\\xff; try again\n");
}

Test(cli, help_texts_are_safe_inside_the_completion_scripts)
{
	for (size_t i = 0; i < OPTION_COUNT; i++)
		cr_expect_null(strpbrk(option_specs[i].help, "'[]:\\"), "%s", option_specs[i].help);
	for (size_t i = 0; i < command_count; i++)
		cr_expect_null(strpbrk(commands[i].help, "'\\"), "%s", commands[i].help);
}
