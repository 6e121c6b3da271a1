#include <criterion/criterion.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/libraries/verbs/verbs.h"
#include "report/redact/redact.h"
#include "report/render/inert.h"
#include "report/render/page.h"
#include "report/render/render.h"
#include "report/render/thread_graph.h"

static struct arena *arena;
static struct report report;

#define BIAS 0x400000
#define SAY(...) PHRASE(arena, __VA_ARGS__)

static struct report_thread *add_thread(int tid)
{
	LIST_PUSH(arena, &report.threads, (struct report_thread){.tid = tid});
	return &report.threads.items[report.threads.count - 1];
}

static struct report_frame *add_frame(struct report_thread *thread, const char *function, uint64_t offset)
{
	struct report_frame *frame = LIST_ADD(arena, &thread->frames);

	*frame = (struct report_frame){.pc = BIAS + offset,
	                               .offset = offset,
	                               .has_offset = true,
	                               .function = function,
	                               .module = "app",
	                               .trust = TRUST_CFI};
	return frame;
}

static void set_up(void)
{
	arena = arena_create();
	report = (struct report){
		.arena = arena,
		.gaps.arena = arena,
		.process = {.input = "/var/core.7", .pid = 7, .cpu = "x86-64", .executable = "/opt/app"},
		.crash = {.signal = "SIGSEGV",
	                  .tid = 7,
	                  .has_address = true,
	                  .description = SAY("reading address 0x0")},
		.verdict = {.rule = &use_after_free_rule,
	                    .confidence = LIKELY,
	                    .title = SAY("Freed AH"),
	                    .summary = SAY("It is gone.")},
	};
	LIST_PUSH(arena, &report.modules,
	          (struct report_module){.path = "/opt/app", .name = "app", .build_id = "ab12"});
	add_thread(7);
}

static void tear_down(void)
{
	arena_destroy(arena);
}

TestSuite(render, .init = set_up, .fini = tear_down);

static const char *rendered(renderer *render, bool color)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	render(out, &report, color);
	cr_assert(!fclose(out));
	arena_defer(arena, free, text);
	return text;
}

static void expect_part(const char *text, const char *part)
{
	cr_expect(strstr(text, part), "no \"%s\" in:\n%s", part, text);
}

static size_t count_lines(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += *text == '\n';
	return count;
}

static json_t *parsed(renderer *render)
{
	json_error_t problem;
	json_t *root = json_loads(rendered(render, true), JSON_REJECT_DUPLICATES, &problem);

	cr_assert(root, "%s", problem.text);
	return root;
}

static void fill_every_section(void)
{
	struct report_thread *thread = &report.threads.items[0];

	LIST_PUSH(arena, &report.software, SAY("rdma-core 44.0"));
	LIST_PUSH(arena, &report.verdict.evidence, SAY("The chunk is in a tcache."));
	LIST_PUSH(arena, &report.verdict.advice, SAY("Destroy it once."));
	LIST_PUSH(arena, &report.findings, report.verdict);
	LIST_PUSH(arena, &report.findings,
	          (struct report_finding){
			  .rule = &concurrent_access_rule, .title = SAY("Shared"), .summary = SAY("Two readers.")});
	add_frame(thread, "on_fault", 0x10);
	add_frame(thread, NULL, 0x20);
	add_frame(thread, "ops.poll_cq", 0x30)->named_by_slot = true;

	struct report_frame *frame = add_frame(thread, "stop", 0x40);

	frame->file = "/src/stop.c";
	frame->line = 12;
	frame->inlined = true;
	LIST_PUSH(arena, &frame->arguments, (struct report_argument){"ah", "0x500", true});
	LIST_PUSH(arena, &frame->arguments, (struct report_argument){.name = "n"});
	add_frame(thread, "main", 0x40)->trust = TRUST_SCAN;
	thread->incomplete = SAY("no CFI");
	report.crash.frame = 1;
	LIST_PUSH(arena, &report.chain,
	          (struct report_link){.expression = SAY("ah"),
	                               .has_value = true,
	                               .value = 0x500,
	                               .type = "ibv_ah",
	                               .state = "freed",
	                               .note = SAY("in a tcache"),
	                               .first_bad = true});
	LIST_PUSH(arena, &report.chain, (struct report_link){.expression = SAY("->context"), .state = "unchecked"});
	LIST_PUSH(arena, &report.thread_notes, SAY("No other thread uses it."));
	LIST_PUSH(arena, &report.known_issues,
	          (struct report_known_issue){.id = "x",
	                                      .project = "DPDK",
	                                      .commit = "abc",
	                                      .title = "A bug",
	                                      .status = ISSUE_AFFECTED,
	                                      .note = SAY("Fixed in 1.2.")});
	gap_add(&report.gaps, "not-dumped", "set the filter", SAY("hugepages are not in this core"));
	report.quotes_process_data = true;
}

