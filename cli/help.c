#include "cli/help.h"

#include "report/render/page.h"

#define SCREEN_WIDTH 80
#define COMMAND_HELP_COLUMN 6
#define OPTION_HELP_COLUMN 27
#define EXAMPLE_HELP_COLUMN 40
#define NAME_HELP_COLUMN 11

static void write_help_at(struct page *page, size_t column, const char *help)
{
	if (page->column + 2 > column)
		page_line(page, column, column);
	else
		page_column(page, column);
	page_text(page, STYLE_PLAIN, help);
}

static void write_usage(struct page *page, const struct command *command)
{
	page_line(page, 2, 4);
	page_printf(page, STYLE_PLAIN, PROGRAM_NAME "%s%s %s", command->name ? " " : "",
	            command_words(page->arena, command), command->operands);
	write_help_at(page, COMMAND_HELP_COLUMN, command->help);
}

static void write_option(struct page *page, const struct option_spec *spec)
{
	const char *value = spec->choices ? choices_join(page->arena, spec->choices, "|") : spec->value_name;

	page_line(page, spec->letter ? 2 : 6, 6);
	if (spec->letter)
		page_printf(page, STYLE_PLAIN, "-%c, ", spec->letter);
	page_printf(page, STYLE_PLAIN, "--%s", spec->name);
	if (value)
		page_printf(page, STYLE_PLAIN, spec->implied_value ? "[=%s]" : " %s", value);
	write_help_at(page, OPTION_HELP_COLUMN, spec->help);
	if (spec->repeatable)
		page_text(page, STYLE_PLAIN, " (may be repeated)");
}

static void write_paragraph(struct page *page, const char *text)
{
	page_gap(page);
	page_text(page, STYLE_PLAIN, text);
}

static void write_examples(struct page *page)
{
	static const struct {
		const char *arguments;
		const char *help;
	} examples[] = {
		{"core.1234", "Why it died; also from a log or a bundle"},
		{"--pid 1234", "Why it hangs; the process keeps running"},
		{"run -o out -- ./test", "Catch a crash or a hang in CI"},
	};

	page_gap(page);
	for (size_t i = 0; i < ARRAY_COUNT(examples); i++) {
		page_line(page, 2, 4);
		page_printf(page, STYLE_PLAIN, PROGRAM_NAME " %s", examples[i].arguments);
		write_help_at(page, EXAMPLE_HELP_COLUMN, examples[i].help);
	}
}

/* The commands that read no process are only named, which keeps the overview to one screen. */
static void write_commands(struct page *page)
{
	const char *separator = "";

	write_paragraph(page, "Commands:");
	for (const struct command *command = commands; command < commands + command_count; command++) {
		if (!command_opens_name(command))
			continue;
		if (!command->is_auxiliary) {
			page_line(page, 2, 4);
			page_text(page, STYLE_PLAIN, command->name);
			write_help_at(page, NAME_HELP_COLUMN, command->help);
			continue;
		}
		if (!*separator)
			page_line(page, 2, 4);
		page_printf(page, STYLE_PLAIN, "%s%s", separator, command->name);
		separator = ", ";
	}
}

void help_write_overview(FILE *out)
{
	SCOPED_PAGE struct page page = page_open(out, false);

	page.width = SCREEN_WIDTH;
	write_paragraph(&page, "Says why an RDMA or DPDK program died or hung.");
	page_line(&page, 0, 0);
	page_text(&page, STYLE_PLAIN, "Usage: " PROGRAM_NAME " [COMMAND] INPUT [OPTION]...");
	write_examples(&page);
	write_commands(&page);
	write_paragraph(&page, "Options: '" PROGRAM_NAME " INPUT --help' or '" PROGRAM_NAME " COMMAND --help'.");
}

void help_write_command(FILE *out, const struct command *command)
{
	SCOPED_PAGE struct page page = page_open(out, false);

	page.width = SCREEN_WIDTH;
	write_paragraph(&page, "Usage:");
	write_usage(&page, command);
	write_paragraph(&page, "Options, before or after the arguments:");
	for (enum option_id id = 0; id < OPTION_COUNT; id++)
		if (command_takes(command, id))
			write_option(&page, &option_specs[id]);
	if (command->name)
		return;
	write_paragraph(&page,
	                "The executable and its libraries are found from the core; give EXECUTABLE if it has moved.");
	write_paragraph(&page, "Exit status: 0, a report was made, whatever it says; 1, --fail-on was met; 2, "
	                       "wrong usage or unusable input.");
}
