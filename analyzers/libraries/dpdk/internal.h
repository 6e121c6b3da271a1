/* What the files of this folder and the drivers share. */
#ifndef ANALYZERS_LIBRARIES_DPDK_INTERNAL_H
#define ANALYZERS_LIBRARIES_DPDK_INTERNAL_H

#include "analyzers/libraries/dpdk/dpdk.h"
#include "analyzers/model/chains/path.h"
#include "analyzers/model/private_layouts.h"
#include "analyzers/model/store/survey.h"

#define CACHE_LINE ((uint64_t)64)
#define LOWEST_POINTER 0x10000
#define MAX_QUEUES 16384 /* of one port, in one direction */
/* A queue's data may follow its control block in one allocation. */
#define QUEUE_LEAD 4096
#define ETHDEV_MODULE "librte_ethdev"
/* What ethdev's stand-ins for the burst functions log. */
#define MARK_STAND_IN "_pkt_burst for not ready port"

/* A struct that DPDK's packs may describe. The other arguments are designated initialisers. */
#define DPDK_PRIVATE(...) (&(const struct private_type){.project = "dpdk", __VA_ARGS__})
/* The members that all types in hugepages have alike. */
#define IN_HUGEPAGES .destroyed = "freed", .witness = hugepage_witness

/* dpdk.c */
/* Whether the function refers to this text, which must be one of the library's marks. */
bool function_mentions(struct process *process, uint64_t entry, const char *text);
/* Whether it is one of DPDK's libraries, or has DPDK linked in. Accepts NULL. */
bool module_holds_dpdk(struct process *process, const struct module *module);

/* globals.c */
struct word {
	uint64_t address;
	uint64_t value;
};

/* What one pass over a module's variables yields. */
struct globals {
	LIST(struct word) pointers; /* by address */
	const char *version;
	bool is_partial; /* the pass met a bound */
};

/* Never NULL, but empty for a NULL module. */
const struct globals *globals_of(struct process *process, const struct module *module);
/* Printable text of some length, or NULL. */
const char *printable_text_at(struct process *process, uint64_t address);

/* process.c */
/* Like dpdk_of(), but empty instead of NULL. Debug info or a user's cast can name DPDK's types in any program. */
const struct dpdk *dpdk_or_empty(struct process *process);

/* arguments.c: dpdk_eal_arguments(), for use while dpdk_of() has no answer yet. */
const struct strings *eal_arguments_in(struct process *process, const struct module *eal);

/* ports.c */
/* The module that holds ethdev, or NULL. */
struct module *ethdev_module(struct process *process, const struct dpdk *dpdk);
/* Fills in `ports` and `data_offset`. */
void ports_find(struct process *process, struct dpdk *dpdk);
/* Each returns NULL when there is no such port. */
const struct dpdk_port *port_with_id(const struct dpdk *dpdk, uint64_t id);
const struct dpdk_port *port_with_data(const struct dpdk *dpdk, uint64_t data);

/* In every release, rte_eth_dev has process_private and then dev_ops after data. */
static inline uint64_t dev_ops_offset(const struct dpdk *dpdk)
{
	return dpdk->data_offset + 2 * WORD;
}

static inline bool port_is_closed(const struct dpdk_port *port)
{
	return port && !port->ops;
}

/* hugepages.c */
/* rte_eal_cleanup() unmaps all of EAL's files. */
bool eal_has_ended(const struct dump *dump, const struct dpdk *dpdk);
/* Whether EAL has unmapped the page at `address`, to give it back or because it has ended. */
bool page_was_released(struct process *process, uint64_t address);
bool hugepage_witness(struct process *process, struct object *object);
void conclude_freed(struct process *process, struct object *object, enum confidence grade, const struct phrase *note);
/* A private type's test: all of the type's checks have to hold under the pack. */
enum pack_fit test_by_checks(struct process *process, const struct layout *candidate, uint64_t instance);

/* stacks.c */
/* Part of a thread's stack that may be in a call of DPDK's. Follow `caller` outwards while stretch_holds(). */
struct stretch {
	struct activation *innermost;
	size_t last_frame;
	bool starts_at_fault;
};

struct stretches {
	LIST_MEMBERS(struct stretch);
};

/* The faulting thread's comes first. This asks for no private layout, so a private type's `observe` may use it. */
const struct stretches *stretches_of(struct process *process);

static inline bool stretch_holds(const struct stretch *stretch, const struct activation *activation)
{
	return activation && activation->frame_index <= stretch->last_frame;
}

#define EACH_ACTIVATION(at, stretch)                                                                                   \
	for (struct activation * (at) = (stretch)->innermost; stretch_holds(stretch, at); (at) = activation_caller(at))

