#include <ctype.h>
#include <limits.h>

#include "dump/backtrace/internal.h"

#define LONGEST_STRETCH 96
#define LONGEST_SPACE 256

const char *skip_space(const char *at)
{
	for (size_t i = 0; i < LONGEST_SPACE && isspace((unsigned char)*at); i++)
		at++;
	return at;
}

const char *skip_word(const char *at)
{
	for (size_t i = 0; i < BACKTRACE_MAX_FRAME_TEXT && *at && !isspace((unsigned char)*at); i++)
		at++;
	return at;
}

int small_number(uint64_t number)
{
	return number <= INT_MAX ? (int)number : 0;
}

static bool read_number(const char **at, unsigned int base, uint64_t *number)
{
	const char *start = *at;

	for (*number = 0; base == 16 ? isxdigit((unsigned char)**at) : isdigit((unsigned char)**at); ++*at) {
		int digit = isdigit((unsigned char)**at) ? **at - '0' : tolower((unsigned char)**at) - 'a' + 10;

		if (__builtin_mul_overflow(*number, base, number) || __builtin_add_overflow(*number, digit, number))
			return false;
	}
	return *at > start;
}

static bool match_later(const char **at, const char *from, const char *pattern, uint64_t *numbers)
{
	for (const char *next = from; *next && next < from + LONGEST_STRETCH; next++) {
		const char *rest = next;

		if (match(&rest, pattern, numbers)) {
			*at = rest;
			return true;
		}
	}
	return false;
}

bool match(const char **at, const char *pattern, uint64_t *numbers)
{
	const char *next = *at;
	uint64_t number;

	for (; *pattern; pattern++) {
		if (*pattern == ' ') {
			next = skip_space(next);
		} else if (*pattern != '%') {
			if (*next++ != *pattern)
				return false;
		} else if (*++pattern == '~') {
			return match_later(at, next, pattern + 1, numbers);
		} else if (*pattern == 'd' ? !read_number(&next, 10, &number)
		                           : !match(&next, "0x", NULL) || !read_number(&next, 16, &number)) {
			return false;
		} else if (numbers) {
			*numbers++ = number;
		}
	}
	*at = next;
	return true;
}

char *squeeze(struct arena *arena, const char *start, const char *end)
{
	char *copy = arena_array(arena, (size_t)(end - start) + 1, 1);
	size_t length = 0;

	for (; start < end; start++)
		if (!isspace((unsigned char)*start))
			copy[length++] = *start;
		else if (length && copy[length - 1] != ' ')
			copy[length++] = ' ';
	if (length && copy[length - 1] == ' ')
		copy[length - 1] = '\0';
	return copy;
}
