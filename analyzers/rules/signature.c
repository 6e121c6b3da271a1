/* A name for the bug that holds no address, so that it is the same across runs and hosts. */
#include <inttypes.h>

#include "analyzers/objects/family.h"
#include "analyzers/rules/describe.h"
#include "base/text.h"

static bool is_runtime(const struct module *module)
{
	return !module || text_starts_with(module->name, "libc.so") || text_starts_with(module->name, "libstdc++") ||
	       text_starts_with(module->name, "libpthread");
}

/* With no RDMA call to go by, the first function outside the C library. In stripped code it lasts only as long as the
 * build. */
static const char *faulting_function(struct triage *triage)
{
	const struct stack *stack = triage->fault.stack;
	struct code_range range;
	struct symbol symbol;

	for (size_t i = triage->fault.frame; i < stack->frames.count; i++) {
		uint64_t pc = frame_lookup_pc(&stack->frames.items[i]);
		const struct module *module = module_at(triage->modules, pc);

		if (is_runtime(module))
			continue;
		if (symbol_at(triage->modules, pc, &symbol))
			return symbol.name;
		return SAY(triage, "%s+0x%" PRIx64, module->name,
		           (function_range_at(triage->modules, pc, &range) ? range.start : pc) - module->bias);
	}
	return "";
}

void describe_signature(struct triage *triage)
{
	const struct finding *verdict = &triage->report.verdict;
	/* The program's own types have a name only where there is DWARF. */
	const char *what = object_type_named(verdict->object_type) ? verdict->object_type
	                   : verdict->has_object                   ? ""
	                                                           : triage->report.crash.signal;
	const char *where = verdict->site;

	/* Where a stack or a heap finally gives way is a matter of chance. */
	if (!where && fault_is_own(&triage->fault) && !text_equal(verdict->class, "stack-overflow") &&
	    !text_equal(verdict->class, "heap-corruption"))
		where = faulting_function(triage);
	if (!where)
		where = triage->modules->executable ? triage->modules->executable->name : "";
	triage->report.signature = SAY(triage, "%s:%s:%s", verdict->class, what ? what : "", where);
}
