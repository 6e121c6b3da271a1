/* The ELF header and the program headers. They are read directly, because libelf refuses a table that is cut off. */
#include "dump/dump.h"

#include <elf.h>
#include <string.h>
#include <sys/param.h>

#include "base/ranges.h"
#include "dump/internal.h"

#define MAX_SEGMENTS (1 << 22)
#define MAX_NOTE_SEGMENTS 16

static const char capture_again[] = "capture the crash again with `ulimit -c unlimited` and enough free disk space";

static const char *machine_name(const struct dump *dump, uint16_t machine)
{
	static const struct {
		uint16_t machine;
		const char *name;
	} names[] = {{EM_386, "i386"},    {EM_ARM, "32-bit Arm"}, {EM_AARCH64, "big-endian or 32-bit aarch64"},
	             {EM_PPC64, "ppc64"}, {EM_RISCV, "RISC-V"},   {EM_S390, "s390"},
	             {EM_MIPS, "MIPS"},   {EM_X86_64, "x32"}};

	for (size_t i = 0; i < ARRAY_COUNT(names); i++)
		if (names[i].machine == machine)
			return names[i].name;
	return arena_printf(dump->arena, "ELF machine %u", machine);
}

static bool read_header(struct dump *dump, Elf64_Ehdr *header, struct error *error)
{
	size_t size = MIN(sizeof(*header), core_file_size(dump->memory->file));

	if (!core_file_read(dump->memory->file, 0, header, size))
		return error_set(error, "check the disk and copy the core again", "cannot read %s", dump->path);

	if (size < sizeof(*header))
		return error_set(error, capture_again, "%s is truncated inside its ELF header", dump->path);

	bool swapped = header->e_ident[EI_DATA] == ELFDATA2MSB;
	uint16_t type = swapped ? __builtin_bswap16(header->e_type) : header->e_type;
	uint16_t machine = swapped ? __builtin_bswap16(header->e_machine) : header->e_machine;

	if (type != ET_CORE)
		return error_set(error, "name the core first: rdmacore-triage CORE [EXECUTABLE]",
		                 "%s is an executable, library or object file, not a core", dump->path);
	dump->arch = arch_for_machine(machine);
	if (!dump->arch || swapped || header->e_ident[EI_CLASS] != ELFCLASS64)
		return error_set(
			error,
			"only little-endian x86-64 and aarch64 cores can be read, so open this one with gdb-multiarch",
			"%s is a core of an unsupported CPU (%s)", dump->path, machine_name(dump, machine));
	if (header->e_phentsize != sizeof(Elf64_Phdr) || header->e_phnum == 0)
		return error_set(error, "copy the core again, in binary mode", "%s has a damaged ELF header",
		                 dump->path);
	dump->signature_bits = dump->arch->signature_bits;
	return !dump->arch->load_decoder || dump->arch->load_decoder(error);
}

/* Past 65,534 the count is in the first section header, which the kernel writes last and a cut takes first. */
static uint64_t count_program_headers(const struct dump *dump, const Elf64_Ehdr *header)
{
	Elf64_Shdr section;
	Elf64_Phdr first;

	if (header->e_phnum != PN_XNUM)
		return header->e_phnum;
	if (!core_file_read(dump->memory->file, header->e_phoff, &first, sizeof(first)) ||
	    first.p_offset < header->e_phoff)
		return 0;

	uint64_t room = MIN((first.p_offset - header->e_phoff) / sizeof(first), MAX_SEGMENTS);

	if (header->e_shoff && core_file_read(dump->memory->file, header->e_shoff, &section, sizeof(section)))
		return MIN(section.sh_info, room);
	return room;
}

static void add_segment(struct dump *dump, const Elf64_Phdr *header)
{
	uint64_t file_size = core_file_size(dump->memory->file);
	uint64_t dumped = MIN(header->p_filesz, header->p_memsz);

	if (header->p_memsz == 0 || header->p_vaddr + header->p_memsz < header->p_vaddr)
		return;
	LIST_PUSH(dump->arena, &dump->segments,
	          (struct segment){
			  .start = header->p_vaddr,
			  .end = header->p_vaddr + header->p_memsz,
			  .file_offset = header->p_offset,
			  .dumped = dumped,
			  .present = header->p_offset < file_size ? MIN(dumped, file_size - header->p_offset) : 0,
			  .readable = header->p_flags & PF_R,
			  .writable = header->p_flags & PF_W,
			  .executable = header->p_flags & PF_X,
		  });
}

static void drop_overlapping_segments(struct dump *dump)
{
	size_t kept = 0;

	RANGES_SORT(&dump->segments);
	EACH (segment, &dump->segments)
		if (kept == 0 || segment->start >= dump->segments.items[kept - 1].end)
			dump->segments.items[kept++] = *segment;
	if (kept < dump->segments.count)
		gap_add(dump->gaps, "damaged-core", "Copy the core again, in binary mode.",
		        PHRASE(dump->arena, "{count} segments overlap others and were ignored.",
		               as_count(dump->segments.count - kept)));
	dump->segments.count = kept;
}

