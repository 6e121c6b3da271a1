/* libibverbs: its public objects and its calls. Nothing here depends on the provider. */
#include "analyzers/objects/contexts.h"
#include "analyzers/objects/inspection.h"
#include "dump/memory.h"

#define MAX_QUEUE_NUMBER 0xffffff
#define MAX_QUEUE_DEPTH (1 << 28)
#define MAX_QP_STATE 7
#define MAX_QP_TYPE 0xffff
/* Providers put a few words of their own before the public struct. A context has all of verbs_context before it. */
#define PROVIDER_LEAD 64
#define CONTEXT_LEAD 768

static void check_device(struct inspection *inspection)
{
	expect_range(inspection, "node_type", -1, 15);
	expect_range(inspection, "transport_type", -1, 15);
	expect_name(inspection, "name");
	expect_name(inspection, "dev_name");
	expect_name(inspection, "ibdev_path");
}

static void check_context(struct inspection *inspection)
{
	/* What comes before the ibv_context is reached through the struct around it. */
	struct inspection outer = *inspection;
	int64_t start;
	uint64_t mark;

	outer.layout = layout_public(inspection->objects->layouts, "verbs_context");
	if (context_member_offset(inspection->objects, outer.layout->members[0].name, &start)) {
		outer.address += (uint64_t)start;
		expect_data(&outer, "priv");
		outer.layout = inspection->layout;
		outer.address = inspection->address;
		*inspection = outer;
	}
	expect_code(inspection, "ops.poll_cq");
	expect_code(inspection, "ops.req_notify_cq");
	expect_code(inspection, "ops.post_send");
	expect_code(inspection, "ops.post_recv");
	expect_range(inspection, "cmd_fd", -1, MAX_DESCRIPTOR);
	expect_mutex(inspection, "mutex");
	if (inspect_member(inspection, "abi_compat", &mark))
		expect(inspection, "abi_compat", mark == UINT64_MAX, "the mark of an extended context");
}

static void check_qp(struct inspection *inspection)
{
	expect_range(inspection, "qp_num", 0, MAX_QUEUE_NUMBER);
	expect_range(inspection, "state", 0, MAX_QP_STATE);
	expect_range(inspection, "qp_type", 1, MAX_QP_TYPE);
	expect_mutex(inspection, "mutex");
}

/* A damaged QP has a pointer where a CQ or an SRQ has its handle. A small number there is no sign of the type. */
static void check_handle(struct inspection *inspection)
{
	unsigned int passed = inspection->passed;

	expect_range(inspection, "handle", 0, MAX_HANDLE);
	inspection->passed = passed;
}

static void check_cq(struct inspection *inspection)
{
	check_handle(inspection);
	expect_range(inspection, "cqe", 1, MAX_QUEUE_DEPTH);
	expect_mutex(inspection, "mutex");
}

static void check_srq(struct inspection *inspection)
{
	check_handle(inspection);
	expect_mutex(inspection, "mutex");
}

/* Device memory, dma-buf and on-demand regions have any address and length, so all else is only a sign, never a defect.
 */
static void check_mr(struct inspection *inspection)
{
	uint64_t start;
	uint64_t length;

	if (!inspect_member(inspection, "addr", &start) || !inspect_member(inspection, "length", &length))
		return;
	if (length && memory_probe(inspection->objects->dump, start) != MEMORY_UNMAPPED)
		inspection->passed++;
	else
		inspection->doubtful++;
}

#define CONTEXT REQUIRED("context", "ibv_context")
#define PD REQUIRED("pd", "ibv_pd")
#define QP_PARTS OPTIONAL("send_cq", "ibv_cq"), OPTIONAL("recv_cq", "ibv_cq"), OPTIONAL("srq", "ibv_srq")

