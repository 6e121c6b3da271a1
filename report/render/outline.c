/* Sections as headings, paragraphs, lists and tables. */
#include "report/render/outline.h"

#include "report/render/sections.h"

static const char *const headings[] = {
	[SECTION_CRASH] = "Crash",
	[SECTION_CHAIN] = "Pointer chain",
	[SECTION_OTHER_FINDINGS] = "Also found",
	[SECTION_KNOWN_ISSUES] = "Known issues",
	[SECTION_GRAPH] = "Threads and objects",
	[SECTION_HISTORY] = "History",
	[SECTION_STACKS] = "Stacks",
	[SECTION_GAPS] = "Not checked",
	[SECTION_ADVICE] = "Next",
	[SECTION_THREAD_NOTES] = "Other threads",
	[SECTION_DPDK] = "DPDK",
	[SECTION_PROCESS] = "Process",
	[SECTION_HOST] = "Host",
};

void outline_add_cells(const struct document *document, struct strings *cells, const char *const *row, size_t count)
{
	for (size_t i = 0; i < count; i++)
		LIST_PUSH(document->arena, cells, row[i]);
}

void outline_heading(const struct document *document, enum section section)
{
	document->markup->elements->heading(document, 2, headings[section]);
}

void outline_title(const struct document *document)
{
	const struct elements *elements = document->markup->elements;
	struct strings software = phrase_texts(document->arena, &document->report->software);

	elements->heading(document, 1, document_title(document));
	if (software.count)
		elements->paragraph(document, with_commas(document->arena, &software));
}

void outline_crash(const struct document *document, const struct crash_text *crash)
{
	const struct elements *elements = document->markup->elements;

	outline_heading(document, SECTION_CRASH);
	elements->paragraph(document, crash->headline);
	if (crash->instruction)
		elements->paragraph(document, crash->instruction);
	if (crash->message)
		elements->paragraph(document, crash->message);
	if (crash->thread)
		elements->crash_stack(document, crash);
}

void outline_chain(const struct document *document, const struct link_texts *links)
{
	struct strings cells = {0};

	ADD_CELLS(document, &cells, "Link", "Value", "Type", "State");
	EACH (link, links) {
		const char *state = link->state;

		if (link->first_bad)
			state = arena_printf(document->arena, "%s (first bad link)", state);
		ADD_CELLS(document, &cells, link->expression, link->value ? link->value : "unknown", link->type, state);
	}
	outline_heading(document, SECTION_CHAIN);
	document->markup->elements->table(document, &cells, 4);
}

void outline_other_findings(const struct document *document, const struct finding_texts *findings)
{
	outline_heading(document, SECTION_OTHER_FINDINGS);
	EACH (finding, findings)
		document->markup->finding(document, finding);
}

void outline_known_issues(const struct document *document, const struct issue_texts *issues)
{
	struct strings lines = {0};

	EACH (issue, issues)
		LIST_PUSH(document->arena, &lines,
		          arena_printf(document->arena, "%s: %s", issue->name, issue->description));
	outline_notes(document, SECTION_KNOWN_ISSUES, &lines);
}

void outline_gaps(const struct document *document, const struct gaps *gaps)
{
	struct strings cells = {0};

	ADD_CELLS(document, &cells, "What", "Remedy");
	EACH (gap, gaps) {
		const char *message = phrase_text(document->arena, gap->message);

		ADD_CELLS(document, &cells, message, gap->remedy);
	}
	outline_heading(document, SECTION_GAPS);
	document->markup->elements->table(document, &cells, 2);
}

void outline_notes(const struct document *document, enum section section, const struct strings *lines)
{
	outline_heading(document, section);
	document->markup->elements->list(document, lines);
}
