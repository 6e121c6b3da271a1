/* A thread between the calls of an ibv_wr_* or ibv_start_poll batch has no RDMA frame, yet has the queue to itself. */
#ifndef ANALYZERS_OBJECTS_BATCHES_H
#define ANALYZERS_OBJECTS_BATCHES_H

#include "analyzers/objects/calls.h"

/* The call inside a batch that the thread will make next without opening one first; NULL if there is none. */
const struct call *batch_next_call(struct objects *objects, const struct stack *stack);

#endif
