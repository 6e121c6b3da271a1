/* docs/schema/job.schema.json and docs/jobs.md change with the JSON here. */
#include <inttypes.h>

#include "cli/job/job.h"
#include "report/render/html.h"
#include "report/render/json_parts.h"
#include "report/render/living_part.h"
#include "report/render/page.h"
#include "report/render/sections.h"

#define PROCESSES_SHOWN 16
#define WAITS_SHOWN 32
#define NAME_COLUMNS 14
#define MISSING_NAME "(missing)"

/* The part of the job that people are shown: the rank to look at, and outwards from it. */
struct excerpt {
	LIST(const struct job_process *) processes;
	LIST(const struct job_end *)
	waits; /* the weightiest from one process to another, or to those that are missing */
};

static size_t place_of(const struct excerpt *excerpt, const struct job_process *process)
{
	size_t place = 0;

	while (place < excerpt->processes.count && excerpt->processes.items[place] != process)
		place++;
	return place;
}

static void show(struct arena *arena, struct excerpt *excerpt, const struct job_process *process)
{
	if (excerpt->processes.count < PROCESSES_SHOWN && place_of(excerpt, process) == excerpt->processes.count)
		LIST_PUSH(arena, &excerpt->processes, process);
}

static const struct job_process *awaited_by(const struct job_end *end)
{
	return end->mate ? end->mate->process : NULL;
}

static bool is_wait(const struct job_end *end)
{
	return link_wait_of(end) != LINK_IDLE && !end->is_ambiguous && awaited_by(end) != end->process;
}

static void show_wait(struct arena *arena, struct excerpt *excerpt, const struct job_end *end)
{
	if (!is_wait(end) || (end->mate && place_of(excerpt, awaited_by(end)) == excerpt->processes.count))
		return;
	EACH (shown, &excerpt->waits) {
		if ((*shown)->process != end->process || awaited_by(*shown) != awaited_by(end))
			continue;
		if (link_wait_of(*shown) == LINK_RECEIVE)
			*shown = end;
		return;
	}
	if (excerpt->waits.count < WAITS_SHOWN)
		LIST_PUSH(arena, &excerpt->waits, end);
}

static struct excerpt excerpt_of(struct arena *arena, const struct job *job)
{
	struct excerpt excerpt = {0};

	if (job->verdict.process)
		show(arena, &excerpt, job->verdict.process);
	EACH (process, &job->processes)
		EACH (end, &(*process)->ends)
			if (job->verdict.class == JOB_MISSING && !end->mate && is_wait(end))
				show(arena, &excerpt, *process);
	for (size_t i = 0; i < excerpt.processes.count; i++) {
		const struct job_process *process = excerpt.processes.items[i];

		EACH (end, &process->ends)
			if (end->mate && is_wait(end->mate))
				show(arena, &excerpt, end->mate->process);
	}
	EACH (process, &job->processes)
		show(arena, &excerpt, *process);
	EACH (process, &excerpt.processes)
		EACH (end, &(*process)->ends)
			show_wait(arena, &excerpt, end);
	return excerpt;
}

static bool is_blamed(const struct job *job, const struct job_process *process)
{
	return job->verdict.process && job->verdict.process->index == process->index;
}

static const char *name_text(struct arena *arena, const struct job_process *process)
{
	return phrase_text(arena, job_process_name(arena, process));
}

static const char *awaited_text(struct arena *arena, const struct job_end *end)
{
	return end->mate ? name_text(arena, end->mate->process) : MISSING_NAME;
}

static const char *wait_text(struct arena *arena, const struct job_end *end)
{
	enum link_wait wait = link_wait_of(end);
	const char *what = "may wait for a completion";

	if (wait == LINK_FAILED)
		what = "is in error";
	else if (wait == LINK_SEND)
		what = arena_printf(arena, "has %" PRId64 " to send%s", end->sends,
		                    lacks_receive_at_mate(end) ? ", and the peer has no receive" : "");
	else if (wait == LINK_RECEIVE)
		what = arena_printf(arena, "has %" PRId64 " to receive", end->receives);
	if (!end->qp_number)
		return arena_printf(arena, "%s %s", end->source, what);
	return arena_printf(arena, "QP 0x%" PRIx32 " %s", end->qp_number, what);
}

static const char *state_text(struct arena *arena, const struct job_process *process)
{
	const struct group_member *member = process->member;
	const char *state = fate_words[process->fate];

	if (process->fate == FATE_RUNNING && process->occupation == OCCUPATION_AWAITS_COMPLETION)
		state = "waits for a completion";
	else if (process->fate == FATE_RUNNING && process->wait)
		state = process->wait;
	if (member->best_finding >= LIKELY)
		return arena_printf(arena, "%s; %s", state, member->class);
	return state;
}

