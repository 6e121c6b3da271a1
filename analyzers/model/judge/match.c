#include "analyzers/model/judge/match.h"

#include "analyzers/model/judge/roots.h"
#include "analyzers/model/library.h"
#include "analyzers/model/store/store.h"

struct ranked_types {
	LIST_MEMBERS(const struct type *);
};

bool type_fits_block(struct process *process, const struct type *type, uint64_t address, const struct block *block)
{
	const struct layout *layout = type_layout(process, type);
	uint64_t lead = address - block->start;

	if (address < block->start || lead > type->lead || address % WORD)
		return false;
	if (type->root && block->size != 0 && root_starts_before(process, type, address, block->start))
		return false;
	return !layout || block->size == 0 || lead + layout->size <= block->size;
}

bool damaged_block_above(struct process *process, const struct block *block, struct block *out)
{
	if (!block->size || block->is_headerless || block->has_own_mapping)
		return false;
	return heap_block_at(process->heap, block->start + block->size + WORD, out) && out->header_damaged;
}

bool type_needs_siblings(const struct type *type)
{
	return type->is_vague && type->best_match < MATCH_STRONG;
}

static enum match distinction(const struct type *type)
{
	if (type->match)
		return type->best_match;
	return type->is_vague ? MATCH_REMAINS : MATCH_STRONG;
}

bool type_is_distinctive(const struct type *type)
{
	return distinction(type) == MATCH_STRONG;
}

/* 0 for a private type, whose layout may cost a search of debug info. */
static uint64_t public_size(struct process *process, const struct type *type)
{
	const struct layout *layout = layout_public(process->layouts, type->name);

	return layout && !type->private_type ? layout->size : 0;
}

/* Of two types that match equally well, the larger has more members that could have been wrong. */
static bool is_more_distinctive(struct process *process, const struct type *a, const struct type *b)
{
	if (distinction(a) != distinction(b))
		return distinction(a) > distinction(b);
	return public_size(process, a) > public_size(process, b);
}

static bool is_told_by_contents(const struct type *type)
{
	if (type->is_plain || type->is_descriptor)
		return false;
	return type->match || !type->private_type;
}

const struct type *const *types_by_distinction(struct process *process)
{
	struct ranked_types *ranked = PROCESS_CACHE(process, struct ranked_types);

	if (ranked->count)
		return ranked->items;
	EACH_TYPE (type) {
		if (!is_told_by_contents(*type))
			continue;

		size_t at = ranked->count;

		LIST_ADD(process->arena, ranked);
		for (; at > 0 && is_more_distinctive(process, *type, ranked->items[at - 1]); at--)
			ranked->items[at] = ranked->items[at - 1];
		ranked->items[at] = *type;
	}
	LIST_PUSH(process->arena, ranked, NULL);
	return ranked->items;
}

uint64_t candidate_member(const struct candidate *candidate, const struct type *type, const char *member)
{
	uint64_t value = 0;

	member_read(candidate->process, type, candidate->address, member, &value);
	return value;
}

bool candidate_points_to_data(const struct candidate *candidate, const struct type *type, const char *member)
{
	return is_data_pointer(candidate->process->dump, candidate_member(candidate, type, member));
}

bool candidate_passes(const struct candidate *candidate, const struct type *type)
{
	struct inspection inspection = inspect(candidate->process, type, candidate->address);

	if (inspection.is_partial)
		return false;
	if (inspection.defects.count == 0)
		return true;
	return candidate->store && only_root_is_gone(candidate->store, type, &inspection.defects);
}

struct gaps *candidate_gaps(const struct candidate *candidate)
{
	return &candidate->store->gaps;
}

enum match candidate_match(const struct candidate *candidate, const struct type *type)
{
	uint64_t room = candidate->block_start + candidate->block_size - candidate->address;

	/* A vague type's own `match` looks at the size, and may find it to start before the candidate. */
	if (candidate->block_size && !type_needs_siblings(type) && public_size(candidate->process, type) > room)
		return MATCH_NO;
	return type->match(candidate);
}

