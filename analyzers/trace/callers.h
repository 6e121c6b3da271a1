/* Which functions of a module call certain imports? This reads the module's whole code, so it is bounded and rarely
 * asked. */
#ifndef ANALYZERS_TRACE_CALLERS_H
#define ANALYZERS_TRACE_CALLERS_H

#include "analyzers/trace/function.h"

struct functions {
	LIST_MEMBERS(const struct function *);
};

/* Those that call a wanted import, directly or through one small wrapper. A few that do not may be among them. */
struct functions callers_of_imports(struct code *code, struct module *module, bool (*wanted)(const char *name));

#endif
