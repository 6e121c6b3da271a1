/* One frame as gdb, elfutils and glibc print it. A line break may stand wherever a space does. */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "dump/backtrace/internal.h"

#define MAX_NESTING 8
#define LONGEST_SYMBOL 2048
#define SHORTEST_WRAPPED_NAME 32
#define SHORTEST_PADDED_PC 10
#define MAX_SPACES_IN_FOLDER 8
#define MAX_NUMBERS_IN_FRAME 16

static const char *word_at(struct arena *arena, const char **at)
{
	const char *start = skip_space(*at);

	*at = skip_word(start);
	return arena_strndup(arena, start, (size_t)(*at - start));
}

void set_function(struct arena *arena, const char *name, struct pasted_frame *frame)
{
	if (*name && *name != '@' && !text_among(name, (const char *const[]){"??", "???", "n/a", NULL}))
		frame->function = arena_strndup(arena, name, strstr(name, "@plt") ? strlen(name) : strcspn(name, "@"));
}

/* "verbs.c:123", perhaps with a column. */
static bool set_source(struct arena *arena, const char *word, struct pasted_frame *frame)
{
	uint64_t line;

	for (const char *colon = word; (colon = strchr(colon, ':')); colon++) {
		if (colon > word && match(&(const char *){colon}, ":%d", &line)) {
			frame->file = *word == '?' ? NULL : arena_strndup(arena, word, (size_t)(colon - word));
			frame->line = small_number(line);
			return true;
		}
	}
	return false;
}

static bool has_line_number(const char *word, const char *end)
{
	const char *colon = memrchr(word, ':', (size_t)(end - word));

	return colon && isdigit((unsigned char)colon[1]);
}

static bool ends_path(const char *word, const char *end)
{
	const char *slash = memrchr(word, '/', (size_t)(end - word));
	const char *name = slash ? slash : word;

	return has_line_number(word, end) || memmem(name, (size_t)(end - name), ".so", strlen(".so"));
}

/* No tool quotes a folder with spaces. A path goes on while a word soon after it has a slash inside. */
const char *path_at(struct arena *arena, const char **at, bool may_be_source)
{
	const char *start = skip_space(*at);
	const char *word = start;
	const char *end = skip_word(start);

	*at = end;
	for (int spaces = 0; spaces < MAX_SPACES_IN_FOLDER && !ends_path(word, end); spaces++) {
		word = skip_space(end);
		end = skip_word(word);
		if (*word == '/' || (!may_be_source && has_line_number(word, end)))
			break;
		if (memchr(word, '/', (size_t)(end - word))) {
			*at = end;
			spaces = 0;
		}
	}
	return arena_strndup(arena, start, (size_t)(*at - start));
}

bool opens_arguments(const char *at)
{
	if (!match(&at, " ( ", NULL))
		return false;

	const char *name = at;

	while (isalnum((unsigned char)*at) || *at == '_' || *at == '#')
		at++;
	return at == name ? *at == ')' || text_starts_with(at, "...") : *at == '=' || text_starts_with(at, "@entry");
}

/* C++ names hold brackets and spaces of their own. */
static const char *end_of_gdb_name(const char *name)
{
	const char *first = NULL;
	int depth = 0;

	for (const char *at = name; *at; at++) {
		depth += (*at == '<') - (*at == '>' && depth);
		if (*at != ' ' || !opens_arguments(at))
			continue;
		if (!depth)
			return at;
		first = first ? first : at;
	}
	return first;
}

static bool read_gdb_frame(struct arena *arena, const char **at, struct pasted_frame *frame)
{
	const char *end = end_of_gdb_name(*at);

	if (!end)
		return false;
	set_function(arena, arena_strndup(arena, *at, (size_t)(end - *at)), frame);
	*at = read_arguments(arena, strchr(end, '(') + 1, frame);
	if (text_starts_with(*at, " from ")) {
		*at += strlen(" from ");
		frame->module = path_at(arena, at, false);
	} else if (text_starts_with(*at, " at ")) {
		*at += strlen(" at ");

		const char *place = path_at(arena, at, true);

		if (!set_source(arena, place, frame) && strstr(place, ".so"))
			frame->module = place;
	}
	return frame->has_pc || frame->line || frame->module;
}

/* coredumpctl's "name (libc.so.6 + 0x3c050)", or its older "name (libc.so.6)". */
static bool read_module_and_offset(struct arena *arena, const char **at, struct pasted_frame *frame)
{
	if (!match(at, " (", NULL))
		return false;

	size_t length = strcspn(*at, " )");
	const char *plus = memmem(*at, length, "+0x", 3);
	const char *module = arena_strndup(arena, *at, plus ? (size_t)(plus - *at) : length);

	*at += strlen(module);
	frame->has_offset = match(at, " + %x", &frame->offset) && !text_equal(module, "n/a");
	frame->module = *module && !text_equal(module, "n/a") ? module : NULL;
	return match(at, ")", NULL);
}

/* A demangled name goes on to the end of its brackets. */
static const char *end_of_name(const char *at)
{
	const char *word_end = skip_word(at);
	int depth = 0;

	for (; *at && (depth || *at != ' '); at++)
		depth += (*at == '(' || *at == '<') - (depth && (*at == ')' || *at == '>'));
	match(&at, " const", NULL);
	return depth ? word_end : at;
}

/* Where a frame has no name, what follows is the next line. */
static bool is_heading(const char *at)
{
	return match(&at, "TID %d:", NULL) || match(&at, "eu-stack:", NULL) || match(&at, "PID %d", NULL);
}

