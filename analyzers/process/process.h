/*
 * One dead or stopped process: its dump, and the readers of the layers below. It holds no finding. Everything that the
 * analyzers learn is a query that takes the process, is computed on first use, and is cached by the file that answers
 * it.
 */
#ifndef ANALYZERS_PROCESS_PROCESS_H
#define ANALYZERS_PROCESS_PROCESS_H

#include "analyzers/heap/heap.h"
#include "analyzers/trace/fault.h"
#include "base/confidence.h"
#include "base/map.h"
#include "base/phrase.h"
#include "symbols/layouts/layouts.h"
#include "symbols/unwind/unwind.h"

#define WORD ((uint64_t)sizeof(uint64_t))
/* A function that calls no other may keep its variables this far below the stack pointer. */
#define RED_ZONE 128
#define MALLOC_ALIGNMENT 16

struct addresses {
	LIST_MEMBERS(uint64_t);
};

struct process {
	struct arena *arena;
	const struct dump *dump;
	struct modules *modules;
	struct layouts *layouts;
	struct heap *heap;
	struct unwinder *unwinder;
	struct code code;
	struct fault fault;
	struct map caches; /* see PROCESS_CACHE */
};

struct process *process_create(struct modules *modules, struct layouts *layouts, enum unwind_engine engine);

/*
 * A zeroed `type` that lasts as long as the process. Each place where the macro is written has its own, so a file
 * writes it once, in the function that guards its cache.
 */
#define PROCESS_CACHE(process, type)                                                                                   \
	({                                                                                                             \
		static char key_;                                                                                      \
		(type *)process_cache(process, &key_, sizeof(type));                                                   \
	})

void *process_cache(struct process *process, const void *key, size_t size) __attribute__((returns_nonnull));

static inline const struct stack *stack_of(struct process *process, const struct thread *thread)
{
	return unwind_thread(process->unwinder, thread);
}

/* Whether this is the stack of the thread that faulted or aborted. */
static inline bool stack_has_faulted(const struct process *process, const struct stack *stack)
{
	return stack == process->fault.stack && fault_is_own(&process->fault);
}

/* The shared C library; NULL in a static program. */
struct module *process_libc(struct process *process);

/* Aligned, and in memory that the process could write. */
bool is_data_pointer(const struct dump *dump, uint64_t value);
/* Whether the heap has so few blocks that walking all of them costs little. */
bool heap_is_small(struct process *process);
#define SMALL_HEAP_BLOCKS 20000
/* Whether the text is among the constants of the module's file. Accepts NULL. */
bool module_mentions(struct module *module, const char *text);
/* What follows the text there, at the first place where that starts with a digit; or NULL. */
const char *module_version_after(struct arena *arena, struct module *module, const char *text);

#endif
