/* What the process was started with, from the top of its first stack. Strings live in the dump's arena. */
#ifndef ANALYZERS_OBJECTS_PROCESS_H
#define ANALYZERS_OBJECTS_PROCESS_H

#include "dump/dump.h"

/* Both are empty when that memory is not in the core. */
struct strings process_arguments(const struct dump *dump);
struct strings process_environment(const struct dump *dump); /* "NAME=value"; later setenv() calls may not show */
/* NULL when it is not set, or not known. */
const char *process_variable(const struct dump *dump, const char *name);

#endif
