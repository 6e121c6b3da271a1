/* Types enter a stripped chain at the API and flow down through members. DWARF adds the program's own. */
#include "analyzers/model/chains/typing.h"

#include "analyzers/model/calls/sites.h"
#include "analyzers/model/calls/terms.h"
#include "analyzers/model/chains/elements.h"
#include "analyzers/model/chains/expressions.h"
#include "analyzers/model/chains/producers.h"
#include "analyzers/model/judge/inspection.h"
#include "analyzers/model/judge/roots.h"
#include "analyzers/model/library.h"
#include "dump/memory.h"
#include "symbols/source/source.h"

/*
 * Gives the step one of the libraries' types, unless it has one with as good a grade. It takes the place of a struct of
 * the program's, unless it is a mere guess. Returns whether the step took it.
 */
static bool suggest_type(struct process *process, struct step *step, const struct type *type, enum confidence grade)
{
	if (step->type && grade <= step->grade)
		return false;
	if (step->type_name && grade == POSSIBLE)
		return false;
	step_assign_type(process, step, type, grade);
	return true;
}

/* The same for a struct that a declaration names. One of the program's own is taken only by a step that has no type. */
static void suggest_struct(struct process *process, struct step *step, const char *name, const struct layout *layout,
                           enum confidence grade)
{
	const struct type *type = type_of_struct(name);

	if (type) {
		if (suggest_type(process, step, type, grade) && layout)
			step->layout = layout;
		return;
	}
	if (!name || step->type_name)
		return;
	step->type_name = name;
	step->layout = layout;
	step->grade = grade;
}

static void suggest_argument(struct process *process, struct step *step, const struct api *api, unsigned int position,
                             enum confidence grade)
{
	suggest_type(process, step, api->arguments[position], grade);
	if (!step->api && step->type == api->arguments[position])
		step->api = api;
}

/* Whether the link is this argument of the call: the very same copy, or a value that is equal and not NULL. */
static bool is_argument(const struct link *link, const struct call *call, unsigned int position)
{
	struct term term = call_term(call, position);
	uint64_t argument;

	EACH (sighting, &link->sightings)
		if (sighting->activation == call->activation && terms_alike(sighting->term, term))
			return true;
	if (!link->has_value || !link->value)
		return false;
	return term_value(call->activation, term, &argument) && argument == link->value;
}

/* The calls that the thread is in, from the program's inwards. */
static void deduce_from_calls(struct process *process, const struct calls *calls, struct step *step)
{
	for (size_t i = calls->count; i > 0; i--) {
		const struct call *call = &calls->items[i - 1];

		for (unsigned int position = 0; position < API_ARGUMENTS; position++)
			if (call->api->arguments[position] && is_argument(step->link, call, position))
				suggest_argument(process, step, call->api, position, call->grade);
	}
}

static bool site_may_use(const struct site *site, struct term term)
{
	struct term target = term_stored(site->target);

	for (unsigned int i = 0; i < API_ARGUMENTS; i++)
		if (terms_alike(site->arguments[i], term))
			return true;
	/* A root is not passed on. The call goes through it. */
	return term_is(target, NODE_LOAD) && target.node->operand.node;
}

static void deduce_from_site(struct process *process, const struct sighting *sighting, const struct site *site,
                             struct step *step)
{
	struct dispatch dispatch;

	if (!site_may_use(site, sighting->term) || !dispatch_at(process, sighting->activation, site, &dispatch))
		return;
	if (dispatch.api) {
		for (unsigned int i = 0; i < API_ARGUMENTS; i++)
			if (dispatch.api->arguments[i] && terms_alike(site->arguments[i], sighting->term))
				suggest_argument(process, step, dispatch.api, i, dispatch.grade);
	}
	if (dispatch.root_type && terms_alike(dispatch.root, sighting->term))
		suggest_type(process, step, dispatch.root_type, dispatch.grade);
}

