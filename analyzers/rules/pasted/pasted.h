/* The report of a pasted backtrace. Text shows no memory, so nothing here is ever CONFIRMED. */
#ifndef ANALYZERS_RULES_PASTED_PASTED_H
#define ANALYZERS_RULES_PASTED_PASTED_H

#include "analyzers/rules/rule.h"
#include "dump/backtrace/backtrace.h"

/*
 * Fills in the report's crash and threads, with a dump and modules that hold only what the text says. The stack that
 * the verdict is about comes first. Of the triage, only arena, options, known_issues, dump and modules are set.
 */
void pasted_describe(struct triage *triage, const struct input *input, const struct backtrace *backtrace);
/* After that: the rest of the report. */
void pasted_judge(struct triage *triage);

/* The rest is private to this folder. */
struct pasted {
	const struct backtrace *backtrace;
	const struct pasted_stack *stack; /* that the verdict is about */
	bool is_certain;                  /* that this is the stack that stopped the process */
};

/* calls.c */
const struct api *pasted_api(struct arena *arena, const struct pasted_frame *frame);
bool pasted_frame_is_rdma(struct arena *arena, const struct pasted_frame *frame);
/* From the faulting frame on. */
bool pasted_stack_is_rdma(struct arena *arena, const struct pasted_stack *stack);
/* The outermost, which is the one that the program made; or NULL. */
const struct api *pasted_call(struct arena *arena, const struct pasted_stack *stack);

/* An argument that is an RDMA object. */
struct pasted_handle {
	const struct pasted_frame *frame;
	const struct pasted_argument *argument;
	const struct object_type *type;
	enum object_state state; /* unchecked, unless its value alone condemns it */
	const char *note;
};

struct pasted_handles {
	LIST_MEMBERS(struct pasted_handle); /* outermost first */
};

/* Of the innermost run of RDMA frames, so not of the calls that led to a callback. */
struct pasted_handles pasted_handles(struct arena *arena, const struct pasted_stack *stack);

/* advice.c: the commands that would give a core. */
void pasted_advise(struct triage *triage, struct finding *verdict);

#endif
