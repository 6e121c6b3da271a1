/* A buffer was freed while it was still registered, and the allocator then found its own words in it overwritten. */
#include "analyzers/rules/access.h"
#include "analyzers/rules/allocator_calls.h"
#include "base/text.h"
#include "dump/memory.h"

#define MANGLING_SHIFT 12

/* `damage` is NULL where only glibc's message shows it. */
static void explain(struct process *process, struct findings *findings, const struct heap_damage *damage,
                    const struct shared_region *region)
{
	/* The dump does not show who wrote: the CPU could have, through a stale pointer. */
	struct finding *finding = finding_add(process->arena, findings, LIKELY, ROLE_CAUSE);

	finding_limit(finding, entry_liveness(region->owner));
	finding_set_object(finding, NULL, region->start);
	finding_involve(process->arena, finding, tid_of(process->fault.stack));
	finding->hides_chain = true;
	finding->variety = "still-registered";
	finding->title = PHRASE(process->arena, "Write to a freed buffer that is still registered");
	ADD_SUMMARY(process, finding,
	            "The buffer at {address} was written to after it was freed, and thread {thread} then died in the "
	            "allocator. It is still a {carrier}, so the adapter can write there: the damage lies in {}.",
	            as_address(region->start), as_thread(tid_of(process->fault.stack)), as_word("registered buffer"),
	            as_phrase(region_describe(process, region)));
	if (damage)
		ADD_EVIDENCE(process, finding, "In the heap, {}.", as_phrase(damage->description));
	else
		ADD_EVIDENCE(process, finding, "glibc noticed it: {message}", as_message(process->fault.message));
	ADD_ADVICE(
		process, finding,
		"Before you free a buffer, wait for the receives and reads that lead into it, and call ibv_dereg_mr. "
		"Sanitizers do not see the adapter's writes.");
}

/*
 * malloc() may have handed the block out again already. The link that it read there is then the head of a list, mangled
 * with the page that it lay in, or not at all before glibc 2.32.
 */
static bool gave_bad_link(struct process *process, const struct heap_damage *damage, const struct shared_region *region)
{
	uint64_t first;

	if (!memory_word(process->dump, region->start, &first) || first == 0)
		return false;
	return damage->value == (first ^ region->start >> MANGLING_SHIFT) || damage->value == first;
}

static bool holds_damage(struct process *process, const struct heap_damage *damage, const struct shared_region *region)
{
	if (!damage->in_free_block)
		return gave_bad_link(process, damage, region);
	/* A region that begins earlier, as one over the whole heap does, was not made for this block. */
	return region->start >= damage->block && region->start <= damage->address && damage->address < region->end;
}

/*
 * A thread that ends empties its cache, and has put the block on another list by the time that it follows the bad link.
 * The link is then gone from the block, so this counts only where one registered buffer is free.
 */
static void check_emptied_cache(struct process *process, struct findings *findings)
{
	const struct shared_region *freed = NULL;
	struct block block;

	if (!text_starts_with(process->fault.message, "tcache_thread_shutdown()") || !verbs_are_present(process))
		return;
	EACH (region, regions_of(process)) {
		if (!region_is_registered(region) || !heap_block_at(process->heap, region->start, &block))
			continue;
		if (block.state != BLOCK_FREE)
			continue;
		if (freed && freed->start != region->start)
			return;
		freed = region;
	}
	if (freed)
		explain(process, findings, NULL, freed);
}

static void check(const struct inquiry *inquiry, struct findings *findings)
{
	struct process *process = inquiry->process;
	const struct heap_damage *damage = damage_behind_death(process);

	if (!damage) {
		check_emptied_cache(process, findings);
		return;
	}
	/* A bad header lies before its block, and comes from an overflow. */
	if (damage->freed_twice || damage->address < damage->block || !verbs_are_present(process))
		return;
	EACH (region, regions_of(process)) {
		if (!region_is_registered(region) || !holds_damage(process, damage, region))
			continue;
		explain(process, findings, damage, region);
		return;
	}
}

const struct rule registered_buffer_rule = {
	.class = "use-after-free",
	.place_is_chance = true,
	.check = check,
};
