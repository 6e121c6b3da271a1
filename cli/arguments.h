/* From argv to an invocation, by the table in commands.c. Options may stand anywhere among the operands. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "cli/commands.h"

bool arguments_parse(struct arena *arena, int argc, char *const *argv, struct invocation *out, struct error *error);

#endif
