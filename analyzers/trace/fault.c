#include "analyzers/trace/fault.h"

#include <ctype.h>
#include <signal.h>
#include <string.h>

#include "base/text.h"
#include "dump/memory.h"

#define MAX_MESSAGE 4000
#define ABORT_DEPTH 5
/* A signal frame holds all vector registers, which take up to 11 KiB. */
#define MAX_SIGNAL_FRAME 16384
#define SAVED_REGISTERS_REACH 640
#define ALTERNATE_STACK_BUDGET ((uint64_t)64 << 20)
#define HIGHEST_PID (1 << 22)
#define MAX_MESSAGE_SEGMENT ((uint64_t)1 << 20)

static bool operand_value(const struct stack *stack, const struct frame *frame, const struct operand *operand,
                          uint64_t *value)
{
	uint64_t base = 0;
	uint64_t index = 0;

	if ((operand->base != NO_REGISTER && !frame_register(frame, operand->base, &base)) ||
	    (operand->index != NO_REGISTER && !frame_register(frame, operand->index, &index)))
		return false;
	*value = base +
	         value_extended(index, operand->index_size, operand->index_extends_sign) * (uint64_t)operand->scale +
	         (uint64_t)operand->offset + (operand->thread_local ? stack->thread->thread_pointer : 0);
	return true;
}

static bool is_forbidden(const struct dump *dump, uint64_t address, bool writes)
{
	const struct segment *segment = dump_segment_at(dump, dump_untagged(dump, address));

	if (!segment)
		return memory_probe(dump, address) == MEMORY_UNMAPPED;
	return writes ? !segment->writable : !segment->readable && !segment->writable && !segment->executable;
}

/* The pc has lost the tag of the pointer that was called. The register that held it has not. */
static uint64_t called_address(const struct arch *arch, const struct frame *frame)
{
	uint64_t value;

	for (unsigned int number = 0; arch->tag_bits && number < arch->register_count; number++)
		if (frame_register(frame, number, &value) && value != frame->pc &&
		    !((value ^ frame->pc) & ~arch->tag_bits) && !arch->is_canonical(frame->pc))
			return value;
	return frame->pc;
}

/* Where calls push their return address, a branch to a non-canonical one faults before it is taken. */
static bool branches_nowhere(const struct dump *dump, struct fault *fault, const struct instruction *instruction)
{
	const struct frame *frame = &fault->stack->frames.items[fault->frame];
	bool returns = instruction->flow == FLOW_RETURN;
	uint64_t target = frame->sp;

	if (dump->arch->link_register != NO_REGISTER)
		return false;
	if (!returns && ((instruction->flow != FLOW_CALL && instruction->flow != FLOW_JUMP) ||
	                 !operand_value(fault->stack, frame, &instruction->target, &target)))
		return false;
	if (((returns || instruction->target_in_memory) && !memory_word(dump, target, &target)) ||
	    dump->arch->is_canonical(target))
		return false;
	fault->kind = FAULT_EXECUTE;
	fault->has_address = true;
	fault->address = target;
	return true;
}

/* A file's mapping may be code that the core does not describe, unless the core says that it is data. */
static bool cannot_be_executed(struct modules *modules, uint64_t pc)
{
	const struct segment *segment = dump_segment_at(modules->dump, pc);

	if (address_is_code(modules, pc))
		return false;
	if (segment && !segment->executable)
		return true;
	return !dump_file_at(modules->dump, pc);
}

/*
 * Whether the instruction that the frame stopped at faults, and how. If the kernel named an address, it must be that
 * access, which may well be allowed by now; otherwise it must be one that the mappings forbid.
 */