static void report_truncation(struct dump *dump, uint64_t file_size, uint64_t full_size)
{
	const struct phrase *loss = NULL;

	if (dump->threads.count == 0)
		loss = PHRASE(dump->arena, ", and the threads' registers are lost");
	gap_add(dump->gaps, "truncated",
	        "Capture it again with `ulimit -c unlimited`, enough disk space, and no size limit in the crash hook.",
	        PHRASE(dump->arena, "The core is truncated: it has {size} of its {full_size} bytes{}.",
	               as_count(file_size), as_count(full_size), as_phrase(loss)));
}

static void report_cut_stream(struct dump *dump)
{
	const struct phrase *where = NULL;

	if (!dump->truncated)
		where = PHRASE(dump->arena, " after the core's memory, so its checksum and later members are lost");
	gap_add(dump->gaps, "truncated", "Copy it again, and compare its size with the original's.",
	        PHRASE(dump->arena, "The compressed stream or archive was cut off{}.", as_phrase(where)));
}

static bool read_program_headers(struct dump *dump, const Elf64_Ehdr *elf_header, struct error *error)
{
	uint64_t count = count_program_headers(dump, elf_header);
	uint64_t file_size = core_file_size(dump->memory->file);
	uint64_t full_size = 0;
	unsigned int note_segments = 0;

	for (uint64_t i = 0; i < count; i++) {
		Elf64_Phdr header;

		if (!core_file_read(dump->memory->file, elf_header->e_phoff + i * sizeof(header), &header,
		                    sizeof(header)))
			return error_set(error, capture_again,
			                 "%s is truncated inside its table of segments, before any thread or memory",
			                 dump->path);
		if (header.p_type == PT_LOAD)
			add_segment(dump, &header);
		else if (header.p_type == PT_NOTE && note_segments++ < MAX_NOTE_SEGMENTS)
			notes_read(dump, header.p_offset, header.p_filesz);
		if (header.p_filesz)
			full_size = MAX(full_size, header.p_offset + header.p_filesz);
	}
	dump->truncated = full_size > file_size;
	if (dump->truncated)
		report_truncation(dump, file_size, full_size);
	else if (dump->threads.count == 0)
		return error_set(error, "name a core of a Linux process, written by the kernel or by gcore",
		                 "%s holds no threads", dump->path);
	return true;
}

struct dump *dump_from_input(struct arena *arena, const struct input *input, struct error *error)
{
	struct dump *dump = ARENA_NEW(arena, struct dump);
	Elf64_Ehdr header = {0};
	uint64_t page_size;

	if (!input->core) {
		error_set(error, "name a core that the kernel or gcore wrote", "%s is not an ELF core file",
		          input->name);
		return NULL;
	}
	dump->arena = arena;
	dump->input = input;
	dump->path = input->name;
	dump->gaps = ARENA_NEW(arena, struct gaps);
	dump->gaps->arena = arena;
	dump->memory = ARENA_NEW(arena, struct memory);
	dump->memory->file = input->core;
	if (!read_header(dump, &header, error))
		return NULL;
	/* The kernel writes no sections, but for the one that carries a large segment count. */
	dump->from_debugger = header.e_shstrndx != SHN_UNDEF;
	if (!read_program_headers(dump, &header, error))
		return NULL;
	if (input->cut_off)
		report_cut_stream(dump);
	drop_overlapping_segments(dump);
	RANGES_SORT(&dump->files);
	dump->from_emulator = !dump->from_debugger && !dump->truncated && !dump->files.count &&
	                      !dump->threads.items[0].signal.detailed;

	bool plausible = dump_auxv(dump, AT_PAGESZ, &page_size) && page_size >= 4096 && page_size <= 65536 &&
	                 powerof2(page_size);

	dump->page_size = plausible ? page_size : 4096;
	return dump;
}

struct dump *dump_open(struct arena *arena, const char *path, struct error *error)
{
	const struct input *input = input_open(arena, path, error);

	return input ? dump_from_input(arena, input, error) : NULL;
}

const struct segment *dump_segment_at(const struct dump *dump, uint64_t address)
{
	const struct segment *segment = dump->memory->latest;

	/* Most addresses lie in the segment of the one before. */
	if (!segment || address < segment->start || address >= segment->end)
		segment = RANGES_FIND(&dump->segments, address);
	if (segment)
		dump->memory->latest = segment;
	return segment;
}

uint64_t dump_untagged(const struct dump *dump, uint64_t pointer)
{
	uint64_t address = pointer & ~dump->arch->tag_bits;

	return address != pointer && dump_segment_at(dump, address) ? address : pointer;
}

const struct file_mapping *dump_file_at(const struct dump *dump, uint64_t address)
{
	return RANGES_FIND(&dump->files, address);
}

const struct thread *dump_thread(const struct dump *dump, int tid)
{
	EACH (thread, &dump->threads)
		if (thread->tid == tid)
			return thread;
	return NULL;
}

bool dump_auxv(const struct dump *dump, uint64_t type, uint64_t *value)
{
	EACH (entry, &dump->auxv) {
		if (entry->type == type) {
			*value = entry->value;
			return true;
		}
	}
	return false;
}
