/* Completion scripts, from the table in commands.c. completions/ holds their output for packagers. */
#ifndef CLI_COMPLETIONS_H
#define CLI_COMPLETIONS_H

#include "cli/commands.h"

extern const char *const completion_shells[];

enum exit_status completions_command(const struct invocation *invocation, struct error *error);

#endif
