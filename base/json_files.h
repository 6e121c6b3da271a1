/* Data is named by a file, or by a folder of *.json files. */
#ifndef BASE_JSON_FILES_H
#define BASE_JSON_FILES_H

#include <stdbool.h>

#include "base/list.h"

/* Appends `path` itself, or the folder's files by name, numbers counting as such. False, with errno, on failure. */
bool json_files_list(struct arena *arena, const char *path, struct strings *files);

#endif
