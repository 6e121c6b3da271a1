/* librdmacm has no ops table. In a stripped static program, the command that a function sends the kernel names it. */
#ifndef ANALYZERS_OBJECTS_PATHS_CM_COMMANDS_H
#define ANALYZERS_OBJECTS_PATHS_CM_COMMANDS_H

#include "analyzers/objects/objects.h"

/* The librdmacm call that the nameless function at `entry` implements, or NULL. */
const struct api *api_of_cm_function(struct objects *objects, uint64_t entry);

#endif
