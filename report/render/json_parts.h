/* The parts that every JSON document has. */
#ifndef REPORT_RENDER_JSON_PARTS_H
#define REPORT_RENDER_JSON_PARTS_H

#include "report/render/json_stream.h"
#include "report/report.h"

/* Opens the root, with its schema number. */
struct json_stream begin_document(FILE *out);
void write_frame(struct json_stream *stream, const struct report_frame *frame);
void write_gaps(struct json_stream *stream, const struct gaps *gaps);
void write_facts(struct json_stream *stream, struct arena *arena, const struct report_finding *finding);

#endif
