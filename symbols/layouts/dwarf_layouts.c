#include "symbols/layouts/dwarf_layouts.h"

#include <dwarf.h>

#include "base/text.h"

#define MAX_TYPE_LINKS 64 /* typedefs, qualifiers, pointers and arrays around one type */
#define MAX_DIMENSIONS 16
#define MAX_NESTING 32
#define MAX_NAMESAKES 32
#define MAX_MEMBERS 16384
#define MAX_MEMBERS_PER_FILE ((size_t)256 * 1024)
#define MAX_SIZE (UINT64_C(1) << 48)
#define POINTER_SIZE 8

struct dwarf_type {
	struct dwarf_reader *reader;
	Dwarf_Die die;
};

/* A type with its typedefs, qualifiers, arrays and pointers taken off. */
struct peeled {
	Dwarf_Die die;
	int tag;          /* 0 for void */
	const char *name; /* its own, or else that of the nearest typedef */
	unsigned int indirections;
	bool is_array; /* held in place, that is, outside any pointer */
	uint64_t count;
};

struct members {
	uint64_t struct_size;
	LIST_MEMBERS(struct member);
};

/* Marks a struct that is being read, so that one that holds itself ends there, or one that cannot be read. */
static struct layout no_layout;

static const struct layout *read_struct(struct dwarf_reader *reader, Dwarf_Die *die, const char *name,
                                        unsigned int depth);

const struct dwarf_index *dwarf_reader_index(struct dwarf_reader *reader)
{
	if (!reader->index)
		reader->index = dwarf_index_build(reader->arena, reader->dwarf);
	return reader->index;
}

static bool number_of(Dwarf_Die *die, unsigned int name, uint64_t *value)
{
	Dwarf_Attribute attribute;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), value) == 0;
}

/* A bound that is absent or computed at run time gives 0. */
static uint64_t length_of(Dwarf_Die *range)
{
	uint64_t length = 0;

	if (!number_of(range, DW_AT_count, &length) && number_of(range, DW_AT_upper_bound, &length))
		length++;
	return length;
}

/* Several dimensions count as one. */
static bool multiply_by_dimensions(Dwarf_Die *array, uint64_t *count)
{
	Dwarf_Die range;
	unsigned int dimensions = 0;

	for (int end = dwarf_child(array, &range); !end; end = dwarf_siblingof(&range, &range)) {
		if (++dimensions > MAX_DIMENSIONS || __builtin_mul_overflow(*count, length_of(&range), count))
			return false;
	}
	return dimensions > 0;
}

static bool peel(const Dwarf_Die *type, struct peeled *out)
{
	*out = (struct peeled){.die = *type, .count = 1};
	for (unsigned int links = 0; links < MAX_TYPE_LINKS; links++) {
		int tag = dwarf_tag(&out->die);

		switch (tag) {
		case DW_TAG_invalid:
			return false;
		case DW_TAG_typedef:
			out->name = dwarf_diename(&out->die);
			break;
		case DW_TAG_const_type:
		case DW_TAG_volatile_type:
		case DW_TAG_restrict_type:
		case DW_TAG_atomic_type:
			break;
		case DW_TAG_pointer_type:
		case DW_TAG_reference_type:
		case DW_TAG_rvalue_reference_type:
			out->indirections++;
			out->name = NULL;
			break;
		case DW_TAG_array_type:
			out->name = NULL;
			out->is_array |= !out->indirections;
			if (!out->indirections && !multiply_by_dimensions(&out->die, &out->count))
				return false;
			break;
		default:
			/* -fdebug-types-section leaves a stub that refers to a type unit. */
			if (die_follow(&out->die, DW_AT_signature, &out->die))
				continue;
			out->tag = tag;
			if (dwarf_diename(&out->die))
				out->name = dwarf_diename(&out->die);
			return true;
		}
		if (!dwarf_hasattr(&out->die, DW_AT_type))
			return true;
		if (!die_follow(&out->die, DW_AT_type, &out->die))
			return false;
	}
	return false;
}

static const char *first_member_name(Dwarf_Die *die)
{
	Dwarf_Die child;
	int end = dwarf_child(die, &child);

	for (unsigned int i = 0; !end && i < MAX_MEMBERS; i++, end = dwarf_siblingof(&child, &child))
		if (dwarf_tag(&child) == DW_TAG_member && dwarf_diename(&child))
			return dwarf_diename(&child);
	return "";
}

/* Every unit has its own copy of a header's structs. This tells copies from namesakes without reading them. */
static bool look_alike(Dwarf_Die *a, Dwarf_Die *b)
{
	return dwarf_bytesize(a) == dwarf_bytesize(b) && text_equal(first_member_name(a), first_member_name(b));
}

