/* Writes sections as headings, paragraphs, lists and tables. Markdown and HTML share these writers. */
#ifndef REPORT_RENDER_OUTLINE_H
#define REPORT_RENDER_OUTLINE_H

#include "report/render/document.h"

struct elements {
	/* Level 1 is the title. */
	void (*heading)(const struct document *document, int level, const char *text);
	void (*paragraph)(const struct document *document, const char *text);
	void (*list)(const struct document *document, const struct strings *items);
	/* The header is the first row. A NULL cell is empty. */
	void (*table)(const struct document *document, const struct strings *cells, size_t columns);
	void (*crash_stack)(const struct document *document, const struct crash_text *crash);
};

/* Appends to the cells of a table. */
#define ADD_CELLS(document, cells, ...)                                                                                \
	outline_add_cells(document, cells, (const char *const[]){__VA_ARGS__},                                         \
	                  ARRAY_COUNT(((const char *const[]){__VA_ARGS__})))
void outline_add_cells(const struct document *document, struct strings *cells, const char *const *row, size_t count);

void outline_heading(const struct document *document, enum section section);

/* Each of these can be the member of `struct markup` that has its name. */
void outline_title(const struct document *document);
void outline_crash(const struct document *document, const struct crash_text *crash);
void outline_chain(const struct document *document, const struct link_texts *links);
void outline_other_findings(const struct document *document, const struct finding_texts *findings);
void outline_known_issues(const struct document *document, const struct issue_texts *issues);
void outline_gaps(const struct document *document, const struct gaps *gaps);
void outline_notes(const struct document *document, enum section section, const struct strings *lines);

#endif
