/* Where an address lies, and what a value looks like, in words for a report. Strings live in the dump's arena. */
#ifndef ANALYZERS_OBJECTS_PLACES_H
#define ANALYZERS_OBJECTS_PLACES_H

#include "analyzers/objects/objects.h"

/* "on the stack of thread 12", "inside Media::Media()+1120", "unmapped", ... */
const char *place_describe(struct objects *objects, uint64_t address);
/* "the tcache of thread 12", "glibc's unsorted bin" */
const char *place_of_free_block(struct objects *objects, const struct block *block);
/* The thread whose stack holds the address, or NULL. */
const struct thread *place_stack_owner(const struct dump *dump, uint64_t address);
/* The value's bytes if they are text, as a string that ran over a pointer leaves them; or NULL. */
const char *value_as_text(struct arena *arena, uint64_t value);

#endif
