/* The queues of all ports, as far as their drivers can say which pool they draw from and which mbufs they hold. */
#include "analyzers/libraries/dpdk/pools/internal.h"

#define MAX_QUEUES_IN_ALL 16384

static void add_queues(struct process *process, const struct dpdk_port *port, enum direction direction,
                       struct port_queues *queues, struct map *seen)
{
	const struct driver *driver = dpdk_driver_of(process, port);
	uint64_t array;
	uint64_t count;

	if (!port_read_queues(process, port, direction, &array, &count) || count > MAX_QUEUES_IN_ALL - queues->count) {
		queues->is_complete = false;
		return;
	}
	for (uint64_t i = 0; i < count; i++) {
		struct port_queue queue = {.port = port, .driver = driver, .direction = direction, .number = (int)i};

		if (!memory_word(process->dump, array + i * WORD, &queue.address)) {
			queues->is_complete = false;
			return;
		}
		/* Ports may share a receive queue, which then stays with the first. */
		if (!queue.address || map_get(seen, queue.address))
			continue;
		map_put(process->arena, seen, queue.address, queues);
		if (object_examine(process, driver->queues[direction].type, queue.address, NULL)->state == OBJECT_SOUND)
			LIST_PUSH(process->arena, queues, queue);
		else
			queues->is_complete = false;
	}
}

const struct port_queues *port_queues_of(struct process *process)
{
	struct port_queues **known = PROCESS_CACHE(process, struct port_queues *);
	struct map seen = {0};

	if (*known)
		return *known;
	*known = ARENA_NEW(process->arena, struct port_queues);
	(*known)->is_complete = true;
	EACH (port, &dpdk_or_empty(process)->ports) {
		if (port_is_closed(port))
			continue;
		add_queues(process, port, DIRECTION_RX, *known, &seen);
		add_queues(process, port, DIRECTION_TX, *known, &seen);
	}
	return *known;
}
