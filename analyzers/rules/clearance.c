#include "analyzers/rules/clearance.h"

#include "analyzers/libraries/dpdk/pools/census.h"
#include "analyzers/libraries/last_words/last_words.h"
#include "analyzers/libraries/waiting/doubts.h"
#include "analyzers/model/calls/decisions.h"
#include "analyzers/model/calls/sites.h"
#include "analyzers/model/store/store.h"
#include "base/text.h"

/* Gaps that cost names and details, and hide no fault. A code that is in neither list counts against `unrelated`. */
static const char *const cosmetic_gaps[] = {"missing-debug-file", "debuginfod",           "unverified-binary",
                                            "unknown-layout",     "unusable-layout-pack", "unrelated-primary",
                                            "unlisted-memzones",  "skipped-package",      "missing-data",
                                            "history-dropped",    "history-damaged",      NULL};
/* Gaps that hide the state of objects, but not the way to the program's own fault. */
static const char *const object_gaps[] = {"not-dumped", "unknown-allocator", "heap-partly-checked", NULL};

static bool has_gap_beyond(const struct process *process, const char *const *tolerated)
{
	EACH (gap, process->dump->gaps)
		if (!text_among(gap->code, cosmetic_gaps) && !text_among(gap->code, tolerated))
			return true;
	return false;
}

/* Whether the code shows where the bad value came from, and no library takes it: an inline verb may have read it. */
static bool followed_own_pointer(struct process *process, const struct step *bad)
{
	const struct path *path = &suspects_of(process)->path;

	if (!bad && process->fault.kind == FAULT_EXECUTE && path->count)
		bad = &path->items[path->count - 1];
	if (!bad || bad->type)
		return false;
	return bad->link->origin != ORIGIN_UNKNOWN;
}

static bool creates_handles(struct process *process, const struct function *function)
{
	EACH (site, &function->sites) {
		const struct api *api = site_api(process, site);

		if (api && api->role == API_CREATES)
			return true;
	}
	return false;
}

/* A result is not traced through a container: `regions.push_back(ibv_reg_mr(...)); assert(regions.back())`. */
static bool may_assert_on_new_handle(struct process *process)
{
	const struct decision *decision = decision_at(process, 0);

	if (!decision)
		return false;
	EACH (read, &decision->guards) {
		bool is_null = read->size == WORD && read->test.relation == RELATION_EQUAL && read->test.constant == 0;

		if (is_null && read->role == READ_DECIDES && !read->is_copy && read->address.node)
			return creates_handles(process, decision->activation->function);
	}
	return false;
}

/* A bare abort() explains nothing: the program may have given up over an RDMA error. */
static bool death_is_explained(struct process *process, const struct step *first_bad)
{
	if (process->fault.kind != FAULT_ABORT)
		return followed_own_pointer(process, first_bad);

	const struct last_words *words = last_words_of(process);

	/* An exception or a fatal log line may well be about one. */
	if (!words || words->speaker != SPEAKER_LIBC || may_assert_on_new_handle(process))
		return false;
	/* An assertion may be on a completion, and the search for that needs every CQ. */
	store_admit_gaps(process, store_of(process, BUDGET_VERDICT));
	return true;
}

static bool is_amiss(const struct entry *entry)
{
	if (entry->state == ENTRY_DAMAGED)
		return true;
	return entry_is_usable(entry) && entry->outlived.count > 0;
}

/* Whether all objects were found, and nothing is wrong with any. */
static bool audit_is_clean(struct process *process, struct finding *verdict)
{
	const struct store *store = store_of(process, BUDGET_VERDICT);
	const struct dpdk *dpdk = dpdk_of(process);

	store_admit_gaps(process, store);
	EACH (entry, &store->entries) {
		if (!is_amiss(*entry))
			continue;
		ADD_EVIDENCE(
			process, verdict,
			"The {type} at {address} is damaged, or depends on something that is freed: see `objects`.",
			as_type((*entry)->type), as_address((*entry)->address));
		return false;
	}
	if (store->entries.count && !heap_is_understood(process->heap))
		return false;
	if (dpdk && dpdk_lacks_hugepages(process->dump, dpdk))
		return false;
	EACH (pool, pools_of(process))
		if (leaked_mbufs(process, *pool))
			return false;
	if (!store->is_complete)
		return false;

	const struct phrase *doubt = doubt_about_waits(process);

	if (doubt)
		ADD_EVIDENCE(process, verdict, "{}", as_phrase(doubt));
	return !doubt;
}

bool rdma_is_cleared(struct process *process, const struct step *first_bad, struct finding *verdict)
{
	static const char *const none[] = {NULL};
	const struct fault *fault = &process->fault;

	if (fault_is_own(fault))
		return death_is_explained(process, first_bad) && !has_gap_beyond(process, object_gaps);
	if (fault->kind == FAULT_SENT && fault->sender == process->dump->pid)
		return false;
	/* An exit() that reports a failure says no more than a bare abort() does. */
	if (decision_at(process, 0))
		return false;
	return audit_is_clean(process, verdict) && !has_gap_beyond(process, none);
}
