/* Where the shipped data lives: layout packs and known issues. */
#ifndef BASE_DATA_DIR_H
#define BASE_DATA_DIR_H

#include "base/gaps.h"

/*
 * The folder of one kind of data, "layouts" or "known-issues": under $RDMACORE_TRIAGE_DATA if that is set, else under
 * data/ beside the running program, else under PREFIX/share/rdmacore-triage. The folder may not exist.
 */
const char *data_path(struct arena *arena, const char *subfolder) __attribute__((returns_nonnull));
/* Records a gap for each of the two folders that cannot be read. */
void data_note_gaps(struct gaps *gaps);
/* The folder of one of our libraries: the running program's if the library is there, else PREFIX/lib. */
const char *library_folder(struct arena *arena, const char *name) __attribute__((returns_nonnull));

#endif