Test(render, text_gives_the_answer_first_and_then_what_supports_it)
{
	fill_every_section();
	cr_expect_str_eq(rendered(render_verdict_text, false),
	                 "core.7: app (pid 7, x86-64), rdma-core 44.0\n\n"
	                 "VERDICT  Freed AH (likely)  [use-after-free]\n"
	                 "  It is gone.\n"
	                 "  - The chunk is in a tcache.\n\n"
	                 "CRASH    SIGSEGV in thread 7, reading address 0x0\n"
	                 "  ... before #1: a signal handler that ran afterwards\n"
	                 "  #1 app+0x20\n"
	                 "  #2 ops.poll_cq                 app+0x30 (ops slot)\n"
	                 "  #3 stop (ah@entry=0x500, n=?)  app  stop.c:12  [inlined]\n"
	                 "  #4 main                        app  [scan: may be stale]\n"
	                 "  ... the stack ends early: no CFI\n\n"
	                 "POINTER CHAIN\n"
	                 "  ah         0x500  ibv_ah  in a tcache  <- first bad link\n"
	                 "  ->context  ?              unchecked\n\n"
	                 "ALSO     Shared (possible)  [concurrent-access]\n"
	                 "  Two readers.\n\n"
	                 "THREADS  No other thread uses it.\n\n"
	                 "KNOWN ISSUE  DPDK abc: A bug. Fixed in 1.2.\n\n"
	                 "NEXT     Destroy it once.\n\n"
	                 "NOT CHECKED  hugepages are not in this core. Set the filter.\n\n"
	                 "This report quotes data from the memory of the process. Read it before you share it, or "
	                 "use\n--redact.\n");
}

Test(render, color_adds_escape_sequences_and_changes_nothing_else)
{
	fill_every_section();

	const char *colored = rendered(render_verdict_text, true);
	char *plain = arena_array(arena, strlen(colored) + 1, 1);
	size_t length = 0;

	expect_part(colored, "\033[1mVERDICT");
	for (const char *at = colored; *at; at++) {
		if (*at == '\033')
			at += strcspn(at, "m");
		else
			plain[length++] = *at;
	}
	cr_expect_str_eq(plain, rendered(render_verdict_text, false));
}

Test(render, no_line_is_wider_than_the_page_or_ends_in_a_space)
{
	fill_every_section();
	for (int width = 1; width < 300; width += 7) {
		const char *word = arena_printf(arena, "%0*d", width, 0);
		const struct phrase *words = SAY("{} a {}  b", as_word(word), as_word(word));

		report.verdict.summary = report.chain.items[0].note = report.chain.items[0].expression = words;
		report.threads.items[0].frames.items[3].function = report.threads.items[0].frames.items[3].file = word;
		for (const char *line = rendered(render_verdict_text, false); *line; line += strcspn(line, "\n") + 1) {
			size_t length = strcspn(line, "\n");

			cr_assert(length <= PAGE_WIDTH && (!length || line[length - 1] != ' '), "%d: %s", width, line);
		}
	}
}

Test(render, hostile_bytes_stay_inert_in_every_format)
{
	static renderer *const renderers[] = {render_verdict_text, render_threads_text,     render_verdict_json,
	                                      render_threads_json, render_verdict_markdown, render_threads_markdown,
	                                      render_verdict_html, render_threads_html};
	const char *hostile = "\033]0;x\a\r\"\\\xc2\x9b\xff\xe2\x80\xaeZ";

	fill_every_section();

	const struct phrase *quoted = SAY("{text}", as_quote(hostile));

	report.process.input = report.process.executable = report.process.command = report.crash.message = hostile;
	report.modules.items[0].name = report.threads.items[0].frames.items[1].module = hostile;
	report.verdict.summary = report.chain.items[0].note = report.threads.items[0].activity = quoted;
	report.threads.items[0].frames.items[3].function = report.threads.items[0].frames.items[3].file = hostile;
	gap_add(&report.gaps, "truncated", hostile, quoted);
	for (size_t i = 0; i < ARRAY_COUNT(renderers); i++)
		for (const char *at = rendered(renderers[i], false); *at; at++)
			cr_assert(*at == '\n' || (*at >= ' ' && *at <= '~'), "renderer %zu: byte %#x", i, *at);

	json_t *root = parsed(render_verdict_json);

	cr_expect_str_eq(json_string_value(json_object_get(json_object_get(root, "process"), "command")),
	                 "\033]0;x\a\r\"\\\xc2\x9b\\xff\xe2\x80\xaeZ");
	json_decref(root);
}

