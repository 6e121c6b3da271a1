#ifndef CLI_COLLECT_COMMAND_H
#define CLI_COLLECT_COMMAND_H

#include "cli/commands.h"

enum exit_status collect_command(const struct invocation *invocation, struct error *error);

#endif