/* Units are free to mean different structs by one name. When they do, picking one would be a guess. */
static bool find_definition(struct dwarf_reader *reader, Dwarf_Die *declaration, Dwarf_Die *out)
{
	const struct indexed_type *namesakes = dwarf_index_find(dwarf_reader_index(reader), dwarf_diename(declaration));
	const struct indexed_type *self = namesakes;
	bool found = false;

	while (self && self->die.addr != declaration->addr)
		self = self->next;
	for (const struct indexed_type *type = self ? namesakes : NULL; type; type = type->next) {
		Dwarf_Die die = type->die;

		if (type->is_declaration || type->scope != self->scope || !die_is_struct(&die))
			continue;
		if (!found)
			*out = die;
		else if (!look_alike(&die, out))
			return false;
		found = true;
	}
	return found;
}

/* DWARF 2 and 3 give an expression. That of a virtual base is more than an addition, and is not followed. */
static bool read_offset(Dwarf_Die *die, uint64_t *offset)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t count;

	*offset = 0;
	if (!dwarf_attr(die, DW_AT_data_member_location, &attribute))
		return true;
	if (dwarf_formudata(&attribute, offset) != 0) {
		if (dwarf_getlocation(&attribute, &operations, &count) != 0 || count != 1 ||
		    operations->atom != DW_OP_plus_uconst)
			return false;
		*offset = operations->number;
	}
	return *offset < MAX_SIZE;
}

/* Narrows a member to the bytes that hold its bits, so that all compilers and DWARF versions give one answer. */
static bool read_bit_field(Dwarf_Die *die, struct member *member)
{
	uint64_t width;
	uint64_t start = 0;
	uint64_t from_top;

	if (!number_of(die, DW_AT_bit_size, &width))
		return true;
	if (!number_of(die, DW_AT_data_bit_offset, &start) && number_of(die, DW_AT_bit_offset, &from_top)) {
		uint64_t unit = member->size;

		number_of(die, DW_AT_byte_size, &unit);
		start = unit * 8 - from_top - width;
	}
	start += member->offset * 8;
	if (!width || width > 64 || start / 8 >= MAX_SIZE)
		return false;
	member->offset = start / 8;
	member->bit_offset = (uint8_t)(start % 8);
	member->bit_size = (uint8_t)width;
	member->size = (start % 8 + width + 7) / 8;
	return true;
}

static bool read_member_type(struct dwarf_reader *reader, Dwarf_Die *type, unsigned int depth, struct member *member)
{
	struct peeled peeled;

	if (!peel(type, &peeled))
		return false;

	bool is_struct = peeled.tag && die_is_struct(&peeled.die);
	bool is_enum = peeled.tag == DW_TAG_enumeration_type;

	struct dwarf_type *declared = ARENA_NEW(reader->arena, struct dwarf_type);

	*declared = (struct dwarf_type){.reader = reader, .die = *type};
	member->declared = declared;
	member->count = peeled.count;
	member->type = is_struct || is_enum ? peeled.name : NULL;
	member->indirections = (uint8_t)peeled.indirections;
	if (peeled.indirections) {
		bool is_function = peeled.tag == DW_TAG_subroutine_type && peeled.indirections == 1;

		member->kind = is_function ? MEMBER_FUNCTION : MEMBER_POINTER;
		member->size = POINTER_SIZE;
		member->pointee = is_struct ? declared : NULL;
	} else if (is_struct) {
		member->kind = MEMBER_STRUCT;
		member->nested = read_struct(reader, &peeled.die, peeled.name, depth + 1);
		member->size = member->nested ? member->nested->size : 0;
	} else {
		bool is_text = peeled.is_array && peeled.tag == DW_TAG_base_type && text_equal(peeled.name, "char");
		uint64_t encoding = 0;

		number_of(&peeled.die, DW_AT_encoding, &encoding);
		member->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
		member->kind = is_enum ? MEMBER_ENUM : is_text ? MEMBER_TEXT : MEMBER_NUMBER;
		if (!number_of(&peeled.die, DW_AT_byte_size, &member->size))
			return false;
	}
	return member->size < MAX_SIZE && member->count < MAX_SIZE;
}

static void add_member(struct dwarf_reader *reader, struct members *members, struct member member)
{
	if (member_fits(&member, members->struct_size) && members->count < MAX_MEMBERS &&
	    reader->members_made++ < MAX_MEMBERS_PER_FILE)
		LIST_PUSH(reader->arena, members, member);
}

static void read_member(struct dwarf_reader *reader, Dwarf_Die *die, unsigned int depth, struct members *members)
{
	struct member member = {.name = dwarf_diename(die)};
	Dwarf_Die type;

	if (!read_offset(die, &member.offset) || !die_follow(die, DW_AT_type, &type) ||
	    !read_member_type(reader, &type, depth, &member) || !read_bit_field(die, &member))
		return;
	if (member.name) {
		add_member(reader, members, member);
		return;
	}
	for (size_t i = 0; member.nested && i < member.nested->member_count && members->count < MAX_MEMBERS; i++) {
		struct member inner = member.nested->members[i];

		inner.offset += member.offset;
		add_member(reader, members, inner);
	}
}

