/* A module as the loader laid it out: headers, notes, dynamic section and contents, from its binary or from the core.
 */
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "dump/memory.h"
#include "symbols/module_files.h"

#define MAX_MODULE_SIZE (UINT64_C(1) << 40)
#define MAX_DYNAMIC_ENTRIES 4096

bool program_headers_from_core(const struct dump *dump, uint64_t address, struct program_headers *out)
{
	struct program_headers headers;

	if (memory_read(dump, address, &headers.file, sizeof(headers.file)) != MEMORY_DUMPED ||
	    !elf_header_is_usable(&headers.file))
		return false;
	headers.count = headers.file.e_phnum;
	headers.items = arena_array(dump->arena, headers.count, sizeof(Elf64_Phdr));
	if (memory_read(dump, address + headers.file.e_phoff, headers.items, headers.count * sizeof(Elf64_Phdr)) !=
	    MEMORY_DUMPED)
		return false;
	*out = headers;
	return true;
}

bool program_headers_bias(const struct program_headers *headers, uint64_t start, uint64_t *bias)
{
	const Elf64_Phdr *first = program_header_of_type(headers, PT_LOAD);

	if (!first || (headers->file.e_type != ET_EXEC && headers->file.e_type != ET_DYN))
		return false;
	uint64_t base = first->p_vaddr - first->p_offset;
	EACH (header, headers)
		if (header->p_type == PT_LOAD &&
		    (header->p_vaddr - base > MAX_MODULE_SIZE || header->p_memsz > MAX_MODULE_SIZE ||
		     header->p_filesz > header->p_memsz))
			return false;
	if (start > UINT64_MAX - 2 * MAX_MODULE_SIZE || (headers->file.e_type == ET_EXEC && start != base))
		return false;
	*bias = start - base;
	return true;
}

void module_set_headers(struct module *module, const struct program_headers *headers)
{
	uint64_t page_size = module->files->dump->page_size;

	module->files->headers = *headers;
	module->files->has_holes = false;
	module->end = module->start + 1;
	EACH (header, headers) {
		uint64_t start = module->bias + header->p_vaddr;
		uint64_t end = start + header->p_memsz;

		if (header->p_type != PT_LOAD)
			continue;
		if (start / page_size > (module->end - 1) / page_size + 1)
			module->files->has_holes = true;
		module->end = MAX(module->end, end);
	}
}

/* Whether a segment lies below the address and another above, and none shares its page. */
static bool is_between_segments(const struct module *module, uint64_t address)
{
	uint64_t page_mask = ~(module->files->dump->page_size - 1);
	uint64_t page = (address - module->bias) & page_mask;
	bool has_below = false, has_above = false;

	EACH (header, &module->files->headers) {
		if (header->p_type != PT_LOAD || !header->p_memsz)
			continue;
		if (page < (header->p_vaddr & page_mask))
			has_above = true;
		else if (page > header->p_vaddr + header->p_memsz - 1)
			has_below = true;
		else
			return false;
	}
	return has_below && has_above;
}

bool module_covers(const struct module *module, uint64_t address)
{
	if (address < module->start || address >= module->end)
		return false;
	if (!module->files->has_holes || !is_between_segments(module, address))
		return true;

	/* The loader keeps a library's holes mapped. The kernel leaves those of the program and the loader free. */
	const struct file_mapping *mapping = dump_file_at(module->files->dump, address);

	return mapping && text_equal(mapping->path, module->path);
}

struct bytes module_note_in_core(const struct module *module, const char *owner, uint32_t type)
{
	const struct dump *dump = module->files->dump;
	uint8_t notes[2048];

	EACH (header, &module->files->headers) {
		if (header->p_type != PT_NOTE)
			continue;
		size_t size = header->p_filesz < sizeof(notes) ? header->p_filesz : sizeof(notes);
		size = memory_read_some(dump, module->bias + header->p_vaddr, notes, size);
		struct bytes note = note_among((struct bytes){notes, size}, header->p_align, owner, type);
		if (note.size)
			return (struct bytes){memcpy(arena_array(dump->arena, note.size, 1), note.data, note.size),
			                      note.size};
	}
	return (struct bytes){0};
}

