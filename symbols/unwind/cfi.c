/* Steps by call frame information. libdw decodes the rules for a pc once; they are then applied to every frame there.
 */
#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "symbols/module_files.h"
#include "symbols/names.h"
#include "symbols/unwind/step.h"

struct module_cfi {
	Dwarf_CFI *eh_frame;
};

struct rule {
	const Dwarf_Op *operations;
	size_t count;
	unsigned int target;
};

struct frame_rules {
	bool found;
	bool is_signal_frame;
	bool is_outermost;
	uint64_t bias;
	uint64_t unchanged; /* REGISTER_BITs */
	struct rule cfa;
	LIST(struct rule) saved;
};

/* libdw wants a file, so the segment that holds .eh_frame in the core gets just enough headers to be one. */
static Elf *wrap_segment_from_core(struct module *module)
{
	const struct module_files *files = module->files;
	const Elf64_Phdr *table = program_header_of_type(&files->headers, PT_GNU_EH_FRAME);
	const Elf64_Phdr *load = table ? program_header_at(&files->headers, table->p_vaddr) : NULL;

	if (!load)
		return NULL;
	uint64_t first = load->p_vaddr;
	struct bytes segment = module_bytes(module, module->bias + first);
	if (table->p_vaddr - first >= segment.size)
		return NULL;

	struct {
		Elf64_Ehdr file;
		Elf64_Phdr table;
	} headers = {files->headers.file, *table};
	headers.file.e_phoff = sizeof(headers.file);
	headers.file.e_phnum = 1;
	headers.file.e_shoff = headers.file.e_shnum = headers.file.e_shstrndx = 0;
	headers.table.p_offset = sizeof(headers) + table->p_vaddr - first;

	size_t size = sizeof(headers) + segment.size;
	uint8_t *data = arena_array(files->dump->arena, size, 1);
	memcpy(data, &headers, sizeof(headers));
	memcpy(data + sizeof(headers), segment.data, segment.size);
	struct elf_file *file = elf_file_from_memory(files->dump->arena, module->path, data, size);
	return file ? elf_file_elf(file) : NULL;
}

static void release_cfi(void *cfi)
{
	dwarf_cfi_end(cfi);
}

static Dwarf_CFI *eh_frame(struct module *module)
{
	struct module_files *files = module->files;

	if (!files->cfi) {
		Elf *elf = files->binary ? module_elf(module) : wrap_segment_from_core(module);

		files->cfi = ARENA_NEW(files->dump->arena, struct module_cfi);
		files->cfi->eh_frame = elf ? dwarf_getcfi_elf(elf) : NULL;
		if (files->cfi->eh_frame)
			arena_defer(files->dump->arena, release_cfi, files->cfi->eh_frame);
	}
	return files->cfi->eh_frame;
}

static Dwarf_Frame *decode(struct modules *modules, struct module *module, uint64_t pc)
{
	Dwarf_Frame *frame;

	if (!dwarf_cfi_addrframe(eh_frame(module), pc - module->bias, &frame))
		return frame;
	if (module_dwarf_is_useful(module) &&
	    !dwarf_cfi_addrframe(dwarf_getcfi(module_dwarf(modules, module)), pc - module->bias, &frame))
		return frame;
	return NULL;
}

static struct rule keep_rule(struct arena *arena, unsigned int target, const Dwarf_Op *operations, size_t count)
{
	Dwarf_Op *copy = arena_array(arena, count, sizeof(*copy));

	memcpy(copy, operations, count * sizeof(*copy));
	return (struct rule){copy, count, target};
}

static bool read_rules(const struct dump *dump, Dwarf_Frame *frame, struct frame_rules *rules)
{
	const struct arch *arch = dump->arch;
	int return_column = dwarf_frame_info(frame, NULL, NULL, &rules->is_signal_frame);
	Dwarf_Op room[3], *operations;
	size_t count;

	if (return_column < 0 || dwarf_frame_cfa(frame, &operations, &count) || !count)
		return false;
	rules->cfa = keep_rule(dump->arena, arch->sp, operations, count);
	if (dwarf_frame_register(frame, return_column, room, &operations, &count))
		return false;
	if (count)
		LIST_PUSH(dump->arena, &rules->saved, keep_rule(dump->arena, arch->pc, operations, count));
	else if (operations)
		rules->is_outermost = true;
	else if (return_column != (int)arch->pc) /* The link register still holds it. */
		LIST_PUSH(dump->arena, &rules->saved,
		          keep_rule(dump->arena, arch->pc,
		                    &(Dwarf_Op){.atom = DW_OP_regx, .number = (Dwarf_Word)return_column}, 1));

	for (unsigned int number = 0; number < arch->register_count; number++) {
		if (!((arch->callee_saved | REGISTER_BIT(arch->sp)) & REGISTER_BIT(number)) ||
		    dwarf_frame_register(frame, (int)number, room, &operations, &count))
			continue;
		/* "Undefined" also means unchanged: libdw's defaults for x86-64 list rax in the place of rbx. */
		if (count)
			LIST_PUSH(dump->arena, &rules->saved, keep_rule(dump->arena, number, operations, count));
		else
			rules->unchanged |= REGISTER_BIT(number);
	}
	return true;
}

