/* Gives the links of a chain their types and names. Private to path.c. */
#ifndef ANALYZERS_OBJECTS_PATHS_TYPING_H
#define ANALYZERS_OBJECTS_PATHS_TYPING_H

#include "analyzers/objects/paths/path.h"

/* Fills in all of `step` but its object. `parent` is the step before it, or NULL. */
void step_deduce(struct objects *objects, const struct calls *calls, const struct step *parent, struct step *step);

#endif
