/* The members of a tar archive, as streams. */
#ifndef DUMP_INPUT_TAR_H
#define DUMP_INPUT_TAR_H

#include "dump/input/stream.h"

struct tar_member {
	const char *name;
	uint64_t size;
	struct stream *contents; /* NULL for all but regular files: links, folders, FIFOs, devices */
};

/* NULL, with nothing taken from `source`, unless that starts like an archive. */
struct tar *tar_open(struct stream *source);
/* False at the end. The member lasts until the next call. */
bool tar_next(struct tar *tar, struct tar_member *member);
/* Has no bytes; it tells whether the archive failed or was cut off. */
const struct stream *tar_state(const struct tar *tar);

#endif
