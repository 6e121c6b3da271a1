/* The tables of the run-time libraries' modules, functions and abort messages. */
#include "base/runtime.h"

#include <string.h>
#include <sys/param.h>

#include "base/list.h"
#include "base/text.h"

#define LONGEST_ASSERTION 120
#define FIXED_TEXT_LETTERS "abcdefghijklmnopqrstuvwxyz ():_.*!->2"

#define FOR_ALL_FRAMES (RUNTIME_FOR_SIGNATURE | RUNTIME_FOR_POSITION | RUNTIME_FOR_KNOWN_ISSUE | RUNTIME_FOR_PASTED)
/* A message that is distinct enough to be picked out of a log. */
#define COMPLAINT_IN_LOG (1U << 16)

enum extent {
	PREFIX,
	WHOLE,
	ANYWHERE,
};

/* A text has the flags of all the rows that match it. */
struct row { /* NOLINT(clang-analyzer-optin.performance.Padding): rows read best in this order */
	enum extent extent;
	const char *text;
	unsigned int flags;
};

static const struct row modules[] = {
	{PREFIX, "libc.so", FOR_ALL_FRAMES | RUNTIME_HOLDS_MALLOC | RUNTIME_SKIPS_DWARF},
	{PREFIX, "libc-", RUNTIME_FOR_KNOWN_ISSUE | RUNTIME_FOR_PASTED | RUNTIME_HOLDS_MALLOC},
	{PREFIX, "libc-2", RUNTIME_FOR_SIGNATURE},
	{PREFIX, "libc-2.", RUNTIME_SKIPS_DWARF},
	{PREFIX, "libpthread", FOR_ALL_FRAMES},
	{PREFIX, "libpthread.so", RUNTIME_SKIPS_DWARF},
	{PREFIX, "libpthread-2.", RUNTIME_SKIPS_DWARF},
	{PREFIX, "libm.so", RUNTIME_SKIPS_DWARF},
	{PREFIX, "libdl.so", RUNTIME_SKIPS_DWARF},
	{PREFIX, "librt.so", RUNTIME_SKIPS_DWARF},
	{PREFIX, "linux-vdso", FOR_ALL_FRAMES | RUNTIME_SKIPS_DWARF},

	{PREFIX, "ld-", RUNTIME_FOR_KNOWN_ISSUE},
	{PREFIX, "ld-linux", RUNTIME_SKIPS_DWARF},
	{PREFIX, "ld-2.", RUNTIME_SKIPS_DWARF},
	{PREFIX, "ld-musl", RUNTIME_SKIPS_DWARF},

	{PREFIX, "libgcc_s", RUNTIME_FOR_SIGNATURE},
	{PREFIX, "libgcc_s.", RUNTIME_SKIPS_DWARF},
	{PREFIX, "libstdc++", RUNTIME_FOR_SIGNATURE | RUNTIME_FOR_POSITION},
	{PREFIX, "libstdc++.", RUNTIME_SKIPS_DWARF},
	{PREFIX, "libc++", RUNTIME_FOR_POSITION},
	{PREFIX, "libc++.", RUNTIME_SKIPS_DWARF},
	{PREFIX, "libc++abi.", RUNTIME_SKIPS_DWARF},

	{PREFIX, "libasan", RUNTIME_ADDRESS_SANITIZER},
	{PREFIX, "libclang_rt.asan", RUNTIME_ADDRESS_SANITIZER},
};

