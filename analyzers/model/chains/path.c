/* Examines each link of a chain and picks the first bad one. */
#include "analyzers/model/chains/path.h"

#include "analyzers/model/calls/terms.h"
#include "analyzers/model/chains/typing.h"
#include "analyzers/model/judge/match.h"
#include "analyzers/model/library.h"
#include "dump/memory.h"

/*
 * Whether the code passed the struct to a call after it had read `child` from it. In `qp = conn->qp; free(conn);
 * ibv_destroy_qp(qp)`, conn was live when it was read.
 */
static bool was_passed_on_after_load(const struct link *child)
{
	const struct sighting *origin = &child->sightings.items[child->sightings.count - 1];

	if (!term_is(origin->term, NODE_LOAD))
		return false;

	const struct node *load = origin->term.node;

	EACH (site, &origin->activation->function->sites) {
		const struct instruction *call = site->instruction;

		if (call->address <= load->pc || call->address + call->length > origin->activation->pc)
			continue;
		if (terms_alike(site->arguments[0], term_base(load->operand)))
			return true;
	}
	return false;
}

bool link_is_free_mark(struct process *process, const struct link *link)
{
	return link->has_address && link->has_value &&
	       heap_word_is_free_mark(process->heap, link->address, link->value);
}

/* A block that is free now may have been freed after the next link was read from it. Then it is not to blame. */
static bool was_free_when_read(struct process *process, const struct step *step, const struct step *child)
{
	if (!child || child->link->origin != ORIGIN_MEMBER)
		return true;
	if (link_is_free_mark(process, child->link))
		return true;
	if (step_is_handle(step)) {
		bool is_being_destroyed = step->api && step->api->role == API_DESTROYS;

		return !is_being_destroyed || !child->link->changed;
	}
	if (!object_is_bad(child->object) || child->link->changed)
		return false;
	return !was_passed_on_after_load(child->link);
}

static bool is_to_blame(struct process *process, const struct step *step, const struct step *child)
{
	if (!object_is_bad(step->object) || step->was_live)
		return false;
	if (step->object->state == OBJECT_FOREIGN)
		return true;
	if (step->object->state == OBJECT_FREED)
		return was_free_when_read(process, step, child);
	if (step_is_handle(step))
		return true;
	/* If a load through it worked, it was no bad pointer then. */
	return !child || child->link->origin == ORIGIN_INTERIOR;
}

static const struct step *step_after(const struct path *path, const struct step *step)
{
	if (step + 1 == path->items + path->count)
		return NULL;
	return step + 1;
}

/* Sets `first_bad` and `is_rdma`. */
static void conclude_path(struct process *process, struct path *path)
{
	path->first_bad = NULL;
	EACH (step, path) {
		if (step->type)
			path->is_rdma = true;
		if (!path->first_bad && is_to_blame(process, step, step_after(path, step)))
			path->first_bad = step;
	}
}

void step_assign_type(struct process *process, struct step *step, const struct type *type, enum confidence grade)
{
	step->type = type;
	step->type_name = type->name;
	step->layout = type_layout(process, type);
	step->grade = grade;
}

/* Whether `next` is a handle that is NULL in an object of this type until that is set up. Accepts NULL. */
static bool is_unset_reference(struct process *process, const struct type *type, const struct link *next)
{
	if (!next || next->origin != ORIGIN_MEMBER)
		return false;
	if (!next->has_value || next->value != 0)
		return false;

	const struct reference *reference = type_reference_at(type, type_layout(process, type), next->offset);

	return reference && reference->when_null;
}

/*
 * With no word from the code on its type, memory that passes for a distinctive object is taken for one. That takes many
 * signs, since the program's own structs often begin with a context and a PD too.
 */
static void identify_by_shape(struct process *process, struct step *step, const struct link *next)
{
	const struct link *link = step->link;
	enum signs needed = SIGNS_MANY;

	if (!link->has_value || link->origin == ORIGIN_INTERIOR || !handles_are_possible(process))
		return;

	const struct type *type = type_at(process, link->value);

	if (!type || type->is_vague)
		return;
	/* An object that is not set up yet has few signs. That the code read one of its unset handles is another. */
	if (is_unset_reference(process, type, next))
		needed = SIGNS_SEVERAL;
	if (object_examine(process, type, link->value, NULL)->signs >= needed)
		step_assign_type(process, step, type, LIKELY);
}

