#include "dump/core_file.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/map.h"

#define PAGE UINT64_C(4096)
#define MARGIN 32 /* read on both sides of a few words, since the next to be wanted are often there */
#define RECENT_MISSES 64
#define RUN_PAGES 16
/* The cache starts afresh when it is full, and stays small from then on, since it cannot hold all that is wanted. */
#define CACHE_SIZE ((size_t)32 << 20)
#define SMALL_CACHE_SIZE ((size_t)8 << 20)
#define CACHE_SIZE_FOR_LARGE_READS ((size_t)12 << 20)

/* What has been read of one page. */
struct cached_page {
	struct file_bytes part;
	uint64_t miss; /* the number of the miss that read it */
};

struct core_file {
	int descriptor;
	uint64_t size;
	struct arena *cache; /* holds the next three */
	struct map pages;    /* by number */
	struct map runs;     /* the groups of RUN_PAGES pages with a cached page; a large read skips the others */
	const struct cached_page *latest;
	size_t cached_size;
	size_t capacity;
	uint64_t misses;
	struct file_bytes lent;
};

static void close_file(void *handle)
{
	struct core_file *file = handle;

	arena_destroy(file->cache);
	close(file->descriptor);
}

struct core_file *core_file_adopt(struct arena *arena, int descriptor, uint64_t size)
{
	struct core_file *file = ARENA_NEW(arena, struct core_file);

	*file = (struct core_file){
		.descriptor = descriptor, .size = size, .cache = arena_create(), .capacity = CACHE_SIZE};
	arena_defer(arena, close_file, file);
	return file;
}

uint64_t core_file_size(const struct core_file *file)
{
	return file->size;
}

struct file_bytes core_file_lend(struct core_file *file, struct file_bytes bytes)
{
	struct file_bytes before = file->lent;

	file->lent = bytes;
	return before;
}

static bool covers(const struct file_bytes *held, uint64_t start, uint64_t end)
{
	return start >= held->start && end <= held->end;
}

static bool fetch(const struct core_file *file, uint64_t start, uint64_t end, uint8_t *out)
{
	if (start < end && covers(&file->lent, start, end)) {
		memcpy(out, file->lent.bytes + (start - file->lent.start), end - start);
		return true;
	}
	while (start < end) {
		ssize_t count = pread(file->descriptor, out, end - start, (off_t)start);

		if (count < 0 && errno == EINTR)
			continue;
		if (count <= 0)
			return false;
		out += count;
		start += (uint64_t)count;
	}
	return true;
}

/* Copies what the cache has of the range, and fetches only the rest. */
static bool gather(const struct core_file *file, uint64_t start, uint64_t end, uint8_t *out)
{
	uint64_t done = start;

	for (uint64_t number = start / PAGE; number * PAGE < end; number++) {
		if (number % RUN_PAGES == 0 && !map_get(&file->runs, number / RUN_PAGES)) {
			number += RUN_PAGES - 1;
			continue;
		}

		const struct cached_page *page = map_get(&file->pages, number);

		if (!page || page->part.end <= start || page->part.start >= end)
			continue;

		uint64_t from = MAX(page->part.start, start);

		if (!fetch(file, done, from, out + (done - start)))
			return false;
		done = MIN(page->part.end, end);
		memcpy(out + (from - start), page->part.bytes + (from - page->part.start), done - from);
	}
	return fetch(file, done, end, out + (done - start));
}

static void empty_cache(struct core_file *file)
{
	arena_destroy(file->cache);
	file->cache = arena_create();
	file->pages = file->runs = (struct map){0};
	file->latest = NULL;
	file->cached_size = 0;
	file->capacity = SMALL_CACHE_SIZE;
}

