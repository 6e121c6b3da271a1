/*
 * Writes JSON as it goes. Jansson would hold a tree of every frame of every thread, and refuses invalid UTF-8, which
 * cores contain. `key` is NULL for an element of an array and for the root.
 */
#ifndef REPORT_RENDER_JSON_STREAM_H
#define REPORT_RENDER_JSON_STREAM_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/phrase.h"

#define STREAM_MAX_DEPTH 16

/* Zeroed but for `out`, it is ready for the root. */
struct json_stream {
	FILE *out;
	size_t depth;
	struct stream_level {
		char closer;
		bool one_line;
		bool has_members;
	} levels[STREAM_MAX_DEPTH];
};

void stream_object(struct json_stream *stream, const char *key);
void stream_array(struct json_stream *stream, const char *key);
/* Keeps the container that was just opened, and all in it, on one line. */
void stream_one_line(struct json_stream *stream);
/* Opens an object that stays on one line. */
void begin_row(struct json_stream *stream, const char *key);
/* Closes the innermost container. */
void stream_end(struct json_stream *stream);

void stream_null(struct json_stream *stream, const char *key);
void stream_bool(struct json_stream *stream, const char *key, bool value);
void stream_number(struct json_stream *stream, const char *key, int64_t value);
/* Many readers refuse a number beyond INT64_MAX, so a larger one becomes that. */
void stream_count(struct json_stream *stream, const char *key, uint64_t value);
void stream_if_known(struct json_stream *stream, const char *key, bool is_known, int64_t value);
/* For ids and line numbers, where 0 is unknown and becomes null. */
void stream_nonzero(struct json_stream *stream, const char *key, int64_t value);
void stream_address(struct json_stream *stream, const char *key, bool known, uint64_t address);
/* NULL becomes null. A byte that is not UTF-8 becomes the four characters \xNN. */
void stream_string(struct json_stream *stream, const char *key, const char *value);
void stream_strings(struct json_stream *stream, const char *key, const struct strings *values);
/* As a string, whose text is made in the arena. NULL becomes null. */
void stream_phrase(struct json_stream *stream, const char *key, struct arena *arena, const struct phrase *phrase);
void stream_phrases(struct json_stream *stream, const char *key, struct arena *arena, const struct phrases *phrases);

#endif
