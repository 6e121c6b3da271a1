/* Compiled for its debug info alone, with unused types kept. generate.c reads the public layouts from the object. */
#include <infiniband/mlx5dv.h>
#include <infiniband/umad.h>
#include <infiniband/verbs.h>
#include <poll.h>
#include <pthread.h>
#include <rdma/rdma_cma.h>
#include <sys/epoll.h>

/* A compiler may emit nothing at all for a unit that defines nothing. */
int probe_anchor;
