/*
 * One provider of libibverbs, as data. Everything that is particular to a provider stands behind this table, and each
 * member but the name may be left out. analyzers/libraries/providers/providers.h has the rows.
 */
#ifndef ANALYZERS_LIBRARIES_VERBS_PROVIDER_H
#define ANALYZERS_LIBRARIES_VERBS_PROVIDER_H

#include "analyzers/libraries/verbs/verbs.h"
#include "analyzers/model/private_layouts.h"
#include "analyzers/model/store/store.h"

/* The provider's own struct around a public handle. A table of these ends with a row that has no handle. */
struct provider_struct {
	const struct type *handle;
	struct private_type type;
	void (*check)(struct inspection *inspection);
};

enum queue_kind {
	QUEUE_SEND,
	QUEUE_RECEIVE,
	QUEUE_SHARED_RECEIVE,
	QUEUE_COMPLETION,
};

enum ring_state {
	RING_NOT_DECODED,
	RING_NONE,   /* the queue has no slots */
	RING_ABSENT, /* from the core */
	RING_PRESENT,
};

/* A work request that has not completed. */
struct work_request {
	bool has_id;
	uint64_t id;
	const char *opcode; /* of a send; NULL when unknown */
};

/* Whether a CQ's next completion will raise an event. */
enum arming {
	ARMING_UNKNOWN,
	ARMING_UNTOUCHED, /* it was never armed, or only before its first completion was polled */
	ARMING_USED_UP,   /* it has raised its event, and was not armed again */
	ARMING_SOLICITED,
	ARMING_ARMED,
};

/* How far a queue has got. Indexes count from its creation. */
struct queue_state {
	enum ring_state ring;
	enum arming arming;
	uint64_t slots;            /* 0 when nothing below is known */
	uint64_t capacity;         /* how many requests may be outstanding; 0 when unknown */
	bool is_driven_by_program; /* it bypasses the provider, so the indexes are the adapter's, and may have wrapped
	                            */
	bool has_producer;
	bool has_consumer;
	bool has_outstanding;
	uint64_t producer;
	uint64_t consumer;
	uint64_t outstanding;      /* requests that have not completed, or completions that have not been polled */
	bool last_was_unsignalled; /* no send is outstanding, and the last one did not ask for a completion */
	uint32_t queue_number;     /* where only the ring shows it; else 0 */
	bool has_requests;
	LIST(struct work_request) requests; /* the newest few, newest first */
};

/* An entry of a completion queue's ring. */
struct cqe {
	uint64_t address;
	uint32_t qp_number;
	bool is_send;
	bool side_is_unknown;
	const struct status *status; /* NULL for success */
	/* What it is, if it is no completion that the program gets: "resize". It then has no status and no side. */
	const char *notice;
	bool hides_next; /* the entries that follow it are in another format */
	uint8_t syndrome;
	uint8_t vendor_syndrome;
};

/* The ring of a queue that has been destroyed. */
struct former_ring {
	const struct object *queue;
	uint64_t start;
	uint64_t length;
};

struct provider {
	/* Its name, "mlx5"; its modules and function names; and the types and calls that only it has. */
	struct library library;
	const char *const *devices; /* what the kernel calls its devices, without the number: "mlx5", "mlx5_bond" */
	const char *driver;         /* what it calls itself to libibverbs, where that is not its name */
	bool has_nameless_devices;  /* the kernel does not know them */
	const char *settings;       /* a pattern for the environment variables that it reads: "MLX5_*" */
	const struct provider_struct *structs;

	/* How it allocates, which tells the types that have no signature. */
	uint64_t largest_pd;  /* block */
	uint64_t smallest_ah; /* block */
	bool has_no_ahs;
	/* Those of its objects that may lie in an anonymous mapping, and in no block. The list ends with NULL. */
	const struct type *const *mapped_types;
	bool hides_handle_zero; /* it may give the kernel's first handle to something that is no object */
	/* Each takes the place of the general match, for a small block that starts with a pointer to its context. */
	enum match (*match_pd)(const struct candidate *candidate);
	enum match (*match_ah)(const struct candidate *candidate);

	bool rings_are_never_dumped; /* it maps them from the device */
	/* These are asked only about a usable entry of its own. */
	struct queue_state (*queue_state)(struct process *process, const struct entry *queue, enum queue_kind kind);
	/* False if the adapter has not written the entry with this index yet, or has written over it. */
	bool (*completion_at)(struct process *process, const struct entry *cq, uint64_t index, struct cqe *out);
	/* How many of a QP's outstanding sends ask for a completion. False if not all of them can be read. */
	bool (*count_signalled)(struct process *process, const struct entry *qp, uint64_t *count);
	uint64_t cqe_size; /* if programs poll its rings themselves. They test the last byte of an entry */
	/* Reads the error CQE that starts at an address, whatever ring that is in. False if the memory is none. */
	bool (*error_at)(struct process *process, uint64_t address, struct cqe *out);
	/* Where the ring of a QP, CQ or SRQ lies. */
	bool (*ring_of)(struct process *process, const struct entry *queue, uint64_t *start, uint64_t *length);
	/* Searches the heap for what is left of a destroyed queue whose ring covered the address. */
	bool (*former_ring_at)(struct process *process, uint64_t address, struct former_ring *out);
	/* Adds the address of an AH's peer. */
	void (*describe_ah)(struct process *process, const struct entry *ah, struct fields *out);

	/* For the rules' wording. */
	const char *unlocking_variable; /* which turns its locks off when it is 1: "MLX5_SINGLE_THREADED" */
	const char *sharing_complaint;  /* part of what it prints before it aborts on a queue that two threads share */
	const char *scatter_advice; /* how to keep it from copying small messages out of completions, in a sentence */
};

/* The rows, then NULL. */
extern const struct provider *const providers[];

#define EACH_PROVIDER(item) for (const struct provider *const *(item) = providers; *(item); (item)++)

/* Each returns NULL when it cannot be told, or has no row. */
const struct provider *provider_of_context(struct process *process, uint64_t context);
const struct provider *provider_of_entry(struct process *process, const struct entry *entry);
const struct provider *provider_of_device(struct process *process, uint64_t device);
/* "mlx5", from its row, or else from the name of the shared library that the context's functions are in; or NULL. */
const char *provider_name(struct process *process, uint64_t context);
/* Whether the context's provider has the type among its `mapped_types`. */
bool provider_maps_objects(struct process *process, uint64_t context, const struct type *type);
/* Whether a known release puts the handle so far into its struct. A context's lead is the same for all providers. */
bool provider_has_lead(struct process *process, const struct type *type, uint64_t lead);
/* The layout of the allocation that holds a live handle; NULL where the provider has no struct for it. */
const struct layout *provider_layout_behind(struct process *process, const struct object *handle);
/* The same for a live entry, cheap enough to ask of each. NULL also where the core confirms no layout. */
const struct layout *provider_layout_of_entry(struct process *process, const struct entry *entry);
/* Records a gap if the provider has a struct for the entry, but no layout fits it. For code that shows its members. */
void provider_admit_layout_gap(struct process *process, const struct entry *entry);
/* The provider's struct that a user names, such as "mlx5_qp"; or NULL. */
const struct private_type *provider_type_named(const char *name);
/* libibverbs' refine_path: where the public members explain nothing, checks the provider's. */
void provider_refine_path(struct process *process, const struct calls *calls, struct path *path);

#endif