Test(render, markdown_leaves_prose_alone_and_puts_the_rest_in_code_spans)
{
	report.verdict.summary = SAY("1. See (www.example.org), @all #7 :+1: <b> a`b|c in free(), 22.11.5 and 0x10.");
	expect_part(rendered(render_verdict_markdown, false), "\n`1`. See (`www.example.org`), `@all` `#7` `:+1`: "
	                                                      "`<b>` `a\\x60b\\x7cc` in `free()`, 22.11.5 and 0x10.\n");
}

Test(render, graph_merges_threads_with_the_same_ties_and_shows_who_holds_their_lock)
{
	for (int tid = 100; tid < 1100; tid++)
		add_thread(tid)->wait = (struct report_wait){.kind = "mutex", .address = 0x5000, .owner = 7};

	struct thread_graph graph = thread_graph_of(arena, &report);

	cr_assert(graph.sources.count == 2 && graph.targets.count == 1);
	cr_expect_str_eq(graph.sources.items[0].edges.items[0].label, "holds");
	cr_expect_eq(graph.sources.items[1].threads.count, 1000);
}

Test(render, graph_of_a_cycle_ties_no_thread_to_a_lock_that_it_does_not_touch)
{
	struct report_finding *cycle = LIST_ADD(arena, &report.findings);

	*cycle = (struct report_finding){.rule = &deadlock_rule, .has_object = true, .object_address = 0x5000};
	LIST_PUSH(arena, &cycle->tids, 7);
	report.threads.items[0].wait = (struct report_wait){.kind = "join", .owner = 8};
	add_thread(8)->wait = (struct report_wait){.kind = "mutex", .address = 0x5000};

	struct thread_graph graph = thread_graph_of(arena, &report);

	cr_assert_eq(graph.sources.items[0].edges.count, 1);
	cr_expect_str_eq(graph.targets.items[graph.sources.items[0].edges.items[0].target].type, GRAPH_THREAD_END);
}

Test(render, graph_of_many_objects_is_cut_short_and_says_so)
{
	for (int tid = 100; tid < 1100; tid++) {
		struct report_thread *thread = add_thread(tid);

		thread->object_type = &ibv_cq_type;
		thread->object_address = (uint64_t)tid * 0x1000;
	}
	expect_part(rendered(render_threads_html, false), "976 more threads are not drawn");
}

Test(render, sound_utf8_is_kept_and_malformed_utf8_is_spelled_out)
{
	cr_expect_str_eq(inert_text(arena, "größe 核 🙂"), "größe 核 🙂");
	cr_expect_str_eq(inert_text(arena, "\xc0\xaf"), "\\xc0\\xaf");
	cr_expect_str_eq(inert_text(arena, "\xed\xa0\x80"), "\\xed\\xa0\\x80");
	cr_expect_str_eq(inert_text(arena, "\xf4\x90\x80\x80"), "\\xf4\\x90\\x80\\x80");
	cr_expect_str_eq(inert_text(arena, "é\xe2\x82"), "é\\xe2\\x82");
}

Test(render, recursion_is_folded_and_its_caller_stays_in_view)
{
	struct report_thread *thread = &report.threads.items[0];

	add_frame(thread, "leaf", 1);
	for (int i = 0; i < 50000; i++) {
		add_frame(thread, "even", 2);
		add_frame(thread, "odd", 3);
	}
	add_frame(thread, "main", 4);

	const char *text = rendered(render_verdict_text, false);

	expect_part(text, "... #3 to #100000: the 2 frames above, 49999 more times\n  #100001 main");
	cr_expect_lt(count_lines(text), 15);
}

Test(render, a_long_stack_loses_its_middle_and_says_how_much)
{
	for (unsigned int i = 0; i < 100; i++)
		add_frame(&report.threads.items[0], "f", i);
	expect_part(rendered(render_verdict_text, false),
	            "  #9  f  app\n  ... 88 more frames\n  #98 f  app\n  #99 f  app\n");
}

