/* What generated programs are written with. The inline parts are compiled with each program's own flags. */
#ifndef BENCH_GENERATOR_RUNTIME_H
#define BENCH_GENERATOR_RUNTIME_H

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fixtures/verbs/endpoint.h"

#ifdef __cplusplus
extern "C" {
#endif

extern char payload[256];
extern int rounds; /* 1, which the compiler cannot know */

/* Records the truth. */
void expect(const char *class_name, const char *type, const void *address);
/* Returns the pointer, and hides its value from the compiler. */
void *launder(void *pointer);
void note(const char *what, long value);
/* Allocates, fills and frees blocks of many sizes. */
void churn(unsigned int steps);

void start_bystanders(unsigned int count);
/* Returns when `run` has. The thread then exits, or stays idle. */
void run_on_thread(void *(*run)(void *), void *argument, int stays);
/* Another thread calls exit(), whose handler runs `run` and then lingers. */
void run_during_exit(void *(*run)(void *), void *argument);
void lock_in_both_orders(void);
void *recurse(void *argument);

void make_neighbour(size_t size);
bool follows_neighbour(const void *object);
/* Writes from the neighbour on, to `reach` bytes into the object: text, a pattern, or counters. */
void overflow_into(void *object, size_t reach, int filling);

struct ibv_ah_attr *route(void);
struct ibv_srq *make_srq(struct ibv_pd *pd);
struct rdma_cm_id *make_id(struct rdma_event_channel *channel);
#define make_qp create_qp

#ifdef __cplusplus
}
#endif

#define LOCALS                                                                                                         \
	struct ibv_wc completions[4];                                                                                  \
	struct ibv_port_attr port;                                                                                     \
	struct ibv_device_attr device;                                                                                 \
	struct ibv_srq_attr shared;                                                                                    \
	struct rdma_cm_event *event;                                                                                   \
	union ibv_gid gid

static inline struct ibv_sge piece_of(const struct ibv_mr *mr)
{
	struct ibv_sge piece = {(uintptr_t)payload, 64, mr->lkey};

	return piece;
}

static inline int post_receive(struct ibv_qp *qp, const struct ibv_mr *mr)
{
	struct ibv_sge piece = piece_of(mr);
	struct ibv_recv_wr request = {1, NULL, &piece, 1};
	struct ibv_recv_wr *rejected;

	return ibv_post_recv(qp, &request, &rejected);
}

static inline int post_shared(struct ibv_srq *srq, const struct ibv_mr *mr)
{
	struct ibv_sge piece = piece_of(mr);
	struct ibv_recv_wr request = {1, NULL, &piece, 1};
	struct ibv_recv_wr *rejected;

	return ibv_post_srq_recv(srq, &request, &rejected);
}

static inline int post_datagram(struct ibv_qp *qp, const struct ibv_mr *mr, struct ibv_ah *ah)
{
	struct ibv_sge piece = piece_of(mr);
	struct ibv_send_wr request;
	struct ibv_send_wr *rejected;

	memset(&request, 0, sizeof(request));
	request.sg_list = &piece;
	request.num_sge = 1;
	request.opcode = IBV_WR_SEND;
	request.wr.ud.ah = ah;
	return ibv_post_send(qp, &request, &rejected);
}

static inline int move_to_error(struct ibv_qp *qp)
{
	struct ibv_qp_attr attributes;

	memset(&attributes, 0, sizeof(attributes));
	attributes.qp_state = IBV_QPS_ERR;
	return ibv_modify_qp(qp, &attributes, IBV_QP_STATE);
}

#endif
