/* Shares its types with first.c, so that dwz has something to move. */
#include "sample.h"

struct sample another_sample;

struct sample_disputed {
	int from_third;
} disputed_in_third;

struct mlx5_devx_obj {
	void *obj;
	int id;
} dpdk_object;
