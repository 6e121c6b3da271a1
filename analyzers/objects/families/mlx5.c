/* libmlx5: its direct verbs, and the provider's own structs behind the public handles. */
#include "analyzers/objects/families/mlx5.h"

#include <infiniband/mlx5dv.h>

#include "analyzers/objects/contexts.h"
#include "analyzers/objects/inspection.h"
#include "analyzers/objects/paths/path.h"
#include "analyzers/objects/private_layouts.h"
#include "base/text.h"
#include "dump/memory.h"

#define MAX_RING_ENTRIES (1 << 24)
#define CQE_SIZE UINT64_C(64)
#define MAX_PORTS 255

static void expect_power_of_two(struct inspection *inspection, const char *member)
{
	uint64_t value;

	if (inspect_member(inspection, member, &value))
		expect(inspection, member, (value & (value - 1)) == 0 && value <= MAX_RING_ENTRIES, "a power of two");
}

/* Destroying the object unmaps what such a member leads to, so only its form is checked. */
static void expect_address(struct inspection *inspection, const char *member)
{
	uint64_t value;

	if (inspect_member(inspection, member, &value))
		expect(inspection, member,
		       value == 0 || (value % sizeof(uint32_t) == 0 && value >= inspection->objects->dump->page_size &&
		                      value <= INT64_MAX && inspection->objects->dump->arch->is_canonical(value)),
		       "an address");
}

static bool points_to_member(const struct inspection *inspection, const char *pointer, const char *member)
{
	struct member target;
	uint64_t value;

	return layout_read(inspection->objects->dump, inspection->layout, inspection->address, pointer, &value) &&
	       layout_member(inspection->layout, member, &target) && value == inspection->address + target.offset;
}

static bool qp_is_anchored(const struct inspection *inspection)
{
	return points_to_member(inspection, "ibv_qp", "verbs_qp");
}

static void check_qp(struct inspection *inspection)
{
	expect_address(inspection, "buf.buf");
	expect_address(inspection, "sq_start");
	expect_address(inspection, "sq.wrid");
	expect_power_of_two(inspection, "sq.wqe_cnt");
	expect_address(inspection, "db");
	expect_address(inspection, "rq.wrid");
	expect_power_of_two(inspection, "rq.wqe_cnt");
}

static bool cq_is_anchored(const struct inspection *inspection)
{
	uint64_t size;

	return (points_to_member(inspection, "active_buf", "buf_a") ||
	        points_to_member(inspection, "active_buf", "buf_b")) &&
	       layout_read(inspection->objects->dump, inspection->layout, inspection->address, "cqe_sz", &size) &&
	       (size == CQE_SIZE || size == 2 * CQE_SIZE);
}

static void check_cq(struct inspection *inspection)
{
	expect_address(inspection, "buf_a.buf");
	expect_address(inspection, "dbrec");
}

/* A slot is a link and then as many pieces of data as fit, all of one size. */
static bool srq_is_anchored(const struct inspection *inspection)
{
	const struct dump *dump = inspection->objects->dump;
	uint64_t pieces;
	uint64_t shift;

	return layout_read(dump, inspection->layout, inspection->address, "max_gs", &pieces) &&
	       layout_read(dump, inspection->layout, inspection->address, "wqe_shift", &shift) && shift < 32 &&
	       (pieces + 1) * sizeof(struct mlx5_wqe_data_seg) == UINT64_C(1) << shift;
}

static void check_srq(struct inspection *inspection)
{
	expect_address(inspection, "buf.buf");
	expect_address(inspection, "db");
}

static bool context_is_anchored(const struct inspection *inspection)
{
	uint64_t size;

	return layout_read(inspection->objects->dump, inspection->layout, inspection->address, "uar_size", &size) &&
	       size == inspection->objects->dump->page_size;
}

static void check_context(struct inspection *inspection)
{
	expect_range(inspection, "num_ports", 0, MAX_PORTS);
	expect_power_of_two(inspection, "cache_line_size");
	expect_address(inspection, "bfs");
	expect_address(inspection, "dv_ctx_ops");
}

