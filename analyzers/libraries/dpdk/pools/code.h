/*
 * What machine code does with mbufs, pools and rings. Their functions are inline, so stripped code shows them only in
 * the offsets and the sizes of what it reads and writes.
 */
#ifndef ANALYZERS_LIBRARIES_DPDK_POOLS_CODE_H
#define ANALYZERS_LIBRARIES_DPDK_POOLS_CODE_H

#include "analyzers/libraries/dpdk/pools/pools.h"

/* The type whose members the code reaches through the link's value; or NULL. */
const struct type *type_by_members_used(struct process *process, const struct link *link);
/* Whether the function takes from a pool or puts into one, itself or through small helpers. Accepts NULL. */
bool function_uses_pools(struct process *process, const struct function *function);
/* The pool that one of the innermost functions is passing to its driver. False if none is, or if it is lost. */
bool pool_given_to_driver(struct process *process, struct activation *innermost, uint64_t *pool);
/* Whether the access reads or writes one of an mbuf's members, if that lies at address 0. */
bool is_mbuf_member(struct process *process, uint64_t offset, const struct access *access);
/* Whether the instruction may read an mbuf's `pool`, as inline code does that frees it. */
bool reads_pool_member(struct process *process, const struct instruction *instruction);
/* What rte_eth_rx_burst() has given the thread, if that has run no code since which could free any. Else empty. */
struct addresses mbufs_just_received(struct process *process, const struct stack *stack, size_t frame);
/* What the thread has given to rte_eth_tx_burst(), if the driver has run no code so far which could free any. */
struct addresses mbufs_being_sent(struct process *process, const struct stack *stack, size_t frame);

/* A thread whose code goes on to enqueue on a ring, or to dequeue from it. */
struct ring_user {
	const struct stack *stack;
	const struct ring *ring;
	enum ring_end end;
	bool is_inside;  /* it has moved the head, and has yet to move the tail */
	bool takes_lock; /* its function does */
};

struct ring_users {
	LIST_MEMBERS(struct ring_user);
};

/* Those at ends that only one thread at a time may use. A thread is listed once for each end. */
struct ring_users single_end_users(struct process *process);

#endif
