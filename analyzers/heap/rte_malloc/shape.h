/*
 * DPDK's heap is a doubly linked chain of elements, each a header and then its data. The header says whether the
 * element is free. The list heads are in EAL's shared configuration, which cores seldom hold, so only the chain is
 * used.
 */
#ifndef ANALYZERS_HEAP_RTE_MALLOC_SHAPE_H
#define ANALYZERS_HEAP_RTE_MALLOC_SHAPE_H

#include "symbols/layouts/layouts.h"

#define ELEMENT_ALIGNMENT UINT64_C(64)
#define ELEMENT_MAX_HEADER UINT64_C(256)

enum element_state {
	ELEMENT_FREE,
	ELEMENT_BUSY,
};

/* Offsets into struct malloc_elem. */
struct element_shape {
	uint64_t header_size;
	uint64_t heap;
	uint64_t prev;
	uint64_t next;
	uint64_t size;
	uint64_t state;
	uint64_t pad;
};

struct element {
	uint64_t start;
	uint64_t end;
	uint64_t heap;
	uint64_t prev;
	uint64_t next;
	uint32_t state;
	uint32_t pad; /* slack before the data, too small to be an element of its own */
};

/* From DWARF, a pack or the chain itself, whichever first fits the chain that starts at `first`. */
bool shape_find(struct modules *modules, struct layouts *layouts, uint64_t first, struct element_shape *out);
/* Checks nothing. */
void element_decode(const struct element_shape *shape, uint64_t address, const uint8_t *header, struct element *out);
bool element_read(const struct dump *dump, const struct element_shape *shape, uint64_t address, struct element *out);
/* Whether its members are possible, taken alone. */
bool element_is_plausible(const struct element_shape *shape, const struct element *element);

#endif
