/* The answers of `explain` and `inspect`. Of the report, they use the heading and the gaps. */
#ifndef CLI_REPORT_EXPLORED_H
#define CLI_REPORT_EXPLORED_H

#include <stdio.h>

#include "analyzers/objects/explore/explore.h"
#include "analyzers/rules/report.h"

void render_explanation_text(FILE *out, const struct report *report, const struct explanation *explanation, bool color);
void render_explanation_json(FILE *out, const struct report *report, const struct explanation *explanation);
void render_view_text(FILE *out, const struct report *report, const struct view *view, bool color);
void render_view_json(FILE *out, const struct report *report, const struct view *view);

#endif