static const struct layout *read_definition(struct dwarf_reader *reader, Dwarf_Die *die, const char *name,
                                            unsigned int depth)
{
	struct members members = {0};
	Dwarf_Die child;

	if (!number_of(die, DW_AT_byte_size, &members.struct_size) || members.struct_size >= MAX_SIZE)
		return NULL;
	for (int end = dwarf_child(die, &child); !end; end = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);

		if (reader->members_made >= MAX_MEMBERS_PER_FILE)
			return NULL;
		/* A static member of a class is a declaration. */
		if ((tag == DW_TAG_member || tag == DW_TAG_inheritance) && !dwarf_hasattr(&child, DW_AT_declaration))
			read_member(reader, &child, depth, &members);
	}

	struct layout *layout = ARENA_NEW(reader->arena, struct layout);

	*layout = (struct layout){
		.name = name ? name : ANONYMOUS_TYPE,
		.size = members.struct_size,
		.source = LAYOUT_DWARF,
		.origin = reader->origin,
		.members = members.items,
		.member_count = members.count,
	};
	return layout;
}

static const struct layout *read_struct(struct dwarf_reader *reader, Dwarf_Die *die, const char *name,
                                        unsigned int depth)
{
	uint64_t key = (uintptr_t)die->addr;
	const struct layout *layout = map_get(&reader->layouts, key);
	Dwarf_Die definition;

	if (layout || depth > MAX_NESTING)
		return layout == &no_layout ? NULL : layout;
	map_put(reader->arena, &reader->layouts, key, &no_layout);
	if (!dwarf_hasattr(die, DW_AT_declaration))
		layout = read_definition(reader, die, name, depth);
	else if (find_definition(reader, die, &definition))
		layout = read_struct(reader, &definition, name, depth);
	if (layout)
		map_put(reader->arena, &reader->layouts, key, (void *)layout);
	return layout;
}

const struct layout *dwarf_layout_of(struct dwarf_reader *reader, const Dwarf_Die *type, unsigned int *indirections)
{
	struct peeled peeled;

	if (!peel(type, &peeled) || peeled.is_array || !die_is_struct(&peeled.die))
		return NULL;

	const struct layout *layout = read_struct(reader, &peeled.die, peeled.name, 0);

	if (layout && indirections)
		*indirections = peeled.indirections;
	return layout;
}

const struct layout *dwarf_layout_of_pointee(const struct dwarf_type *pointee)
{
	struct peeled peeled;

	return peel(&pointee->die, &peeled) ? read_struct(pointee->reader, &peeled.die, peeled.name, 0) : NULL;
}

bool dwarf_member_of(struct dwarf_reader *reader, const Dwarf_Die *type, struct member *out)
{
	Dwarf_Die die = *type;

	*out = (struct member){0};
	return read_member_type(reader, &die, 0, out);
}

bool member_base_die(const struct member *member, Dwarf_Die *out)
{
	struct peeled peeled;

	if (!member->declared || !peel(&member->declared->die, &peeled) || !peeled.tag)
		return false;
	*out = peeled.die;
	return true;
}

bool member_target(const struct member *member, struct member *out)
{
	Dwarf_Die die;

	if (!member->declared || member->kind != MEMBER_POINTER)
		return false;
	die = member->declared->die;
	for (unsigned int links = 0; links < MAX_TYPE_LINKS; links++) {
		int tag = dwarf_tag(&die);

		if (!die_follow(&die, DW_AT_type, &die))
			return false;
		if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type)
			return dwarf_member_of(member->declared->reader, &die, out);
	}
	return false;
}

uint64_t member_dimension(const struct member *member, unsigned int dimension)
{
	Dwarf_Die die;
	Dwarf_Die range;

	if (!member->declared)
		return 0;
	die = member->declared->die;
	for (unsigned int links = 0; links < MAX_TYPE_LINKS; links++) {
		if (dwarf_peel_type(&die, &die) || dwarf_tag(&die) != DW_TAG_array_type)
			return 0;
		for (int end = dwarf_child(&die, &range); !end; end = dwarf_siblingof(&range, &range))
			if (dimension-- == 0)
				return length_of(&range);
		if (!die_follow(&die, DW_AT_type, &die))
			return 0;
	}
	return 0;
}

static bool was_tried(Dwarf_Die *die, Dwarf_Die *tried, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (look_alike(die, &tried[i]))
			return true;
	return false;
}

const struct layout *dwarf_layout_named(struct dwarf_reader *reader, const char *type, const char *member)
{
	const struct indexed_type *entry = dwarf_index_find(dwarf_reader_index(reader), type);
	Dwarf_Die tried[MAX_NAMESAKES];
	struct member found;

	for (size_t count = 0; entry && count < MAX_NAMESAKES; entry = entry->next) {
		struct peeled peeled;

		if (entry->is_declaration || !peel(&entry->die, &peeled) || was_tried(&peeled.die, tried, count))
			continue;
		tried[count++] = peeled.die;

		const struct layout *layout = dwarf_layout_of(reader, &entry->die, NULL);

		if (layout && (!member || layout_member(layout, member, &found)))
			return layout;
	}
	return NULL;
}
