#include "analyzers/objects/rings.h"

#include <endian.h>
#include <infiniband/mlx5dv.h>

#include "analyzers/objects/mlx5.h"
#include "dump/memory.h"

#define MAX_CQES_READ 512
#define QP_NUMBER_MASK 0xffffff

/* A CQ has two buffers, so that it can be resized. */
static const char *ring_member(struct objects *objects, const struct layout *layout, const struct live_object *queue)
{
	struct member second;
	uint64_t active;

	if (!live_object_is(queue, "ibv_cq"))
		return "buf";
	return layout_read(objects->dump, layout, queue->allocation, "active_buf", &active) &&
	                       layout_member(layout, "buf_b", &second) && active == queue->allocation + second.offset
	               ? "buf_b"
	               : "buf_a";
}

static const struct layout *queue_layout(struct objects *objects, const struct live_object *queue, const char **ring)
{
	bool has_ring =
		live_object_is(queue, "ibv_cq") || live_object_is(queue, "ibv_qp") || live_object_is(queue, "ibv_srq");
	const struct layout *layout =
		has_ring && queue->allocation
			? mlx5_layout_behind(objects, object_examine(objects, queue->type, queue->address, NULL))
			: NULL;

	*ring = ring_member(objects, layout, queue);
	return layout;
}

static bool read_ring(struct objects *objects, const struct layout *layout, const struct live_object *queue,
                      const char *ring, uint64_t *start, uint64_t *length)
{
	return layout_read(objects->dump, layout, queue->allocation, arena_printf(objects->arena, "%s.buf", ring),
	                   start) &&
	       layout_read(objects->dump, layout, queue->allocation, arena_printf(objects->arena, "%s.length", ring),
	                   length) &&
	       *length <= UINT32_MAX;
}

bool ring_of(struct objects *objects, const struct live_object *queue, uint64_t *start, uint64_t *length)
{
	const char *ring;
	const struct layout *layout = queue_layout(objects, queue, &ring);

	return layout && read_ring(objects, layout, queue, ring, start, length);
}

/* The owner bit flips with each lap, which tells an entry that was polled from one that has replaced it. */
static bool read_error(struct objects *objects, const struct layout *layout, uint64_t address, bool is_odd_lap,
                       struct error_cqe *out)
{
	uint64_t op_own;
	uint64_t syndrome;
	uint64_t vendor;
	uint64_t number;

	if (!layout_read(objects->dump, layout, address, "op_own", &op_own) ||
	    (op_own & MLX5_CQE_OWNER_MASK) != is_odd_lap ||
	    (op_own >> 4 != MLX5_CQE_REQ_ERR && op_own >> 4 != MLX5_CQE_RESP_ERR) ||
	    !layout_read(objects->dump, layout, address, "syndrome", &syndrome) ||
	    !layout_read(objects->dump, layout, address, "vendor_err_synd", &vendor) ||
	    !layout_read(objects->dump, layout, address, "s_wqe_opcode_qpn", &number))
		return false;
	*out = (struct error_cqe){.address = address,
	                          .qp_number = be32toh((uint32_t)number) & QP_NUMBER_MASK,
	                          .syndrome = (uint8_t)syndrome,
	                          .vendor_syndrome = (uint8_t)vendor,
	                          .is_send = op_own >> 4 == MLX5_CQE_REQ_ERR};
	return true;
}

struct error_cqes ring_errors(struct objects *objects, const struct live_object *cq)
{
	const struct layout *entry = layout_public(objects->layouts, "mlx5_err_cqe");
	const char *ring;
	const struct layout *layout = entry && live_object_is(cq, "ibv_cq") ? queue_layout(objects, cq, &ring) : NULL;
	struct error_cqes errors = {0};
	struct error_cqe error;
	uint64_t start, length, polled, stride, mask;

	if (!layout || !read_ring(objects, layout, cq, ring, &start, &length) ||
	    !layout_read(objects->dump, layout, cq->allocation, "cons_index", &polled) ||
	    !layout_read(objects->dump, layout, cq->allocation, "cqe_sz", &stride) ||
	    !object_read(objects, "ibv_cq", cq->address, "cqe", &mask) || (mask & (mask + 1)) ||
	    (stride != entry->size && stride != 2 * entry->size) || (mask + 1) * stride > length)
		return errors;
	for (uint64_t age = 0; age < MAX_CQES_READ && age <= mask; age++) {
		uint64_t index = polled - 1 - age;

		/* A 128-byte entry has the CQE in its second half. */
		if (!read_error(objects, entry, start + ((index & mask) + 1) * stride - entry->size, index & (mask + 1),
		                &error))
			continue;
		error.age = age;
		LIST_PUSH(objects->arena, &errors, error);
	}
	return errors;
}
