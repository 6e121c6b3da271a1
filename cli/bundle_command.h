#ifndef CLI_BUNDLE_COMMAND_H
#define CLI_BUNDLE_COMMAND_H

#include "cli/commands.h"

enum exit_status bundle_command(const struct invocation *invocation, struct error *error);

#endif
