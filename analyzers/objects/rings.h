/* The rings of libmlx5's queues, which are ordinary memory and so are in the core. */
#ifndef ANALYZERS_OBJECTS_RINGS_H
#define ANALYZERS_OBJECTS_RINGS_H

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

/* False for an object with no ring, of another provider, or whose layout the core does not confirm. */
bool ring_of(struct objects *objects, const struct live_object *queue, uint64_t *start, uint64_t *length);
/* Those among the last few hundred CQEs that the adapter has not written over. */
struct error_cqes ring_errors(struct objects *objects, const struct live_object *cq);

#endif
