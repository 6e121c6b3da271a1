struct sample_hidden {
	long first;
	long second;
} hidden;

struct sample_disputed {
	int from_second;
} disputed_in_second;

/* A static program has rdma-core's type of this name, and DPDK's in third.c. */
struct mlx5_devx_obj {
	char dv_obj[48];
} rdma_core_object;
