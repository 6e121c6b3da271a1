/*
 * libunwind as a second reader of .eh_frame, through our memory reader. It takes one step at a time and only where an
 * FDE exists: elsewhere it would guess without saying so. Its register numbers are DWARF's.
 */
#include <libunwind.h>
#include <string.h>

#include "dump/memory.h"
#include "symbols/frame_table.h"
#include "symbols/unwind/step.h"

/* Exported for libunwind's own ptrace and coredump libraries, but declared in no installed header. */
extern int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
                                              void *);

/* libunwind wants a search table, which static executables lack. It gets one with a single entry, where no memory is.
 */
#define TABLE_ADDRESS (UINT64_C(1) << 63)

struct libunwind_engine {
	struct modules *modules;
	unw_addr_space_t space;
	struct register_set registers;
	struct frame_entry fde;
};

static int find_proc_info(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info, int need_rules, void *handle)
{
	struct libunwind_engine *engine = handle;
	unw_dyn_info_t table = {
		.start_ip = engine->fde.start,
		.end_ip = engine->fde.end,
		.format = UNW_INFO_FORMAT_REMOTE_TABLE,
		.u.rti = {.segbase = engine->fde.address, .table_len = 1, .table_data = TABLE_ADDRESS},
	};

	if (pc < table.start_ip || pc >= table.end_ip)
		return -UNW_EINVALIDIP;
	int result = UNW_OBJ(dwarf_search_unwind_table)(space, pc, &table, info, need_rules, handle);
	return result == -UNW_ENOINFO ? -UNW_EBADFRAME : result;
}

static void put_unwind_info(unw_addr_space_t space __attribute__((unused)),
                            unw_proc_info_t *info __attribute__((unused)), void *handle __attribute__((unused)))
{
}

static int no_dynamic_info(unw_addr_space_t space __attribute__((unused)), unw_word_t *address __attribute__((unused)),
                           void *handle __attribute__((unused)))
{
	return -UNW_ENOINFO;
}

static int access_memory(unw_addr_space_t space __attribute__((unused)), unw_word_t address, unw_word_t *value,
                         int write, void *handle)
{
	struct libunwind_engine *engine = handle;
	const struct dump *dump = engine->modules->dump;

	if (write)
		return -UNW_EINVAL;
	if (address == TABLE_ADDRESS) {
		/* Two 32-bit offsets from the FDE: to its function, and to itself. */
		*value = (uint32_t)(engine->fde.start - engine->fde.address);
		return 0;
	}
	/* It reads whole words, even for the last bytes of a segment. */
	*value = 0;
	return memory_read_some(dump, address, value, sizeof(*value)) >= (address % sizeof(*value) ? sizeof(*value) : 1)
	               ? 0
	               : -UNW_EINVAL;
}

static int access_register(unw_addr_space_t space __attribute__((unused)), unw_regnum_t number, unw_word_t *value,
                           int write, void *handle)
{
	struct libunwind_engine *engine = handle;

	return !write && register_get(&engine->registers, (uint64_t)number, value) ? 0 : -UNW_EBADREG;
}

static int no_float_register(unw_addr_space_t space __attribute__((unused)),
                             unw_regnum_t number __attribute__((unused)), unw_fpreg_t *value __attribute__((unused)),
                             int write __attribute__((unused)), void *handle __attribute__((unused)))
{
	return -UNW_EBADREG;
}

static void release_space(void *space)
{
	unw_destroy_addr_space(space);
}

struct libunwind_engine *libunwind_create(struct modules *modules)
{
	unw_accessors_t accessors = {
		.find_proc_info = find_proc_info,
		.put_unwind_info = put_unwind_info,
		.get_dyn_info_list_addr = no_dynamic_info,
		.access_mem = access_memory,
		.access_reg = access_register,
		.access_fpreg = no_float_register,
	};
	unw_addr_space_t space =
		modules->dump->arch->elf_machine == HOST_MACHINE ? unw_create_addr_space(&accessors, 0) : NULL;

	if (!space)
		return NULL;
	arena_defer(modules->dump->arena, release_space, space);
	struct libunwind_engine *engine = ARENA_NEW(modules->dump->arena, struct libunwind_engine);
	engine->modules = modules;
	engine->space = space;
	return engine;
}

enum step_result libunwind_step(struct libunwind_engine *engine, uint64_t pc, const struct register_set *registers,
                                struct register_set *caller)
{
	struct module *module = engine ? module_at(engine->modules, pc) : NULL;
	unw_cursor_t cursor;
	unw_word_t value;

	if (!module || !frame_entry_at(module, pc, &engine->fde))
		return STEP_NO_RULES;
	const struct arch *arch = engine->modules->dump->arch;
	uint64_t required = REGISTER_BIT(arch->pc) | REGISTER_BIT(arch->sp);

	engine->registers = *registers;
	register_put(&engine->registers, arch->pc, pc);
	int result = unw_init_remote(&cursor, engine->space, engine);
	if (!result)
		result = unw_step(&cursor);
	if (result < 0)
		return STEP_FAILED;
	if (!result)
		return STEP_OUTERMOST;

	/* It would hand out the innermost frame's scratch registers as every caller's. */
	caller->known = 0;
	for (unsigned int number = 0; number < arch->register_count; number++)
		if ((arch->callee_saved | required) & REGISTER_BIT(number) &&
		    !unw_get_reg(&cursor, (int)number, &value))
			register_put(caller, number, value);
	return (caller->known & required) == required ? STEP_DONE : STEP_FAILED;
}
