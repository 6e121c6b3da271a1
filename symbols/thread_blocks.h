/* glibc's struct pthread, as glibc describes it to debuggers, and what the notes of a core leave out about threads. */
#ifndef SYMBOLS_THREAD_BLOCKS_H
#define SYMBOLS_THREAD_BLOCKS_H

#include "symbols/modules.h"

/* Where a thread's id is kept, counted from its thread pointer. False before glibc 2.34, or with libc not at hand. */
bool thread_id_offset(struct modules *modules, int64_t *offset);
/* Fills in each thread's system call and thread pointer, where the core recorded none and memory shows them. */
void threads_complete(struct modules *modules);

#endif
