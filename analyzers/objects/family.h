/* What is known about one library's objects and calls, as tables. A new object type or call is one row. */
#ifndef ANALYZERS_OBJECTS_FAMILY_H
#define ANALYZERS_OBJECTS_FAMILY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define API_ARGUMENTS 3

struct activation;
struct call;
struct layout;
struct calls;
struct frame;
struct inspection;
struct object;
struct objects;
struct path;
struct private_type;

/* A member that points to another object. */
struct reference {
	const char *member;
	const char *type;
	bool optional;         /* it may be NULL in a sound object */
	const char *when_null; /* why it then is, in a sentence; or NULL */
};

#define REFERENCES(...) ((const struct reference[]){__VA_ARGS__, {0}})
#define REQUIRED(member, type)                                                                                         \
	{                                                                                                              \
		member, type, false, NULL                                                                              \
	}
#define OPTIONAL(member, type)                                                                                         \
	{                                                                                                              \
		member, type, true, NULL                                                                               \
	}

struct object_type {
	const char *name;
	const char *destroyed;              /* "destroyed", "closed", ... */
	const char *creator;                /* the usual call that makes one */
	const struct reference *references; /* ends with an empty row; may be NULL */
	/* Checks the other members; may be NULL. */
	void (*check)(struct inspection *inspection);
	uint64_t lead; /* how far into its allocation a provider may put it */
	bool is_plain; /* a struct that the program fills in, not a handle that the library gave it */
	bool is_vague; /* other types pass its checks too */
	bool is_owner; /* where it is bad, and so is an object of its own that the code was using, that one is blamed */
	const struct private_type *private_type; /* NULL if an installed header declares it */
	/* Takes the place of the general judgement, unless it returns false. May be NULL. */
	bool (*judge)(struct objects *objects, struct object *object);
};

enum api_role {
	API_USES,
	API_CREATES,
	API_DESTROYS,
};

/* What an inline call's other arguments look like. It tells the call from a C++ virtual call through the same offset.
 */
enum api_shape {
	SHAPE_ANY,
	SHAPE_FLAG,
	SHAPE_COUNT_AND_BUFFER,
	SHAPE_TWO_POINTERS,
};

/* Whether two threads may be in a call on one object. */
enum __attribute__((packed)) api_sharing {
	SHARING_FREE,
	SHARING_LOCKED, /* yes, unless the provider's locks are turned off */
	SHARING_NEVER,  /* no: it takes no lock, or belongs inside a batch whose first call took it */
};

struct api {
	const char *name;
	enum api_role role;
	const char *arguments[API_ARGUMENTS]; /* their types; NULL for those of no interest */
	const char *result;
	const char *slot;     /* the member of verbs_context that leads to the provider, if any */
	const char *own_slot; /* or the member of the extended handle that does: "ibv_cq_ex.start_poll" */
	const char *awaits;   /* what it is waiting for when it blocks on a descriptor */
	enum api_shape shape;
	bool takes_port; /* its first argument is a umad port, which is a descriptor and no object */
	enum api_sharing sharing;
	const char *owner_type; /* of call.owner. A destroy call with no argument destroys every such owner */
};

struct family {
	const struct object_type *types; /* the most distinctive first */
	size_t type_count;
	const struct api *apis;
	size_t api_count;
	const char *const *modules; /* how its libraries' names start; NULL-terminated */

	/* For what tables cannot say. Each may be NULL. */
	bool (*frame_may_call)(struct objects *objects, const struct frame *frame); /* cheap, and errs towards yes */
	bool (*call_at)(struct objects *objects, struct activation *activation, struct call *out);
	/* May change the types and the objects of the steps, before the first bad one is picked. */
	void (*refine_path)(struct objects *objects, const struct calls *calls, struct path *path);
	const char *(*name_function)(struct objects *objects, uint64_t entry); /* one with no symbol */
};

extern const struct family verbs_family;
extern const struct family cm_family;
extern const struct family umad_family;
extern const struct family mlx5_family;
extern const struct family dpdk_family;

/* NULL-terminated. */
extern const struct family *const families[];

/* "uses", "creates" or "destroys". */
const char *api_role_word(enum api_role role);

/* Both accept NULL. Symbol names may carry a static build's prefix and version suffix. */
const struct object_type *object_type_named(const char *name);
const struct api *api_named(const char *symbol);
/* The member that leads to what an object was made from and cannot outlive: its context or channel. May be NULL. */
const struct reference *object_type_parent(const struct object_type *type);
/* NULL if none lies there, or if `type` is NULL. */
const struct reference *object_type_reference_at(const struct object_type *type, const struct layout *layout,
                                                 int64_t offset);

#endif
