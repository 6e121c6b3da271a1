/* The line with which the kernel logs a process's fault: a pc, the mapping that it lies in, and perhaps an address. */
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "dump/backtrace/internal.h"

#define MOST_FAULTS 256
#define LONGEST_NAME 16
#define LONGEST_ID 32

static const struct {
	const char *text;
	int signal;
} forms[] = {
	{"segfault at {fault} ip {offset} sp {hex} error {hex}", SIGSEGV},
	{"general protection{ fault|} ip:{offset} sp:{hex} error:{hex}", SIGSEGV},
	{"trap stack segment ip:{offset} sp:{hex} error:{hex}", SIGBUS},
	{"trap invalid opcode ip:{offset} sp:{hex} error:{hex}", SIGILL},
	{"trap divide error ip:{offset} sp:{hex} error:{hex}", SIGFPE},
};

/* " in libfoo.so[17c52,7f1a3adc9000+13000]". Only newer kernels give the offset in the file, before the comma. */
static void read_mapping(struct arena *arena, const char *at, struct pasted_frame *frame)
{
	struct captures captures = {0};

	if (!template_match(template_compile(arena, " in {module}[{offset},{hex}+"), &at, &captures) &&
	    !template_match(template_compile(arena, " in {module}{ (deleted)|}[{hex}+"), &at, &captures))
		return;
	frame->module = captured_text(arena, &captures, SLOT_MODULE);
	frame->has_offset = captured(&captures, SLOT_OFFSET);
	frame->offset = captured_number(&captures, SLOT_OFFSET);
}

/* "app[812]:" stands before the fault, unless a paste has lost it. */
static void read_thread(struct arena *arena, const char *text, const char *fault, struct pasted_stack *stack)
{
	size_t reach = MIN((size_t)(fault - text), LONGEST_ID);
	const char *bracket = memrchr(fault - reach, '[', reach);
	const char *end = bracket;
	uint64_t tid;

	if (!bracket || !match(&end, "[%d]", &tid) || skip_space(end + (*end == ':')) != fault)
		return;

	const char *start = bracket;

	while (start > text && bracket - start < LONGEST_NAME && !strchr(" \n]", start[-1]))
		start--;
	stack->tid = small_number(tid);
	if (start < bracket)
		stack->process.executable = squeeze(arena, start, bracket);
}

/* The kernel names the thread, and not its process. */
static struct pasted_stack stack_of_fault(struct arena *arena, const struct captures *captures, const char *rest)
{
	struct pasted_frame frame = {.has_pc = true, .pc = captured_number(captures, SLOT_OFFSET)};
	struct pasted_stack stack = {
		.form = FORM_KERNEL,
		.is_current = true,
		.process = {.signal_is_original = true,
	                    .has_address = captured(captures, SLOT_FAULT),
	                    .address = captured_number(captures, SLOT_FAULT),
	                    .pc = frame.pc},
	};

	read_mapping(arena, rest, &frame);
	LIST_PUSH(arena, &stack.frames, frame);
	return stack;
}

size_t read_kernel_faults(struct arena *arena, const char *text, struct backtrace *out)
{
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_COUNT(forms); i++) {
		const struct text_template *form = template_compile(arena, forms[i].text);
		const char *first_word = arena_strndup(arena, forms[i].text, strcspn(forms[i].text, " "));
		struct captures captures = {0};

		for (const char *at = text; (at = strstr(at, first_word)); at++) {
			const char *rest = at;

			if (!template_match(form, &rest, &captures))
				continue;
			if (count == MOST_FAULTS) {
				out->faults_left_out++;
				continue;
			}

			struct pasted_stack stack = stack_of_fault(arena, &captures, rest);

			stack.process.signal = forms[i].signal;
			read_thread(arena, text, at, &stack);
			LIST_PUSH(arena, out, stack);
			count++;
		}
	}
	return count;
}
