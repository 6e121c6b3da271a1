/*
 * Judges the links of a typed chain that only the chain as a whole explains: one whose holder was freed when its port
 * was closed, and one that belongs to the primary process.
 */
#include "analyzers/libraries/dpdk/internal.h"
#include "analyzers/process/places.h"

static bool step_is_dpdks(const struct step *step)
{
	return step && step_is_handle(step) && library_of_type(step->type) == &dpdk_library;
}

/* The judge's answers are shared, so a step gets a copy of its object before that is changed. It has no evidence. */
static struct object *own_copy(struct process *process, struct step *step)
{
	struct object *copy = ARENA_NEW(process->arena, struct object);

	*copy = *step->object;
	copy->evidence = (struct phrases){0};
	step->object = copy;
	return copy;
}

/* Whether a pointer was read through this step. rte_eth_dev_data does not count, since a closed port keeps it. */
static bool led_to_pointer(const struct path *path, const struct step *step)
{
	for (const struct step *later = step + 1; later < path->items + path->count; later++)
		if (later->link->has_value && later->link->value && later->type != &rte_eth_dev_data_type)
			return true;
	return false;
}

/* Whether it is a driver's private struct that is damaged, and still holds what was read from it. */
static bool was_damaged_when_read(const struct step *step)
{
	if (!type_is_dev_private(step->type) || step[1].link->changed)
		return false;
	return step->object && step->object->state == OBJECT_DAMAGED;
}

/*
 * Closing a port clears it and its driver's private struct, and rte_free() clears what it frees. So a pointer that was
 * read through them was read while they were live.
 */
static void excuse_owners(struct path *path)
{
	for (size_t i = 0; i + 1 < path->count; i++) {
		struct step *step = &path->items[i];

		if (step_is_dpdks(step) && step->type->is_owner)
			step->was_live = led_to_pointer(path, step) && !was_damaged_when_read(step);
	}
}

static void conclude_closed_unseen(struct process *process, struct step *holder, const struct dpdk_port *port)
{
	struct object *object = own_copy(process, holder);

	object->is_unseen = true;
	object_conclude(object, OBJECT_FREED, LIKELY,
	                PHRASE(process->arena, "{}; its port is closed", as_phrase(object->note)));
	object_add_evidence(process, object,
	                    PHRASE(process->arena,
	                           "Port {port} was closed after this call began: its dev_ops is NULL now. Closing "
	                           "frees the {type}. Its own memory is not in the core.",
	                           as_number(port->id), as_word(holder->type->name)));
}

/* Why a part of the port may have been freed since it was read, as the start of a sentence; or NULL. */
static const struct phrase *reason_for_reuse(struct process *process, const struct step *holder,
                                             const struct dpdk_port *port)
{
	if (port_is_closed(port))
		return PHRASE(process->arena, "Its port is closed");
	if (holder->link->changed)
		return PHRASE(process->arena, "The pointer to it has changed since it was read");

	/* A driver frees a part first, and clears its pointer afterwards or never. */
	int closer = port_closer(process, port);

	if (closer)
		return PHRASE(process->arena, "Thread {destroyer} is closing its port", as_thread(closer));
	return NULL;
}

static void conclude_reused(struct process *process, struct step *holder, const struct step *step,
                            const struct phrase *reason)
{
	struct arena *arena = process->arena;
	struct object *object = own_copy(process, holder);

	object_conclude(object, OBJECT_FREED, LIKELY, PHRASE(arena, "{}, and the memory reused", as_state("freed")));
	object_add_evidence(process, object,
	                    PHRASE(arena, "{}, and {address} is now {} that holds no {member_type}.", as_phrase(reason),
	                           as_address(object->address), as_phrase(place_describe(process, object->address)),
	                           as_word(step->type->name)));
}

static void doubt_source(struct process *process, const struct step *holder, struct step *step)
{
	struct object *object = own_copy(process, step);

	object->source_is_unseen = true;
	object->grade = POSSIBLE;
	object_add_evidence(process, object,
	                    PHRASE(process->arena,
	                           "It was read from the {holder_type} at {holder}, which is not in the core. If that "
	                           "had been freed, it would look the same.",
	                           as_word(holder->type->name), as_address(holder->object->address)));
}

/* Where nothing shows that the holder is what it was, its memory may have been freed and handed out again. */
static void limit_to_likely(struct process *process, struct step *step)
{
	struct phrases evidence = step->object->evidence;
	struct object *object = own_copy(process, step);

	object->evidence = evidence;
	object->grade = weaker(object->grade, LIKELY);
}

