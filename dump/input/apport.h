/*
 * Ubuntu's crash reports: "Key: value" lines, continued by lines that start with a space. The value of CoreDump is the
 * word base64, then a compressed core in lines that are each encoded by themselves.
 */
#ifndef DUMP_INPUT_APPORT_H
#define DUMP_INPUT_APPORT_H

#include "dump/input/stream.h"

/*
 * NULL, with nothing taken from `source`, unless that starts like a report. Else the bytes of its core, or if it has
 * none, its text, which may hold a backtrace. `has_core` says which.
 */
struct stream *apport_open(struct stream *source, bool *has_core);

#endif
