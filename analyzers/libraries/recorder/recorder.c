#include "analyzers/libraries/recorder/recorder.h"

#include "analyzers/model/chains/path.h"
#include "analyzers/model/history/history.h"

/*
 * Whatever points into a page that the guard closed stands for the object that lay there, with or without a type from
 * the code. It has a layout only if it points to the handle itself.
 */
static bool name_guarded_step(struct process *process, struct step *step)
{
	const struct record *closer = guard_closer_of(process, step->object->address);
	const struct type *type = record_type(closer);

	if (!type)
		return false;
	step_assign_type(process, step, type, CONFIRMED);
	if (closer->object != step->object->address)
		step->layout = NULL;
	step->object = object_examine(process, type, closer->object, NULL);
	return true;
}

/* Whether the code took `next` for the very handle that an object of this type has in that place. */
static bool is_used_as(struct process *process, const struct type *type, const struct step *next)
{
	if (!next || !next->type || next->link->origin != ORIGIN_MEMBER)
		return false;

	const struct reference *reference = type_reference_at(type, type_layout(process, type), next->link->offset);

	return reference && reference->type == next->type && object_is_bad(next->object);
}

/* The program may have had the block for a struct of its own since, so the address alone is not enough. */
static void name_destroyed_step(struct process *process, struct step *step, const struct step *next)
{
	uint64_t address = step->object->address;
	const struct type *type = recorded_type_at(process, address);

	if (step->type_name || !life_of(process, type, address).destroyed || !is_used_as(process, type, next))
		return;
	step_assign_type(process, step, type, LIKELY);
	step->object = object_examine(process, type, address, NULL);
}

static void name_steps(struct process *process, __attribute__((unused)) const struct calls *calls, struct path *path)
{
	EACH (step, path) {
		const struct step *next = step + 1 < path->items + path->count ? step + 1 : NULL;

		if (step->type || !step->object || step->link->origin == ORIGIN_INTERIOR)
			continue;
		if (!name_guarded_step(process, step))
			name_destroyed_step(process, step, next);
	}
}

const struct library recorder_library = {
	.name = "recorder",
	.modules = NAMES(RECORDER_NAME),
	.refine_path = name_steps,
};
