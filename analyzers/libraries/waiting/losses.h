/* MRs and ids that were destroyed under a connection. No live object points to them, so the store lacks them. */
#ifndef ANALYZERS_LIBRARIES_WAITING_LOSSES_H
#define ANALYZERS_LIBRARIES_WAITING_LOSSES_H

#include "analyzers/libraries/waiting/obstacles.h"

/* For a usable QP. Each has no kind unless the QP is connected, and a pointer or the history shows what it lost. */
struct obstacle obstacle_of_lost_id(struct process *process, const struct qp_work *work);
struct obstacle obstacle_of_lost_region(struct process *process, const struct qp_work *work);
/* For a thread that waits for a connection event. */
struct obstacle obstacle_of_last_id(struct process *process);

bool any_is_usable(struct process *process, const struct type *type);
/* Why it cannot be ruled out that a connection has lost an MR or its id, in a sentence; or NULL. */
const struct phrase *doubt_about_losses(struct process *process);

#endif
