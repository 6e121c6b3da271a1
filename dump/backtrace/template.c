#include "dump/backtrace/template.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "dump/backtrace/internal.h"

#define LONGEST_TOKEN 512
#define LONGEST_STRETCH 400
#define LONGEST_NAME 4096
#define MOST_WORDS_IN_NAME 6
/* Brackets that never close would otherwise be followed to the longest name's end, from each of them. */
#define DEEPEST_NESTING 32
#define MOST_STEPS 4096
#define MOST_PIECES 64
#define SHORTEST_COLUMN 8

enum shape {
	SHAPE_LITERAL,
	SHAPE_CHOICE,
	SHAPE_DECIMAL,
	SHAPE_NUMBER, /* decimal, or hexadecimal after 0x */
	SHAPE_HEX,    /* with or without 0x */
	SHAPE_COLUMN, /* the same, but with 0x or else padded, so that it is no word and no small number */
	SHAPE_WORD,
	SHAPE_BRACKETS,
	SHAPE_LINE_END,
	SHAPE_WORD_END,
	/* These take as little as lets the rest match. */
	SHAPE_TOKEN,
	SHAPE_STRETCH,
	SHAPE_NAME,
};

static const struct {
	const char *name;
	enum shape shape;
} slots[SLOT_COUNT] = {
	[SLOT_NUMBER] = {"n", SHAPE_DECIMAL},
	[SLOT_PC] = {"pc", SHAPE_COLUMN},
	[SLOT_COLUMN] = {"column", SHAPE_COLUMN},
	[SLOT_OFFSET] = {"offset", SHAPE_HEX},
	[SLOT_LINE] = {"line", SHAPE_DECIMAL},
	[SLOT_FUNCTION] = {"function", SHAPE_NAME},
	[SLOT_MODULE] = {"module", SHAPE_TOKEN},
	[SLOT_FILE] = {"file", SHAPE_TOKEN},
	[SLOT_ARGUMENTS] = {"arguments", SHAPE_BRACKETS},
	[SLOT_SIGNAL] = {"signal", SHAPE_WORD},
	[SLOT_HEX_TID] = {"hex_tid", SHAPE_HEX},
	[SLOT_FAULT] = {"fault", SHAPE_HEX},
	[SLOT_HOST] = {"host", SHAPE_TOKEN},
	[SLOT_PID] = {"pid", SHAPE_DECIMAL},
	[SLOT_TID] = {"tid", SHAPE_DECIMAL},
	[SLOT_RANK] = {"rank", SHAPE_DECIMAL},
	[SLOT_STATUS] = {"status", SHAPE_WORD},
	[SLOT_SYNDROME] = {"syndrome", SHAPE_HEX},
	[SLOT_VENDOR_ERROR] = {"vendor_err", SHAPE_NUMBER},
	[SLOT_QP] = {"qp", SHAPE_NUMBER},
	[SLOT_PEER] = {"peer", SHAPE_TOKEN},
	[SLOT_DEVICE] = {"device", SHAPE_WORD},
	[SLOT_ADDRESS] = {"address", SHAPE_COLUMN},
	[SLOT_CALL] = {"call", SHAPE_WORD},
	[SLOT_ERRNO] = {"errno", SHAPE_DECIMAL},
	[SLOT_EVENT] = {"event", SHAPE_WORD},
	[SLOT_DIGITS] = {"digits", SHAPE_DECIMAL},
	[SLOT_HEX] = {"hex", SHAPE_HEX},
	[SLOT_WORD] = {"word", SHAPE_WORD},
	[SLOT_TOKEN] = {"token", SHAPE_TOKEN},
	[SLOT_BRACKETS] = {"()", SHAPE_BRACKETS},
	[SLOT_STRETCH] = {"*", SHAPE_STRETCH},
	[SLOT_LINE_END] = {"$", SHAPE_LINE_END},
	[SLOT_WORD_END] = {"end", SHAPE_WORD_END},
};

struct piece {
	enum shape shape;
	enum text_slot slot;
	struct text_span text; /* of a literal or a choice */
};

struct text_template {
	LIST_MEMBERS(struct piece);
};

struct attempt {
	const struct piece *last;
	struct captures *captures;
	const char *end;
	unsigned int steps;
};

