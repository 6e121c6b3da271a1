#include "capture/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <zstd.h>

#include "base/lazy_library.h"
#include "base/list.h"
#include "base/text.h"

#define ZSTD_FUNCTIONS(F)                                                                                              \
	F(ZSTD_createCCtx) F(ZSTD_freeCCtx) F(ZSTD_CCtx_setParameter) F(ZSTD_compressStream2) F(ZSTD_isError)
LAZY_LIBRARY(zstd, "libzstd.so.1", ZSTD_FUNCTIONS)

#define STATE_NAME ".collect-state"
#define STATE_FORMAT 1
#define OUR_NAMES "2[0-9][0-9][0-9][0-9][0-9][0-9][0-9]T[0-9][0-9][0-9][0-9][0-9][0-9].[0-9][0-9][0-9]Z-*"
#define CHUNK ((size_t)128 << 10)
#define BLOCK UINT64_C(4096)
#define MINUTE 60

/* Bytes of the state file. Apart, so that a long analysis delays no core, and a long core no refusal. */
enum lock {
	LOCK_COUNTING,
	LOCK_WRITING,
	LOCK_ANALYSING
};

struct stored_file {
	const char *path;
	uint64_t size;
};

/* One file on its way in, while LOCK_WRITING is held. */
struct intake {
	const struct store *store;
	struct new_file *file;
	LIST(struct stored_file) removable; /* in the order in which they go */
	size_t removed;
	uint64_t others; /* what all other files take */
	uint64_t size;
	bool over_quota;
};

static void set_lock(const struct store *store, enum lock lock, short type)
{
	fcntl(store->state, F_SETLKW, &(struct flock){.l_type = type, .l_start = lock, .l_len = 1});
}

/* We may be root, and will remove files in it. */
static bool make_own_folder(struct arena *arena, const char *path, struct error *error)
{
	struct stat folder;

	return make_folder(arena, path, error) &&
	       ((!stat(path, &folder) && folder.st_uid == geteuid() && !(folder.st_mode & (S_IWGRP | S_IWOTH))) ||
	        error_set(error, "give -o a folder of its own", "other users can write in %s", path));
}

