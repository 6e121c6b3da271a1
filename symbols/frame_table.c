#include "symbols/frame_table.h"

#include <dwarf.h>
#include <string.h>

#include "symbols/sorted.h"

/* An entry of the table in .eh_frame_hdr, in the one encoding that linkers write. */
struct header_entry {
	int32_t start;
	int32_t fde;
} __attribute__((packed));

struct frame_table {
	uint64_t address; /* of .eh_frame */
	Elf_Data data;
	uint64_t header_address;
	LIST(const struct header_entry) header;
	LIST(struct frame_entry) scanned; /* when there is no header, as in static executables */
};

struct cursor {
	struct bytes bytes;
	uint64_t address; /* of the bytes */
	uint64_t offset;
};

static const unsigned char elf_ident[EI_NIDENT] = {[EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB};

static bool read_encoded(struct cursor *cursor, uint8_t encoding, uint64_t *out)
{
	static const uint8_t sizes[8] = {
		[DW_EH_PE_absptr] = 8, [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8};
	unsigned int size = sizes[encoding & 7];
	uint64_t value = 0;

	if (!size || !bytes_read(cursor->bytes, cursor->offset, &value, size))
		return false;
	if (encoding & DW_EH_PE_signed && size < 8 && value >> (8 * size - 1))
		value |= UINT64_MAX << (8 * size);
	if ((encoding & 0x70) == DW_EH_PE_pcrel)
		value += cursor->address + cursor->offset;
	cursor->offset += size;
	*out = value;
	return true;
}

static bool read_address_encoding(const Dwarf_CIE *cie, uint8_t *encoding)
{
	struct cursor cursor = {.bytes = {cie->augmentation_data, cie->augmentation_data_size}};
	uint64_t personality;

	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (!strchr("LPR", *letter))
			continue;
		if (!bytes_read(cursor.bytes, cursor.offset++, encoding, 1))
			return false;
		if (*letter == 'R')
			return true;
		if (*letter == 'P' && !read_encoded(&cursor, *encoding, &personality))
			return false;
	}
	*encoding = DW_EH_PE_absptr;
	return true;
}

/* False for anything but a sound FDE. `next` is left alone where the section ends or cannot be followed. */
static bool read_fde(struct module *module, struct frame_table *table, uint64_t offset, struct frame_entry *out,
                     Dwarf_Off *next)
{
	Dwarf_CFI_Entry fde, cie;
	Dwarf_Off after;
	uint8_t encoding;
	uint64_t length;

	if (offset >= table->data.d_size || dwarf_next_cfi(elf_ident, &table->data, true, offset, &after, &fde))
		return false;
	*next = after;
	if (dwarf_cfi_cie_p(&fde) || fde.fde.CIE_pointer >= table->data.d_size ||
	    dwarf_next_cfi(elf_ident, &table->data, true, fde.fde.CIE_pointer, &after, &cie) ||
	    !dwarf_cfi_cie_p(&cie) || !read_address_encoding(&cie.cie, &encoding))
		return false;

	struct cursor cursor = {.bytes = {fde.fde.start, (size_t)(fde.fde.end - fde.fde.start)},
	                        .address = table->address + (uint64_t)(fde.fde.start - (uint8_t *)table->data.d_buf)};
	if (!read_encoded(&cursor, encoding, &out->start) || !read_encoded(&cursor, encoding & 0x0f, &length))
		return false;
	out->end = out->start + length;
	out->address = table->address + offset;
	return length && out->start >= module->start && out->start < module->end && length <= module->end - out->start;
}

static void read_header(struct module *module, struct frame_table *table)
{
	const Elf64_Phdr *segment = program_header_of_type(&module->files->headers, PT_GNU_EH_FRAME);
	struct {
		uint8_t version, pointer_encoding, count_encoding, table_encoding;
	} header;
	uint64_t count;

	if (!segment)
		return;
	table->header_address = module->bias + segment->p_vaddr;
	struct cursor cursor = {module_bytes(module, table->header_address), table->header_address, sizeof(header)};
	if (bytes_read(cursor.bytes, 0, &header, sizeof(header)) && header.version == 1 &&
	    read_encoded(&cursor, header.pointer_encoding, &table->address) &&
	    header.table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
	    read_encoded(&cursor, header.count_encoding, &count) &&
	    count <= (cursor.bytes.size - cursor.offset) / sizeof(struct header_entry)) {
		table->header.items = (const struct header_entry *)(cursor.bytes.data + cursor.offset);
		table->header.count = count;
	}
}

static void scan(struct module *module, struct frame_table *table)
{
	struct frame_entry entry;

	for (Dwarf_Off offset = 0, next = 0;; offset = next) {
		if (read_fde(module, table, offset, &entry, &next))
			LIST_PUSH(module->files->dump->arena, &table->scanned, entry);
		if (next <= offset)
			break;
	}
	RANGES_SORT(&table->scanned);
}

static struct frame_table *frame_table(struct module *module)
{
	struct module_files *files = module->files;
	GElf_Shdr section = {.sh_size = UINT64_MAX};

	if (files->frame_table)
		return files->frame_table;
	struct frame_table *table = files->frame_table = ARENA_NEW(files->dump->arena, struct frame_table);
	read_header(module, table);
	if (!table->address && elf_file_section(files->binary, ".eh_frame", &section))
		table->address = module->bias + section.sh_addr;

	struct bytes bytes = module_bytes(module, table->address);
	table->data = (Elf_Data){.d_buf = (void *)bytes.data,
	                         .d_size = bytes.size < section.sh_size ? bytes.size : section.sh_size};
	if (!table->header.count)
		scan(module, table);
	return table;
}

bool frame_entry_at(struct module *module, uint64_t pc, struct frame_entry *out)
{
	struct frame_table *table = frame_table(module);
	struct frame_entry found;

	if (table->header.count) {
		size_t after = COUNT_UP_TO(&table->header, entry, entry->start, (int64_t)(pc - table->header_address));
		Dwarf_Off next;

		if (!after)
			return false;
		uint64_t address = table->header_address + (uint64_t)(int64_t)table->header.items[after - 1].fde;
		if (!read_fde(module, table, address - table->address, &found, &next))
			return false;
	} else {
		size_t after = COUNT_UP_TO(&table->scanned, entry, entry->start, pc);

		if (!after)
			return false;
		found = table->scanned.items[after - 1];
	}
	if (pc < found.start || pc >= found.end)
		return false;
	*out = found;
	return true;
}

bool frame_entry_before(struct module *module, const struct frame_entry *entry, struct frame_entry *out)
{
	struct frame_table *table = frame_table(module);
	uint64_t closest = 0;
	Dwarf_Off next;

	EACH (listed, &table->header) {
		uint64_t address = table->header_address + (uint64_t)(int64_t)listed->fde;

		closest = address < entry->address && address > closest ? address : closest;
	}
	EACH (scanned, &table->scanned)
		closest = scanned->address < entry->address && scanned->address > closest ? scanned->address : closest;
	return closest && read_fde(module, table, closest - table->address, out, &next);
}
