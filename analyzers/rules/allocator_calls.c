/* Finds the allocator's call on the dying stack, and what it stumbled over. */
#include "analyzers/rules/allocator_calls.h"

#include "analyzers/model/judge/roots.h"
#include "base/runtime.h"
#include "base/text.h"
#include "dump/memory.h"

#define ALLOCATOR_DEPTH 12

struct answer {
	bool is_known;
	bool has_damage;
	struct heap_damage damage;
};

struct activation *allocator_call(struct process *process)
{
	const struct calls *calls = suspects_of(process)->calls;

	if (!calls)
		return NULL;

	struct activation *activation = calls->innermost;

	for (int depth = 0; activation && depth < ALLOCATOR_DEPTH; depth++) {
		if (runtime_has_function(activation_name(activation), RUNTIME_ALLOCATOR_ENTRY))
			return activation;
		activation = activation_caller(activation);
	}
	return NULL;
}

static bool died_in_allocator(struct process *process)
{
	/* An abort with another message, or with none, has a reason of its own. */
	if (process->fault.kind == FAULT_ABORT)
		return complaint_of(process->fault.message) & COMPLAINT_ALLOCATOR;
	return allocator_call(process);
}

const struct heap_damage *damage_behind_death(struct process *process)
{
	struct answer *answer = PROCESS_CACHE(process, struct answer);

	if (!answer->is_known && died_in_allocator(process))
		answer->has_damage = heap_find_damage(process->heap, &answer->damage);
	answer->is_known = true;
	if (!answer->has_damage)
		return NULL;
	return &answer->damage;
}

static bool argument_of_free(struct process *process, uint64_t *out)
{
	struct activation *call = allocator_call(process);
	struct traced_value pointer;

	for (int depth = 0; call && depth < ALLOCATOR_DEPTH; depth++, call = activation_caller(call)) {
		if (!call->function || !text_among(activation_name(call), NAMES("free", "cfree", "__libc_free")))
			continue;
		if (!activation_value(call, function_argument(call->function, 0), &pointer))
			return false;
		*out = pointer.value;
		return true;
	}
	return false;
}

bool refused_pointer(struct process *process, uint64_t *out)
{
	return (complaint_of(process->fault.message) & COMPLAINT_ALLOCATOR) && argument_of_free(process, out);
}

uint64_t unmapped_pointer_given_to_free(struct process *process)
{
	const struct fault *fault = &process->fault;
	uint64_t pointer;

	if (fault->kind != FAULT_ACCESS || !fault->has_address || !argument_of_free(process, &pointer))
		return 0;
	if (pointer % MALLOC_ALIGNMENT || fault->address >= pointer || pointer - fault->address > MALLOC_ALIGNMENT)
		return 0;
	if (memory_probe(process->dump, fault->address) != MEMORY_UNMAPPED ||
	    !is_among_mappings(process->dump, pointer))
		return 0;
	return pointer;
}
