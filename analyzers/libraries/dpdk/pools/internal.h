/* What the files of this folder, and the types of pools, rings and mbufs, share. */
#ifndef ANALYZERS_LIBRARIES_DPDK_POOLS_INTERNAL_H
#define ANALYZERS_LIBRARIES_DPDK_POOLS_INTERNAL_H

#include "analyzers/libraries/dpdk/internal.h"
#include "analyzers/libraries/dpdk/pools/pools.h"
#include "dump/memory.h"

#define MEMPOOL_MODULE "librte_mempool."
#define MBUF_MODULE "librte_mbuf"
#define MEMZONES_FILE "fbarray_memzone"
#define MAX_LCORE_ID 4096
#define MAX_HEAP_BLOCKS ((size_t)1 << 20)
/* A pool names its ring or stack with this before its own name, and so it does its memzones. */
#define POOL_PREFIX "MP_"

/* RTE_MBUF_F_EXTERNAL and RTE_MBUF_F_INDIRECT: the buffer is not the mbuf's own. */
#define MBUF_IS_EXTERNAL (UINT64_C(1) << 61)
#define MBUF_IS_INDIRECT (UINT64_C(1) << 62)
#define MBUF_IS_ATTACHED (MBUF_IS_EXTERNAL | MBUF_IS_INDIRECT)

/* A struct of DPDK's installed headers, which is the same in every build of a release. */
#define DPDK_HEADERS(struct_name, module) DPDK_PRIVATE(.name = (struct_name), .library = (module), .is_stable = true)

/* Called with a run of the pointers that some list holds. */
typedef void pointers_visitor(void *context, const uint64_t *pointers, size_t count);

/* members.c */
/* A member of the object. If it cannot be read the answer is 0, and `inspection->is_partial` says so. */
uint64_t member_or_zero(struct inspection *inspection, const char *member);
/* To read the struct at `address` with the function above. */
struct inspection reader_of(struct process *process, const struct private_type *type, uint64_t address);
/* False if the layout has no such member. */
bool member_offset(const struct layout *layout, const char *member, uint64_t *offset);
/* The member called "name", if that holds printable text and is not empty; or NULL. */
const char *printable_name(const struct inspection *inspection);
/* Visits an array of pointers. False if part of it is not in the core. */
bool visit_pointers(struct process *process, uint64_t address, uint64_t count, pointers_visitor *visit, void *context);
/* Whether all of the range could lie in the process's memory, going by its two ends. */
bool range_is_mapped(const struct dump *dump, uint64_t start, uint64_t size);

/* rings.c */
bool ring_has_signature(struct process *process, uint64_t address);
void ring_check(struct inspection *ring);
/* The memory must have a ring's signature. `room` is the size of its allocation, or 0 if that is not known. */
struct ring *ring_read(struct process *process, uint64_t address, uint64_t room);
/* Visits the entries from the consumers' head or tail to the producers' tail. False if they cannot all be read. */
bool ring_visit(struct process *process, const struct ring *ring, uint32_t from, pointers_visitor *visit,
                void *context);

/* stacks.c: the rte_stack of the "stack" and "lf_stack" drivers. */
struct pool_stack {
	uint64_t address;
	const char *name;
	uint64_t memzone;
	uint64_t capacity;
	uint64_t length;
	bool is_lock_free;
	bool is_locked; /* a thread is changing it */
};

/* False if there is none. */
bool pool_stack_read(struct process *process, uint64_t address, struct pool_stack *out);
bool pool_stack_visit(struct process *process, const struct pool_stack *stack, pointers_visitor *visit, void *context);

/* mempools.c */
bool pool_has_signature(struct process *process, uint64_t address);
void pool_check(struct inspection *inspection);
/* The memory must have a pool's signature. Reads all but where the elements are. */
struct pool *pool_read(struct process *process, uint64_t address);
/* A witness for pools and rings: memory that lacks the signature is none of them. */
bool signature_witness(struct process *process, struct object *object, bool has_signature);

/* chunks.c */
extern const struct private_type *const element_header_layout;

/* Fills in the pool's chunks and what follows them. False if they do not account for its elements. */
bool pool_locate_elements(struct process *process, struct pool *pool);
/* `position` counts from the chunk's first element. */
struct element element_in_chunk(const struct chunk *chunk, uint64_t position);

/* live_memory.c */
struct span {
	uint64_t start;
	uint64_t end;
};

struct spans {
	LIST_MEMBERS(struct span);
};

/*
 * The writable memory of the core, less the mbufs, the lists that the census has read, rte_malloc's free elements and
 * the unused parts of the stacks. Small spans come first, so that one large table does not use up a search's budget.
 */
struct spans memory_to_search(struct process *process);

/* memzones.c */
void memzones_find(struct survey *survey);
/* The name, address and length of a memzone whose descriptor is not in the core, as far as its owner shows them. */
void memzone_describe_by_owner(struct process *process, uint64_t descriptor, struct fields *out);

#endif
