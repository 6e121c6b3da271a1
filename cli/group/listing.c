#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/map.h"
#include "base/text.h"
#include "cli/group/member.h"

struct listing {
	struct arena *arena;
	struct group_members members;
	struct map devices; /* to a map of the inodes that were seen */
};

/* Overlapping paths and symbolic links must neither count a file twice nor lead round in a circle. */
static bool is_first_visit(struct listing *listing, const struct stat *status)
{
	struct map *inodes = map_get(&listing->devices, status->st_dev);

	if (!inodes) {
		inodes = ARENA_NEW(listing->arena, struct map);
		map_put(listing->arena, &listing->devices, status->st_dev, inodes);
	}
	if (map_get(inodes, status->st_ino))
		return false;
	map_put(listing->arena, inodes, status->st_ino, listing);
	return true;
}

static void add_failure(struct listing *listing, const char *path, int cause)
{
	LIST_PUSH(listing->arena, &listing->members,
	          (struct group_member){
			  .path = path,
			  .cause = arena_printf(listing->arena, "cannot open %s: %s", path, strerror(cause)),
			  .remedy = "check the path and its permissions"});
}

/* Last name first, since `pending` is a stack. */
static void push_entries(struct listing *listing, const char *folder, struct strings *pending)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, NULL, versionsort);
	const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";

	if (count < 0) {
		add_failure(listing, folder, errno);
		return;
	}
	while (count-- > 0) {
		/* Hidden files include those that are still being written under a temporary name. */
		if (entries[count]->d_name[0] != '.')
			LIST_PUSH(listing->arena, pending,
			          arena_printf(listing->arena, "%s%s%s", folder, slash, entries[count]->d_name));
		free(entries[count]);
	}
	free((void *)entries);
}

static void add_path(struct listing *listing, const char *named)
{
	struct strings pending = {0};
	struct stat status;

	LIST_PUSH(listing->arena, &pending, named);
	while (pending.count) {
		const char *path = pending.items[--pending.count];

		if (stat(path, &status))
			add_failure(listing, path, errno);
		else if (!is_first_visit(listing, &status))
			continue;
		else if (S_ISDIR(status.st_mode))
			push_entries(listing, path, &pending);
		else
			LIST_PUSH(listing->arena, &listing->members,
			          (struct group_member){.path = path, .was_named = path == named});
	}
}

struct group_members members_list(struct arena *arena, const struct strings *paths)
{
	struct listing listing = {.arena = arena};

	EACH (path, paths)
		if (text_equal(*path, "-"))
			LIST_PUSH(arena, &listing.members,
			          (struct group_member){.path = *path,
			                                .cause = "this command does not read standard input",
			                                .remedy = "name files or folders"});
		else
			add_path(&listing, *path);
	return listing.members;
}