/* The site that the activation is at, or else the first after it in the code; or NULL. */
static const struct site *next_site(const struct activation *activation)
{
	const struct site *next = NULL;

	EACH (site, &activation->function->sites) {
		if (site->instruction->address + site->instruction->length <= activation->pc)
			continue;
		if (!next || site->instruction < next->instruction)
			next = site;
	}
	return next;
}

/* What else the same functions do with the value, beginning with what they were about to do. */
static void deduce_from_uses(struct process *process, struct step *step)
{
	EACH (sighting, &step->link->sightings) {
		if (!sighting->term.node)
			continue;

		const struct site *next = next_site(sighting->activation);

		if (next)
			deduce_from_site(process, sighting, next, step);

		/* The other sites tell the type, but not which call was being made. */
		const struct api *api = step->api;

		EACH (site, &sighting->activation->function->sites)
			if (!step->type || step->grade < CONFIRMED)
				deduce_from_site(process, sighting, site, step);
		step->api = api;
	}
}

/* Whether the pointer leads to no memory, or to memory that an overflow has wiped. */
static bool points_to_nothing(struct process *process, const struct link *link)
{
	struct block block;

	if (!link->has_value)
		return false;
	if (memory_probe(process->dump, link->value) == MEMORY_UNMAPPED)
		return true;
	return heap_block_at(process->heap, link->value, &block) && block.header_damaged;
}

/* Whether the step's type rests on the shape of a call alone. */
static bool has_assumed_type(const struct step *parent, const struct step *step)
{
	return step->type && step->grade < CONFIRMED && !step_is_handle(parent);
}

/* The call that returned the value. */
static void deduce_from_producer(struct process *process, const struct step *parent, struct step *step)
{
	const struct api *producer = producer_of(process, step->link);
	enum confidence grade = CONFIRMED;
	bool is_assumed = has_assumed_type(parent, step);

	/* A pointer to nothing shows no type, so it is worth searching the module for who stores to its place. */
	if (!producer && (is_assumed || (!step->type_name && points_to_nothing(process, step->link))))
		producer = producer_elsewhere(process, parent ? parent->link : NULL, step->link, &grade);
	if (!producer)
		return;
	/* Where it came from and what it is used for are independent, so they prove a type on which they agree. */
	if (is_assumed && step->type == producer->result)
		grade = CONFIRMED;
	suggest_type(process, step, producer->result, grade);
	if (step->type == producer->result)
		step->made_by = producer;
}

static void deduce_from_array(struct process *process, struct step *step)
{
	const struct type *type = type_of_null_element(process, step->link);

	if (type)
		suggest_type(process, step, type, LIKELY);
}

static bool find_member_at(struct process *process, const struct layout *layout, uint64_t offset, struct member *out)
{
	return layout && layout_member_at(process->arena, layout, offset, out) && out->offset == offset;
}

static void suggest_pointee(struct process *process, struct step *step, const struct member *member,
                            enum confidence grade)
{
	if (member->kind == MEMBER_POINTER && member->indirections == 1)
		suggest_struct(process, step, member->type, layout_pointee(process->layouts, member), grade);
}

/* Whether the link is a member of the parent at a known offset. That of an array element needs both addresses. */
static bool is_known_member(const struct step *parent, const struct link *link)
{
	if (link->origin != ORIGIN_MEMBER)
		return false;
	return !link->indexed || (link->has_address && parent->link->has_value);
}

/* A root lies at the end of a larger struct, whose members are reached through it. */
static bool find_member_before_root(struct process *process, const struct type *type, int64_t offset,
                                    struct member *out)
{
	if (offset >= 0 || !type || !type->root)
		return false;
	return root_member_at(process, type, offset, out);
}

