#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "dump/core_file.h"

#define MIB ((size_t)1 << 20)

static struct arena *arena;
static struct core_file *file;
static int descriptor;
static uint8_t *contents;

static void end(void)
{
	arena_destroy(arena);
}

TestSuite(core_file, .fini = end);

/* Every fourth page is zeros, and no two other words are equal. */
static void make_file(size_t size)
{
	arena = arena_create();
	contents = arena_array(arena, size, 1);
	for (uint64_t at = 0; at + sizeof(at) <= size; at += sizeof(at))
		if (at / 4096 % 4)
			memcpy(contents + at, &at, sizeof(at));
	descriptor = memfd_create("core", 0);
	cr_assert_eq(write(descriptor, contents, size), (ssize_t)size);
	file = core_file_adopt(arena, descriptor, size);
}

static bool reads_right(uint64_t offset, size_t size)
{
	static uint8_t buffer[MIB];

	return core_file_read(file, offset, buffer, size) && memcmp(buffer, contents + offset, size) == 0;
}

/* From now on, only what is held in memory can be read. */
static void lose_file(void)
{
	cr_assert_eq(ftruncate(descriptor, 0), 0);
}

Test(core_file, reads_of_all_sizes_agree_with_a_file_that_is_larger_than_the_cache)
{
	static const size_t sizes[] = {1, 8, 16, 100, 4095, 4096, 9000, 70000};
	const size_t size = 48 * MIB + 123;
	unsigned int seed = 1;

	make_file(size);
	for (uint64_t at = 0; at < size; at += 3000) {
		uint64_t anywhere = (uint64_t)rand_r(&seed) % size;
		size_t wanted = sizes[(size_t)rand_r(&seed) % (sizeof(sizes) / sizeof(sizes[0]))];

		if (!reads_right(at, MIN(16, size - at)) || !reads_right(anywhere, MIN(wanted, size - anywhere)))
			cr_assert_fail("wrong bytes at %lu or at %lu", at, anywhere);
	}
	cr_expect(reads_right(size - 1, 1));
	cr_expect_not(reads_right(size - 1, 2));
}

Test(core_file, what_was_read_is_not_read_again)
{
	make_file(2 * MIB);
	cr_assert(reads_right(0, MIB / 2));
	for (uint64_t at = MIB / 2; at < MIB; at += 64)
		cr_assert(reads_right(at, 8));
	lose_file();
	cr_expect(reads_right(0, MIB));
	cr_expect(reads_right(5000, 8));
	cr_expect_not(reads_right(MIB + 5000, 8));
}

Test(core_file, lent_bytes_serve_reads_during_the_loan_and_those_pages_stay)
{
	make_file(MIB);
	lose_file();

	struct file_bytes earlier = core_file_lend(file, (struct file_bytes){0, MIB, contents});

	cr_expect(reads_right(4096 + 2000, 8));
	core_file_lend(file, earlier);
	cr_expect(reads_right(4096, 4096));
	cr_expect_not(reads_right(40960, 8));
}
