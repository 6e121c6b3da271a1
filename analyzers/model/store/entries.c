/* Keeps a survey's entries, follows their references, and makes the tree. */
#include <stdlib.h>

#include "analyzers/model/library.h"
#include "analyzers/model/store/internal.h"

struct entry *survey_add(struct survey *survey, const struct type *type, uint64_t address, enum entry_state state,
                         enum confidence grade)
{
	struct arena *arena = survey->process->arena;
	struct store *store = survey->store;
	struct entry *entry = ARENA_NEW(arena, struct entry);

	*entry = (struct entry){.type = type, .address = address, .state = state, .grade = grade, .number = -1};
	if (address) {
		entry->alias = entry_at(store, NULL, address);
		map_put(arena, &store->by_address, address, entry);
	}
	LIST_PUSH(arena, &store->entries, entry);
	if (type->root)
		LIST_PUSH(arena, &survey->roots, entry);
	return entry;
}

/* An object is not damaged by having outlived its root. */
static bool is_orphan(const struct store *store, const struct object *object)
{
	return object_is_allocated(object) && object->defects.count &&
	       only_root_is_gone(store, object->type, &object->defects);
}

/* The object must be in one of the states up to OBJECT_DAMAGED. */
static enum entry_state state_of(const struct store *store, const struct object *object)
{
	if (object->state == OBJECT_FREED)
		return ENTRY_FREED;
	if (object->state == OBJECT_DAMAGED)
		return is_orphan(store, object) ? ENTRY_LIVE : ENTRY_DAMAGED;
	if (object->state == OBJECT_UNREADABLE)
		return ENTRY_UNKNOWN;
	if (object->state == OBJECT_SOUND && object->grade == CONFIRMED)
		return ENTRY_LIVE;
	return object_is_allocated(object) ? ENTRY_LIVE : ENTRY_UNKNOWN;
}

struct entry *survey_enter(struct survey *survey, const struct object *object)
{
	if (!object->type || !object->type->is_listed || object->state > OBJECT_DAMAGED)
		return NULL;

	enum entry_state state = state_of(survey->store, object);
	struct entry *entry = entry_at(survey->store, object->type, object->address);

	if (entry && !object_is_bad(object))
		return entry;
	if (!entry)
		entry = survey_add(survey, object->type, object->address, state, object->grade);
	entry->state = state;
	entry->grade = object->grade;
	entry->note = NULL;
	if (state != ENTRY_LIVE)
		entry->note = object->note;
	if (object->has_block) {
		entry->is_in_use = object_is_allocated(object) && !object->block.header_damaged;
		entry->freed_by = object->block.freed_by;
		entry->block_start = object->block.start;
		entry->block_size = object->block.size;
	}
	return entry;
}

static const struct object *examine(struct process *process, const struct type *type, uint64_t address,
                                    const struct object *holder)
{
	struct block block;

	/* Asking by the block's start spares the allocator a walk up to it, and it keeps the answer. */
	heap_block_starting_at(process->heap, address - address % MALLOC_ALIGNMENT, &block);
	return object_examine(process, type, address, holder);
}

/* A large heap has a root's few marks here and there. A damaged root needs more signs, or an object that points to it.
 */
static bool is_chance_signature(const struct object *object)
{
	return object->type->root && object->state == OBJECT_DAMAGED && object->signs < SIGNS_MANY;
}

struct entry *survey_refer_from(struct survey *survey, const struct type *type, uint64_t address,
                                const struct object *holder)
{
	struct entry *entry = entry_at(survey->store, type, address);

	if (entry || !address)
		return entry;

	const struct object *object = examine(survey->process, type, address, holder);

	if (!holder && is_chance_signature(object))
		return NULL;
	return survey_enter(survey, object);
}

struct entry *survey_refer(struct survey *survey, const struct type *type, uint64_t address)
{
	return survey_refer_from(survey, type, address, NULL);
}

/* The entry that a reference leads to, which is added if it is new. Its holder is examined only if it has to vouch. */
static struct entry *add_target(struct survey *survey, const struct entry *holder, const struct type *type,
                                uint64_t address)
{
	struct process *process = survey->process;
	struct entry *target = entry_at(survey->store, type, address);

	if (target || !address)
		return target;

	const struct object *object = examine(process, type, address, NULL);

	if (object_is_bad(object))
		object = object_examine(process, type, address,
		                        object_examine(process, holder->type, holder->address, NULL));
	return survey_enter(survey, object);
}

static void relate(struct entry *entry, const struct reference *reference, struct entry *target)
{
	if (reference->is_parent)
		entry->parent = target;
	if (reference->type->root && !reference->is_optional)
		entry->root = target;
}

/* A QP that has one CQ for both directions outlives it once. */
static void note_outlived(struct arena *arena, struct entry *entry, struct entry *freed)
{
	if (entry->outlived.count && entry->outlived.items[entry->outlived.count - 1] == freed)
		return;
	LIST_PUSH(arena, &entry->outlived, freed);
}

/* Only public layouts say for certain where a type's references are. */
static const struct reference *public_references(const struct type *type)
{
	return type->private_type ? NULL : type->references;
}

static void follow(struct survey *survey, struct entry *entry)
{
	uint64_t address;

	EACH_ROW (reference, public_references(entry->type), member) {
		if (!entry_read(survey->process, entry, reference->member, &address))
			continue;

		struct entry *target = add_target(survey, entry, reference->type, address);

		if (!target)
			continue;
		relate(entry, reference, target);
		if (target->state == ENTRY_FREED && !reference->may_dangle)
			note_outlived(survey->process->arena, entry, target);
	}
}

void survey_follow(struct survey *survey)
{
	struct store *store = survey->store;

	while (store->followed < store->entries.count) {
		struct entry *entry = store->entries.items[store->followed];

		if (entry_is_usable(entry))
			follow(survey, entry);
		store->followed++;
	}
}

/* What a freed or damaged object points to proves nothing, so it can only lead to objects that are known anyway. */
static void relate_remains(struct survey *survey, struct entry *entry)
{
	uint64_t address;

	EACH_ROW (reference, public_references(entry->type), member) {
		if (!entry_read(survey->process, entry, reference->member, &address))
			continue;

		struct entry *target = entry_at(survey->store, reference->type, address);

		if (target)
			relate(entry, reference, target);
	}
}

static size_t rank_of(const struct type *type)
{
	size_t rank = 0;

	while (all_types()[rank] != type)
		rank++;
	return rank;
}

static int compare_entries(const void *first, const void *second)
{
	const struct entry *a = *(struct entry *const *)first;
	const struct entry *b = *(struct entry *const *)second;

	if (a->type != b->type)
		return (int)rank_of(a->type) - (int)rank_of(b->type);
	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return a->number - b->number;
}

void survey_make_tree(struct survey *survey)
{
	struct entries *entries = &survey->store->entries;

	if (entries->count)
		qsort(entries->items, entries->count, sizeof(struct entry *), compare_entries);
	EACH (item, entries) {
		struct entry *entry = *item;

		if (!entry_is_usable(entry))
			relate_remains(survey, entry);
		if (!entry->parent)
			entry->parent = entry->root;
		if (entry->parent)
			LIST_PUSH(survey->process->arena, &entry->parent->children, entry);
	}
}
