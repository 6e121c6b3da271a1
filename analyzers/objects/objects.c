/* Weighs an inspection against the allocator's state. */
#include "analyzers/objects/objects.h"

#include <inttypes.h>

#include "analyzers/objects/contexts.h"
#include "analyzers/objects/inspection.h"
#include "analyzers/objects/places.h"
#include "analyzers/objects/private_layouts.h"
#include "base/text.h"
#include "dump/memory.h"

struct examined {
	struct object object;
	const struct object *holder;
	struct examined *next;
};

struct objects *objects_create(struct modules *modules, struct layouts *layouts, struct heap *heap)
{
	struct objects *objects = ARENA_NEW(modules->dump->arena, struct objects);

	*objects = (struct objects){.arena = modules->dump->arena,
	                            .dump = modules->dump,
	                            .modules = modules,
	                            .layouts = layouts,
	                            .heap = heap,
	                            .code.modules = modules};
	return objects;
}

const struct layout *object_layout(struct objects *objects, const struct object_type *type)
{
	if (type && type->private_type)
		return private_layout(objects, type->private_type, 0);
	return type ? layout_public(objects->layouts, type->name) : NULL;
}

bool object_read(struct objects *objects, const char *type, uint64_t address, const char *member, uint64_t *value)
{
	return layout_read(objects->dump, object_layout(objects, object_type_named(type)), address, member, value);
}

/* Whether an object of this type could be what the block was allocated for. */
static bool fits_block(struct objects *objects, const struct object_type *type, uint64_t address,
                       const struct block *block)
{
	const struct layout *layout = object_layout(objects, type);

	return address >= block->start && address - block->start <= type->lead && address % sizeof(uint64_t) == 0 &&
	       (!layout || block->size == 0 || address - block->start + layout->size <= block->size);
}

const struct object_type *object_identify(struct objects *objects, uint64_t address)
{
	struct block block;

	if (!is_data_pointer(objects->dump, address))
		return NULL;

	bool in_block =
		heap_block_at(objects->heap, address, &block) && block.state == BLOCK_IN_USE && !block.header_damaged;

	for (const struct family *const *family = families; *family; family++) {
		for (const struct object_type *type = (*family)->types; type < (*family)->types + (*family)->type_count;
		     type++) {
			if (type->is_plain || type->private_type ||
			    (in_block && !fits_block(objects, type, address, &block)))
				continue;

			struct inspection inspection = inspect(objects, type, address);

			if (inspection_is_clean(&inspection))
				return type;
		}
	}
	return NULL;
}

static void conclude(struct object *object, enum object_state state, enum confidence grade, const char *note)
{
	object->state = state;
	object->grade = grade;
	object->note = note;
}

#define ADD_EVIDENCE(objects, object, ...)                                                                             \
	LIST_PUSH((objects)->arena, &(object)->evidence, arena_printf((objects)->arena, __VA_ARGS__))

static bool is_context(const struct object *object)
{
	return object->type && text_equal(object->type->name, "ibv_context");
}

/* Whether the holder's PD has the same context, which two separate objects would not agree on by accident. */
static bool sibling_agrees(struct objects *objects, struct object *context, const struct object *holder)
{
	uint64_t other;

	if (!is_context(context) || !holder ||
	    !context_of_pd(objects, object_layout(objects, holder->type), holder->address, &other) ||
	    other != context->address)
		return false;
	ADD_EVIDENCE(objects, context,
	             "The %s and its ibv_pd hold the same context pointer, so it is not damaged: there was a context "
	             "at 0x%" PRIx64 ".",
	             holder->type->name, other);
	return true;
}

static void judge_unmapped(struct objects *objects, struct object *object, const struct object *holder)
{
	bool trimmed = object->address % sizeof(uint64_t) == 0 && heap_was_trimmed_at(objects->heap, object->address);
	const char *text = value_as_text(objects->arena, object->address);

	if (trimmed || (is_context(object) && context_was_unmapped(objects, object->address))) {
		ADD_EVIDENCE(
			objects, object, "0x%" PRIx64 " is unmapped. %s", object->address,
			trimmed ? "It lies just past the end of a heap, in memory that free() gave back to the system."
				: "Its place in the page is that of a context in a block with a mapping of its own, "
				  "which free() unmaps.");
		conclude(object, OBJECT_FREED, sibling_agrees(objects, object, holder) ? CONFIRMED : LIKELY,
		         "freed and unmapped");
	} else if (sibling_agrees(objects, object, holder)) {
		conclude(object, OBJECT_FREED, LIKELY, "freed and unmapped");
	} else {
		conclude(object, OBJECT_WILD, CONFIRMED,
		         text ? "text, not an address" : place_describe(objects, object->address));
	}
}

