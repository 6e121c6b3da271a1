/* Keeps the entries, follows their references, and makes the tree. */
#include <stdlib.h>

#include "analyzers/objects/catalog/internal.h"
#include "analyzers/objects/contexts.h"
#include "analyzers/objects/inventory.h"
#include "base/text.h"

#define MALLOC_ALIGNMENT 16

const char *const entry_states[] = {
	[ENTRY_LIVE] = "live", [ENTRY_FREED] = "freed", [ENTRY_DAMAGED] = "damaged", [ENTRY_UNKNOWN] = "unknown", NULL};

const char *const entry_types[] = {"ibv_device",
                                   "ibv_context",
                                   "ibv_pd",
                                   "ibv_comp_channel",
                                   "ibv_cq",
                                   "ibv_qp",
                                   "ibv_srq",
                                   "ibv_wq",
                                   "ibv_mr",
                                   "ibv_mw",
                                   "ibv_ah",
                                   "ibv_flow",
                                   "mlx5dv_devx_obj",
                                   "rdma_event_channel",
                                   "rdma_cm_id",
                                   "umad_port",
                                   "rte_eth_dev",
                                   "rx_queue",
                                   "tx_queue",
                                   "mlx5_rxq_data",
                                   "mlx5_txq_data",
                                   "rte_mempool",
                                   NULL};

static size_t rank_of(const char *type)
{
	size_t rank = 0;

	while (entry_types[rank] && !text_equal(entry_types[rank], type))
		rank++;
	return rank;
}

bool entry_is(const struct entry *entry, const char *type)
{
	return entry && text_equal(entry->type, type);
}

struct entry *entry_at(const struct survey *survey, const char *type, uint64_t address)
{
	struct entry *entry = map_get(&survey->by_address, address);

	while (entry && type && !entry_is(entry, type))
		entry = entry->alias;
	return entry;
}

struct entry *entry_add(struct survey *survey, const char *type, uint64_t address, enum entry_state state,
                        enum confidence grade)
{
	struct entry *entry = ARENA_NEW(survey->arena, struct entry);

	*entry =
		(struct entry){.type = type, .rank = rank_of(type), .address = address, .state = state, .grade = grade};
	if (address) {
		entry->alias = entry_at(survey, NULL, address);
		map_put(survey->arena, &survey->by_address, address, entry);
	}
	LIST_PUSH(survey->arena, &survey->catalog->entries, entry);
	if (entry_is(entry, "ibv_context"))
		LIST_PUSH(survey->arena, &survey->contexts, entry);
	return entry;
}

bool entry_read(const struct survey *survey, const struct entry *entry, const char *member, uint64_t *value)
{
	return object_read(survey->objects, entry->type, entry->address, member, value);
}

bool only_context_is_gone(const struct survey *survey, const struct defects *defects)
{
	EACH (defect, defects) {
		const struct entry *context = entry_at(survey, "ibv_context", defect->value);

		if (!context || context->state == ENTRY_LIVE || !text_equal(defect->member, "context"))
			return false;
	}
	return true;
}

static bool state_of(const struct survey *survey, const struct object *object, enum entry_state *state)
{
	bool in_use = object->has_block && object->block.state == BLOCK_IN_USE;

	switch (object->state) {
	case OBJECT_SOUND:
		*state = in_use || object->grade == CONFIRMED ? ENTRY_LIVE : ENTRY_UNKNOWN;
		return true;
	case OBJECT_UNCHECKED:
	case OBJECT_UNREADABLE:
		*state = in_use && object->state == OBJECT_UNCHECKED ? ENTRY_LIVE : ENTRY_UNKNOWN;
		return true;
	case OBJECT_FREED:
		*state = ENTRY_FREED;
		return true;
	case OBJECT_DAMAGED:
		*state = in_use && object->defects.count && only_context_is_gone(survey, &object->defects)
		                 ? ENTRY_LIVE
		                 : ENTRY_DAMAGED;
		return true;
	default:
		return false;
	}
}

