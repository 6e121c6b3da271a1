/* Device contexts: recognising one, live or closed, finding them all, and reading their tables of provider functions.
 */
#ifndef ANALYZERS_OBJECTS_CONTEXTS_H
#define ANALYZERS_OBJECTS_CONTEXTS_H

#include "analyzers/objects/objects.h"

/* Whether libibverbs is in the process, as a library or linked in. */
bool verbs_are_present(struct objects *objects);
bool verbs_are_linked_in(struct objects *objects);
/* Linked in and stripped. */
bool verbs_are_nameless(struct objects *objects);

/* The marks that libibverbs leaves in a context. A closed one keeps them until its memory is reused. */
bool context_has_signature(struct objects *objects, uint64_t address);
/* Whether the address is where a context lies in a block that malloc mapped for it alone. */
bool context_had_own_mapping(struct objects *objects, uint64_t address);
/* The same, with nothing mapped there now. */
bool context_was_unmapped(struct objects *objects, uint64_t address);
/* The same, with an unused part of another mapping there now. */
bool context_was_mapped_over(struct objects *objects, uint64_t address);
/* Whether the object at `holder` has a PD, and that PD's context. */
bool context_of_pd(struct objects *objects, const struct layout *layout, uint64_t holder, uint64_t *context);
/* Whether the `context` member of the object at `holder` may be intact, though there is no signature at `address`. */
bool context_may_have_been_at(struct objects *objects, uint64_t address, const struct layout *layout, uint64_t holder);

/* Adds a context that lies at the start of a block in use to the known ones. */
void context_seek_in_block(struct objects *objects, const struct block *block);
/* The contexts that have been met so far, or else those that a bounded search finds. Closed ones may be among them. */
const struct addresses *contexts_known(struct objects *objects);
/* The distance of a member of verbs_context from the ibv_context inside it. */
bool context_member_offset(struct objects *objects, const char *member, int64_t *offset);
/* The member of verbs_context at this distance from the ibv_context, as "context.ops.poll_cq" or "priv". */
bool context_member_at(struct objects *objects, int64_t offset, struct member *out);
/* The one slot of a known context that holds `function`, as a member of verbs_context; or NULL. */
const char *context_slot_of(struct objects *objects, uint64_t function);
/* The slot at this offset of the context's private table, by the packs that its public slots confirm; or NULL. */
const char *context_private_slot(struct objects *objects, uint64_t context, uint64_t offset);
/* Whether the code is rdma-core's in a program that has it linked in. */
bool code_is_linked_in_verbs(struct objects *objects, uint64_t pc);
/* "mlx5"; NULL when it cannot be told. */
const char *context_provider(struct objects *objects, uint64_t context);

/* Whether the text is among the constants of the module's file. Accepts NULL. */
bool module_mentions(struct module *module, const char *text);
/* Whether the module is one of the RDMA libraries or a provider. Accepts NULL. */
bool module_is_rdma(const struct module *module);

#endif