static bool starts_with_free_mark(struct objects *objects, uint64_t address)
{
	uint64_t word;

	return memory_word(objects->dump, address, &word) && heap_word_is_free_mark(objects->heap, address, word);
}

static void judge_free(struct objects *objects, struct object *object, const struct inspection *inspection,
                       const struct object *holder)
{
	const char *place = place_of_free_block(objects, &object->block);
	bool fits = object->type ? fits_block(objects, object->type, object->address, &object->block)
	                         : object->address == object->block.start;
	bool has_remains = inspection->passed > 0 || starts_with_free_mark(objects, object->address);
	bool vouched = sibling_agrees(objects, object, holder);
	uint64_t header = 0;

	/* The top chunk is also where nothing has ever been. Where a block was, its header still is. */
	memory_word(objects->dump, object->address / 16 * 16 - sizeof(header), &header);
	if (!fits && !has_remains && !vouched &&
	    (object->address % sizeof(uint64_t) || (header == 0 && text_equal(object->block.place, "top chunk")))) {
		conclude(object, OBJECT_WILD, LIKELY, place_describe(objects, object->address));
		return;
	}
	ADD_EVIDENCE(objects, object, "0x%" PRIx64 " is free memory: it is in %s.", object->address, place);
	/* A block of the right size proves nothing where blocks are cut in advance. */
	fits = fits && !(object->block.is_headerless && object->type && !object->type->is_plain);
	conclude(object, OBJECT_FREED, fits || has_remains || vouched ? CONFIRMED : LIKELY,
	         arena_printf(objects->arena, "freed, in %s", place));
}

static bool judge_other_type(struct objects *objects, struct object *object, bool passes_as_expected)
{
	const struct object_type *actual = object_identify(objects, object->address);

	if (!actual || actual == object->type || (passes_as_expected && actual->is_vague))
		return false;
	/* Any object that keeps only its context looks like a PD, so that is an answer only if nothing else of it is
	 * left. */
	if (actual->is_vague && object->passed > inspect(objects, actual, object->address).passed)
		return false;
	object->actual = actual;
	ADD_EVIDENCE(objects, object, "The memory at 0x%" PRIx64 " passes every check for an %s.", object->address,
	             actual->name);
	conclude(object, OBJECT_WRONG_TYPE, actual->is_vague || passes_as_expected ? LIKELY : CONFIRMED,
	         arena_printf(objects->arena, "a sound %s", actual->name));
	return true;
}

/* A write through the handle starts at the object. One that starts at the block, whose header is whole, is a new
 * owner's. */
static bool is_filled_from_before(struct objects *objects, const struct object *object)
{
	uint64_t first;

	return object->address > object->block.start && memory_word(objects->dump, object->block.start, &first) &&
	       (value_as_text(objects->arena, first) || (is_context(object) && object->passed == 0));
}

/* For an address that is mapped, but holds nothing of the object. */
static void judge_absent(struct objects *objects, struct object *object)
{
	if (is_context(object) && context_was_mapped_over(objects, object->address)) {
		ADD_EVIDENCE(objects, object,
		             "0x%" PRIx64 " is %s. Its place in the page is that of a context in a block with a "
		             "mapping of its own, which free() unmaps.",
		             object->address, place_describe(objects, object->address));
		conclude(object, OBJECT_FREED, LIKELY, "freed, and the address mapped again");
	} else {
		bool may_be_reused =
			object->has_block || (is_context(object) && context_had_own_mapping(objects, object->address));

		conclude(object, OBJECT_WILD, may_be_reused ? LIKELY : CONFIRMED,
		         place_describe(objects, object->address));
	}
}

static void judge_defective(struct objects *objects, struct object *object, const struct object *holder)
{
	bool fits = object->has_block && fits_block(objects, object->type, object->address, &object->block);
	bool has_remains = object->passed >= 2;
	bool known_in_use = object->has_block && object->block.state == BLOCK_IN_USE;

	if (!known_in_use && (starts_with_free_mark(objects, object->address) ||
	                      starts_with_free_mark(objects, object->address / 16 * 16))) {
		ADD_EVIDENCE(objects, object,
		             "0x%" PRIx64 " begins with a free-list link. The list itself is not in the core.",
		             object->address);
		conclude(object, OBJECT_FREED, LIKELY, "begins with a free-list link");
	} else if (object->has_block && ((!fits && (has_remains || sibling_agrees(objects, object, holder))) ||
	                                 (fits && is_filled_from_before(objects, object)))) {
		ADD_EVIDENCE(objects, object, "0x%" PRIx64 " held an %s, and is now %s.", object->address,
		             object->type->name, place_describe(objects, object->address));
		conclude(object, OBJECT_FREED, LIKELY, "freed, and the memory reused");
	} else if (is_context(object) && !has_remains && !fits && sibling_agrees(objects, object, holder)) {
		conclude(object, OBJECT_FREED, LIKELY, "freed, and the address mapped again");
	} else if (fits || has_remains) {
		conclude(object, OBJECT_DAMAGED, LIKELY,
		         arena_printf(objects->arena, "damaged, from %s on", object->defects.items[0].member));
	} else {
		judge_absent(objects, object);
	}
}

