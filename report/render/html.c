/* One page that holds all it needs. Its security policy forbids every request, and every script but its own. */
#include "report/render/html.h"

#include <string.h>

#include "report/render/history.h"
#include "report/render/html_tables.h"
#include "report/render/inert.h"
#include "report/render/render.h"
#include "report/render/sections.h"
#include "report/render/stack_text.h"

#define GROUPS_OPEN_AT_FIRST 20

void html_text(const struct document *document, const char *text)
{
	for (const char *at = inert_text(document->arena, text ? text : ""); *at; at++)
		if (strchr("<>&\"'", *at))
			fprintf(document->out, "&#%d;", *at);
		else
			fputc(*at, document->out);
}

void html_element(const struct document *document, const char *opening, const char *text)
{
	fprintf(document->out, "<%s>", opening);
	html_text(document, text);
	fprintf(document->out, "</%.*s>", (int)strcspn(opening, " "), opening);
}

static void write_heading(const struct document *document, int level, const char *text)
{
	html_element(document, level == 1 ? "h1" : "h2", text);
	fputc('\n', document->out);
}

static void write_paragraph(const struct document *document, const char *text)
{
	html_element(document, "p", text);
	fputc('\n', document->out);
}

static void write_list(const struct document *document, const struct strings *items)
{
	if (!items->count)
		return;
	fputs("<ul>", document->out);
	EACH (item, items)
		html_element(document, "li", *item);
	fputs("</ul>\n", document->out);
}

static void write_finding(const struct document *document, const struct finding_text *finding)
{
	fprintf(document->out, "<section class=\"finding%s\"%s>", finding->is_alarming ? " alarm" : "",
	        finding->is_verdict ? " id=\"verdict\"" : "");
	html_element(document, finding->is_verdict ? "h2" : "h3", finding->title);
	html_element(document, "span class=\"tag\"", finding->class);
	html_element(document, "span class=\"tag\"", finding->confidence);
	write_paragraph(document, finding->summary);
	write_list(document, &finding->evidence);
	fputs("</section>\n", document->out);
}

static void write_table(const struct document *document, const struct strings *cells, size_t columns)
{
	fputs("<div class=\"scroll\"><table>\n", document->out);
	for (size_t i = 0; i < cells->count; i++) {
		fputs(i % columns ? "" : "<tr>", document->out);
		html_element(document, i < columns ? "th" : "td", cells->items[i]);
		fputs((i + 1) % columns ? "" : "</tr>\n", document->out);
	}
	fputs("</table></div>\n", document->out);
}

static void write_stack(const struct document *document, const struct report_thread *thread,
                        const struct stack_view *view)
{
	bool crashed = thread_took_signal(document->report, thread);
	struct stack_lines lines = stack_lines(document->arena, thread, view);

	fputs("<table class=\"stack\">\n", document->out);
	EACH (line, &lines) {
		if (line->is_remark) {
			fputs("<tr><td></td>", document->out);
			html_element(document, "td colspan=\"2\"", line->call);
		} else {
			bool is_fault = crashed && !line->is_python && line->frame == document->report->crash.frame;

			fputs(is_fault ? "<tr class=\"fault\">" : "<tr>", document->out);
			html_element(document, "td", stack_line_label(document->arena, line));
			html_element(document, "td", line->call);
			fputs("<td>", document->out);
			for (size_t i = 0; i < line->detail_count; i++) {
				html_element(document, line->details[i].style == STYLE_ALARM ? "b" : "span",
				             line->details[i].text);
				fputc(' ', document->out);
			}
			fputs("</td>", document->out);
		}
		fputs("</tr>\n", document->out);
	}
	fputs("</table>\n", document->out);
}

static void write_crash_stack(const struct document *document, const struct crash_text *crash)
{
	write_stack(document, crash->thread,
	            &(struct stack_view){
			    .first_frame = crash->first_frame, .inner_rows = 12, .outer_rows = 2, .arguments = true});
}

