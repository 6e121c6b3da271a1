/* Why a completion will not come, as the objects show it in one look. rules/stall.c weighs these facts. */
#ifndef ANALYZERS_LIBRARIES_WAITING_OBSTACLES_H
#define ANALYZERS_LIBRARIES_WAITING_OBSTACLES_H

#include "analyzers/libraries/waiting/waiters.h"

enum obstacle_kind {
	OBSTACLE_NONE,
	OBSTACLE_PARENT_GONE,    /* `object` is freed, and `witness` still depends on it */
	OBSTACLE_QUEUE_GONE,     /* `object` is a freed QP or CQ. `witness` is an id that still names it, or NULL */
	OBSTACLE_UNFED,          /* `object` is a channel without a CQ, or a CQ without a QP */
	OBSTACLE_QP_ERROR,       /* `object` is the QP. `witness` is its id, or NULL */
	OBSTACLE_UNPOLLED,       /* `object` is a CQ that holds completions, whose thread sleeps */
	OBSTACLE_NOT_ARMED,      /* `object` is the CQ */
	OBSTACLE_WRONG_CQ,       /* `object` is another CQ, which holds completions */
	OBSTACLE_WORK_ELSEWHERE, /* `object` is a QP whose work completes on the CQ `witness` */
	OBSTACLE_QUEUE_FULL,     /* `object` is a QP whose every slot holds an unsignalled send */
	OBSTACLE_UNSIGNALLED,    /* `object` is the QP */
	OBSTACLE_ID_GONE,        /* `object` is a freed id. `witness` is the live QP that it names, or NULL */
	OBSTACLE_REGION_GONE, /* `object` is a freed MR that the program may still need. `witness` is a connected QP */
	OBSTACLE_KIND_COUNT,
};

struct obstacle {
	enum obstacle_kind kind;
	const struct entry *object;
	const struct entry *witness;
	const struct waiter *waiter; /* NULL if the audit found it, and no thread is tied to it */
	/* No sound program stays in this state. Otherwise it is a fault only if nothing else is going to happen. */
	bool is_abnormal;
};

struct obstacles {
	LIST_MEMBERS(struct obstacle);
};

/* Those of the waiters, then the first few that the audit finds among all objects. Computed once. */
const struct obstacles *obstacles_of(struct process *process);

/* For the files of this folder. */
struct obstacle obstacle_of_waiter(struct process *process, const struct waiter *waiter);
struct obstacle obstacle_of_entry(struct process *process, const struct entry *entry);

#endif