static bool explain_instruction(struct modules *modules, struct fault *fault)
{
	const struct dump *dump = modules->dump;
	const struct frame *frame = &fault->stack->frames.items[fault->frame];
	uint64_t address_bits = ~dump->arch->tag_bits;
	struct instruction instruction;
	uint64_t address;

	if (fault->has_address ? !((fault->address ^ frame->pc) & address_bits)
	                       : cannot_be_executed(modules, frame->pc)) {
		fault->kind = FAULT_EXECUTE;
		fault->has_address = true;
		fault->address = called_address(dump->arch, frame);
		return true;
	}
	if (!instruction_at(dump, frame->pc, &instruction))
		return false;
	for (uint8_t i = 0; i < instruction.access_count; i++) {
		const struct access *access = &instruction.accesses[i];

		if (!operand_value(fault->stack, frame, &access->operand, &address) ||
		    !(fault->has_address ? ((fault->address - address) & address_bits) < access->size
		                         : is_forbidden(dump, address, access->writes)))
			continue;
		fault->kind = FAULT_ACCESS;
		/* The kernel reports no tag, but a wild value is recognised by all of its bytes. */
		fault->address = dump_untagged(
			dump, address + (fault->has_address ? (fault->address - address) & address_bits : 0));
		fault->has_address = fault->has_access = true;
		fault->access = *access;
		return true;
	}
	return !fault->has_address && branches_nowhere(dump, fault, &instruction);
}

static bool is_memory_signal(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS;
}

static bool is_instruction_signal(int signal)
{
	return signal == SIGILL || signal == SIGFPE || signal == SIGTRAP || signal == SIGSYS;
}

static bool is_in_abort(struct modules *modules, const struct stack *stack, size_t first)
{
	struct symbol symbol;

	for (size_t i = first;
	     i < stack->frames.count && i < first + ABORT_DEPTH && !stack->frames.items[i].is_trampoline; i++)
		if (symbol_at(modules, frame_lookup_pc(&stack->frames.items[i]), &symbol) &&
		    text_equal(symbol.name, "abort"))
			return true;
	return false;
}

static bool came_from_outside(const struct dump *dump, const struct signal_info *info, int signal)
{
	if (info->number != signal || info->code != SI_USER)
		return false;
	return info->sender > 0 && info->sender <= HIGHEST_PID && info->sender != dump->pid;
}

/* With no instruction to check the trap against, it has to be on an address that still cannot be read. */
static bool trap_stands_alone(const struct dump *dump, const struct signal_trap *trap, const struct frame *frame)
{
	if (!trap->faulted || memory_ok(memory_probe(dump, frame->pc)))
		return false;
	return !trap->has_address || is_forbidden(dump, trap->address, false);
}

/*
 * The fault that a signal frame records, if it records one. The kernel fills in its siginfo only for SA_SIGINFO
 * handlers, and its trap number may be left from an earlier fault, so each has to agree with something else.
 */
static bool read_signal_frame(struct modules *modules, const struct stack *stack, size_t index, struct fault *out)
{
	const struct dump *dump = modules->dump;
	const struct arch *arch = dump->arch;
	uint64_t sp = stack->frames.items[index].sp;
	struct fault fault = {.stack = stack, .frame = index + 1, .was_handled = true, .signal = SIGSEGV};
	uint8_t bytes[SIGNAL_INFO_SIZE];
	struct signal_trap trap;

	if (!frame_signal_trap(dump, &stack->frames.items[index], &trap) ||
	    !memory_ok(memory_read(dump, sp + arch->signal_info_offset, bytes, sizeof(bytes))))
		return false;

	struct signal_info info = signal_info_decode(bytes);
	bool info_agrees = is_memory_signal(info.number) && info.code > 0 &&
	                   (info.code == SI_KERNEL || !((info.address ^ trap.address) & ~arch->tag_bits));

	fault.has_address = trap.has_address;
	fault.address = trap.address;
	if (explain_instruction(modules, &fault) || (fault.has_address && info_agrees) ||
	    trap_stands_alone(dump, &trap, &stack->frames.items[index + 1])) {
		fault.kind = fault.kind ? fault.kind : FAULT_ACCESS;
		if (info_agrees) {
			fault.code = info.code;
			fault.signal = info.number;
		} else if (fault.has_access && !is_forbidden(dump, fault.address, fault.access.writes)) {
			fault.signal = SIGBUS;
		}
	} else if (is_instruction_signal(info.number) && info.code > 0 &&
	           info.address == stack->frames.items[index + 1].pc) {
		fault = (struct fault){.kind = FAULT_INSTRUCTION,
		                       .signal = info.number,
		                       .stack = stack,
		                       .frame = index + 1,
		                       .was_handled = true};
	} else if (is_in_abort(modules, stack, index + 1)) {
		fault = (struct fault){.kind = FAULT_ABORT,
		                       .signal = SIGABRT,
		                       .stack = stack,
		                       .frame = index + 1,
		                       .was_handled = true};
	} else if (stack->thread->index == 0 && stack->thread->signal.code == SI_TKILL &&
	           came_from_outside(dump, &info, stack->thread->signal.number)) {
		fault = (struct fault){.kind = FAULT_SENT,
		                       .signal = info.number,
		                       .sender = info.sender,
		                       .stack = stack,
		                       .frame = index + 1,
		                       .was_handled = true};
	} else {
		return false;
	}
	*out = fault;
	return true;
}

