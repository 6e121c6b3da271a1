#include "symbols/bundle/bundle.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/lazy_library.h"
#include "base/nameless_file.h"
#include "base/text.h"
#include "dump/core_file.h"
#include "dump/input/manifest.h"
#include "symbols/module_files.h"

/* clang-format off */
#define TAR_FUNCTIONS(F) \
	F(archive_write_new) F(archive_write_free) F(archive_write_set_format_pax_restricted) \
	F(archive_write_open) F(archive_write_header) F(archive_write_data) \
	F(archive_write_close) F(archive_error_string) F(archive_entry_new) \
	F(archive_entry_free) F(archive_entry_set_pathname) F(archive_entry_set_size) \
	F(archive_entry_set_mode) F(archive_entry_sparse_add_entry)
/* clang-format on */
LAZY_LIBRARY(tar, "libarchive.so.13", TAR_FUNCTIONS)

/* libarchive's own zstd filter writes no checksum. */
/* clang-format off */
#define ZSTD_FUNCTIONS(F) \
	F(ZSTD_createCCtx) F(ZSTD_freeCCtx) F(ZSTD_CCtx_setParameter) \
	F(ZSTD_compressStream2) F(ZSTD_isError)
/* clang-format on */
LAZY_LIBRARY(zstd, "libzstd.so.1", ZSTD_FUNCTIONS)

#define CHUNK ((size_t)1 << 20)
/* A shorter hole is left to the compressor, which keeps the map of holes small. */
#define SHORTEST_HOLE (UINT64_C(1) << 20)

struct packer {
	struct arena *arena;
	struct archive *archive;
	ZSTD_CCtx *compressor;
	uint8_t *compressed;
	int descriptor;
	int failure; /* an errno */
};

struct extent {
	uint64_t start, end;
};

struct extents {
	LIST_MEMBERS(struct extent);
};

static bool write_out(struct packer *packer, size_t size)
{
	for (size_t done = 0; done < size && !packer->failure;) {
		ssize_t count = write(packer->descriptor, packer->compressed + done, size - done);

		if (count >= 0)
			done += (size_t)count;
		else if (errno != EINTR)
			packer->failure = errno;
	}
	return !packer->failure;
}

static bool compress(struct packer *packer, const void *bytes, size_t size, ZSTD_EndDirective directive)
{
	ZSTD_inBuffer in = {.src = bytes, .size = size};
	size_t pending;

	do {
		ZSTD_outBuffer out = {.dst = packer->compressed, .size = CHUNK};

		pending = zstd.ZSTD_compressStream2(packer->compressor, &out, &in, directive);
		if (zstd.ZSTD_isError(pending))
			packer->failure = ENOMEM;
		if (!write_out(packer, out.pos))
			return false;
	} while (directive == ZSTD_e_end ? pending : in.pos < size);
	return true;
}

/* Never fails: libarchive would keep its buffers, and our own loops stop at `failure`. */
static la_ssize_t accept_blocks(struct archive *archive, void *packer, const void *bytes, size_t size)
{
	(void)archive;
	if (!((struct packer *)packer)->failure)
		compress(packer, bytes, size, ZSTD_e_continue);
	return (la_ssize_t)size;
}

static bool begin_member(struct packer *packer, const char *name, uint64_t size, const struct extents *extents)
{
	struct archive_entry *entry = tar.archive_entry_new();

	if (!entry)
		return false;
	tar.archive_entry_set_pathname(entry, name);
	tar.archive_entry_set_mode(entry, AE_IFREG | 0600);
	tar.archive_entry_set_size(entry, (la_int64_t)size);
	for (size_t i = 0; extents && i < extents->count; i++)
		tar.archive_entry_sparse_add_entry(entry, (la_int64_t)extents->items[i].start,
		                                   (la_int64_t)(extents->items[i].end - extents->items[i].start));

	/* It warns of a name that is not ASCII, and stores it as it is. */
	int status = tar.archive_write_header(packer->archive, entry);

	tar.archive_entry_free(entry);
	return status == ARCHIVE_OK || status == ARCHIVE_WARN;
}

static bool put(struct packer *packer, const void *bytes, size_t size)
{
	return tar.archive_write_data(packer->archive, bytes, size) == (la_ssize_t)size && !packer->failure;
}

static bool pack_bytes(struct packer *packer, const char *name, const void *bytes, size_t size)
{
	return begin_member(packer, name, size, NULL) && put(packer, bytes, size);
}

/* Only the last part of a path from the core goes into a member's name, so unpacking by hand is safe too. */
static bool pack_file(struct packer *packer, const char *folder, const char *path, struct elf_file *file)
{
	const char *name = text_file_name(path);

	if (!file || !file->is_mapped)
		return true;
	if (!name[strspn(name, ".")])
		name = "unnamed";
	return pack_bytes(packer, arena_printf(packer->arena, "%s/%s", folder, name), file->data, file->size);
}

