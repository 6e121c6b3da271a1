#include "base/arena.h"

#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Under ASan every allocation gets a block of its own, so that overruns between them are seen. */
#ifdef __SANITIZE_ADDRESS__
#define SHARED_BLOCK_SIZE ((size_t)0)
#else
#define SHARED_BLOCK_SIZE ((size_t)64 * 1024)
#endif

/* An arena that has outgrown this goes on in huge pages, since page faults are most of what its memory costs. */
#define SMALL_ARENA_SIZE ((size_t)512 * 1024)
#define HUGE_PAGE_SIZE ((size_t)2 << 20)

struct arena_block {
	struct arena_block *next;
	bool is_huge_page;
	alignas(max_align_t) char bytes[];
};

struct deferred {
	struct deferred *next;
	void (*release)(void *);
	void *handle;
};

struct arena {
	struct arena_block *blocks;
	struct deferred *deferred;
	char *free;
	size_t room;
	size_t shared_size;
};

static _Noreturn void out_of_memory(void)
{
	fputs("rdmacore-triage: out of memory; raise the memory limit or use a larger machine\n", stderr);
	exit(2);
}

struct arena *arena_create(void)
{
	struct arena *arena = calloc(1, sizeof(*arena));

	if (!arena)
		out_of_memory();
	return arena;
}

void arena_destroy(struct arena *arena)
{
	if (!arena)
		return;
	for (struct deferred *call = arena->deferred; call; call = call->next)
		call->release(call->handle);
	while (arena->blocks) {
		struct arena_block *block = arena->blocks;

		arena->blocks = block->next;
		if (block->is_huge_page)
			munmap(block, HUGE_PAGE_SIZE);
		else
			free(block);
	}
	free(arena);
}

void arena_defer(struct arena *arena, void (*release)(void *), void *handle)
{
	struct deferred *call = ARENA_NEW(arena, struct deferred);

	*call = (struct deferred){.next = arena->deferred, .release = release, .handle = handle};
	arena->deferred = call;
}

static char *add_block(struct arena *arena, size_t size)
{
	struct arena_block *block = calloc(1, sizeof(*block) + size);

	if (!block)
		out_of_memory();
	block->next = arena->blocks;
	arena->blocks = block;
	return block->bytes;
}

/* NULL if there is no room for one. */
static struct arena_block *map_huge_page(void)
{
	char *start = mmap(NULL, 2 * HUGE_PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (start == MAP_FAILED)
		return NULL;

	size_t lead = -(uintptr_t)start % HUGE_PAGE_SIZE;

	if (lead)
		munmap(start, lead);
	munmap(start + lead + HUGE_PAGE_SIZE, HUGE_PAGE_SIZE - lead);
	madvise(start + lead, HUGE_PAGE_SIZE, MADV_HUGEPAGE);
	return (void *)(start + lead);
}

static void add_shared_block(struct arena *arena)
{
	struct arena_block *block = arena->shared_size >= SMALL_ARENA_SIZE ? map_huge_page() : NULL;

	if (block) {
		*block = (struct arena_block){.next = arena->blocks, .is_huge_page = true};
		arena->blocks = block;
	}
	arena->free = block ? block->bytes : add_block(arena, SHARED_BLOCK_SIZE);
	arena->room = block ? HUGE_PAGE_SIZE - sizeof(*block) : SHARED_BLOCK_SIZE;
	arena->shared_size += arena->room;
}

void *arena_array(struct arena *arena, size_t count, size_t size)
{
	size_t total;

	if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 2)
		out_of_memory();
	if (total + 1 > SHARED_BLOCK_SIZE / 4 && total + 1 > arena->room / 4)
		return add_block(arena, total);

	total = (total + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
	if (!arena->free || total > arena->room)
		add_shared_block(arena);
	arena->free += total;
	arena->room -= total;
	return arena->free - total;
}

char *arena_strndup(struct arena *arena, const char *string, size_t limit)
{
	size_t length = strnlen(string, limit);

	return memcpy(arena_array(arena, length + 1, 1), string, length);
}

char *arena_strdup(struct arena *arena, const char *string)
{
	return arena_strndup(arena, string, strlen(string));
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
	char *formatted;

	if (vasprintf(&formatted, format, arguments) < 0)
		out_of_memory();

	char *string = arena_strdup(arena, formatted);

	free(formatted);
	return string;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *string = arena_vprintf(arena, format, arguments);
	va_end(arguments);
	return string;
}
