#include "report/render/sections.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "report/render/render.h"

/* A core from another machine lacks a hundred libraries, all for one reason. */
#define MOST_GAPS_OF_A_KIND 3

const char *address_text(struct arena *arena, uint64_t address)
{
	return address == ADDRESS_REDACTED ? REDACTED : arena_printf(arena, "0x%" PRIx64, address);
}

struct strings phrase_texts(struct arena *arena, const struct phrases *phrases)
{
	struct strings texts = {0};

	EACH (phrase, phrases)
		LIST_PUSH(arena, &texts, phrase_text(arena, *phrase));
	return texts;
}

const char *phrase_text_or_empty(struct arena *arena, const struct phrase *phrase)
{
	return phrase ? phrase_text(arena, phrase) : "";
}

const char *with_commas(struct arena *arena, const struct strings *parts)
{
	if (!parts->count)
		return NULL;

	const char *text = parts->items[0];

	for (size_t i = 1; i < parts->count; i++)
		text = arena_printf(arena, "%s, %s", text, parts->items[i]);
	return text;
}

const char *report_program_name(const struct report *report)
{
	if (report->process.executable)
		return text_file_name(report->process.executable);
	if (report->process.name)
		return report->process.name;
	return "unknown program";
}

const char *process_identity(struct arena *arena, const struct report_process *process)
{
	const char *kind = process->cpu ? process->cpu : "a backtrace";

	if (!process->pid)
		return kind;
	return arena_printf(arena, "pid %d, %s", process->pid, kind);
}

void section_heading(struct page *page, const struct report *report)
{
	page_line(page, 0, 2);
	page_printf(page, STYLE_PLAIN, "%s: ", text_file_name(report->process.input));
	page_text(page, STYLE_STRONG, report_program_name(report));
	page_printf(page, STYLE_PLAIN, " (%s)", process_identity(page->arena, &report->process));
	EACH (software, &report->software)
		page_printf(page, STYLE_PLAIN, ", %s", phrase_text(page->arena, *software));
}

static bool same_kind(const struct gap *a, const struct gap *b)
{
	return text_equal(a->code, b->code) && (a->remedy == b->remedy || text_equal(a->remedy, b->remedy));
}

static void write_sentence(struct page *page, const char *text, bool capital)
{
	if (!text || !*text)
		return;
	page_printf(page, STYLE_PLAIN, "%c%s%s ", capital ? toupper((unsigned char)*text) : *text, text + 1,
	            strchr(".?!", text[strlen(text) - 1]) ? "" : ".");
}

void section_gaps(struct page *page, const struct gaps *gaps)
{
	if (!gaps->count)
		return;
	page_section(page, "NOT CHECKED");

	bool *written = arena_array(page->arena, gaps->count, sizeof(bool));
	size_t margin = page->hang;

	for (size_t first = 0; first < gaps->count; first++) {
		size_t count = 0;

		if (written[first])
			continue;
		for (size_t i = first; i < gaps->count; i++) {
			if (!same_kind(&gaps->items[first], &gaps->items[i]))
				continue;
			written[i] = true;
			if (++count > MOST_GAPS_OF_A_KIND)
				continue;
			if (i)
				page_line(page, margin, margin);
			write_sentence(page, phrase_text(page->arena, gaps->items[i].message), false);
		}
		if (count > MOST_GAPS_OF_A_KIND) {
			page_line(page, margin, margin);
			page_printf(page, STYLE_PLAIN, "%zu more like these are in the JSON report. ",
			            count - MOST_GAPS_OF_A_KIND);
		}
		write_sentence(page, gaps->items[first].remedy, true);
	}
}

const char *verdict_headline(struct arena *arena, const struct report *report)
{
	const struct report_finding *verdict = &report->verdict;

	return arena_printf(arena, "%s (%s, %s)", phrase_text_or_empty(arena, verdict->title), verdict->rule->class,
	                    confidence_words[verdict->confidence]);
}