/* The outermost signal frame is the first in time. */
static bool find_handled_fault(struct modules *modules, const struct stack *stack, struct fault *out)
{
	for (size_t i = stack->frames.count - 1; i > 0; i--)
		if (stack->frames.items[i - 1].is_trampoline && read_signal_frame(modules, stack, i - 1, out))
			return true;
	return false;
}

struct sender_search {
	const struct dump *dump;
	int signal;
	int sender; /* 0 until it is found */
};

/* The word may be the stack pointer that a signal frame has saved, and the frame's siginfo is then close by. */
static bool visit_saved_sp(void *context, uint64_t address, uint64_t value __attribute__((unused)))
{
	struct sender_search *search = context;
	uint8_t bytes[SIGNAL_INFO_SIZE];

	for (uint64_t at = address - SAVED_REGISTERS_REACH; at < address + SAVED_REGISTERS_REACH; at += sizeof(at)) {
		if (!memory_ok(memory_read(search->dump, at, bytes, sizeof(bytes))))
			continue;

		struct signal_info info = signal_info_decode(bytes);

		if (came_from_outside(search->dump, &info, search->signal)) {
			search->sender = info.sender;
			return false;
		}
	}
	return true;
}

/*
 * A signal that a handler raises again stays blocked until the handler has returned, and then seems to be the process's
 * own. The handler's frame has the first sender and the same registers. It still lies below the stack pointer, or on an
 * alternate stack, which may be anywhere.
 */
static bool find_first_sender(const struct dump *dump, struct fault *fault)
{
	struct sender_search search = {.dump = dump, .signal = fault->signal};
	uint64_t sp = fault->stack->frames.items[0].sp;
	uint64_t word;

	for (uint64_t depth = sizeof(word); depth < MAX_SIGNAL_FRAME && !search.sender; depth += sizeof(word)) {
		uint64_t address = sp - sp % sizeof(word) - depth;

		if (memory_word(dump, address, &word) && word == sp)
			visit_saved_sp(&search, address, word);
	}
	if (!search.sender)
		memory_find_words(dump, sp, sp, ALTERNATE_STACK_BUDGET, visit_saved_sp, &search);
	if (!search.sender)
		return false;
	fault->sender = search.sender;
	fault->was_handled = true;
	return true;
}

static struct fault read_final_signal(struct modules *modules, const struct stack *stack)
{
	const struct signal_info *info = &stack->thread->signal;
	struct fault fault = {.kind = FAULT_SENT, .signal = info->number, .sender = info->sender, .stack = stack};
	bool from_kernel = info->detailed && info->code > 0;

	if (info->number == 0 || (modules->dump->from_debugger && (info->number == SIGSTOP || info->number == SIGTRAP)))
		return (struct fault){.stack = stack};
	if (is_memory_signal(info->number)) {
		/* For a non-canonical address the kernel reports 0. A handler may have re-raised and returned to the
		 * instruction. */
		/* With neither siginfo nor the code, nothing shows that the signal was sent. */
		bool is_unexplained =
			!info->detailed && !memory_ok(memory_probe(modules->dump, stack->frames.items[0].pc));

		fault.kind = from_kernel || is_unexplained ? FAULT_ACCESS : FAULT_SENT;
		fault.has_address = from_kernel && info->code != SI_KERNEL;
		fault.address = info->address;
		if (from_kernel)
			fault.code = info->code;
		fault.was_handled = explain_instruction(modules, &fault) && info->detailed && !from_kernel;
	} else if (is_instruction_signal(info->number) && (from_kernel || !info->detailed)) {
		fault.kind = FAULT_INSTRUCTION;
	} else if (info->number == SIGABRT && is_in_abort(modules, stack, 0)) {
		fault.kind = FAULT_ABORT;
	}
	if (fault.kind != FAULT_SENT || info->code != SI_TKILL || info->sender != modules->dump->pid)
		return fault;
	if (!find_first_sender(modules->dump, &fault) && info->number == SIGABRT)
		fault.kind = FAULT_ABORT;
	return fault;
}

