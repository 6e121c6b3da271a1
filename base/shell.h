/* For commands that we print, and that a user may paste. */
#ifndef BASE_SHELL_H
#define BASE_SHELL_H

#include "base/arena.h"

/* Always in single quotes. */
const char *shell_quoted(struct arena *arena, const char *word);

#endif
