/*
 * Finds a caller where CFI cannot: by the frame pointer, or by scanning the stack. A stack is full of stale return
 * addresses, so a candidate counts only if its call can lead to the frame below, and the frames above it fit as well.
 */
#include <sys/param.h>

#include "dump/memory.h"
#include "symbols/names.h"
#include "symbols/unwind/calls.h"
#include "symbols/unwind/step.h"

#define WORD sizeof(uint64_t)
#define MAX_SCAN_SIZE (UINT64_C(256) << 10)
#define MAX_CHECKED_FRAMES 24
#define MAX_PROLOGUE_INSTRUCTIONS 32
#define MAX_LEAF_SIZE 128
#define MAX_HANDLER_FRAME 2048
/* The entry point calls into libc within this many bytes. */
#define ENTRY_CODE_SIZE 56

struct search {
	struct modules *modules;
	const struct arch *arch;
	const struct register_set *registers;
	uint64_t origin; /* the pc of the frame below; 0 when that is lost */
	uint64_t low;
	uint64_t high;
};

bool is_in_entry_point(const struct dump *dump, uint64_t pc)
{
	uint64_t entry;

	return dump_auxv(dump, AT_ENTRY, &entry) && pc - entry < ENTRY_CODE_SIZE;
}

/* How far the prologue moves sp after it has set the frame pointer. */
static bool frame_pointer_distance(struct modules *modules, uint64_t pc, uint64_t *distance)
{
	const struct arch *arch = modules->dump->arch;
	struct instruction instruction;
	struct code_range function;
	bool is_set = false;

	if (!function_range_at(modules, pc, &function))
		return false;
	uint64_t at = function.start;
	for (int i = 0; i < MAX_PROLOGUE_INSTRUCTIONS && instruction_at(modules->dump, at, &instruction) &&
	                instruction.flow <= FLOW_PADDING;
	     i++, at += instruction.length) {
		for (const struct effect *effect = instruction.effects;
		     effect < instruction.effects + instruction.effect_count; effect++) {
			if (effect->kind != EFFECT_SET || effect->operand.base != arch->sp)
				continue;
			if (effect->target == arch->frame_pointer) {
				*distance = (uint64_t)effect->operand.offset;
				is_set = true;
			} else if (effect->target == arch->sp && is_set) {
				*distance -= (uint64_t)effect->operand.offset;
			}
		}
	}
	return is_set;
}

void guess_frame_pointer(struct modules *modules, struct register_set *registers)
{
	const struct arch *arch = modules->dump->arch;
	uint64_t pc = registers->values[arch->pc] - 1, distance = 0;

	if (!(registers->known & REGISTER_BIT(arch->frame_pointer)) && cfi_uses_frame_pointer(modules, pc) &&
	    frame_pointer_distance(modules, pc, &distance))
		register_put(registers, arch->frame_pointer, registers->values[arch->sp] + distance);
}

static bool may_be_return_address(struct modules *modules, uint64_t address)
{
	if (!address_is_code(modules, address - 1))
		return false;
	const struct call_site *site = call_site_before(modules, address);
	return site->is_call || !site->readable;
}

/* Whether each frame from `frame` upwards was called by the next. `*last` is the first pc without CFI, or 0. */
static bool callers_fit(struct modules *modules, struct register_set frame, bool interrupted, uint64_t *last)
{
	const struct arch *arch = modules->dump->arch;
	struct register_set caller;

	*last = 0;
	for (int i = 0; i < MAX_CHECKED_FRAMES; i++, frame = caller) {
		uint64_t pc = frame.values[arch->pc] - (i || !interrupted);

		guess_frame_pointer(modules, &frame);
		enum step_result result = cfi_step(modules, pc, &frame, &caller);
		if (result == STEP_NO_RULES && !is_in_entry_point(modules->dump, pc))
			*last = pc;
		if (result != STEP_DONE)
			return result != STEP_FAILED;
		uint64_t address = caller.values[arch->pc];
		if (is_signal_trampoline(modules, address, caller.values[arch->sp]))
			return true;
		if (caller.values[arch->sp] + (interrupted && !i) <= frame.values[arch->sp] ||
		    !may_be_return_address(modules, address) ||
		    call_reaches(modules, call_site_before(modules, address)->target, pc) == REACH_NO)
			return false;
	}
	return true;
}

