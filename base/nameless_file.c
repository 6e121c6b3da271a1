#include "base/nameless_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/text.h"

#define TEMPLATE ".rdmacore-triage-XXXXXX"

/* No signal may end us while a temporary name exists. */
static sigset_t block_signals(void)
{
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	return before;
}

int nameless_file_create(struct arena *arena, const char *folder)
{
	int descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	if (descriptor >= 0)
		return descriptor;

	/* NFS has no O_TMPFILE. */
	char *path = arena_printf(arena, "%s/" TEMPLATE, folder);
	sigset_t before = block_signals();

	descriptor = mkostemp(path, O_CLOEXEC);
	if (descriptor >= 0)
		unlink(path);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return descriptor;
}

/* For a file that cannot be linked: one that once had a name, or any where /proc is not mounted. */
static bool copy_to(int descriptor, const char *path)
{
	int copy = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	off_t offset = 0;
	ssize_t count;

	if (copy < 0)
		return false;
	while ((count = sendfile(copy, descriptor, &offset, (size_t)1 << 30)) > 0)
		continue;

	bool copied = !count && !fsync(copy);

	return !close(copy) && copied;
}

bool nameless_file_publish(struct arena *arena, int descriptor, const char *path)
{
	char *temporary = arena_printf(arena, "%.*s" TEMPLATE, (int)(text_file_name(path) - path), path);
	const char *self = arena_printf(arena, "/proc/self/fd/%d", descriptor);

	if (fsync(descriptor))
		return false;

	sigset_t before = block_signals();
	int reserved = mkostemp(temporary, O_CLOEXEC);
	bool done =
		reserved >= 0 && !close(reserved) && !unlink(temporary) &&
		(!linkat(AT_FDCWD, self, AT_FDCWD, temporary, AT_SYMLINK_FOLLOW) || copy_to(descriptor, temporary)) &&
		!rename(temporary, path);
	int cause = errno;

	if (!done && reserved >= 0)
		unlink(temporary);
	sigprocmask(SIG_SETMASK, &before, NULL);
	errno = cause;
	return done;
}
