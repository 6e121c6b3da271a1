/*
 * Every RDMA object in the dump, whatever its state, as a tree. Where the inventory gives the rules a bounded list of
 * live handles, this reads all of memory and leaves nothing out. It lives in the dump's arena. docs/exploring.md has
 * the methods.
 */
#ifndef ANALYZERS_OBJECTS_CATALOG_CATALOG_H
#define ANALYZERS_OBJECTS_CATALOG_CATALOG_H

#include "analyzers/objects/objects.h"
#include "symbols/unwind/unwind.h"

enum entry_state {
	ENTRY_LIVE,
	ENTRY_FREED,
	ENTRY_DAMAGED,
	ENTRY_UNKNOWN,
	ENTRY_STATE_COUNT,
};

/* By enum entry_state, then NULL. */
extern const char *const entry_states[];
/* Every type that an entry can have, parents first, then NULL. */
extern const char *const entry_types[];

enum fact_kind {
	FACT_UNKNOWN,
	FACT_NUMBER,
	FACT_HEX, /* an address, a key or a wr_id */
	FACT_TEXT,
	FACT_FLAG,
	FACT_GROUP,
	FACT_LIST, /* of groups, which have no keys */
};

/* Facts are linked, since a leak may have a hundred thousand short lists of them. */
struct facts {
	struct fact *first;
	struct fact *last;
};

struct fact {
	const char *key; /* part of the JSON contract */
	struct fact *next;
	enum fact_kind kind;
	union {
		uint64_t number;
		const char *text;
		struct facts members;
	};
};

/* A thread that has the object's address in a register or on its stack. */
struct hold {
	int tid;
	const char *call; /* the RDMA call that it is making on the object, or NULL */
};

struct entries {
	LIST_MEMBERS(struct entry *);
};

struct entry {
	const char *type; /* one of entry_types */
	uint64_t address; /* 0 for a umad port, which is only a descriptor */
	enum entry_state state;
	enum confidence grade; /* of the type and the state */
	const char *note;      /* why it is not live; or NULL */
	int freed_by;
	struct entry *parent;
	struct entries children; /* in the order of the catalog */
	struct entries outlived; /* freed objects that it still depends on */
	LIST(struct hold) holds;
	struct facts facts;

	/* Private to this folder. */
	struct entry *context;
	struct entry *alias; /* another type at the same address */
	uint64_t block_start;
	uint64_t block_size; /* 0 when unknown */
	size_t rank;         /* of the type in entry_types */
};

struct catalog {
	struct entries entries; /* by type, then by address */
	size_t unidentified;    /* blocks that begin with a pointer to a context, and are of no known type */
};

struct known_objects {
	LIST_MEMBERS(const struct object *);
};

struct catalog_request {
	struct unwinder *unwinder;
	struct known_objects known; /* what a fault led to: a freed or damaged object may have no other trace */
	/* Only types and states, and only if that costs little. */
	bool is_brief;
	void (*progress)(uint64_t bytes_done, uint64_t bytes); /* may be NULL */
};

/* NULL only when a brief one would cost too much. */
const struct catalog *catalog_make(struct objects *objects, const struct catalog_request *request);

/* NULL when there is none. */
const struct fact *fact_named(const struct facts *facts, const char *key);

#endif
