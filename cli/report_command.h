/* The commands that read a core and render a report of it. */
#ifndef CLI_REPORT_COMMAND_H
#define CLI_REPORT_COMMAND_H

#include "cli/commands.h"

enum exit_status verdict_command(const struct invocation *invocation, struct error *error);
enum exit_status threads_command(const struct invocation *invocation, struct error *error);

#endif
