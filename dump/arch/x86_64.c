#include "dump/arch/x86_64.h"

#include <elf.h>
#include <string.h>

#include "base/list.h"

static const char *const names[] = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8",
                                    "r9",  "r10", "r11", "r12", "r13", "r14", "r15", "rip"};
static const uint8_t arguments[] = {RDI, RSI, RDX, RCX, R8, R9};
static const uint8_t syscall_arguments[] = {RDI, RSI, RDX, R10, R8, R9};
static const char *const syscall_names[] = {
	[0] = "read",
	[1] = "write",
	[7] = "poll",
	[16] = "ioctl",
	[19] = "readv",
	[23] = "select",
	[34] = "pause",
	[35] = "nanosleep",
	[42] = "connect",
	[43] = "accept",
	[45] = "recvfrom",
	[47] = "recvmsg",
	[61] = "wait4",
	[73] = "flock",
	[128] = "rt_sigtimedwait",
	[130] = "rt_sigsuspend",
	[202] = "futex",
	[208] = "io_getevents",
	[219] = "restart_syscall",
	[230] = "clock_nanosleep",
	[232] = "epoll_wait",
	[247] = "waitid",
	[270] = "pselect6",
	[271] = "ppoll",
	[281] = "epoll_pwait",
	[288] = "accept4",
	[299] = "recvmmsg",
	[426] = "io_uring_enter",
	[441] = "epoll_pwait2",
};

/* The order of the kernel's struct user_regs_struct. */
static const uint8_t prstatus_index[] = {
	[R15] = 0, [R14] = 1,  [R13] = 2,  [R12] = 3,  [RBP] = 4,  [RBX] = 5,  [R11] = 6,  [R10] = 7,  [R8] = 9,
	[R9] = 8,  [RAX] = 10, [RCX] = 11, [RDX] = 12, [RSI] = 13, [RDI] = 14, [RIP] = 16, [RSP] = 19,
};

/* The trampoline's sp points at the kernel's ucontext: flags, link and stack, then these words. siginfo follows it. */
#define SIGCONTEXT(word) (40 + 8 * (word))
#define UCONTEXT_SIZE 304

static const uint16_t signal_register_offset[] = {
	[R8] = SIGCONTEXT(0),   [R9] = SIGCONTEXT(1),   [R10] = SIGCONTEXT(2),  [R11] = SIGCONTEXT(3),
	[R12] = SIGCONTEXT(4),  [R13] = SIGCONTEXT(5),  [R14] = SIGCONTEXT(6),  [R15] = SIGCONTEXT(7),
	[RDI] = SIGCONTEXT(8),  [RSI] = SIGCONTEXT(9),  [RBP] = SIGCONTEXT(10), [RBX] = SIGCONTEXT(11),
	[RDX] = SIGCONTEXT(12), [RAX] = SIGCONTEXT(13), [RCX] = SIGCONTEXT(14), [RSP] = SIGCONTEXT(15),
	[RIP] = SIGCONTEXT(16),
};

#define USER_CODE_SEGMENT 0x33
#define STEP_TRAP 1
#define BREAKPOINT_TRAP 3
#define PAGE_FAULT_TRAP 14

/* The kernel sets a few flags, no link, the code segment, and a pointer to the FPU state just above. */
static bool is_signal_frame(const uint8_t *bytes, uint64_t sp)
{
	uint64_t words[UCONTEXT_SIZE / 8];

	memcpy(words, bytes, sizeof(words));
	return words[0] <= 7 && words[1] == 0 && (uint16_t)words[SIGCONTEXT(18) / 8] == USER_CODE_SEGMENT &&
	       words[SIGCONTEXT(23) / 8] - (sp + UCONTEXT_SIZE) < 1024;
}

static struct signal_trap signal_trap(const uint8_t *bytes)
{
	uint64_t number, address;

