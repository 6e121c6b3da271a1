/* One table per CPU. Registers go by their DWARF numbers everywhere. */
#ifndef DUMP_ARCH_ARCH_H
#define DUMP_ARCH_ARCH_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "dump/arch/instruction.h"

#define ARCH_MAX_REGISTERS 33
#define ARCH_MAX_SIGNAL_FRAME 1152
#define INSTRUCTION_TEXT_SIZE 200
#define STUB_MAX_LENGTH 24
#define REGISTER_BIT(number) (UINT64_C(1) << (number))

/* The CPU that this program runs on, as ELF names it. */
#if defined(__x86_64__)
#define HOST_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define HOST_MACHINE EM_AARCH64
#else
#define HOST_MACHINE EM_NONE
#endif

/* What a signal frame says of the thread's last exception, which may be older than the signal. */
struct signal_trap {
	bool faulted;
	bool has_address;
	uint64_t address;
};

struct arch {
	const char *name; /* "x86-64" */
	uint16_t elf_machine;
	/* The kind that fills a GOT slot with the number of the module that has a thread-local symbol. */
	uint16_t thread_module_relocation;
	uint32_t jump_slot_relocation; /* the two kinds that fill a GOT slot with a symbol's address */
	uint32_t got_relocation;

	unsigned int register_count;
	const char *const *register_names;
	unsigned int pc;
	unsigned int sp;
	unsigned int frame_pointer;
	unsigned int link_register; /* where a call leaves the return address; NO_REGISTER if it pushes it */
	unsigned int result;
	unsigned int second_result;
	unsigned int argument_count;
	const uint8_t *arguments;
	unsigned int syscall_number;
	const uint8_t *syscall_arguments; /* six of them */
	const char *const *syscall_names; /* by number; only those that a thread may wait in */
	size_t syscall_name_count;
	uint64_t callee_saved;            /* REGISTER_BITs, without sp */
	unsigned int return_address_size; /* how far a call moves sp */
	uint32_t free_spinlock;           /* what glibc stores in a pthread_spinlock_t that nobody holds */
	/* Static TLS lies above the thread pointer and glibc's struct pthread below it, and not the other way round. */
	bool tls_follows_thread_pointer;
	uint64_t tag_bits;       /* of a pointer, which the CPU ignores */
	uint64_t signature_bits; /* of a return address, which may hold a signature. A core can name more */

	/* Where NT_PRSTATUS keeps things, as indexes into its array of registers; NO_REGISTER if it does not. */
	size_t prstatus_register_count;
	const uint8_t *prstatus_index; /* by DWARF number */
	uint8_t prstatus_thread_pointer;
	uint8_t prstatus_syscall;
	/* The types of the CPU's own notes, or 0. */
	uint32_t thread_pointer_note;
	uint32_t signature_mask_note;

	/* Offsets from sp in the signal trampoline's frame. */
	const uint16_t *signal_register_offset; /* by DWARF number */
	uint16_t signal_info_offset;
	/* These look at `signal_frame_size` bytes, read at sp. */
	uint16_t signal_frame_size;
	bool (*is_signal_frame)(const uint8_t *bytes, uint64_t sp);
	struct signal_trap (*signal_trap)(const uint8_t *bytes);

	bool (*is_canonical)(uint64_t address);
	/* Must succeed before lift() is used. May be NULL. */
	bool (*load_decoder)(struct error *error);
	/* Decodes the instruction that starts `bytes` and lives at `address`. False if it is invalid or cut short. */
	bool (*lift)(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *out);
	/* The same instruction as text, with numbers in hexadecimal. */
	bool (*spell)(const uint8_t *bytes, size_t size, uint64_t address, char text[INSTRUCTION_TEXT_SIZE]);
	unsigned int plt_header_size;
	/* Whether `bytes` start with a PLT stub, and the GOT slot that it jumps through. */
	bool (*stub_slot)(const uint8_t *bytes, size_t size, uint64_t address, uint64_t *slot);
	/* Visits all that may be a call or jump to a fixed address, or a call through one, without decoding the rest.
	 */
	void (*find_calls)(const uint8_t *bytes, size_t size, uint64_t address,
	                   void (*visit)(void *context, uint64_t address, uint64_t target), void *context);
};

extern const struct arch arch_x86_64;
extern const struct arch arch_aarch64;

/* NULL for a CPU that is not supported. */
const struct arch *arch_for_machine(uint16_t elf_machine);

#endif
