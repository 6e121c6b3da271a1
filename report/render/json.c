/* The JSON contract. docs/schema/ and docs/json.md change with this file. */
#include "report/render/dpdk_part.h"
#include "report/render/host_part.h"
#include "report/render/json_parts.h"
#include "report/render/living_part.h"
#include "report/render/objects.h"
#include "report/render/render.h"
#include "report/render/setup_part.h"

#define SCHEMA_VERSION 1

static const char *const issue_statuses[] = {
	[ISSUE_UNKNOWN] = "unknown",
	[ISSUE_AFFECTED] = "affected",
	[ISSUE_FIXED] = "fixed",
};

static void write_process(struct json_stream *stream, const struct report *report)
{
	stream_object(stream, "process");
	stream_nonzero(stream, "pid", report->process.pid);
	stream_string(stream, "executable", report->process.executable);
	stream_string(stream, "command", report->process.command);
	stream_string(stream, "arch", report->process.cpu);
	stream_phrases(stream, "software", report->arena, &report->software);
	setup_write_json(stream, report);
	stream_end(stream);
}

static void write_crash(struct json_stream *stream, struct arena *arena, const struct report_crash *crash)
{
	stream_object(stream, "crash");
	stream_string(stream, "signal", crash->signal);
	stream_nonzero(stream, "tid", crash->tid);
	stream_address(stream, "address", crash->has_address, crash->address);
	stream_phrase(stream, "description", arena, crash->description);
	stream_phrase(stream, "instruction", arena, crash->instruction);
	stream_string(stream, "message", crash->message);
	stream_string(stream, "last_words", crash->last_words);
	if ((crash->signal && crash->tid) || crash->frame)
		stream_number(stream, "frame", (int64_t)crash->frame);
	else
		stream_null(stream, "frame");
	stream_end(stream);
}

static void write_object(struct json_stream *stream, const char *type, uint64_t address)
{
	begin_row(stream, "object");
	stream_string(stream, "type", type);
	stream_address(stream, "address", true, address);
	stream_end(stream);
}

static void write_failed_call(struct json_stream *stream, const struct report_finding *finding)
{
	if (!finding->failed_call) {
		stream_null(stream, "call");
		return;
	}
	begin_row(stream, "call");
	stream_string(stream, "name", finding->failed_call);
	stream_string(stream, "errno", finding->error_name);
	stream_end(stream);
}

void write_frame(struct json_stream *stream, const struct report_frame *frame)
{
	begin_row(stream, NULL);
	stream_address(stream, "pc", !frame->pc_is_unknown, frame->pc);
	stream_string(stream, "function", frame->function);
	stream_bool(stream, "named_by_slot", frame->named_by_slot);
	stream_string(stream, "module", frame->module);
	stream_address(stream, "offset", frame->has_offset, frame->offset);
	stream_string(stream, "file", frame->file);
	stream_nonzero(stream, "line", frame->line);
	stream_bool(stream, "inlined", frame->inlined);
	stream_string(stream, "trust", frame->is_pasted ? "text" : frame_trust_name(frame->trust));
	stream_array(stream, "arguments");
	EACH (argument, &frame->arguments) {
		stream_object(stream, NULL);
		stream_string(stream, "name", argument->name);
		stream_string(stream, "value", argument->value);
		stream_bool(stream, "entry_value", argument->is_entry_value);
		stream_end(stream);
	}
	stream_end(stream);
	stream_end(stream);
}

static void write_past_call(struct json_stream *stream, const char *key, const struct report_thread *call)
{
	if (!call) {
		stream_null(stream, key);
		return;
	}
	stream_object(stream, key);
	stream_nonzero(stream, "tid", call->tid);
	stream_array(stream, "frames");
	EACH (frame, &call->frames)
		write_frame(stream, frame);
	stream_end(stream);
	stream_end(stream);
}

static void write_finding(struct json_stream *stream, const char *key, struct arena *arena,
                          const struct report_finding *finding)
{
	stream_object(stream, key);
	stream_string(stream, "class", finding->rule->class);
	stream_string(stream, "confidence", confidence_words[finding->confidence]);
	stream_phrase(stream, "title", arena, finding->title);
	stream_phrase(stream, "summary", arena, finding->summary);
	if (finding->has_object)
		write_object(stream, finding->object_type, finding->object_address);
	else
		stream_null(stream, "object");
	write_failed_call(stream, finding);
	stream_nonzero(stream, "freed_by", finding->freed_by);
	write_past_call(stream, "created_at", finding->created_at);
	write_past_call(stream, "freed_at", finding->freed_at);
	stream_array(stream, "tids");
	stream_one_line(stream);
	EACH (tid, &finding->tids)
		stream_number(stream, NULL, *tid);
	stream_end(stream);
	stream_phrases(stream, "evidence", arena, &finding->evidence);
	stream_phrases(stream, "advice", arena, &finding->advice);
	write_facts(stream, arena, finding);
	stream_end(stream);
}

static void write_findings(struct json_stream *stream, const struct report *report)
{
	stream_array(stream, "findings");
	EACH (finding, &report->findings)
		write_finding(stream, NULL, report->arena, finding);
	stream_end(stream);
}

static void write_chain(struct json_stream *stream, const struct report *report)
{
	stream_array(stream, "chain");
	EACH (link, &report->chain) {
		begin_row(stream, NULL);
		stream_phrase(stream, "expression", report->arena, link->expression);
		stream_address(stream, "address", link->has_address, link->address);
		stream_address(stream, "value", link->has_value, link->value);
		stream_string(stream, "state", link->state);
		stream_string(stream, "type", link->type);
		stream_phrase(stream, "note", report->arena, link->note);
		stream_bool(stream, "first_bad", link->first_bad);
		stream_end(stream);
	}
	stream_end(stream);
}