static void write_group(const struct document *document, const struct thread_group *group, bool open)
{
	const struct report_thread *thread = group->items[0];
	struct strings activities = document_group_activities(document, group);
	bool alike = thread_group_acts_alike(group);

	/* A large group's title gives ranges, and a search has to find the ids within them. */
	fputs("<details data-tids=\"", document->out);
	EACH (member, group)
		fprintf(document->out, "%s%d", member == group->items ? "" : " ", (*member)->tid);
	fprintf(document->out, "\"%s><summary>", open ? " open" : "");
	html_element(document, "b", document_group_title(document, group));
	fputc(' ', document->out);
	html_element(document, "span", alike ? phrase_text(document->arena, thread->activity) : NULL);
	fputs("</summary>\n", document->out);
	activities.count -= alike && thread->activity;
	write_list(document, &activities);
	write_stack(document, thread,
	            &(struct stack_view){
			    .inner_rows = 500, .outer_rows = 50, .arguments = group->count == 1, .whole_names = true});
	fputs("</details>\n", document->out);
}

static void write_stacks(const struct document *document, const struct thread_groups *groups)
{
	outline_heading(document, SECTION_STACKS);
	fputs("<div id=\"finder\" hidden><input id=\"search\" type=\"search\" aria-label=\"Search the stacks\" "
	      "placeholder=\"Function, library, file, address or thread id\">"
	      "<output id=\"count\" for=\"search\"></output></div>\n<div id=\"stacks\">\n",
	      document->out);
	for (size_t i = 0; i < groups->count; i++)
		write_group(document, groups->items[i], i < GROUPS_OPEN_AT_FIRST);
	fputs("</div>\n", document->out);
}

static const struct elements elements = {
	.heading = write_heading,
	.paragraph = write_paragraph,
	.list = write_list,
	.table = write_table,
	.crash_stack = write_crash_stack,
};

static const struct markup html = {
	.verdict_sections = SECTIONS(SECTION_TITLE, SECTION_VERDICT, SECTION_ADVICE, SECTION_KNOWN_ISSUES,
                                     SECTION_CRASH, SECTION_CHAIN, SECTION_GRAPH, SECTION_HISTORY, SECTION_THREAD_NOTES,
                                     SECTION_OTHER_FINDINGS, SECTION_DPDK, SECTION_GAPS, SECTION_PROCESS, SECTION_HOST,
                                     SECTION_OBJECT_TREE, SECTION_MODULES, SECTION_NOTICE, SECTION_STACKS),
	.threads_sections = SECTIONS(SECTION_TITLE, SECTION_GRAPH, SECTION_STACKS, SECTION_GAPS),
	.most_settings = SIZE_MAX,
	.title = outline_title,
	.finding = write_finding,
	.crash = outline_crash,
	.chain = html_draw_chain,
	.other_findings = outline_other_findings,
	.known_issues = outline_known_issues,
	.graph = html_draw_graph,
	.history = html_draw_timeline,
	.stacks = write_stacks,
	.object_tree = html_write_objects,
	.modules = html_write_modules,
	.gaps = outline_gaps,
	.notice = write_paragraph,
	.notes = outline_notes,
	.elements = &elements,
};

static void open_page(const struct document *document, const char *title)
{
	FILE *out = document->out;

	fprintf(out,
	        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; "
	        "script-src '%s'; base-uri 'none'; form-action 'none'\">\n"
	        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n",
	        html_script_hash);
	html_element(document, "title", title);
	fprintf(out, "\n<style>%s</style>\n</head>\n<body>\n<main>\n", html_style);
}

static void write_page(FILE *out, const struct report *report, void (*write_body)(const struct document *document))
{
	SCOPED_ARENA struct arena *arena = arena_create();
	const struct document document = {.out = out, .arena = arena, .report = report, .markup = &html};

	open_page(&document, document_title(&document));
	write_body(&document);
	fprintf(out, "</main>\n<script>%s</script>\n</body>\n</html>\n", html_script);
}

void render_verdict_html(FILE *out, const struct report *report, bool color __attribute__((unused)))
{
	write_page(out, report, document_write_verdict);
}

void render_threads_html(FILE *out, const struct report *report, bool color __attribute__((unused)))
{
	write_page(out, report, document_write_threads);
}

void render_html_page(FILE *out, const char *title, page_writer *write, const void *subject)
{
	SCOPED_ARENA struct arena *arena = arena_create();
	const struct document document = {.out = out, .arena = arena, .markup = &html};

	open_page(&document, title);
	write_heading(&document, 1, title);
	write(&document, subject);
	fputs("</main>\n</body>\n</html>\n", out);
}

void render_history_html(FILE *out, const struct report *report, bool color __attribute__((unused)))
{
	write_page(out, report, document_write_history);
}
