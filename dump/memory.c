#include "dump/memory.h"

#include <string.h>
#include <sys/param.h>

#include "base/ranges.h"
#include "dump/internal.h"

/* A run of bytes that all have one status and one source. */
struct extent {
	enum memory_status status;
	uint64_t size;
	uint64_t file_offset;
	const uint8_t *bytes;
};

const char *memory_status_name(enum memory_status status)
{
	static const char *const names[] = {
		[MEMORY_DUMPED] = "dumped",   [MEMORY_FROM_FILE] = "from file", [MEMORY_NOT_DUMPED] = "not dumped",
		[MEMORY_CUT_OFF] = "cut off", [MEMORY_UNMAPPED] = "unmapped",
	};

	return names[status];
}

static const struct backing *backing_at(struct memory *memory, uint64_t address)
{
	if (!memory->backings_sorted)
		RANGES_SORT(&memory->backings);
	memory->backings_sorted = true;
	return RANGES_FIND(&memory->backings, address);
}

static struct extent extent_at(const struct dump *dump, uint64_t address)
{
	address &= ~dump->arch->tag_bits;

	const struct segment *segment = dump_segment_at(dump, address);
	uint64_t within = segment ? address - segment->start : 0;

	if (segment && within < segment->present)
		return (struct extent){.status = MEMORY_DUMPED,
		                       .size = segment->present - within,
		                       .file_offset = segment->file_offset + within};

	const struct backing *backing = backing_at(dump->memory, address);

	if (backing && !(segment && segment->writable)) {
		/* The next page may be in the core, which wins. */
		uint64_t size = MIN(backing->end - address, dump->page_size - address % dump->page_size);

		return (struct extent){
			.status = MEMORY_FROM_FILE, .size = size, .bytes = backing->bytes + (address - backing->start)};
	}
	if (segment)
		return (struct extent){.status = within < segment->dumped ? MEMORY_CUT_OFF : MEMORY_NOT_DUMPED};
	return (struct extent){.status = dump_file_at(dump, address) ? MEMORY_NOT_DUMPED : MEMORY_UNMAPPED};
}

/* Reads until `size` or the first missing byte; `*done` tells how far it got. */
static enum memory_status read_until_gap(const struct dump *dump, uint64_t address, uint8_t *buffer, size_t size,
                                         size_t *done)
{
	enum memory_status status = MEMORY_DUMPED;

	for (*done = 0; *done < size;) {
		struct extent extent = extent_at(dump, address + *done);
		size_t count = MIN(size - *done, extent.size);

		if (!memory_ok(extent.status))
			return extent.status;
		if (extent.bytes)
			memcpy(buffer + *done, extent.bytes, count);
		else if (!core_file_read(dump->memory->file, extent.file_offset, buffer + *done, count))
			return MEMORY_CUT_OFF;
		status = MAX(status, extent.status);
		*done += count;
	}
	return status;
}

enum memory_status memory_read(const struct dump *dump, uint64_t address, void *buffer, size_t size)
{
	size_t done;

	return read_until_gap(dump, address, buffer, size, &done);
}

size_t memory_read_some(const struct dump *dump, uint64_t address, void *buffer, size_t size)
{
	size_t done;

	read_until_gap(dump, address, buffer, size, &done);
	return done;
}

enum memory_status memory_probe(const struct dump *dump, uint64_t address)
{
	return extent_at(dump, address).status;
}

bool memory_number(const struct dump *dump, uint64_t address, size_t size, uint64_t *value)
{
	uint64_t number = 0;

	if (size == 0 || size > sizeof(number) || !memory_ok(memory_read(dump, address, &number, size)))
		return false;
	*value = number;
	return true;
}

bool memory_word(const struct dump *dump, uint64_t address, uint64_t *value)
{
	return memory_number(dump, address, sizeof(*value), value);
}

const char *memory_string(const struct dump *dump, uint64_t address, size_t limit)
{
	char piece[256];

	for (size_t length = 0; length < limit; length += sizeof(piece)) {
		size_t count = memory_read_some(dump, address + length, piece, MIN(sizeof(piece), limit - length));
		size_t used = strnlen(piece, count);

		if (used < count) {
			char *string = arena_array(dump->arena, length + used + 1, 1);

			return memory_ok(memory_read(dump, address, string, length + used)) ? string : NULL;
		}
		if (count < sizeof(piece))
			break;
	}
	return NULL;
}

void memory_back_with_file(const struct dump *dump, uint64_t start, const void *bytes, size_t size)
{
	if (start + size <= start)
		return;
	LIST_PUSH(dump->arena, &dump->memory->backings,
	          (struct backing){.start = start, .end = start + size, .bytes = bytes});
	dump->memory->backings_sorted = false;
}

uint64_t memory_skip_hole(const struct dump *dump, uint64_t address, uint64_t end)
{
	struct extent extent = extent_at(dump, address);

	if (address >= end || extent.status != MEMORY_DUMPED)
		return address;

	uint64_t hole = core_file_next_data(dump->memory->file, extent.file_offset) - extent.file_offset;

	return address + MIN(hole - hole % sizeof(uint64_t), end - address);
}