static void write_known_issues(struct json_stream *stream, const struct report *report)
{
	stream_array(stream, "known_issues");
	EACH (issue, &report->known_issues) {
		stream_object(stream, NULL);
		stream_string(stream, "id", issue->id);
		stream_string(stream, "project", issue->project);
		stream_string(stream, "commit", issue->commit);
		stream_string(stream, "title", issue->title);
		stream_strings(stream, "fixed_in", &issue->fixed_in);
		stream_string(stream, "status", issue_statuses[issue->status]);
		stream_phrase(stream, "note", report->arena, issue->note);
		stream_end(stream);
	}
	stream_end(stream);
}

static void write_activity(struct json_stream *stream, struct arena *arena, const struct report_thread *thread)
{
	stream_phrase(stream, "activity", arena, thread->activity);
	if (thread->call) {
		stream_string(stream, "call", thread->call->name);
		stream_string(stream, "role", api_role_word(thread->role));
	} else {
		stream_null(stream, "call");
		stream_null(stream, "role");
	}
	if (thread->object_type)
		write_object(stream, thread->object_type->name, thread->object_address);
	else
		stream_null(stream, "object");
	begin_row(stream, "wait");
	stream_string(stream, "kind", thread->wait.kind);
	stream_address(stream, "address", thread->wait.address, thread->wait.address);
	stream_nonzero(stream, "owner", thread->wait.owner);
	stream_bool(stream, "owner_gone", thread->wait.owner_is_gone);
	stream_array(stream, "descriptors");
	EACH (descriptor, &thread->wait.descriptors)
		stream_number(stream, NULL, *descriptor);
	stream_end(stream);
	stream_end(stream);
}

static void write_awaits(struct json_stream *stream, const struct report_thread *thread)
{
	if (!thread->awaits.first)
		return;
	begin_row(stream, "awaits");
	fields_write_json(stream, &thread->awaits);
	stream_end(stream);
}

static void write_python_frames(struct json_stream *stream, const struct python_frames *frames)
{
	stream_array(stream, "python_frames");
	EACH (frame, frames) {
		begin_row(stream, NULL);
		stream_string(stream, "function", frame->function);
		stream_string(stream, "file", frame->file);
		stream_nonzero(stream, "line", frame->line);
		if (frame->is_placed)
			stream_count(stream, "frame", frame->runner);
		else
			stream_null(stream, "frame");
		stream_end(stream);
	}
	stream_end(stream);
}

static void write_threads(struct json_stream *stream, const struct report *report)
{
	stream_array(stream, "threads");
	EACH (thread, &report->threads) {
		stream_object(stream, NULL);
		stream_nonzero(stream, "tid", thread->tid);
		dpdk_write_lcore(stream, report->dpdk, thread->tid);
		write_activity(stream, report->arena, thread);
		write_awaits(stream, thread);
		stream_phrase(stream, "incomplete", report->arena, thread->incomplete);
		stream_array(stream, "frames");
		EACH (frame, &thread->frames)
			write_frame(stream, frame);
		stream_end(stream);
		write_python_frames(stream, &thread->python_frames);
		stream_end(stream);
	}
	stream_end(stream);
}

static void write_modules(struct json_stream *stream, const struct report *report)
{
	stream_array(stream, "modules");
	EACH (module, &report->modules) {
		begin_row(stream, NULL);
		stream_string(stream, "path", module->path);
		stream_string(stream, "name", module->name);
		stream_string(stream, "build_id", module->build_id);
		stream_string(stream, "status", module_status_name(module->status));
		stream_end(stream);
	}
	stream_end(stream);
}

void write_gaps(struct json_stream *stream, const struct gaps *gaps)
{
	stream_array(stream, "gaps");
	EACH (gap, gaps) {
		begin_row(stream, NULL);
		stream_string(stream, "code", gap->code);
		stream_phrase(stream, "message", gaps->arena, gap->message);
		stream_string(stream, "remedy", gap->remedy);
		stream_end(stream);
	}
	stream_end(stream);
}

struct json_stream begin_document(FILE *out)
{
	struct json_stream stream = {.out = out};

	stream_object(&stream, NULL);
	stream_number(&stream, "schema", SCHEMA_VERSION);
	return stream;
}

void render_verdict_json(FILE *out, const struct report *report, __attribute__((unused)) bool color)
{
	struct json_stream stream = begin_document(out);

	write_process(&stream, report);
	host_write_json(&stream, &report->host);
	dpdk_write_json(&stream, report->dpdk);
	write_crash(&stream, report->arena, &report->crash);
	write_finding(&stream, "verdict", report->arena, &report->verdict);
	write_findings(&stream, report);
	write_chain(&stream, report);
	write_known_issues(&stream, report);
	write_threads(&stream, report);
	object_counts_write_json(&stream, report);
	living_write_json(&stream, &report->living);
	write_modules(&stream, report);
	write_gaps(&stream, &report->gaps);
	stream_string(&stream, "signature", report_signature_text(report->arena, &report->signature));
	stream_bool(&stream, "quotes_process_data", report->quotes_process_data);
	stream_bool(&stream, "redacted", report->is_redacted);
	stream_end(&stream);
}

void render_threads_json(FILE *out, const struct report *report, __attribute__((unused)) bool color)
{
	struct json_stream stream = begin_document(out);

	write_threads(&stream, report);
	write_gaps(&stream, &report->gaps);
	stream_end(&stream);
}
