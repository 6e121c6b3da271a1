/*
 * The core's bytes, through pread(). Cores lie on network file systems, so a cache of bounded size sees to it that a
 * byte is seldom read twice. Mapping the file would charge every page touched to our RSS.
 */
#ifndef DUMP_CORE_FILE_H
#define DUMP_CORE_FILE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

/* A copy of a range of the file. */
struct file_bytes {
	uint64_t start;
	uint64_t end;
	const uint8_t *bytes;
};

/* The arena closes the descriptor. */
struct core_file *core_file_adopt(struct arena *arena, int descriptor, uint64_t size);
uint64_t core_file_size(const struct core_file *file);
/* False unless all of the bytes are there. */
bool core_file_read(struct core_file *file, uint64_t offset, void *buffer, size_t size);
/*
 * Lets reads use what the caller has just read into a buffer of its own. Returns the earlier loan, which the caller
 * must put back before the buffer changes.
 */
struct file_bytes core_file_lend(struct core_file *file, struct file_bytes bytes);
/* The first offset from `offset` on that is not in a hole, or the file's size. */
uint64_t core_file_next_data(const struct core_file *file, uint64_t offset);
/* The first offset from `offset` on that is in a hole, or the file's size. */
uint64_t core_file_next_hole(const struct core_file *file, uint64_t offset);

#endif