static const struct object_type types[] = {
	{"ibv_context", "closed", "ibv_open_device", REFERENCES(REQUIRED("device", "ibv_device")), check_context,
         .lead = CONTEXT_LEAD},
	{"ibv_device", "freed", "ibv_get_device_list", NULL, check_device, .lead = PROVIDER_LEAD},
	{"ibv_qp", "destroyed", "ibv_create_qp", REFERENCES(CONTEXT, OPTIONAL("pd", "ibv_pd"), QP_PARTS), check_qp,
         .lead = PROVIDER_LEAD},
	{"ibv_cq", "destroyed", "ibv_create_cq", REFERENCES(CONTEXT, OPTIONAL("channel", "ibv_comp_channel")), check_cq,
         .lead = PROVIDER_LEAD},
	{"ibv_srq", "destroyed", "ibv_create_srq", REFERENCES(CONTEXT, PD), check_srq, .lead = PROVIDER_LEAD},
	{"ibv_mr", "deregistered", "ibv_reg_mr", REFERENCES(CONTEXT, PD), check_mr, .lead = PROVIDER_LEAD},
	{"ibv_ah", "destroyed", "ibv_create_ah", REFERENCES(CONTEXT, PD), .lead = PROVIDER_LEAD, .is_vague = true},
	{"ibv_pd", "deallocated", "ibv_alloc_pd", REFERENCES(CONTEXT), .lead = PROVIDER_LEAD, .is_vague = true},
	{"ibv_comp_channel", "destroyed", "ibv_create_comp_channel", REFERENCES(CONTEXT), .is_vague = true},
	{"ibv_mw", "deallocated", "ibv_alloc_mw", REFERENCES(CONTEXT, PD), .lead = PROVIDER_LEAD, .is_vague = true},
	{"ibv_wq", "destroyed", "ibv_create_wq", REFERENCES(CONTEXT, PD), .lead = PROVIDER_LEAD, .is_vague = true},
	{"ibv_flow", "destroyed", "ibv_create_flow", REFERENCES(CONTEXT), .lead = PROVIDER_LEAD, .is_vague = true},
	{"ibv_send_wr", "freed", .references = REFERENCES(OPTIONAL("wr.ud.ah", "ibv_ah")), .is_plain = true},
	{"ibv_recv_wr", "freed", .is_plain = true},
	{"ibv_sge", "freed", .is_plain = true},
	{"ibv_qp_init_attr", "freed", .references = REFERENCES(QP_PARTS), .is_plain = true},
	{"ibv_qp_init_attr_ex", "freed", .references = REFERENCES(QP_PARTS, OPTIONAL("pd", "ibv_pd")),
         .is_plain = true},
};

#define OPS(name) .slot = "context.ops." name
#define LIBRARY_OPS(name) OPS("_compat_" name)

