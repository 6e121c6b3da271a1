/*
 * Where the members of a struct lie. Members go by name, and every layout knows where it came from. Layouts are made on
 * first use and live in the dump's arena.
 */
#ifndef SYMBOLS_LAYOUTS_LAYOUTS_H
#define SYMBOLS_LAYOUTS_LAYOUTS_H

#include "symbols/modules.h"

enum layout_source {
	LAYOUT_DWARF,   /* of the very build that ran */
	LAYOUT_HEADERS, /* the public ABI */
	LAYOUT_PACK,    /* measured on some build; a candidate until the core confirms it */
	LAYOUT_CODE,    /* only the members whose offsets the process itself shows */
};

enum member_kind {
	MEMBER_NUMBER,
	MEMBER_ENUM,
	MEMBER_POINTER,
	MEMBER_FUNCTION, /* a pointer to one */
	MEMBER_STRUCT,   /* or union, held in place */
	MEMBER_TEXT,     /* an array of char */
};

/* Members of anonymous structs and unions, and of C++ base classes, appear as members of the outer struct. */
struct member {
	const char *name;
	uint64_t offset;
	uint64_t size;  /* of one element */
	uint64_t count; /* of elements: 1 unless it is an array; 0 for a flexible array */
	enum member_kind kind;
	const char *type;     /* the struct, union or enum that it is or points to, without the keyword; or NULL */
	uint8_t indirections; /* 1 for `struct x *`, 2 for `struct x **` */
	uint8_t bit_offset;   /* of a bit field, from `offset` */
	uint8_t bit_size;     /* 0 unless it is a bit field */
	const struct layout *nested;       /* for MEMBER_STRUCT; NULL where a pack leaves it out */
	const struct dwarf_type *pointee;  /* private: see layout_pointee() */
	const struct dwarf_type *declared; /* private; NULL unless it was read from DWARF */
	bool is_signed;                    /* packs do not record it */
};

#define ANONYMOUS_TYPE "(anonymous)"

struct layout {
	const char *name; /* never NULL */
	uint64_t size;
	enum layout_source source;
	const char *origin; /* the module or pack, in words for the report */
	const struct member *members;
	size_t member_count;
};

struct layout_candidates {
	LIST_MEMBERS(const struct layout *);
};

/* `pack_paths` are the user's files or folders, tried before the shipped ones. NULL if one of them is unusable. */
struct layouts *layouts_create(struct modules *modules, const struct strings *pack_paths, struct error *error);

/* A public struct of libibverbs, librdmacm or libibumad, or glibc's pthread types. It needs no confirming. */
const struct layout *layout_public(struct layouts *layouts, const char *type);
/* From the DWARF of one module; NULL when that has none or does not define the type. The first call indexes it. */
const struct layout *layout_from_dwarf(struct layouts *layouts, struct module *module, const char *type);
/* Of several types with one name, the one with this member: "id" tells DPDK's mlx5_devx_obj from rdma-core's. */
const struct layout *layout_from_dwarf_with(struct layouts *layouts, struct module *module, const char *type,
                                            const char *member);
/* The struct or class that a DWARF type is or points to, behind typedefs; NULL for any other type. */
const struct layout *layout_of_die(struct layouts *layouts, const Dwarf_Die *type, unsigned int *indirections);
/* The struct behind all of a pointer member's indirections: from the member's own DWARF, or else a public one. */
const struct layout *layout_pointee(struct layouts *layouts, const struct member *member);
/* Every distinct layout of a private type in the packs of a project, "dpdk" or "rdma-core". The caller must confirm. */
struct layout_candidates layout_candidates(struct layouts *layouts, const char *project, const char *type);

/* Finds a member by a path such as "ops.poll_cq" or "queues[3]"; `out->offset` counts from the outer struct. Accepts a
 * NULL layout. */
bool layout_member(const struct layout *layout, const char *path, struct member *out);
/*
 * The innermost member that covers `offset`; `out->name` is its path, such as "wr.ud.ah" or "queues[3]". In a union, a
 * pointer that starts there is preferred. False for padding.
 */
bool layout_member_at(struct arena *arena, const struct layout *layout, uint64_t offset, struct member *out);
/* Whether the member lies inside a struct of this size. That holds for every member of every layout. */
bool member_fits(const struct member *member, uint64_t struct_size);
/* Reads a scalar member of the object at `address`. False if there is no such member or its memory is missing. */
bool layout_read(const struct dump *dump, const struct layout *layout, uint64_t address, const char *path,
                 uint64_t *value);

/*
 * A type on its own is a member with no name and no offset. This one is a DWARF type's; false for void, functions and
 * what cannot be understood.
 */
bool member_of_die(struct layouts *layouts, const Dwarf_Die *type, struct member *out);
/* The type that a pointer member leads to in one step, by its DWARF. False without that, and for void. */
bool member_target(const struct member *member, struct member *out);
/* The DWARF type under all of a member's typedefs, arrays and pointers. */
bool member_base_die(const struct member *member, Dwarf_Die *out);
/* The length of one dimension of an array, the outermost being 0; or 0 if DWARF shows no such dimension. */
uint64_t member_dimension(const struct member *member, unsigned int dimension);

struct enumerator {
	const char *name;
	int64_t value;
};

struct enumerators {
	LIST_MEMBERS(struct enumerator);
};

/* Of an enum member: from its DWARF, or else from the public enum of that name. */
struct enumerators member_enumerators(struct layouts *layouts, const struct member *member);
struct strings layout_public_names(struct layouts *layouts);
/* A public enum's name for a value, or NULL. */
const char *layout_enumerator(struct layouts *layouts, const char *type, int64_t value);

#endif
