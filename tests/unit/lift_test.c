#include <criterion/criterion.h>

#include "dump/arch/x86_64.h"

#define ADDRESS 0x401000
#define LIFT(bytes) lift(bytes, sizeof(bytes) - 1)

static struct instruction lift(const char *bytes, size_t size)
{
	struct instruction instruction;

	cr_assert(arch_x86_64.lift((const uint8_t *)bytes, size, ADDRESS, &instruction));
	cr_assert_eq(instruction.length, size);
	return instruction;
}

Test(lift, load_keeps_base_and_negative_offset)
{
	struct instruction load = LIFT("\x48\x8b\x40\x90"); /* mov -0x70(%rax),%rax */

	cr_expect(load.effect_count == 1 && load.effects[0].kind == EFFECT_LOAD && load.effects[0].target == RAX);
	cr_expect(load.access_count == 1 && load.accesses[0].operand.base == RAX &&
	          load.accesses[0].operand.offset == -0x70);
}

Test(lift, pc_relative_call_becomes_absolute)
{
	struct instruction call = LIFT("\xff\x15\x10\x00\x00\x00"); /* call *0x10(%rip) */

	cr_expect(call.flow == FLOW_CALL && call.target_in_memory && operand_is_constant(&call.target));
	cr_expect_eq(call.target.offset, ADDRESS + 6 + 0x10);
}

Test(lift, push_writes_below_the_stack_pointer)
{
	struct instruction push = LIFT("\x53"); /* push %rbx */

	cr_expect(push.accesses[0].writes && push.accesses[0].operand.base == RSP &&
	          push.accesses[0].operand.offset == -8);
	cr_expect(push.effect_count == 2 && push.effects[1].kind == EFFECT_STORE && push.effects[1].source.base == RBX);
}

Test(lift, writing_part_of_a_register_loses_all_of_it)
{
	struct instruction move = LIFT("\x88\xd8"); /* mov %bl,%al */

	cr_expect(move.effect_count == 0 && move.clobbered == REGISTER_BIT(RAX));
}

Test(lift, comparison_changes_no_register)
{
	struct instruction compare = LIFT("\x48\x83\xbf\x40\x01\x00\x00\xff"); /* cmpq $-1,0x140(%rdi) */

	cr_expect(compare.effect_count == 0 && compare.clobbered == 0 && compare.accesses[0].operand.base == RDI);
}

Test(lift, instruction_that_is_cut_short_is_refused)
{
	struct instruction instruction;

	cr_expect_not(arch_x86_64.lift((const uint8_t *)"\x48\x8b", 2, ADDRESS, &instruction));
}

Test(lift, arithmetic_says_what_the_flags_then_tell)
{
	struct instruction step = LIFT("\x83\xeb\x05"); /* sub $5,%ebx */
	struct instruction join = LIFT("\x09\xd8");     /* or %ebx,%eax */

	cr_expect(step.flags == FLAGS_OF_STEP && step.inputs == REGISTER_BIT(RBX) && step.constant == 5);
	cr_expect(join.flags == FLAGS_OF_OR && join.inputs == (REGISTER_BIT(RAX) | REGISTER_BIT(RBX)));
	cr_expect_eq(LIFT("\xff\xc0").constant, -1);                 /* inc %eax */
	cr_expect_eq(LIFT("\x66\x0f\x2e\xc1").flags, FLAGS_UNKNOWN); /* ucomisd %xmm1,%xmm0 */
	cr_expect_eq(LIFT("\x0f\x10\x07").flags, FLAGS_KEPT);        /* movups (%rdi),%xmm0 */
}

Test(lift, high_byte_is_not_taken_for_the_low_one)
{
	cr_expect(LIFT("\xa8\x01").takes_lowest_bit);         /* test $1,%al */
	cr_expect_not(LIFT("\xf6\xc4\x01").takes_lowest_bit); /* test $1,%ah */
	cr_expect_not(LIFT("\x80\xf4\x01").flips_lowest_bit); /* xor $1,%ah */
	cr_expect_eq(LIFT("\x3c\x05").constant_size, 1);      /* cmp $5,%al */
	cr_expect_eq(LIFT("\x80\xfc\x05").constant_size, 0);  /* cmp $5,%ah */
	cr_expect_eq(LIFT("\x80\xfc\x05").compared, REGISTER_BIT(RAX));
}
