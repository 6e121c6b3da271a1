/* generate SEED prints a program with one fault or none; generate SEED --plan says how to build and run it. */
#include <stdio.h>
#include <stdlib.h>

#include "bench/generator/plan.h"

int main(int argc, char **argv)
{
	if (argc < 2) {
		fputs("usage: generate SEED [--plan]\n", stderr);
		return 2;
	}
	seed_random(strtoull(argv[1], NULL, 10));

	struct plan plan = plan_make();

	if (argc > 2)
		plan_print(&plan);
	else if (plan.dpdk_case)
		write_dpdk_reader(&plan);
	else
		write_verbs_program(&plan);
	return 0;
}
