/* Where an allocator without symbols keeps its roots: in thread-local storage, and in the data of its module. */
#ifndef ANALYZERS_HEAP_STATICS_H
#define ANALYZERS_HEAP_STATICS_H

#include "symbols/modules.h"

typedef bool word_matcher(void *context, uint64_t address, uint64_t value);

/* The address of the first word in [start, end) that is not zero and matches, or 0. It stops at missing memory. */
uint64_t statics_search(const struct dump *dump, uint64_t start, uint64_t end, word_matcher *matches, void *context);
/* Searches the static TLS of the first few threads, and gives the match's distance below the thread pointer, or 0. */
uint64_t statics_search_tls(const struct dump *dump, word_matcher *matches, void *context);
/* Where a module's writable data starts. It ends where the module does. */
uint64_t statics_data_start(const struct dump *dump, const struct module *module);

#endif
