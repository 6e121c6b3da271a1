/* rte_ring: a header, and then an array of slots. Its four counters run freely, and wrap at 2^32. */
#include <sys/param.h>

#include "analyzers/libraries/dpdk/pools/internal.h"
#include "base/text.h"

#define MAX_RING_SIZE ((uint64_t)1 << 31)
#define LEAST_SLOT_SIZE 4
/* rte_malloc leaves less than this unused at the end of an element. */
#define ALLOCATION_SLACK 256

/* enum rte_ring_sync_type */
enum sync_type {
	SYNC_MULTI,
	SYNC_SINGLE,
	SYNC_RELAXED_TAIL,
	SYNC_HEAD_AND_TAIL,
};

static const struct end_members {
	const char *head;
	const char *tail;
	const char *sync_type;
	const char *relaxed_head; /* a count of updates, with the position in its upper half */
} end_members[RING_END_COUNT] = {
	[RING_PRODUCER] = {"prod.head", "prod.tail", "prod.sync_type", "rts_prod.head.raw"},
	[RING_CONSUMER] = {"cons.head", "cons.tail", "cons.sync_type", "rts_cons.head.raw"},
};

static struct inspection ring_reader(struct process *process, uint64_t address)
{
	return reader_of(process, rte_ring_type.private_type, address);
}

static bool is_ring_size(uint64_t size)
{
	return size > 0 && size <= MAX_RING_SIZE && (size & (size - 1)) == 0;
}

/* Whether `descriptor` is the memzone of the memory at `address`, or may be, since it is in EAL's list of them. */
static bool memzone_vouches(struct process *process, uint64_t descriptor, uint64_t address)
{
	const struct file_mapping *file = dump_file_at(process->dump, descriptor);
	uint64_t start;

	if (member_read(process, &rte_memzone_type, descriptor, "addr", &start))
		return start == address;
	return file && text_equal(text_file_name(file->path), MEMZONES_FILE);
}

/* A name, and either sizes that agree or a memzone. So one whose sizes are overwritten is still known. */
bool ring_has_signature(struct process *process, uint64_t address)
{
	struct inspection ring = ring_reader(process, address);

	if (!printable_name(&ring))
		return false;

	uint64_t size = member_or_zero(&ring, "size");
	uint64_t mask = member_or_zero(&ring, "mask");
	uint64_t capacity = member_or_zero(&ring, "capacity");

	if (is_ring_size(size) && size > 2 && mask == size - 1 && capacity >= size / 2 && capacity <= mask)
		return true;
	return memzone_vouches(process, member_or_zero(&ring, "memzone"), address) && size > 0;
}

static struct ring_position read_end(struct inspection *ring, enum ring_end end)
{
	const struct end_members *members = &end_members[end];
	uint64_t sync_type = member_or_zero(ring, members->sync_type);
	struct ring_position position = {
		.head = (uint32_t)member_or_zero(ring, members->head),
		.tail = (uint32_t)member_or_zero(ring, members->tail),
		.is_single = sync_type == SYNC_SINGLE,
	};

	if (sync_type == SYNC_RELAXED_TAIL)
		position.head = (uint32_t)(member_or_zero(ring, members->relaxed_head) >> 32);
	return position;
}

/* At every moment the counters lie in this order, within one capacity. */
static void check_counters(struct inspection *ring, uint64_t capacity)
{
	struct ring_position producer = read_end(ring, RING_PRODUCER);
	struct ring_position consumer = read_end(ring, RING_CONSUMER);
	uint32_t taken = consumer.head - consumer.tail;
	uint32_t filled = producer.tail - consumer.tail;
	uint32_t reserved = producer.head - consumer.tail;

	if (ring->is_partial)
		return;
	if (filled > capacity)
		expect(ring, "prod.tail", false, "at most the capacity ahead of cons.tail");
	else if (reserved > capacity || reserved < filled)
		expect(ring, "prod.head", false, "ahead of prod.tail, and within the capacity");
	else if (taken > filled)
		expect(ring, "cons.head", false, "between cons.tail and prod.tail");
}

/* Whether so many slots fit into the ring's allocation, or else into its mapping. */
static bool has_room_for(const struct inspection *ring, uint64_t size)
{
	uint64_t needed = ring->layout->size + size * LEAST_SLOT_SIZE;
	struct block block;

	if (heap_block_at(ring->process->heap, ring->address, &block) && block.size)
		return ring->address + needed <= block.start + block.size;
	return range_is_mapped(ring->process->dump, ring->address, needed);
}

void ring_check(struct inspection *ring)
{
	uint64_t size = member_or_zero(ring, "size");
	uint64_t mask = member_or_zero(ring, "mask");
	uint64_t capacity = member_or_zero(ring, "capacity");

	if (ring->is_partial)
		return;
	expect(ring, "size", is_ring_size(size) && has_room_for(ring, size), "a power of two that fits its memory");
	expect(ring, "mask", mask == size - 1, "one less than the size");
	expect(ring, "capacity", capacity < size, "less than the size");
	require_range(ring, "prod.sync_type", SYNC_MULTI, SYNC_HEAD_AND_TAIL);
	require_range(ring, "cons.sync_type", SYNC_MULTI, SYNC_HEAD_AND_TAIL);
	if (ring->defects.count == 0)
		check_counters(ring, capacity);
}

struct ring *ring_read(struct process *process, uint64_t address, uint64_t room)
{
	struct inspection reader = ring_reader(process, address);
	struct ring *ring = ARENA_NEW(process->arena, struct ring);

	*ring = (struct ring){
		.address = address,
		.name = printable_name(&reader),
		.memzone = member_or_zero(&reader, "memzone"),
		.size = member_or_zero(&reader, "size"),
		.capacity = member_or_zero(&reader, "capacity"),
		.ends = {read_end(&reader, RING_PRODUCER), read_end(&reader, RING_CONSUMER)},
	};
	ring_check(&reader);
	ring->is_damaged = reader.defects.count > 0;

	/* A ring does not record the size of its slots. */
	uint64_t with_pointers = reader.layout->size + ring->size * WORD;

	ring->holds_pointers = !reader.is_partial && room >= with_pointers && room < with_pointers + ALLOCATION_SLACK;
	return ring;
}

uint64_t ring_fill(const struct ring *ring)
{
	uint32_t count = ring->ends[RING_PRODUCER].tail - ring->ends[RING_CONSUMER].tail;

	return MIN(count, ring->capacity);
}

bool ring_visit(struct process *process, const struct ring *ring, uint32_t from, pointers_visitor *visit, void *context)
{
	if (ring->is_damaged)
		return false;

	uint64_t slots = ring->address + type_layout(process, &rte_ring_type)->size;
	uint32_t count = ring->ends[RING_PRODUCER].tail - from;
	uint64_t first = from & (ring->size - 1);
	uint64_t before_wrap = MIN(count, ring->size - first);

	return visit_pointers(process, slots + first * WORD, before_wrap, visit, context) &&
	       visit_pointers(process, slots, count - before_wrap, visit, context);
}
