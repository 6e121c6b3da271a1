/* Lcores, from two variables that no build exports: their roles in rte_config, their threads in lcore_config. */
#include "analyzers/libraries/dpdk/internal.h"
#include "dump/memory.h"

#define MAX_LCORES 4096
#define MAX_PIPE_DESCRIPTOR (1 << 20)
/* The shared configuration lies at 1 << 32, which many a pair of small numbers reads as. */
#define MAX_CONFIGS_TRIED 1024

/* enum rte_lcore_role_t */
enum lcore_role {
	LCORE_RTE,
	LCORE_OFF,
	LCORE_SERVICE,
	LCORE_NON_EAL,
};

/* What may be rte_config. */
struct config {
	uint64_t address;
	struct member roles;
	uint64_t lcore_count;
	uint64_t main_lcore;
};

/* `pointer` is the place of rte_config's last member, which points to the shared configuration. */
static bool read_config(struct process *process, const struct layout *layout, uint64_t pointer, struct config *out)
{
	struct member last;

	if (!layout_member(layout, "mem_config", &last) || !layout_member(layout, "lcore_role", &out->roles))
		return false;
	if (out->roles.count > MAX_LCORES || out->roles.size > WORD)
		return false;
	out->address = pointer - last.offset;
	if (!layout_read(process->dump, layout, out->address, "lcore_count", &out->lcore_count))
		return false;
	if (!layout_read(process->dump, layout, out->address, "main_lcore", &out->main_lcore))
		return false;
	return out->main_lcore < out->roles.count;
}

static bool read_role(struct process *process, const struct config *config, uint64_t id, uint64_t *role)
{
	const struct member *roles = &config->roles;

	return memory_number(process->dump, config->address + roles->offset + id * roles->size, roles->size, role);
}

/* Whether every role is one, and they agree with the count of lcores and with the main lcore. */
static bool roles_fit(struct process *process, const struct config *config)
{
	uint64_t active = 0;
	uint64_t workers = 0;
	uint64_t role;

	for (uint64_t id = 0; id < config->roles.count; id++) {
		if (!read_role(process, config, id, &role) || role > LCORE_NON_EAL)
			return false;
		if (id == config->main_lcore && role != LCORE_RTE)
			return false;
		active += role != LCORE_OFF;
		workers += role == LCORE_RTE;
	}
	return config->lcore_count >= workers && config->lcore_count <= active && active < config->roles.count;
}

static enum pack_fit test_config(struct process *process, const struct layout *candidate, uint64_t pointer)
{
	struct config config;

	if (read_config(process, candidate, pointer, &config) && roles_fit(process, &config))
		return PACK_CONFIRMED;
	return PACK_REFUTED;
}

static const struct private_type rte_config_layout = {
	.project = "dpdk",
	.name = "rte_config",
	.library = "librte_eal",
	.test = test_config,
};

static bool take_lcores(struct process *process, uint64_t pointer, struct dpdk_lcores *out)
{
	const struct layout *layout = private_layout(process, &rte_config_layout, pointer);
	struct config config;
	uint64_t role;

	if (!read_config(process, layout, pointer, &config) || !roles_fit(process, &config))
		return false;
	for (uint64_t id = 0; id < config.roles.count; id++) {
		if (!read_role(process, &config, id, &role))
			break;
		if (role != LCORE_RTE && role != LCORE_SERVICE)
			continue;
		LIST_PUSH(process->arena, out,
		          (struct dpdk_lcore){.id = (int)id,
		                              .is_main = id == config.main_lcore,
		                              .is_service = role == LCORE_SERVICE});
	}
	return true;
}

static int thread_with_pointer(const struct dump *dump, uint64_t pointer)
{
	EACH (thread, &dump->threads)
		if (pointer && thread->thread_pointer == pointer)
			return thread->tid;
	return 0;
}

