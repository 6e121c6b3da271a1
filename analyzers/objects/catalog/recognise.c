/* Decides what a pointer to a context is the start of, for the types whose own members tell. */
#include <sys/param.h>

#include "analyzers/objects/catalog/internal.h"
#include "analyzers/objects/contexts.h"
#include "analyzers/objects/inspection.h"
#include "analyzers/objects/places.h"
#include "base/text.h"
#include "dump/memory.h"

#define MAX_LEAD 64
/* glibc does not split off a remainder that is smaller than its least chunk. */
#define SPLIT_SLACK 16

struct probe {
	const struct survey *survey;
	struct objects *objects;
	const struct object_type *type;
	const struct layout *layout;
	uint64_t address;
};

/* 0 if it cannot be read, which rules out every type. */
static uint64_t member_of(const struct probe *probe, const char *member)
{
	uint64_t value = 0;

	layout_read(probe->objects->dump, probe->layout, probe->address, member, &value);
	return value;
}

static bool points_to_data(const struct probe *probe, const char *member)
{
	return is_data_pointer(probe->objects->dump, member_of(probe, member));
}

/* Pointers to freed objects are doubtful but no defect, so that an orphan is still recognised. */
static bool passes(const struct probe *probe, unsigned int checks)
{
	if (member_of(probe, "handle") > MAX_HANDLE)
		return false;

	struct inspection inspection = inspect(probe->objects, probe->type, probe->address);

	return only_context_is_gone(probe->survey, &inspection.defects) && !inspection.unread &&
	       inspection.passed + inspection.doubtful + inspection.defects.count >= checks;
}

static bool is_qp(const struct probe *probe)
{
	return member_of(probe, "qp_type") && (points_to_data(probe, "pd") || member_of(probe, "qp_num")) &&
	       passes(probe, 3);
}

static bool is_cq(const struct probe *probe)
{
	uint64_t channel = member_of(probe, "channel");
	uint64_t users = 1;

	if (channel)
		object_read(probe->objects, "ibv_comp_channel", channel, "refcnt", &users);
	return users && member_of(probe, "cqe") && (!channel || points_to_data(probe, "channel")) && passes(probe, 2);
}

static bool is_srq(const struct probe *probe)
{
	uint64_t handle;

	return points_to_data(probe, "pd") &&
	       object_read(probe->objects, "ibv_pd", member_of(probe, "pd"), "handle", &handle) &&
	       handle <= MAX_HANDLE && passes(probe, 2);
}

static bool is_wq(const struct probe *probe)
{
	return points_to_data(probe, "pd") && points_to_data(probe, "cq") &&
	       module_at(probe->objects->modules, member_of(probe, "post_recv")) && member_of(probe, "wq_num") &&
	       !member_of(probe, "wq_type") && passes(probe, 2);
}

/* An ibv_ah has its handle, a small number, where an ibv_mr has its buffer. */
static bool is_mr(const struct probe *probe)
{
	return member_of(probe, "length") && member_of(probe, "addr") - 1 >= MAX_HANDLE &&
	       points_to_data(probe, "pd") && member_of(probe, "lkey") && passes(probe, 3);
}

/* librdmacm's index table has the live ones, so this finds those of a program that has it linked in. */
static bool is_cm_id(const struct probe *probe)
{
	return member_of(probe, "ps") && points_to_data(probe, "channel") && passes(probe, 3);
}

/* The most distinctive first. */
static const struct shape {
	const char *type;
	bool (*fits)(const struct probe *probe);
	bool is_weak; /* mostly zeros pass for one */
} shapes[] = {
	{"ibv_qp", is_qp, false}, {"rdma_cm_id", is_cm_id, false}, {"ibv_wq", is_wq, false},
	{"ibv_mr", is_mr, false}, {"ibv_cq", is_cq, true},         {"ibv_srq", is_srq, true},
};