static const char *place_text(struct arena *arena, const struct job_process *process)
{
	if (!process->identity.host)
		return arena_printf(arena, "pid %" PRId64, process->member->pid);
	return arena_printf(arena, "pid %" PRId64 " on %s", process->member->pid, process->identity.host);
}

static const char *totals_text(struct arena *arena, const struct job *job, const struct excerpt *excerpt)
{
	const char *text = arena_printf(arena, "Processes: %zu. Connections between them: %zu.", job->processes.count,
	                                job->pair_count);

	if (excerpt->processes.count == job->processes.count)
		return text;
	return arena_printf(arena, "%s Only %zu are shown, and --format json has all.", text, excerpt->processes.count);
}

static const char *headline(struct arena *arena, const struct job_verdict *verdict)
{
	return arena_printf(arena, "%s (%s, %s)", phrase_text(arena, verdict->title), job_class_words[verdict->class],
	                    confidence_words[verdict->confidence]);
}

static void write_waits(struct page *page, const struct excerpt *excerpt)
{
	if (!excerpt->waits.count)
		return;
	page_section(page, "WAITS");

	size_t indent = page->hang;

	EACH (end, &excerpt->waits) {
		if (end != excerpt->waits.items)
			page_line(page, indent, indent);
		page_printf(page, STYLE_PLAIN, "%s -> %s", name_text(page->arena, (*end)->process),
		            awaited_text(page->arena, *end));
		page_column(page, indent + 2 * (size_t)NAME_COLUMNS);
		page_text(page, STYLE_PLAIN, wait_text(page->arena, *end));
	}
}

static void write_processes(struct page *page, const struct job *job, const struct excerpt *excerpt)
{
	page_section(page, "PROCESSES");

	size_t indent = page->hang;

	EACH (process, &excerpt->processes) {
		if (process != excerpt->processes.items)
			page_line(page, indent, indent);
		page_text(page, is_blamed(job, *process) ? STYLE_ALARM : STYLE_PLAIN, name_text(page->arena, *process));
		page_column(page, indent + NAME_COLUMNS);
		page_printf(page, STYLE_PLAIN, "%s: %s", place_text(page->arena, *process),
		            state_text(page->arena, *process));
	}
}

void job_write_text(FILE *out, const struct job *job, bool color)
{
	SCOPED_PAGE struct page page = page_open(out, color);
	struct excerpt excerpt = excerpt_of(page.arena, job);

	page_gap(&page);
	page_text(&page, STYLE_PLAIN, totals_text(page.arena, job, &excerpt));
	page_section(&page, "VERDICT");

	size_t indent = page.hang;

	page_text(&page, STYLE_STRONG, headline(page.arena, &job->verdict));
	page_line(&page, indent, indent);
	page_text(&page, STYLE_PLAIN, phrase_text(page.arena, job->verdict.summary));
	if (job->verdict.process) {
		page_line(&page, indent, indent);
		page_printf(&page, STYLE_PLAIN, "See %s", job->verdict.process->member->path);
	}
	write_waits(&page, &excerpt);
	write_processes(&page, job, &excerpt);
	section_gaps(&page, &job->gaps);
}

static void draw_waits(const struct document *document, const struct job *job, const struct excerpt *excerpt)
{
	struct arena *arena = document->arena;
	struct wait_drawing drawing = {0};
	bool has_missing = false;

	EACH (process, &excerpt->processes)
		LIST_PUSH(arena, &drawing.nodes,
		          (struct wait_node){name_text(arena, *process), state_text(arena, *process),
		                             is_blamed(job, *process)});
	/* The place of NULL is the one after the last. */
	EACH (end, &excerpt->waits) {
		LIST_PUSH(arena, &drawing.arrows,
		          (struct wait_arrow){place_of(excerpt, (*end)->process), place_of(excerpt, awaited_by(*end))});
		has_missing |= !(*end)->mate;
	}
	if (has_missing)
		LIST_PUSH(arena, &drawing.nodes,
		          (struct wait_node){MISSING_NAME, "not among the inputs", job->verdict.class == JOB_MISSING});
	html_draw_waits(document, &drawing);
}

