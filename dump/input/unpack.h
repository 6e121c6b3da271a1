/* Takes off one layer of packing after another, and sorts what is inside. */
#ifndef DUMP_INPUT_UNPACK_H
#define DUMP_INPUT_UNPACK_H

#include "dump/input/input.h"
#include "dump/input/stream.h"

/* Fills all of `input` but its name, which errors quote. Nothing in it refers to the stream afterwards. */
bool unpack(struct arena *arena, struct stream *stream, struct input *input, struct error *error);

#endif
