#include "dump/arch/arch.h"

#include "base/list.h"

const struct arch *arch_for_machine(uint16_t elf_machine)
{
	static const struct arch *const supported[] = {&arch_x86_64, &arch_aarch64};

	for (size_t i = 0; i < ARRAY_COUNT(supported); i++)
		if (supported[i]->elf_machine == elf_machine)
			return supported[i];
	return NULL;
}
