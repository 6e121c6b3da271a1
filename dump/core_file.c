#include "dump/core_file.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define CACHE_PAGE 4096
#define CACHE_BITS 9

struct cached_page {
	uint64_t offset;
	uint8_t *bytes;
	bool valid;
};

struct core_file {
	struct arena *arena;
	int descriptor;
	uint64_t size;
	struct cached_page cache[1 << CACHE_BITS];
};

static void close_file(void *file)
{
	close(((struct core_file *)file)->descriptor);
}

struct core_file *core_file_adopt(struct arena *arena, int descriptor, uint64_t size)
{
	struct core_file *file = ARENA_NEW(arena, struct core_file);

	file->arena = arena;
	file->descriptor = descriptor;
	file->size = size;
	arena_defer(arena, close_file, file);
	return file;
}

uint64_t core_file_size(const struct core_file *file)
{
	return file->size;
}

static bool read_direct(const struct core_file *file, uint64_t offset, uint8_t *buffer, size_t size)
{
	while (size) {
		ssize_t count = pread(file->descriptor, buffer, size, (off_t)offset);

		if (count < 0 && errno == EINTR)
			continue;
		if (count <= 0)
			return false;
		buffer += count;
		offset += (uint64_t)count;
		size -= (size_t)count;
	}
	return true;
}

static const uint8_t *cached_page(struct core_file *file, uint64_t offset)
{
	struct cached_page *page =
		&file->cache[(offset / CACHE_PAGE * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - CACHE_BITS)];

	if (!page->valid || page->offset != offset) {
		if (!page->bytes)
			page->bytes = arena_array(file->arena, CACHE_PAGE, 1);
		page->offset = offset;
		page->valid = read_direct(file, offset, page->bytes, MIN(CACHE_PAGE, file->size - offset));
	}
	return page->valid ? page->bytes : NULL;
}

bool core_file_read(struct core_file *file, uint64_t offset, void *buffer, size_t size)
{
	uint8_t *out = buffer;

	if (offset > file->size || size > file->size - offset)
		return false;
	if (size >= CACHE_PAGE)
		return read_direct(file, offset, out, size);
	while (size) {
		size_t within = offset % CACHE_PAGE;
		size_t count = MIN(size, CACHE_PAGE - within);
		const uint8_t *page = cached_page(file, offset - within);

		if (!page)
			return false;
		memcpy(out, page + within, count);
		out += count;
		offset += count;
		size -= count;
	}
	return true;
}

uint64_t core_file_next_data(const struct core_file *file, uint64_t offset)
{
	off_t found = lseek(file->descriptor, (off_t)offset, SEEK_DATA);

	if (found >= 0)
		return (uint64_t)found;
	return errno == ENXIO ? file->size : offset;
}

uint64_t core_file_next_hole(const struct core_file *file, uint64_t offset)
{
	off_t found = lseek(file->descriptor, (off_t)offset, SEEK_HOLE);

	return found >= 0 ? MIN((uint64_t)found, file->size) : file->size;
}