bool is_word_character(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

static bool read_braces(struct text_span inside, struct piece *piece)
{
	size_t length = (size_t)(inside.end - inside.start);

	*piece = (struct piece){.shape = SHAPE_CHOICE, .text = inside};
	for (enum text_slot slot = 0; slot < SLOT_COUNT; slot++) {
		if (strlen(slots[slot].name) == length && !strncmp(slots[slot].name, inside.start, length)) {
			*piece = (struct piece){.shape = slots[slot].shape, .slot = slot};
			return true;
		}
	}
	return memchr(inside.start, '|', length);
}

const struct text_template *template_compile(struct arena *arena, const char *source)
{
	struct text_template *form = ARENA_NEW(arena, struct text_template);

	while (*source) {
		struct piece piece = {.shape = SHAPE_LITERAL, .text = {source, strchrnul(source, '{')}};
		const char *next = piece.text.end;

		if (*source == '{') {
			next = strchr(source, '}');
			if (!next || !read_braces((struct text_span){source + 1, next}, &piece))
				return NULL;
			next++;
		}
		LIST_PUSH(arena, form, piece);
		source = next;
	}
	if (form->count == 0 || form->count > MOST_PIECES)
		return NULL;
	return form;
}

struct text_templates templates_compile(struct arena *arena, const char *const *sources)
{
	struct text_templates forms = {0};

	for (; sources && *sources; sources++)
		LIST_PUSH(arena, &forms, template_compile(arena, *sources));
	return forms;
}

/* Each end_of_ function returns NULL if the text does not have that shape. */
static const char *end_of_literal(const char *at, struct text_span literal)
{
	for (const char *next = literal.start; next < literal.end; next++) {
		if (*next == ' ' && (*at != ' ' || at[1] <= ' '))
			at = skip_space(at);
		else if (*at == *next || ((*at ^ *next) == ('a' ^ 'A') && isalpha((unsigned char)*next)))
			at++;
		else
			return NULL;
	}
	return at;
}

static bool is_digit_of(char character, int base)
{
	if (base == 16)
		return isxdigit((unsigned char)character);
	return character >= '0' && character <= '9';
}

static const char *end_of_digits(const char *at, int base)
{
	const char *end = at;

	while (end < at + LONGEST_TOKEN && is_digit_of(*end, base))
		end++;
	return end > at ? end : NULL;
}

static bool has_hex_mark(const char *at)
{
	return at[0] == '0' && (at[1] == 'x' || at[1] == 'X');
}

/* WinDbg puts a backtick between the halves of an address. */
static const char *end_of_column(const char *at)
{
	if (has_hex_mark(at))
		return end_of_digits(at + 2, 16);
	if (!isxdigit((unsigned char)*at))
		return NULL;

	const char *end = end_of_digits(at, 16);

	if (*end == '`' && end_of_digits(end + 1, 16))
		end = end_of_digits(end + 1, 16);
	if (end - at < SHORTEST_COLUMN || is_word_character(*end))
		return NULL;
	return end;
}

static const char *end_of_word(const char *at)
{
	const char *end = at;

	while (end < at + LONGEST_TOKEN && is_word_character(*end))
		end++;
	return end > at ? end : NULL;
}

static const char *end_of_brackets(const char *at)
{
	int depth = 0;

	if (*at != '(')
		return NULL;
	for (const char *next = at; *next && next < at + LONGEST_NAME && depth <= DEEPEST_NESTING; next++) {
		depth += (*next == '(') - (*next == ')');
		if (!depth)
			return next + 1;
	}
	return NULL;
}

static const char *end_of_line(const char *at)
{
	at += strspn(at, " \t");
	return !*at || *at == '\n' ? at : NULL;
}

static const char *end_of_fixed(const struct piece *piece, const char *at)
{
	switch (piece->shape) {
	case SHAPE_DECIMAL:
		return end_of_digits(at, 10);
	case SHAPE_NUMBER:
		return has_hex_mark(at) ? end_of_digits(at + 2, 16) : end_of_digits(at, 10);
	case SHAPE_HEX:
		return end_of_digits(has_hex_mark(at) ? at + 2 : at, 16);
	case SHAPE_COLUMN:
		return end_of_column(at);
	case SHAPE_WORD:
		return end_of_word(at);
	case SHAPE_BRACKETS:
		return end_of_brackets(at);
	case SHAPE_LINE_END:
		return end_of_line(at);
	case SHAPE_WORD_END:
		return is_word_character(*at) ? NULL : at;
	default:
		return end_of_literal(at, piece->text);
	}
}

static bool match_from(struct attempt *attempt, const struct piece *piece, const char *at);

/* Whether the rest matches once the piece has taken this span. Slots are filled only on the way back from a match. */
static bool take(struct attempt *attempt, const struct piece *piece, const char *start, const char *end)
{
	if (!end || attempt->steps++ > MOST_STEPS)
		return false;
	if (piece == attempt->last)
		attempt->end = end;
	else if (!match_from(attempt, piece + 1, end))
		return false;
	if (piece->shape > SHAPE_CHOICE)
		attempt->captures->slots[piece->slot] = (struct text_span){start, end};
	return true;
}

static bool take_choice(struct attempt *attempt, const struct piece *piece, const char *at)
{
	for (const char *start = piece->text.start; start <= piece->text.end;) {
		const char *end = start;

		while (*end != '|' && *end != '}')
			end++;
		if (take(attempt, piece, at, end_of_literal(at, (struct text_span){start, end})))
			return true;
		start = end + 1;
	}
	return false;
}

/* Whether the next piece may start with white space, and so must not be found in the middle of a word. */
static bool ends_at_space(const struct attempt *attempt, const struct piece *piece)
{
	return piece == attempt->last || (piece[1].shape == SHAPE_LITERAL && *piece[1].text.start == ' ');
}

static bool take_token(struct attempt *attempt, const struct piece *piece, const char *at)
{
	bool is_whole = ends_at_space(attempt, piece);

	for (const char *end = at; *end && !isspace((unsigned char)*end) && end < at + LONGEST_TOKEN;) {
		end++;
		if (is_whole && *end && !isspace((unsigned char)*end))
			continue;
		if (take(attempt, piece, at, end))
			return true;
	}
	return false;
}

static bool take_stretch(struct attempt *attempt, const struct piece *piece, const char *at)
{
	for (const char *end = at; end < at + LONGEST_STRETCH; end++) {
		if (take(attempt, piece, at, end))
			return true;
		if (!*end || (end[0] == '\n' && end[1] == '\n'))
			break;
	}
	return false;
}

/* At the end of a template nothing else shows that "void" or "const" belongs to the name. */
static bool name_goes_on(const char *at, const char *end)
{
	if (*end != ' ')
		return false;
	if (text_starts_with(end, " const") && !is_word_character(end[strlen(" const")]))
		return true;

	size_t length = strcspn(end + 1, " \n(");

	return !memchr(at, '(', (size_t)(end - at)) && isalpha((unsigned char)end[1]) && memchr(end, '<', length + 1);
}

/* Whether the "<" at `at` is that of "operator<" or "operator<<", in the name that starts at `name`. */
static bool follows_operator(const char *name, const char *at)
{
	const size_t reach = strlen("operator");

	return (size_t)(at - name) >= reach && memmem(at - reach, reach, "rator", strlen("rator"));
}

/* A C++ or Rust name may hold spaces, inside its brackets and before it. It never ends inside them. */
static bool take_name(struct attempt *attempt, const struct piece *piece, const char *at)
{
	bool is_whole = ends_at_space(attempt, piece);
	int depth = 0, words = 0;

	for (const char *end = at; *end && end < at + LONGEST_NAME && words < MOST_WORDS_IN_NAME;) {
		char character = *end++;

		if (character == '(' || (character == '<' && (depth || !follows_operator(at, end - 1))))
			depth++;
		else if (depth && (character == ')' || character == '>'))
			depth--;
		else if (!depth &&
		         (character == '\n' || (character == ' ' && (end == at + 1 || strchr("#/.@0123456789", *end)))))
			return false;
		if (depth > DEEPEST_NESTING)
			return false;
		if (depth || character == ' ')
			continue;

		bool is_word_end = !*end || isspace((unsigned char)*end);

		words += is_word_end;
		if ((is_whole && !is_word_end) || (is_word_character(character) && is_word_character(*end)))
			continue;
		if (piece == attempt->last && name_goes_on(at, end))
			continue;
		if (take(attempt, piece, at, end))
			return true;
	}
	return false;
}

static bool match_from(struct attempt *attempt, const struct piece *piece, const char *at)
{
	switch (piece->shape) {
	case SHAPE_CHOICE:
		return take_choice(attempt, piece, at);
	case SHAPE_TOKEN:
		return take_token(attempt, piece, at);
	case SHAPE_STRETCH:
		return take_stretch(attempt, piece, at);
	case SHAPE_NAME:
		return take_name(attempt, piece, at);
	default:
		return take(attempt, piece, at, end_of_fixed(piece, at));
	}
}

bool template_match(const struct text_template *form, const char **at, struct captures *captures)
{
	struct attempt attempt = {.last = &form->items[form->count - 1], .captures = captures};

	if (!match_from(&attempt, form->items, *at))
		return false;
	*at = attempt.end;
	return true;
}

bool template_search(const struct text_template *form, const char *start, const char *end, struct captures *captures)
{
	for (const char *at = start; at < end; at++) {
		if (at > start && is_word_character(at[-1]) && is_word_character(*at))
			continue;
		if (template_match(form, &(const char *){at}, captures))
			return true;
	}
	return false;
}

bool captured(const struct captures *captures, enum text_slot slot)
{
	return captures->slots[slot].start;
}

uint64_t captured_number(const struct captures *captures, enum text_slot slot)
{
	const char *start = captures->slots[slot].start;
	enum shape shape = slots[slot].shape;

	if (!start)
		return 0;
	if (shape == SHAPE_HEX || shape == SHAPE_COLUMN || (shape != SHAPE_DECIMAL && has_hex_mark(start)))
		return strtoull(start, NULL, 16);
	return strtoull(start, NULL, 10);
}

const char *captured_text(struct arena *arena, const struct captures *captures, enum text_slot slot)
{
	if (!captured(captures, slot))
		return NULL;
	return squeeze(arena, captures->slots[slot].start, captures->slots[slot].end);
}
