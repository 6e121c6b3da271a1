/* `explain`, `frame` and `inspect`. */
#ifndef CLI_EXPLORE_COMMAND_H
#define CLI_EXPLORE_COMMAND_H

#include "cli/commands.h"

enum exit_status explain_command(const struct invocation *invocation, struct error *error);
enum exit_status frame_command(const struct invocation *invocation, struct error *error);
enum exit_status inspect_command(const struct invocation *invocation, struct error *error);

/* Hexadecimal, with or without 0x, as logs and debuggers print addresses. */
bool address_parse(const char *text, uint64_t *address, struct error *error);

#endif
