#include "analyzers/model/judge/inspection.h"

#include <ctype.h>
#include <sys/param.h>

#include "analyzers/model/judge/roots.h"
#include "analyzers/threads/thread_ids.h"

#define MAX_NAME 256
#define MAX_MUTEX_KIND 1023

enum signs inspection_signs(const struct inspection *inspection)
{
	if (inspection->passed >= 5)
		return SIGNS_MANY;
	if (inspection->passed >= 2)
		return SIGNS_SEVERAL;
	if (inspection->passed == 1)
		return SIGNS_ONE;
	return SIGNS_NONE;
}

bool inspection_outweighs(const struct inspection *a, const struct inspection *b)
{
	return a->passed > b->passed;
}

bool inspection_is_clean(const struct inspection *inspection)
{
	if (inspection->defects.count || inspection->has_stale_pointer || inspection->is_partial)
		return false;
	return inspection_signs(inspection) != SIGNS_NONE;
}

bool inspection_is_convincing(const struct inspection *inspection)
{
	return inspection_signs(inspection) >= SIGNS_SEVERAL && inspection->defects.count == 0;
}

bool inspection_is_mostly_wrong(const struct inspection *inspection)
{
	return inspection->defects.count > 2 * (size_t)inspection->passed;
}

bool passes_as(struct process *process, const struct type *type, uint64_t address)
{
	struct inspection inspection = inspect(process, type, address);

	return inspection_is_clean(&inspection);
}

void inspection_add_sign(struct inspection *inspection)
{
	inspection->passed++;
}

/* A member that lies past the end of the block is a word of the neighbour's, and says nothing of this object. */
static void add_sign_of(struct inspection *inspection, const char *name)
{
	struct member member = {0};

	if (inspection->room && layout_member(inspection->layout, name, &member) && member.offset >= inspection->room)
		return;
	inspection_add_sign(inspection);
}

bool inspect_member(struct inspection *inspection, const char *member, uint64_t *value)
{
	struct member found;

	if (layout_read(inspection->process->dump, inspection->layout, inspection->address, member, value))
		return true;
	if (layout_member(inspection->layout, member, &found))
		inspection->is_partial = true;
	return false;
}

/* The member's first eight bytes, whatever its kind. */
static uint64_t first_word(const struct inspection *inspection, const struct member *member)
{
	uint64_t value = 0;

	memory_number(inspection->process->dump, inspection->address + member->offset, MIN(member->size, WORD), &value);
	return value;
}

static void add_defect(struct inspection *inspection, const char *name, const struct phrase *expected)
{
	struct member member = {0};

	layout_member(inspection->layout, name, &member);

	uint64_t value = first_word(inspection, &member);

	LIST_PUSH(inspection->process->arena, &inspection->defects,
	          (struct defect){.member = name,
	                          .address = inspection->address + member.offset,
	                          .value = value,
	                          .expected = expected,
	                          .is_null = value == 0 && member.kind == MEMBER_POINTER});
}

void expect(struct inspection *inspection, const char *member, bool holds, const char *expected)
{
	struct member found = {0};

	if (!holds) {
		add_defect(inspection, member, phrase_of(inspection->process->arena, expected));
		return;
	}
	layout_member(inspection->layout, member, &found);
	if (first_word(inspection, &found) != 0)
		add_sign_of(inspection, member);
}

/* Records a defect if the member is out of range. Returns whether it is in range and not zero. */
static bool check_range(struct inspection *inspection, const char *name, int64_t low, int64_t high)
{
	struct member member;
	uint64_t value;

	if (!inspect_member(inspection, name, &value) || !layout_member(inspection->layout, name, &member))
		return false;

	int64_t number = (int64_t)value;

	if (member.size == sizeof(int32_t))
		number = (int32_t)value;
	if (number >= low && number <= high)
		return first_word(inspection, &member) != 0;
	add_defect(inspection, name,
	           PHRASE(inspection->process->arena, "a number from {} to {}", as_number(low), as_number(high)));
	return false;
}

void expect_range(struct inspection *inspection, const char *member, int64_t low, int64_t high)
{
	if (check_range(inspection, member, low, high))
		add_sign_of(inspection, member);
}