static struct bytes load_from_core(struct module *module, const Elf64_Phdr *load)
{
	struct module_files *files = module->files;
	const struct dump *dump = files->dump;

	if (!files->core_loads)
		files->core_loads = arena_array(dump->arena, files->headers.count, sizeof(struct bytes));
	struct bytes *copy = &files->core_loads[load - files->headers.items];
	uint64_t start = module->bias + load->p_vaddr;
	const struct segment *segment = dump_segment_at(dump, start);

	if (!copy->data && segment && start - segment->start < segment->present) {
		uint64_t held = segment->present - (start - segment->start);
		size_t size = held < load->p_filesz ? held : load->p_filesz;
		uint8_t *data = arena_array(dump->arena, size, 1);

		*copy = (struct bytes){data, memory_read_some(dump, start, data, size)};
	}
	return *copy;
}

struct bytes module_bytes(struct module *module, uint64_t address)
{
	const struct elf_file *binary = module->files->binary;
	const Elf64_Phdr *load = address ? program_header_at(&module->files->headers, address - module->bias) : NULL;

	if (!load)
		return (struct bytes){0};
	struct bytes whole =
		binary ? elf_file_bytes(binary, load->p_offset, load->p_filesz) : load_from_core(module, load);
	uint64_t offset = address - module->bias - load->p_vaddr;
	return offset < whole.size ? (struct bytes){whole.data + offset, whole.size - offset} : (struct bytes){0};
}

static void take_dynamic_entry(struct module *module, const Elf64_Dyn *entry)
{
	struct dynamic *dynamic = &module->files->dynamic;
	uint64_t value = entry->d_un.d_val;
	/* In the core, the loader has added the bias to some of the addresses. */
	bool relocated = !module->files->binary && value >= module->start && value < module->end;
	uint64_t address = relocated ? value : value + module->bias;

	switch (entry->d_tag) {
	case DT_STRTAB:
		dynamic->strings = address;
		break;
	case DT_STRSZ:
		dynamic->strings_size = value;
		break;
	case DT_SYMTAB:
		dynamic->symbols = address;
		break;
	case DT_HASH:
		dynamic->hash = address;
		break;
	case DT_GNU_HASH:
		dynamic->gnu_hash = address;
		break;
	case DT_VERSYM:
		dynamic->versions = address;
		break;
	case DT_VERDEF:
		dynamic->versions_defined = address;
		break;
	case DT_VERNEED:
		dynamic->versions_needed = address;
		break;
	case DT_RELA:
		dynamic->relocations = address;
		break;
	case DT_RELASZ:
		dynamic->relocations_size = value;
		break;
	case DT_RELACOUNT:
		dynamic->relative_count = value;
		break;
	case DT_JMPREL:
		dynamic->plt_relocations = address;
		break;
	case DT_PLTRELSZ:
		dynamic->plt_relocations_size = value;
		break;
	case DT_SONAME:
		dynamic->soname = value;
		break;
	case DT_TEXTREL:
		dynamic->relocates_text = true;
		break;
	case DT_FLAGS:
		dynamic->relocates_text |= (value & DF_TEXTREL) != 0;
		break;
	default:
		break;
	}
}

void module_read_dynamic(struct module *module)
{
	const struct module_files *files = module->files;
	const Elf64_Phdr *header = program_header_of_type(&files->headers, PT_DYNAMIC);

	for (uint64_t i = 0; header && i < header->p_filesz / sizeof(Elf64_Dyn) && i < MAX_DYNAMIC_ENTRIES; i++) {
		uint64_t address = module->bias + header->p_vaddr + i * sizeof(Elf64_Dyn);
		Elf64_Dyn entry;
		bool found = files->binary ? bytes_read(module_bytes(module, address), 0, &entry, sizeof(entry))
		                           : memory_ok(memory_read(files->dump, address, &entry, sizeof(entry)));

		if (!found || entry.d_tag == DT_NULL)
			break;
		take_dynamic_entry(module, &entry);
	}
}
