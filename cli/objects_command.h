#ifndef CLI_OBJECTS_COMMAND_H
#define CLI_OBJECTS_COMMAND_H

#include "cli/commands.h"

enum exit_status objects_command(const struct invocation *invocation, struct error *error);

#endif