/* `room` is what the block has left from `address` on. */
static const struct shape *shape_at(struct survey *survey, uint64_t address, uint64_t room, bool weak)
{
	for (const struct shape *shape = shapes; shape < shapes + ARRAY_COUNT(shapes); shape++) {
		if (shape->is_weak != weak)
			continue;

		struct probe probe = {survey, survey->objects, object_type_named(shape->type), NULL, address};

		probe.layout = object_layout(survey->objects, probe.type);
		if (probe.layout && probe.layout->size <= room && shape->fits(&probe))
			return shape;
	}
	return NULL;
}

/* A closed context keeps its signature, also after its memory has been handed out again. */
void recognise_context(struct survey *survey, uint64_t address)
{
	struct objects *objects = survey->objects;
	const struct object_type *type = object_type_named("ibv_context");
	struct block block;

	if (entry_at(survey, type->name, address) || place_stack_owner(survey->dump, address))
		return;
	if (!heap_block_at(objects->heap, address, &block) || block.state == BLOCK_FREE || !block.size ||
	    (address - block.start <= type->lead &&
	     address - block.start + object_layout(objects, type)->size <= block.size))
		entry_refer(survey, type->name, address, NULL);
	else
		entry_add(survey, type->name, address, ENTRY_FREED, LIKELY)->note = "freed, and the memory reused";
}

static bool look_for_orphan(void *argument, const struct block *block)
{
	struct survey *survey = argument;
	uint64_t context;

	for (uint64_t at = block->start; block->state == BLOCK_IN_USE && at <= block->start + WORD; at += WORD) {
		if (block->size < 2 * WORD || !memory_word(survey->dump, at, &context) || context <= UINT32_MAX ||
		    memory_probe(survey->dump, context) != MEMORY_UNMAPPED ||
		    !context_was_unmapped(survey->objects, context) || entry_at(survey, "ibv_context", context))
			continue;

		if (shape_at(survey, at, block->start + block->size - at, false))
			entry_refer(survey, "ibv_context", context, NULL);
	}
	return true;
}

/* free() unmaps a large context, and only the objects that outlive it say where it was. */
void recognise_closed_contexts(struct survey *survey)
{
	heap_each_block(survey->objects->heap, SIZE_MAX, look_for_orphan, survey);
}

static bool block_led_by(struct survey *survey, uint64_t address, struct block *block)
{
	for (uint64_t lead = 0; lead <= MAX_LEAD; lead += WORD)
		if (heap_block_starting_at(survey->objects->heap, address - lead, block))
			return lead < block->size && block->state != BLOCK_FREE && !block->header_damaged &&
			       !text_equal(block->allocator, "rte_malloc");
	return false;
}

/* No sound block starts here. It may be what is left of a freed object, or one that an overflow has reached. */
static void recognise_remains(struct survey *survey, uint64_t address, struct entry *context)
{
	struct objects *objects = survey->objects;
	const struct shape *shape = NULL;
	struct block block = {0};

	for (int weak = 0; weak <= 1 && !shape && !module_at(objects->modules, address); weak++)
		shape = shape_at(survey, address, UINT64_MAX, weak);
	if (!shape || place_stack_owner(survey->dump, address))
		return;
	if (heap_block_at(objects->heap, address, &block) ? block.state == BLOCK_IN_USE && !block.header_damaged
	                                                  : heap_is_understood(objects->heap))
		return;
	if (shape->is_weak && !has_own_handle(survey, &(struct prospect){.context = context}, shape->type, address))
		return;

	struct entry *entry = entry_refer(survey, shape->type, address, NULL);

	if (entry) {
		entry->context = context;
		entry->grade = weaker(entry->grade, LIKELY);
	}
}

void recognise_pointer(struct survey *survey, uint64_t address, struct entry *context)
{
	struct block block;

	survey->pointers_seen++;
	if (block_led_by(survey, address, &block))
		LIST_PUSH(survey->arena, &survey->prospects,
		          (struct prospect){address, context, block.start, block.size, block.state == BLOCK_IN_USE});
	else
		recognise_remains(survey, address, context);
}

