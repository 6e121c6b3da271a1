/* Types that the layout tests read back from DWARF and compare with what the compiler says. */
#ifndef TESTS_LAYOUT_SAMPLES_SAMPLE_H
#define TESTS_LAYOUT_SAMPLES_SAMPLE_H

#include <pthread.h>
#include <stdint.h>

enum sample_state {
	SAMPLE_IDLE,
	SAMPLE_BUSY,
};

typedef struct {
	uint16_t low;
	uint16_t high;
} sample_range;

struct sample_flags {
	uint8_t before;
	unsigned int small : 3;
	unsigned int straddling : 11;
	uint64_t wide : 40;
};

struct sample {
	char name[12];
	uint8_t bytes[4];
	void *marker[0];
	enum sample_state state;
	const volatile sample_range ranges[2][3];
	union {
		uint64_t number;
		struct {
			struct sample *parent;
			int depth;
		};
	};
	struct sample **children;
	int (*callback)(int);
	struct sample_flags flags;
	pthread_mutex_t mutex;
	struct sample_hidden *hidden;       /* defined in second.c */
	struct sample_disputed *disputed;   /* defined in both second.c and third.c, differently */
	struct sample_undefined *undefined; /* defined nowhere */
	struct ibv_pd *pd;                  /* defined only in the public headers */
	uint32_t tail[];
};

#endif