/* glibc keeps its last words in a mapping of their own: a 32-bit size, then the text. */
static const char *message_at(const struct dump *dump, uint64_t address)
{
	uint64_t size;

	if (!memory_number(dump, address, sizeof(uint32_t), &size) || size != dump->page_size)
		return NULL;

	const char *text = memory_string(dump, address + sizeof(uint32_t), MAX_MESSAGE);
	size_t length = text ? strlen(text) : 0;

	return length > 8 && text[length - 1] == '\n' && isgraph((unsigned char)text[0])
	               ? arena_strndup(dump->arena, text, length - 1)
	               : NULL;
}

static const char *abort_message(struct modules *modules)
{
	const struct dump *dump = modules->dump;
	struct module *libc = modules_libc(modules);
	const char *message = NULL;
	struct symbol symbol;
	uint64_t address;

	if (symbol_named(modules, libc ? libc : modules->executable, "__abort_msg", &symbol) &&
	    memory_word(dump, symbol.start, &address))
		return message_at(dump, address);
	EACH (segment, &dump->segments)
		for (address = 0; !message && segment->writable && segment->present <= MAX_MESSAGE_SEGMENT &&
		                  address < segment->present;
		     address += dump->page_size)
			message = message_at(dump, segment->start + address);
	return message;
}

struct fault fault_find(struct modules *modules, struct unwinder *unwinder)
{
	const struct dump *dump = modules->dump;
	struct fault fault = {0};

	if (dump->threads.count == 0)
		return fault;

	const struct stack *first = unwind_thread(unwinder, &dump->threads.items[0]);

	if (!find_handled_fault(modules, first, &fault))
		fault = read_final_signal(modules, first);
	/* A handler that waits for a debugger, or signals the whole process, leaves the fault on another thread. */
	for (size_t i = 1; i < dump->threads.count && !fault_is_own(&fault); i++)
		find_handled_fault(modules, unwind_thread(unwinder, &dump->threads.items[i]), &fault);
	if (fault.kind == FAULT_ABORT)
		fault.message = abort_message(modules);
	return fault;
}

static void bind_register(struct activation *activation, uint8_t number)
{
	uint64_t value;

	if (number != NO_REGISTER && frame_register(activation->frame, number, &value))
		activation_bind(activation, activation->state->registers[number], value);
}

/* The chain behind the function pointer that led to a bad pc. */
static struct chain chain_of_call(const struct fault *fault, struct activation *activation)
{
	const struct site *site = activation->function ? function_site_at(activation->function, activation->pc) : NULL;

	if (!((fault->address ^ activation->pc) & ~activation->code->modules->dump->arch->tag_bits)) {
		if (activation_bridge(activation) == BRIDGE_NONE)
			return (struct chain){0};
		activation = activation_caller(activation);
		site = activation->site;
	}
	if (!site || !site->target.node)
		return (struct chain){0};
	activation_bind(activation, site->target, fault->address);
	return chain_ending_in(activation, site->target);
}

struct chain fault_chain(const struct fault *fault, struct activation *innermost)
{
	if (fault->kind == FAULT_EXECUTE)
		return chain_of_call(fault, innermost);
	if (!fault->has_access || !innermost->function)
		return (struct chain){0};
	/* The instruction uses these registers, so they are live even where a call made them doubtful. */
	bind_register(innermost, fault->access.operand.base);
	bind_register(innermost, fault->access.operand.index);
	return chain_behind(innermost, function_operand(innermost->function, innermost->state, &fault->access.operand,
	                                                innermost->pc));
}
