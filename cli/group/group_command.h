/* `group`: many cores, bundles and stored reports, by cause. */
#ifndef CLI_GROUP_GROUP_COMMAND_H
#define CLI_GROUP_GROUP_COMMAND_H

#include "cli/commands.h"

enum exit_status group_command(const struct invocation *invocation, struct error *error);

#endif
