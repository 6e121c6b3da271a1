#include "cli/completions.h"

#include "base/text.h"
#include "cli/output.h"

#define BANNER(shell) "# Written by '" PROGRAM_NAME " completions " shell "'. Do not edit.\n"

/* The words that may follow a command's name, where they are not files; else NULL. */
static const char *words_after(struct arena *arena, const struct command *command)
{
	const char *words = command->subcommand;

	if (!words)
		return command->operand_choices ? choices_join(arena, command->operand_choices, " ") : NULL;
	while (++command < commands + command_count && !command_opens_name(command))
		words = arena_printf(arena, "%s %s", words, command->subcommand);
	return words;
}

static const char *command_names(struct arena *arena)
{
	const char *names = "";

	for (const struct command *command = commands; command < commands + command_count; command++)
		if (command_opens_name(command))
			names = arena_printf(arena, "%s %s", names, command->name);
	return names + 1;
}

static void write_bash_value_case(FILE *out, struct arena *arena, const struct option_spec *spec)
{
	fprintf(out, "\t\t--%s", spec->name);
	if (spec->letter)
		fprintf(out, " | -%c", spec->letter);
	if (spec->choices)
		fprintf(out, ") offer=(-W '%s') ;;\n", choices_join(arena, spec->choices, " "));
	else
		fprintf(out, ") offer=(%s) ;;\n",
		        spec->kind == VALUE_TEXT ? "-W ''" : (spec->kind == VALUE_FILE ? "-f" : "-d"));
}

/* Needs nothing from the bash-completion package. Bash splits --name=value into three words. */
static void write_bash(FILE *out, struct arena *arena)
{
	fputs("# shellcheck shell=bash\n" BANNER("bash") "_rdmacore_triage() {\n", out);
	fputs("\tlocal current=${COMP_WORDS[COMP_CWORD]} option='' word operands=() offer=()\n"
	      "\tfor word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
	      "\t\tif [[ $word == = ]]; then\n"
	      "\t\t\toption=${option%=}\n"
	      "\t\telif [[ -n $option && $option != *= ]]; then\n"
	      "\t\t\toption=''\n"
	      "\t\telse\n"
	      "\t\t\tcase $word in\n",
	      out);
	for (const struct option_spec *spec = option_specs; spec < option_specs + OPTION_COUNT; spec++) {
		if (spec->kind == VALUE_NONE)
			continue;
		fprintf(out, "\t\t\t--%s", spec->name);
		if (spec->letter)
			fprintf(out, " | -%c", spec->letter);
		fprintf(out, ") option=$word%s ;;\n", spec->implied_value ? "=" : "");
	}
	fputs("\t\t\t-*) option='' ;;\n"
	      "\t\t\t*) option='' operands+=(\"$word\") ;;\n"
	      "\t\t\tesac\n"
	      "\t\tfi\n"
	      "\tdone\n"
	      "\t[[ $current == = ]] && current='' option=${option%=}\n"
	      "\tif [[ -n $option && $option != *= ]]; then\n"
	      "\t\tcase $option in\n",
	      out);
	for (const struct option_spec *spec = option_specs; spec < option_specs + OPTION_COUNT; spec++)
		if (spec->kind != VALUE_NONE)
			write_bash_value_case(out, arena, spec);
	fputs("\t\tesac\n\telif [[ $current == -* ]]; then\n\t\toffer=(-W '", out);
	for (enum option_id id = 0; id < OPTION_COUNT; id++)
		fprintf(out, "%s--%s", id ? " " : "", option_specs[id].name);
	fprintf(out, "')\n\telse\n\t\tcase ${operands[*]} in\n\t\t'') offer=(-f -W '%s') ;;\n", command_names(arena));
	for (const struct command *command = commands; command < commands + command_count; command++)
		if (command_opens_name(command) && words_after(arena, command))
			fprintf(out, "\t\t%s) offer=(-W '%s') ;;\n", command->name, words_after(arena, command));
	fputs("\t\t*) offer=(-f) ;;\n"
	      "\t\tesac\n"
	      "\tfi\n"
	      "\tmapfile -t COMPREPLY < <(compgen \"${offer[@]}\" -- \"$current\")\n"
	      "}\n"
	      "complete -o filenames -F _rdmacore_triage " PROGRAM_NAME "\n",
	      out);
}

