/* A buffer was freed while it was still registered, and a bad pointer came out of a block that has its memory now. */
#include "analyzers/rules/access.h"

/*
 * Whether the region was made for a block that is gone: it starts with a block, and reaches into others. One that was
 * only rounded up to whole pages, as registration caches do, does not count.
 */
static bool has_outlived_its_block(struct process *process, const struct shared_region *region)
{
	uint64_t page_size = process->dump->page_size;
	struct block block;

	if (!heap_block_at(process->heap, region->start, &block) || block.start != region->start || !block.size)
		return false;

	uint64_t end_of_block = block.start + block.size;

	if (block.is_hugepage || block.is_headerless || region->end <= end_of_block)
		return false;
	return region->start % page_size || region->end % page_size || region->end - end_of_block >= page_size;
}

/* Most crashes get this far, so it looks at the regions of a glance alone. */
static bool find_stale_region(struct process *process, uint64_t address, struct shared_region *out)
{
	uint64_t length;

	EACH (entry, &store_of(process, BUDGET_GLANCE)->entries) {
		*out = (struct shared_region){.owner = *entry};
		if (!entry_is_usable_as(*entry, &ibv_mr_type) || !entry_read(process, *entry, "addr", &out->start))
			continue;
		if (!entry_read(process, *entry, "length", &length) || address - out->start >= length)
			continue;
		out->end = out->start + length;
		if (has_outlived_its_block(process, out))
			return true;
	}
	return false;
}

static void explain(struct process *process, struct findings *findings, const struct link *link,
                    const struct shared_region *region)
{
	struct finding *finding = finding_about_access(process, findings, LIKELY);

	finding_limit(finding, entry_liveness(region->owner));
	finding_set_object(finding, NULL, region->start);
	finding->variety = "still-registered";
	finding->title = PHRASE(process->arena, "Freed buffer that is still registered has a new owner");
	ADD_SUMMARY(process, finding,
	            "Thread {thread} read a bad pointer from {source}, which is still a {carrier}: it lies in {}.",
	            as_thread(tid_of(process->fault.stack)), as_address(link->address), as_word("registered buffer"),
	            as_phrase(region_describe(process, region)));
	ADD_EVIDENCE(process, finding,
	             "That region now covers several heap blocks, as it does once the buffer at {address} is freed. "
	             "The adapter and the buffer's old users can still write there.",
	             as_address(region->start));
	ADD_ADVICE(
		process, finding,
		"Before you free a buffer, stop its users, wait for the receives and reads that lead into it, and call "
		"ibv_dereg_mr.");
}

static void check(const struct inquiry *inquiry, struct findings *findings)
{
	struct process *process = inquiry->process;
	const struct step *bad = suspects_of(process)->path.first_bad;
	struct shared_region region;
	struct block source;

	if (!bad || !bad->link->has_address || !verbs_are_present(process))
		return;
	if (bad->object->state != OBJECT_NULL && bad->object->state != OBJECT_WILD)
		return;
	if (!heap_block_at(process->heap, bad->link->address, &source))
		return;
	if (find_stale_region(process, bad->link->address, &region))
		explain(process, findings, bad->link, &region);
}

const struct rule reused_buffer_rule = {
	.class = "use-after-free",
	.place_is_chance = true,
	.check = check,
};
