/* The frame that the kernel pushes for a signal handler. It holds every register of the interrupted code. */
#include "dump/memory.h"
#include "symbols/unwind/step.h"

bool looks_like_signal_frame(const struct dump *dump, uint64_t sp)
{
	uint8_t bytes[ARCH_MAX_SIGNAL_FRAME];

	return memory_ok(memory_read(dump, sp, bytes, dump->arch->signal_frame_size)) &&
	       dump->arch->is_signal_frame(bytes, sp);
}

bool frame_signal_trap(const struct dump *dump, const struct frame *trampoline, struct signal_trap *out)
{
	uint8_t bytes[ARCH_MAX_SIGNAL_FRAME];

	if (!memory_ok(memory_read(dump, trampoline->sp, bytes, dump->arch->signal_frame_size)))
		return false;
	*out = dump->arch->signal_trap(bytes);
	return true;
}

bool is_signal_trampoline(struct modules *modules, uint64_t return_address, uint64_t sp)
{
	/* A trampoline's CFI starts one byte early, because unwinders look for the call before a return address. */
	if (cfi_covers(modules, return_address - 1))
		return cfi_marks_signal_frame(modules, return_address - 1);
	return address_is_code(modules, return_address) && looks_like_signal_frame(modules->dump, sp);
}

bool signal_frame_step(const struct dump *dump, uint64_t sp, struct register_set *interrupted)
{
	const struct arch *arch = dump->arch;
	uint64_t value;

	interrupted->known = 0;
	for (unsigned int number = 0; number < arch->register_count; number++) {
		if (!memory_word(dump, sp + arch->signal_register_offset[number], &value))
			return false;
		register_put(interrupted, number, value);
	}
	return true;
}
