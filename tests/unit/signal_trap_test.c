#include <criterion/criterion.h>

#include "dump/arch/x86_64.h"

/* Where x86-64's ucontext_t has uc_mcontext.gregs[REG_TRAPNO]. */
#define TRAP_NUMBER_WORD 25

static bool is_fault(uint64_t number)
{
	uint64_t frame[ARCH_MAX_SIGNAL_FRAME / 8] = {[TRAP_NUMBER_WORD] = number};

	return arch_x86_64.signal_trap((const uint8_t *)frame).faulted;
}

Test(signal_trap, what_a_debugger_left_is_no_fault)
{
	cr_expect(is_fault(13), "general protection");
	cr_expect(is_fault(14), "page fault");
	cr_expect_not(is_fault(1), "single step");
	cr_expect_not(is_fault(3), "breakpoint");
}
