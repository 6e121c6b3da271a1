#include "dump/input/apport.h"

#include <string.h>
#include <sys/param.h>

#include "base/list.h"
#include "dump/input/limits.h"

#define CORE_FIELD "\nCoreDump: base64"
#define ALPHABET "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
#define NOT_A_DIGIT 0xff

struct field {
	struct stream stream;
	uint8_t digits[256];
	uint32_t bits;
	unsigned int bit_count;
	uint64_t blanks; /* less the bytes that were decoded */
	bool at_line_start;
	bool complete;
};

/* Whole groups of four digits, which is nearly all of a line. Returns the number of bytes made. */
static size_t decode_groups(const uint8_t digits[256], struct stream *source, uint8_t *out, size_t room)
{
	size_t limit = MIN(source->available / 4, room / 3), count = 0;

	for (const uint8_t *in = source->next; count < limit; count++, in += 4, out += 3) {
		uint32_t a = digits[in[0]], b = digits[in[1]], c = digits[in[2]], d = digits[in[3]];
		uint32_t bits = a << 18 | b << 12 | c << 6 | d;

		if ((a | b | c | d) == NOT_A_DIGIT)
			break;
		out[0] = (uint8_t)(bits >> 16);
		out[1] = (uint8_t)(bits >> 8);
		out[2] = (uint8_t)bits;
	}
	stream_take(source, 4 * count);
	return 3 * count;
}

/* Returns the number of bytes made: 0 or 1. */
static size_t decode_character(struct field *field, uint8_t character, uint8_t *out)
{
	if (field->at_line_start && character != ' ') {
		field->complete = true;
	} else if (field->digits[character] != NOT_A_DIGIT) {
		field->bits = field->bits << 6 | field->digits[character];
		field->bit_count += 6;
	} else if (character && strchr("= \r\n", character) && field->blanks++ < MAX_PADDING) {
		field->bit_count = 0;
	} else {
		error_set(&field->stream.failure, "copy it again", "is an apport report whose core is not base64");
		field->complete = true;
	}
	field->at_line_start = character == '\n';
	if (field->bit_count < 8)
		return 0;
	field->bit_count -= 8;
	*out = (uint8_t)(field->bits >> field->bit_count);
	return 1;
}

static size_t read_field(struct stream *stream, uint8_t *buffer, size_t size)
{
	struct field *field = (struct field *)stream;
	struct stream *source = stream->source;
	size_t made = 0;

	while (made < size && !field->complete && stream_more(source)) {
		if (!field->bit_count && !field->at_line_start)
			made += decode_groups(field->digits, source, buffer + made, size - made);
		if (made < size && source->available) {
			made += decode_character(field, *source->next, buffer + made);
			stream_take(source, 1);
		}
	}
	field->blanks -= MIN(field->blanks, made);
	return made;
}

static struct stream *open_field(struct stream *source)
{
	struct field *field = ARENA_NEW(source->arena, struct field);

	field->stream = (struct stream){.read = read_field, .source = source, .arena = source->arena};
	memset(field->digits, NOT_A_DIGIT, sizeof(field->digits));
	for (size_t i = 0; i < strlen(ALPHABET); i++)
		field->digits[(uint8_t)ALPHABET[i]] = (uint8_t)i;
	return &field->stream;
}

struct stream *apport_open(struct stream *source, bool *has_core)
{
	LIST(uint8_t) text = {0};
	size_t matched = 0, count = 0;

	if (!stream_shows(source, 0, "ProblemType: "))
		return NULL;
	for (; CORE_FIELD[matched] && count < MAX_PADDING && stream_more(source); count++) {
		uint8_t character = *source->next;

		matched = character == (uint8_t)CORE_FIELD[matched] ? matched + 1 : character == '\n';
		if (count < MAX_TEXT_SIZE)
			LIST_PUSH(source->arena, &text, character);
		stream_take(source, 1);
	}
	*has_core = !CORE_FIELD[matched];
	if (*has_core)
		return open_field(source);

	struct stream *stream = stream_from_memory(source->arena, text.items, text.count);

	stream->source = source;
	if (count == MAX_PADDING)
		error_set(&stream->failure, "run apport-unpack, and name its CoreDump",
		          "is an apport report with no core within the limit of %d MiB", (int)(MAX_PADDING / MIB));
	return stream;
}
