#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

#define LEAST_BYTES ((uint64_t)256 << 20)
#define LINE "Searching memory: %3d%%"

/* There is one standard error. */
static int last_percent = -1;
static int width;

void progress_show(uint64_t bytes_done, uint64_t bytes)
{
	if (bytes < LEAST_BYTES)
		return;

	int percent = (int)(bytes_done / (bytes / 100));

	if (percent != last_percent && isatty(STDERR_FILENO))
		width = fprintf(stderr, "\r" LINE, percent);
	last_percent = percent;
}

void progress_end(void)
{
	if (width > 0)
		fprintf(stderr, "\r%*s\r", width, "");
	width = 0;
}
