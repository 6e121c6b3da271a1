/* Which RDMA call made a pointer? That gives the type of `mr` in `mr->lkey`, where no call is in sight. */
#ifndef ANALYZERS_MODEL_CHAINS_PRODUCERS_H
#define ANALYZERS_MODEL_CHAINS_PRODUCERS_H

#include "analyzers/model/judge/judge.h"
#include "analyzers/trace/chain.h"

/* From the functions on the stack, looking into the wrappers that they call. NULL when there is none. */
const struct api *producer_of(struct process *process, const struct link *link);
/* From the functions on the stack that store a call's result in a place which now holds `value`; or NULL. */
const struct api *producer_of_stored(struct process *process, struct activation *innermost, uint64_t value);
/*
 * From any function of the module that stores a call's result where the link was loaded from. That is sure for a
 * global. For a member, only the offset is known to be the same. `holder` is the link before it, or NULL.
 */
const struct api *producer_elsewhere(struct process *process, const struct link *holder, const struct link *link,
                                     enum confidence *grade);

#endif
