/* Which mbufs a queue of the mlx5 driver holds. Each queue has a ring of pointers to them, called elts. */
#include <sys/param.h>

#include "analyzers/libraries/dpdk/drivers/mlx5/internal.h"
#include "dump/memory.h"

/* The vector burst takes this many slots in each step, and leaves a smaller rest alone. */
#define VECTOR_STEP 4

/* The slots of a ring that are in use. The others keep pointers to mbufs that have left. */
struct slots {
	uint64_t ring;
	uint64_t size;
	uint64_t first;
	uint64_t count;
};

/*
 * The vector burst hands mbufs out at rq_pi, and refills in bulk at rq_ci. The scalar burst replaces each at once and
 * leaves rq_pi at 0, so its ring is always full. Only it takes packets of several segments, which rq_ci counts as one.
 */
static bool find_posted(const struct dump *dump, const struct layout *layout, uint64_t queue, struct slots *out)
{
	uint64_t strided_buffers;
	uint64_t log_segments;
	uint64_t refilled;

	/* Multi-packet queues receive into buffers of the driver's own. */
	if (!layout_read(dump, layout, queue, "mprq_mp", &strided_buffers) || strided_buffers)
		return false;
	if (!layout_read(dump, layout, queue, "elts", &out->ring) ||
	    !layout_read(dump, layout, queue, "sges_n", &log_segments))
		return false;
	if (!layout_read(dump, layout, queue, "rq_pi", &out->first) ||
	    !layout_read(dump, layout, queue, "rq_ci", &refilled))
		return false;
	out->count = out->size;
	if (log_segments == 0)
		out->count = MIN((uint32_t)(refilled - out->first), out->size);
	return true;
}

static bool find_in_flight(const struct dump *dump, const struct layout *layout, uint64_t queue, struct slots *out)
{
	struct member ring;
	uint64_t head;

	if (!layout_read(dump, layout, queue, "elts_head", &head) ||
	    !layout_read(dump, layout, queue, "elts_tail", &out->first))
		return false;
	out->count = (uint16_t)(head - out->first);
	/* An unused ring does not show where it lies. */
	if (out->count == 0)
		return true;
	if (out->count > out->size || !layout_member(layout, "elts", &ring))
		return false;
	out->ring = queue + ring.offset;
	return true;
}

static bool add_slots(struct process *process, const struct slots *slots, struct addresses *out)
{
	uint64_t mbuf;

	for (uint64_t i = 0; i < slots->count; i++) {
		if (!memory_word(process->dump, slots->ring + (slots->first + i) % slots->size * WORD, &mbuf))
			return false;
		/* Stopping a queue clears its slots. */
		if (mbuf)
			LIST_PUSH(process->arena, out, mbuf);
	}
	return true;
}

static bool find_slots(const struct dump *dump, const struct layout *layout, uint64_t queue, enum direction direction,
                       struct slots *out)
{
	uint64_t log_size;

	if (!layout_read(dump, layout, queue, "elts_n", &log_size) || log_size > MAX_LOG_DESCRIPTORS)
		return false;
	*out = (struct slots){.size = UINT64_C(1) << log_size};
	if (direction == DIRECTION_RX)
		return find_posted(dump, layout, queue, out);
	return find_in_flight(dump, layout, queue, out);
}

bool mlx5_mbufs_of(struct process *process, uint64_t queue, enum direction direction, struct addresses *out)
{
	const struct layout *layout = private_layout(process, mlx5_driver.queues[direction].type->private_type, queue);
	struct slots slots;

	return find_slots(process->dump, layout, queue, direction, &slots) && add_slots(process, &slots, out);
}

/* The vector burst asks for all that its ring lacks at once, and takes nothing less. */
uint64_t mlx5_starved_size(struct process *process, uint64_t queue)
{
	const struct layout *layout = private_layout(process, mlx5_rxq_data_type.private_type, queue);
	struct slots slots;
	uint64_t failures;

	if (!find_slots(process->dump, layout, queue, DIRECTION_RX, &slots) || slots.count >= VECTOR_STEP)
		return 0;
	if (!layout_read(process->dump, layout, queue, "stats.rx_nombuf", &failures) || failures == 0)
		return 0;
	return slots.size;
}
