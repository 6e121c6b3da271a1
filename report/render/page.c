#include "report/render/page.h"

#include <string.h>
#include <sys/param.h>

#include "report/render/inert.h"

#define SECTION_TEXT_COLUMN 9

static const char *const style_codes[] = {
	[STYLE_STRONG] = "\033[1m",
	[STYLE_FAINT] = "\033[2m",
	[STYLE_ALARM] = "\033[1;31m",
};

struct page page_open(FILE *out, bool color)
{
	return (struct page){.out = out, .arena = arena_create(), .color = color, .width = PAGE_WIDTH};
}

void page_close(struct page *page)
{
	page_line(page, 0, 0);
	arena_destroy(page->arena);
}

void page_line(struct page *page, size_t indent, size_t hang)
{
	if (page->column)
		fputc('\n', page->out);
	page->column = 0;
	page->spaces = indent;
	page->hang = hang;
}

void page_gap(struct page *page)
{
	page_line(page, 0, 0);
	if (page->started)
		fputc('\n', page->out);
}

void page_section(struct page *page, const char *label)
{
	page_gap(page);
	page_phrase(page, STYLE_STRONG, label);
	page_column(page, MAX(SECTION_TEXT_COLUMN, page->column + 2));
}

void page_column(struct page *page, size_t column)
{
	page->spaces = MAX(column, page->column + 2) - page->column;
	page->hang = column;
}

static bool starts_character(char byte)
{
	return (byte & 0xc0) != 0x80;
}

static size_t count_characters(const char *text, size_t size)
{
	size_t count = 0;

	for (size_t i = 0; i < size; i++)
		count += starts_character(text[i]);
	return count;
}

/* A word that is longer than a whole line is cut. */
static void write_word(struct page *page, enum style style, const char *word, size_t size)
{
	bool styled = page->color && style != STYLE_PLAIN;

	if (page->column + page->spaces + count_characters(word, size) > page->width && page->column > page->hang)
		page_line(page, page->hang, page->hang);
	for (size_t i = 0; i < size; i++) {
		if (starts_character(word[i]) && page->column + page->spaces >= page->width)
			page_line(page, page->hang, page->hang);
		for (; page->spaces; page->spaces--, page->column++)
			fputc_unlocked(' ', page->out);
		if (styled && i == 0)
			fputs(style_codes[style], page->out);
		fputc_unlocked(word[i], page->out);
		page->column += starts_character(word[i]);
	}
	if (styled && size)
		fputs("\033[m", page->out);
	page->started = true;
}

void page_text(struct page *page, enum style style, const char *text)
{
	for (text = inert_text(page->arena, text ? text : ""); *text;) {
		size_t size = strcspn(text, " ");

		if (size)
			write_word(page, style, text, size);
		for (text += size; *text == ' '; text++)
			page->spaces++;
	}
}

void page_printf(struct page *page, enum style style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	page_text(page, style, arena_vprintf(page->arena, format, arguments));
	va_end(arguments);
}

void page_phrase(struct page *page, enum style style, const char *text)
{
	text = inert_text(page->arena, text);
	write_word(page, style, text, strlen(text));
}

size_t page_width(struct page *page, const char *text)
{
	text = inert_text(page->arena, text ? text : "");
	return count_characters(text, strlen(text));
}
