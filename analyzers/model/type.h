/*
 * One type of object, as data. Types are constants and are compared by address. Each is defined in one file of its
 * library, which holds all that is known about it.
 */
#ifndef ANALYZERS_MODEL_TYPE_H
#define ANALYZERS_MODEL_TYPE_H

#include "analyzers/model/api.h"
#include "analyzers/model/fields.h"

struct candidate;
struct entry;
struct inspection;
struct object;
struct private_type;
struct store;

/* A member that points to another object. A table of these ends with a row that has no member. */
struct reference {
	const char *member;
	const struct type *type;
	bool is_optional;      /* it may be NULL in a sound object */
	bool is_parent;        /* `objects` lists the object under it. Of several, the last that is set counts */
	bool may_dangle;       /* the program may destroy what it points to, and the library never finds out */
	const char *when_null; /* why it is NULL, in a sentence; or NULL */
};

#define REFERENCES(...) ((const struct reference[]){__VA_ARGS__, {0}})
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
/* Walks a table that ends with a row whose `key` is NULL. The table may be NULL too. */
#define EACH_ROW(row, table, key) for (typeof (&*(table))(row) = (table); (row) && (row)->key; (row)++)

/* How well some memory fits a type. */
enum match {
	MATCH_NO,
	MATCH_REMAINS, /* it was one, and is damaged */
	MATCH_FAINT,   /* only a small number speaks for it */
	MATCH_WEAK,    /* all fits, but a struct of the program's could fit too */
	MATCH_STRONG,
};

/*
 * A root is the object that all others of its library point to, and that holds the table of functions which their calls
 * go through: ibv_context. It has a signature, so the others are found from it.
 */
struct root {
	/* Whether the marks that the library leaves in one are there. They stay until its memory is reused. */
	bool (*has_signature)(struct process *process, uint64_t address);
	/* Those that a bounded search finds. Closed ones may be among them. */
	const struct addresses *(*all)(struct process *process);
	uint64_t least_lead; /* it lies at least this far into its allocation */
	/* An object and its member of this type point to the same root, so each vouches for the other's pointer. */
	const struct type *voucher;
	/* Whether this root's objects of the type may lie at the end of a mapping that goes with them. */
	bool (*maps_objects)(struct process *process, uint64_t address, const struct type *type);
	/* Whether some release puts a root, or an object of this type, just so many bytes into its allocation. */
	bool (*is_usual_lead)(struct process *process, const struct type *type, uint64_t lead);

	/* Slots are named as members of the public struct `outer`, whose member `inner` is the root itself. */
	const char *outer;
	const char *inner;
	const char *outer_size;    /* the member of `outer` that has its size in the release that ran */
	const char *private_table; /* the member of `outer` that points to a second table, whose layout is private */
	const char *old_slots;     /* part of the name of those slots that inline calls no longer go through */
	/* The one slot of a known root that holds the function; or NULL. */
	const char *(*slot_of)(struct process *process, uint64_t function);
	/* The slot at this offset of a root's private table; or NULL. */
	const char *(*private_slot_at)(struct process *process, uint64_t address, uint64_t offset);
};

#define MAX_EVENT_KINDS 2

/* One of an object's counters of acknowledged events. */
struct event_kind {
	const char *noun;   /* "completion" */
	const char *member; /* NULL if it is private */
	const char *getter;
	const char *acknowledger;
};

/* Destroying such an object sleeps until all of its events are acknowledged. */
struct event_source {
	const char *destroyer;
	struct event_kind kinds[MAX_EVENT_KINDS]; /* in the order of the kernel's answer */
	const char *advice;                       /* beyond acknowledging each event; or NULL */
};

/* Every member but the name may be left out. */
struct type {
	const char *name;
	const char *extended_name; /* of a public struct that begins with this one: "ibv_cq_ex" */
	const char *variable;      /* what a pointer chain calls one, where that is not the end of its name: "priv" */
	const char *noun;          /* of a descriptor: "umad port" */
	const char *destroyed;     /* "destroyed", "closed", ... */
	const char *creator;       /* the usual call that makes one */
	const struct api *apis;    /* the calls that make it, or are made on it */

	bool is_plain;      /* a struct that the program fills in, not a handle that the library gave it */
	bool is_descriptor; /* a number, with no memory */
	bool is_listed;     /* the store keeps it, and `objects` shows it */
	bool is_vague;      /* other types pass its checks too */
	bool is_owner; /* where it is bad, and so is an object of its own that the code was using, blame that one */
	bool starts_expression; /* the way to it adds nothing, so a short expression starts with its `variable` */

	const struct private_type *private_type; /* NULL if an installed header declares it */
	uint64_t lead;                           /* how far into its allocation a provider may put it */
	const struct reference *references;
	const struct root *root; /* set if it is its library's root */
	const struct event_source *events;

	/* Checks the members other than the references, with the expect_*() functions. */
	void (*check)(struct inspection *inspection);
	/* Tells it from whatever else begins with a pointer to a root. Without this, only a typed pointer finds one. */
	enum match (*match)(const struct candidate *candidate);
	enum match best_match; /* that `match` ever answers */
	/* Whether the memory holds what is left of one, but for its first two words. */
	bool (*fits_remains)(const struct candidate *candidate);
	/* A witness of its own, heard before the usual ones. Returns whether it has settled the object's state. */
	bool (*witness)(struct process *process, struct object *object);

	/* What `objects` shows, in this order. */
	const struct column *columns;
	void (*describe)(struct process *process, const struct store *store, const struct entry *entry,
	                 struct fields *out);
	const char *const *links; /* members that point to objects other than its parent */
	/* The same for one that is freed or damaged, where nothing is shown by default. */
	void (*describe_remains)(struct process *process, const struct entry *entry, struct fields *out);

	/* What the library's functions call an argument of this type, for reading a pasted backtrace. */
	const char *const *argument_names;
	const char *own_argument_name; /* which stands for this type in any of them: "ibqp" */
	bool is_never_optional;        /* no call accepts NULL for one, even as a later argument */
};

/* NULL when none is known, and for a NULL type. */
const struct layout *type_layout(struct process *process, const struct type *type);
/* Reads a scalar member of an object. False if it has none of that name, or the memory is missing. */
bool member_read(struct process *process, const struct type *type, uint64_t address, const char *member,
                 uint64_t *value);
/* Whether the library gave it out. Accepts NULL. */
bool type_is_handle(const struct type *type);
/* The member that leads to what an object was made from and cannot outlive: its context or channel. Accepts NULL. */
const struct reference *type_origin(const struct type *type);
/* NULL if none lies there, or if `type` is NULL. */
const struct reference *type_reference_at(const struct type *type, const struct layout *layout, int64_t offset);
/* The first of the type's calls that opens or ends a batch. NULL if it has no batches, or if `type` is NULL. */
const struct api *type_batch_api(const struct type *type, enum api_batch batch);
/* Whether the object at `address` needs `other`: it is that object, or leads to it through its references. */
bool object_depends_on(struct process *process, const struct type *type, uint64_t address, uint64_t other);

#endif
