#include "sample.h"

struct sample sample;