static void check_ah(struct inspection *inspection)
{
	expect_range(inspection, "kern_ah", 0, 1);
	expect_address(inspection, "ah_qp_mapping");
}

static enum pack_fit test_provider_struct(struct objects *objects, const struct layout *candidate, uint64_t instance);

#define PROVIDER(name)                                                                                                 \
	{                                                                                                              \
		"rdma-core", name, "libmlx5", NULL, test_provider_struct                                               \
	}

static const struct provider_struct {
	const char *handle;
	struct private_type type;
	/* A member that only the right layout explains. Without one, the size of the allocation has to do. */
	bool (*is_anchored)(const struct inspection *inspection);
	void (*check)(struct inspection *inspection);
} provider_structs[] = {
	{"ibv_qp", PROVIDER("mlx5_qp"), qp_is_anchored, check_qp},
	{"ibv_cq", PROVIDER("mlx5_cq"), cq_is_anchored, check_cq},
	{"ibv_srq", PROVIDER("mlx5_srq"), srq_is_anchored, check_srq},
	{"ibv_context", PROVIDER("mlx5_context"), context_is_anchored, check_context},
	{"ibv_ah", PROVIDER("mlx5_ah"), NULL, check_ah},
};

static const struct provider_struct *provider_struct_for(const char *name)
{
	for (size_t i = 0; i < ARRAY_COUNT(provider_structs); i++)
		if (text_equal(provider_structs[i].handle, name) || text_equal(provider_structs[i].type.name, name))
			return &provider_structs[i];
	return NULL;
}

static enum pack_fit test_provider_struct(struct objects *objects, const struct layout *candidate, uint64_t instance)
{
	const struct provider_struct *row = provider_struct_for(candidate->name);
	struct inspection inspection = {.objects = objects, .layout = candidate, .address = instance};

	return row->is_anchored && !row->is_anchored(&inspection) ? PACK_REFUTED
	                                                          : allocation_fit(objects, instance, candidate->size);
}

static bool is_mlx5(struct objects *objects, const struct object *object)
{
	uint64_t context = object->address;

	object_read(objects, object->type->name, object->address, "context", &context);

	const char *provider = context_provider(objects, context);

	return text_equal(provider, "mlx5") || text_starts_with(provider, "device mlx5");
}

const struct layout *mlx5_layout_behind(struct objects *objects, const struct object *handle)
{
	const struct provider_struct *row = provider_struct_for(handle->type->name);

	return row && handle->has_block && handle->block.state == BLOCK_IN_USE && is_mlx5(objects, handle)
	               ? private_layout(objects, &row->type, handle->block.start)
	               : NULL;
}

const struct private_type *mlx5_type_named(const char *name)
{
	const struct provider_struct *row = provider_struct_for(name);

	return row && text_equal(row->type.name, name) ? &row->type : NULL;
}

/* `next` is the link that was loaded from the handle, or NULL. */
static void look_behind(struct objects *objects, struct step *step, struct step *next)
{
	const struct provider_struct *row = provider_struct_for(step->type->name);
	const struct object *handle = step->object;
	const struct layout *layout = mlx5_layout_behind(objects, handle);
	struct member member;

	if (!layout)
		return;

	struct inspection inspection = {.objects = objects, .layout = layout, .address = handle->block.start};

	private_layout_note_gap(objects, inspection.layout);
	if (next && !next->type && next->link->has_address && next->link->origin == ORIGIN_MEMBER &&
	    (uint64_t)next->link->offset >= step->layout->size &&
	    layout_member_at(objects->arena, inspection.layout, next->link->address - inspection.address, &member))
		next->expression = arena_printf(objects->arena, "->%s", member.name);
	row->check(&inspection);
	if (inspection.defects.count == 0)
		return;

	struct object *damaged = ARENA_NEW(objects->arena, struct object);

	*damaged = *handle;
	damaged->state = OBJECT_DAMAGED;
	damaged->grade = LIKELY;
	damaged->defects = inspection.defects;
	damaged->note =
		arena_printf(objects->arena, "damaged, in %s.%s", row->type.name, inspection.defects.items[0].member);
	step->object = damaged;
}