/* Enters bytes of one page, which must last as long as the cache. */
static const struct cached_page *add_page(struct core_file *file, struct file_bytes part)
{
	struct cached_page *page = ARENA_NEW(file->cache, struct cached_page);

	*page = (struct cached_page){.part = part, .miss = file->misses};
	map_put(file->cache, &file->pages, part.start / PAGE, page);
	map_put(file->cache, &file->runs, part.start / PAGE / RUN_PAGES, page);
	/* Counts the record, its slot in the map, and its slots in the map's outgrown copies. */
	file->cached_size += 3 * sizeof(*page);
	return page;
}

/* Whether this page or a neighbour was read just now. */
static bool is_in_use(const struct core_file *file, uint64_t number)
{
	for (uint64_t near = number - 1; near != number + 2; near++) {
		const struct cached_page *page = map_get(&file->pages, near);

		if (page && file->misses - page->miss < RECENT_MISSES)
			return true;
	}
	return false;
}

/*
 * Reads at least the range, which lies in one page. A walk along a long list takes a few words from each page and does
 * not soon return, so a page is read whole only if it is in use, or costs nothing.
 */
static const struct cached_page *load_page(struct core_file *file, uint64_t start, uint64_t end)
{
	uint64_t number = start / PAGE;
	struct file_bytes part = {.start = number * PAGE, .end = MIN(number * PAGE + PAGE, file->size)};

	if (!covers(&file->lent, part.start, part.end) && !is_in_use(file, number)) {
		part.start = start - MIN(start - part.start, MARGIN);
		part.end = MIN(part.end, end + MARGIN);
	}
	if (file->cached_size >= file->capacity)
		empty_cache(file);

	uint8_t *bytes = arena_array(file->cache, part.end - part.start, 1);

	if (!gather(file, part.start, part.end, bytes))
		return NULL;
	part.bytes = bytes;
	file->cached_size += part.end - part.start;
	file->misses++;
	return add_page(file, part);
}

static const struct cached_page *page_with(struct core_file *file, uint64_t start, uint64_t end)
{
	const struct cached_page *page = file->latest;

	if (!page || !covers(&page->part, start, end))
		page = map_get(&file->pages, start / PAGE);
	if (!page || !covers(&page->part, start, end))
		page = load_page(file, start, end);
	file->latest = page;
	return page;
}

static bool read_small(struct core_file *file, uint64_t start, uint64_t end, uint8_t *out)
{
	while (start < end) {
		uint64_t stop = MIN(end, start / PAGE * PAGE + PAGE);
		const struct cached_page *page = page_with(file, start, stop);

		if (!page)
			return false;
		memcpy(out, page->part.bytes + (start - page->part.start), stop - start);
		out += stop - start;
		start = stop;
	}
	return true;
}

/* Much of a core is memory that was never used. Such pages share their bytes. */
static void keep_copy(struct core_file *file, struct file_bytes part)
{
	static const uint8_t zeros[PAGE];
	size_t size = part.end - part.start;

	if (memcmp(part.bytes, zeros, size) == 0) {
		part.bytes = zeros;
	} else {
		part.bytes = memcpy(arena_array(file->cache, size, 1), part.bytes, size);
		file->cached_size += size;
	}
	add_page(file, part);
}

/* The first large reads are kept, so that a small process can be searched many times for the price of one. */
static bool read_large(struct core_file *file, uint64_t start, uint64_t end, uint8_t *out)
{
	if (!gather(file, start, end, out))
		return false;
	for (uint64_t at = start, stop; at < end && file->cached_size < CACHE_SIZE_FOR_LARGE_READS; at = stop) {
		const struct cached_page *page = map_get(&file->pages, at / PAGE);

		stop = MIN(end, at / PAGE * PAGE + PAGE);
		if (!page || page->part.end - page->part.start < stop - at)
			keep_copy(file, (struct file_bytes){at, stop, out + (at - start)});
	}
	return true;
}

bool core_file_read(struct core_file *file, uint64_t offset, void *buffer, size_t size)
{
	if (offset > file->size || size > file->size - offset)
		return false;
	if (size >= PAGE)
		return read_large(file, offset, offset + size, buffer);
	return read_small(file, offset, offset + size, buffer);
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
