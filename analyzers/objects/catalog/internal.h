/* What the files of this folder share. */
#ifndef ANALYZERS_OBJECTS_CATALOG_INTERNAL_H
#define ANALYZERS_OBJECTS_CATALOG_INTERNAL_H

#include "analyzers/objects/catalog/catalog.h"

#define WORD ((uint64_t)sizeof(uint64_t))

/* A pointer to a context near the start of a block that is not free. */
struct prospect {
	uint64_t address;
	struct entry *context;
	uint64_t block_start;
	uint64_t block_size;
	bool in_use;
};

/* What is known about one context's objects. */
struct ledger {
	const char *provider; /* "mlx5", or NULL */
	struct map handles;   /* the kernel's, of its live objects */
	uint64_t highest_handle;
	struct map descriptors; /* of its completion channels */
	uint64_t pd_size;
	bool has_devx;
	struct map layouts; /* of the provider's structs, by type and size of block */
};

struct survey {
	struct objects *objects;
	struct arena *arena;
	const struct dump *dump;
	const struct catalog_request *request;
	struct catalog *catalog;
	struct map by_address;
	struct map ledgers;
	struct entries contexts;
	size_t followed; /* entries whose references have been followed */
	LIST(struct prospect) prospects;
	size_t pointers_seen;
};

/* catalog.c */
bool entry_is(const struct entry *entry, const char *type);
/* Any type for NULL. */
struct entry *entry_at(const struct survey *survey, const char *type, uint64_t address);
struct entry *entry_add(struct survey *survey, const char *type, uint64_t address, enum entry_state state,
                        enum confidence grade);
/* For an object whose type is known from what points to it. NULL if there is no such object. */
struct entry *entry_refer(struct survey *survey, const char *type, uint64_t address, const struct entry *holder);
struct entry *entry_from_object(struct survey *survey, const struct object *object);
/* Whether there is no defect but a pointer to a context that is known to be closed. */
bool only_context_is_gone(const struct survey *survey, const struct defects *defects);
bool entry_read(const struct survey *survey, const struct entry *entry, const char *member, uint64_t *value);
/* Adds what the newest entries point to. */
void entries_follow(struct survey *survey);
struct ledger *ledger_of(struct survey *survey, const struct entry *context);

/* scan.c */
/* Whether the sizes of the segments alone rule out a brief scan. */
bool scan_is_long(const struct dump *dump);
/* False if it stopped at a bound. */
bool scan_memory(struct survey *survey);

/* recognise.c */
void recognise_context(struct survey *survey, uint64_t address);
void recognise_closed_contexts(struct survey *survey);
void recognise_pointer(struct survey *survey, uint64_t address, struct entry *context);
void recognise_distinct_types(struct survey *survey);
struct entry *prospect_accept(struct survey *survey, const struct prospect *prospect, const char *type,
                              uint64_t address, enum confidence grade);
/* Whether the handle is one that the kernel could have given to one more object of the context. */
bool has_own_handle(struct survey *survey, const struct prospect *prospect, const char *type, uint64_t address);

/* vague.c */
void recognise_vague_types(struct survey *survey);

/* cm_ids.c */
void find_cm_ids(struct survey *survey);
void describe_cm_id(struct survey *survey, struct entry *id);

/* ethdev.c */
void find_dpdk_objects(struct survey *survey);

/* holds.c */
void find_objects_in_calls(struct survey *survey);
void find_holds(struct survey *survey);

/* facts.c */
void fact_number(struct survey *survey, struct facts *facts, const char *key, enum fact_kind kind, uint64_t number);
/* NULL is unknown. */
void fact_text(struct survey *survey, struct facts *facts, const char *key, const char *text);
struct facts *fact_group(struct survey *survey, struct facts *facts, const char *key, enum fact_kind kind);
/* A scalar member of the struct at `address`; unknown if it cannot be read. */
void fact_member(struct survey *survey, struct facts *facts, const char *key, enum fact_kind kind,
                 const struct layout *layout, uint64_t address, const char *member);
/* An enum member by its name, without what all the names begin with. */
void fact_enumerator(struct survey *survey, struct entry *entry, const char *key, const char *member,
                     const char *enumeration, const char *prefix);
/* The IPv4 or IPv6 address, or the GID, at `address`; NULL if it cannot be read. */
const char *network_address(struct survey *survey, int family, uint64_t address);
/* libmlx5's struct around the entry; NULL for another provider, or when the core confirms no layout. */
const struct layout *entry_provider_layout(struct survey *survey, const struct entry *entry);
void describe_entry(struct survey *survey, struct entry *entry);

/* queues.c */
void describe_work_queues(struct survey *survey, struct entry *qp);
void describe_shared_queue(struct survey *survey, struct entry *srq);
void describe_completion_queue(struct survey *survey, struct entry *cq);

#endif