static void judge_live(struct objects *objects, struct object *object, const struct inspection *inspection,
                       const struct object *holder)
{
	bool too_small = object->has_block && object->block.size &&
	                 !fits_block(objects, object->type, object->address, &object->block);
	/* A lone NULL is the next link's fault. */
	bool intact = object->defects.count == 0 ||
	              (object->defects.count == 1 && object->defects.items[0].is_null && !too_small);

	if ((object->defects.count || too_small || object->type->is_vague) &&
	    judge_other_type(objects, object, !object->defects.count && !too_small))
		return;
	if (!intact)
		judge_defective(objects, object, holder);
	else if (inspection->unread)
		conclude(object, OBJECT_UNREADABLE, CONFIRMED, "only partly in the core");
	else if (!object->has_block || object->block.state != BLOCK_IN_USE)
		conclude(object, OBJECT_SOUND, LIKELY, "sound; not known to be in use");
	else
		conclude(object, OBJECT_SOUND, CONFIRMED, object->defects.count ? "in use" : "sound, in use");
}

static void judge_mapped(struct objects *objects, struct object *object, const struct object *holder)
{
	bool is_handle = object->type && !object->type->is_plain;
	struct inspection inspection =
		is_handle ? inspect(objects, object->type, object->address) : (struct inspection){0};

	object->defects = inspection.defects;
	object->passed = inspection.passed;
	object->has_block = heap_block_at(objects->heap, object->address, &object->block);
	if (object->has_block && object->block.state == BLOCK_FREE)
		judge_free(objects, object, &inspection, holder);
	/* Behind a damaged header the block's extent is a guess, so an intact object far into it is not a victim. */
	else if (is_handle && object->has_block && object->block.header_damaged &&
	         (object->defects.count || object->address - object->block.start <= object->type->lead))
		conclude(object, OBJECT_DAMAGED, CONFIRMED, "overwritten, its heap header too");
	else if (inspection.layout)
		judge_live(objects, object, &inspection, holder);
	else
		conclude(object, OBJECT_UNCHECKED, CONFIRMED, place_describe(objects, object->address));
}

static void judge(struct objects *objects, struct object *object, const struct object *holder)
{
	enum memory_status status = memory_probe(objects->dump, object->address);
	const struct segment *segment = dump_segment_at(objects->dump, object->address);
	bool read_only = segment ? !segment->writable : status == MEMORY_FROM_FILE;

	if (object->address && object->type && object->type->judge && object->type->judge(objects, object))
		return;
	if (object->address == 0)
		conclude(object, OBJECT_NULL, CONFIRMED, "NULL");
	else if (status == MEMORY_UNMAPPED)
		judge_unmapped(objects, object, holder);
	else if (read_only && object->type && !object->type->is_plain && sibling_agrees(objects, object, holder))
		conclude(object, OBJECT_FREED, LIKELY, "freed, and the address mapped again");
	else if (read_only && object->type && !object->type->is_plain)
		judge_absent(objects, object);
	else if (!memory_ok(status))
		conclude(object, OBJECT_UNREADABLE, CONFIRMED, place_describe(objects, object->address));
	else
		judge_mapped(objects, object, holder);
}

const struct object *object_examine(struct objects *objects, const struct object_type *type, uint64_t address,
                                    const struct object *holder)
{
	struct examined *first = map_get(&objects->examined, address);

	for (struct examined *earlier = first; earlier; earlier = earlier->next)
		if (earlier->object.type == type && earlier->holder == holder)
			return &earlier->object;

	struct examined *examined = ARENA_NEW(objects->arena, struct examined);

	*examined = (struct examined){.object = {.type = type, .address = address}, .holder = holder, .next = first};
	judge(objects, &examined->object, holder);
	map_put(objects->arena, &objects->examined, address, examined);
	return &examined->object;
}

const char *object_state_word(const struct object *object)
{
	static const char *const words[] = {
		[OBJECT_UNCHECKED] = "unchecked", [OBJECT_UNREADABLE] = "not-dumped", [OBJECT_SOUND] = "sound",
		[OBJECT_FREED] = "freed",         [OBJECT_DAMAGED] = "damaged",       [OBJECT_NULL] = "null",
		[OBJECT_WILD] = "wild",           [OBJECT_WRONG_TYPE] = "wrong-type", [OBJECT_FOREIGN] = "foreign",
	};

	if (object && object->is_unseen)
		return words[OBJECT_UNREADABLE];
	return words[object ? object->state : OBJECT_UNCHECKED];
}
