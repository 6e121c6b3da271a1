/* A death inside malloc or free, which several rules look into. */
#ifndef ANALYZERS_RULES_ALLOCATOR_CALLS_H
#define ANALYZERS_RULES_ALLOCATOR_CALLS_H

#include "analyzers/rules/writing.h"

/* The running call of the allocator that the faulting thread is in, or NULL. */
struct activation *allocator_call(struct process *process);
/* The damage in the heap, if the thread died in the allocator or by its complaint. Otherwise NULL. Computed once. */
const struct heap_damage *damage_behind_death(struct process *process);
/* The pointer that the program gave to free() or to operator delete, if glibc has refused it. */
bool refused_pointer(struct process *process, uint64_t *out);
/* The pointer on whose header free() faulted, if malloc may once have mapped a block there; or 0. */
uint64_t unmapped_pointer_given_to_free(struct process *process);

#endif