static struct register_set returned_to(const struct search *search, uint64_t slot, uint64_t address)
{
	const struct arch *arch = search->arch;
	const struct dump *dump = search->modules->dump;
	struct register_set caller = {0};
	uint64_t sp = slot + WORD, outer, distance = 0;

	/*
	 * A link register is saved beside the caller's frame pointer, anywhere in the frame. The caller's sp then
	 * follows from its own prologue, and a signal frame shows by its shape.
	 */
	if (arch->link_register != NO_REGISTER && memory_word(dump, slot - WORD, &outer) && outer > slot &&
	    outer < search->high) {
		register_put(&caller, arch->frame_pointer, outer);
		if (frame_pointer_distance(search->modules, address - 1, &distance) && outer - distance > slot)
			sp = outer - distance;
		for (uint64_t at = slot + WORD;
		     at < MIN(outer, slot + MAX_HANDLER_FRAME) && !may_be_return_address(search->modules, address);
		     at += WORD)
			if (looks_like_signal_frame(dump, at))
				sp = at;
	}
	register_put(&caller, arch->pc, address);
	register_put(&caller, arch->sp, sp);
	return caller;
}

static bool is_live_signal_frame(const struct search *search, uint64_t sp, uint64_t address)
{
	struct register_set interrupted;
	uint64_t last;

	return is_signal_trampoline(search->modules, address, sp) &&
	       looks_like_signal_frame(search->modules->dump, sp) &&
	       signal_frame_step(search->modules->dump, sp, &interrupted) &&
	       callers_fit(search->modules, interrupted, true, &last);
}

static bool try_slot(const struct search *search, uint64_t slot, uint64_t address, struct register_set *caller)
{
	struct modules *modules = search->modules;
	uint64_t last;

	if (!address_is_code(modules, address))
		return false;
	*caller = returned_to(search, slot, address);
	if (is_live_signal_frame(search, caller->values[search->arch->sp], address))
		return true;
	const struct call_site *site = call_site_before(modules, address);
	if (!site->is_call)
		return false;

	enum reach reach = REACH_MAYBE;
	if (search->origin && site->target)
		reach = call_reaches_unknown_code(modules, site->target);
	if (reach == REACH_NO || !callers_fit(modules, *caller, false, &last))
		return false;
	/* Calls that the module below made, and that have returned, leave a chain that leads back into it. The program
	 * is exempt: its stacks all start in libc, which seldom calls it otherwise. */
	return reach == REACH_YES || !last || module_at(modules, last) != module_at(modules, search->origin) ||
	       module_at(modules, address) == modules->executable;
}

static bool scan(const struct search *search, uint64_t end, struct register_set *caller)
{
	uint64_t word;

	for (uint64_t slot = roundup(search->low, WORD); slot < end && slot - search->low < MAX_SCAN_SIZE; slot += WORD)
		if (memory_word(search->modules->dump, slot, &word) &&
		    module_at(search->modules, word & ~search->modules->dump->signature_bits) &&
		    try_slot(search, slot, without_signature(search->modules, word), caller))
			return true;
	return false;
}

