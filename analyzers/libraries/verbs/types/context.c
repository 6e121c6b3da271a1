/* ibv_context: an open device. It is libibverbs' root, and the last member of a verbs_context. */
#include "analyzers/libraries/verbs/contexts.h"
#include "analyzers/libraries/verbs/tables.h"
#include "analyzers/libraries/verbs/types/rows.h"
#include "analyzers/model/judge/roots.h"

/* verbs_context grows at its front, so these bound where the ibv_context lies in it in any release. */
#define LEAST_CONTEXT_LEAD 128
#define CONTEXT_LEAD 768

/* Checks the one member of verbs_context that every provider sets. */
static void check_outer_struct(struct inspection *inspection)
{
	const struct layout *layout = inspection->layout;
	const struct layout *outer = layout_public(inspection->process->layouts, "verbs_context");
	uint64_t address = inspection->address;
	struct member inner;

	if (!layout_member(outer, "context", &inner))
		return;
	inspection->layout = outer;
	inspection->address = address - inner.offset;
	expect_data(inspection, "priv");
	inspection->layout = layout;
	inspection->address = address;
}

static void check_context(struct inspection *inspection)
{
	uint64_t mark;

	check_outer_struct(inspection);
	expect_code(inspection, "ops.poll_cq");
	expect_code(inspection, "ops.req_notify_cq");
	expect_code(inspection, "ops.post_send");
	expect_code(inspection, "ops.post_recv");
	expect_range(inspection, "cmd_fd", -1, MAX_DESCRIPTOR);
	expect_mutex(inspection, "mutex");
	if (inspect_member(inspection, "abi_compat", &mark))
		expect(inspection, "abi_compat", mark == UINT64_MAX, "the mark of an extended context");
}

static void describe_context(struct process *process, __attribute__((unused)) const struct store *store,
                             const struct entry *context, struct fields *out)
{
	field_add_text(process->arena, out, "provider", PRIVACY_PUBLIC, provider_name(process, context->address));
}

#define ON_CONTEXT .arguments = {&ibv_context_type}

static const struct api apis[] = {
	{"ibv_open_device", API_CREATES, {&ibv_device_type}, .result = &ibv_context_type},
	{"ibv_close_device", API_DESTROYS, ON_CONTEXT, .slot = "priv.ops.free_context"},
	{"ibv_query_device", API_USES, ON_CONTEXT},
	{"ibv_query_device_ex", API_USES, ON_CONTEXT, .slot = "query_device_ex"},
	{"ibv_query_port", API_USES, ON_CONTEXT, .slot = "query_port"},
	{"ibv_query_gid", API_USES, ON_CONTEXT},
	{"ibv_query_gid_ex", API_USES, ON_CONTEXT},
	{"ibv_query_gid_table", API_USES, ON_CONTEXT},
	{"ibv_query_pkey", API_USES, ON_CONTEXT},
	{"ibv_query_rt_values_ex", API_USES, ON_CONTEXT, .slot = "query_rt_values"},
	{"ibv_get_async_event", API_USES, ON_CONTEXT, .awaits = "an asynchronous event"},
	{"ibv_alloc_td", API_CREATES, ON_CONTEXT, .slot = "alloc_td"},
	{"ibv_alloc_dm", API_CREATES, ON_CONTEXT, .slot = "alloc_dm"},
	{"ibv_init_ah_from_wc", API_USES, ON_CONTEXT},
	{0},
};

static const struct root root = {
	.has_signature = context_has_signature,
	.all = contexts_of,
	.least_lead = LEAST_CONTEXT_LEAD,
	.voucher = &ibv_pd_type,
	.maps_objects = provider_maps_objects,
	.is_usual_lead = provider_has_lead,
	.outer = "verbs_context",
	.inner = "context",
	.outer_size = "sz",
	.private_table = "priv",
	.old_slots = "_compat_",
	.slot_of = tables_slot_of,
	.private_slot_at = tables_private_slot_at,
};

const struct type ibv_context_type = {
	.name = "ibv_context",
	.destroyed = "closed",
	.creator = "ibv_open_device",
	.apis = apis,
	.is_listed = true,
	.lead = CONTEXT_LEAD,
	.references = REFERENCES({.member = "device", .type = &ibv_device_type, .is_parent = true}),
	.root = &root,
	.check = check_context,
	.columns = COLUMNS(SMALL_NUMBER("cmd_fd"), SMALL_NUMBER("async_fd")),
	.describe = describe_context,
	.argument_names = NAMES("context", "ctx", "verbs"),
	.own_argument_name = "ibctx",
};
