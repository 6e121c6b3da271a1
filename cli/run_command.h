#ifndef CLI_RUN_COMMAND_H
#define CLI_RUN_COMMAND_H

#include "cli/commands.h"

/* Returns the command's own status, which may be EXIT_UNUSABLE without any error. */
enum exit_status run_command(const struct invocation *invocation, struct error *error);

#endif
