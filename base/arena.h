/*
 * One arena holds every fact about a dump, so facts point at each other freely and nothing is freed singly.
 * Allocation never fails: when memory runs out the program ends with a message.
 */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <stdarg.h>
#include <stddef.h>

struct arena;

struct arena *arena_create(void) __attribute__((returns_nonnull));
/* Runs the deferred calls, last first, then frees everything. Accepts NULL. */
void arena_destroy(struct arena *arena);
/* Ties a handle (an Elf, a json_t) to the arena's life. */
void arena_defer(struct arena *arena, void (*release)(void *), void *handle);

/* Zeroed room for `count` elements. */
void *arena_array(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
#define ARENA_NEW(arena, type) ((type *)arena_array(arena, 1, sizeof(type)))

char *arena_strdup(struct arena *arena, const char *string) __attribute__((returns_nonnull));
char *arena_strndup(struct arena *arena, const char *string, size_t limit) __attribute__((returns_nonnull));
char *arena_printf(struct arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3), returns_nonnull));
char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
	__attribute__((format(printf, 2, 0), returns_nonnull));

static inline void arena_cleanup(struct arena **arena)
{
	arena_destroy(*arena);
}
#define SCOPED_ARENA __attribute__((cleanup(arena_cleanup)))

#endif
