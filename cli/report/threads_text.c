/* Every stack as text. Threads with identical stacks share one. */
#include "base/map.h"
#include "base/text.h"
#include "cli/report/render.h"
#include "cli/report/sections.h"
#include "cli/report/stack_text.h"

#define MOST_ACTIVITIES 8
/* A larger group lists its consecutive ids as ranges. */
#define MOST_SINGLE_TIDS 32

struct group {
	LIST_MEMBERS(const struct report_thread *);
};

struct groups {
	LIST_MEMBERS(struct group *); /* by first member */
};

static bool same_text(const char *a, const char *b)
{
	return a == b || text_equal(a, b);
}

static bool same_stack(const struct report_thread *a, const struct report_thread *b)
{
	if (a->frames.count != b->frames.count || !a->incomplete != !b->incomplete)
		return false;
	for (size_t i = 0; i < a->frames.count; i++)
		if (!frames_alike(&a->frames.items[i], &b->frames.items[i]) ||
		    !same_text(a->frames.items[i].trust, b->frames.items[i].trust))
			return false;
	return true;
}

static uint64_t hash_stack(const struct report_thread *thread)
{
	uint64_t hash = 0;

	EACH (frame, &thread->frames)
		hash = (hash ^ hash >> 29 ^ frame->pc) * UINT64_C(0x9e3779b97f4a7c15) + 1;
	return hash;
}

static bool took_signal(const struct report *report, const struct report_thread *thread)
{
	return report->crash.signal && thread->tid == report->crash.tid;
}

/* The thread that took the signal stands alone, so that its arguments are shown. */
static struct groups group_threads(struct arena *arena, const struct report *report)
{
	struct groups groups = {0};
	struct map by_hash = {0};

	EACH (thread, &report->threads) {
		uint64_t key = hash_stack(thread);
		struct group *group = NULL;

		while (!took_signal(report, thread) && (group = map_get(&by_hash, key)) &&
		       !same_stack(group->items[0], thread))
			key++;
		if (!group) {
			group = ARENA_NEW(arena, struct group);
			LIST_PUSH(arena, &groups, group);
			if (!took_signal(report, thread))
				map_put(arena, &by_hash, key, group);
		}
		LIST_PUSH(arena, group, thread);
	}
	return groups;
}

static void write_tids(struct page *page, const struct group *group)
{
	for (size_t first = 0, last = 0; first < group->count; first = ++last) {
		while (group->count > MOST_SINGLE_TIDS && last + 1 < group->count &&
		       group->items[last + 1]->tid == (int64_t)group->items[last]->tid + 1)
			last++;

		const char *end = last > first ? arena_printf(page->arena, "-%d", group->items[last]->tid) : "";

		page_printf(page, STYLE_PLAIN, "%d%s%s", group->items[first]->tid, end,
		            last + 1 < group->count ? ", " : "");
	}
}

static void write_activities(struct page *page, const struct group *group)
{
	const char *first = group->items[0]->activity;
	bool shared = true;
	size_t count = 0;

	EACH (member, group)
		shared &= same_text((*member)->activity, first);
	if (shared) {
		page_line(page, 2, 4);
		page_text(page, STYLE_PLAIN, first);
		return;
	}
	EACH (member, group) {
		if ((*member)->activity && ++count <= MOST_ACTIVITIES) {
			page_line(page, 2, 4);
			page_printf(page, STYLE_PLAIN, "%d: %s", (*member)->tid, (*member)->activity);
		}
	}
	if (count > MOST_ACTIVITIES) {
		page_line(page, 2, 4);
		page_printf(page, STYLE_FAINT, "... %zu more in the JSON report", count - MOST_ACTIVITIES);
	}
}

static void write_group(struct page *page, const struct report *report, const struct group *group)
{
	const struct report_thread *thread = group->items[0];
	bool alone = group->count == 1;

	page_section(page, alone ? "THREAD" : arena_printf(page->arena, "%zu THREADS", group->count));
	write_tids(page, group);
	if (took_signal(report, thread)) {
		page_text(page, STYLE_PLAIN, "  ");
		page_text(page, STYLE_ALARM, report->crash.signal);
		if (report->crash.description)
			page_printf(page, STYLE_PLAIN, ", %s", report->crash.description);
	}
	write_activities(page, group);
	stack_write(page, thread,
	            &(struct stack_view){.inner_rows = 200, .outer_rows = 20, .arguments = alone, .every_trust = true});
}

void render_threads_text(FILE *out, const struct report *report, bool color)
{
	SCOPED_PAGE struct page page = page_open(out, color);
	struct groups groups = group_threads(page.arena, report);

	section_heading(&page, report);
	EACH (group, &groups)
		write_group(&page, report, *group);
	section_gaps(&page, report->dump->gaps);
}