static void deduce_from_parent(struct process *process, const struct step *parent, struct step *step)
{
	int64_t offset = step->link->offset;
	struct member member;

	if (!is_known_member(parent, step->link))
		return;

	const struct reference *reference = type_reference_at(parent->type, parent->layout, offset);

	if (reference) {
		step->expression = member_expression(process->arena, reference->member);
		suggest_type(process, step, reference->type, parent->grade);
	} else if (find_member_before_root(process, parent->type, offset, &member)) {
		step->expression = member_expression(process->arena, member.name);
	} else if (find_member_at(process, parent->layout, (uint64_t)offset, &member)) {
		step->expression = member_expression(process->arena, member.name);
		suggest_pointee(process, step, &member, parent->grade);
	}
}

/* Whether the variable's register or stack slot has the very value that was sighted, and not just an equal one. */
static bool variable_is_copy(const struct variable *variable, const struct sighting *sighting)
{
	const struct flow_state *state = sighting->activation->state;
	uint64_t address;

	if (variable->held_in >= ARCH_MAX_REGISTERS)
		return false;
	if (variable->held_in >= 0)
		return terms_alike(state->registers[variable->held_in], sighting->term);
	if (!variable->has_address)
		return false;
	for (size_t i = 0; i < state->slot_count; i++) {
		if (!terms_alike(state->slots[i].value, sighting->term))
			continue;
		if (term_value(sighting->activation, state->slots[i].address, &address) && address == variable->address)
			return true;
	}
	return false;
}

static bool variable_holds(const struct variable *variable, const struct sighting *sighting, const struct step *step)
{
	if (!step->link->has_value || !variable->has_value || variable->value != step->link->value)
		return false;
	/* Any number of variables may be NULL. */
	if (step->link->value == 0)
		return variable_is_copy(variable, sighting);
	/*
	 * A local on the stack that is not set yet keeps what an earlier call left there. An equal value there counts
	 * only if nothing else gives a type.
	 */
	if (variable->has_address && !variable->is_argument && step->type_name)
		return variable_is_copy(variable, sighting);
	return true;
}

/* The struct that the variable is or points to; or NULL. */
static const struct layout *layout_of_variable(struct process *process, const struct variable *variable,
                                               unsigned int *indirections)
{
	if (!variable->has_type)
		return NULL;
	return layout_of_die(process->layouts, &variable->type, indirections);
}

/* Returns whether the link was loaded from the variable, or from one of its members. */
static bool deduce_from_storage(struct process *process, const struct variable *variable, struct step *step)
{
	unsigned int indirections = 0;
	const struct layout *layout = layout_of_variable(process, variable, &indirections);
	uint64_t offset = step->link->address - variable->address;
	struct member member;

	if (!layout || !variable->has_address || !step->link->has_address)
		return false;
	if (indirections > 0 && offset != 0)
		return false;
	if (indirections == 0 && offset >= layout->size)
		return false;
	step->expression = variable_expression(process->arena, variable->name);
	if (indirections == 1)
		suggest_struct(process, step, layout->name, layout, CONFIRMED);
	if (indirections == 0 && find_member_at(process, layout, offset, &member)) {
		step->expression = PHRASE(process->arena, "{}.{}", as_symbol(variable->name), as_symbol(member.name));
		suggest_pointee(process, step, &member, CONFIRMED);
	}
	return true;
}

/* Whether the struct is the program's, and cannot have a handle at its start as a provider's does. */
static bool excludes_handle(const struct layout *layout)
{
	if (!layout || type_of_struct(layout->name) || layout->member_count == 0)
		return false;
	return layout->members[0].kind == MEMBER_POINTER || layout->members[0].kind == MEMBER_NUMBER;
}

/* Whether the step, or a variable of the frame, has the value as a pointer to such a struct. */
static bool has_rival_declaration(struct process *process, const struct variables *variables,
                                  const struct sighting *sighting, const struct step *step)
{
	if (!step->type && excludes_handle(step->layout))
		return true;
	EACH (variable, variables) {
		unsigned int indirections = 0;

		if (!variable_holds(variable, sighting, step))
			continue;
		/* It may not be set yet. */
		if (variable->has_address && !variable->is_argument && !variable_is_copy(variable, sighting))
			continue;
		if (excludes_handle(layout_of_variable(process, variable, &indirections)) && indirections == 1)
			return true;
	}
	return false;
}