static bool pack_core(struct packer *packer, struct core_file *core)
{
	uint64_t size = core_file_size(core), position = 0;
	uint8_t *buffer = arena_array(packer->arena, CHUNK, 1);
	struct extents extents = {0};

	for (uint64_t start = 0, end; start < size; start = core_file_next_data(core, end)) {
		end = MAX(core_file_next_hole(core, start), start + 1);
		if (extents.count && start - extents.items[extents.count - 1].end < SHORTEST_HOLE)
			extents.items[extents.count - 1].end = end;
		else
			LIST_PUSH(packer->arena, &extents, (struct extent){start, end});
	}
	/* A core that ends in a hole ends in an empty extent. */
	if (extents.count && extents.items[extents.count - 1].end < size)
		LIST_PUSH(packer->arena, &extents, (struct extent){size, size});
	if (!begin_member(packer, "core", size, &extents))
		return false;
	EACH (extent, &extents) {
		while (position < extent->end) {
			/* libarchive wants to be handed the holes too, though it does not look at them. */
			bool in_hole = position < extent->start;
			size_t count = MIN(CHUNK, (in_hole ? extent->start : extent->end) - position);

			if (!in_hole && !core_file_read(core, position, buffer, count))
				packer->failure = EIO;
			if (!put(packer, buffer, count))
				return false;
			position += count;
		}
	}
	return true;
}

/* Many debug files share one file from dwz. */
static bool pack_shared(struct packer *packer, struct modules *modules, struct elf_file *user, struct strings *packed)
{
	struct elf_file *file = module_shared_debug_file(modules, user);
	const char *id = file ? elf_file_build_id(file) : NULL;

	EACH (known, packed)
		if (text_equal(*known, id))
			return true;
	if (!id)
		return true;
	LIST_PUSH(packer->arena, packed, id);
	return pack_file(packer, arena_printf(packer->arena, "dwz/%s", id), file->path, file);
}

/* In the order of need, since a transfer may be cut off. */
static bool pack_members(struct packer *packer, struct modules *modules, const struct host_facts *host)
{
	const char *manifest = manifest_format(packer->arena, host);
	bool packed = pack_bytes(packer, MANIFEST_NAME, manifest, strlen(manifest));
	struct strings shared = {0};

	for (size_t i = 0; packed && i < modules->list.count; i++) {
		struct module *module = modules->list.items[i];

		packed = pack_file(packer, arena_printf(packer->arena, "binaries/%zu", i), module->path,
		                   module->files->binary);
	}
	packed = packed && pack_core(packer, modules->dump->input->core);
	for (size_t i = 0; packed && i < modules->list.count; i++) {
		struct module *module = modules->list.items[i];
		struct elf_file *debug = module_debug_file(modules, module);

		packed = pack_file(packer, arena_printf(packer->arena, "debug/%zu", i),
		                   arena_printf(packer->arena, "%s.debug", module->path), debug) &&
		         pack_shared(packer, modules, module->files->binary, &shared) &&
		         pack_shared(packer, modules, debug, &shared);
	}
	return packed;
}

static bool fail(const char *name, const char *cause, struct error *error)
{
	return error_set(error, "free some space, or write elsewhere", "cannot write %s: %s", name,
	                 cause ? cause : "out of memory");
}

bool bundle_write(struct modules *modules, const struct host_facts *host, int descriptor, const char *name,
                  struct error *error)
{
	if (!tar_load(error) || !zstd_load(error))
		return false;

	SCOPED_ARENA struct arena *arena = arena_create();
	struct packer packer = {.arena = arena,
	                        .archive = tar.archive_write_new(),
	                        .compressor = zstd.ZSTD_createCCtx(),
	                        .compressed = arena_array(arena, CHUNK, 1),
	                        .descriptor = descriptor};
	struct sigaction ignore = {.sa_handler = SIG_IGN}, before;
	bool written = packer.archive && packer.compressor;

	/* Past `ulimit -f` the write should fail, not the program. */
	sigaction(SIGXFSZ, &ignore, &before);
	if (written) {
		zstd.ZSTD_CCtx_setParameter(packer.compressor, ZSTD_c_checksumFlag, 1);
		tar.archive_write_set_format_pax_restricted(packer.archive);
		written = tar.archive_write_open(packer.archive, &packer, NULL, accept_blocks, NULL) == ARCHIVE_OK &&
		          pack_members(&packer, modules, host) &&
		          tar.archive_write_close(packer.archive) == ARCHIVE_OK &&
		          compress(&packer, NULL, 0, ZSTD_e_end);
	}
	if (!written) {
		fail(name,
		     packer.failure || !packer.archive ? strerror(packer.failure)
		                                       : tar.archive_error_string(packer.archive),
		     error);
		/* Closing pads the archive, which must not make it look whole. */
		packer.failure = ECANCELED;
	}
	tar.archive_write_free(packer.archive);
	zstd.ZSTD_freeCCtx(packer.compressor);
	sigaction(SIGXFSZ, &before, NULL);
	return written;
}

bool bundle_save(struct modules *modules, const struct host_facts *host, const char *path, struct error *error)
{
	struct arena *arena = modules->dump->arena;
	struct stat status;

	if (!lstat(path, &status) && !S_ISREG(status.st_mode))
		return error_set(error, "give the bundle another name",
		                 "%s is not a regular file, and will not be replaced", path);

	int descriptor = nameless_file_create(arena, path_beside(arena, path, "."));

	if (descriptor < 0)
		return error_set(error, "name a file in a writable folder", "cannot write %s: %s", path,
		                 strerror(errno));

	bool saved = bundle_write(modules, host, descriptor, path, error) &&
	             (nameless_file_publish(arena, descriptor, path) || fail(path, strerror(errno), error));

	close(descriptor);
	return saved;
}
