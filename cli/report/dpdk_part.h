/* DPDK's picture of the process, in each format. */
#ifndef CLI_REPORT_DPDK_PART_H
#define CLI_REPORT_DPDK_PART_H

#include "analyzers/objects/dpdk/dpdk.h"
#include "cli/report/json_stream.h"
#include "cli/report/page.h"

/* All accept NULL, for a program without DPDK. */
void dpdk_write_json(struct json_stream *stream, const struct dpdk *dpdk);
void dpdk_write_text(struct page *page, const struct dpdk *dpdk);
struct strings dpdk_sentences(struct arena *arena, const struct dpdk *dpdk);

#endif