static const struct row functions[] = {
	{PREFIX, "_", RUNTIME_FOR_PASTED},
	{PREFIX, "__", FOR_ALL_FRAMES},
	{PREFIX, "pthread_", RUNTIME_FOR_POSITION | RUNTIME_FOR_KNOWN_ISSUE | RUNTIME_FOR_PASTED},
	{PREFIX, "futex_", RUNTIME_FOR_KNOWN_ISSUE},
	{PREFIX, "lll_", RUNTIME_FOR_KNOWN_ISSUE},
	{PREFIX, "std::", RUNTIME_FOR_POSITION},

	{WHOLE, "raise", RUNTIME_FOR_SIGNATURE},
	{PREFIX, "raise", RUNTIME_FOR_KNOWN_ISSUE},
	{WHOLE, "abort", RUNTIME_FOR_SIGNATURE},
	{PREFIX, "abort", RUNTIME_FOR_KNOWN_ISSUE},
	{WHOLE, "gsignal", RUNTIME_FOR_SIGNATURE},
	{WHOLE, "pthread_kill", RUNTIME_FOR_SIGNATURE},
	{WHOLE, "std::terminate()", RUNTIME_FOR_SIGNATURE},

	{PREFIX, "memcpy", RUNTIME_FOR_KNOWN_ISSUE},
	{PREFIX, "memmove", RUNTIME_FOR_KNOWN_ISSUE},
	{PREFIX, "memset", RUNTIME_FOR_KNOWN_ISSUE},
	{PREFIX, "strlen", RUNTIME_FOR_KNOWN_ISSUE},
	{PREFIX, "strcmp", RUNTIME_FOR_KNOWN_ISSUE},

	{PREFIX, "malloc", RUNTIME_FOR_KNOWN_ISSUE},
	{PREFIX, "_int_", RUNTIME_FOR_KNOWN_ISSUE},
	{WHOLE, "free", RUNTIME_ALLOCATOR_ENTRY | RUNTIME_FOR_KNOWN_ISSUE},
	{WHOLE, "cfree", RUNTIME_ALLOCATOR_ENTRY},
	{WHOLE, "malloc", RUNTIME_ALLOCATOR_ENTRY},
	{WHOLE, "calloc", RUNTIME_ALLOCATOR_ENTRY},
	{WHOLE, "realloc", RUNTIME_ALLOCATOR_ENTRY},
	{WHOLE, "memalign", RUNTIME_ALLOCATOR_ENTRY},
	{WHOLE, "aligned_alloc", RUNTIME_ALLOCATOR_ENTRY},
	{WHOLE, "posix_memalign", RUNTIME_ALLOCATOR_ENTRY},
	{WHOLE, "_int_malloc", RUNTIME_ALLOCATOR_ENTRY},
	{WHOLE, "_int_free", RUNTIME_ALLOCATOR_ENTRY},
};

static const struct row messages[] = {
	/* These must come first, since complaint_starts_at() reads no further. */
	{PREFIX, "free(): ", COMPLAINT_FIXED_TEXT | COMPLAINT_IN_LOG},
	{PREFIX, "malloc(): ", COMPLAINT_FIXED_TEXT | COMPLAINT_IN_LOG},
	{PREFIX, "realloc(): ", COMPLAINT_FIXED_TEXT | COMPLAINT_IN_LOG},
	{PREFIX, "munmap_chunk(): ", COMPLAINT_FIXED_TEXT | COMPLAINT_IN_LOG},
	{PREFIX, "double free or corruption", COMPLAINT_FIXED_TEXT | COMPLAINT_IN_LOG},
	{PREFIX, "corrupted size vs", COMPLAINT_IN_LOG},
	{PREFIX, "corrupted double-linked", COMPLAINT_IN_LOG},

	{PREFIX, "free()", COMPLAINT_ALLOCATOR},
	{PREFIX, "free(): invalid", COMPLAINT_BAD_POINTER},
	{PREFIX, "malloc()", COMPLAINT_ALLOCATOR},
	{PREFIX, "malloc_consolidate()", COMPLAINT_ALLOCATOR},
	{PREFIX, "malloc_consolidate(): ", COMPLAINT_FIXED_TEXT},
	{PREFIX, "realloc()", COMPLAINT_ALLOCATOR},
	{PREFIX, "munmap_chunk()", COMPLAINT_ALLOCATOR | COMPLAINT_BAD_POINTER},
	{PREFIX, "mremap_chunk()", COMPLAINT_ALLOCATOR},
	{PREFIX, "mremap_chunk(): ", COMPLAINT_FIXED_TEXT},
	{PREFIX, "tcache_thread_shutdown()", COMPLAINT_ALLOCATOR},
	{PREFIX, "int_mallinfo()", COMPLAINT_ALLOCATOR},

	{PREFIX, "double free", COMPLAINT_ALLOCATOR},
	{ANYWHERE, "double free detected", COMPLAINT_FREED_TWICE},
	{ANYWHERE, "(fasttop)", COMPLAINT_FREED_TWICE},

	{PREFIX, "corrupted ", COMPLAINT_ALLOCATOR},
	{PREFIX, "corrupted size vs. prev_size", COMPLAINT_FIXED_TEXT},
	{PREFIX, "corrupted double-linked list", COMPLAINT_FIXED_TEXT},
	{PREFIX, "invalid fastbin", COMPLAINT_ALLOCATOR},
	{PREFIX, "invalid chunk", COMPLAINT_ALLOCATOR},
	{ANYWHERE, "malloc.c:", COMPLAINT_ALLOCATOR},
	{ANYWHERE, "malloc assertion", COMPLAINT_ALLOCATOR},

	{PREFIX, "*** stack smashing detected ***", COMPLAINT_FIXED_TEXT},
	{PREFIX, "*** buffer overflow detected ***", COMPLAINT_FIXED_TEXT},
};

