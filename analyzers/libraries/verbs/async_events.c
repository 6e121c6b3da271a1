#include "analyzers/libraries/verbs/async_events.h"

#include <infiniband/verbs.h>

#include "analyzers/model/calls/terms.h"
#include "base/text.h"

#define MAX_PORT 255
#define MAX_WRAPPER_BYTES 1024
#define MAX_WRAPPERS_TRIED 32

#define SEE_THE_LOG "Look in the kernel's log, where the driver gives the reason."
#define NOT_AN_ERROR "This event is no error. Acknowledge it and go on."

static const struct event_meaning meanings[] = {
	[IBV_EVENT_CQ_ERR] =
		{"CQ overrun", &ibv_cq_type, "more completions than the CQ has entries",
                 "Make the CQ as large as all the queues that complete on it together, or poll it sooner."},
	[IBV_EVENT_QP_FATAL] = {"fatal error on a QP", &ibv_qp_type,
                                "an error that could not be reported in a completion, as when the QP's CQ has overrun",
                                "Look for an earlier event on its CQs, and in the kernel's log."},
	[IBV_EVENT_QP_REQ_ERR] = {"invalid request from the peer", &ibv_qp_type,
                                  "an operation that this QP does not allow, or too many reads and atomics at once",
                                  "Hold the peer's requests against this QP's access flags and max_dest_rd_atomic."},
	[IBV_EVENT_QP_ACCESS_ERR] = {"access violation by the peer", &ibv_qp_type,
                                     "a wrong rkey, a region that is deregistered, or an address outside it",
                                     "Check that each region outlives the peer's use of its rkey."},
	[IBV_EVENT_COMM_EST] = {"communication established", &ibv_qp_type, NULL, NOT_AN_ERROR},
	[IBV_EVENT_SQ_DRAINED] = {"send queue drained", &ibv_qp_type, NULL, NOT_AN_ERROR},
	[IBV_EVENT_PATH_MIG] = {"path migrated", &ibv_qp_type, NULL, NOT_AN_ERROR},
	[IBV_EVENT_PATH_MIG_ERR] = {"path migration failed", &ibv_qp_type, "an alternate path that is wrong or down",
                                    "Check the alternate path at both ends."},
	[IBV_EVENT_DEVICE_FATAL] = {"fatal error of the device", NULL, "a reset, a firmware error, or its removal",
                                    "Look in the kernel's log. All objects have to be destroyed, and the device opened "
                                    "again."},
	[IBV_EVENT_PORT_ACTIVE] = {"port up", NULL, NULL, NOT_AN_ERROR},
	[IBV_EVENT_PORT_ERR] = {"port down", NULL, "a cable, a switch, or the interface being taken down",
                                "Check the link with `rdma link`, and the switch's log for that time."},
	[IBV_EVENT_LID_CHANGE] = {"LID changed", NULL, NULL, NOT_AN_ERROR},
	[IBV_EVENT_PKEY_CHANGE] = {"P_Key table changed", NULL, NULL, NOT_AN_ERROR},
	[IBV_EVENT_SM_CHANGE] = {"subnet manager changed", NULL, NULL, NOT_AN_ERROR},
	[IBV_EVENT_SRQ_ERR] = {"fatal error on an SRQ", &ibv_srq_type, "a damaged receive request", SEE_THE_LOG},
	[IBV_EVENT_SRQ_LIMIT_REACHED] = {"SRQ below its limit", &ibv_srq_type, NULL,
                                         "Post more receives, and set the limit again."},
	[IBV_EVENT_QP_LAST_WQE_REACHED] = {"last receive of a failed QP", &ibv_qp_type, NULL, NOT_AN_ERROR},
	[IBV_EVENT_CLIENT_REREGISTER] = {"subnet manager asks to register again", NULL, NULL, NOT_AN_ERROR},
	[IBV_EVENT_GID_CHANGE] = {"GID table changed", NULL, NULL, NOT_AN_ERROR},
	[IBV_EVENT_WQ_FATAL] = {"fatal error on a work queue", &ibv_wq_type, "a damaged receive request", SEE_THE_LOG},
};

