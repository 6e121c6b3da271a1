/* The evidence that one heap block ran over into the next, which several rules cite. */
#ifndef ANALYZERS_RULES_OVERFLOW_H
#define ANALYZERS_RULES_OVERFLOW_H

#include "analyzers/rules/writing.h"

/* Whether the object starts a heap block whose header is damaged. Accepts NULL. */
bool object_starts_overrun_block(const struct object *object);
/*
 * The block whose header was overrun, if the same write left the bad pointer behind the fault: in that block, or in the
 * end of the one below.
 */
bool overrun_block_behind_fault(struct process *process, struct block *out);
/*
 * Names the block before one whose header is damaged, quotes what it holds, and advises on it. Returns false if that
 * block cannot be found, or if the write did not come from there.
 */
bool overflow_describe(struct process *process, struct finding *finding, const struct block *victim);
/* The text that covers `address`, looking back no further than `floor`, cut to a readable length; or NULL. */
const struct phrase *text_around(struct process *process, uint64_t address, uint64_t floor);

#endif