Test(render, identical_stacks_are_grouped_apart_from_the_crashed_thread)
{
	add_frame(&report.threads.items[0], "poll", 1);
	for (int tid = 100; tid < 10100; tid++)
		add_frame(add_thread(tid), "poll", 1);
	add_frame(add_thread(20000), "poll", 2);
	add_frame(add_thread(20001), "poll", 2);
	report.threads.items[report.threads.count - 1].activity = SAY("on ibv_cq 0x10");
	cr_expect_str_eq(rendered(render_threads_text, false),
	                 "core.7: app (pid 7, x86-64)\n\n"
	                 "THREAD   7  SIGSEGV, reading address 0x0\n  #0 poll  app  [cfi]\n\n"
	                 "10000 THREADS  100-10099\n  #0 poll  app  [cfi]\n\n"
	                 "2 THREADS  20000, 20001\n  20001: on ibv_cq 0x10\n  #0 poll  app  [cfi]\n");
}

Test(render, many_gaps_of_one_kind_share_a_remedy_and_hide_no_other_kind)
{
	for (int i = 0; i < 100; i++)
		gap_add(&report.gaps, "missing-binary", "Use --sysroot.", SAY("lib{}.so is missing", as_number(i)));
	gap_add(&report.gaps, "truncated", "Raise the limit.", SAY("The core is cut off."));
	expect_part(rendered(render_verdict_text, false),
	            "lib2.so is missing.\n"
	            "             97 more like these are in the JSON report. Use --sysroot.\n"
	            "             The core is cut off. Raise the limit.\n");
}

Test(render, json_tells_a_zero_address_from_an_unknown_one)
{
	const char *address;
	const char *offset;

	fill_every_section();

	json_t *root = parsed(render_verdict_json);

	cr_assert(!json_unpack(root, "{s{ss} s{sn sn} s[{sn}] s[{s[{ss sn sn}]}] sn}", "crash", "address", &address,
	                       "verdict", "object", "freed_by", "chain", "address", "threads", "frames", "offset",
	                       &offset, "file", "line", "signature"));
	cr_expect_str_eq(address, "0x0");
	cr_expect_str_eq(offset, "0x10");
	json_decref(root);
}

Test(render, a_core_without_notes_still_renders)
{
	report.process.pid = 0;
	report.process.executable = NULL;
	report.crash = (struct report_crash){0};
	report.threads.count = 0;
	expect_part(rendered(render_verdict_text, false), "core.7: unknown program (x86-64)\n");
	expect_part(rendered(render_verdict_text, false), "No signal is recorded");
	expect_part(rendered(render_verdict_json, false), "\"pid\": null,\n    \"executable\": null");
	cr_expect_str_eq(rendered(render_threads_json, false),
	                 "{\n  \"schema\": 1,\n  \"threads\": [],\n  \"gaps\": []\n}\n");
}

Test(render, facts_list_each_named_value_once)
{
	report.verdict.summary =
		SAY("Thread {thread} freed {address} {}.", as_thread(7), as_address(0x500), as_word("twice"));
	LIST_PUSH(arena, &report.verdict.evidence, SAY("Thread {thread}, not {thread}.", as_thread(7), as_thread(8)));
	expect_part(rendered(render_verdict_json, false),
	            "\"facts\": [\n"
	            "      {\"name\": \"thread\", \"kind\": \"thread\", \"value\": 7},\n"
	            "      {\"name\": \"address\", \"kind\": \"address\", \"value\": \"0x500\"},\n"
	            "      {\"name\": \"thread\", \"kind\": \"thread\", \"value\": 8}\n    ]");
}

Test(render, redaction_blanks_values_by_kind_and_leaves_our_own_words)
{
	LIST_PUSH(arena, &report.mapped, (struct report_range){.start = 0x70000, .end = 0x80000});
	LIST_PUSH(arena, &report.mapped_files, "/data/memory");
	report.verdict.summary =
		SAY("{address} is free memory in {file}, and holds {value} from {binary}.", as_address(0x70010),
	            as_file("memory"), as_address(0x746572636573), as_binary("/opt/app"));
	report = *report_redact(&report);
	expect_part(rendered(render_verdict_text, false),
	            "0x70010 is free memory in <redacted>, and holds <redacted> from <redacted>/app.");
	expect_part(rendered(render_verdict_json, false),
	            "{\"name\": \"value\", \"kind\": \"address\", \"value\": null}");
}
