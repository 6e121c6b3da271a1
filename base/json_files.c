#include "base/json_files.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static int is_json_name(const struct dirent *entry)
{
	return fnmatch("*.json", entry->d_name, FNM_PERIOD) == 0;
}

bool json_files_list(struct arena *arena, const char *path, struct strings *files)
{
	struct dirent **entries;
	int count = scandir(path, &entries, is_json_name, versionsort);

	if (count < 0) {
		if (errno != ENOTDIR)
			return false;
		LIST_PUSH(arena, files, path);
		return true;
	}
	for (int i = 0; i < count; i++) {
		LIST_PUSH(arena, files, arena_printf(arena, "%s/%s", path, entries[i]->d_name));
		free(entries[i]);
	}
	free(entries);
	return true;
}

size_t json_mark_length(const char *text, size_t size)
{
	size_t length = strlen(BYTE_ORDER_MARK);

	if (size < length || memcmp(text, BYTE_ORDER_MARK, length) != 0)
		return 0;
	return length;
}

json_t *json_read_text(const char *text, size_t size, size_t flags, json_error_t *error)
{
	size_t mark = json_mark_length(text, size);

	return json_loadb(text + mark, size - mark, flags, error);
}

json_t *json_read_file(const char *path, size_t flags, json_error_t *error)
{
	FILE *file = fopen(path, "re");

	/* Jansson words the error. */
	if (!file)
		return json_load_file(path, flags, error);
	for (const char *mark = BYTE_ORDER_MARK; *mark; mark++) {
		int byte = getc(file);

		if (byte != (unsigned char)*mark) {
			ungetc(byte, file);
			break;
		}
	}

	json_t *root = json_loadf(file, flags, error);

	fclose(file);
	return root;
}

static void release(void *root)
{
	json_decref(root);
}

void json_release_with(struct arena *arena, json_t *root)
{
	arena_defer(arena, release, root);
}
