#include "analyzers/objects/traffic/rings.h"

#include <endian.h>
#include <infiniband/mlx5dv.h>

#include "analyzers/objects/families/mlx5.h"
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

/* Newer releases keep a buffer's place in a struct of libibverbs'. */
bool ring_buffer(struct objects *objects, const struct layout *layout, uint64_t allocation, const char *member,
                 uint64_t *start, uint64_t *length)
{
	struct member buffer;

	if (!layout_member(layout, member, &buffer))
		return false;

	uint64_t address = allocation + buffer.offset;

	return (layout_read(objects->dump, buffer.nested, address, "buf", start) ||
	        layout_read(objects->dump, buffer.nested, address, "ibv_buf.addr", start)) &&
	       (layout_read(objects->dump, buffer.nested, address, "length", length) ||
	        layout_read(objects->dump, buffer.nested, address, "ibv_buf.size", length)) &&
	       *length <= UINT32_MAX;
}

bool ring_of(struct objects *objects, const struct live_object *queue, uint64_t *start, uint64_t *length)
{
	const char *ring;
	const struct layout *layout = queue_layout(objects, queue, &ring);

	return layout && ring_buffer(objects, layout, queue->allocation, ring, start, length);
}

bool cq_ring_of(struct objects *objects, const struct layout *layout, const struct live_object *cq, struct cq_ring *out)
{
	const struct layout *entry = out->entry = layout_public(objects->layouts, "mlx5_err_cqe");
	uint64_t length;

	return entry && layout &&
	       ring_buffer(objects, layout, cq->allocation, ring_member(objects, layout, cq), &out->start, &length) &&
	       layout_read(objects->dump, layout, cq->allocation, "cons_index", &out->polled) &&
	       layout_read(objects->dump, layout, cq->allocation, "cqe_sz", &out->stride) &&
	       object_read(objects, "ibv_cq", cq->address, "cqe", &out->mask) && !(out->mask & (out->mask + 1)) &&
	       (out->stride == entry->size || out->stride == 2 * entry->size) &&
	       (out->mask + 1) * out->stride <= length;
}

/* The owner bit flips with each lap, which tells the entry with this index from an earlier or a later one. */
bool cq_ring_read(struct objects *objects, const struct cq_ring *ring, uint64_t index, struct cqe *out)
{
	/* A 128-byte entry has the CQE in its second half. */
	uint64_t address = ring->start + ((index & ring->mask) + 1) * ring->stride - ring->entry->size;
	uint64_t op_own;
	uint64_t syndrome;
	uint64_t vendor;
	uint64_t number;

	if (!layout_read(objects->dump, ring->entry, address, "op_own", &op_own) || op_own >> 4 == MLX5_CQE_INVALID ||
	    (op_own & MLX5_CQE_OWNER_MASK) != ((index & (ring->mask + 1)) != 0) ||
	    !layout_read(objects->dump, ring->entry, address, "syndrome", &syndrome) ||
	    !layout_read(objects->dump, ring->entry, address, "vendor_err_synd", &vendor) ||
	    !layout_read(objects->dump, ring->entry, address, "s_wqe_opcode_qpn", &number))
		return false;
	*out = (struct cqe){.is_error = op_own >> 4 == MLX5_CQE_REQ_ERR || op_own >> 4 == MLX5_CQE_RESP_ERR,
	                    .error = {.address = address,
	                              .qp_number = be32toh((uint32_t)number) & QP_NUMBER_MASK,
	                              .syndrome = (uint8_t)syndrome,
	                              .vendor_syndrome = (uint8_t)vendor,
	                              .is_send = op_own >> 4 == MLX5_CQE_REQ_ERR || op_own >> 4 == MLX5_CQE_REQ}};
	return true;
}

struct error_cqes ring_errors(struct objects *objects, const struct live_object *cq)
{
	const char *member;
	struct error_cqes errors = {0};
	struct cq_ring ring;
	struct cqe cqe;

	if (!live_object_is(cq, "ibv_cq") || !cq_ring_of(objects, queue_layout(objects, cq, &member), cq, &ring))
		return errors;
	for (uint64_t age = 0; age < MAX_CQES_READ && age <= ring.mask; age++) {
		if (!cq_ring_read(objects, &ring, ring.polled - 1 - age, &cqe) || !cqe.is_error)
			continue;
		cqe.error.age = age;
		LIST_PUSH(objects->arena, &errors, cqe.error);
	}
	return errors;
}
