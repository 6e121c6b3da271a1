/* Private to this folder. */
#ifndef ANALYZERS_RULES_REDACT_PARTS_H
#define ANALYZERS_RULES_REDACT_PARTS_H

#include "analyzers/rules/redact/filters.h"

const struct catalog *redact_catalog(const struct filter *filter, const struct catalog *catalog);

#endif