	memcpy(&number, bytes + SIGCONTEXT(20), sizeof(number));
	memcpy(&address, bytes + SIGCONTEXT(22), sizeof(address));
	/* A debugger's steps and breakpoints leave their number in every later frame. */
	return (struct signal_trap){.faulted = number != 0 && number != STEP_TRAP && number != BREAKPOINT_TRAP,
	                            .has_address = number == PAGE_FAULT_TRAP,
	                            .address = address};
}

/* With four levels of page tables. Linux hands out wider addresses only to programs that ask for them. */
static bool is_canonical(uint64_t address)
{
	return address >> 47 == 0 || address >> 47 == 0x1ffff;
}

/* [endbr64]; [bnd] jmp [rip + distance]. The target of every call is tried, so this spares the decoder. */
static bool stub_slot(const uint8_t *bytes, size_t size, uint64_t address, uint64_t *slot)
{
	static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa}, bnd = 0xf2, jump[] = {0xff, 0x25};
	size_t length = 0;
	int32_t distance;

	if (size >= sizeof(endbr64) && memcmp(bytes, endbr64, sizeof(endbr64)) == 0)
		length += sizeof(endbr64);
	if (length < size && bytes[length] == bnd)
		length++;
	if (size - length < sizeof(jump) + sizeof(distance) || memcmp(bytes + length, jump, sizeof(jump)) != 0)
		return false;
	memcpy(&distance, bytes + length + sizeof(jump), sizeof(distance));
	*slot = address + length + sizeof(jump) + sizeof(distance) + (uint64_t)distance;
	return true;
}

static void find_calls(const uint8_t *bytes, size_t size, uint64_t address,
                       void (*visit)(void *context, uint64_t address, uint64_t target), void *context)
{
	enum {
		CALL = 0xe8,
		JUMP = 0xe9,
		INDIRECT = 0xff,
		CALL_RIP_RELATIVE = 0x15
	};
	int32_t distance;

	for (size_t i = 1; i + 1 + sizeof(distance) <= size; i++) {
		if (bytes[i] != CALL && bytes[i] != JUMP && (bytes[i] != CALL_RIP_RELATIVE || bytes[i - 1] != INDIRECT))
			continue;
		memcpy(&distance, bytes + i + 1, sizeof(distance));
		visit(context, address + i, address + i + 1 + sizeof(distance) + (uint64_t)distance);
	}
}

const struct arch arch_x86_64 = {
	.name = "x86-64",
	.elf_machine = EM_X86_64,
	.jump_slot_relocation = R_X86_64_JUMP_SLOT,
	.got_relocation = R_X86_64_GLOB_DAT,
	.thread_module_relocation = R_X86_64_DTPMOD64,
	.register_count = ARRAY_COUNT(names),
	.register_names = names,
	.pc = RIP,
	.sp = RSP,
	.frame_pointer = RBP,
	.link_register = NO_REGISTER,
	.result = RAX,
	.second_result = RDX,
	.argument_count = ARRAY_COUNT(arguments),
	.arguments = arguments,
	.syscall_number = RAX,
	.syscall_arguments = syscall_arguments,
	.syscall_names = syscall_names,
	.syscall_name_count = ARRAY_COUNT(syscall_names),
	.callee_saved = REGISTER_BIT(RBX) | REGISTER_BIT(RBP) | REGISTER_BIT(R12) | REGISTER_BIT(R13) |
                        REGISTER_BIT(R14) | REGISTER_BIT(R15),
	.return_address_size = 8,
	.free_spinlock = 1,
	.prstatus_register_count = 27,
	.prstatus_index = prstatus_index,
	.prstatus_thread_pointer = 21,
	.prstatus_syscall = 15,
	.signal_register_offset = signal_register_offset,
	.signal_info_offset = UCONTEXT_SIZE,
	.signal_frame_size = UCONTEXT_SIZE,
	.is_signal_frame = is_signal_frame,
	.signal_trap = signal_trap,
	.is_canonical = is_canonical,
	.lift = x86_64_lift,
	.spell = x86_64_spell,
	.plt_header_size = 16,
	.stub_slot = stub_slot,
	.find_calls = find_calls,
};
