#include "report/render/host_part.h"

#include <string.h>

#include "base/text.h"

#define MOST_FACTS_SHOWN 200

/* The length of the part of a name that the facts of one line share: "package", "device.NAME". */
static size_t topic_length(const char *name)
{
	const char *dot = strchr(name + (text_starts_with(name, "device.") ? strlen("device.") : 0), '.');

	return dot ? (size_t)(dot - name) : 0;
}

struct strings host_lines(struct arena *arena, const struct host_facts *host)
{
	struct strings lines = {0};

	for (size_t i = 0; i < host->count && i < MOST_FACTS_SHOWN; i++) {
		const struct host_fact *fact = &host->items[i];
		size_t length = topic_length(fact->name);
		const char *item = arena_printf(arena, "%s %s", fact->name + (length ? length + 1 : 0), fact->value);

		if (i && topic_length(fact[-1].name) == length && !strncmp(fact[-1].name, fact->name, length))
			lines.items[lines.count - 1] =
				arena_printf(arena, "%s, %s", lines.items[lines.count - 1], item);
		else
			LIST_PUSH(arena, &lines,
			          length ? arena_printf(arena, "%.*s: %s", (int)length, fact->name, item) : item);
	}
	if (host->count > MOST_FACTS_SHOWN)
		LIST_PUSH(arena, &lines, "More are in the JSON report.");
	return lines;
}

void host_write_json(struct json_stream *stream, const struct host_facts *host)
{
	stream_array(stream, "host");
	for (size_t i = 0; i < host->count; i++) {
		const struct host_fact *fact = &host->items[i];

		begin_row(stream, NULL);
		stream_string(stream, "name", fact->name);
		stream_string(stream, "value", fact->value);
		stream_end(stream);
	}
	stream_end(stream);
}