struct entry *prospect_accept(struct survey *survey, const struct prospect *prospect, const char *type,
                              uint64_t address, enum confidence grade)
{
	struct entry *entry = entry_add(survey, type, address, prospect->in_use ? ENTRY_LIVE : ENTRY_UNKNOWN, grade);

	entry->note = prospect->in_use ? NULL : "sound; not known to be in use";
	entry->context = prospect->context;
	entry->block_start = prospect->block_start;
	entry->block_size = prospect->block_size;
	return entry;
}

/* Old kernels number each type by itself, so only 0, which any cleared memory has, must be unique. On mlx5
 * it may have gone to a doorbell page, of which nothing is seen here. */
bool has_own_handle(struct survey *survey, const struct prospect *prospect, const char *type, uint64_t address)
{
	const struct ledger *ledger = ledger_of(survey, prospect->context);
	uint64_t handle;

	return object_read(survey->objects, type, address, "handle", &handle) && handle <= MAX_HANDLE &&
	       (handle ||
	        (prospect->block_size && !map_get(&ledger->handles, 0) && !text_equal(ledger->provider, "mlx5")));
}

static uint64_t peer_key(uint64_t address, uint64_t block_start, uint64_t block_size)
{
	return block_size * (MAX_LEAD + WORD) + (address - block_start);
}

/* A block that has the size and the lead of a sound QP's, and a CQ where a QP has one, is a damaged QP. */
static void recognise_damaged_qps(struct survey *survey)
{
	struct map peers = {0};

	EACH (item, &survey->catalog->entries) {
		struct entry *entry = *item;

		if (entry->state != ENTRY_LIVE || entry->block_size <= SPLIT_SLACK || !entry_is(entry, "ibv_qp"))
			continue;
		for (uint64_t size = entry->block_size - SPLIT_SLACK; size <= entry->block_size + SPLIT_SLACK;
		     size += SPLIT_SLACK)
			map_put(survey->arena, &peers, peer_key(entry->address, entry->block_start, size), entry);
	}
	EACH (prospect, &survey->prospects) {
		uint64_t key = peer_key(prospect->address, prospect->block_start, prospect->block_size);
		const struct entry *peer = map_get(&peers, key);
		uint64_t cq;

		if (peer && !entry_at(survey, NULL, prospect->address) &&
		    object_read(survey->objects, peer->type, prospect->address, "recv_cq", &cq) &&
		    entry_at(survey, "ibv_cq", cq) &&
		    object_examine(survey->objects, object_type_named(peer->type), prospect->address, NULL)->state ==
		            OBJECT_DAMAGED)
			entry_refer(survey, peer->type, prospect->address, NULL);
	}
}

/* An old provider leaves garbage in an SRQ's padding, which is where a CQ has its size. */
static void accept_weak(struct survey *survey, const struct prospect *prospect, const char *type)
{
	uint64_t pd;

	if (object_read(survey->objects, "ibv_srq", prospect->address, "pd", &pd) && entry_at(survey, "ibv_pd", pd))
		type = "ibv_srq";
	if (has_own_handle(survey, prospect, type, prospect->address))
		prospect_accept(survey, prospect, type, prospect->address, LIKELY);
}

static void recognise_shapes(struct survey *survey, bool weak)
{
	EACH (prospect, &survey->prospects) {
		const struct entry *known = entry_at(survey, NULL, prospect->address);
		const struct shape *shape =
			known && known->state != ENTRY_FREED
				? NULL
				: shape_at(survey, prospect->address,
		                           prospect->block_start + prospect->block_size - prospect->address, weak);

		if (shape && weak)
			accept_weak(survey, prospect, shape->type);
		else if (shape)
			prospect_accept(survey, prospect, shape->type, prospect->address, CONFIRMED);
	}
	entries_follow(survey);
}

void recognise_distinct_types(struct survey *survey)
{
	recognise_shapes(survey, false);
	recognise_shapes(survey, true);
	recognise_damaged_qps(survey);
}
