#include "cli/report/render.h"

const char *const confidence_words[] = {[POSSIBLE] = "possible", [LIKELY] = "likely", [CONFIRMED] = "confirmed", NULL};
