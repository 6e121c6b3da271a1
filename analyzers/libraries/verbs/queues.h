/* What `objects` shows of queues. Each is a type's `describe`, and asks the provider. */
#ifndef ANALYZERS_LIBRARIES_VERBS_QUEUES_H
#define ANALYZERS_LIBRARIES_VERBS_QUEUES_H

#include "analyzers/model/store/store.h"

void describe_work_queues(struct process *process, const struct store *store, const struct entry *qp,
                          struct fields *out);
void describe_shared_queue(struct process *process, const struct store *store, const struct entry *srq,
                           struct fields *out);
void describe_completion_queue(struct process *process, const struct store *store, const struct entry *cq,
                               struct fields *out);
/* A CQ or a send queue that the program has made with its provider's own calls. */
void describe_own_queue(struct process *process, const struct store *store, const struct entry *queue,
                        struct fields *out);
/* Whether the entry is such a CQ. */
bool entry_is_own_cq(struct process *process, const struct entry *entry);

struct queue_state;

/* The index that the adapter writes next. False if the count had to stop at an entry that hides those after it. */
bool cq_producer(struct process *process, const struct entry *cq, const struct queue_state *state, uint64_t *index);

#endif
