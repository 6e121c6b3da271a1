#ifndef CLI_DOCTOR_COMMAND_H
#define CLI_DOCTOR_COMMAND_H

#include "cli/commands.h"

enum exit_status doctor_command(const struct invocation *invocation, struct error *error);

#endif
