/* Data is named by a file, or by a folder of *.json files. */
#ifndef BASE_JSON_FILES_H
#define BASE_JSON_FILES_H

#include <jansson.h>
#include <stdbool.h>

#include "base/list.h"

/* Appends `path` itself, or the folder's files by name, numbers counting as such. False, with errno, on failure. */
bool json_files_list(struct arena *arena, const char *path, struct strings *files);

/* The length of the byte order mark that some editors put before UTF-8, or 0. */
size_t json_mark_length(const char *text, size_t size);
/* As json_loadb() and json_load_file(), for text that an editor may have saved. */
json_t *json_read_text(const char *text, size_t size, size_t flags, json_error_t *error);
json_t *json_read_file(const char *path, size_t flags, json_error_t *error);
/* Releases `root` when the arena ends. */
void json_release_with(struct arena *arena, json_t *root);

#endif
