#include "analyzers/objects/inventory.h"

#include "analyzers/objects/contexts.h"
#include "analyzers/objects/places.h"
#include "base/text.h"
#include "dump/memory.h"

#define MAX_BLOCKS ((size_t)1 << 20)
#define MAX_CANDIDATES ((size_t)1 << 17)
#define SEARCH_BUDGET ((uint64_t)128 << 20)
#define WORD sizeof(uint64_t)
/* As far into a block as the `context` member of any object lies, and as the mark of any context does. */
#define OBJECT_HEAD_WORDS 9
#define CONTEXT_HEAD_WORDS 160

struct census {
	struct objects *objects;
	struct inventory *inventory;
	struct map seen;
	uint64_t mark_offset;
	uint64_t lead; /* of a context in its block, at most */
};

bool live_object_is(const struct live_object *object, const char *type)
{
	return object && text_equal(object->type->name, type);
}

static bool is_context(const struct census *census, uint64_t value)
{
	EACH (context, &census->inventory->contexts)
		if (*context == value)
			return true;
	return false;
}

static size_t read_head(const struct census *census, const struct block *block, uint64_t *words, size_t count)
{
	size_t size = block->size && block->size < count * WORD ? block->size : count * WORD;

	return block->state == BLOCK_FREE ? 0
	                                  : memory_read_some(census->objects->dump, block->start, words, size) / WORD;
}

/* Recognising a context adds it to the known ones. */
static bool look_for_context(void *argument, const struct block *block)
{
	const struct census *census = argument;
	uint64_t words[CONTEXT_HEAD_WORDS];
	size_t count = block->size > census->mark_offset ? read_head(census, block, words, ARRAY_COUNT(words)) : 0;

	for (size_t i = census->mark_offset / WORD; i < count && i * WORD <= census->mark_offset + census->lead; i++)
		if (i && words[i] == UINT64_MAX && words[i - 1] != UINT64_MAX)
			context_has_signature(census->objects, block->start + i * WORD - census->mark_offset);
	return true;
}

static void find_contexts(struct census *census)
{
	struct objects *objects = census->objects;
	const struct addresses *known = contexts_known(objects);
	struct block block;
	int64_t offset;

	if (!context_member_offset(objects, "context.abi_compat", &offset))
		return;
	census->mark_offset = (uint64_t)offset;
	census->lead = object_type_named("ibv_context")->lead;
	heap_each_block(objects->heap, MAX_BLOCKS, look_for_context, census);
	/* A closed context keeps its signature. */
	for (size_t i = 0; i < known->count; i++)
		if (!heap_block_at(objects->heap, known->items[i], &block) || block.state != BLOCK_FREE)
			LIST_PUSH(objects->arena, &census->inventory->contexts, known->items[i]);
}

/* The program's own structs point to contexts too, often with a PD next, which is all that a vague type is known by. */
static bool consider(struct census *census, uint64_t address, uint64_t context)
{
	struct objects *objects = census->objects;
	struct block block;

	if (map_get(&census->seen, address))
		return true;
	map_put(objects->arena, &census->seen, address, census);

	bool has_block = heap_block_at(objects->heap, address, &block);
	bool in_use = has_block && block.state == BLOCK_IN_USE && !block.header_damaged;
	bool is_elsewhere =
		!has_block && (module_at(objects->modules, address) || place_stack_owner(objects->dump, address));
	const struct object_type *type =
		is_elsewhere || (has_block && block.state == BLOCK_FREE) ? NULL : object_identify(objects, address);

	if (type && (in_use || !type->is_vague))
		LIST_PUSH(objects->arena, census->inventory,
		          (struct live_object){.type = type,
		                               .address = address,
		                               .context = context,
		                               .allocation = in_use ? block.start : 0,
		                               .grade = in_use ? CONFIRMED : LIKELY});
	return census->seen.count < MAX_CANDIDATES;
}

static bool look_for_object(void *argument, const struct block *block)
{
	struct census *census = argument;
	uint64_t words[OBJECT_HEAD_WORDS];
	size_t count = read_head(census, block, words, ARRAY_COUNT(words));

	for (size_t i = 0; i < count; i++)
		if (is_context(census, words[i]))
			return consider(census, block->start + i * WORD, words[i]);
	return true;
}

static bool visit_word(void *argument, uint64_t address, uint64_t value)
{
	return !is_context(argument, value) || consider(argument, address, value);
}

/* For an allocator that is not understood, and for a heap with holes in it, as a forked child's may have. */
static bool search_all_memory(struct census *census)
{
	uint64_t low = UINT64_MAX;
	uint64_t high = 0;

	EACH (context, &census->inventory->contexts) {
		low = *context < low ? *context : low;
		high = *context > high ? *context : high;
	}
	return memory_find_words(census->objects->dump, low, high, SEARCH_BUDGET, visit_word, census);
}

const struct inventory *inventory_of(struct objects *objects)
{
	if (objects->inventory)
		return objects->inventory;

	struct inventory *inventory = objects->inventory = ARENA_NEW(objects->arena, struct inventory);
	struct census census = {.objects = objects, .inventory = inventory};

	if (verbs_are_present(objects))
		find_contexts(&census);
	inventory->complete =
		inventory->contexts.count == 0 ||
		(heap_each_block(objects->heap, MAX_BLOCKS, look_for_object, &census) && inventory->count) ||
		search_all_memory(&census);
	return inventory;
}

void inventory_admit_gap(struct objects *objects)
{
	if (!inventory_of(objects)->complete)
		gap_add(objects->dump->gaps, "search-limit",
		        "Compare the report's addresses with the regions and queues that the program logs.",
		        "The heap is too large to search for every RDMA object.");
}