/* A record of lcore_config begins with the pthread_t, which is the thread pointer, and the ends of two pipes. */
static int thread_of_record(struct process *process, const struct word *word)
{
	int32_t ends[4];

	/* Stacks, and with them the threads' control blocks, are aligned. */
	if (word->value % CACHE_LINE)
		return 0;

	int tid = thread_with_pointer(process->dump, word->value);

	if (!tid || !memory_ok(memory_read(process->dump, word->address + WORD, ends, sizeof(ends))))
		return 0;
	for (size_t i = 0; i < ARRAY_COUNT(ends); i++) {
		if (ends[i] < 0 || ends[i] > MAX_PIPE_DESCRIPTOR)
			return 0;
		if (i > 0 && ends[i] == ends[i - 1])
			return 0;
	}
	return tid;
}

/* The records are in the order of their lcores. The main lcore's names no thread. */
static void find_threads(struct process *process, const struct globals *globals, struct dpdk_lcores *lcores)
{
	LIST(int) tids = {0};
	size_t next = 0;

	EACH (word, &globals->pointers) {
		int tid = thread_of_record(process, word);

		if (tid)
			LIST_PUSH(process->arena, &tids, tid);
	}
	if (tids.count + 1 != lcores->count)
		return;
	EACH (lcore, lcores)
		if (!lcore->is_main && next < tids.count)
			lcore->tid = tids.items[next++];
}

/*
 * Whether the word may be rte_config's pointer to the shared configuration. Without a shared file, that is one of EAL's
 * own variables, and the roles of the last two lcores, which lie just before the pointer, have to tell.
 */
static bool may_end_config(struct process *process, const struct dpdk *dpdk, const struct word *word)
{
	uint64_t roles;

	if (dpdk->config)
		return word->value == dpdk->config->start;
	if (module_at(process->modules, word->value) != dpdk->eal)
		return false;
	return memory_word(process->dump, word->address - 2 * WORD, &roles) &&
	       roles == ((uint64_t)LCORE_OFF << 32 | LCORE_OFF);
}

static void find_lcores(struct process *process, struct dpdk_lcores *out)
{
	const struct dpdk *dpdk = dpdk_or_empty(process);
	const struct globals *globals = globals_of(process, dpdk->eal);
	int tried = 0;

	EACH (word, &globals->pointers) {
		if (!may_end_config(process, dpdk, word))
			continue;
		if (take_lcores(process, word->address, out)) {
			find_threads(process, globals, out);
			return;
		}
		tried++;
		if (tried == MAX_CONFIGS_TRIED)
			break;
	}
	if (tried)
		gap_add(process->dump->gaps, "unknown-layout",
		        "Install this build's debug info, or pass a pack for it with --layouts.",
		        PHRASE(process->arena,
		               "rte_config: no layout pack fits this build, so the lcores are not listed."));
}

bool dpdk_stack_is_missing(struct process *process, const struct stack *stack)
{
	const struct dpdk_mapping *mapping = dpdk_memory_at(dpdk_or_empty(process), stack->frames.items[0].sp);

	return mapping && !mapping->is_dumped;
}

/* Adds a gap if threads have their stacks in hugepages that are not in the core. */
static void admit_missing_stacks(struct process *process)
{
	size_t count = 0;

	EACH (thread, &process->dump->threads)
		count += dpdk_stack_is_missing(process, stack_of(process, thread));
	if (count)
		gap_add(process->dump->gaps, "not-dumped",
		        "Set /proc/PID/coredump_filter to 0x7b before the next crash.",
		        PHRASE(process->arena,
		               "With --huge-worker-stack the lcores' stacks are in hugepages, and {count} of them are "
		               "not in this core, so what those threads were doing cannot be seen.",
		               as_number((int64_t)count)));
}

const struct dpdk_lcores *dpdk_lcores(struct process *process)
{
	struct cache {
		bool is_known;
		struct dpdk_lcores lcores;
	} *cache = PROCESS_CACHE(process, struct cache);

	if (!cache->is_known) {
		cache->is_known = true;
		find_lcores(process, &cache->lcores);
		admit_missing_stacks(process);
	}
	return &cache->lcores;
}
