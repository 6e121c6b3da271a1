/* What rules share in writing their findings. */
#include <inttypes.h>

#include "analyzers/rules/rule.h"

struct finding *finding_add(struct triage *triage, const char *class, enum confidence confidence, enum bearing bearing)
{
	struct finding *finding = LIST_ADD(triage->arena, &triage->report.findings);

	*finding = (struct finding){.class = class, .confidence = confidence, .bearing = bearing};
	return finding;
}

void finding_set_object(struct finding *finding, const char *type, uint64_t address)
{
	finding->has_object = true;
	finding->object_type = type;
	finding->object_address = address;
}

void finding_involve(struct triage *triage, struct finding *finding, int tid)
{
	EACH (known, &finding->tids)
		if (*known == tid)
			return;
	if (tid)
		LIST_PUSH(triage->arena, &finding->tids, tid);
}

/* Garbage or NULL is the first bad link only if the object that it was read from is known to be sound. */
static void doubt_holder(struct triage *triage, struct finding *finding, const struct suspect *suspect)
{
	const struct step *holder = suspect->step > suspect->path.items ? suspect->step - 1 : NULL;
	const struct object *object = holder ? holder->object : NULL;

	if (!object || (suspect->object->state != OBJECT_WILD && suspect->object->state != OBJECT_NULL))
		return;
	if (object->state == OBJECT_UNREADABLE) {
		finding->confidence = weaker(finding->confidence, step_is_handle(holder) ? POSSIBLE : LIKELY);
		EVIDENCE(triage, finding,
		         "It was read from memory at 0x%" PRIx64
		         " that is not in the core, and that may itself be freed or damaged.",
		         object->address);
	} else if ((object->has_block && object->block.state == BLOCK_UNKNOWN) ||
	           (triage->dump->truncated && !object->has_block) ||
	           (step_is_handle(holder) && holder->layout &&
	            suspect->step->link->offset >= (int64_t)holder->layout->size)) {
		finding->confidence = weaker(finding->confidence, LIKELY);
		EVIDENCE(triage, finding, "What it was read from, at 0x%" PRIx64 ", could not be checked in full.",
		         object->address);
	}
}

static bool follows_unread_link(const struct suspect *suspect)
{
	for (const struct step *step = suspect->path.items; step < suspect->step; step++)
		if (step->object && step->object->state == OBJECT_UNREADABLE)
			return true;
	return false;
}

struct finding *finding_about(struct triage *triage, const char *class, const struct suspect *suspect)
{
	struct finding *finding =
		finding_add(triage, class, weaker(suspect->step->grade, suspect->object->grade), suspect->bearing);

	finding_set_object(finding, suspect->step->type_name, suspect->object->address);
	finding_involve(triage, finding, suspect->stack->thread->tid);
	finding->site = suspect->api ? suspect->api->name : NULL;
	EACH (evidence, &suspect->object->evidence)
		LIST_PUSH(triage->arena, &finding->evidence, *evidence);
	doubt_holder(triage, finding, suspect);
	/* The part of a core that is cut off may hold an earlier bad link, or the thread that is clearing this one. */
	if (triage->dump->truncated && (suspect->object->state == OBJECT_WILD ||
	                                suspect->object->state == OBJECT_NULL || follows_unread_link(suspect)))
		finding->confidence = weaker(finding->confidence, LIKELY);
	if (suspect->step->grade == POSSIBLE)
		EVIDENCE(triage, finding,
		         "The type rests on the shape of the call alone. A C++ virtual call can look the same.");
	else if (suspect->step->link->assumed)
		EVIDENCE(triage, finding, "One step of the pointer chain could not be checked against a saved value.");
	return finding;
}

bool cause_is_found(const struct triage *triage)
{
	EACH (finding, &triage->report.findings)
		if (finding->bearing == BEARING_CAUSE)
			return true;
	return false;
}

const char *suspect_noun(const struct suspect *suspect)
{
	return suspect->step->type_name ? suspect->step->type_name : "heap block";
}

const char *suspect_action(struct triage *triage, const struct suspect *suspect)
{
	int tid = suspect->stack->thread->tid;

	if (!suspect->api)
		return SAY(triage, "Thread %d used", tid);
	if (suspect->api == suspect->step->api)
		return SAY(triage, "Thread %d called %s on", tid, suspect->api->name);
	return SAY(triage, "For %s, thread %d followed %s to", suspect->api->name, tid,
	           path_expression(triage->arena, &suspect->path, suspect->step));
}
