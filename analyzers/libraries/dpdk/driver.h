/*
 * One of DPDK's network drivers, as data. Everything that is particular to a driver stands behind this table.
 * drivers/drivers.h has the rows.
 */
#ifndef ANALYZERS_LIBRARIES_DPDK_DRIVER_H
#define ANALYZERS_LIBRARIES_DPDK_DRIVER_H

#include "analyzers/model/library.h"

struct dpdk_port;

enum direction {
	DIRECTION_RX,
	DIRECTION_TX,
	DIRECTION_COUNT,
};

/* A driver's queues of one direction. */
struct driver_queues {
	const struct type *type;
	struct api burst;         /* see BURST_CALL */
	const char *burst_prefix; /* how the names of the driver's burst functions start; or NULL */
};

/* rte_eth_rx_burst or rte_eth_tx_burst, where it enters a driver whose queues have this type. */
#define BURST_CALL(call, queue_type)                                                                                   \
	{                                                                                                              \
		.name = (call), .arguments = {queue_type}, .sharing = SHARING_NEVER, .owner = &rte_eth_dev_type        \
	}

/*
 * A member that is declared as a void pointer, or whose offset may be known from the code alone. A table of these ends
 * with a row that has no holder.
 */
struct untyped_pointer {
	const struct type *holder;
	const char *member;
	const struct type *target;
};

/* Every member but the queues may be left out. */
struct driver {
	const char *name; /* part of the name that it registers with the bus, and how the names of its types start */
	const char *const *modules; /* how the names of its shared libraries start */
	/* Whether the process could be using it. Asked about a port whose driver's name cannot be read. */
	bool (*may_be_present)(struct process *process);

	const struct type *dev_private; /* what that member of rte_eth_dev_data points to */
	struct driver_queues queues[DIRECTION_COUNT];
	const struct untyped_pointer *pointers;
	const char *statistics_counter; /* the one that is skewed when threads read the statistics together */

	/* Where rte_eth_dev_data has dev_private, if the driver's running code shows it. Asks for no private layout. */
	bool (*dev_private_offset)(struct process *process, uint64_t *offset);
	/* The mempool that a live receive queue of its own draws from; 0 if it cannot be read. */
	uint64_t (*mempool_of)(struct process *process, uint64_t queue);
	/*
	 * Adds the mbufs that a live queue of its own holds: those posted for receiving, or those sent and not yet
	 * freed. Each segment is added by itself, once for each slot that has it. False if the queue cannot be read.
	 * The caller allows for stale slots while a thread sends on the queue, or starts or stops it. A burst that
	 * receives must leave none.
	 */
	bool (*mbufs_of)(struct process *process, uint64_t queue, enum direction direction, struct addresses *out);
	/* The size of a live receive queue of its own that has failed to get mbufs, and has too few to go on; or 0. */
	uint64_t (*starved_size)(struct process *process, uint64_t queue);
	/* Recognises a call that the driver makes into another library through a table of its own. */
	bool (*call_in)(struct process *process, struct activation *activation, struct call *out);
	/* Gives types to those steps of a chain that the driver's code explains. */
	void (*type_steps)(struct process *process, struct path *path);
	/* A type of another library that is so vague that one defect, even a NULL, makes an object of it bad. */
	const struct type *fragile_type;

	/* The member of eth_dev_ops that the function at `entry` is, by the text that it refers to; or NULL. */
	const char *(*operation_of)(struct process *process, uint64_t entry);
	/* Whether `table` is its eth_dev_ops, and the functions in it bear out the layout. */
	bool (*confirms_ops)(struct process *process, const struct layout *layout, uint64_t table);
	/* The slot of a table of its own that holds a nameless function, as "table.member"; or NULL. */
	const char *(*slot_name_of)(struct process *process, uint64_t entry);
};

/* The rows, then NULL. The default row is not among them. */
extern const struct driver *const drivers[];

#define EACH_DRIVER(item) for (const struct driver *const *(item) = drivers; *(item); (item)++)

#endif
