/* The manual page, as roff, from the table in commands.c. */
#ifndef CLI_MANUAL_H
#define CLI_MANUAL_H

#include "cli/commands.h"

enum exit_status manual_command(const struct invocation *invocation, struct error *error);

#endif