/* free() takes the first two words of an object, and leaves the rest. */
static void identify_by_remains(struct process *process, struct step *step)
{
	const struct link *link = step->link;

	if (!link->has_value || link->origin == ORIGIN_INTERIOR || !handles_are_possible(process))
		return;
	if (object_examine(process, NULL, link->value, NULL)->state != OBJECT_FREED)
		return;

	const struct type *type = type_of_remains(process, link->value);

	if (type)
		step_assign_type(process, step, type, LIKELY);
}

/* Whether it is a library's own code that had the link in hand. */
static bool is_in_hands_of_library(struct process *process, const struct link *link)
{
	return link->sightings.count && code_is_rdma(process, link->sightings.items[0].activation->pc);
}

/*
 * A provider keeps pointers to its own structs, as a CQ does to the QP of its last completion. Such a link stands for
 * the handle inside. It has no layout, since the code's offsets do not count from the handle.
 */
static void identify_outer_struct(struct process *process, struct step *step)
{
	const struct link *link = step->link;

	if (link->origin == ORIGIN_INTERIOR || !handles_are_possible(process) || !is_in_hands_of_library(process, link))
		return;

	const struct object *object = object_inside(process, link->value);

	if (!object || object->state != OBJECT_FREED)
		return;
	step_assign_type(process, step, object->type, LIKELY);
	step->layout = NULL;
	step->object = object;
}

/* `next` is the link after this one, or NULL. A function pointer has a name, but no type. */
static void add_step(struct process *process, const struct calls *calls, struct path *path, const struct link *link,
                     const struct link *next, bool is_code)
{
	struct step *step = LIST_ADD(process->arena, path);
	const struct step *parent = path->count > 1 ? step - 1 : NULL;
	const struct object *holder = NULL;

	step->link = link;
	step_deduce(process, calls, parent, step);
	if (is_code)
		*step = (struct step){.link = link, .expression = step->expression, .grade = step->grade};
	if (!is_code && !step->type_name)
		identify_by_shape(process, step, next);
	if (!is_code && !step->type_name)
		identify_by_remains(process, step);
	if (step_is_handle(parent))
		holder = parent->object;
	if (!link->has_value)
		return;
	step->object = object_examine(process, step->type, link->value, holder);
	if (!is_code && !step->type && step->object->state == OBJECT_FREED)
		identify_outer_struct(process, step);
}

/* Links at the start of the chain that have no value say nothing. The last link always stays. */
static void drop_lost_start(struct chain *chain)
{
	while (chain->count > 1 && !chain->items[0].has_value) {
		chain->items++;
		chain->count--;
		chain->items[0].origin = ORIGIN_UNKNOWN;
	}
}

struct path path_from_chain(struct process *process, const struct calls *calls, struct chain chain, bool ends_in_code)
{
	struct path path = {0};

	drop_lost_start(&chain);
	EACH (link, &chain) {
		if (link + 1 < chain.items + chain.count)
			add_step(process, calls, &path, link, link + 1, false);
		else
			add_step(process, calls, &path, link, NULL, ends_in_code);
	}
	EACH_LIBRARY (library)
		if ((*library)->refine_path)
			(*library)->refine_path(process, calls, &path);
	conclude_path(process, &path);
	return path;
}

/* The link from a handle through one of its references, which may be NULL. Returns NULL if there is none. */
static const struct link *link_through(struct process *process, const struct step *step,
                                       const struct reference *reference)
{
	struct member member;

	if (!step_is_handle(step) || !step->object)
		return NULL;
	if (!reference || !layout_member(step->layout, reference->member, &member))
		return NULL;

	struct link *link = ARENA_NEW(process->arena, struct link);

	*link = (struct link){
		.origin = ORIGIN_MEMBER,
		.offset = (int64_t)member.offset,
		.has_address = true,
		.address = step->object->address + member.offset,
		.assumed = step->link->assumed,
	};
	link->has_value = memory_word(process->dump, link->address, &link->value);
	return link;
}

void path_follow(struct process *process, const struct calls *calls, struct path *path,
                 const struct reference *reference)
{
	const struct link *link = link_through(process, &path->items[path->count - 1], reference);

	if (!link)
		return;
	add_step(process, calls, path, link, NULL, false);
	if (!object_is_bad(path->items[path->count - 1].object))
		path->count--;
	conclude_path(process, path);
}

struct path path_to_argument(struct process *process, const struct calls *calls, const struct call *call,
                             unsigned int position)
{
	struct chain chain = chain_ending_in(call->activation, call_term(call, position));
	struct path path = path_from_chain(process, calls, chain, false);

	if (path.count && !path.first_bad)
		path_follow(process, calls, &path, type_origin(path.items[path.count - 1].type));
	return path;
}
