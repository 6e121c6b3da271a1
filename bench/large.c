/*
 * A verbs program that is large in one way, and then destroys an AH twice.
 *   large same|varied THREADS    threads that wait 20 calls deep, all in one stack or each in its own
 *   large frames COUNT           one stack that deep
 *   large heap MIB               the AH lies in the middle of a heap of small blocks
 *   large arenas MIB             such a heap in four arenas, with a third of its blocks freed
 *   large fastbins COUNT         that many tiny blocks, of which every other one is freed
 *   large sparse GIB             memory that is mapped, and hardly touched
 */
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "fixtures/verbs/endpoint.h"

#define DEPTH 20
#define ARENAS 4
#define MIB ((size_t)1 << 20)

/* bench/large.sh writes these: functions that each call descend(). */
extern int (*const steps[])(unsigned int depth, unsigned int seed);
extern const unsigned int step_count;

static sem_t arrived;
static struct endpoint *service;
static void *volatile kept;

int descend(unsigned int depth, unsigned int seed)
{
	if (depth)
		return steps[(seed >> 8) % step_count](depth - 1, seed * 1664525 + 1013904223);
	sem_post(&arrived);
	sleep_forever();
}

static void *wait_deep(void *seed)
{
	descend(DEPTH, (unsigned int)(uintptr_t)seed);
	return NULL;
}

static NOINLINE size_t crash_below(size_t frames)
{
	if (frames == 0) {
		endpoint_drop_route(service);
		endpoint_drop_route(service);
		return 0;
	}
	kept = (void *)crash_below(frames - 1);
	return frames;
}

static void fill_heap(size_t bytes)
{
	for (size_t size = 24; bytes > size; bytes -= size, size = 24 + (size * 31 + 7) % 900)
		kept = memset(malloc(size), 0x5a, size);
}

/* Frees afterwards, or the next block would take the place of the freed one. */
static void fill_and_free(size_t bytes, size_t largest, size_t one_in)
{
	void **doomed = NULL;
	size_t size = 24;

	for (size_t i = 0; bytes > size; i++) {
		void **block = memset(malloc(size), 0x5a, size);

		kept = block;
		if (i % one_in == 0) {
			*block = doomed;
			doomed = block;
		}
		bytes -= size;
		size = 24 + (size * 31 + 7) % (largest - 23);
	}
	while (doomed) {
		void **next = *doomed;

		free(doomed);
		doomed = next;
	}
}

static void *fill_arena(void *bytes)
{
	fill_and_free((size_t)bytes, 923, 3);
	sem_post(&arrived);
	sleep_forever();
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 3);

	size_t amount = strtoul(argv[2], NULL, 10);
	bool is_varied = !strcmp(argv[1], "varied");
	size_t half_heap = strcmp(argv[1], "heap") ? 0 : amount * MIB / 2;

	fill_heap(half_heap);
	service = endpoint_open();
	fill_heap(half_heap);
	if (!strcmp(argv[1], "fastbins"))
		fill_and_free(amount * 24, 24, 2);
	for (size_t i = 0; i < ARENAS && !strcmp(argv[1], "arenas"); i++) {
		start_thread(fill_arena, (void *)(amount * MIB / ARENAS));
		sem_wait(&arrived);
	}
	for (size_t i = 0; i < amount && (is_varied || !strcmp(argv[1], "same")); i++) {
		start_thread(wait_deep, (void *)(is_varied ? i * 2654435761 : 0));
		sem_wait(&arrived);
	}
	for (size_t i = 0; i < amount && !strcmp(argv[1], "sparse"); i++) {
		char *gigabyte = mmap(NULL, 1024 * MIB, PROT_READ | PROT_WRITE,
		                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

		REQUIRE(gigabyte != MAP_FAILED);
		gigabyte[512 * MIB] = 1;
	}
	return (int)crash_below(strcmp(argv[1], "frames") ? 0 : amount);
}
