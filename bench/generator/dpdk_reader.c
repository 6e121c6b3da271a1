/* The driver is Debian's, so what varies in a DPDK program is the code that reads the stats, and how it is linked. */
#include <stdio.h>

#include "bench/generator/plan.h"

void write_dpdk_reader(const struct plan *plan)
{
	static const char *const ports[] = {"PORT", "monitor->port", "ports[queue % 2]"};
	unsigned int depth = below(4);

	puts("#include <rte_ethdev.h>\n#include \"fixtures/dpdk/port.h\"");
	puts("struct monitor { uint64_t missed; uint16_t port; };\nstatic volatile uint16_t ports[2];");
	printf("static %s int level0(struct monitor *monitor, uint16_t queue)\n{\n\tstruct rte_eth_stats stats;\n",
	       chance(50) ? "NOINLINE" : "");
	printf("\tint status = rte_eth_stats_get(%s, &stats);\n", PICK(ports));
	puts("\tmonitor->missed += stats.imissed + queue;\n\treturn status;\n}");
	for (unsigned int level = 1; level <= depth; level++) {
		printf("static %s int level%u(struct monitor *monitor, uint16_t queue)\n", chance(60) ? "NOINLINE" : "",
		       level);
		printf("{\n\treturn level%u(monitor, queue)%s;\n}\n", level - 1, chance(50) ? " + 1" : "");
	}
	printf("void read_stats(uint16_t queue)\n{\n\tstruct monitor *monitor = %s;\n",
	       plan->is_cxx ? "new struct monitor()" : "calloc(1, sizeof(*monitor))");
	printf("\tfor (;;)\n\t\tlevel%u(monitor, queue);\n}\n", depth);
}