/*
 * What a variable that points to `layout` is worth. Code casts a cookie to each type that it may have before it looks
 * at the tag, and a stale handle equals whatever got its block. Between two declarations, the memory decides.
 */
static enum confidence grade_of_declaration(struct process *process, const struct variables *variables,
                                            const struct sighting *sighting, const struct step *step,
                                            const struct layout *layout)
{
	const struct type *type = type_of_struct(layout->name);

	if (!type_is_handle(type) || type->private_type || code_is_rdma(process, sighting->activation->pc))
		return CONFIRMED;
	if (!has_rival_declaration(process, variables, sighting, step))
		return CONFIRMED;

	struct inspection inspection = inspect(process, type, step->link->value);

	if (inspection_is_clean(&inspection))
		return CONFIRMED;
	if (!is_data_pointer(process->dump, step->link->value) || inspection_signs(&inspection) >= SIGNS_SEVERAL)
		return LIKELY;
	return POSSIBLE;
}

/* The variables of the frame in which the value was sighted. Only the first step of a chain takes its name from one. */
static void deduce_from_frame(struct process *process, const struct sighting *sighting, struct step *step,
                              bool is_first)
{
	const struct activation *activation = sighting->activation;
	struct variables variables = frame_variables(process->modules, activation->stack, activation->frame_index);

	EACH (variable, &variables) {
		unsigned int indirections;

		if (step->link->origin == ORIGIN_STACK && deduce_from_storage(process, variable, step))
			continue;
		if (!variable->has_type || !variable_holds(variable, sighting, step))
			continue;

		const struct layout *layout = layout_of_variable(process, variable, &indirections);

		if (!layout || indirections != 1)
			continue;

		enum confidence grade = grade_of_declaration(process, &variables, sighting, step, layout);

		if (grade == POSSIBLE)
			continue;
		suggest_struct(process, step, layout->name, layout, grade);
		if (is_first)
			step->expression = variable_expression(process->arena, variable->name);
	}
}

static void deduce_from_variables(struct process *process, struct step *step, bool is_first)
{
	const struct link *link = step->link;
	const struct activation *last = NULL;
	struct variable global;

	EACH (sighting, &link->sightings) {
		if (!sighting->activation->frame || sighting->activation == last)
			continue;
		last = sighting->activation;
		deduce_from_frame(process, sighting, step, is_first);
	}
	if (link->origin != ORIGIN_GLOBAL || !link->has_address)
		return;
	if (global_variable_at(process->modules, link->address, &global))
		deduce_from_storage(process, &global, step);
}

static bool is_struct_of_program(const struct step *step)
{
	return step && step->type_name && !step->type;
}

/* Whether DWARF has the step as a struct of the program's, or as the first member of one, where C++ has its vtable. */
static bool is_declared_by_program(const struct step *parent, const struct step *step)
{
	if (step->type_name)
		return is_struct_of_program(step);
	return is_struct_of_program(parent) && step->link->offset == 0 && step->expression;
}

void step_deduce(struct process *process, const struct calls *calls, const struct step *parent, struct step *step)
{
	deduce_from_calls(process, calls, step);
	if (parent)
		deduce_from_parent(process, parent, step);
	deduce_from_variables(process, step, !parent);
	/* The shape of the code has no say against a declaration. */
	if (!is_declared_by_program(parent, step))
		deduce_from_uses(process, step);
	deduce_from_producer(process, parent, step);
	if (!step->type_name)
		deduce_from_array(process, step);
	if (!step->type_name)
		step->grade = CONFIRMED;
	if (step->link->assumed)
		step->grade = weaker(step->grade, LIKELY);
	if (!step->expression)
		step->expression = plain_expression(process, step);
}
