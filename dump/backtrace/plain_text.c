/* Every step after decoding only shortens the text, so it works in place. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "dump/backtrace/internal.h"

#define SNIFFED_BYTES 256
#define LONGEST_TAG 2048
#define REPLACEMENT 0xfffd

static char *put_character(char *out, uint32_t character)
{
	static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
	unsigned int more = (unsigned int)((character >= 0x80) + (character >= 0x800) + (character >= 0x10000));

	*out++ = (char)(character ? leads[more] | character >> 6 * more : ' ');
	while (more--)
		*out++ = (char)(0x80 | (character >> 6 * more & 0x3f));
	return out;
}

/* Which byte of each pair is the high one: 1, 0, or -1 if this is not UTF-16. Without a BOM, ASCII's zeros tell. */
static int utf16_high_byte(const uint8_t *bytes, size_t size)
{
	size_t zeros[2] = {0};
	size_t count = size < SNIFFED_BYTES ? size : SNIFFED_BYTES;

	if (size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2)))
		return bytes[0] == 0xff;
	for (size_t i = 0; i < count; i++)
		zeros[i % 2] += !bytes[i];
	return zeros[1] > count / 4 && zeros[1] > 4 * zeros[0]   ? 1
	       : zeros[0] > count / 4 && zeros[0] > 4 * zeros[1] ? 0
	                                                         : -1;
}

static char *decode(struct arena *arena, const uint8_t *bytes, size_t size)
{
	int high = utf16_high_byte(bytes, size);
	char *text = arena_array(arena, (high < 0 ? size : size / 2 * 3) + 1, 1);
	char *out = text;

	for (size_t i = 0; high < 0 && i < size; i++)
		*out++ = (char)(bytes[i] ? bytes[i] : ' ');
	for (size_t i = 0; high >= 0 && i + 1 < size; i += 2) {
		uint32_t unit = (uint32_t)(bytes[i + (size_t)high] << 8 | bytes[i + !high]);

		out = put_character(out, unit >> 11 == 0xd800 >> 11 ? REPLACEMENT : unit);
	}
	return text;
}

struct replacement {
	const char *from;
	const char *to; /* no longer than that */
};

/* Copies one character, or the replacement of what starts there. `table` ends with an empty row. */
static void copy_replacing(const char **in, char **out, const struct replacement *table)
{
	for (; table->from; table++) {
		if (**in == *table->from && text_starts_with(*in, table->from)) {
			*in += strlen(table->from);
			*out = mempcpy(*out, table->to, strlen(table->to));
			return;
		}
	}
	*(*out)++ = *(*in)++;
}

static void replace_all(char *text, const struct replacement *table)
{
	char *out = text;

	for (const char *in = text; *in;)
		copy_replacing(&in, &out, table);
	*out = '\0';
}

static void undo_typography(char *text)
{
	static const struct replacement table[] = {
		{"\r\n", "\n"},
		{"\r", "\n"},
		{"\xef\xbb\xbf", ""},
		{"\u00a0", " "},
		{"\u202f", " "},
		{"\u200b", ""},
		{"\u2028", "\n"},
		{"\u2018", "'"},
		{"\u2019", "'"},
		{"\u201c", "\""},
		{"\u201d", "\""},
		{"\x1a", ""},
		{0},
	};
	char *out = text;

	for (const char *in = text; *in;) {
		if (*in == '\033' && in[1] == '[') {
			in += 2 + strspn(in + 2, "0123456789;?");
			in += isalpha((unsigned char)*in) != 0;
		} else if (*in == '\xa0' && (out == text || !(out[-1] & 0x80))) {
			/* Latin-1's no-break space. */
			in++;
			*out++ = ' ';
		} else if (*in >= ' ') {
			*out++ = *in++;
		} else {
			copy_replacing(&in, &out, table);
		}
	}
	*out = '\0';
}

