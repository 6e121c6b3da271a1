#include "bench/generator/plan.h"

#include <stdio.h>

static uint64_t state;

void seed_random(uint64_t seed)
{
	state = seed;
}

/* splitmix64, so that a seed means the same program with any C library. */
unsigned int below(size_t limit)
{
	uint64_t mixed = state += UINT64_C(0x9e3779b97f4a7c15);

	mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
	return limit ? (unsigned int)((mixed ^ mixed >> 31) % limit) : 0;
}

bool chance(unsigned int percent)
{
	return below(100) < percent;
}

const struct kind kinds[] = {
	{"context", "ibv_context", "open_first_device()", "ibv_close_device($context)",
         .uses = {"!ibv_alloc_pd($context)", "ibv_query_port($context, 1, &port)",
                  "!ibv_create_cq($context, 8, NULL, NULL, 0)", "ibv_query_device($context, &device)",
                  "ibv_query_gid($context, 1, 0, &gid)"}},
	{"pd", "ibv_pd", "ibv_alloc_pd($context)", "ibv_dealloc_pd($pd)",
         .uses = {"!ibv_reg_mr($pd, payload, sizeof(payload), IBV_ACCESS_LOCAL_WRITE)",
                  "!ibv_create_ah($pd, route())"}},
	{"mr", "ibv_mr", "ibv_reg_mr($pd, payload, sizeof(payload), IBV_ACCESS_LOCAL_WRITE)", "ibv_dereg_mr($mr)",
         .uses = {"post_receive($qp, $mr)"}},
	{"cq", "ibv_cq", "ibv_create_cq($context, 16, NULL, NULL, 0)", "ibv_destroy_cq($cq)",
         .uses = {"ibv_poll_cq($cq, 4, completions)", "ibv_poll_cq($cq, 1, completions)", "ibv_req_notify_cq($cq, 0)",
                  "ibv_resize_cq($cq, 64)"}},
	{"srq", "ibv_srq", "make_srq($pd)", "ibv_destroy_srq($srq)",
         .uses = {"post_shared($srq, $mr)", "ibv_query_srq($srq, &shared)"}},
	{"qp", "ibv_qp", "make_qp($pd, $cq)", "ibv_destroy_qp($qp)",
         .uses = {"post_datagram($qp, $mr, $ah)", "post_receive($qp, $mr)", "move_to_error($qp)"}},
	{"ah", "ibv_ah", "ibv_create_ah($pd, route())", "ibv_destroy_ah($ah)",
         .uses = {"post_datagram($qp, $mr, $ah)"}},
	{"channel", "rdma_event_channel", "rdma_create_event_channel()", "(rdma_destroy_event_channel($channel), 0)",
         .uses = {"rdma_get_cm_event($channel, &event)"}, .is_cm = true},
	{"id", "rdma_cm_id", "make_id($channel)", "rdma_destroy_id($id)",
         .uses = {"rdma_listen($id, 8)", "rdma_disconnect($id)"}, .is_cm = true},
};
const size_t kind_count = COUNT(kinds);

static const char *const fault_names[FAULT_COUNT] = {"used-after-destroy", "destroyed-by-thread",
                                                     "destroyed-by-exit",  "context-closed",
                                                     "overflow",           "null",
                                                     "context-cleared",    "wild",
                                                     "wrong-type",         "stack-overflow",
                                                     "double-free",        "deadlock",
                                                     "none-null",          "none-own-free",
                                                     "none-abort",         "none-killed"};

static void plan_dpdk(struct plan *plan)
{
	static const char *const cases[] = {"secondary-pointer-into-nothing", "stats-during-close-reused",
	                                    "stats-during-close-zeroed", "healthy-primary-killed",
	                                    "healthy-secondary-killed"};
	unsigned int index = below(COUNT(cases));

	plan->dpdk_case = cases[index];
	plan->dpdk_options = chance(50) ? "--filter=0x7b" : "--filter=0x33";
	plan->is_cxx = chance(40);
}

struct plan plan_make(void)
{
	/* Extra draws for the faults that are most common in the field. */
	static const enum fault common[] = {FAULT_USED_AFTER_DESTROY, FAULT_USED_AFTER_DESTROY, FAULT_NULL,
	                                    FAULT_OVERFLOW};
	struct plan plan = {0};

	if (chance(6)) {
		plan_dpdk(&plan);
		return plan;
	}

	unsigned int draw = below(FAULT_COUNT + COUNT(common));
	size_t use_count = 0;

	plan.fault = draw < FAULT_COUNT ? (enum fault)draw : common[draw - FAULT_COUNT];
	plan.storage = (enum storage)below(STORAGE_COUNT);
	plan.is_cxx = plan.storage >= CLASS || chance(10);

	bool needs_context = plan.fault == FAULT_CONTEXT_CLOSED || plan.fault == FAULT_CONTEXT_CLEARED ||
	                     plan.fault == FAULT_WRONG_TYPE;

	do
		plan.victim = &PICK(kinds);
	while ((needs_context && plan.victim->is_cm) ||
	       (plan.victim == kinds && (needs_context || plan.fault == FAULT_OVERFLOW)));
	plan.uses_cm = plan.victim->is_cm;
	while (use_count < MAX_USES && plan.victim->uses[use_count])
		use_count++;
	plan.use = chance(45) ? plan.victim->destroy : plan.victim->uses[below(use_count)];
	return plan;
}

void plan_print(const struct plan *plan)
{
	static const char *const levels[] = {"-O0", "-O1", "-O2", "-O2", "-O3", "-Os", "-O2 -flto"};
	static const char *const extras[] = {"",
	                                     "",
	                                     "",
	                                     "-fno-plt",
	                                     "-fno-omit-frame-pointer",
	                                     "-fstack-protector-strong",
	                                     "-fcf-protection",
	                                     "-fno-pie -no-pie"};
	bool clang = chance(45);
	const char *options = plan->dpdk_options;

	if (!options)
		options = plan->fault == FAULT_DEADLOCK ? "--hung" : plan->fault == NONE_KILLED ? "--kill=SEGV" : "";
	printf("family=%s\n", plan->dpdk_case ? "dpdk" : plan->uses_cm ? "rdmacm" : "verbs");
	printf("fault=%s\n", plan->dpdk_case ? plan->dpdk_case : fault_names[plan->fault]);
	printf("compiler=%s\n", plan->is_cxx ? (clang ? "clang++" : "g++") : (clang ? "clang" : "gcc"));
	printf("flags=%s", PICK(levels));
	printf(" %s\n", PICK(extras));
	printf("link=%s\n", chance(20) ? "static" : "shared");
	printf("symbols=%s\n", chance(55) ? "stripped" : chance(60) ? "dwarf" : "symtab");
	printf("library=%u\n", below(60));
	printf("options=%s\n", options);
}
