/* How far libmlx5's queues have got. The indexes are in its own structs; the rings are memory of their own. */
#include <endian.h>
#include <infiniband/mlx5dv.h>
#include <string.h>
#include <sys/param.h>

#include "analyzers/objects/catalog/internal.h"
#include "analyzers/objects/traffic/rings.h"
#include "analyzers/objects/traffic/statuses.h"
#include "base/text.h"
#include "dump/memory.h"

#define MOST_SHOWN 8
#define MAX_SLOTS_READ 256
#define MAX_WALK 65536
#define MAX_WQE_SHIFT 16

struct queue {
	struct survey *survey;
	const struct entry *entry;
	const struct layout *layout;
	struct facts *facts;
};

static bool read_index(const struct queue *queue, const char *member, uint64_t *value)
{
	return layout_read(queue->survey->dump, queue->layout, queue->entry->block_start, member, value);
}

static bool read_buffer(const struct queue *queue, uint64_t *start)
{
	uint64_t length;

	return ring_buffer(queue->survey->objects, queue->layout, queue->entry->block_start, "buf", start, &length);
}

static void add_number(const struct queue *queue, const char *key, uint64_t number)
{
	fact_number(queue->survey, queue->facts, key, FACT_NUMBER, number);
}

/* rxe maps its rings, and their indexes with them, from the device, which no core includes. */
static struct queue open_queue(struct survey *survey, struct entry *entry, const char *key)
{
	struct queue queue = {survey, entry, entry_provider_layout(survey, entry),
	                      fact_group(survey, &entry->facts, key, FACT_GROUP)};

	if (!queue.layout)
		fact_text(survey, queue.facts, "ring",
		          text_equal(ledger_of(survey, entry->context)->provider, "rxe") ? "absent" : "not decoded");
	return queue;
}

static bool add_ring(const struct queue *queue, uint64_t start, uint64_t length)
{
	const struct dump *dump = queue->survey->dump;
	bool present =
		memory_probe(dump, start) == MEMORY_DUMPED && memory_probe(dump, start + length - 1) == MEMORY_DUMPED;

	fact_text(queue->survey, queue->facts, "ring", present ? "present" : "absent");
	return present;
}

static const char *opcode_name(uint32_t opcode)
{
	static const char *const names[] = {
		[MLX5_OPCODE_NOP] = "NOP",
		[MLX5_OPCODE_SEND_INVAL] = "SEND_WITH_INV",
		[MLX5_OPCODE_RDMA_WRITE] = "RDMA_WRITE",
		[MLX5_OPCODE_RDMA_WRITE_IMM] = "RDMA_WRITE_WITH_IMM",
		[MLX5_OPCODE_SEND] = "SEND",
		[MLX5_OPCODE_SEND_IMM] = "SEND_WITH_IMM",
		[MLX5_OPCODE_TSO] = "TSO",
		[MLX5_OPCODE_RDMA_READ] = "RDMA_READ",
		[MLX5_OPCODE_ATOMIC_CS] = "ATOMIC_CMP_AND_SWP",
		[MLX5_OPCODE_ATOMIC_FA] = "ATOMIC_FETCH_AND_ADD",
		[MLX5_OPCODE_UMR] = "UMR",
	};

	return opcode < ARRAY_COUNT(names) ? names[opcode] : NULL;
}

struct work_queue {
	uint64_t slots;
	uint64_t head;
	uint64_t outstanding;
	uint64_t ids; /* the array of wr_ids, by slot */
};

#define MEMBER(queue, side, name) arena_printf((queue)->survey->arena, "%s.%s", side, name)

static bool read_work_queue(const struct queue *queue, const char *side, struct work_queue *out)
{
	uint64_t tail;

	if (!queue->layout)
		return false;
	if (!read_index(queue, MEMBER(queue, side, "wqe_cnt"), &out->slots) || (out->slots & (out->slots - 1)) ||
	    !read_index(queue, MEMBER(queue, side, "head"), &out->head) ||
	    !read_index(queue, MEMBER(queue, side, "tail"), &tail) ||
	    !read_index(queue, MEMBER(queue, side, "wrid"), &out->ids) || (uint32_t)(out->head - tail) > out->slots) {
		fact_text(queue->survey, queue->facts, "ring", "not decoded");
		return false;
	}
	if (!out->slots) {
		fact_text(queue->survey, queue->facts, "ring", "none");
		return false;
	}
	out->outstanding = (uint32_t)(out->head - tail);
	add_number(queue, "slots", out->slots);
	add_number(queue, "producer", out->head);
	add_number(queue, "consumer", tail);
	add_number(queue, "outstanding", out->outstanding);
	return true;
}