static enum backtrace_form read_elfutils_frame(struct arena *arena, const char **at, struct pasted_frame *frame)
{
	if (text_starts_with(*at, " - 1 "))
		*at += strlen(" - 1");
	*at = skip_space(*at);
	if (is_heading(*at))
		return FORM_EU_STACK;
	if (!text_starts_with(*at, "- ")) {
		const char *name = *at;

		*at = end_of_name(name);
		set_function(arena, arena_strndup(arena, name, (size_t)(*at - name)), frame);
	}
	if (read_module_and_offset(arena, at, frame))
		return FORM_COREDUMPCTL;
	if (match(at, " - ", NULL))
		frame->module = path_at(arena, at, false);

	const char *next = *at;

	if (match(&next, " [%~]@%x+%x", NULL))
		*at = next;
	if (set_source(arena, word_at(arena, &next), frame) && frame->file && strchr(frame->file, '.'))
		*at = next;
	else
		*frame = (struct pasted_frame){
			.has_pc = true, .pc = frame->pc, .function = frame->function, .module = frame->module};
	return FORM_EU_STACK;
}

static bool starts_frame(const char *at)
{
	return *at == '#' && match(&at, "#%d", NULL) && isspace((unsigned char)*at);
}

/* The next frame's number follows white space. A few without any may be part of a string among the arguments. */
static const char *end_of_frame_text(const char *start)
{
	const char *end = start;
	int numbers = 0;

	for (; *end && end < start + BACKTRACE_MAX_FRAME_TEXT; end++)
		if (starts_frame(end) && (isspace((unsigned char)end[-1]) || ++numbers > MAX_NUMBERS_IN_FRAME))
			break;
	return end;
}

/* The place in the original that a place in its squeezed copy stands for. */
static const char *pass_over(const char *original, const char *squeezed, const char *squeezed_end)
{
	for (; squeezed < squeezed_end; squeezed++) {
		while (isspace((unsigned char)*original))
			original++;
		original += *squeezed != ' ';
	}
	return original;
}

static bool read_frame_text(struct arena *arena, const char **at, struct pasted_frame *out, enum backtrace_form *form)
{
	const char *start = *at;

	*form = FORM_GDB;
	out->has_pc = match(at, "%x", &out->pc);

	bool is_padded = *at - start >= SHORTEST_PADDED_PC;
	bool has_in = text_starts_with(*at, " in ");

	if (match(at, " <signal handler called>", NULL)) {
		out->function = "<signal handler called>";
		return true;
	}
	if (!out->has_pc)
		return read_gdb_frame(arena, at, out);
	if (has_in) {
		*at += strlen(" in ");
		if (read_gdb_frame(arena, at, out))
			return true;
	}
	*form = read_elfutils_frame(arena, at, out);
	/* A short number may be any other, unless what follows it is a frame's. */
	return is_padded || out->module || out->line || (out->function && (has_in || strchr(out->function, '_')));
}

bool read_numbered_frame(struct arena *arena, const char **at, uint64_t *number, struct pasted_frame *out,
                         enum backtrace_form *form)
{
	const char *start = *at;

	if (!starts_frame(start) || !match(&start, "#%d", number))
		return false;

	const char *end = end_of_frame_text(start);

	/* eu-stack's frame without a name ends with its line. Only a long name would have been wrapped there. */
	const char *after_pc = start;

	if (match(&after_pc, " %x", NULL) && after_pc[strspn(after_pc, " ")] == '\n') {
		const char *word = skip_space(after_pc);

		if (!text_starts_with(word, "in ") && !text_starts_with(word, "in\n") &&
		    skip_word(word) - word < SHORTEST_WRAPPED_NAME)
			end = after_pc;
	}

	/* Much that starts like a frame is none. Only what has proved to be one takes lasting memory. */
	SCOPED_ARENA struct arena *scratch = arena_create();
	const char *text = squeeze(scratch, start, end);
	const char *used = text;

	if (!read_frame_text(scratch, &(const char *){text}, &(struct pasted_frame){0}, form))
		return false;
	*out = (struct pasted_frame){0};
	read_frame_text(arena, &used, out, form);
	*at = pass_over(start, text, used);
	return true;
}

/* The bracket that closes the one at `at`, or NULL. */
static const char *closing_bracket(const char *at)
{
	int depth = 0;

	for (const char *next = at; *next && next < at + LONGEST_SYMBOL && depth <= MAX_NESTING; next++) {
		depth += (*next == '(') - (*next == ')');
		if (!depth)
			return next;
	}
	return NULL;
}

/* "/lib/libibverbs.so.1(ibv_destroy_ah+0x3) [0x7f8edb2fc4a3]", "./app(+0x2889)[0x55b30972c889]", "./app[0x402889]". */
bool read_symbol_frame(struct arena *arena, const char **at, struct pasted_frame *out)
{
	/* The scan tries each "#", and again after each quote mark. A long word must not be read from all of them. */
	if (**at == '#')
		return false;

	const char *path = *at;
	const char *bracket = path + strcspn(path, " \t\n([]:\"`|");
	const char *close = *bracket == '(' ? closing_bracket(bracket) : NULL;
	const char *next = close ? close + 1 : bracket;
	uint64_t pc;

	if (bracket == path || !match(&next, " [%x]", &pc))
		return false;

	const char *plus = close ? memrchr(bracket, '+', (size_t)(close - bracket)) : NULL;

	if (close ? close > bracket + 1 && !plus : *bracket != '[' && !memchr(path, '/', (size_t)(bracket - path)))
		return false;
	*out = (struct pasted_frame){
		.has_pc = true, .pc = pc, .module = arena_strndup(arena, path, (size_t)(bracket - path))};
	if (plus == bracket + 1)
		out->has_offset = match(&plus, "+%x", &out->offset);
	else if (plus)
		set_function(arena, squeeze(arena, bracket + 1, plus), out);
	*at = next;
	return true;
}
