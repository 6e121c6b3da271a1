/* The grade of one step of evidence. A finding has the grade of its weakest step. */
#ifndef BASE_CONFIDENCE_H
#define BASE_CONFIDENCE_H

enum confidence {
	POSSIBLE,  /* the evidence fits, and so would other causes */
	LIKELY,    /* assumed */
	CONFIRMED, /* read from the dump, or following from it with no choice */
};

static inline enum confidence weaker(enum confidence a, enum confidence b)
{
	return a < b ? a : b;
}

#endif