static void undo_quoted_printable(char *text)
{
	char *out = text;

	for (const char *in = text; *in;) {
		if (text_starts_with(in, "=\n")) {
			in += 2;
		} else if (*in == '=' && isxdigit((unsigned char)in[1]) && isxdigit((unsigned char)in[2])) {
			char byte = (char)strtoul((const char[]){in[1], in[2], '\0'}, NULL, 16);

			*out++ = (char)(byte ? byte : ' ');
			in += 3;
		} else {
			*out++ = *in++;
		}
	}
	*out = '\0';
}

static bool names_tag(const char *name, size_t length, const char *const *tags)
{
	for (; *tags; tags++)
		if (strlen(*tags) == length && !strncasecmp(name, *tags, length))
			return true;
	return false;
}

/* Only tags that are known go, since a careless page leaves gdb's <optimized out> unescaped. */
static bool skip_tag(const char **in, char **out)
{
	static const char *const blocks[] = {"br",         "p",     "div",  "pre",  "tr", "li",
	                                     "blockquote", "table", "html", "body", NULL};
	static const char *const spans[] = {"span", "a",    "b",  "i",  "u",   "em",  "strong",
	                                    "font", "code", "tt", "td", "wbr", "o:p", NULL};
	const char *name = *in + 1 + ((*in)[1] == '/');
	size_t length = 0;

	while (isalpha((unsigned char)name[length]) || name[length] == ':')
		length++;

	bool is_block = names_tag(name, length, blocks);

	if ((!is_block && !names_tag(name, length, spans)) || !strchr("> \n/", name[length]))
		return false;
	while (length < LONGEST_TAG && name[length] && !strchr("<>", name[length]))
		length++;
	if (name[length] != '>')
		return false;
	*in = name + length + 1;
	if (is_block)
		*(*out)++ = '\n';
	return true;
}

static void undo_html(char *text)
{
	static const struct replacement entities[] = {{"&nbsp;", " "},  {"&lt;", "<"},   {"&gt;", ">"},  {"&amp;", "&"},
	                                              {"&quot;", "\""}, {"&apos;", "'"}, {"&num;", "#"}, {0}};
	char *out = text;

	for (const char *in = text; *in;) {
		uint64_t code = 0;
		char *end = NULL;

		if (*in == '<' && skip_tag(&in, &out))
			continue;
		if (text_starts_with(in, "&#") && isalnum((unsigned char)in[2]))
			code = tolower((unsigned char)in[2]) == 'x' ? strtoull(in + 3, &end, 16)
			                                            : strtoull(in + 2, &end, 10);
		if (code && code <= 0x10ffff && *end == ';') {
			in = end + 1;
			out = put_character(out, (uint32_t)code);
		} else {
			copy_replacing(&in, &out, entities);
		}
	}
	*out = '\0';
}

static bool holds_any(const char *text, const char *const *marks)
{
	for (; *marks; marks++)
		if (strcasestr(text, *marks))
			return true;
	return false;
}

const char *plain_text(struct arena *arena, const uint8_t *bytes, size_t size)
{
	static const struct replacement in_json[] = {{"\\\\", "\\"},   {"\\r", ""},  {"\\n", "\n"},    {"\\t", " "},
	                                             {"\\\"", "\""},   {"\\/", "/"}, {"\\u003c", "<"}, {"\\u003e", ">"},
	                                             {"\\u0026", "&"}, {0}};
	static const struct replacement in_syslog[] = {{"#012", "\n"}, {"#011", " "}, {0}};
	static const char *const html[] = {"</", "<br", "&lt;", "&gt;", "&nbsp;", "&#", NULL};
	char *text = decode(arena, bytes, size);

	undo_typography(text);
	if (holds_any(text, (const char *const[]){"=3D0x", "=3D<", "Encoding: quoted-printable", NULL}))
		undo_quoted_printable(text);
	if (holds_any(text, (const char *const[]){"\\n#1 ", "]\\n", "\\n #1 ", NULL}))
		replace_all(text, in_json);
	if (strstr(text, "#012#") || strstr(text, "]#012"))
		replace_all(text, in_syslog);
	if (holds_any(text, html))
		undo_html(text);
	undo_typography(text);
	return text;
}
