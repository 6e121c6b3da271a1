/* `layouts list` and `layouts extract`. */
#ifndef CLI_LAYOUTS_COMMAND_H
#define CLI_LAYOUTS_COMMAND_H

#include "cli/commands.h"

enum exit_status layouts_list_command(const struct invocation *invocation, struct error *error);
enum exit_status layouts_extract_command(const struct invocation *invocation, struct error *error);

#endif
