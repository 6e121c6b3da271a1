/* Wrapped text for a terminal or a ticket, in sections and columns. All that is written is made inert. */
#ifndef REPORT_RENDER_PAGE_H
#define REPORT_RENDER_PAGE_H

#include <stdbool.h>
#include <stdio.h>

#include "base/arena.h"

#define PAGE_WIDTH 100

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_FAINT,
	STYLE_ALARM,
};

struct page {
	FILE *out;
	struct arena *arena; /* for strings that are needed until the page is closed */
	bool color;
	bool started;
	size_t width;  /* PAGE_WIDTH, unless it is changed before the first word */
	size_t column; /* of the last character written */
	size_t spaces; /* owed before the next word, so that no line ends in any */
	size_t hang;   /* where a wrapped line continues */
};

struct page page_open(FILE *out, bool color);
void page_close(struct page *page);
#define SCOPED_PAGE __attribute__((cleanup(page_close)))

/* Starts a line at column `indent`. */
void page_line(struct page *page, size_t indent, size_t hang);
/* Starts a line after an empty one. */
void page_gap(struct page *page);
/* A gap and a label. Text hangs where it starts, after the label. */
void page_section(struct page *page, const char *label);
/* Moves on to `column`, or by two spaces if that is further. Text hangs at `column`. */
void page_column(struct page *page, size_t column);

/* Wraps between words. NULL writes nothing. */
void page_text(struct page *page, enum style style, const char *text);
void page_printf(struct page *page, enum style style, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* Moves to the next line as a whole, if it does not fit on this one. */
void page_phrase(struct page *page, enum style style, const char *text);

/* The columns that `text` takes once it is inert; 0 for NULL. */
size_t page_width(struct page *page, const char *text);

#endif
