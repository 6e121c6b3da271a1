#include "report/render/json_stream.h"

#include <assert.h>
#include <inttypes.h>

#include "report/render/inert.h"
#include "report/report.h"

static void new_line(struct json_stream *stream)
{
	fputc_unlocked('\n', stream->out);
	for (size_t i = 0; i < 2 * stream->depth; i++)
		fputc_unlocked(' ', stream->out);
}

static void write_quoted(FILE *out, const char *text)
{
	fputc_unlocked('"', out);
	while (*text) {
		uint32_t character;
		size_t length = utf8_decode(text, &character);

		if (!length)
			fprintf(out, "\\\\x%02x", (unsigned char)*text++);
		else if (character_is_active(character))
			fprintf(out, "\\u%04" PRIx32, character);
		else if (character == '"' || character == '\\')
			fprintf(out, "\\%c", *text);
		else
			for (size_t i = 0; i < length; i++)
				fputc_unlocked(text[i], out);
		text += length;
	}
	fputc_unlocked('"', out);
}

static void begin_member(struct json_stream *stream, const char *key)
{
	struct stream_level *level = &stream->levels[stream->depth];

	if (!stream->depth)
		return;
	if (level->has_members)
		fputs_unlocked(level->one_line ? ", " : ",", stream->out);
	if (!level->one_line)
		new_line(stream);
	level->has_members = true;
	if (key) {
		write_quoted(stream->out, key);
		fputs_unlocked(": ", stream->out);
	}
}

static void begin_container(struct json_stream *stream, const char *key, char opener, char closer)
{
	bool one_line = stream->levels[stream->depth].one_line;

	assert(stream->depth + 1 < STREAM_MAX_DEPTH);
	begin_member(stream, key);
	fputc_unlocked(opener, stream->out);
	stream->levels[++stream->depth] = (struct stream_level){.closer = closer, .one_line = one_line};
}

void stream_object(struct json_stream *stream, const char *key)
{
	begin_container(stream, key, '{', '}');
}

void stream_array(struct json_stream *stream, const char *key)
{
	begin_container(stream, key, '[', ']');
}

void stream_one_line(struct json_stream *stream)
{
	stream->levels[stream->depth].one_line = true;
}

void begin_row(struct json_stream *stream, const char *key)
{
	stream_object(stream, key);
	stream_one_line(stream);
}

void stream_end(struct json_stream *stream)
{
	const struct stream_level *level = &stream->levels[stream->depth--];

	if (level->has_members && !level->one_line)
		new_line(stream);
	fputc_unlocked(level->closer, stream->out);
	if (!stream->depth)
		new_line(stream);
}

void stream_null(struct json_stream *stream, const char *key)
{
	begin_member(stream, key);
	fputs_unlocked("null", stream->out);
}

void stream_bool(struct json_stream *stream, const char *key, bool value)
{
	begin_member(stream, key);
	fputs_unlocked(value ? "true" : "false", stream->out);
}

void stream_number(struct json_stream *stream, const char *key, int64_t value)
{
	begin_member(stream, key);
	fprintf(stream->out, "%" PRId64, value);
}

void stream_count(struct json_stream *stream, const char *key, uint64_t value)
{
	if (value > INT64_MAX)
		value = INT64_MAX;
	stream_number(stream, key, (int64_t)value);
}

void stream_if_known(struct json_stream *stream, const char *key, bool is_known, int64_t value)
{
	if (is_known)
		stream_number(stream, key, value);
	else
		stream_null(stream, key);
}

void stream_nonzero(struct json_stream *stream, const char *key, int64_t value)
{
	stream_if_known(stream, key, value != 0, value);
}

void stream_address(struct json_stream *stream, const char *key, bool known, uint64_t address)
{
	begin_member(stream, key);
	if (known && address != ADDRESS_REDACTED)
		fprintf(stream->out, "\"0x%" PRIx64 "\"", address);
	else
		fputs_unlocked("null", stream->out);
}

void stream_string(struct json_stream *stream, const char *key, const char *value)
{
	begin_member(stream, key);
	if (value)
		write_quoted(stream->out, value);
	else
		fputs_unlocked("null", stream->out);
}

void stream_strings(struct json_stream *stream, const char *key, const struct strings *values)
{
	stream_array(stream, key);
	EACH (value, values)
		stream_string(stream, NULL, *value);
	stream_end(stream);
}

void stream_phrase(struct json_stream *stream, const char *key, struct arena *arena, const struct phrase *phrase)
{
	stream_string(stream, key, phrase_text(arena, phrase));
}

void stream_phrases(struct json_stream *stream, const char *key, struct arena *arena, const struct phrases *phrases)
{
	stream_array(stream, key);
	EACH (phrase, phrases)
		stream_phrase(stream, NULL, arena, *phrase);
	stream_end(stream);
}
