/* One stack as text, with recursion folded and the middle of a long one left out. Frames keep their true numbers. */
#ifndef CLI_REPORT_STACK_TEXT_H
#define CLI_REPORT_STACK_TEXT_H

#include "analyzers/rules/report.h"
#include "cli/report/page.h"

struct stack_view {
	size_t first_frame;
	size_t inner_rows; /* how many rows of a long stack to keep at each end */
	size_t outer_rows;
	bool arguments;
	bool every_trust; /* else only frames that may be wrong say how they were found */
};

void stack_write(struct page *page, const struct report_thread *thread, const struct stack_view *view);

/* Whether two frames are at the same place in the code. */
bool frames_alike(const struct report_frame *a, const struct report_frame *b);

#endif
