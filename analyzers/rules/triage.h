/* From a core to its report. Everything lives in the arena. */
#ifndef ANALYZERS_RULES_TRIAGE_H
#define ANALYZERS_RULES_TRIAGE_H

#include "analyzers/rules/report.h"
#include "symbols/unwind/unwind.h"

struct triage_options {
	struct module_search search;
	enum unwind_engine engine;
	struct strings layout_paths;
	struct strings known_issue_paths;
	const char *primary_core; /* of a DPDK secondary's primary process, or NULL */
};

/* NULL, with `error` set, when the core or something in `options` is unusable. */
struct triage *triage_open(struct arena *arena, const char *core_path, const struct triage_options *options,
                           struct error *error);

const struct report *triage_verdict(struct triage *triage);
/* Fills only dump, modules, command, environment, crash and threads. */
const struct report *triage_threads(struct triage *triage);

#endif