static bool row_matches(const struct row *row, const char *text)
{
	if (row->extent == ANYWHERE)
		return strstr(text, row->text);
	if (*text != *row->text)
		return false;
	if (row->extent == WHOLE)
		return text_equal(text, row->text);
	return text_starts_with(text, row->text);
}

static bool table_has(const struct row *rows, size_t count, const char *text, unsigned int flags)
{
	if (!text)
		return false;
	for (size_t i = 0; i < count; i++)
		if ((rows[i].flags & flags) && row_matches(&rows[i], text))
			return true;
	return false;
}

bool runtime_has_module(const char *name, unsigned int kinds)
{
	return table_has(modules, ARRAY_COUNT(modules), name, kinds);
}

bool runtime_has_function(const char *name, unsigned int kinds)
{
	return table_has(functions, ARRAY_COUNT(functions), name, kinds);
}

/* Up to 2.25, glibc names the program before it complains. */
static const char *past_program_name(const char *message)
{
	static const struct {
		const char *opening;
		const char *closing;
	} prefixes[] = {{"*** Error in `", "': "}, {"*** glibc detected *** ", ": "}};

	for (size_t i = 0; i < ARRAY_COUNT(prefixes); i++) {
		if (!text_starts_with(message, prefixes[i].opening))
			continue;

		const char *closing = strstr(message, prefixes[i].closing);

		if (closing)
			return closing + strlen(prefixes[i].closing);
	}
	return message;
}

unsigned int complaint_of(const char *message)
{
	unsigned int complaints = 0;

	if (!message)
		return 0;

	const char *complaint = past_program_name(message);

	for (size_t i = 0; i < ARRAY_COUNT(messages); i++)
		if (row_matches(&messages[i], complaint))
			complaints |= messages[i].flags;

	/* The program's own assertion may speak of a double free too. */
	if (!(complaints & COMPLAINT_ALLOCATOR))
		complaints &= ~(unsigned int)COMPLAINT_FREED_TWICE;
	/* Some releases add an address or the program's name. */
	if (complaint != message || message[strspn(message, FIXED_TEXT_LETTERS)] != '\0')
		complaints &= ~(unsigned int)COMPLAINT_FIXED_TEXT;
	return complaints & ~COMPLAINT_IN_LOG;
}

bool complaint_starts_at(const char *text)
{
	if (!text)
		return false;
	for (const struct row *row = messages; row->flags & COMPLAINT_IN_LOG; row++)
		if (*text == *row->text && text_starts_with(text, row->text))
			return true;
	return false;
}

const char *assertion_condition(struct arena *arena, const char *message)
{
	static const char opening[] = "Assertion `";

	if (!message)
		return NULL;

	const char *start = strstr(message, opening);

	if (!start)
		return NULL;
	start += strlen(opening);

	const char *end = strstr(start, "' failed");

	if (!end)
		return NULL;
	return arena_strndup(arena, start, MIN((size_t)(end - start), LONGEST_ASSERTION));
}
