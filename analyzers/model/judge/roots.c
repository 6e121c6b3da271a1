#include "analyzers/model/judge/roots.h"

#include <sys/param.h>

#include "analyzers/model/judge/inspection.h"
#include "analyzers/model/library.h"
#include "analyzers/process/places.h"

#define MALLOC_HEADER 16

/* The struct around the root, and where in it the root lies. NULL if that is not known. */
static const struct layout *outer_layout(struct process *process, const struct type *type, uint64_t *inner_offset)
{
	const struct layout *layout = layout_public(process->layouts, type->root->outer);
	struct member inner;

	if (!layout_member(layout, type->root->inner, &inner))
		return NULL;
	*inner_offset = inner.offset;
	return layout;
}

bool root_member_offset(struct process *process, const struct type *type, const char *member, int64_t *offset)
{
	uint64_t inner = 0;
	struct member found;

	if (!layout_member(outer_layout(process, type, &inner), member, &found))
		return false;
	*offset = (int64_t)found.offset - (int64_t)inner;
	return true;
}

bool root_member_at(struct process *process, const struct type *type, int64_t offset, struct member *out)
{
	uint64_t inner = 0;
	const struct layout *layout = outer_layout(process, type, &inner);
	uint64_t wanted = inner + (uint64_t)offset;

	return layout && layout_member_at(process->arena, layout, wanted, out) && out->offset == wanted;
}

bool root_read(struct process *process, const struct type *type, uint64_t address, const char *member, uint64_t *value)
{
	int64_t offset;

	return root_member_offset(process, type, member, &offset) &&
	       memory_word(process->dump, address + (uint64_t)offset, value);
}

bool root_starts_before(struct process *process, const struct type *type, uint64_t address, uint64_t limit)
{
	uint64_t size;

	if (!type->root->has_signature(process, address) ||
	    !root_read(process, type, address, type->root->outer_size, &size))
		return false;
	return address + type_layout(process, type)->size - size < limit;
}

static uint64_t lowest_stack_pointer(struct process *process)
{
	uint64_t *lowest = PROCESS_CACHE(process, uint64_t);

	if (*lowest)
		return *lowest;
	*lowest = UINT64_MAX;
	EACH (thread, &process->dump->threads)
		*lowest = MIN(*lowest, thread->registers[process->dump->arch->sp]);
	return *lowest;
}

bool root_had_own_mapping(struct process *process, const struct type *type, uint64_t address)
{
	uint64_t lead = address % process->dump->page_size - MALLOC_HEADER;

	if (address % WORD || lead < type->root->least_lead || lead > type->lead)
		return false;
	if (address > INT64_MAX || !process->dump->arch->is_canonical(address))
		return false;

	/* malloc's own mappings lie among the libraries and the threads' stacks, far above the program's heap. */
	uint64_t stacks = lowest_stack_pointer(process);

	return address > stacks - stacks / 16;
}

bool root_was_unmapped(struct process *process, const struct type *type, uint64_t address)
{
	return root_had_own_mapping(process, type, address) && memory_probe(process->dump, address) == MEMORY_UNMAPPED;
}

static bool is_unused_memory(const struct dump *dump, uint64_t address)
{
	const struct segment *segment = dump_segment_at(dump, address);
	uint64_t word;

	if (segment && !segment->readable)
		return true;
	return memory_word(dump, address, &word) && word == 0;
}

bool root_was_mapped_over(struct process *process, const struct type *type, uint64_t address)
{
	struct block block;

	/* A stale pointer to a variable has any place in its page, but leads to no guard page or unused memory. */
	if (!is_unused_memory(process->dump, address) || !root_had_own_mapping(process, type, address))
		return false;
	return !module_at(process->modules, address) && !heap_block_at(process->heap, address, &block);
}

bool root_of_voucher(struct process *process, const struct type *type, const struct type *holder_type, uint64_t holder,
                     uint64_t *root)
{
	const struct type *voucher = type->root->voucher;
	uint64_t address;

	if (!holder_type)
		return false;
	EACH_ROW (reference, holder_type->references, member) {
		if (reference->type != voucher)
			continue;
		if (!member_read(process, holder_type, holder, reference->member, &address) || address == holder)
			return false;
		return member_read(process, voucher, address, type_origin(voucher)->member, root);
	}
	return false;
}

