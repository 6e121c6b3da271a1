/* What does not amount to a stall, and still keeps a wait from being called sound. */
#ifndef ANALYZERS_LIBRARIES_WAITING_DOUBTS_H
#define ANALYZERS_LIBRARIES_WAITING_DOUBTS_H

#include "analyzers/process/process.h"

/* The first such thing, in a sentence; or NULL. */
const struct phrase *doubt_about_waits(struct process *process);

#endif
