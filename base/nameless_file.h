/* A file that has no name while it is written, so that no error or signal can leave a part of it behind. */
#ifndef BASE_NAMELESS_FILE_H
#define BASE_NAMELESS_FILE_H

#include <stdbool.h>

#include "base/arena.h"

/* A descriptor for reading and writing, or -1 with errno. Only the owner may read the file. */
int nameless_file_create(struct arena *arena, const char *folder);
/* Makes it `path`, in the same folder, in one step. False, with errno, if `path` is as it was. */
bool nameless_file_publish(struct arena *arena, int descriptor, const char *path);

#endif