static struct facts *add_request(const struct queue *queue, struct facts *list, const struct work_queue *work,
                                 uint64_t slot)
{
	struct facts *request = fact_group(queue->survey, list, NULL, FACT_GROUP);
	uint64_t id = 0;
	bool known = memory_word(queue->survey->dump, work->ids + slot % work->slots * WORD, &id);

	fact_number(queue->survey, request, "wr_id", known ? FACT_HEX : FACT_UNKNOWN, id);
	return request;
}

/* A request may take several slots. Its first one has its place in the ring, and the array has its number. */
static void describe_sends(const struct queue *queue)
{
	struct survey *survey = queue->survey;
	const struct layout *control = layout_public(survey->objects->layouts, "mlx5_wqe_ctrl_seg");
	struct work_queue work;
	uint64_t start, posted, numbers, number, word;

	if (!read_work_queue(queue, "sq", &work) || !read_index(queue, "sq_start", &start) ||
	    !add_ring(queue, start, work.slots * MLX5_SEND_WQE_BB) || !read_index(queue, "sq.cur_post", &posted) ||
	    !read_index(queue, "sq.wqe_head", &numbers))
		return;

	struct facts *list = fact_group(survey, queue->facts, "requests", FACT_LIST);

	for (uint64_t back = 1, found = 0;
	     back <= MIN(work.slots, MAX_SLOTS_READ) && found < MIN(work.outstanding, MOST_SHOWN); back++) {
		uint64_t slot = (posted - back) % work.slots;

		if (!memory_number(survey->dump, numbers + slot * sizeof(uint32_t), sizeof(uint32_t), &number) ||
		    number != (uint32_t)(work.head - 1 - found) ||
		    !layout_read(survey->dump, control, start + slot * MLX5_SEND_WQE_BB, "opmod_idx_opcode", &word) ||
		    (uint16_t)(be32toh((uint32_t)word) >> 8) != (uint16_t)(posted - back))
			continue;
		fact_text(survey, add_request(queue, list, &work, slot), "opcode",
		          opcode_name((uint8_t)be32toh((uint32_t)word)));
		found++;
	}
}

static void describe_receives(const struct queue *queue)
{
	struct work_queue work;
	uint64_t start, offset, shift;

	if (!read_work_queue(queue, "rq", &work))
		return;
	if (read_buffer(queue, &start) && read_index(queue, "rq.offset", &offset) &&
	    read_index(queue, "rq.wqe_shift", &shift))
		add_ring(queue, start + offset, work.slots << MIN(shift, MAX_WQE_SHIFT));
	else
		fact_text(queue->survey, queue->facts, "ring", "not decoded");

	struct facts *list = fact_group(queue->survey, queue->facts, "requests", FACT_LIST);

	for (uint64_t back = 1; back <= MIN(work.outstanding, MOST_SHOWN); back++)
		add_request(queue, list, &work, work.head - back);
}

void describe_work_queues(struct survey *survey, struct entry *qp)
{
	struct queue sends = open_queue(survey, qp, "send_queue");
	struct queue receives = open_queue(survey, qp, "receive_queue");

	describe_sends(&sends);
	describe_receives(&receives);
}

/* The slots that hold no request are linked, from `first` to `last`. False if the links do not lead there. */
static bool count_linked(const struct queue *queue, uint64_t start, uint64_t shift, const char *first, const char *last,
                         uint64_t *count)
{
	const struct layout *link = layout_public(queue->survey->objects->layouts, "mlx5_wqe_srq_next_seg");
	uint64_t slot, end;

	if (!read_index(queue, first, &slot) || !read_index(queue, last, &end) || (int32_t)slot < 0)
		return true;
	for (++*count; slot != end; ++*count) {
		if (*count > MAX_WALK ||
		    !layout_read(queue->survey->dump, link, start + (slot << shift), "next_wqe_index", &slot))
			return false;
		slot = be16toh((uint16_t)slot);
	}
	return true;
}

/*
 * Newer releases mark a completed slot in a bitmap, and link it later. The size of the block may leave open whether the
 * struct ends with that member; where it does not, calloc() has left a zero.
 */
static bool count_marked(const struct queue *queue, uint64_t slots, uint64_t *count)
{
	struct survey *survey = queue->survey;
	struct layout_candidates candidates =
		layout_candidates(survey->objects->layouts, "rdma-core", queue->layout->name);
	struct member own, other;
	uint64_t bitmap = 0;
	uint64_t word;

	if (!read_index(queue, "free_wqe_bitmap", &bitmap) && queue->layout->source == LAYOUT_PACK)
		EACH (layout, &candidates)
			if ((*layout)->size <= queue->entry->block_size && layout_member(queue->layout, "max", &own) &&
			    layout_member(*layout, "max", &other) && own.offset == other.offset)
				layout_read(survey->dump, *layout, queue->entry->block_start, "free_wqe_bitmap",
				            &bitmap);
	for (uint64_t slot = 0; bitmap && slot < slots; slot += 64) {
		if (slots > MAX_WALK || !memory_word(survey->dump, bitmap + slot / 8, &word))
			return false;
		*count += (uint64_t)__builtin_popcountll(word);
	}
	return true;
}

