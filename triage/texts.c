#include "triage/texts.h"

#include <string.h>

#include "analyzers/libraries/logged/logged.h"
#include "base/data_dir.h"
#include "dump/backtrace/sieve.h"
#include "triage/describe/describe.h"

static void note_losses(struct gaps *gaps, const char *name, const struct excerpt *excerpt,
                        const struct backtrace *text)
{
	uint64_t left_out = excerpt->left_out + text->messages->left_out + text->faults_left_out;

	if (excerpt->is_cut_off)
		gap_add(gaps, "truncated", "Copy it again.", PHRASE(gaps->arena, "The compressed text ends early."));
	if (excerpt->cut_lines)
		gap_add(gaps, "long-line", "Break them into shorter lines, or give only the part around the failure.",
		        PHRASE(gaps->arena,
		               "In {log}, {lines} line{} went on past the limit of {limit} bytes. The rest was cut.",
		               as_file(name), as_count(excerpt->cut_lines), as_plural(excerpt->cut_lines),
		               as_count(SIEVE_MAX_LINE)));
	if (left_out)
		gap_add(gaps, "log-excerpt", "Give only the part around the failure.",
		        PHRASE(gaps->arena,
		               "In {log}, {repeats} repeated messages or stacks were not read, so counts are too low.",
		               as_file(name), as_count(left_out)));
}

static const struct backtrace *read_text(struct arena *arena, const struct input *input,
                                         const struct triage_options *options, struct gaps *gaps, struct error *error)
{
	const struct message_patterns *patterns = message_patterns_load(arena, &options->pattern_paths, error);
	struct excerpt excerpt;

	if (!patterns || !excerpt_of(arena, input, patterns, &excerpt, error))
		return NULL;

	const struct backtrace *text =
		backtrace_parse(arena, patterns, input->name, excerpt.bytes, excerpt.size, error);

	if (text)
		note_losses(gaps, input->name, &excerpt, text);
	return text;
}

bool open_text(struct triage *triage, const struct input *input, const struct triage_options *options,
               struct error *error)
{
	struct arena *arena = triage->inquiry.arena;
	struct gaps losses = {.arena = arena};
	const struct backtrace *text = read_text(arena, input, options, &losses, error);

	if (!text)
		return false;
	if (!text->count && !text->report && !messages_are_of_rdma(arena, text->messages))
		return error_set(error,
		                 "name a core that the kernel or gcore wrote, a backtrace, or the log of RDMA software",
		                 "%s is not an ELF core file, and holds no backtrace", input->name);
	if (!options->accepts_text)
		return error_set(error, "name a core; the verdict on this text says how to get one",
		                 "%s is a backtrace, not a core, and shows no memory", input->name);
	if (options->earlier_core)
		return error_set(error, "name a core, or leave --earlier out",
		                 "%s is a backtrace, and cannot be compared with a core", input->name);
	if (options->log_paths.count)
		return error_set(error, "name a core, or join the texts with cat and leave --log out",
		                 "%s is text, and --log goes beside a core", input->name);
	triage->inquiry.text = pasted_read(arena, text);
	describe_text(triage->inquiry.text, input, triage->report);
	EACH (gap, &losses)
		gap_add(&triage->report->gaps, gap->code, gap->remedy, gap->message);
	data_note_gaps(&triage->report->gaps);
	return true;
}

static bool add_log(struct inquiry *inquiry, const struct input *input, bool is_of_machine,
                    const struct triage_options *options, struct error *error)
{
	const struct backtrace *text = read_text(inquiry->arena, input, options, inquiry->process->dump->gaps, error);

	if (!text)
		return false;
	LIST_PUSH(inquiry->arena, &inquiry->logs, (struct log){input->name, text, is_of_machine});
	return true;
}

bool open_logs(struct triage *triage, const struct triage_options *options, struct error *error)
{
	struct inquiry *inquiry = &triage->inquiry;
	const char *kernel_log = inquiry->process->modules->sosreport.log;

	EACH (path, &options->log_paths) {
		const struct input *input = input_open_log(inquiry->arena, *path, error);

		if (!input || !add_log(inquiry, input, false, options, error))
			return false;
	}
	if (!kernel_log)
		return true;

	struct input input = {.name = "dmesg", .text = (const uint8_t *)kernel_log, .text_size = strlen(kernel_log)};

	return add_log(inquiry, &input, true, options, error);
}
