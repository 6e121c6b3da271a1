#include "report/render/living_part.h"

#include <inttypes.h>
#include <time.h>

#include "base/text.h"
#include "report/render/sections.h"

#define MILLION 1000000
#define PORTS_SHOWN 2
#define COUNTERS_SHOWN 3

const char *time_text(struct arena *arena, int64_t microseconds)
{
	time_t seconds = microseconds / MILLION;
	struct tm date;
	char text[32];

	if (microseconds <= 0 || !gmtime_r(&seconds, &date) || !strftime(text, sizeof(text), "%FT%T", &date))
		return NULL;
	return arena_printf(arena, "%s.%06" PRId64 "Z", text, microseconds % MILLION);
}

/* NULL where the report's section on the crash says it all. */
static const char *fate_text(struct arena *arena, const struct live *live)
{
	if (live && live->fate == FATE_STOPPED)
		return "stopped by a signal";
	if (live && live->fate == FATE_KILLED)
		return arena_printf(arena, "killed by %s", signal_name(arena, live->status));
	if (live && live->fate == FATE_EXITED)
		return arena_printf(arena, "exiting with status %d", live->status);
	return NULL;
}

static void add_process_line(struct arena *arena, const struct report_living *living, struct strings *lines)
{
	struct strings parts = {0};

	if (living->has_rank && living->ranks)
		LIST_PUSH(arena, &parts, arena_printf(arena, "rank %d of %d", living->rank, living->ranks));
	else if (living->has_rank)
		LIST_PUSH(arena, &parts, arena_printf(arena, "rank %d", living->rank));
	if (living->host)
		LIST_PUSH(arena, &parts, arena_printf(arena, "on %s", living->host));
	if (living->test)
		LIST_PUSH(arena, &parts, arena_printf(arena, "in test %s", living->test));
	if (fate_text(arena, living->live))
		LIST_PUSH(arena, &parts, fate_text(arena, living->live));
	if (parts.count)
		LIST_PUSH(arena, lines, arena_printf(arena, "Process: %s", with_commas(arena, &parts)));
}

/* NULL for a port that is up and has counted nothing. */
static const char *port_line(struct arena *arena, const struct live_port *port)
{
	struct strings parts = {0};

	LIST_PUSH(arena, &parts, port->state ? port->state : "state unknown");
	EACH (counter, &port->errors)
		if (counter->value && parts.count <= COUNTERS_SHOWN)
			LIST_PUSH(arena, &parts, arena_printf(arena, "%s %" PRIu64, counter->name, counter->value));
	if (parts.count == 1 && text_equal(port->state, "ACTIVE"))
		return NULL;
	return arena_printf(arena, "Port %s/%u: %s", port->device ? port->device : "?", port->number,
	                    with_commas(arena, &parts));
}

void living_add_lines(struct arena *arena, const struct report_living *living, struct strings *lines)
{
	add_process_line(arena, living, lines);
	if (!living->live)
		return;

	size_t most = lines->count + PORTS_SHOWN;

	EACH (port, &living->live->ports) {
		const char *line = lines->count < most ? port_line(arena, port) : NULL;

		if (line)
			LIST_PUSH(arena, lines, line);
	}
}

void identity_write_json(struct json_stream *stream, const struct report *report)
{
	const struct report_living *living = &report->living;

	stream_string(stream, "host", living->host);
	stream_if_known(stream, "rank", living->has_rank, living->rank);
	stream_nonzero(stream, "ranks", living->ranks);
	stream_string(stream, "job", living->job);
	stream_string(stream, "test", living->test);
	stream_string(stream, "fate", living->has_fate ? fate_words[living->fate] : NULL);
	stream_string(stream, "time", living->live ? time_text(report->arena, living->live->time) : NULL);
}

static void write_values(struct json_stream *stream, const char *key, const struct live_values *values)
{
	stream_array(stream, key);
	EACH (each, values) {
		begin_row(stream, NULL);
		stream_string(stream, "name", each->name);
		stream_if_known(stream, "value", each->value != LIVE_UNLIMITED, (int64_t)each->value);
		stream_end(stream);
	}
	stream_end(stream);
}

static void write_live(struct json_stream *stream, const struct live *live)
{
	stream_object(stream, "live");
	stream_nonzero(stream, "status", live->status);
	write_values(stream, "limits", &live->limits);
	write_values(stream, "usage", &live->usage);
	stream_array(stream, "ports");
	EACH (port, &live->ports) {
		stream_object(stream, NULL);
		stream_string(stream, "device", port->device);
		stream_number(stream, "port", port->number);
		stream_string(stream, "state", port->state);
		stream_string(stream, "physical_state", port->physical_state);
		write_values(stream, "errors", &port->errors);
		stream_end(stream);
	}
	stream_end(stream);
	stream_end(stream);
}

static void write_connection(struct json_stream *stream, const struct report_connection *end)
{
	begin_row(stream, NULL);
	stream_string(stream, "device", end->device);
	stream_nonzero(stream, "qp_num", end->qp_number);
	stream_string(stream, "type", end->type);
	stream_string(stream, "state", end->state);
	stream_nonzero(stream, "peer_qp_num", end->peer);
	stream_if_known(stream, "send_psn", end->peer, end->send_psn);
	stream_if_known(stream, "receive_psn", end->peer, end->receive_psn);
	stream_string(stream, "source", end->source);
	stream_string(stream, "destination", end->destination);
	stream_if_known(stream, "sends", end->sends != COUNT_UNKNOWN, end->sends);
	stream_string(stream, "opcode", end->opcode);
	stream_if_known(stream, "receives", end->receives != COUNT_UNKNOWN, end->receives);
	stream_if_known(stream, "unpolled", end->unpolled != COUNT_UNKNOWN, end->unpolled);
	stream_end(stream);
}

void living_write_json(struct json_stream *stream, const struct report_living *living)
{
	if (living->live)
		write_live(stream, living->live);
	else
		stream_null(stream, "live");
	stream_array(stream, "connections");
	EACH (end, &living->connections)
		write_connection(stream, end);
	stream_end(stream);
}