static const struct frame_rules *rules_at(struct modules *modules, uint64_t pc)
{
	static const struct frame_rules none;
	struct frame_rules *rules = map_get(&modules->cache->frame_rules, pc);

	if (rules)
		return rules;
	struct module *module = module_at(modules, pc);
	if (!module)
		return &none;

	Dwarf_Frame *frame = decode(modules, module, pc);
	rules = ARENA_NEW(modules->dump->arena, struct frame_rules);
	rules->bias = module->bias;
	rules->found = frame && read_rules(modules->dump, frame, rules);
	free(frame);
	map_put(modules->dump->arena, &modules->cache->frame_rules, pc, rules);
	return rules;
}

static bool find_cfa(const struct frame_rules *rules, const struct expression_context *context, uint64_t *cfa)
{
	struct place place;

	if (!rules->found || !expression_evaluate(context, rules->cfa.operations, rules->cfa.count, &place) ||
	    place.kind == PLACE_REGISTER)
		return false;
	*cfa = place.number;
	return true;
}

bool cfi_frame_address(struct modules *modules, uint64_t pc, const struct register_set *registers, uint64_t *cfa)
{
	const struct frame_rules *rules = rules_at(modules, pc);
	struct expression_context context = {.dump = modules->dump, .registers = registers, .bias = rules->bias};

	return find_cfa(rules, &context, cfa);
}

bool cfi_return_slot(struct modules *modules, uint64_t pc, const struct register_set *registers, uint64_t *slot)
{
	const struct frame_rules *rules = rules_at(modules, pc);
	uint64_t cfa;
	struct expression_context context = {
		.dump = modules->dump, .registers = registers, .bias = rules->bias, .cfa = &cfa};
	const struct rule *rule = rules->saved.items;
	struct place place;

	if (!rules->saved.count || rule->target != modules->dump->arch->pc ||
	    !cfi_frame_address(modules, pc, registers, &cfa) ||
	    !expression_evaluate(&context, rule->operations, rule->count, &place) || place.kind != PLACE_MEMORY)
		return false;
	*slot = place.number;
	return true;
}

enum step_result cfi_step(struct modules *modules, uint64_t pc, const struct register_set *registers,
                          struct register_set *caller)
{
	const struct arch *arch = modules->dump->arch;
	const struct frame_rules *rules = rules_at(modules, pc);
	struct expression_context context = {.dump = modules->dump, .registers = registers, .bias = rules->bias};
	uint64_t cfa, value;
	struct place place;

	if (!rules->found)
		return STEP_NO_RULES;
	if (rules->is_outermost)
		return STEP_OUTERMOST;
	if (!find_cfa(rules, &context, &cfa))
		return STEP_FAILED;

	context.cfa = &cfa;
	*caller = *registers;
	caller->known &= rules->unchanged;
	register_put(caller, arch->sp, cfa);
	EACH (rule, &rules->saved)
		if (expression_evaluate(&context, rule->operations, rule->count, &place) &&
		    place_read(&context, &place, sizeof(value), &value))
			register_put(caller, rule->target,
			             rule->target == arch->pc ? without_signature(modules, value) : value);
	return caller->known & REGISTER_BIT(arch->pc) ? STEP_DONE : STEP_FAILED;
}

bool cfi_covers(struct modules *modules, uint64_t pc)
{
	return rules_at(modules, pc)->found;
}

bool cfi_marks_signal_frame(struct modules *modules, uint64_t pc)
{
	return rules_at(modules, pc)->is_signal_frame;
}

/* The operation, if the CFA is just a register plus an offset. */
static const Dwarf_Op *simple_cfa(const struct frame_rules *rules)
{
	return rules->found && rules->cfa.count == 1 && rules->cfa.operations->atom == DW_OP_bregx
	               ? rules->cfa.operations
	               : NULL;
}

bool cfi_uses_frame_pointer(struct modules *modules, uint64_t pc)
{
	const Dwarf_Op *cfa = simple_cfa(rules_at(modules, pc));

	return cfa && cfa->number == modules->dump->arch->frame_pointer;
}

bool frame_is_open_at(struct modules *modules, uint64_t pc)
{
	const struct arch *arch = modules->dump->arch;
	const struct frame_rules *rules = rules_at(modules, pc);
	const Dwarf_Op *cfa = simple_cfa(rules);

	if (cfa)
		return cfa->number != arch->sp || cfa->number2 != arch->return_address_size;
	/* Of the computed forms, a PLT's starts from sp and a realigned stack's from the frame pointer. */
	return rules->found && rules->cfa.operations->atom != DW_OP_breg0 + arch->sp;
}
