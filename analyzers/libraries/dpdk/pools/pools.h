/*
 * DPDK's mempools and rings. A mempool is an allocator inside an allocation: its elements lie in chunks of hugepages,
 * and a free one is listed in the pool's ring or stack, or in an lcore's cache. docs/mbufs.md has the methods.
 *
 * There are three depths, and each is computed on first use. pools_of() reads the pools' own structs. census_of() reads
 * the lists, and so knows where each element is. audit_of() reads every element.
 */
#ifndef ANALYZERS_LIBRARIES_DPDK_POOLS_POOLS_H
#define ANALYZERS_LIBRARIES_DPDK_POOLS_POOLS_H

#include "analyzers/libraries/dpdk/dpdk.h"

#define NO_LCORE (-1)

enum ring_end {
	RING_PRODUCER,
	RING_CONSUMER,
	RING_END_COUNT,
};

/* The slots from `tail` up to `head` are reserved by threads that are in the middle of a call. */
struct ring_position {
	uint32_t head;
	uint32_t tail;
	bool is_single; /* only one thread at a time may use this end */
};

struct ring {
	uint64_t address;
	const char *name;
	uint64_t memzone;
	uint64_t size; /* in slots */
	uint64_t capacity;
	struct ring_position ends[RING_END_COUNT];
	bool is_damaged;
	bool holds_pointers;     /* its slots have the size of one */
	const struct pool *pool; /* whose free elements it lists, or NULL */
};

enum pool_driver {
	POOL_DRIVER_UNKNOWN,
	POOL_DRIVER_RING,
	POOL_DRIVER_STACK,
};

struct pool_cache {
	uint64_t address;
	uint64_t end;
	uint64_t slots; /* where its array is */
	uint64_t length;
	bool was_used;
};

/* A run of memory that a pool's elements were cut from. */
struct chunk {
	uint64_t start;
	uint64_t end;
	const struct pool *pool;
	uint64_t memzone;     /* 0 for memory that the program supplied */
	uint64_t first_index; /* of its elements, in the pool */
	uint64_t count;
};

struct pool {
	uint64_t address;
	const char *name;
	uint64_t memzone;
	uint64_t size; /* in elements */
	uint64_t element_size;
	uint64_t header_size;
	uint64_t stride; /* header, element and trailer */
	uint64_t ops_index;
	bool is_damaged; /* nothing below is known then */

	LIST(struct pool_cache) caches; /* by lcore */
	uint64_t caches_end;
	uint64_t cached;

	enum pool_driver driver;
	uint64_t driver_data;
	bool is_counted; /* `stored` is known */
	uint64_t stored; /* free elements that the driver has */

	LIST(struct chunk) chunks; /* empty if the elements could not be located */
	uint64_t page_size;        /* no element crosses a multiple of this; 0 if they may lie anywhere */
	uint64_t header_distance;  /* from an element's rte_mempool_objhdr to the element */
	uint64_t first_number;     /* see `struct element` */
	bool holds_mbufs;
};

struct pools {
	LIST_MEMBERS(struct pool *);
	LIST(struct ring *) rings;
	LIST(struct chunk) chunks; /* of all pools, by address */
	uint64_t element_count;    /* in those chunks */
	struct gaps gaps;          /* what may be lacking: see pools_admit_gaps() */
};

struct element {
	const struct pool *pool;
	const struct chunk *chunk;
	uint64_t address;
	uint64_t index;  /* in its pool */
	uint64_t number; /* among the elements of all pools */
};

/* Never NULL, but empty without DPDK or its hugepages. */
const struct pools *pools_of(struct process *process);
/* Adds their gaps to the dump's. For a caller whose answer rests on having seen all pools. */
void pools_admit_gaps(struct process *process);
/* Both return NULL when there is none. */
const struct pool *pool_at(struct process *process, uint64_t address);
const struct ring *ring_at(struct process *process, uint64_t address);
/* What rte_mempool_avail_count() would return. The pool must be counted. */
uint64_t pool_free_count(const struct pool *pool);
/* What rte_ring_count() would return. */
uint64_t ring_fill(const struct ring *ring);

/* The element that starts at the address. */
bool element_at(const struct pools *pools, uint64_t address, struct element *out);
/* The element that holds the address, if only in its header or its trailer. */
bool element_around(const struct pools *pools, uint64_t address, struct element *out);
/* The element that ends where this one's header begins. */
bool element_before(const struct element *element, struct element *out);
/* rte_mbuf_type, or NULL for an element of the program's own making. */
const struct type *element_type(const struct element *element);

/* The rte_lcore_id() of a thread; NO_LCORE if it has none, or if that cannot be found. */
int lcore_of_thread(struct process *process, const struct thread *thread);
bool lcore_ids_are_known(struct process *process);

struct lcore_threads {
	LIST_MEMBERS(const struct thread *);
};

/* The threads that have this id. */
struct lcore_threads threads_of_lcore(struct process *process, int lcore);

/* A queue of a port that is set up, and whose driver has a row. */
struct port_queue {
	const struct dpdk_port *port;
	const struct driver *driver;
	enum direction direction;
	int number;
	uint64_t address;
};

struct port_queues {
	LIST_MEMBERS(struct port_queue);
	bool is_complete; /* no port has queues that cannot be read */
};

const struct port_queues *port_queues_of(struct process *process);

/* The names of the mempool drivers that this process has, by `ops_index`. */
struct ops_table {
	uint64_t address;
	struct strings names;
};

/* NULL if it cannot be found. */
const struct ops_table *ops_table_of(struct process *process);

/* Whether it is rte_mbuf, rte_mempool or rte_ring. Accepts NULL. */
bool type_is_of_data_path(const struct type *type);

/* What `explain` shows of the element around an address. Empty if there is none. */
struct fields element_fields(struct process *process, uint64_t address);

/* 'the rte_mempool "name" at 0x1003c0000' */
struct datum as_pool(struct arena *arena, const struct pool *pool);
/* "rte_mbuf" or "element". */
struct datum as_element_noun(const struct element *element);

#endif
