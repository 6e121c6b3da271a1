/* What a function looked at when it last chose the way to where it now is: the `if` before a call to abort(). */
#ifndef ANALYZERS_TRACE_GUARDS_H
#define ANALYZERS_TRACE_GUARDS_H

#include "analyzers/trace/activation.h"

enum read_role {
	READ_DECIDES,       /* for the branch that led here, whose other way could have ended well or never */
	READ_PICKS_A_DEATH, /* for a later branch, whose other way fails too */
	READ_PREPARES,      /* just before the pc, as for the arguments of a call */
};

struct guard_read {
	struct activation *activation; /* that read it: a caller, if the value came as an argument */
	struct term address;
	uint8_t size;
	enum read_role role;
};

struct guards {
	LIST_MEMBERS(struct guard_read);
	LIST(const struct site *)
	tested;                             /* calls whose result a deciding branch tested */
	LIST(const struct site *) followed; /* calls made between the decision and the pc */
	bool is_unconditional;              /* the function had no way to return */
};

/* The activation must have a function. */
struct guards guards_of(struct activation *activation);

#endif
