/*
 * Where a command's result goes: standard output, or the file of -o. Open it only once the result is ready, so that a
 * failed run leaves an earlier result alone.
 */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <stdio.h>

#include "cli/commands.h"

struct output {
	FILE *stream;
	const char *name;
	bool color;
};

/* Refuses a file that the command line also names as input, an ELF file, and a packed file, which may hold one. */
bool output_may_replace(const struct invocation *invocation, const char *path, struct error *error);
/* Checks that first. */
bool output_open(const struct invocation *invocation, struct output *out, struct error *error);
/* False if anything that was written did not arrive. */
bool output_close(struct output *output, struct error *error);

/* The one line of a failed run: cause, then remedy. */
void output_error(FILE *stream, const struct error *error);

#endif