/* The chain breaks off where the thread's stack does, so the links before this one are not known. */
static void doubt_root(struct process *process, struct step *step)
{
	const struct link *link = step->link;

	if (link->sightings.count == 0 || !dpdk_stack_is_missing(process, link->sightings.items[0].activation->stack))
		return;

	struct object *object = own_copy(process, step);

	object->source_is_unseen = true;
	object->grade = POSSIBLE;
	object_add_evidence(process, object,
	                    PHRASE(process->arena,
	                           "The thread's stack is not in the core. If the pointer had been read "
	                           "from freed memory, it would look the same."));
}

/* A link that failed was read from `holder`. Decides whether that was still what it used to be. */
static void judge_holder(struct process *process, struct step *holder, struct step *step, const struct dpdk_port *port)
{
	if (object_is_bad(holder->object) || holder->type->is_owner)
		return;
	if (holder->object->state != OBJECT_UNREADABLE) {
		const struct phrase *reason = reason_for_reuse(process, holder, port);

		if (reason)
			conclude_reused(process, holder, step, reason);
		else if (!holder->type->check)
			limit_to_likely(process, step);
		return;
	}
	if (port_is_closed(port))
		conclude_closed_unseen(process, holder, port);
	else if (step->object->state != OBJECT_FREED)
		doubt_source(process, holder, step);
}

/* Whether it is one of the structs that the primary fills in. Each process has an rte_eth_dev of its own. */
static bool is_shared_struct(const struct step *step)
{
	return step_is_dpdks(step) && step->type != &rte_eth_dev_type;
}

static bool was_read_from_shared_memory(const struct dpdk *dpdk, const struct step *holder, const struct link *link)
{
	const struct dpdk_mapping *source = NULL;

	if (link->has_address)
		source = dpdk_memory_at(dpdk, link->address);
	if (source)
		return source->is_shared;
	/* Where the core does not list EAL's memory, only the holder's type can tell. */
	return dpdk->memory.count == 0 && is_shared_struct(holder);
}

/* Whether the step's value could be an address in another process's own memory. */
static bool may_be_private_address(struct process *process, const struct step *step)
{
	uint64_t value = step->object->address;

	if (value < LOWEST_POINTER || value > INT64_MAX || !process->dump->arch->is_canonical(value))
		return false;
	if (value_is_text(value))
		return false;
	if (step->type && value % WORD)
		return false;
	return !dpdk_memory_at(dpdk_of(process), value) && !page_was_released(process, value);
}

/* A secondary maps the hugepages at the primary's addresses, and nothing else. `holder` may be NULL. */
static bool is_foreign(struct process *process, const struct step *holder, const struct step *step)
{
	const struct dpdk *dpdk = dpdk_of(process);
	const struct object *object = step->object;

	if (dpdk->process_type != DPDK_SECONDARY)
		return false;
	/* The holder has been replaced since, so the value may be whatever its memory was reused for. */
	if (step_is_handle(holder) && holder->link->changed)
		return false;
	if (!was_read_from_shared_memory(dpdk, holder, step->link) || !may_be_private_address(process, step))
		return false;
	/* The program may well keep objects of its own in hugepages, and destroy them. */
	if (!is_shared_struct(holder) || !step_is_handle(step))
		return object->state == OBJECT_WILD;
	if (step_is_dpdks(step) && dpdk->memory.count == 0)
		return false;
	return object->state != OBJECT_SOUND || object->defects.count || object->signs == SIGNS_NONE;
}

static bool has_failed(const struct step *step)
{
	if (object_is_bad(step->object))
		return true;
	if (!step->type || step->object->defects.count == 0)
		return false;
	EACH_DRIVER (driver)
		if (step->type == (*driver)->fragile_type)
			return true;
	return false;
}

void links_judge(struct process *process, struct path *path, const struct dpdk_port *port)
{
	excuse_owners(path);
	EACH (step, path) {
		struct step *holder = NULL;

		if (!step->object || step->was_live)
			continue;
		if (step_is_member(path, step) && step[-1].object)
			holder = step - 1;
		if (is_foreign(process, holder, step)) {
			struct object *object = own_copy(process, step);

			object_conclude(object, OBJECT_FOREIGN, LIKELY, place_describe(process, object->address));
			return;
		}
		if (!has_failed(step))
			continue;
		if (step_is_dpdks(holder) && step_is_handle(step))
			judge_holder(process, holder, step, port);
		else if (step == path->items)
			doubt_root(process, step);
		return;
	}
}
