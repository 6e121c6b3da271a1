/* What is left of a pool that was freed. rte_free() clears memory, so that is only the pointers to it. */
#ifndef ANALYZERS_LIBRARIES_DPDK_POOLS_REMAINS_H
#define ANALYZERS_LIBRARIES_DPDK_POOLS_REMAINS_H

#include "analyzers/libraries/dpdk/pools/pools.h"

/* A pool whose elements rte_mempool_free() has given up, but not yet its struct and its ring; or NULL. */
const struct pool *pool_being_freed(struct process *process);
/* A pointer into memory that EAL has freed, among the registers of the frame that faulted. */
bool find_freed_memory_in_registers(struct process *process, uint64_t *pointer);
/* One among the program's own variables, other than `except`. False if they have none, or several that differ. */
bool find_variable_to_freed_memory(struct process *process, uint64_t except, uint64_t *variable, uint64_t *pointer);

#endif
