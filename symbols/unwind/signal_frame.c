/* The frame that the kernel pushes for a signal handler. It holds every register of the interrupted code. */
#include "dump/memory.h"
#include "symbols/unwind/step.h"

#define MAX_CONTEXT_SIZE 1024

bool looks_like_signal_frame(const struct dump *dump, uint64_t sp)
{
	size_t size = dump->arch->signal_info_offset;
	uint8_t context[MAX_CONTEXT_SIZE];

	return size <= sizeof(context) && memory_ok(memory_read(dump, sp, context, size)) &&
	       dump->arch->is_signal_frame(context, sp);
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