static void write_page(const struct document *document, const struct job *job, bool can_draw)
{
	const struct elements *elements = document->markup->elements;
	struct arena *arena = document->arena;
	struct excerpt excerpt = excerpt_of(arena, job);
	struct strings waits = {0}, processes = {0};

	ADD_CELLS(document, &waits, "Process", "Waits for", "Because");
	EACH (end, &excerpt.waits)
		ADD_CELLS(document, &waits, name_text(arena, (*end)->process), awaited_text(arena, *end),
		          wait_text(arena, *end));
	ADD_CELLS(document, &processes, "Process", "Where", "State", "Input");
	EACH (process, &excerpt.processes)
		ADD_CELLS(document, &processes, name_text(arena, *process), place_text(arena, *process),
		          state_text(arena, *process), (*process)->member->path);
	elements->paragraph(document, totals_text(arena, job, &excerpt));
	elements->heading(document, 2, headline(arena, &job->verdict));
	elements->paragraph(document, phrase_text(arena, job->verdict.summary));
	if (excerpt.waits.count) {
		elements->heading(document, 2, "Waits");
		if (can_draw)
			draw_waits(document, job, &excerpt);
		elements->table(document, &waits, 3);
	}
	elements->heading(document, 2, "Processes");
	elements->table(document, &processes, 4);
	if (job->gaps.count)
		outline_gaps(document, &job->gaps);
}

void job_write_markdown(const struct document *document, const void *subject)
{
	write_page(document, subject, false);
}

void job_write_html(const struct document *document, const void *subject)
{
	write_page(document, subject, true);
}

static void stream_rank(struct json_stream *stream, const char *key, int rank)
{
	stream_if_known(stream, key, rank != NO_RANK, rank);
}

static void stream_verdict(struct json_stream *stream, const struct job *job)
{
	const struct job_verdict *verdict = &job->verdict;

	stream_object(stream, "verdict");
	stream_string(stream, "class", job_class_words[verdict->class]);
	stream_string(stream, "confidence", confidence_words[verdict->confidence]);
	stream_phrase(stream, "title", job->arena, verdict->title);
	stream_phrase(stream, "summary", job->arena, verdict->summary);
	stream_rank(stream, "rank", verdict->rank);
	if (verdict->process)
		stream_count(stream, "process", verdict->process->index);
	else
		stream_null(stream, "process");
	stream_end(stream);
}

static void stream_process(struct json_stream *stream, const struct job_process *process)
{
	SCOPED_ARENA struct arena *arena = arena_create();
	const struct group_member *member = process->member;

	begin_row(stream, NULL);
	stream_string(stream, "path", member->path);
	stream_string(stream, "host", process->identity.host);
	stream_nonzero(stream, "pid", member->pid);
	stream_rank(stream, "rank", process->identity.rank);
	stream_string(stream, "fate", fate_words[process->fate]);
	stream_string(stream, "time", time_text(arena, member->time.microseconds));
	stream_object(stream, "verdict");
	stream_string(stream, "class", member->class);
	stream_string(stream, "confidence", confidence_words[member->confidence]);
	stream_string(stream, "title", member->title);
	stream_end(stream);
	stream_end(stream);
}

static void stream_link(struct json_stream *stream, const struct job_end *end)
{
	static const char *const waits[] = {[LINK_SEND] = "send",
	                                    [LINK_RECEIVE] = "receive",
	                                    [LINK_COMPLETION] = "completion",
	                                    [LINK_FAILED] = "failed"};
	static const char *const pairings[] = {[PAIRED_BY_ADDRESSES] = "addresses",
	                                       [PAIRED_BY_EQUAL_PSNS] = "equal-psns",
	                                       [PAIRED_BY_NEAR_PSNS] = "near-psns"};

	begin_row(stream, NULL);
	stream_count(stream, "from", end->process->index);
	stream_count(stream, "to", end->mate->process->index);
	stream_rank(stream, "from_rank", end->process->identity.rank);
	stream_rank(stream, "to_rank", end->mate->process->identity.rank);
	stream_nonzero(stream, "qp_num", end->qp_number);
	stream_nonzero(stream, "peer_qp_num", end->mate->qp_number);
	stream_string(stream, "waits", waits[link_wait_of(end)]);
	stream_string(stream, "paired_by", pairings[end->pairing]);
	stream_end(stream);
}

void job_write_json(FILE *out, const struct job *job)
{
	struct json_stream stream = begin_document(out);

	stream_verdict(&stream, job);
	stream_array(&stream, "processes");
	EACH (process, &job->processes)
		stream_process(&stream, *process);
	stream_end(&stream);
	stream_array(&stream, "links");
	EACH (process, &job->processes)
		EACH (end, &(*process)->ends)
			if (end->mate && end->mate->process != *process)
				stream_link(&stream, end);
	stream_end(&stream);
	stream_strings(&stream, "set_aside", &job->set_aside);
	write_gaps(&stream, &job->gaps);
	stream_end(&stream);
}
