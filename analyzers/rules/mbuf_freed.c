/* An mbuf, or another element of a pool, was used after it had gone back to its pool, or went back twice. */
#include "analyzers/libraries/dpdk/pools/code.h"
#include "analyzers/rules/data_path.h"

static void advise_on_ownership(struct process *process, struct finding *finding)
{
	ADD_ADVICE(
		process, finding,
		"An mbuf has one owner. rte_pktmbuf_free gives it up, and so do rte_eth_tx_burst and an enqueue, for "
		"the first N that they return. Free only the rest, and read what you need before.");
	ADD_ADVICE(process, finding, "To keep one that you send, raise its count with rte_mbuf_refcnt_update first.");
}

/* A cache is also filled from the pool's ring, so its thread need not be the one that freed the element. */
static void involve_cache(struct process *process, struct finding *finding, const struct holder *holder)
{
	if (holder->kind != HOLDER_CACHE)
		return;

	struct lcore_threads threads = threads_of_lcore(process, holder->lcore);

	if (threads.count != 1)
		return;
	finding_involve(process->arena, finding, threads.items[0]->tid);
	ADD_EVIDENCE(process, finding,
	             "Lcore {lcore} is thread {cache_thread}. It freed the element, or took it from the pool's ring to "
	             "fill its cache.",
	             as_number(holder->lcore), as_thread(threads.items[0]->tid));
}

static void explain_use(struct process *process, struct findings *findings, const struct suspect *suspect)
{
	struct element element;

	if (!suspect_element(process, suspect, &element))
		return;

	struct finding *finding = finding_about(process, findings, suspect);
	const struct pool_census *census = census_of(process, element.pool);
	const struct holder *holder = holder_of(process, &element);

	finding->title = PHRASE(process->arena, "Use of a freed rte_mbuf");
	ADD_SUMMARY(process, finding, "{} {}, which had gone back to its pool.", suspect_action(process, suspect),
	            as_element(process->arena, &element));
	if (holder)
		involve_cache(process, finding, holder);
	if (census->repeat_count && census->repeat.element.address == element.address)
		ADD_EVIDENCE(process, finding, "It is in {} as well.",
		             as_holder(process->arena, census->repeat.second));
	advise_on_ownership(process, finding);
}

static void word_repeat(struct process *process, struct finding *finding, const struct repeat *repeat)
{
	struct arena *arena = process->arena;
	struct datum noun = as_element_noun(&repeat->element);

	if (holder_is_free_list(repeat->second)) {
		finding->variety = "freed-twice";
		finding->title = PHRASE(arena, "{type} freed twice", noun);
	} else if (holder_is_free_list(repeat->first)) {
		finding->variety = "freed-while-queued";
		finding->title = PHRASE(arena, "{type} freed while it is still queued", noun);
	} else {
		finding->variety = "two-owners";
		finding->title = PHRASE(arena, "{type} with two owners and one reference", noun);
	}
	if (repeat->first == repeat->second)
		ADD_SUMMARY(process, finding, "In {}, {} stands twice in {}.", as_pool(arena, repeat->element.pool),
		            as_element(arena, &repeat->element), as_holder(arena, repeat->first));
	else
		ADD_SUMMARY(process, finding, "In {}, {} stands both in {} and in {}.",
		            as_pool(arena, repeat->element.pool), as_element(arena, &repeat->element),
		            as_holder(arena, repeat->first), as_holder(arena, repeat->second));
	ADD_SUMMARY(process, finding, "So it can have two users at once, and each overwrites the other's data.");
}

static void report_repeat(struct process *process, struct findings *findings, const struct pool_census *census)
{
	const struct repeat *repeat = &census->repeat;
	bool is_at_rest = !repeat->first->is_in_motion && !repeat->second->is_in_motion;
	/* A program's ring may hold pointers that it never follows, and a queue is read by its indexes alone. */
	enum confidence grade = holder_is_free_list(repeat->second) && is_at_rest ? CONFIRMED : LIKELY;
	struct finding *finding = finding_about_element(process, findings, &repeat->element, grade);

	finding->rule = &mbuf_freed_rule;
	word_repeat(process, finding, repeat);
	if (!is_at_rest)
		ADD_EVIDENCE(
			process, finding,
			"A thread was running there, but no step of a get, a put or a burst leaves such an entry.");
	involve_cache(process, finding, repeat->first);
	if (repeat->second != repeat->first)
		involve_cache(process, finding, repeat->second);
	finding_count_others(process, finding, census->repeat_count);
	if (repeat->element.pool->holds_mbufs)
		advise_on_ownership(process, finding);
	else
		ADD_ADVICE(process, finding, "Give each element one owner, and look for two paths to rte_mempool_put.");
}

static const struct flaw_words {
	enum flaw_kind kind;
	const char *variety;
	const char *title;
	const char *state; /* follows "the rte_mbuf at 0x..." */
	const char *meaning;
} flaw_words[] = {
	{FLAW_LOOP, "loop", "rte_mbuf chained to itself", "begins a chain of segments that loops",
         "That happens when an mbuf that was freed twice is allocated twice for one packet, or when a program chains "
         "one segment twice."},
	{FLAW_TOO_MANY_CLONES, "clone", "rte_mbuf freed while a clone still uses its buffer",
         "is free, or has fewer references than indirect mbufs are attached to it",
         "It was freed more often than it was referenced."},
	{FLAW_FREED_BUFFER, "external-buffer", "External buffer released while its rte_mbuf is queued",
         "is queued, and its external buffer has no reference left",
         "The buffer was attached to more mbufs than its rte_mbuf_ext_shared_info counted, or one was freed twice."},
	{FLAW_CHANGED_IN_POOL, "changed-in-pool", "rte_mbuf changed after it was freed",
         "is free, but does not have the one reference and the one segment that freeing leaves",
         "It was written to after it was freed, or a whole chain was put back with rte_mempool_put or under "
         "RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE."},
	{FLAW_NO_REFERENCE, "no-reference", "rte_mbuf released more often than it was referenced",
         "is not in its pool, and has a reference count of 0 or less", "It will never go back to its pool."},
};

