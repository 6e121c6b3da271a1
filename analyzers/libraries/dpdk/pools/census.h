/*
 * Where every element of every pool is, from the lists that can hold one. It reads those lists, and no element but one
 * that stands in two of them.
 */
#ifndef ANALYZERS_LIBRARIES_DPDK_POOLS_CENSUS_H
#define ANALYZERS_LIBRARIES_DPDK_POOLS_CENSUS_H

#include "analyzers/libraries/dpdk/pools/pools.h"

enum holder_kind {
	HOLDER_PROGRAM, /* no list has it. A driver that has no row counts as the program */
	HOLDER_POOL,    /* the pool's own ring or stack */
	HOLDER_CACHE,
	HOLDER_RING,
	HOLDER_RX_QUEUE,
	HOLDER_TX_QUEUE,
	HOLDER_KIND_COUNT,
};

struct holder {
	enum holder_kind kind;
	const struct pool *pool;        /* for HOLDER_POOL and HOLDER_CACHE */
	int lcore;                      /* for HOLDER_CACHE */
	const struct ring *ring;        /* for HOLDER_RING */
	const struct port_queue *queue; /* for the queues */
	bool is_in_motion;              /* a thread may be changing the list, so an entry may be stale */
};

/* An element that stands in two places, or twice in one. If only one of them is a free list, that is the first. */
struct repeat {
	struct element element;
	const struct holder *first;
	const struct holder *second;
};

/* An entry of a pool's own lists that is none of its elements. */
struct stranger {
	uint64_t value;
	const struct holder *holder;
};

struct holding {
	const struct holder *holder;
	uint64_t count;
};

/* Of each kind of fault, it has the count and the first. */
struct pool_census {
	bool is_known; /* all of the pool's own lists were read */
	LIST(struct holding) holdings;
	uint64_t counts[HOLDER_KIND_COUNT];
	uint64_t repeat_count;
	struct repeat repeat;
	uint64_t stranger_count;
	struct stranger stranger;
	uint64_t doubtful_count; /* repeats that a thread in motion may account for */
};

/* Never NULL. The first call takes the census of all pools. */
const struct pool_census *census_of(struct process *process, const struct pool *pool);
/* NULL if the census of its pool is not known. One that is free and stands elsewhere too counts as free. */
const struct holder *holder_of(struct process *process, const struct element *element);
/* Whether no port has queues whose mbufs count as the program's. */
bool census_has_all_queues(struct process *process);

/*
 * A free mbuf of the pool that a running thread has in an array, between two of the program's. The thread may just have
 * dropped it, or may be about to use it.
 */
bool find_free_mbuf_in_burst(struct process *process, const struct pool *pool, uint64_t *mbuf);

/* "the cache of lcore 2", "Tx queue 0 of port 1", "the program", ... */
struct datum as_holder(struct arena *arena, const struct holder *holder);
/* "pool", "cache", "ring", "rx-queue", "tx-queue" or "program": one word of the JSON contract. Accepts NULL. */
const char *holder_word(const struct holder *holder);

/* Accepts NULL. */
static inline bool holder_is_free_list(const struct holder *holder)
{
	return holder && (holder->kind == HOLDER_POOL || holder->kind == HOLDER_CACHE);
}

/* What points to those elements of a pool that no list has. */
struct keepers {
	bool is_complete;      /* a longer search would make no difference */
	uint64_t unreferenced; /* nothing does but other such mbufs: they have leaked */
	uint64_t array;        /* where the longest run of pointers to them begins */
	uint64_t array_count;
};

/* Searches memory until all are found, up to a bound. The census of the pool must be known. */
struct keepers keepers_of(struct process *process, const struct pool *pool);
/* How many mbufs of the pool have leaked. 0 if they are few; or, with a gap, if that cannot be told. */
uint64_t leaked_mbufs(struct process *process, const struct pool *pool);

#endif