struct entry *entry_from_object(struct survey *survey, const struct object *object)
{
	enum entry_state state;

	if (!object || !object->type || !entry_types[rank_of(object->type->name)] || !state_of(survey, object, &state))
		return NULL;

	struct entry *entry = entry_at(survey, object->type->name, object->address);

	if (entry && !object_is_bad(object))
		return entry;
	if (!entry)
		entry = entry_add(survey, object->type->name, object->address, state, object->grade);
	entry->state = state;
	entry->grade = object->grade;
	entry->note = state == ENTRY_LIVE ? NULL : object->note;
	if (object->has_block) {
		entry->freed_by = object->block.freed_by;
		entry->block_start = object->block.start;
		entry->block_size = object->block.size;
	}
	return entry;
}

struct entry *entry_refer(struct survey *survey, const char *type, uint64_t address, const struct entry *holder)
{
	struct objects *objects = survey->objects;
	struct entry *entry = entry_at(survey, type, address);
	struct block block;

	if (entry || !address)
		return entry;
	/* This spares the examination a walk up to the block. */
	heap_block_starting_at(objects->heap, address - address % MALLOC_ALIGNMENT, &block);

	const struct object *object = object_examine(objects, object_type_named(type), address, NULL);

	if (holder && object_is_bad(object))
		object =
			object_examine(objects, object->type, address,
		                       object_examine(objects, object_type_named(holder->type), holder->address, NULL));
	return entry_from_object(survey, object);
}

struct ledger *ledger_of(struct survey *survey, const struct entry *context)
{
	struct ledger *ledger = map_get(&survey->ledgers, (uintptr_t)context);

	if (ledger)
		return ledger;
	ledger = ARENA_NEW(survey->arena, struct ledger);
	map_put(survey->arena, &survey->ledgers, (uintptr_t)context, ledger);
	ledger->provider = context ? context_provider(survey->objects, context->address) : NULL;
	/* Where the provider is linked in, only the device's name tells. */
	if (text_starts_with(ledger->provider, "device "))
		ledger->provider = text_starts_with(ledger->provider, "device mlx5")  ? "mlx5"
		                   : text_starts_with(ledger->provider, "device rxe") ? "rxe"
		                                                                      : NULL;
	return ledger;
}

static void enter_in_ledger(struct survey *survey, struct entry *entry)
{
	struct ledger *ledger = ledger_of(survey, entry->context);
	uint64_t number;

	if (entry_is(entry, "ibv_pd"))
		ledger->pd_size = entry->block_size;
	if (entry_is(entry, "ibv_comp_channel") && entry_read(survey, entry, "fd", &number))
		map_put(survey->arena, &ledger->descriptors, number, entry);
	/* An AH that the kernel was not told of has no handle. A DevX object begins as a PD does. */
	if ((entry_is(entry, "mlx5dv_devx_obj")
	             ? object_read(survey->objects, "ibv_pd", entry->address, "handle", &number)
	             : entry_read(survey, entry, "handle", &number)) &&
	    (number || !entry_is(entry, "ibv_ah"))) {
		map_put(survey->arena, &ledger->handles, number, entry);
		ledger->highest_handle = number > ledger->highest_handle ? number : ledger->highest_handle;
	}
}

static bool is_parent_member(const struct entry *entry, const char *member)
{
	if (entry_is(entry, "rdma_cm_id"))
		return text_equal(member, "channel");
	return text_equal(member, "device") || text_equal(member, "context") || text_equal(member, "pd");
}