static void report_flaw(struct process *process, struct findings *findings, const struct flaw_words *words,
                        const struct flaw *flaw)
{
	struct arena *arena = process->arena;
	struct finding *finding = finding_about_element(process, findings, &flaw->element, LIKELY);
	struct mbuf mbuf;

	finding->rule = &mbuf_freed_rule;
	finding->variety = words->variety;
	finding->title = phrase_of(arena, words->title);
	ADD_SUMMARY(process, finding, "In {}, {} {}. {}", as_pool(arena, flaw->element.pool),
	            as_element(arena, &flaw->element), as_word(words->state), as_word(words->meaning));
	if (mbuf_read(process, flaw->element.address, &mbuf))
		ADD_EVIDENCE(process, finding, "It has refcnt {refcnt}, nb_segs {nb_segs} and next {next}.",
		             as_count(mbuf.refcnt), as_count(mbuf.nb_segs), as_address(mbuf.next));
	if (flaw->other)
		ADD_EVIDENCE(process, finding, "The rte_mbuf at {clone} is attached to it.", as_address(flaw->other));
	finding_count_others(process, finding, flaw->count);
	advise_on_ownership(process, finding);
}

/* Another thread may have been handed the mbuf and have freed it since, but not into this one's cache. */
static bool find_in_own_cache(struct process *process, const struct pool *pool, const struct runner *runner,
                              struct addresses mbufs, struct element *out)
{
	EACH (mbuf, &mbufs) {
		if (!element_at(pools_of(process), *mbuf, out) || out->pool != pool)
			continue;

		const struct holder *holder = holder_of(process, out);

		if (!holder || holder->kind != HOLDER_CACHE || holder->is_in_motion)
			continue;
		if (holder->lcore == lcore_of_thread(process, runner->stack->thread))
			return true;
	}
	return false;
}

static struct finding *blame_burst(struct process *process, struct findings *findings, const struct runner *runner,
                                   const struct element *element)
{
	struct finding *finding = finding_about_element(process, findings, element, LIKELY);

	finding->rule = &mbuf_freed_rule;
	finding_involve(process->arena, finding, tid_of(runner->stack));
	advise_on_ownership(process, finding);
	return finding;
}

static bool report_received(struct process *process, struct findings *findings, const struct pool *pool,
                            const struct runner *runner)
{
	struct addresses mbufs = mbufs_just_received(process, runner->stack, runner->frame);
	struct element element;

	if (!find_in_own_cache(process, pool, runner, mbufs, &element))
		return false;

	struct finding *finding = blame_burst(process, findings, runner, &element);

	finding->variety = "received-free";
	finding->title = PHRASE(process->arena, "Free rte_mbuf in a received burst");
	ADD_SUMMARY(process, finding,
	            "Thread {thread} got {} from rte_eth_rx_burst, and has freed nothing since. Yet it is in {}. "
	            "So it was freed while it was queued, or by a callback that left it in the burst.",
	            as_thread(tid_of(runner->stack)), as_element(process->arena, &element),
	            as_holder(process->arena, holder_of(process, &element)));
	return true;
}

static bool report_sent(struct process *process, struct findings *findings, const struct pool *pool,
                        const struct runner *runner)
{
	struct addresses mbufs = mbufs_being_sent(process, runner->stack, runner->frame);
	struct element element;

	if (!find_in_own_cache(process, pool, runner, mbufs, &element))
		return false;

	struct finding *finding = blame_burst(process, findings, runner, &element);

	finding->variety = "sent-free";
	finding->title = PHRASE(process->arena, "Free rte_mbuf given to rte_eth_tx_burst");
	ADD_SUMMARY(process, finding,
	            "Thread {thread} is sending {}, and the driver has freed nothing in this call. Yet it is in {}. "
	            "So it was freed before, and left in the burst.",
	            as_thread(tid_of(runner->stack)), as_element(process->arena, &element),
	            as_holder(process->arena, holder_of(process, &element)));
	return true;
}

/* One double free leads to all the other flaws in time, so only the plainest is reported. */
bool report_freed_elements(struct process *process, struct findings *findings, const struct pool *pool)
{
	const struct pool_census *census = census_of(process, pool);

	if (census->repeat_count) {
		report_repeat(process, findings, census);
		return true;
	}
	for (size_t i = 0; i < ARRAY_COUNT(flaw_words); i++) {
		const struct flaw *flaw = &audit_of(process, pool)->flaws[flaw_words[i].kind];

		if (flaw->count) {
			report_flaw(process, findings, &flaw_words[i], flaw);
			return true;
		}
	}
	if (!pool->holds_mbufs || census->counts[HOLDER_CACHE] == 0)
		return false;
	EACH (runner, runners_of(process))
		if (report_received(process, findings, pool, runner) || report_sent(process, findings, pool, runner))
			return true;
	return false;
}

static void check(const struct inquiry *inquiry, struct findings *findings)
{
	explain_suspects(inquiry, findings, OBJECT_FREED, explain_use);
}

const struct rule mbuf_freed_rule = {
	.class = "use-after-free",
	.check = check,
};
