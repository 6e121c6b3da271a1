/* gdb's list of a frame's arguments. */
#include <string.h>

#include "base/text.h"
#include "dump/backtrace/internal.h"

#define LONGEST_VALUE 200

/* The comma or bracket that ends a value, which may hold both in strings, structs and C++ names. */
static const char *end_of_value(const char *at)
{
	unsigned int depth = 0;

	for (; *at; at++) {
		if (*at == '"') {
			while (at[1] && *++at != '"')
				at += *at == '\\' && at[1];
		} else if (*at == '\'' && at[1] && at[2] == '\'') {
			at += 2;
		} else if (strchr("({", *at) || (*at == '<' && !depth)) {
			depth++;
		} else if (!depth && (*at == ',' || *at == ')')) {
			break;
		} else if (depth && (strchr(")}", *at) || (*at == '>' && depth == 1 && strchr(",) ", at[1]) &&
		                                           at[-1] != '-' && !(at[1] == ' ' && at[2] == '>')))) {
			depth--;
		}
	}
	return at;
}

static void read_value(struct arena *arena, const char *text, struct pasted_argument *argument)
{
	const char *at = text;

	if (*text == '<')
		return;
	argument->text = strlen(text) > LONGEST_VALUE ? arena_printf(arena, "%.*s...", LONGEST_VALUE, text) : text;
	argument->is_pointer = match(&at, "%x", &argument->value) && (!*at || *at == ' ');
	if (argument->is_pointer && match(&at, " <", NULL) && strrchr(at, '>') && !text_starts_with(at, "error") &&
	    !text_starts_with(at, "Address "))
		argument->symbol = arena_strndup(arena, at, (size_t)(strrchr(at, '>') - at));
}

/* "ah=0x1", "ah=ah@entry=0x1" or "ah@entry=0x1". */
static void add_argument(struct arena *arena, const char *text, struct pasted_frame *frame)
{
	struct pasted_argument argument = {.name = arena_strndup(arena, text, strcspn(text, "=@ "))};
	const char *at = text + strlen(argument.name);
	struct pasted_argument *last =
		frame->arguments.count ? &frame->arguments.items[frame->arguments.count - 1] : NULL;

	argument.is_entry_value = match(&at, "@entry", NULL);
	if (!*argument.name || !match(&at, " = ", NULL))
		return;
	if (text_starts_with(at, argument.name)) {
		const char *after = at + strlen(argument.name);

		at = match(&after, "@entry = ", NULL) ? after : at;
	}
	read_value(arena, at, &argument);
	/* What the caller passed says more than what the function has made of it. */
	if (last && text_equal(last->name, argument.name))
		*last = argument.text ? argument : *last;
	else if (frame->arguments.count < BACKTRACE_MAX_ARGUMENTS)
		LIST_PUSH(arena, &frame->arguments, argument);
}

const char *read_arguments(struct arena *arena, const char *at, struct pasted_frame *frame)
{
	for (;;) {
		const char *end = end_of_value(at);

		/* A value that the text cuts off would read as another number. */
		if (!*end)
			return end;
		add_argument(arena, squeeze(arena, at, end), frame);
		at = end + 1;
		if (*end == ')')
			return at;
	}
}
