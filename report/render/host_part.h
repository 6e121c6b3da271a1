/* What a bundle says about the machine that made it. */
#ifndef REPORT_RENDER_HOST_PART_H
#define REPORT_RENDER_HOST_PART_H

#include "dump/input/input.h"
#include "report/render/json_stream.h"

/* One line for the machine, and one for its drivers, its packages and each device. Empty for all but bundles. */
struct strings host_lines(struct arena *arena, const struct host_facts *host);
void host_write_json(struct json_stream *stream, const struct host_facts *host);

#endif
