/*
 * Finds rte_eth_devices. ethdev starts a list of callbacks in every element, used or not, so the array shows as list
 * heads at a wide and even stride.
 */
#include "analyzers/libraries/dpdk/internal.h"
#include "base/search_limits.h"
#include "dump/memory.h"

#define MIN_STRIDE 256
#define MAX_STRIDE (1 << 20)
#define MIN_RUN 4
#define MAX_PORTS 4096
/* Where the list head may be in an element, which is aligned to a cache line. */
#define MIN_HEAD_OFFSET 88
#define MAX_HEADS_BETWEEN 256
/* data, process_private, dev_ops, flow_fp_ops, device and intr_handle come just before the list head. */
#define DATA_TO_FLOW_OPS (3 * WORD)
#define FLOW_OPS_TO_HEAD (3 * WORD)
#define DEVICE_WORDS 8
/* A bus's devices and drivers begin with their links in a list, and then their name. */
#define NAME_OFFSET (2 * WORD)

struct heads {
	struct addresses list;
	struct map set;
};

/*
 * The head of the TAILQ that this pointer is part of, or 0. An empty list's last pointer leads to its head, and so does
 * the first element's pointer back.
 */
static uint64_t head_at(struct process *process, const struct dpdk *dpdk, const struct globals *globals, size_t index)
{
	const struct word *word = &globals->pointers.items[index];
	const struct word *next = word + 1;
	uint64_t back;

	if (word->value == word->address - WORD)
		return word->value;
	if (index + 1 == globals->pointers.count || next->address != word->address + WORD)
		return 0;
	if (module_at(process->modules, word->value))
		return 0;
	if (memory_word(process->dump, word->value + WORD, &back))
		return back == word->address ? word->address : 0;
	/* Callbacks are kept in hugepages, which may be missing. */
	if (dpdk_memory_at(dpdk, word->value) && dpdk_memory_at(dpdk, next->value))
		return word->address;
	return 0;
}

static struct heads list_heads(struct process *process, const struct dpdk *dpdk, const struct globals *globals)
{
	struct heads heads = {0};

	for (size_t i = 0; i < globals->pointers.count; i++) {
		uint64_t head = head_at(process, dpdk, globals, i);

		if (!head)
			continue;
		LIST_PUSH(process->arena, &heads.list, head);
		map_put(process->arena, &heads.set, head, process);
	}
	return heads;
}

/* Where the element starts that has its list head here. */
static uint64_t element_of(uint64_t head)
{
	return head - (MIN_HEAD_OFFSET + (head - MIN_HEAD_OFFSET) % CACHE_LINE);
}

/* Only the fast path's functions come before `data`, which is never in a module. 0 if there is no such member. */
static uint64_t offset_of_data(struct process *process, uint64_t head)
{
	uint64_t element = element_of(head);
	uint64_t value;

	for (uint64_t offset = 0; element + offset < head; offset += WORD) {
		if (!memory_word(process->dump, element + offset, &value))
			return 0;
		if (!value || module_at(process->modules, value))
			continue;
		if (offset < 4 * WORD || value % WORD || element + offset + 4 * WORD >= head)
			return 0;
		return offset;
	}
	return 0;
}

/*
 * From 24.11, a closed port has no `data`. What tells it from an unused element is flow_fp_ops, which follows dev_ops
 * and is the only pointer left that leads to no code. Returns where `data` was, or 0 for any other element.
 */
static uint64_t offset_of_cleared_data(struct process *process, uint64_t head)
{
	uint64_t element = element_of(head);
	uint64_t found = 0;
	uint64_t value;

	for (uint64_t offset = 0; element + offset < head; offset += WORD) {
		if (!memory_word(process->dump, element + offset, &value))
			return 0;
		if (!value || address_is_code(process->modules, value))
			continue;
		if (found || !module_at(process->modules, value) || element + offset + FLOW_OPS_TO_HEAD != head)
			return 0;
		found = offset - DATA_TO_FLOW_OPS;
	}
	return found;
}

/* The name of a bus's device or driver; or NULL. */
static const char *name_in(struct process *process, uint64_t holder)
{
	uint64_t name;

	if (!memory_word(process->dump, holder + NAME_OFFSET, &name))
		return NULL;
	return printable_text_at(process, name);
}

/* A device's driver is the first of its pointers that leads to a module's variable with a name. */
static const char *driver_of_device(struct process *process, uint64_t device)
{
	uint64_t driver;

	for (uint64_t offset = NAME_OFFSET + WORD; offset < DEVICE_WORDS * WORD; offset += WORD) {
		if (!memory_word(process->dump, device + offset, &driver) || !module_at(process->modules, driver))
			continue;

		const char *name = name_in(process, driver);

		if (name)
			return name;
	}
	return NULL;
}