/* With no siblings to agree, memory has to fit a type as well as any can. */
static bool matches_alone(const struct candidate *candidate, const struct type *type)
{
	return candidate_match(candidate, type) >= type->best_match;
}

const struct type *type_at(struct process *process, uint64_t address)
{
	struct candidate candidate = {.process = process, .address = address};
	struct block block;

	if (!is_data_pointer(process->dump, address))
		return NULL;
	if (heap_block_at(process->heap, address, &block) && block.state == BLOCK_IN_USE && !block.header_damaged) {
		candidate.is_in_use = true;
		candidate.block_start = block.start;
		candidate.block_size = block.size;
	}
	for (const struct type *const *type = types_by_distinction(process); *type; type++) {
		if ((*type)->private_type)
			continue;
		if (candidate.is_in_use && !type_fits_block(process, *type, address, &block))
			continue;
		if (!passes_as(process, *type, address))
			continue;
		if (!(*type)->match || matches_alone(&candidate, *type))
			return *type;
	}
	return NULL;
}

const struct type *type_of_remains(struct process *process, uint64_t address)
{
	struct candidate candidate = {.process = process, .address = address};

	EACH_TYPE (type)
		if ((*type)->fits_remains && (*type)->fits_remains(&candidate))
			return *type;
	return NULL;
}

static const struct object *object_of_type_inside(struct process *process, const struct type *type, uint64_t start)
{
	for (uint64_t lead = 0; lead <= type->lead; lead += WORD) {
		struct inspection inspection = inspect(process, type, start + lead);

		/* free() may have written over the first member. */
		if (inspection_signs(&inspection) == SIGNS_MANY && inspection.defects.count <= 1)
			return object_examine(process, type, start + lead, NULL);
	}
	return NULL;
}

const struct object *object_inside(struct process *process, uint64_t start)
{
	struct block block;

	if (!is_data_pointer(process->dump, start) || !heap_block_at(process->heap, start, &block))
		return NULL;
	/* A free block may have merged with the one below. */
	if (block.state != BLOCK_FREE && block.start != start)
		return NULL;
	for (const struct type *const *type = types_by_distinction(process); *type; type++) {
		if (!type_is_distinctive(*type) || (*type)->private_type || (*type)->root)
			continue;

		const struct object *object = object_of_type_inside(process, *type, start);

		if (object && (block.state == BLOCK_FREE || type_fits_block(process, *type, object->address, &block)))
			return object;
	}
	return NULL;
}

/* The object at the address, if it begins with a pointer to a root of this type. */
static const struct object *object_under_root(struct process *process, const struct type *root_type, uint64_t address)
{
	uint64_t root;

	/* Most locks are the program's, and there may be thousands, so the cheap test comes first. */
	if (!memory_word(process->dump, address, &root) || !is_data_pointer(process->dump, root))
		return NULL;
	if (!root_type->root->has_signature(process, root))
		return NULL;

	/* The program's own structs often begin with such a pointer too, so a vague type is no answer. */
	const struct type *type = type_at(process, address);

	if (!type || type->is_vague)
		return NULL;
	return object_examine(process, type, address, NULL);
}

static const struct object *object_in_block(struct process *process, const struct type *root_type,
                                            const struct block *block, uint64_t address)
{
	for (uint64_t at = block->start; at <= address && at - block->start <= MAX_LEAD; at += WORD) {
		const struct object *object = object_under_root(process, root_type, at);

		if (object)
			return object;
	}
	EACH (root, root_type->root->all(process))
		if (*root >= block->start && *root <= address)
			return object_examine(process, root_type, *root, NULL);
	return NULL;
}

const struct object *object_around(struct process *process, uint64_t address)
{
	struct block block;

	if (!handles_are_possible(process))
		return NULL;
	if (!heap_block_at(process->heap, address, &block) || block.state == BLOCK_FREE)
		return NULL;
	EACH_TYPE (type) {
		if (!(*type)->root)
			continue;

		const struct object *object = object_in_block(process, *type, &block, address);

		if (object)
			return object;
	}
	return NULL;
}
