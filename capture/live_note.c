#include "capture/live_note.h"

#include <elf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "base/json_files.h"
#include "base/text.h"
#include "capture/confine.h"
#include "capture/ctest.h"

#define MOST_DESCRIPTORS 16384
#define LONGEST_TARGET 256
#define VERBS_FILE "/dev/infiniband/uverbs"
/* Each QP and many a counter cost a command to the adapter, which may be the very thing that hangs. */
#define DEVICE_LIMITS ((struct confinement){.seconds = 10, .memory = UINT64_C(4) << 30})

struct device_query {
	int tid;
	struct strings devices;
};

int64_t microseconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* The first line of a file in sysfs, without the number in "4: ACTIVE". NULL if it cannot be read. */
static const char *read_line(struct arena *arena, const char *folder, const char *name)
{
	char *text = read_whole_file(arena, arena_printf(arena, "%s/%s", folder, name), NULL);
	const char *line = strsep(&text, "\n");

	if (line && strstr(line, ": "))
		return strstr(line, ": ") + strlen(": ");
	return line;
}

/* Every driver has its own names. */
static bool counts_errors(const char *name)
{
	static const char *const marks[] = {"err",    "discard",   "drop",      "retry",   "rnr",    "nak",
	                                    "out_of", "duplicate", "link_down", "timeout", "retrans"};

	for (size_t i = 0; i < ARRAY_COUNT(marks); i++)
		if (strstr(name, marks[i]))
			return true;
	return false;
}

static json_t *describe_port(struct arena *arena, const char *device, const char *folder)
{
	struct strings counters = paths_like(arena, arena_printf(arena, "%s/{counters,hw_counters}/*", folder));
	json_t *errors = json_object();

	EACH (path, &counters) {
		const char *name = text_file_name(*path);
		const char *value = counts_errors(name) ? read_whole_file(arena, *path, NULL) : NULL;

		if (value)
			json_object_set_new(errors, name, json_integer(strtoll(value, NULL, 10)));
	}
	return json_pack("{s:s, s:i, s:s?, s:s?, s:o}", "device", device, "port", atoi(text_file_name(folder)), "state",
	                 read_line(arena, folder, "state"), "physical_state", read_line(arena, folder, "phys_state"),
	                 "errors", errors);
}

static const char *text_of(struct arena *arena, const json_t *json)
{
	char *text = json_dumps(json, JSON_COMPACT);

	arena_defer(arena, free, text);
	return text ? text : "";
}

static bool ask_devices(void *context, struct arena *arena, struct strings *results,
                        struct error *error __attribute__((unused)))
{
	const struct device_query *query = context;
	struct pids threads = proc_threads(arena, query->tid);
	json_auto_t *facts = json_pack("{s:[]}", "ports");

	EACH (device, &query->devices) {
		struct strings ports =
			paths_like(arena, arena_printf(arena, "/sys/class/infiniband/%s/ports/*", *device));

		EACH (port, &ports)
			json_array_append_new(json_object_get(facts, "ports"), describe_port(arena, *device, *port));
	}
	json_object_set_new(facts, "has_resources",
	                    json_boolean(rdma_netlink_gather(&query->devices, &threads, facts)));
	LIST_PUSH(arena, results, text_of(arena, facts));
	return true;
}

static void note_device(struct arena *arena, const char *target, struct strings *devices)
{
	if (!text_starts_with(target, VERBS_FILE))
		return;

	const char *name = read_line(
		arena, arena_printf(arena, "/sys/class/infiniband_verbs/%s", text_file_name(target)), "ibdev");

	EACH (known, devices)
		if (text_equal(*known, name))
			return;
	if (name)
		LIST_PUSH(arena, devices, name);
}

/* Returns how many it has open. */
static size_t add_descriptors(struct arena *arena, struct device_query *query, json_t *facts)
{
	struct pids numbers = proc_descriptors(arena, query->tid);
	json_t *list = json_array();

	EACH (number, &numbers) {
		char link[64], target[LONGEST_TARGET] = "";

		snprintf(link, sizeof(link), "/proc/%d/fd/%d", query->tid, *number);
		if (readlink(link, target, sizeof(target) - 1) < 0)
			continue;
		note_device(arena, target, &query->devices);
		if (json_array_size(list) < MOST_DESCRIPTORS)
			json_array_append_new(
				list, json_pack("{s:i, s:o?}", "number", *number, "target", json_string(target)));
	}
	json_object_set_new(facts, "descriptors", list);
	return numbers.count;
}

/* The number after a label in a file of /proc, times `unit`; null for "unlimited", and NULL if there is no such line.
 */
static json_t *number_after(const char *text, const char *label, json_int_t unit)
{
	const char *line = text ? strstr(text, label) : NULL;
	char *end;

	if (!line)
		return NULL;
	line += strlen(label);

	json_int_t number = strtoll(line, &end, 10);

	return end == line ? json_null() : json_integer(number * unit);
}

static void add_limits(struct arena *arena, int tid, size_t open_files, json_t *facts)
{
	const char *limits = proc_read(arena, tid, "limits", NULL);
	const char *status = proc_read(arena, tid, "status", NULL);

	json_object_set_new(facts, "limits",
	                    json_pack("{s:o*, s:o*}", "locked_memory", number_after(limits, "Max locked memory", 1),
	                              "open_files", number_after(limits, "Max open files", 1)));
	/* Registered memory counts as pinned. */
	json_object_set_new(facts, "usage",
	                    json_pack("{s:o*, s:I}", "locked_memory", number_after(status, "\nVmPin:", 1024),
	                              "open_files", (json_int_t)open_files));
}

json_t *live_gather(struct arena *arena, int tid)
{
	json_t *facts = json_pack("{s:i}", "format", LIVE_FORMAT);
	struct device_query query = {.tid = tid};
	char host[HOST_NAME_MAX + 1] = "";
	struct strings results;
	struct error error;

	json_release_with(arena, facts);
	gethostname(host, sizeof(host) - 1);
	json_object_set_new(facts, "host", json_string(host));
	json_object_set_new(facts, "test", json_string(ctest_name_of(arena, tid)));
	add_limits(arena, tid, add_descriptors(arena, &query, facts), facts);
	/* To open RDMA netlink on a host without a device would load its modules. */
	if (query.devices.count && run_confined(arena, &DEVICE_LIMITS, ask_devices, &query, &results, &error) &&
	    results.count)
		json_object_update_new(facts, json_loads(results.items[0], 0, NULL));
	return facts;
}

const char *live_note(struct arena *arena, json_t *facts, const struct occasion *occasion, size_t alignment,
                      size_t *size)
{
	struct {
		Elf64_Nhdr header;
		char owner[8];
	} head = {{.n_namesz = sizeof(LIVE_NOTE_OWNER), .n_type = LIVE_NOTE_TYPE}, LIVE_NOTE_OWNER};

	json_object_update_new(facts, json_pack("{s:I, s:s, s:i, s:I}", "time", (json_int_t)occasion->time, "fate",
	                                        fate_words[occasion->fate], "status", occasion->status,
	                                        "missing_threads", (json_int_t)occasion->missing_threads));

	const char *text = text_of(arena, facts);

	*size = roundup(sizeof(head) + strlen(text), alignment);
	head.header.n_descsz = (uint32_t)(*size - sizeof(head));

	char *note = arena_array(arena, *size + 1, 1);

	memcpy(note, &head, sizeof(head));
	snprintf(note + sizeof(head), head.header.n_descsz + 1, "%-*s", (int)head.header.n_descsz, text);
	return note;
}
