#include "base/json_files.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>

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