/* Packs cost time, so the provider's members are looked at only where the public ones explain nothing. */
static void refine_path(struct objects *objects, const struct calls *calls, struct path *path)
{
	EACH (step, path)
		if (!calls->in_rdma_code || (step_is_handle(step) && object_is_bad(step->object)))
			return;
	EACH (step, path)
		if (step_is_handle(step) && step->object && step->object->state == OBJECT_SOUND)
			look_behind(objects, step, step + 1 < path->items + path->count ? step + 1 : NULL);
}

static const struct private_type devx_obj_type = {"rdma-core", "mlx5dv_devx_obj", "libmlx5", "context", NULL};
static const struct reference has_context[] = {{.member = "context", .type = "ibv_context"}, {0}};

static const struct object_type types[] = {
	{"mlx5dv_devx_obj", "destroyed", "mlx5dv_devx_obj_create", has_context, .is_vague = true,
         .private_type = &devx_obj_type},
};

#define ON(type) .arguments = {type}

static const struct api apis[] = {
	{"mlx5dv_devx_obj_create", API_CREATES, ON("ibv_context"), .result = "mlx5dv_devx_obj"},
	{"mlx5dv_devx_obj_query", API_USES, ON("mlx5dv_devx_obj")},
	{"mlx5dv_devx_obj_query_async", API_USES, ON("mlx5dv_devx_obj")},
	{"mlx5dv_devx_obj_modify", API_USES, ON("mlx5dv_devx_obj")},
	{"mlx5dv_devx_obj_destroy", API_DESTROYS, ON("mlx5dv_devx_obj")},
	{"mlx5dv_devx_general_cmd", API_USES, ON("ibv_context")},
	{"mlx5dv_devx_query_eqn", API_USES, ON("ibv_context")},
	{"mlx5dv_devx_alloc_uar", API_CREATES, ON("ibv_context")},
	{"mlx5dv_devx_umem_reg", API_CREATES, ON("ibv_context")},
	{"mlx5dv_devx_umem_reg_ex", API_CREATES, ON("ibv_context")},
	{"mlx5dv_devx_create_cmd_comp", API_CREATES, ON("ibv_context")},
	{"mlx5dv_devx_create_event_channel", API_CREATES, ON("ibv_context")},
	{"mlx5dv_devx_qp_query", API_USES, ON("ibv_qp")},
	{"mlx5dv_devx_qp_modify", API_USES, ON("ibv_qp")},
	{"mlx5dv_devx_cq_query", API_USES, ON("ibv_cq")},
	{"mlx5dv_devx_cq_modify", API_USES, ON("ibv_cq")},
	{"mlx5dv_devx_srq_query", API_USES, ON("ibv_srq")},
	{"mlx5dv_devx_wq_query", API_USES, ON("ibv_wq")},
	{"mlx5dv_open_device", API_CREATES, ON("ibv_device"), .result = "ibv_context"},
	{"mlx5dv_is_supported", API_USES, ON("ibv_device")},
	{"mlx5dv_query_device", API_USES, ON("ibv_context")},
	{"mlx5dv_get_clock_info", API_USES, ON("ibv_context")},
	{"mlx5dv_set_context_attr", API_USES, ON("ibv_context")},
	{"mlx5dv_create_cq", API_CREATES, ON("ibv_context"), .result = "ibv_cq"},
	{"mlx5dv_create_qp", API_CREATES, {"ibv_context", "ibv_qp_init_attr_ex"}, .result = "ibv_qp"},
	{"mlx5dv_create_wq", API_CREATES, ON("ibv_context"), .result = "ibv_wq"},
	{"mlx5dv_create_flow_matcher", API_CREATES, ON("ibv_context")},
	{"mlx5dv_dr_domain_create", API_CREATES, ON("ibv_context")},
};

static const char *const modules[] = {NULL};

const struct family mlx5_family = {
	types, ARRAY_COUNT(types), apis, ARRAY_COUNT(apis), .modules = modules, .refine_path = refine_path};