bool root_keeps_its_size(struct process *process, const struct type *type, uint64_t address)
{
	uint64_t size;

	if (!root_read(process, type, address, type->root->outer_size, &size))
		return false;

	uint64_t lead = size - type_layout(process, type)->size;

	return lead >= type->root->least_lead && lead <= type->lead;
}

bool root_table_is_free(struct process *process, const struct type *type, uint64_t address)
{
	struct block block;
	uint64_t table;

	if (!root_read(process, type, address, type->root->private_table, &table))
		return false;
	return heap_block_at(process->heap, table, &block) && block.state == BLOCK_FREE;
}

bool lies_at_usual_lead(struct process *process, const struct type *object_type, uint64_t address,
                        const struct block *block)
{
	uint64_t lead = address - block->start;

	if (lead == 0 || lead > object_type->lead || lead % WORD)
		return false;
	if (object_type->root && lead < object_type->root->least_lead)
		return false;
	EACH_TYPE (type)
		if ((*type)->root && (*type)->root->is_usual_lead(process, object_type, lead))
			return true;
	return false;
}

static bool was_given_back(struct process *process, const struct type *type, uint64_t address)
{
	return root_was_unmapped(process, type, address) || root_was_mapped_over(process, type, address) ||
	       heap_was_trimmed_at(process->heap, address);
}

bool root_may_have_been_at(struct process *process, const struct type *type, uint64_t address,
                           const struct type *holder_type, uint64_t holder)
{
	struct block block;
	uint64_t vouched;

	if (address == 0 || address % WORD)
		return false;
	if (root_of_voucher(process, type, holder_type, holder, &vouched)) {
		if (vouched == address)
			return true;
		if (type->root->has_signature(process, vouched))
			return false;
	}
	if (was_given_back(process, type, address))
		return true;
	if (!is_data_pointer(process->dump, address))
		return false;
	if (memory_probe(process->dump, address) != MEMORY_DUMPED)
		return true;
	/* The link that free() leaves in a first word points to free memory too, but not this far into a block. */
	if (heap_block_at(process->heap, address, &block) && block.state == BLOCK_FREE)
		return address >= block.start + type->root->least_lead;

	/* The block went whole to a new owner, who has wiped it. Hardly any other pointer leads to this very place. */
	if (heap_block_at(process->heap, address, &block) && lies_at_usual_lead(process, type, address, &block))
		return true;

	struct inspection remains = inspect(process, type, address);

	return inspection_signs(&remains) == SIGNS_MANY;
}

/* A provider's struct around a handle is smaller than this. */
#define MAX_MAPPED_OBJECT 1024
#define MAX_HOLE ((uint64_t)256 << 20)

static bool is_at_end_of_page(const struct dump *dump, uint64_t address)
{
	return address % WORD == 0 && dump->page_size - address % dump->page_size <= MAX_MAPPED_OBJECT;
}

bool is_among_mappings(const struct dump *dump, uint64_t address)
{
	EACH (segment, &dump->segments)
		if (segment->start > address)
			return address > UINT32_MAX && segment->start - address <= MAX_HOLE;
	return false;
}

bool root_maps_object_at(struct process *process, const struct type *type, uint64_t root,
                         const struct type *object_type, uint64_t address)
{
	if (!type->root->maps_objects || !is_at_end_of_page(process->dump, address))
		return false;
	return type->root->maps_objects(process, root, object_type);
}

bool some_root_maps_object_at(struct process *process, const struct type *object_type, uint64_t address)
{
	if (!type_is_handle(object_type) || !is_at_end_of_page(process->dump, address))
		return false;
	if (!is_among_mappings(process->dump, address))
		return false;
	EACH_TYPE (type) {
		if (!(*type)->root)
			continue;
		EACH (root, (*type)->root->all(process))
			if (root_maps_object_at(process, *type, *root, object_type, address))
				return true;
	}
	return false;
}