static void write_zsh_option(FILE *out, struct arena *arena, const struct option_spec *spec, const char *spelling)
{
	fprintf(out, "\t'%s%s[%s]", spec->repeatable ? "*" : "", spelling, spec->help);
	if (spec->choices)
		fprintf(out, "%s:%s:(%s)", spec->implied_value ? ":" : "", spec->name,
		        choices_join(arena, spec->choices, " "));
	else if (spec->kind != VALUE_NONE)
		fprintf(out, ":%s:%s", spec->value_name,
		        spec->kind == VALUE_TEXT ? " " : (spec->kind == VALUE_FILE ? "_files" : "_files -/"));
	fputs("' \\\n", out);
}

static void write_zsh(FILE *out, struct arena *arena)
{
	fputs("#compdef " PROGRAM_NAME "\n" BANNER("zsh"), out);
	fputs("local curcontext=$curcontext state state_descr line\ntypeset -A opt_args\n_arguments -C -s -S \\\n",
	      out);
	for (const struct option_spec *spec = option_specs; spec < option_specs + OPTION_COUNT; spec++) {
		const char *joint = spec->implied_value ? "=-" : "=";

		write_zsh_option(out, arena, spec, arena_printf(arena, "--%s%s", spec->name, spec->kind ? joint : ""));
		if (spec->letter)
			write_zsh_option(out, arena, spec,
			                 arena_printf(arena, "-%c%s", spec->letter, spec->kind ? "+" : ""));
	}
	fputs("\t'1: :->first' '2: :->second' '*:file:_files' && return\ncase $state:$line[1] in\n", out);
	fprintf(out, "first:*) _alternative 'commands:command:(%s)' 'files:core:_files' ;;\n", command_names(arena));
	for (const struct command *command = commands; command < commands + command_count; command++)
		if (command_opens_name(command) && words_after(arena, command))
			fprintf(out, "second:%s) compadd %s ;;\n", command->name, words_after(arena, command));
	fputs("second:*) _files ;;\nesac\n", out);
}

static void write_fish_option(FILE *out, struct arena *arena, const struct option_spec *spec)
{
	fprintf(out, "complete -c " PROGRAM_NAME " -l %s", spec->name);
	if (spec->letter)
		fprintf(out, " -s %c", spec->letter);
	if (spec->choices)
		fprintf(out, " %s -a '%s'", spec->implied_value ? "-f" : "-x", choices_join(arena, spec->choices, " "));
	else if (spec->kind == VALUE_DIRECTORY)
		fputs(" -x -a '(__fish_complete_directories)'", out);
	else if (spec->kind != VALUE_NONE)
		fputs(spec->kind == VALUE_FILE ? " -r -F" : " -x", out);
	fprintf(out, " -d '%s'\n", spec->help);
}

static void write_fish(FILE *out, struct arena *arena)
{
	fputs(BANNER("fish"), out);
	for (const struct command *command = commands; command < commands + command_count; command++) {
		if (!command_opens_name(command))
			continue;

		const char *words = words_after(arena, command);

		fprintf(out, "complete -c " PROGRAM_NAME " -n 'not __fish_seen_subcommand_from %s' -a %s -d '%s'\n",
		        command_names(arena), command->name, command->subcommand ? words : command->help);
		if (!words)
			continue;
		fprintf(out, "complete -c " PROGRAM_NAME " -n '__fish_seen_subcommand_from %s; ", command->name);
		fprintf(out, "and not __fish_seen_subcommand_from %s' -f -a '%s'\n", words, words);
	}
	for (enum option_id id = 0; id < OPTION_COUNT; id++)
		write_fish_option(out, arena, &option_specs[id]);
}

const char *const completion_shells[] = {"bash", "zsh", "fish", NULL};
static void (*const writers[])(FILE *, struct arena *) = {write_bash, write_zsh, write_fish};

enum exit_status completions_command(const struct invocation *invocation, struct error *error)
{
	struct output output;

	if (!output_open(invocation, &output, error))
		return EXIT_UNUSABLE;
	for (size_t i = 0; i < ARRAY_COUNT(writers); i++)
		if (text_equal(completion_shells[i], invocation->operands.items[0]))
			writers[i](output.stream, invocation->arena);
	return output_close(&output, error) ? EXIT_REPORTED : EXIT_UNUSABLE;
}
