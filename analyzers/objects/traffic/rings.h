/* The rings of libmlx5's queues, which are ordinary memory and so are in the core. */
#ifndef ANALYZERS_OBJECTS_TRAFFIC_RINGS_H
#define ANALYZERS_OBJECTS_TRAFFIC_RINGS_H

#include "analyzers/objects/inventory.h"

/* An error CQE that has been polled. */
struct error_cqe {
	uint64_t address;
	uint64_t age; /* how many CQEs have been polled since */
	uint32_t qp_number;
	uint8_t syndrome;
	uint8_t vendor_syndrome;
	bool is_send;
};

struct error_cqes {
	LIST_MEMBERS(struct error_cqe); /* newest first */
};

/* Any CQE. One that is no error has only its address, its QP number and its side. */
struct cqe {
	bool is_error;
	struct error_cqe error;
};

struct cq_ring {
	uint64_t start;
	uint64_t stride;
	uint64_t mask;   /* one less than its number of entries */
	uint64_t polled; /* the index of the next entry to be polled */
	const struct layout *entry;
};

/* Where the mlx5_buf that is this member of a queue's allocation lies. */
bool ring_buffer(struct objects *objects, const struct layout *layout, uint64_t allocation, const char *member,
                 uint64_t *start, uint64_t *length);
/* `layout` is that of libmlx5's struct around the CQ, or NULL. */
bool cq_ring_of(struct objects *objects, const struct layout *layout, const struct live_object *cq,
                struct cq_ring *out);
/* False if the adapter has not written that entry yet, or has written over it. */
bool cq_ring_read(struct objects *objects, const struct cq_ring *ring, uint64_t index, struct cqe *out);

/* False for an object with no ring, of another provider, or whose layout the core does not confirm. */
bool ring_of(struct objects *objects, const struct live_object *queue, uint64_t *start, uint64_t *length);
/* Those among the last few hundred CQEs that the adapter has not written over. */
struct error_cqes ring_errors(struct objects *objects, const struct live_object *cq);

#endif