static bool follow_frame_pointer(const struct search *search, struct register_set *caller)
{
	struct modules *modules = search->modules;
	uint64_t frame, outer, address, last;

	if (!register_get(search->registers, search->arch->frame_pointer, &frame) || frame < search->low ||
	    frame >= search->high || frame % WORD || !memory_word(modules->dump, frame, &outer) ||
	    !memory_word(modules->dump, frame + WORD, &address))
		return false;
	address = without_signature(modules, address);
	*caller = returned_to(search, frame + WORD, address);
	register_put(caller, search->arch->frame_pointer, outer);
	if (is_signal_trampoline(modules, address, caller->values[search->arch->sp]))
		return true;
	if (!may_be_return_address(modules, address))
		return false;
	if (cfi_covers(modules, address - 1))
		return callers_fit(modules, *caller, false, &last);
	/* With no code to check, the register may just point at a local. A real frame is aligned and links upwards. */
	return call_site_before(modules, address)->is_call ||
	       (frame % (2 * WORD) == 0 && outer > frame && outer < search->high);
}

/* The end of the stack that `sp` is in, or has just overrun. */
static uint64_t stack_end(const struct dump *dump, const struct thread *thread, uint64_t sp)
{
	for (uint64_t at = sp; at - sp < MAX_SCAN_SIZE; at += dump->page_size) {
		const struct segment *segment = dump_segment_at(dump, at);

		/* A thread's descriptor sits on top of its stack. */
		if (segment && segment->writable)
			return thread->thread_pointer > sp ? MIN(thread->thread_pointer, segment->end) : segment->end;
	}
	return sp;
}

bool guess_caller(struct modules *modules, const struct thread *thread, const struct register_set *registers,
                  struct register_set *caller, enum frame_trust *trust)
{
	const struct arch *arch = modules->dump->arch;
	struct search search = {
		.modules = modules, .arch = arch, .registers = registers, .low = registers->values[arch->sp]};
	struct register_set linked;

	register_get(registers, arch->pc, &search.origin);
	search.high = stack_end(modules->dump, thread, search.low);

	/* Code that keeps no frame pointer leaves its caller's in the register, and following that skips the caller. */
	bool has_link = follow_frame_pointer(&search, &linked);
	*trust = TRUST_SCAN;
	if (scan(&search, has_link ? registers->values[arch->frame_pointer] + WORD : search.high, caller))
		return true;
	if (has_link) {
		*caller = linked;
		*trust = TRUST_FRAME_POINTER;
	}
	return has_link;
}

/* Whether the code from `start` to `pc` leaves the stack and the callee-saved registers alone. */
static bool is_untouched(const struct dump *dump, uint64_t start, uint64_t pc)
{
	struct instruction instruction;

	if (pc - start > MAX_LEAF_SIZE)
		return false;
	for (; start < pc; start += instruction.length) {
		if (!instruction_at(dump, start, &instruction) || instruction.flow == FLOW_CALL)
			return false;
		uint64_t written = instruction.clobbered;
		for (unsigned int i = 0; i < instruction.effect_count; i++)
			if (!effect_writes_memory(&instruction.effects[i]))
				written |= REGISTER_BIT(instruction.effects[i].target);
		if (instruction.flow != FLOW_RETURN &&
		    written & (dump->arch->callee_saved | REGISTER_BIT(dump->arch->sp)))
			return false;
	}
	return start == pc;
}

bool guess_fresh_call(struct modules *modules, const struct register_set *registers, struct register_set *caller)
{
	const struct arch *arch = modules->dump->arch;
	uint64_t pc = registers->values[arch->pc], sp = registers->values[arch->sp], address;

	if (!register_get(registers, arch->link_register, &address) && !memory_word(modules->dump, sp, &address))
		return false;
	if (!may_be_return_address(modules, address) &&
	    !is_signal_trampoline(modules, address, sp + arch->return_address_size))
		return false;
	/* glibc ends the FDE of clone() before the system call, where the parent of a new thread is often found. */
	if (address_is_code(modules, pc) &&
	    !is_untouched(modules->dump, call_site_before(modules, address)->target, pc))
		return false;
	*caller = *registers;
	caller->known &= arch->callee_saved;
	register_put(caller, arch->pc, address);
	register_put(caller, arch->sp, sp + arch->return_address_size);
	return true;
}