void describe_shared_queue(struct survey *survey, struct entry *srq)
{
	struct queue queue = open_queue(survey, srq, "receive_queue");
	uint64_t slots, start, shift, posted, unused = 0;

	if (!queue.layout)
		return;
	if (!read_index(&queue, "max", &slots) || !read_buffer(&queue, &start) ||
	    !read_index(&queue, "wqe_shift", &shift) || shift > MAX_WQE_SHIFT ||
	    !read_index(&queue, "counter", &posted)) {
		fact_text(survey, queue.facts, "ring", "not decoded");
		return;
	}
	add_number(&queue, "slots", slots);
	add_number(&queue, "producer", posted);
	if (add_ring(&queue, start, slots << shift) && count_linked(&queue, start, shift, "head", "tail", &unused) &&
	    count_linked(&queue, start, shift, "waitq_head", "waitq_tail", &unused) &&
	    count_marked(&queue, slots, &unused) && unused <= slots)
		add_number(&queue, "outstanding", slots - unused);
}

static void add_completion(struct survey *survey, struct facts *list, uint32_t index, const struct cqe *cqe,
                           bool is_polled)
{
	struct facts *facts = fact_group(survey, list, NULL, FACT_GROUP);
	const struct status *status = cqe->is_error ? status_of_syndrome(cqe->error.syndrome) : NULL;
	const char *name = status ? layout_enumerator(survey->objects->layouts, "ibv_wc_status", status->value) : NULL;

	fact_number(survey, facts, "index", FACT_NUMBER, index);
	fact_number(survey, facts, "qp_num", FACT_NUMBER, cqe->error.qp_number);
	fact_text(survey, facts, "side", cqe->error.is_send ? "send" : "receive");
	fact_number(survey, facts, "polled", FACT_FLAG, is_polled);
	fact_text(survey, facts, "status", !cqe->is_error ? "IBV_WC_SUCCESS" : name ? name : "IBV_WC_GENERAL_ERR");
	if (!cqe->is_error)
		return;
	fact_number(survey, facts, "syndrome", FACT_HEX, cqe->error.syndrome);
	fact_number(survey, facts, "vendor_syndrome", FACT_HEX, cqe->error.vendor_syndrome);
	fact_text(survey, facts, "meaning", status ? status->words : NULL);
}

/* A failed QP flushes all its requests, so behind a run of errors the first one is shown too. */
static void add_completions(const struct queue *queue, const struct cq_ring *ring, uint32_t produced)
{
	struct facts *list = fact_group(queue->survey, queue->facts, "completions", FACT_LIST);
	uint32_t waiting = produced - (uint32_t)ring->polled;
	bool in_errors = false;
	struct cqe cqe;

	for (uint32_t back = 1; back <= MIN(ring->mask + 1, MAX_WALK) && (back <= MOST_SHOWN || in_errors); back++) {
		if (!cq_ring_read(queue->survey->objects, ring, produced - back, &cqe))
			break;

		const struct status *status = cqe.is_error ? status_of_syndrome(cqe.error.syndrome) : NULL;

		in_errors = status && status_is_flush(status);
		if (back <= MOST_SHOWN || (cqe.is_error && !in_errors))
			add_completion(queue->survey, list, produced - back, &cqe, back > waiting);
	}
}

void describe_completion_queue(struct survey *survey, struct entry *cq)
{
	struct queue queue = open_queue(survey, cq, "completion_queue");
	struct live_object live = {
		.type = object_type_named(cq->type), .address = cq->address, .allocation = cq->block_start};
	struct cq_ring ring;
	struct cqe cqe;
	uint32_t waiting = 0;

	if (!queue.layout)
		return;
	if (!cq_ring_of(survey->objects, queue.layout, &live, &ring)) {
		fact_text(survey, queue.facts, "ring", "not decoded");
		return;
	}
	add_number(&queue, "slots", ring.mask + 1);
	add_number(&queue, "consumer", ring.polled);
	if (!add_ring(&queue, ring.start, (ring.mask + 1) * ring.stride))
		return;
	while (waiting <= ring.mask && cq_ring_read(survey->objects, &ring, ring.polled + waiting, &cqe))
		waiting++;
	add_number(&queue, "producer", (uint32_t)(ring.polled + waiting));
	add_number(&queue, "unpolled", waiting);
	add_completions(&queue, &ring, (uint32_t)(ring.polled + waiting));
}