/* A port's device is the first pointer after dev_ops that leads out of the modules, to something with a name. */
static void read_device(struct process *process, const struct dpdk *dpdk, struct dpdk_port *port, uint64_t head)
{
	uint64_t device;

	for (uint64_t at = port->address + dev_ops_offset(dpdk) + WORD; at < head; at += WORD) {
		if (!memory_word(process->dump, at, &device) || module_at(process->modules, device))
			continue;
		port->bus_name = name_in(process, device);
		if (port->bus_name) {
			port->driver = driver_of_device(process, device);
			return;
		}
	}
}

/* Adds the element with this list head, if it is in use or has been. */
static void take_port(struct process *process, struct dpdk *dpdk, size_t id, uint64_t head)
{
	struct dpdk_port port = {.id = (int)id, .address = element_of(head)};
	uint64_t offset = offset_of_data(process, head);

	if (!offset)
		offset = offset_of_cleared_data(process, head);
	if (!offset)
		return;
	if (dpdk->ports.count && offset != dpdk->data_offset)
		return;
	dpdk->data_offset = offset;
	if (!memory_word(process->dump, port.address + offset, &port.data))
		return;
	if (!memory_word(process->dump, port.address + dev_ops_offset(dpdk), &port.ops))
		return;
	if (port.ops && !module_at(process->modules, port.ops))
		return;
	read_device(process, dpdk, &port, head);
	LIST_PUSH(process->arena, &dpdk->ports, port);
}

/* How many heads follow each other at this stride, given that the first two do. 0 if the run starts earlier. */
static size_t run_length(const struct heads *heads, uint64_t head, uint64_t stride)
{
	size_t count = 2;

	if (map_get(&heads->set, head - stride))
		return 0;
	while (count < MAX_PORTS && map_get(&heads->set, head + count * stride))
		count++;
	return count;
}

/* Takes the ports of the array that starts with this head, if one does. Other lists may lie between two elements'. */
static bool take_array(struct process *process, struct dpdk *dpdk, const struct heads *heads, size_t first)
{
	uint64_t head = heads->list.items[first];

	for (size_t i = first + 1; i < heads->list.count && i - first < MAX_HEADS_BETWEEN; i++) {
		uint64_t stride = heads->list.items[i] - head;

		if (stride < MIN_STRIDE || stride > MAX_STRIDE || stride % CACHE_LINE)
			continue;

		size_t count = run_length(heads, head, stride);

		if (count < MIN_RUN)
			continue;
		for (size_t id = 0; id < count; id++)
			take_port(process, dpdk, id, head + id * stride);
		return true;
	}
	return false;
}

struct module *ethdev_module(struct process *process, const struct dpdk *dpdk)
{
	struct module *library = module_named(process->modules, ETHDEV_MODULE);

	return library ? library : dpdk->eal;
}

/* The module that holds the array, with its address if a symbol gives that. */
static struct symbol array_symbol(struct process *process, const struct dpdk *dpdk)
{
	struct modules *modules = process->modules;
	struct symbol array = {.module = ethdev_module(process, dpdk)};

	/* A program may hold the copy of a library's variable. */
	if (array.module && !symbol_named(modules, modules->executable, "rte_eth_devices", &array))
		symbol_named(modules, array.module, "rte_eth_devices", &array);
	return array;
}

void ports_find(struct process *process, struct dpdk *dpdk)
{
	struct symbol array = array_symbol(process, dpdk);
	const struct globals *globals = globals_of(process, array.module);
	struct heads heads = list_heads(process, dpdk, globals);

	for (size_t i = 0; i < heads.list.count && dpdk->ports.count == 0; i++) {
		uint64_t head = heads.list.items[i];

		if (array.start && element_of(head) != array.start)
			continue;
		/* Where a symbol says that the array starts here, its first element counts even without a run. */
		if (!take_array(process, dpdk, &heads, i) && array.start)
			take_port(process, dpdk, 0, head);
	}
	if (dpdk->ports.count == 0 && globals->is_partial)
		search_limit_note(process->dump->gaps,
		                  PHRASE(process->arena, "The program has more global variables than are searched, and "
		                                         "DPDK's ports were not found among those that were."));
}

const struct dpdk_port *dpdk_port_at(const struct dpdk *dpdk, uint64_t address)
{
	EACH (port, &dpdk->ports)
		if (port->address == address)
			return port;
	return NULL;
}

const struct dpdk_port *port_with_id(const struct dpdk *dpdk, uint64_t id)
{
	EACH (port, &dpdk->ports)
		if ((uint64_t)port->id == id)
			return port;
	return NULL;
}

const struct dpdk_port *port_with_data(const struct dpdk *dpdk, uint64_t data)
{
	EACH (port, &dpdk->ports)
		if (data && port->data == data)
			return port;
	return NULL;
}
