/* The pointer chain behind a value: each link was loaded through the one before it. No types are known here. */
#ifndef ANALYZERS_TRACE_CHAIN_H
#define ANALYZERS_TRACE_CHAIN_H

#include "analyzers/trace/activation.h"

enum origin {
	ORIGIN_UNKNOWN,
	ORIGIN_MEMBER,       /* loaded from `offset` past the previous link */
	ORIGIN_INTERIOR,     /* the previous link plus `offset`, with no load */
	ORIGIN_GLOBAL,       /* loaded from a fixed address */
	ORIGIN_STACK,        /* loaded from a local variable */
	ORIGIN_THREAD_LOCAL, /* loaded from a thread's variable */
	ORIGIN_CONSTANT,     /* a number in the code, such as a global's address */
	ORIGIN_LOCAL,        /* a local variable's address */
	ORIGIN_RESULT,       /* returned by the call at `site` */
};

/* A place where the code had the link's value in hand. */
struct sighting {
	struct activation *activation;
	struct term term;
};

struct link {
	enum origin origin;
	bool has_value;
	bool has_address;
	uint64_t value;
	uint64_t address; /* where it was loaded from */
	int64_t offset;
	bool indexed; /* `offset` includes an array index, or lacks one that is not known */
	bool changed; /* `address` holds something else by now */
	bool assumed; /* this link, or one between it and the end, rests on an assumption */
	const struct site *site;
	LIST(struct sighting) sightings; /* innermost first */
};

struct chain {
	LIST_MEMBERS(struct link); /* from the root to the value that was asked about */
	int64_t offset;            /* the term that was asked about is the last link plus this */
};

/* The chain that ends in the pointer which `term` is an offset from. It has at least one link. */
struct chain chain_behind(struct activation *activation, struct term term);
/* The same, but the chain ends in the very value of `term`. */
struct chain chain_ending_in(struct activation *activation, struct term term);

#endif