bool store_open(struct arena *arena, const char *folder, uint64_t quota, const char *label, struct store *out,
                struct error *error)
{
	struct timespec now;
	struct tm parts;
	char time[32];

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(time, sizeof(time), "%Y%m%dT%H%M%S", gmtime_r(&now.tv_sec, &parts));
	*out = (struct store){.arena = arena,
	                      .folder = folder,
	                      .cores = arena_printf(arena, "%s/cores", folder),
	                      .stem = arena_printf(arena, "%s.%03ldZ-%s", time, now.tv_nsec / 1000000, label),
	                      .quota = quota};
	if (!make_own_folder(arena, folder, error) || !make_own_folder(arena, out->cores, error))
		return false;
	out->state =
		open(arena_printf(arena, "%s/" STATE_NAME, folder), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	return out->state >= 0 || new_file_failed(&(struct new_file){.folder = folder}, error);
}

/* The state is one line: its format, when the minute began, and the crashes since. Without it, a core is let in. */
static bool count_crash(const struct store *store, uint64_t limit, struct error *error)
{
	char line[80] = "";
	int format = STATE_FORMAT;
	int64_t start = 0, now = time(NULL);
	uint64_t count = 0;

	if (pread(store->state, line, sizeof(line) - 1, 0) > 0)
		sscanf(line, "format %d since %" SCNd64 " crashes %" SCNu64, &format, &start, &count);
	if (format > STATE_FORMAT)
		return error_set(error, "upgrade rdmacore-triage, or give -o another folder",
		                 "%s is kept in the newer format %d", store->folder, format);
	if (start > now || start <= now - MINUTE) {
		start = now;
		count = 0;
	}
	lseek(store->state, 0, SEEK_SET);
	dprintf(store->state, "format %d since %-20" PRId64 " crashes %-20" PRIu64 "\n", STATE_FORMAT, start, ++count);
	return count <= limit || error_set(error, "raise --rate-limit to keep more",
	                                   "dropped %s, crash %" PRIu64 " of this minute", store->stem, count);
}

bool store_admit(struct store *store, uint64_t limit, struct error *error)
{
	set_lock(store, LOCK_COUNTING, F_WRLCK);

	bool admitted = count_crash(store, limit, error);

	set_lock(store, LOCK_COUNTING, F_UNLCK);
	return admitted;
}

void store_take_turn(struct store *store)
{
	set_lock(store, LOCK_ANALYSING, F_WRLCK);
}

static void take_stock(struct arena *arena, struct intake *intake, const char *folder)
{
	struct dirent **entries = NULL;
	int count = scandir(folder, &entries, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name, *path = arena_printf(arena, "%s/%s", folder, name);
		struct stat file;

		/* Nobody else is writing, so its handler was killed. */
		if (text_starts_with(name, NEW_FILE_PREFIX))
			unlink(path);
		if (!fnmatch(OUR_NAMES, name, 0) && !lstat(path, &file) && S_ISREG(file.st_mode)) {
			uint64_t size = roundup((uint64_t)file.st_size, BLOCK);

			intake->others += size;
			if (!text_starts_with(name, intake->store->stem))
				LIST_PUSH(arena, &intake->removable, (struct stored_file){path, size});
		}
		free(entries[i]);
	}
	free(entries);
}

static void unlock_writing(void *store)
{
	set_lock(store, LOCK_WRITING, F_UNLCK);
}

/* The lock goes with the arena. */
static bool intake_open(struct arena *arena, struct store *store, const char *folder, struct intake *out,
                        struct error *error)
{
	*out = (struct intake){.store = store};
	set_lock(store, LOCK_WRITING, F_WRLCK);
	arena_defer(arena, unlock_writing, store);
	take_stock(arena, out, store->cores);
	take_stock(arena, out, store->folder);
	out->file = new_file_open(arena, folder, error);
	return out->file;
}

static bool too_large(const struct store *store, struct error *error)
{
	return error_set(error, "raise --quota", "%s does not fit its half of the quota", store->stem);
}

static bool intake_write(struct intake *intake, const void *bytes, size_t size, struct error *error)
{
	uint64_t needed = roundup(intake->size + size, BLOCK), quota = intake->store->quota;

	while (needed <= quota / 2 && intake->others + needed > quota && intake->removed < intake->removable.count) {
		const struct stored_file *oldest = &intake->removable.items[intake->removed++];

		if (!unlink(oldest->path) || errno == ENOENT)
			intake->others -= oldest->size;
	}
	intake->over_quota = needed > quota / 2 || intake->others + needed > quota;
	if (intake->over_quota)
		return too_large(intake->store, error);
	intake->size += size;
	return fwrite(bytes, 1, size, intake->file->stream) == size || new_file_failed(intake->file, error);
}

static const char *intake_publish(const struct intake *intake, const char *suffix, struct error *error)
{
	if (fflush(intake->file->stream) || fsync(intake->file->descriptor)) {
		new_file_failed(intake->file, error);
		return NULL;
	}

	const char *path = new_file_publish(intake->file, intake->store->stem, suffix, error);

	return path ? arena_strdup(intake->store->arena, path) : NULL;
}

static void free_compressor(void *compressor)
{
	zstd.ZSTD_freeCCtx(compressor);
}

static bool compress_all(struct arena *arena, struct intake *intake, int input, struct error *error)
{
	ZSTD_CCtx *compressor = zstd.ZSTD_createCCtx();
	char *plain = arena_array(arena, CHUNK, 1), *packed = arena_array(arena, CHUNK, 1);
	ssize_t count;

	if (!compressor)
		return error_set(error, "free some memory", "cannot compress the core");
	arena_defer(arena, free_compressor, compressor);
	/* The process stays in memory until we have read it all. */
	zstd.ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, 1);
	zstd.ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
	for (bool first = true; (count = read(input, plain, CHUNK)) > 0 || (!count && !first); first = false) {
		ZSTD_inBuffer in = {.src = plain, .size = (size_t)count};
		size_t pending;

		do {
			ZSTD_outBuffer out = {.dst = packed, .size = CHUNK};

			pending =
				zstd.ZSTD_compressStream2(compressor, &out, &in, count ? ZSTD_e_continue : ZSTD_e_end);
			if (zstd.ZSTD_isError(pending))
				return error_set(error, "free some memory", "cannot compress the core");
			if (!intake_write(intake, packed, out.pos, error))
				return false;
		} while (count ? in.pos < in.size : pending);
		if (!count)
			return true;
	}
	return error_set(error, "pipe a core into collect", "cannot read standard input: %s",
	                 count ? strerror(errno) : "it is empty");
}

const char *store_core(struct store *store, int input, bool *cut_off, struct error *error)
{
	SCOPED_ARENA struct arena *arena = arena_create();
	struct intake intake;

	if (!zstd_load(error) || !intake_open(arena, store, store->cores, &intake, error))
		return NULL;
	*cut_off = !compress_all(arena, &intake, input, error);
	return !*cut_off || (intake.over_quota && intake.size) ? intake_publish(&intake, ".core.zst", error) : NULL;
}

const char *store_bundle(struct store *store, int bundle, struct error *error)
{
	SCOPED_ARENA struct arena *arena = arena_create();
	char *buffer = arena_array(arena, CHUNK, 1);
	struct intake intake;
	ssize_t count;

	/* Nothing is removed for a file that cannot fit. */
	if ((uint64_t)lseek(bundle, 0, SEEK_END) + BLOCK > store->quota / 2) {
		too_large(store, error);
		return NULL;
	}
	if (!intake_open(arena, store, store->cores, &intake, error))
		return NULL;
	while ((count = pread(bundle, buffer, CHUNK, (off_t)intake.size)) > 0)
		if (!intake_write(&intake, buffer, (size_t)count, error))
			return NULL;
	return !count || new_file_failed(intake.file, error) ? intake_publish(&intake, ".bundle", error) : NULL;
}

const char *store_report(struct store *store, const char *suffix, const char *text, struct error *error)
{
	SCOPED_ARENA struct arena *arena = arena_create();
	struct intake intake;

	return intake_open(arena, store, store->folder, &intake, error) &&
	                       intake_write(&intake, text, strlen(text), error)
	               ? intake_publish(&intake, suffix, error)
	               : NULL;
}
