/* A copy ran past the end of an mbuf's buffer into the next element, or before its start into the mbuf itself. */
#include "analyzers/rules/data_path.h"
#include "analyzers/rules/overflow.h"

#define MAX_RUN 4096

static void explain_own_underrun(struct process *process, struct finding *finding)
{
	finding->variety = "headroom";
	ADD_SUMMARY(
		process, finding,
		"The pool's header before it is intact, so the write did not come from the element below. It fits one "
		"that began before the mbuf's own buffer, as when more is prepended than the headroom holds.");
	ADD_ADVICE(process, finding,
	           "Add headers with rte_pktmbuf_prepend, and check that it does not return NULL. Look for code that "
	           "subtracts from rte_pktmbuf_mtod or from data_off.");
}

/* A long copy runs through several elements. This is the nearest below them that has its header. */
static bool find_neighbour(struct process *process, const struct element *victim, struct element *out)
{
	struct element above = *victim;
	struct element_damage damage;

	for (int i = 0; i < MAX_RUN && element_before(&above, out); i++) {
		if (!element_read_damage(process, out, &damage) || !damage.is_in_header)
			return true;
		above = *out;
	}
	return false;
}

static void describe_neighbour(struct process *process, struct finding *finding, const struct element *neighbour)
{
	const struct holder *holder = holder_of(process, neighbour);
	struct datum address = as_address(neighbour->address);
	struct mbuf mbuf;

	if (neighbour->pool->holds_mbufs && mbuf_read(process, neighbour->address, &mbuf) &&
	    mbuf_passes_buffer(&mbuf)) {
		ADD_SUMMARY(process, finding,
		            "The rte_mbuf below it, at {neighbour}, ran over: it has {data_len} bytes at offset "
		            "{data_off} of a buffer of {buf_len}.",
		            address, as_count(mbuf.data_len), as_count(mbuf.data_off), as_count(mbuf.buf_len));
	} else {
		ADD_SUMMARY(
			process, finding,
			"The damage begins in the pool's header, which a copy past the end of the element below it, at "
			"{neighbour}, reaches first.",
			address);
		ADD_EVIDENCE(process, finding,
		             "A copy that began far before the damaged element's own data would look the same.");
	}
	if (holder)
		ADD_EVIDENCE(process, finding, "The element below is held by {}.", as_holder(process->arena, holder));
}

static void explain_damage(struct process *process, struct finding *finding, const struct element *element,
                           const struct element_damage *damage)
{
	struct arena *arena = process->arena;
	uint64_t header = element->address - element->pool->header_distance;
	const struct phrase *text = text_around(process, header, header - element->pool->stride);
	struct element neighbour;

	finding->rule = &mbuf_overrun_rule;
	finding->title = PHRASE(arena, "{type} overwritten", as_element_noun(element));
	ADD_EVIDENCE(process, finding, "Its member {member} is {value}, and should be {}.", as_word(damage->member),
	             as_address(damage->value), as_word(damage->expected));
	if (!damage->is_in_header) {
		explain_own_underrun(process, finding);
		return;
	}
	if (find_neighbour(process, element, &neighbour))
		describe_neighbour(process, finding, &neighbour);
	if (text)
		ADD_EVIDENCE(process, finding, "Text lies over its header: \"{}\"", as_phrase(text));
	if (element->pool->holds_mbufs)
		ADD_ADVICE(
			process, finding,
			"Make room with rte_pktmbuf_append, and check that it does not return NULL. A packet that is "
			"larger than one buffer needs several segments, or a pool with a larger data room.");
	else
		ADD_ADVICE(process, finding,
		           "Check what is written to an element against its size, {element_size} bytes.",
		           as_count(element->pool->element_size));
}

static void explain_use(struct process *process, struct findings *findings, const struct suspect *suspect)
{
	struct element_damage damage;
	struct element element;

	if (!suspect_element(process, suspect, &element) || !element_read_damage(process, &element, &damage))
		return;

	struct finding *finding = finding_about(process, findings, suspect);

	ADD_SUMMARY(process, finding, "{} {}, which is damaged. It belongs to {}.", suspect_action(process, suspect),
	            as_element(process->arena, &element), as_pool(process->arena, element.pool));
	explain_damage(process, finding, &element, &damage);
}

/* The pool's first damaged element; NULL if it has none. */
static struct finding *report_first_damaged(struct process *process, struct findings *findings, const struct pool *pool)
{
	const struct flaw *flaw = &audit_of(process, pool)->flaws[FLAW_DAMAGED];
	struct element_damage damage;

	if (flaw->count == 0 || !element_read_damage(process, &flaw->element, &damage))
		return NULL;

	struct finding *finding =
		finding_add(process->arena, findings, damage.is_in_header ? CONFIRMED : LIKELY, ROLE_BESIDE);

	finding_set_object(finding, element_type(&flaw->element), flaw->element.address);
	ADD_SUMMARY(process, finding, "In {}, {} is damaged.", as_pool(process->arena, pool),
	            as_element(process->arena, &flaw->element));
	explain_damage(process, finding, &flaw->element, &damage);
	finding_count_others(process, finding, flaw->count);
	return finding;
}

bool report_overrun_elements(struct process *process, struct findings *findings, const struct pool *pool)
{
	return report_first_damaged(process, findings, pool);
}

static bool mbuf_has_pointer(struct process *process, uint64_t address, uint64_t pointer)
{
	struct mbuf mbuf;

	return mbuf_read(process, address, &mbuf) && (mbuf.next == pointer || mbuf.pool == pointer);
}

/* The mbuf that a wild `next` or `pool` was read from is seldom still in a register. The audit finds it. */
static void explain_wild_link(struct process *process, struct findings *findings, const struct suspect *suspect)
{
	if (!suspect->is_behind_fault || !type_is_of_data_path(suspect->step->type))
		return;
	EACH (pool, pools_of(process)) {
		struct finding *finding = (*pool)->holds_mbufs ? report_first_damaged(process, findings, *pool) : NULL;

		if (!finding)
			continue;
		finding->role = ROLE_CAUSE;
		finding_explain(process->arena, finding, suspect);
		finding_involve(process->arena, finding, tid_of(suspect->stack));
		ADD_SUMMARY(process, finding, "Thread {thread} took {pointer} for an {pointer_type}, and faulted.",
		            as_thread(tid_of(suspect->stack)), as_address(suspect->object->address),
		            suspect_noun(suspect));
		if (!mbuf_has_pointer(process, finding->address, suspect->object->address))
			finding_limit(finding, LIKELY);
		return;
	}
}

static void check(const struct inquiry *inquiry, struct findings *findings)
{
	explain_suspects(inquiry, findings, OBJECT_DAMAGED, explain_use);
	explain_suspects(inquiry, findings, OBJECT_WILD, explain_wild_link);
}

const struct rule mbuf_overrun_rule = {
	.class = "overwritten",
	.check = check,
};
