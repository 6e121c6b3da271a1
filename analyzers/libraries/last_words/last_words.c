/* Asks each speaker in turn, and gathers the words of the dying frames for those that need them. */
#include <string.h>
#include <sys/param.h>

#include "analyzers/libraries/last_words/internal.h"
#include "analyzers/model/calls/marks.h"
#include "base/runtime.h"
#include "base/text.h"
#include "dump/memory.h"

#define MAX_FRAME_BYTES 4096

enum {
	MARK_SANITIZER,
	MARK_RTE_PANIC,
};

static const struct mark marks[] = {
	[MARK_SANITIZER] = {"ABORTING\n", NULL},
	[MARK_RTE_PANIC] = {"PANIC in %s():", "__rte_panic"},
	{0},
};

/* A trap counts, since Rust and Abseil may end with one. So does a handler, which is where a sanitizer reports. */
static bool gave_up(const struct fault *fault)
{
	return fault->kind == FAULT_ABORT || fault->kind == FAULT_INSTRUCTION || fault->was_handled;
}

static bool may_have_marks(struct process *process, const struct module *module)
{
	if (!gave_up(&process->fault))
		return false;
	return module->is_executable || runtime_has_module(module->name, RUNTIME_ADDRESS_SANITIZER);
}

const struct library last_words_library = {
	.name = "run-time libraries",
	.marks = marks,
	.may_have_marks = may_have_marks,
};

bool frame_ends_sanitizer_report(struct process *process, const struct frame *frame)
{
	struct code_range range;

	if (!function_range_at(process->modules, frame_lookup_pc(frame), &range))
		return false;
	return function_has_mark(process, range.start, &marks[MARK_SANITIZER]);
}

static void hold_word(struct process *process, struct held_words *words, struct held_word word)
{
	if (memory_ok(memory_probe(process->dump, word.value)))
		LIST_PUSH(process->arena, words, word);
}

static void gather_frame(struct process *process, size_t index, struct held_words *words)
{
	const struct stack *stack = process->fault.stack;
	const struct frame *frame = &stack->frames.items[index];
	uint64_t value;

	for (unsigned int number = 0; number < process->dump->arch->register_count; number++)
		if (frame_register(frame, number, &value))
			hold_word(process, words, (struct held_word){.frame = index, .value = value});
	if (index + 1 == stack->frames.count || frame->is_trampoline || frame[1].sp < frame->sp)
		return;

	uint64_t size = MIN(frame[1].sp - frame->sp, MAX_FRAME_BYTES);

	for (uint64_t offset = 0; offset < size; offset += WORD)
		if (memory_word(process->dump, frame->sp + offset, &value))
			hold_word(process, words, (struct held_word){index, frame->sp + offset, value});
}

const struct held_words *dying_words(struct process *process)
{
	struct held_words *words = PROCESS_CACHE(process, struct held_words);
	size_t count = MIN(process->fault.stack->frames.count, MAX_DYING_FRAMES);

	if (words->count)
		return words;
	for (size_t i = 0; i < count; i++)
		gather_frame(process, i, words);
	return words;
}

const char *words_at(struct process *process, uint64_t address, uint64_t length)
{
	char text[MAX_LAST_WORDS];
	size_t size = memory_read_some(process->dump, address, text, MIN(length, sizeof(text)));

	if (size == 0 || text[0] == '\0')
		return NULL;
	return arena_strndup(process->arena, text, size);
}

/* glibc never clears its message, so one is old if the program survived that abort and then called abort() itself. */
static const char *read_libc_message(struct process *process)
{
	const struct fault *fault = &process->fault;
	const struct module *libc = process_libc(process);
	struct symbol symbol;

	for (size_t i = fault->frame; libc && i + 1 < MIN(fault->stack->frames.count, MAX_DYING_FRAMES); i++) {
		const struct frame *frame = &fault->stack->frames.items[i];

		if (!symbol_at(process->modules, frame_lookup_pc(frame), &symbol) || !text_equal(symbol.name, "abort"))
			continue;
		if (module_at(process->modules, frame_lookup_pc(frame + 1)) != libc)
			return NULL;
		break;
	}
	return fault->message;
}

/* A thread can be handling an exception while any of the others speaks, so that comes last. */
static const struct {
	enum speaker speaker;
	const char *(*read)(struct process *process);
} readers[] = {
	{SPEAKER_LIBC, read_libc_message}, {SPEAKER_DPDK, read_rte_panic},  {SPEAKER_UCX, read_ucx_fatal},
	{SPEAKER_GLOG, read_glog_fatal},   {SPEAKER_RUST, read_rust_panic}, {SPEAKER_EXCEPTION, read_exception},
};

static const char *without_last_newlines(struct arena *arena, const char *text)
{
	size_t length = strlen(text);

	while (length && text[length - 1] == '\n')
		length--;
	return arena_strndup(arena, text, length);
}

static struct last_words find_last_words(struct process *process)
{
	const struct sanitizer_report *report = read_sanitizer_report(process);

	if (report)
		return (struct last_words){SPEAKER_SANITIZER, report->headline, report};
	for (size_t i = 0; i < ARRAY_COUNT(readers); i++) {
		const char *text = readers[i].read(process);

		if (text)
			return (struct last_words){readers[i].speaker, without_last_newlines(process->arena, text),
			                           NULL};
	}
	return (struct last_words){0};
}

struct answer {
	bool is_known;
	struct last_words words;
};

const struct last_words *last_words_of(struct process *process)
{
	struct answer *answer = PROCESS_CACHE(process, struct answer);

	if (!answer->is_known && gave_up(&process->fault))
		answer->words = find_last_words(process);
	answer->is_known = true;
	if (!answer->words.text)
		return NULL;
	return &answer->words;
}
