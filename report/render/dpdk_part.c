#include "report/render/dpdk_part.h"

#include <inttypes.h>

#define MOST_PORTS_IN_TEXT 4
#define MEBIBYTE ((uint64_t)1 << 20)

static void write_count(struct json_stream *stream, const char *key, int count)
{
	stream_if_known(stream, key, count != DPDK_UNKNOWN, count);
}

static void write_lists(struct json_stream *stream, const struct report_dpdk *dpdk)
{
	stream_array(stream, "lcores");
	EACH (lcore, &dpdk->lcores) {
		begin_row(stream, NULL);
		stream_number(stream, "id", lcore->id);
		stream_string(stream, "role", lcore->is_main ? "main" : lcore->is_service ? "service" : "worker");
		stream_nonzero(stream, "tid", lcore->tid);
		stream_end(stream);
	}
	stream_end(stream);
	stream_array(stream, "ports");
	EACH (port, &dpdk->ports) {
		begin_row(stream, NULL);
		stream_number(stream, "id", port->id);
		stream_address(stream, "address", true, port->address);
		stream_string(stream, "name", port->name);
		stream_string(stream, "driver", port->driver);
		stream_string(stream, "state", port->state);
		write_count(stream, "rx_queues", port->rx_queues);
		write_count(stream, "tx_queues", port->tx_queues);
		stream_end(stream);
	}
	stream_end(stream);
	stream_array(stream, "memory");
	EACH (mapping, &dpdk->memory) {
		begin_row(stream, NULL);
		stream_address(stream, "start", true, mapping->start);
		stream_address(stream, "end", true, mapping->end);
		stream_string(stream, "path", mapping->path);
		stream_bool(stream, "shared", mapping->is_shared);
		stream_bool(stream, "dumped", mapping->is_dumped);
		stream_end(stream);
	}
	stream_end(stream);
}

void dpdk_write_json(struct json_stream *stream, const struct report_dpdk *dpdk)
{
	if (!dpdk) {
		stream_null(stream, "dpdk");
		return;
	}
	stream_object(stream, "dpdk");
	stream_string(stream, "version", dpdk->version);
	stream_string(stream, "process_type", dpdk_process_type_name(dpdk->process_type));
	stream_strings(stream, "eal_arguments", &dpdk->eal_arguments);
	write_lists(stream, dpdk);
	stream_end(stream);
}

static const char *describe_port(struct arena *arena, const struct report_port *port)
{
	const char *text = arena_printf(arena, "Port %d: ", port->id);

	if (port->name)
		text = arena_printf(arena, "%s%s, ", text, port->name);
	if (port->driver)
		text = arena_printf(arena, "%s%s, ", text, port->driver);
	if (port->rx_queues != DPDK_UNKNOWN && port->tx_queues != DPDK_UNKNOWN)
		text = arena_printf(arena, "%s%d Rx and %d Tx queues, ", text, port->rx_queues, port->tx_queues);
	return arena_printf(arena, "%s%s.", text, port->state);
}

struct strings dpdk_sentences(struct arena *arena, const struct report_dpdk *dpdk)
{
	struct strings sentences = {0};
	const char *arguments = "EAL:";
	uint64_t shared = 0;

	if (!dpdk || dpdk->ports.count + dpdk->lcores.count + dpdk->eal_arguments.count == 0)
		return sentences;
	for (size_t i = 0; i < dpdk->ports.count && i < MOST_PORTS_IN_TEXT; i++)
		LIST_PUSH(arena, &sentences, describe_port(arena, &dpdk->ports.items[i]));
	if (dpdk->ports.count > MOST_PORTS_IN_TEXT)
		LIST_PUSH(arena, &sentences, arena_printf(arena, "%zu ports in all.", dpdk->ports.count));
	if (dpdk->lcores.count)
		LIST_PUSH(arena, &sentences,
		          arena_printf(arena, "%zu lcore%s.", dpdk->lcores.count, dpdk->lcores.count == 1 ? "" : "s"));
	EACH (mapping, &dpdk->memory)
		shared += mapping->is_shared ? mapping->end - mapping->start : 0;
	if (shared)
		LIST_PUSH(arena, &sentences,
		          arena_printf(arena, "%" PRIu64 " MiB of shared hugepages.", shared / MEBIBYTE));
	EACH (argument, &dpdk->eal_arguments)
		arguments = arena_printf(arena, "%s %s", arguments, *argument);
	if (dpdk->eal_arguments.count)
		LIST_PUSH(arena, &sentences, arguments);
	return sentences;
}

const struct dpdk_lcore *dpdk_lcore_on(const struct report_dpdk *dpdk, int tid)
{
	if (!dpdk || !tid)
		return NULL;
	EACH (lcore, &dpdk->lcores)
		if (lcore->tid == tid)
			return lcore;
	return NULL;
}

void dpdk_write_lcore(struct json_stream *stream, const struct report_dpdk *dpdk, int tid)
{
	const struct dpdk_lcore *lcore = dpdk_lcore_on(dpdk, tid);

	if (lcore)
		stream_number(stream, "lcore", lcore->id);
}