/* calls.c */
bool dpdk_frame_may_call(struct process *process, const struct frame *frame);
bool dpdk_call_in(struct process *process, struct activation *activation, struct call *out);
/* Sets the call's owner and subject. A process with one port needs no word on which it is, so `port` may be NULL. */
void call_set_port(struct process *process, struct call *call, const struct dpdk_port *port);
/* A thread that is in a call which closes the port, or 0. Accepts NULL. */
int port_closer(struct process *process, const struct dpdk_port *port);
/* Where the site loaded its function from. Code that takes a lock on one way there loads it again after that. */
bool target_loaded_from(const struct site *site, struct term *source);
/* Where the pointer was loaded from that `address` is an offset or an index from. */
bool base_loaded_from(struct term address, struct term *source);

/* operations.c */
extern const struct private_type eth_dev_ops_layout;

/* Whether it is the name of an ethdev function that calls one member of eth_dev_ops. Accepts NULL. */
bool is_operation_name(const char *name);
/* Whether the call frees the parts of its port. Stopping a port only empties them. */
bool operation_closes(const struct api *api);
/* Recognise such a call by the name of the function that makes it, and by the member that it goes through. */
bool operation_by_name(struct process *process, struct activation *activation, struct call *out);
bool operation_by_slot(struct process *process, struct activation *activation, struct call *out);
/* Names a running ethdev function that has no text, like many in 20.11, by the member that it calls; or NULL. */
const char *operation_made_by(struct process *process, uint64_t entry);
/* Whether the link is an rte_eth_dev: a known port, or what an ethdev function hands to the driver. */
bool link_is_port(struct process *process, const struct link *link);

/* bursts.c */
bool burst_in(struct process *process, struct activation *activation, struct call *out);
/* Whether the function is the port's for bursts in just one direction. */
bool port_bursts_with(struct process *process, const struct dpdk_port *port, uint64_t entry, enum direction *direction);

/* sent_packets.c: makes a step that has no type an rte_mbuf, if it is one of the packets that a call is sending. */
void step_take_packet_type(struct process *process, const struct calls *calls, struct step *step);

/* slots.c */
const char *dpdk_slot_name_of(struct process *process, uint64_t entry);
/* The member at this offset of a table of functions; or NULL. */
const char *table_member_at(struct process *process, const struct private_type *type, uint64_t table, uint64_t offset);
/* The one slot that holds the function, as "table.member"; or NULL. The slots start at offset `first`. */
const char *table_slot_of(struct process *process, const struct private_type *type, uint64_t table, uint64_t first,
                          uint64_t entry);

/* paths.c */
void dpdk_refine_path(struct process *process, const struct calls *calls, struct path *path);
/* Does nothing if `type` is NULL, or if the step has it already. */
void step_set_type(struct process *process, struct step *step, const struct type *type, enum confidence grade);

/* Whether it was loaded from one fixed member of the link before it. */
static inline bool link_is_member(const struct link *link)
{
	return link->origin == ORIGIN_MEMBER && !link->indexed;
}

static inline bool step_is_member(const struct path *path, const struct step *step)
{
	return step > path->items && link_is_member(step->link);
}

/* links.c: judges the links that only the chain as a whole explains. `port` is that of the thread's call, or NULL. */
void links_judge(struct process *process, struct path *path, const struct dpdk_port *port);

/* drivers.c */
/* Whether some driver's dev_private points to this type. */
bool type_is_dev_private(const struct type *type);
/* The type of what a member of `holder` points to, on a port with this driver; or NULL. */
const struct type *type_of_pointer(const struct driver *driver, const struct type *holder, const struct member *member);

/* finder.c */
void dpdk_find(struct survey *survey);

/* types/rte_eth_dev.c */
const struct layout *port_data_layout(struct process *process, const struct dpdk_port *port);
/* Where the port's array of queues lies, and how many it holds. */
bool port_read_queues(struct process *process, const struct dpdk_port *port, enum direction direction, uint64_t *array,
                      uint64_t *count);

/* types/rte_flow.c: recognises a call on flows where it enters the driver. The activation must have a site. */
bool flow_call_in(struct process *process, struct activation *activation, struct call *out);

/* types/queues.c: adds a queue's index in its port, if a port has it. */
void queue_describe_number(struct process *process, const struct entry *queue, struct fields *out);

/* pools/pools.c: tells the survey of all pools, rings and memzones. */
void pools_find(struct survey *survey);

/* pools/steps.c */
/* Gives a step that has no type that of an mbuf, a pool or a ring, if its memory or the code shows it to be one. */
void step_take_data_path_type(struct process *process, struct step *step);
/* Excuses an mbuf that was freed after the next link was read, and says which links could not be checked. */
void data_path_judge_steps(struct process *process, struct path *path);

/* failures.c */
extern const struct failure_form dpdk_failures[];

#endif
