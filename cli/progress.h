/* One line on standard error that says how far a long scan has got. Only on a terminal. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stdint.h>

void progress_show(uint64_t bytes_done, uint64_t bytes);
/* Erases the line, if there is one. */
void progress_end(void);

#endif
