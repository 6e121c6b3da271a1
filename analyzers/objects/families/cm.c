/* librdmacm: connection ids, their event channels and events, and its calls. */
#include <rdma/rdma_cma.h>

#include "analyzers/objects/inspection.h"

#define MAX_EVENT_TYPE 31

static void check_id(struct inspection *inspection)
{
	uint64_t space;

	if (inspect_member(inspection, "ps", &space))
		expect(inspection, "ps",
		       space == RDMA_PS_IPOIB || space == RDMA_PS_TCP || space == RDMA_PS_UDP || space == RDMA_PS_IB,
		       "a port space");
	expect_range(inspection, "qp_type", 0, UINT8_MAX);
	expect_range(inspection, "route.num_paths", 0, UINT8_MAX);
}

/* A channel is one small number, which any memory may hold. That can rule a channel out, but never shows one. */
static void check_channel(struct inspection *inspection)
{
	expect_range(inspection, "fd", 0, MAX_DESCRIPTOR);
	inspection->passed = 0;
}

static void check_event(struct inspection *inspection)
{
	expect_range(inspection, "event", 0, MAX_EVENT_TYPE);
}

static const char no_device[] =
	"An rdma_cm_id has no device until its address is resolved, or bound to one that is not the wildcard. A "
	"listener takes the context from the id of each connection request.";
static const char no_qp[] = "An rdma_cm_id has a QP only after rdma_create_qp has succeeded, and until "
			    "rdma_destroy_qp. A QP from ibv_create_qp is not stored there.";

static const struct object_type types[] = {
	{"rdma_cm_id", "destroyed", "rdma_create_id",
         REFERENCES(REQUIRED("channel", "rdma_event_channel"), {"verbs", "ibv_context", true, no_device},
                    {"qp", "ibv_qp", true, no_qp}, OPTIONAL("pd", "ibv_pd"), OPTIONAL("srq", "ibv_srq"),
                    OPTIONAL("send_cq", "ibv_cq"), OPTIONAL("recv_cq", "ibv_cq"),
                    OPTIONAL("send_cq_channel", "ibv_comp_channel"), OPTIONAL("recv_cq_channel", "ibv_comp_channel")),
         .check = check_id},
	{"rdma_cm_event", "acknowledged", "rdma_get_cm_event",
         REFERENCES(REQUIRED("id", "rdma_cm_id"), OPTIONAL("listen_id", "rdma_cm_id")), check_event, .is_vague = true},
	{"rdma_event_channel", "destroyed", "rdma_create_event_channel", NULL, check_channel, .is_vague = true},
};

#define ON_ID .arguments = {"rdma_cm_id"}
#define CM_EVENT .awaits = "a connection event"

/* An id without a channel of the program's is synchronous: its calls wait for their own events. */
static const struct api apis[] = {
	{"rdma_create_event_channel", API_CREATES, .result = "rdma_event_channel"},
	{"rdma_destroy_event_channel", API_DESTROYS, .arguments = {"rdma_event_channel"}},
	{"rdma_get_cm_event", API_USES, {"rdma_event_channel"}, CM_EVENT},
	{"rdma_ack_cm_event", API_DESTROYS, .arguments = {"rdma_cm_event"}},

	{"rdma_get_devices", .role = API_CREATES},
	{"rdma_free_devices", .role = API_USES},
	{"rdma_getaddrinfo", .role = API_USES},
	{"rdma_freeaddrinfo", .role = API_USES},
	{"rdma_create_id", .role = API_CREATES},
	{"rdma_create_ep", API_CREATES, CM_EVENT},
	{"rdma_destroy_id", API_DESTROYS, ON_ID},
	{"rdma_destroy_ep", API_DESTROYS, ON_ID},
	{"rdma_migrate_id", API_USES, ON_ID},
	{"rdma_set_option", API_USES, ON_ID},

	{"rdma_bind_addr", API_USES, ON_ID},
	{"rdma_resolve_addr", API_USES, ON_ID, CM_EVENT},
	{"rdma_resolve_addrinfo", API_USES, ON_ID, CM_EVENT},
	{"rdma_resolve_route", API_USES, ON_ID, CM_EVENT},
	{"rdma_listen", API_USES, ON_ID},
	{"rdma_get_request", API_USES, ON_ID, .awaits = "a connection request"},
	{"rdma_connect", API_USES, ON_ID, CM_EVENT},
	{"rdma_establish", API_USES, ON_ID},
	{"rdma_accept", API_USES, ON_ID, CM_EVENT},
	{"rdma_reject", API_USES, ON_ID},
	{"rdma_reject_ece", API_USES, ON_ID},
	{"rdma_notify", API_USES, ON_ID},
	{"rdma_disconnect", API_USES, ON_ID, CM_EVENT},
	{"rdma_join_multicast", API_USES, ON_ID, CM_EVENT},
	{"rdma_join_multicast_ex", API_USES, ON_ID, CM_EVENT},
	{"rdma_leave_multicast", API_USES, ON_ID},
	{"rdma_get_src_port", API_USES, ON_ID},
	{"rdma_get_dst_port", API_USES, ON_ID},
	{"rdma_get_remote_ece", API_USES, ON_ID},
	{"rdma_set_local_ece", API_USES, ON_ID},
	{"rdma_init_qp_attr", API_USES, ON_ID},

	/* These take a NULL PD. The two that destroy leave the id alive; the verb that they call names what goes. */
	{"rdma_create_qp", API_CREATES, .arguments = {"rdma_cm_id", NULL, "ibv_qp_init_attr"}},
	{"rdma_create_qp_ex", API_CREATES, .arguments = {"rdma_cm_id", "ibv_qp_init_attr_ex"}},
	{"rdma_create_srq", API_CREATES, ON_ID},
	{"rdma_create_srq_ex", API_CREATES, ON_ID},
	{"rdma_destroy_qp", API_USES, ON_ID},
	{"rdma_destroy_srq", API_USES, ON_ID},

	/* Inline, so they have a name only in unoptimised programs. */
	{"rdma_reg_msgs", API_CREATES, ON_ID, .result = "ibv_mr"},
	{"rdma_reg_read", API_CREATES, ON_ID, .result = "ibv_mr"},
	{"rdma_reg_write", API_CREATES, ON_ID, .result = "ibv_mr"},
	{"rdma_dereg_mr", API_DESTROYS, .arguments = {"ibv_mr"}},
	{"rdma_post_recv", API_USES, ON_ID},
	{"rdma_post_recvv", API_USES, ON_ID},
	{"rdma_post_send", API_USES, ON_ID},
	{"rdma_post_sendv", API_USES, ON_ID},
	{"rdma_post_read", API_USES, ON_ID},
	{"rdma_post_readv", API_USES, ON_ID},
	{"rdma_post_write", API_USES, ON_ID},
	{"rdma_post_writev", API_USES, ON_ID},
	{"rdma_post_ud_send", API_USES, ON_ID},
	{"rdma_get_send_comp", API_USES, ON_ID},
	{"rdma_get_recv_comp", API_USES, ON_ID},
};

static const char *const modules[] = {"librdmacm", NULL};

const struct family cm_family = {types, ARRAY_COUNT(types), apis, ARRAY_COUNT(apis), .modules = modules};
