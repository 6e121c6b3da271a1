/* One table per CPU. Registers go by their DWARF numbers everywhere. */
#ifndef DUMP_ARCH_ARCH_H
#define DUMP_ARCH_ARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "dump/arch/instruction.h"

#define ARCH_MAX_REGISTERS 17
#define REGISTER_BIT(number) (UINT64_C(1) << (number))

struct arch {
	const char *name; /* "x86-64" */
	uint16_t elf_machine;
	uint32_t jump_slot_relocation; /* the two kinds that fill a GOT slot with a symbol's address */
	uint32_t got_relocation;

	unsigned int register_count;
	const char *const *register_names;
	unsigned int pc;
	unsigned int sp;
	unsigned int frame_pointer;
	unsigned int result;
	unsigned int second_result;
	unsigned int argument_count;
	const uint8_t *arguments;
	const uint8_t *syscall_arguments; /* six of them */
	const char *const *syscall_names; /* by number; only those that a thread may wait in */
	size_t syscall_name_count;
	uint64_t callee_saved;            /* REGISTER_BITs, without sp */
	unsigned int return_address_size; /* how far a call moves sp */
	uint32_t free_spinlock;           /* what glibc stores in a pthread_spinlock_t that nobody holds */

	/* Where NT_PRSTATUS keeps things, as indexes into its array of registers. */
	size_t prstatus_register_count;
	const uint8_t *prstatus_index; /* by DWARF number */
	uint8_t prstatus_thread_pointer;
	uint8_t prstatus_syscall;

	/* Offsets from sp in the signal trampoline's frame. */
	const uint16_t *signal_register_offset; /* by DWARF number */
	uint16_t signal_info_offset;
	uint16_t signal_trap_offset;
	uint16_t signal_error_offset;
	uint16_t signal_fault_address_offset;
	uint8_t page_fault_trap; /* the trap number that goes with a fault address */
	/* Whether `signal_info_offset` bytes read at `sp` are shaped like the kernel's signal frame. */
	bool (*is_signal_frame)(const uint8_t *bytes, uint64_t sp);

	bool (*is_canonical)(uint64_t address);
	/* Decodes the instruction that starts `bytes` and lives at `address`. False if it is invalid or cut short. */
	bool (*lift)(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *out);
	/* Visits all that may be a call or jump to a fixed address, or a call through one, without decoding the rest.
	 */
	void (*find_calls)(const uint8_t *bytes, size_t size, uint64_t address,
	                   void (*visit)(void *context, uint64_t address, uint64_t target), void *context);
};

extern const struct arch arch_x86_64;

/* NULL for a CPU that is not supported. */
const struct arch *arch_for_machine(uint16_t elf_machine);

#endif
