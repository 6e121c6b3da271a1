/* A pointer chain with meaning: each link's type, its name, and the state of what it points to. */
#ifndef ANALYZERS_MODEL_CHAINS_PATH_H
#define ANALYZERS_MODEL_CHAINS_PATH_H

#include "analyzers/model/calls/calls.h"

struct step {
	const struct link *link;
	const struct phrase *expression; /* "conn", then "->qp" */
	const char *type_name;           /* also of the program's own structs; NULL when unknown */
	const struct type *type;         /* NULL unless it is one of the libraries' */
	const struct layout *layout;
	enum confidence grade;       /* of the type and of the way to it */
	const struct api *api;       /* the call that it is passed to, or NULL */
	const struct api *made_by;   /* the call that returned it, or NULL */
	const struct object *object; /* NULL when the value is lost */
	bool was_live;               /* whatever it is now, it was sound when the next link was read from it */
};

struct path {
	LIST_MEMBERS(struct step); /* from the root */
	const struct step *first_bad;
	bool is_rdma; /* some link is an RDMA object */
};

/* `calls` are those of the chain's thread. With `ends_in_code`, the last link is a function pointer. */
struct path path_from_chain(struct process *process, const struct calls *calls, struct chain chain, bool ends_in_code);
/* The path to a call's argument, and on to its context if that is what is wrong. */
struct path path_to_argument(struct process *process, const struct calls *calls, const struct call *call,
                             unsigned int position);
/* Adds the object that this reference of the last step leads to, if that is bad. The reference may be NULL. */
void path_follow(struct process *process, const struct calls *calls, struct path *path,
                 const struct reference *reference);
/* The whole expression of a step: "conn->qp->context". */
const struct phrase *path_expression(struct arena *arena, const struct path *path, const struct step *step);
/* Whether that is in the program's own names, with no offset and no stand-in such as "pointer". */
bool path_is_named(struct arena *arena, const struct path *path, const struct step *step);

/* Gives a step one of the libraries' types, and that type's layout. It does not examine the object again. */
void step_assign_type(struct process *process, struct step *step, const struct type *type, enum confidence grade);
/* Whether the link's value is a word that free() wrote where it was read from. */
bool link_is_free_mark(struct process *process, const struct link *link);

/* "->qp": the expression of a step that is this member of the one before it. */
const struct phrase *member_expression(struct arena *arena, const char *member);

/* Accepts NULL. */
static inline bool step_is_handle(const struct step *step)
{
	return step && type_is_handle(step->type);
}

#endif