static const struct api apis[] = {
	{"ibv_open_device", API_CREATES, {"ibv_device"}, .result = "ibv_context"},
	{"ibv_close_device", API_DESTROYS, {"ibv_context"}, .slot = "priv.ops.free_context"},
	{"ibv_get_device_name", API_USES, .arguments = {"ibv_device"}},
	{"ibv_get_device_guid", API_USES, .arguments = {"ibv_device"}},
	{"ibv_query_device", API_USES, .arguments = {"ibv_context"}},
	{"ibv_query_device_ex", API_USES, {"ibv_context"}, .slot = "query_device_ex"},
	{"ibv_query_port", API_USES, {"ibv_context"}, .slot = "query_port"},
	{"ibv_query_gid", API_USES, .arguments = {"ibv_context"}},
	{"ibv_query_gid_ex", API_USES, .arguments = {"ibv_context"}},
	{"ibv_query_gid_table", API_USES, .arguments = {"ibv_context"}},
	{"ibv_query_pkey", API_USES, .arguments = {"ibv_context"}},
	{"ibv_query_rt_values_ex", API_USES, {"ibv_context"}, .slot = "query_rt_values"},
	{"ibv_get_async_event", API_USES, {"ibv_context"}, .awaits = "an asynchronous event"},

	{"ibv_alloc_pd", API_CREATES, {"ibv_context"}, "ibv_pd", LIBRARY_OPS("alloc_pd")},
	{"ibv_alloc_parent_domain", API_CREATES, {"ibv_context"}, "ibv_pd", .slot = "alloc_parent_domain"},
	{"ibv_alloc_td", API_CREATES, {"ibv_context"}, .slot = "alloc_td"},
	{"ibv_alloc_dm", API_CREATES, {"ibv_context"}, .slot = "alloc_dm"},
	{"ibv_dealloc_pd", API_DESTROYS, {"ibv_pd"}, LIBRARY_OPS("dealloc_pd")},

	{"ibv_reg_mr", API_CREATES, {"ibv_pd"}, "ibv_mr", LIBRARY_OPS("reg_mr")},
	{"ibv_reg_mr_iova", API_CREATES, {"ibv_pd"}, .result = "ibv_mr"},
	{"ibv_reg_mr_iova2", API_CREATES, {"ibv_pd"}, .result = "ibv_mr"},
	{"ibv_reg_dmabuf_mr", API_CREATES, {"ibv_pd"}, .result = "ibv_mr"},
	{"ibv_alloc_null_mr", API_CREATES, {"ibv_pd"}, "ibv_mr", .slot = "alloc_null_mr"},
	{"ibv_advise_mr", API_USES, {"ibv_pd"}, .slot = "advise_mr"},
	{"ibv_rereg_mr", API_USES, {"ibv_mr"}, LIBRARY_OPS("rereg_mr")},
	{"ibv_dereg_mr", API_DESTROYS, {"ibv_mr"}, LIBRARY_OPS("dereg_mr")},
	{"ibv_alloc_mw", API_CREATES, {"ibv_pd"}, "ibv_mw", OPS("alloc_mw"), .shape = SHAPE_FLAG},
	{"ibv_bind_mw", API_USES, {"ibv_qp", "ibv_mw"}, OPS("bind_mw")},
	{"ibv_dealloc_mw", API_DESTROYS, {"ibv_mw"}, OPS("dealloc_mw")},

	{"ibv_create_comp_channel", API_CREATES, {"ibv_context"}, .result = "ibv_comp_channel"},
	{"ibv_destroy_comp_channel", API_DESTROYS, .arguments = {"ibv_comp_channel"}},
	{"ibv_get_cq_event", API_USES, {"ibv_comp_channel"}, .awaits = "a completion event"},

	{"ibv_create_cq", API_CREATES, {"ibv_context"}, "ibv_cq", LIBRARY_OPS("create_cq")},
	{"ibv_create_cq_ex", API_CREATES, {"ibv_context"}, "ibv_cq", .slot = "create_cq_ex"},
	{"ibv_resize_cq", API_USES, {"ibv_cq"}, LIBRARY_OPS("resize_cq")},
	{"ibv_modify_cq", API_USES, {"ibv_cq"}, .slot = "modify_cq"},
	{"ibv_poll_cq",
         API_USES,
         {"ibv_cq"},
         OPS("poll_cq"),
         .shape = SHAPE_COUNT_AND_BUFFER,
         .sharing = SHARING_LOCKED},
	{"ibv_req_notify_cq", API_USES, {"ibv_cq"}, OPS("req_notify_cq"), .shape = SHAPE_FLAG},
	{"ibv_start_poll", API_USES, {"ibv_cq"}, .own_slot = "ibv_cq_ex.start_poll", .sharing = SHARING_LOCKED},
	{"ibv_next_poll", API_USES, {"ibv_cq"}, .own_slot = "ibv_cq_ex.next_poll", .sharing = SHARING_NEVER},
	{"ibv_end_poll", API_USES, {"ibv_cq"}, .own_slot = "ibv_cq_ex.end_poll", .sharing = SHARING_NEVER},
	{"ibv_ack_cq_events", API_USES, .arguments = {"ibv_cq"}},
	{"ibv_destroy_cq", API_DESTROYS, {"ibv_cq"}, LIBRARY_OPS("destroy_cq")},

	{"ibv_create_srq", API_CREATES, {"ibv_pd"}, "ibv_srq", LIBRARY_OPS("create_srq")},
	{"ibv_create_srq_ex", API_CREATES, {"ibv_context"}, "ibv_srq", .slot = "create_srq_ex"},
	{"ibv_modify_srq", API_USES, {"ibv_srq"}, LIBRARY_OPS("modify_srq")},
	{"ibv_query_srq", API_USES, {"ibv_srq"}, LIBRARY_OPS("query_srq")},
	{"ibv_post_srq_recv",
         API_USES,
         {"ibv_srq", "ibv_recv_wr"},
         OPS("post_srq_recv"),
         .shape = SHAPE_TWO_POINTERS,
         .sharing = SHARING_LOCKED},
	{"ibv_destroy_srq", API_DESTROYS, {"ibv_srq"}, LIBRARY_OPS("destroy_srq")},

	{"ibv_create_qp", API_CREATES, {"ibv_pd", "ibv_qp_init_attr"}, "ibv_qp", LIBRARY_OPS("create_qp")},
	{"ibv_create_qp_ex", API_CREATES, {"ibv_context", "ibv_qp_init_attr_ex"}, "ibv_qp", .slot = "create_qp_ex"},
	{"ibv_qp_to_qp_ex", API_USES, {"ibv_qp"}, .result = "ibv_qp"},
	{"ibv_modify_qp", API_USES, {"ibv_qp"}, LIBRARY_OPS("modify_qp")},
	{"ibv_query_qp", API_USES, {"ibv_qp"}, LIBRARY_OPS("query_qp")},
	{"ibv_query_ece", API_USES, .arguments = {"ibv_qp"}},
	{"ibv_set_ece", API_USES, .arguments = {"ibv_qp"}},
	{"ibv_attach_mcast", API_USES, {"ibv_qp"}, LIBRARY_OPS("attach_mcast")},
	{"ibv_detach_mcast", API_USES, {"ibv_qp"}, LIBRARY_OPS("detach_mcast")},
	{"ibv_post_send",
         API_USES,
         {"ibv_qp", "ibv_send_wr"},
         OPS("post_send"),
         .shape = SHAPE_TWO_POINTERS,
         .sharing = SHARING_LOCKED},
	{"ibv_post_recv",
         API_USES,
         {"ibv_qp", "ibv_recv_wr"},
         OPS("post_recv"),
         .shape = SHAPE_TWO_POINTERS,
         .sharing = SHARING_LOCKED},
	{"ibv_wr_start", API_USES, {"ibv_qp"}, .own_slot = "ibv_qp_ex.wr_start", .sharing = SHARING_LOCKED},
	{"ibv_wr_send", API_USES, {"ibv_qp"}, .own_slot = "ibv_qp_ex.wr_send", .sharing = SHARING_NEVER},
	{"ibv_wr_send_imm", API_USES, {"ibv_qp"}, .own_slot = "ibv_qp_ex.wr_send_imm", .sharing = SHARING_NEVER},
	{"ibv_wr_rdma_read", API_USES, {"ibv_qp"}, .own_slot = "ibv_qp_ex.wr_rdma_read", .sharing = SHARING_NEVER},
	{"ibv_wr_rdma_write", API_USES, {"ibv_qp"}, .own_slot = "ibv_qp_ex.wr_rdma_write", .sharing = SHARING_NEVER},
	{"ibv_wr_rdma_write_imm",
         API_USES,
         {"ibv_qp"},
         .own_slot = "ibv_qp_ex.wr_rdma_write_imm",
         .sharing = SHARING_NEVER},
	{"ibv_wr_set_ud_addr",
         API_USES,
         {"ibv_qp", "ibv_ah"},
         .own_slot = "ibv_qp_ex.wr_set_ud_addr",
         .sharing = SHARING_NEVER},
	{"ibv_wr_set_sge", API_USES, {"ibv_qp"}, .own_slot = "ibv_qp_ex.wr_set_sge", .sharing = SHARING_NEVER},
	{"ibv_wr_set_sge_list",
         API_USES,
         {"ibv_qp"},
         .own_slot = "ibv_qp_ex.wr_set_sge_list",
         .sharing = SHARING_NEVER},
	{"ibv_wr_set_inline_data",
         API_USES,
         {"ibv_qp"},
         .own_slot = "ibv_qp_ex.wr_set_inline_data",
         .sharing = SHARING_NEVER},
	{"ibv_wr_complete", API_USES, {"ibv_qp"}, .own_slot = "ibv_qp_ex.wr_complete", .sharing = SHARING_NEVER},
	{"ibv_wr_abort", API_USES, {"ibv_qp"}, .own_slot = "ibv_qp_ex.wr_abort", .sharing = SHARING_NEVER},
	{"ibv_destroy_qp", API_DESTROYS, {"ibv_qp"}, LIBRARY_OPS("destroy_qp")},

	{"ibv_create_ah", API_CREATES, {"ibv_pd"}, "ibv_ah", LIBRARY_OPS("create_ah")},
	{"ibv_create_ah_from_wc", API_CREATES, {"ibv_pd"}, .result = "ibv_ah"},
	{"ibv_init_ah_from_wc", API_USES, .arguments = {"ibv_context"}},
	{"ibv_destroy_ah", API_DESTROYS, {"ibv_ah"}, LIBRARY_OPS("destroy_ah")},

	{"ibv_create_wq", API_CREATES, {"ibv_context"}, "ibv_wq", .slot = "create_wq"},
	{"ibv_modify_wq", API_USES, {"ibv_wq"}, .slot = "modify_wq"},
	{"ibv_destroy_wq", API_DESTROYS, {"ibv_wq"}, .slot = "destroy_wq"},
	{"ibv_create_flow", API_CREATES, {"ibv_qp"}, "ibv_flow", .slot = "ibv_create_flow"},
	{"ibv_destroy_flow", API_DESTROYS, {"ibv_flow"}, .slot = "ibv_destroy_flow"},
};

static const char *const modules[] = {"libibverbs", "libmlx5", "libmlx4", "libefa", "libmana", "libhns", NULL};

const struct family verbs_family = {types, ARRAY_COUNT(types), apis, ARRAY_COUNT(apis), .modules = modules};
