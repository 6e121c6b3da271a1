#include "analyzers/objects/inventory.h"

#include "analyzers/objects/contexts.h"
#include "analyzers/objects/inspection.h"
#include "analyzers/objects/places.h"
#include "base/text.h"
#include "dump/memory.h"

#define MAX_BLOCKS ((size_t)1 << 20)
#define MAX_CANDIDATES ((size_t)1 << 17)
#define SEARCH_BUDGET ((uint64_t)128 << 20)
#define MAX_ORPHANS 4096
#define MALLOC_HEADER 16
#define WORD sizeof(uint64_t)
/* As far into a block as the `context` member of any object lies. */
#define OBJECT_HEAD_WORDS 9

struct census {
	struct objects *objects;
	struct inventory *inventory;
	struct map seen;
	struct addresses orphans; /* blocks that may be objects of a context that is damaged */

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

/*
 * A large context has a mapping of its own, beyond the bounds of any walk of a large heap, and next to large buffers
 * that may have run over it. An object and its PD that agree on the place still vouch for it.
 */
static void look_behind(struct census *census, const struct block *block)
{
	const struct dump *dump = census->objects->dump;
	uint64_t words[2];
	uint64_t other;

	if (read_head(census, block, words, ARRAY_COUNT(words)) < ARRAY_COUNT(words) ||
	    words[0] % dump->page_size <= MALLOC_HEADER || words[0] % dump->page_size > MALLOC_HEADER + census->lead ||
	    words[0] == words[1] || words[1] == block->start || !is_data_pointer(dump, words[0]) ||
	    dump_segment_at(dump, words[0]) == dump_segment_at(dump, block->start) ||
	    !memory_word(dump, words[1], &other) || other != words[0] ||
	    context_has_signature(census->objects, words[0]))
		return;
	if (census->orphans.count < MAX_ORPHANS)
		LIST_PUSH(census->objects->arena, &census->orphans, block->start);
}

/* Recognising a context adds it to the known ones. */
static bool look_for_context(void *argument, const struct block *block)
{
	struct census *census = argument;

	if (block->size > census->mark_offset)
		context_seek_in_block(census->objects, block);
	else
		look_behind(census, block);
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

/* A struct of the program's may also hold a context, a PD, a buffer and a size, but not the kernel's handle and key. */
static bool has_keys(struct objects *objects, uint64_t address)
{
	uint64_t value;

	return object_read(objects, "ibv_mr", address, "handle", &value) && value <= MAX_HANDLE &&
	       object_read(objects, "ibv_mr", address, "lkey", &value) && value != 0 &&
	       object_read(objects, "ibv_mr", address, "length", &value) && value != 0;
}

/* Unlike object_identify(), this accepts one whose buffer is gone. */
static bool is_mr(struct objects *objects, uint64_t address)
{
	struct inspection inspection = inspect(objects, object_type_named("ibv_mr"), address);

	return inspection.passed >= 2 && inspection.defects.count == 0 && has_keys(objects, address);
}

static const struct object_type *identify(struct objects *objects, uint64_t address, const struct block *block)
{
	const struct object_type *mr = object_type_named("ibv_mr");
	const struct object_type *type = object_identify(objects, address);
	uint64_t start;

	if (type == mr)
		return is_mr(objects, address) ? mr : NULL;
	if ((type && !type->is_vague) ||
	    (block && address - block->start + object_layout(objects, mr)->size > block->size))
		return type;
	/* An ibv_ah has its handle, a small number, where an ibv_mr has its buffer. */
	return object_read(objects, "ibv_mr", address, "addr", &start) && start > MAX_HANDLE && is_mr(objects, address)
	               ? mr
	               : type;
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
	const struct object_type *type = is_elsewhere || (has_block && block.state == BLOCK_FREE)
	                                         ? NULL
	                                         : identify(objects, address, in_use ? &block : NULL);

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

/* Only an ibv_mr can be told without its context. */
static void adopt_orphans(struct census *census)
{
	struct objects *objects = census->objects;
	struct block block;
	uint64_t context;

	EACH (orphan, &census->orphans)
		if (has_keys(objects, *orphan) && object_read(objects, "ibv_mr", *orphan, "context", &context) &&
		    !(heap_block_at(objects->heap, context, &block) && block.state == BLOCK_FREE))
			LIST_PUSH(objects->arena, census->inventory,
			          (struct live_object){object_type_named("ibv_mr"), *orphan, context, *orphan, LIKELY});
}

const struct inventory *inventory_of(struct objects *objects)
{
	if (objects->inventory)
		return objects->inventory;

	struct inventory *inventory = objects->inventory = ARENA_NEW(objects->arena, struct inventory);
	struct census census = {.objects = objects, .inventory = inventory};

	inventory->complete = true;
	if (!verbs_are_present(objects))
		return inventory;
	find_contexts(&census);
	if (inventory->contexts.count)
		inventory->complete =
			(heap_each_block(objects->heap, MAX_BLOCKS, look_for_object, &census) && inventory->count) ||
			search_all_memory(&census);
	adopt_orphans(&census);
	return inventory;
}

static bool keep_walking(void *argument, const struct block *block)
{
	(void)block;
	return ++*(size_t *)argument < SMALL_HEAP_BLOCKS;
}

bool inventory_is_cheap(struct objects *objects)
{
	size_t count = 0;

	if (!objects->inventory)
		heap_each_block(objects->heap, SMALL_HEAP_BLOCKS, keep_walking, &count);
	return count < SMALL_HEAP_BLOCKS;
}

void inventory_admit_gap(struct objects *objects)
{
	if (!inventory_of(objects)->complete)
		gap_add(objects->dump->gaps, "search-limit",
		        "Compare the report's addresses with the regions and queues that the program logs.",
		        "The heap is too large to search for every RDMA object.");
}