const struct event_meaning *event_meaning_of(uint64_t kind)
{
	if (kind >= ARRAY_COUNT(meanings))
		return NULL;
	return &meanings[kind];
}

/* NULL if there are several, or may be. */
static const struct entry *only_context(const struct store *store)
{
	const struct entry *only = NULL;

	if (!store->is_complete)
		return NULL;
	EACH (entry, &store->entries) {
		if (!entry_is_usable_as(*entry, &ibv_context_type))
			continue;
		if (only)
			return NULL;
		only = *entry;
	}
	return only;
}

static bool read_element(struct process *process, const struct layout *layout, struct async_event *event)
{
	const struct store *store = store_of(process, BUDGET_VERDICT);
	uint64_t element;

	if (event->meaning->type) {
		if (!layout_read(process->dump, layout, event->address, "element.qp", &element))
			return false;
		event->element = entry_at(store, event->meaning->type, element);
		return entry_is_usable(event->element);
	}
	if (!layout_read(process->dump, layout, event->address, "element.port_num", &element) || element > MAX_PORT)
		return false;
	event->element = only_context(store);
	if (event->kind == IBV_EVENT_DEVICE_FATAL)
		return true;
	event->port = (uint32_t)element;
	return event->port != 0;
}

static bool read_event(struct process *process, uint64_t address, struct async_event *out)
{
	const struct layout *layout = layout_public(process->layouts, "ibv_async_event");
	struct member member;
	uint64_t kind;

	if (!layout_member(layout, "event_type", &member))
		return false;
	if (!layout_read(process->dump, layout, address, "event_type", &kind) || kind >= ARRAY_COUNT(meanings))
		return false;
	*out = (struct async_event){
		.address = address,
		.kind_address = address + member.offset,
		.kind = (uint32_t)kind,
		.meaning = &meanings[kind],
	};
	return read_element(process, layout, out);
}

/* False unless the site hands an event to libibverbs. */
static bool event_argument(struct process *process, const struct site *site, struct term *out)
{
	const char *name = site_name(&process->code, site);
	const struct api *api = api_named(name);

	*out = site->arguments[1];
	if (api && text_equal(api->name, "ibv_get_async_event"))
		return true;
	*out = site->arguments[0];
	return text_equal(name, "ibv_ack_async_event");
}

/* The same for a function of the program's that passes one of its arguments on. */
static bool wrapped_event_argument(struct process *process, const struct site *site, struct term *out)
{
	struct term inner;

	if (site->target.node)
		return false;

	const struct function *wrapper =
		small_function_at(&process->code, (uint64_t)site->target.offset, MAX_WRAPPER_BYTES);

	for (size_t i = 0; wrapper && i < wrapper->sites.count; i++) {
		if (!event_argument(process, &wrapper->sites.items[i], &inner))
			continue;
		for (unsigned int position = 0; position < MAX_ARGUMENTS; position++) {
			*out = site->arguments[position];
			if (terms_alike(inner, function_argument(wrapper, position)))
				return true;
		}
	}
	return false;
}

bool async_event_of(struct process *process, struct activation *activation, struct async_event *out)
{
	struct module *module = module_at(process->modules, activation->pc);
	int tried = 0;
	struct term buffer;
	uint64_t address;

	if (!activation->function || !module)
		return false;
	if (!module_may_import(module, "ibv_get_async_event") && !verbs_are_linked_in(process))
		return false;
	EACH (site, &activation->function->sites) {
		bool has_buffer = event_argument(process, site, &buffer);

		if (!has_buffer && tried++ < MAX_WRAPPERS_TRIED)
			has_buffer = wrapped_event_argument(process, site, &buffer);
		if (!has_buffer || !term_value(activation, buffer, &address) || !read_event(process, address, out))
			continue;
		out->getter = site;
		return true;
	}
	return false;
}