void require_range(struct inspection *inspection, const char *member, int64_t low, int64_t high)
{
	check_range(inspection, member, low, high);
}

bool may_be_code(struct process *process, uint64_t address)
{
	if (address_is_code(process->modules, address))
		return true;
	/* gcore leaves out the segments of libraries, so with no file at hand their permissions are not known. */
	return !dump_segment_at(process->dump, address) && dump_file_at(process->dump, address);
}

void expect_code(struct inspection *inspection, const char *member)
{
	uint64_t value;

	if (inspect_member(inspection, member, &value))
		expect(inspection, member, may_be_code(inspection->process, value), "a function");
}

void expect_data(struct inspection *inspection, const char *member)
{
	uint64_t value;

	if (inspect_member(inspection, member, &value))
		expect(inspection, member, is_data_pointer(inspection->process->dump, value), "a pointer to data");
}

void expect_name(struct inspection *inspection, const char *member)
{
	struct member found;
	char text[MAX_NAME];
	size_t length = 0;

	if (!layout_member(inspection->layout, member, &found))
		return;

	size_t size = MIN(sizeof(text), found.size * found.count);

	if (!memory_ok(memory_read(inspection->process->dump, inspection->address + found.offset, text, size))) {
		inspection->is_partial = true;
		return;
	}
	while (length < size && isgraph((unsigned char)text[length]))
		length++;
	expect(inspection, member, length > 0 && length < size && text[length] == '\0', "a name");
}

void expect_mutex(struct inspection *inspection, const char *member)
{
	struct arena *arena = inspection->process->arena;

	require_range(inspection, arena_printf(arena, "%s.__data.__kind", member), -1, MAX_MUTEX_KIND);
	require_range(inspection, arena_printf(arena, "%s.__data.__owner", member), 0, MAX_TID);
}

/* Whether `target` looks like an object of the type, going by its signature, by its root's, or by its own members. */
static bool looks_like(struct process *process, const struct type *type, uint64_t target)
{
	const struct reference *origin = type_origin(type);
	uint64_t root;

	if (type->root)
		return type->root->has_signature(process, target);
	if (origin && !origin->type->root) {
		struct inspection inspection = inspect(process, type, target);

		return inspection_signs(&inspection) != SIGNS_NONE && inspection.defects.count == 0;
	}
	if (origin && member_read(process, type, target, origin->member, &root))
		return origin->type->root->has_signature(process, root) ||
		       root_was_unmapped(process, origin->type, root);
	return memory_probe(process->dump, target) == MEMORY_DUMPED;
}

/* Whether there may once have been an object at `target`, so that the pointer to it is intact. */
static bool may_be_stale(const struct inspection *inspection, const struct type *holder, const struct type *type,
                         uint64_t target)
{
	struct process *process = inspection->process;

	if (type->root)
		return root_may_have_been_at(process, type, target, holder, inspection->address);
	return is_data_pointer(process->dump, target) || heap_was_trimmed_at(process->heap, target);
}

/* A pointer to an object that is freed or damaged is itself intact: the chain blames that object, not this one. */
static void check_reference(struct inspection *inspection, const struct type *holder, const struct reference *reference)
{
	struct process *process = inspection->process;
	uint64_t target;

	if (!inspect_member(inspection, reference->member, &target))
		return;
	if (target == 0 && reference->is_optional)
		return;
	if (is_data_pointer(process->dump, target) && looks_like(process, reference->type, target))
		add_sign_of(inspection, reference->member);
	else if (!may_be_stale(inspection, holder, reference->type, target))
		add_defect(inspection, reference->member,
		           PHRASE(process->arena, "a pointer to the {}", as_word(reference->type->name)));
	else if (!reference->may_dangle)
		inspection->has_stale_pointer = true;
}

struct inspection inspect(struct process *process, const struct type *type, uint64_t address)
{
	return inspect_within(process, type, address, 0);
}

struct inspection inspect_within(struct process *process, const struct type *type, uint64_t address, uint64_t room)
{
	struct inspection inspection = {
		.process = process, .layout = type_layout(process, type), .address = address, .room = room};

	if (!inspection.layout)
		return inspection;
	EACH_ROW (reference, type->references, member)
		check_reference(&inspection, type, reference);
	if (type->check)
		type->check(&inspection);
	return inspection;
}
