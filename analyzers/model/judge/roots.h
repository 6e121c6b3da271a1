/* What can be said of a library's root, live or gone. Every `type` here must be one: see `struct root`. */
#ifndef ANALYZERS_MODEL_JUDGE_ROOTS_H
#define ANALYZERS_MODEL_JUDGE_ROOTS_H

#include "analyzers/model/type.h"

/* The distance from the root of a member of the struct around it. */
bool root_member_offset(struct process *process, const struct type *type, const char *member, int64_t *offset);
/* The member of that struct which starts at this distance from the root: "context.ops.poll_cq", "priv". */
bool root_member_at(struct process *process, const struct type *type, int64_t offset, struct member *out);
bool root_read(struct process *process, const struct type *type, uint64_t address, const char *member, uint64_t *value);
/* Whether the struct around the root, by its own account of its size, starts below `limit`. */
bool root_starts_before(struct process *process, const struct type *type, uint64_t address, uint64_t limit);
/* Whether that account is still there. It lies just before the root, where no write through a handle begins. */
bool root_keeps_its_size(struct process *process, const struct type *type, uint64_t address);
/* Whether the allocator has the root's private table as free. Only closing the root frees it. */
bool root_table_is_free(struct process *process, const struct type *type, uint64_t address);
/* Whether the address is past the block's start by just what a library puts before an object of `object_type`. */
bool lies_at_usual_lead(struct process *process, const struct type *object_type, uint64_t address,
                        const struct block *block);

/* Whether the address is where a root lies in a block that malloc mapped for it alone. */
bool root_had_own_mapping(struct process *process, const struct type *type, uint64_t address);
/* The same, with nothing mapped there now. */
bool root_was_unmapped(struct process *process, const struct type *type, uint64_t address);
/* The same, with an unused part of another mapping there now. */
bool root_was_mapped_over(struct process *process, const struct type *type, uint64_t address);
/* Whether the address is where this root would put an object of `object_type` in a mapping of its own. */
bool root_maps_object_at(struct process *process, const struct type *type, uint64_t root,
                         const struct type *object_type, uint64_t address);
/* The same for any root of the process. */
bool some_root_maps_object_at(struct process *process, const struct type *object_type, uint64_t address);
/* mmap() packs what it gives out, so a mapping that is gone leaves a hole just below another. */
bool is_among_mappings(const struct dump *dump, uint64_t address);
/* The root that the voucher of the object at `holder` points to. False if it has no voucher. */
bool root_of_voucher(struct process *process, const struct type *type, const struct type *holder_type, uint64_t holder,
                     uint64_t *root);
/* Whether the holder's pointer to its root may be intact, though there is no signature at `address`. */
bool root_may_have_been_at(struct process *process, const struct type *type, uint64_t address,
                           const struct type *holder_type, uint64_t holder);

#endif
