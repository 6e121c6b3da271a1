/* The parts that every text report has. */
#ifndef CLI_REPORT_SECTIONS_H
#define CLI_REPORT_SECTIONS_H

#include "analyzers/rules/report.h"
#include "cli/report/page.h"

/* Which core, which program, which software. */
void section_heading(struct page *page, const struct report *report);
/* NOT CHECKED, if there are gaps. */
void section_gaps(struct page *page, const struct gaps *gaps);

#endif
