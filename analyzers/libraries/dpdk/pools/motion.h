/*
 * Which threads were stopped in the middle of something. The data path takes no locks, and passes through states that
 * would be faults if they lasted: while a cache is flushed, its elements stand in the ring too. A thread can only be
 * changing what it has a pointer to, so whatever no running thread has in hand is at rest.
 */
#ifndef ANALYZERS_LIBRARIES_DPDK_POOLS_MOTION_H
#define ANALYZERS_LIBRARIES_DPDK_POOLS_MOTION_H

#include "analyzers/libraries/dpdk/pools/pools.h"

/* A thread that was in no system call. */
struct runner {
	const struct stack *stack;
	size_t frame;                 /* that was running, under any signal handlers */
	bool has_faulted;             /* in that frame */
	struct addresses hand;        /* see words_in_hand() */
	struct addresses stack_words; /* those of its hand that are on its stack, in their order there */
};

struct runners {
	LIST_MEMBERS(struct runner);
};

const struct runners *runners_of(struct process *process);
/* The registers and the stack of a few frames from this one outwards, in ascending order. Some are stale. */
struct addresses words_in_hand(struct process *process, const struct stack *stack, size_t frame);
bool hand_has(const struct addresses *hand, uint64_t pointer);
/* Whether it has a pointer into [start, end). */
bool hand_reaches(const struct addresses *hand, uint64_t start, uint64_t end);
/* Whether that of any runner does. */
bool is_in_motion(struct process *process, uint64_t start, uint64_t end);

/* Whether some runner may be changing the list, so that it may have stale entries. */
bool cache_is_in_motion(struct process *process, const struct pool *pool, int lcore);
bool queue_is_in_motion(struct process *process, const struct port_queue *queue);
/* The position of the first entry that is still the ring's, and that no consumer can have freed or passed on. */
uint32_t ring_first_held(struct process *process, const struct ring *ring);
/*
 * The entries of a cache in motion that lie between the stale ones at its ends. `repeated` has the elements that stand
 * twice. All elements that no list has must be in the runners' hands.
 */
struct addresses cache_settled_entries(struct process *process, const struct pool_cache *cache,
                                       const struct map *repeated);

/* Other processes are not stopped while a core is written, so they may change a pool between two of its pages. */
enum company {
	COMPANY_NONE,
	COMPANY_UNKNOWN, /* they could attach to it */
	COMPANY_SEEN,
};

enum company pool_company(struct process *process, const struct pool *pool);
/* The highest grade for a finding that rests on two places in the pool's memory. */
enum confidence company_grade(enum company company);

#endif
