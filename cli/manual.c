#include "cli/manual.h"

#include "cli/output.h"

static const char description[] =
	".SH DESCRIPTION\n"
	"A debugger shows where a process died.\n"
	"This program follows the faulting value backwards to the first bad link,\n"
	"says what is wrong with that object, and shows what the other threads were doing to it.\n"
	"Of a process that hangs, it says what the threads wait for.\n"
	"It works on optimised and stripped code, and lists what it could not check.\n"
	".PP\n"
	"INPUT is recognised by its content: a core, a compressed core, a bundle, an apport report,\n"
	"a log or a backtrace.\n"
	"A dash is standard input, and \\-\\-pid takes a running process in place of INPUT.\n"
	"The executable and its libraries are found from the core; give EXECUTABLE if it has moved.\n";

static const char closing[] =
	".SH EXIT STATUS\n"
	".TP\n0\nA report was made, whatever it says.\n"
	".TP\n1\n\\fB\\-\\-fail\\-on\\fR was met.\n"
	".TP\n2\nWrong usage or unusable input.\n"
	".PP\n\\fBrun\\fR passes on the status of its command: 128 plus a signal, or 124 after a time\\-out.\n"
	".SH ENVIRONMENT\n"
	".TP\n.B DEBUGINFOD_URLS\nThe servers that \\fB\\-\\-debuginfod\\fR asks.\n"
	".TP\n.B NO_COLOR\nTurns colour off.\n"
	".TP\n.B RDMACORE_TRIAGE_DATA\nThe folder of the layout packs and known issues, in place of the installed "
	"one.\n"
	".TP\n.B TMPDIR\nWhere compressed inputs are unpacked.\n"
	".SH EXAMPLES\n"
	".nf\n"
	"rdmacore\\-triage core.1234\n"
	"rdmacore\\-triage core.1234 \\-\\-format json \\-\\-fail\\-on likely\n"
	"rdmacore\\-triage group /var/crash \\-\\-baseline yesterday.json\n"
	".fi\n"
	".SH SEE ALSO\n"
	".BR core (5),\n.BR gdb (1),\n.BR coredumpctl (1)\n"
	".PP\n"
	"The full manual is in share/doc/rdmacore\\-triage, under the prefix that the program is installed in.\n";

/* A bare hyphen may be set as a character that no shell accepts. */
static void write_escaped(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (*text == '-' || *text == '\\')
			fputc('\\', out);
		fputc(*text == '\\' ? 'e' : *text, out);
	}
}

static void write_in_font(FILE *out, char font, const char *text)
{
	fprintf(out, "\\f%c", font);
	write_escaped(out, text);
	fputs("\\fR", out);
}

static void write_usage(FILE *out, struct arena *arena, const struct command *command)
{
	write_in_font(
		out, 'B',
		arena_printf(arena, PROGRAM_NAME "%s%s", command->name ? " " : "", command_words(arena, command)));
	if (*command->operands)
		write_in_font(out, 'I', arena_printf(arena, " %s", command->operands));
	fputc('\n', out);
}

static void write_command(FILE *out, struct arena *arena, const struct command *command)
{
	const char *separator = ".br\nOptions: ";

	fputs(".TP\n", out);
	write_usage(out, arena, command);
	write_escaped(out, arena_printf(arena, "%s.\n", command->help));
	for (enum option_id id = 0; id < OPTION_COUNT; id++) {
		if (!command_takes(command, id) || id == OPTION_HELP || id == OPTION_VERSION)
			continue;
		fputs(separator, out);
		write_in_font(out, 'B', arena_printf(arena, "--%s", option_specs[id].name));
		separator = ", ";
	}
	if (command->options)
		fputs(".\n", out);
}

static void write_option(FILE *out, struct arena *arena, const struct option_spec *spec)
{
	const char *value = spec->choices ? choices_join(arena, spec->choices, "|") : spec->value_name;

	fputs(".TP\n", out);
	if (spec->letter)
		fprintf(out, "\\fB\\-%c\\fR, ", spec->letter);
	write_in_font(out, 'B', arena_printf(arena, "--%s", spec->name));
	if (value)
		write_in_font(out, 'I', arena_printf(arena, spec->implied_value ? "[=%s]" : " %s", value));
	write_escaped(out, arena_printf(arena, "\n%s.%s\n", spec->help, spec->repeatable ? " May be repeated." : ""));
}

enum exit_status manual_command(const struct invocation *invocation, struct error *error)
{
	struct output output;

	if (!output_open(invocation, &output, error))
		return EXIT_UNUSABLE;

	FILE *out = output.stream;

	fputs(".TH RDMACORE\\-TRIAGE 1 \"\" \"" PROGRAM_NAME " " TRIAGE_VERSION "\"\n.nh\n.ad l\n"
	      ".SH NAME\nrdmacore\\-triage \\- say why an RDMA or DPDK program died or hung\n.SH SYNOPSIS\n.nf\n",
	      out);
	for (size_t i = 0; i < command_count; i++)
		write_usage(out, invocation->arena, &commands[i]);
	fprintf(out, ".fi\n%s.SH COMMANDS\n", description);
	for (size_t i = 0; i < command_count; i++)
		write_command(out, invocation->arena, &commands[i]);
	fputs(".SH OPTIONS\nOptions may stand before or after the arguments.\n", out);
	for (enum option_id id = 0; id < OPTION_COUNT; id++)
		write_option(out, invocation->arena, &option_specs[id]);
	fputs(closing, out);
	return output_close(&output, error) ? EXIT_REPORTED : EXIT_UNUSABLE;
}
