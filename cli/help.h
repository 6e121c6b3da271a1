/* --help, from the table in commands.c. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include <stdio.h>

#include "cli/commands.h"

/* For a named command, only its usage and options. For the verdict or NULL, everything. */
void help_write(FILE *out, const struct command *command);

#endif
