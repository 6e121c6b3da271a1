/* Lists kept in order of an address. Private to symbols/. */
#ifndef SYMBOLS_SORTED_H
#define SYMBOLS_SORTED_H

#include "base/ranges.h"

/* How many elements have a `key` of at most `value`. `key` is an expression in `item`, which points at an element. */
#define COUNT_UP_TO(list, item, key, value)                                                                            \
	({                                                                                                             \
		size_t low_ = 0, high_ = (list)->count;                                                                \
		while (low_ < high_) {                                                                                 \
			size_t middle_ = low_ + (high_ - low_) / 2;                                                    \
			typeof((list)->items)(item) = &(list)->items[middle_];                                         \
			if ((key) <= (value))                                                                          \
				low_ = middle_ + 1;                                                                    \
			else                                                                                           \
				high_ = middle_;                                                                       \
		}                                                                                                      \
		low_;                                                                                                  \
	})

#endif