/* What a freed or damaged object points to proves nothing, so it can only lead to objects that are known anyway. */
static void follow(struct survey *survey, struct entry *entry, bool may_add)
{
	const struct object_type *type = object_type_named(entry->type);
	uint64_t address;

	for (const struct reference *reference = type && !type->private_type ? type->references : NULL;
	     reference && reference->member; reference++) {
		if (!entry_read(survey, entry, reference->member, &address))
			continue;

		struct entry *target = may_add ? entry_refer(survey, reference->type, address, entry)
		                               : entry_at(survey, reference->type, address);

		if (target && is_parent_member(entry, reference->member))
			entry->parent = target;
		if (target && text_equal(reference->member, "context"))
			entry->context = target;
		/* A program may destroy an id's QP and CQs itself, and librdmacm never finds out. */
		if (!may_add || !target || target->state != ENTRY_FREED ||
		    (entry_is(entry, "rdma_cm_id") && entry->parent != target))
			continue;
		if (!entry->outlived.count || entry->outlived.items[entry->outlived.count - 1] != target)
			LIST_PUSH(survey->arena, &entry->outlived, target);
	}
}

static bool is_trusted(const struct entry *entry)
{
	return entry->state == ENTRY_LIVE || entry->state == ENTRY_UNKNOWN;
}

void entries_follow(struct survey *survey)
{
	while (survey->followed < survey->catalog->entries.count) {
		struct entry *entry = survey->catalog->entries.items[survey->followed++];

		if (!is_trusted(entry))
			continue;
		follow(survey, entry, true);
		if (entry->context)
			enter_in_ledger(survey, entry);
	}
}

static int compare_entries(const void *first, const void *second)
{
	const struct entry *a = *(struct entry *const *)first;
	const struct entry *b = *(struct entry *const *)second;

	if (a->rank != b->rank)
		return a->rank < b->rank ? -1 : 1;
	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	/* umad ports have no address, and their descriptor comes first among their facts. */
	return a->facts.first && b->facts.first ? (int)a->facts.first->number - (int)b->facts.first->number : 0;
}

static void make_tree(struct survey *survey)
{
	struct entries *entries = &survey->catalog->entries;

	if (entries->count)
		qsort(entries->items, entries->count, sizeof(struct entry *), compare_entries);
	EACH (entry, entries) {
		if (!is_trusted(*entry))
			follow(survey, *entry, false);
		if (!(*entry)->parent)
			(*entry)->parent = (*entry)->context;
		if ((*entry)->parent)
			LIST_PUSH(survey->arena, &(*entry)->parent->children, *entry);
	}
}

static bool find_verbs_objects(struct survey *survey)
{
	struct objects *objects = survey->objects;
	bool is_small = inventory_is_cheap(objects);

	if (survey->request->is_brief && !is_small)
		return false;
	if (is_small)
		recognise_closed_contexts(survey);

	bool complete = scan_memory(survey);

	if (survey->request->is_brief && !complete)
		return false;
	if (!complete)
		gap_add(survey->dump->gaps, "search-limit", "Take the counts as lower bounds.",
		        "The core holds too many contexts, or pointers to them, to look at them all.");
	if (!survey->request->is_brief)
		heap_is_understood(objects->heap);
	find_cm_ids(survey);
	recognise_distinct_types(survey);
	recognise_vague_types(survey);
	return true;
}

const struct catalog *catalog_make(struct objects *objects, const struct catalog_request *request)
{
	struct survey survey = {.objects = objects,
	                        .arena = objects->arena,
	                        .dump = objects->dump,
	                        .request = request,
	                        .catalog = ARENA_NEW(objects->arena, struct catalog)};

	if (request->is_brief && scan_is_long(objects->dump))
		return NULL;
	/* A sound object is better left to the scan: the type that a fault gives it may be assumed. */
	EACH (object, &request->known)
		if (object_is_bad(*object))
			entry_from_object(&survey, *object);
	find_objects_in_calls(&survey);
	if (verbs_are_present(objects) && !find_verbs_objects(&survey))
		return NULL;
	find_dpdk_objects(&survey);
	entries_follow(&survey);
	make_tree(&survey);
	if (!request->is_brief) {
		EACH (entry, &survey.catalog->entries)
			describe_entry(&survey, *entry);
		find_holds(&survey);
	}
	return survey.catalog;
}
