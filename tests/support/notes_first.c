#include "tests/support/notes_first.h"

#include <criterion/criterion.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

void put_notes_first(char *core)
{
	Elf64_Ehdr *header = (void *)core;
	Elf64_Phdr *notes = (void *)(core + header->e_phoff);
	Elf64_Phdr *loads = notes + 1;
	size_t memory = loads->p_offset;

	cr_assert(notes->p_type == PT_NOTE && loads->p_type == PT_LOAD);
	if (notes->p_offset < memory)
		return;

	char *saved = malloc(notes->p_filesz);

	cr_assert_not_null(saved);
	memcpy(saved, core + notes->p_offset, notes->p_filesz);
	memmove(core + memory + notes->p_filesz, core + memory, notes->p_offset - memory);
	memcpy(core + memory, saved, notes->p_filesz);
	free(saved);

	notes->p_offset = memory;
	for (Elf64_Phdr *load = loads; load < notes + header->e_phnum; load++)
		load->p_offset += notes->p_filesz;
	/* The sections still describe the old order. */
	header->e_shoff = 0;
	header->e_shnum = 0;
	header->e_shstrndx = 0;
}
