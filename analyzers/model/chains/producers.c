/* Follows a value back through copies, stores and wrappers, to the call that returned it. */
#include "analyzers/model/chains/producers.h"

#include <string.h>
#include <sys/param.h>

#include "analyzers/model/calls/sites.h"
#include "analyzers/model/calls/terms.h"
#include "analyzers/model/judge/match.h"
#include "analyzers/model/library.h"
#include "analyzers/trace/callers.h"
#include "base/search_limits.h"
#include "dump/memory.h"

#define MAX_DEPTH 5
#define MAX_CHOICES 4
#define MAX_FRAMES 16
#define MAX_WRAPPER_BYTES 2048
#define MAX_HOLDER_REACH 4096

static const struct api *api_behind(struct process *process, const struct function *function, struct term term,
                                    int depth);
static const struct api *api_of_result(struct process *process, const struct site *site, int depth);

/* The call whose result a wrapper returns, or that it ends with. */
static const struct api *api_in_wrapper(struct process *process, const struct function *wrapper, int depth)
{
	EACH (result, &wrapper->results) {
		const struct api *api = api_behind(process, wrapper, *result, depth);

		if (api)
			return api;
	}
	EACH (site, &wrapper->sites) {
		if (!site->is_tail)
			continue;

		const struct api *api = api_of_result(process, site, depth);

		if (api)
			return api;
	}
	return NULL;
}

static const struct api *api_of_result(struct process *process, const struct site *site, int depth)
{
	const struct api *api = site_api(process, site);

	if (api)
		return api->result ? api : NULL;
	if (depth == 0 || site->target.node)
		return NULL;

	const struct function *wrapper =
		small_function_at(&process->code, (uint64_t)site->target.offset, MAX_WRAPPER_BYTES);

	if (!wrapper)
		return NULL;
	return api_in_wrapper(process, wrapper, depth - 1);
}

static const struct api *api_behind_merge(struct process *process, const struct function *function,
                                          const struct node *merge, int depth)
{
	for (size_t i = 0; i < MIN(merge->choices.count, MAX_CHOICES); i++) {
		const struct api *api = api_behind(process, function, merge->choices.items[i], depth);

		if (api)
			return api;
	}
	return NULL;
}

/* The call whose result the same function stores where the load reads. */
static const struct api *api_behind_load(struct process *process, const struct function *function,
                                         const struct node *load, int depth)
{
	EACH (store, &function->stores) {
		if (!terms_alike(store->address, load->operand))
			continue;

		const struct api *api = api_behind(process, function, store->value, depth);

		if (api)
			return api;
	}
	return NULL;
}

static const struct api *api_behind(struct process *process, const struct function *function, struct term term,
                                    int depth)
{
	term = term_stored(term);
	if (term_is(term, NODE_RESULT)) {
		const struct site *site = function_site_at(function, term.node->pc);

		return site ? api_of_result(process, site, depth) : NULL;
	}
	if (depth == 0)
		return NULL;
	if (term_is(term, NODE_MERGE))
		return api_behind_merge(process, function, term.node, depth - 1);
	if (term_is(term, NODE_LOAD))
		return api_behind_load(process, function, term.node, depth - 1);
	return NULL;
}

const struct api *producer_of(struct process *process, const struct link *link)
{
	if (!handles_are_possible(process))
		return NULL;
	EACH (sighting, &link->sightings) {
		const struct api *api = api_behind(process, sighting->activation->function, sighting->term, MAX_DEPTH);

		if (api)
			return api;
	}
	return NULL;
}

static const struct api *api_stored_as(struct process *process, struct activation *activation, uint64_t value)
{
	uint64_t address;
	uint64_t word;

	EACH (store, &activation->function->stores) {
		const struct api *api = api_behind(process, activation->function, store->value, 0);

		if (!api || !term_value(activation, store->address, &address))
			continue;
		if (memory_word(process->dump, address, &word) && word == value)
			return api;
	}
	return NULL;
}

const struct api *producer_of_stored(struct process *process, struct activation *innermost, uint64_t value)
{
	for (struct activation *at = innermost; at && at->frame_index < MAX_FRAMES; at = activation_caller(at)) {
		const struct api *api = at->function ? api_stored_as(process, at, value) : NULL;

		if (api)
			return api;
	}
	return NULL;
}

static bool is_member_of(struct term address, struct term base)
{
	return address.node && terms_alike(term_base(address), base);
}

/* Where a value was loaded from or, for a call's result, the member of `base` that it is stored in. */
static struct term place_of_value(const struct function *function, struct term value, struct term base)
{
	struct term place = term_stored(value);

	EACH (store, &function->stores) {
		if (!term_is(place, NODE_RESULT))
			break;
		if (terms_equal(term_stored(store->value), place) && is_member_of(store->address, base))
			place = store->address;
	}
	if (term_is(place, NODE_LOAD))
		return place.node->operand;
	return place;
}

/*
 * Whether the function takes some call's handle from the struct at `base`, and the struct at `holder` has a sound one
 * in that member. Many structs have a pointer at any given offset, so this tells that the two are of one type.
 */
static bool has_sibling(struct process *process, const struct function *function, struct term base, uint64_t holder)
{
	EACH (site, &function->sites) {
		const struct api *api = site_api(process, site);
		uint64_t sibling;

		if (!api || !api->arguments[0])
			continue;

		struct term place = place_of_value(function, site->arguments[0], base);

		if (!is_member_of(place, base) || place.offset >= MAX_HOLDER_REACH)
			continue;
		if (!memory_word(process->dump, holder + (uint64_t)place.offset, &sibling))
			continue;
		if (type_at(process, sibling) == api->arguments[0])
			return true;
	}
	return false;
}

static bool may_store_to(const struct memory_write *store, const struct link *holder, const struct link *link)
{
	if (!store->address.node)
		return (uint64_t)store->address.offset == link->address;
	return holder && link->origin == ORIGIN_MEMBER && store->address.offset == link->offset;
}

/* Whether the link is NULL, and the fault lies inside what would be the type's lock. No program reads that itself. */
static bool fault_rules_out(struct process *process, const struct link *link, const struct type *type)
{
	struct member member;

	if (!link->has_value || link->value != 0 || !process->fault.has_address || type->private_type)
		return false;
	if (!layout_member_at(process->arena, type_layout(process, type), process->fault.address, &member))
		return false;
	return strstr(member.name, ".__data.");
}

static const struct api *api_stored_by(struct process *process, const struct function *function,
                                       const struct link *holder, const struct link *link)
{
	EACH (store, &function->stores) {
		if (!may_store_to(store, holder, link))
			continue;

		const struct api *api = api_behind(process, function, store->value, MAX_DEPTH);

		if (!api)
			continue;
		if (!store->address.node)
			return api;
		if (fault_rules_out(process, link, api->result))
			continue;
		if (has_sibling(process, function, term_base(store->address), link->address - (uint64_t)link->offset))
			return api;
	}
	return NULL;
}

static struct strings producer_names(struct arena *arena)
{
	struct strings names = {0};

	EACH_API (api)
		if ((*api)->result)
			LIST_PUSH(arena, &names, (*api)->name);
	return names;
}

/* Whether the link was loaded from a global, or from a member at a fixed offset. */
static bool has_fixed_place(const struct link *link)
{
	if (!link->has_address || link->indexed)
		return false;
	return link->origin == ORIGIN_GLOBAL || link->origin == ORIGIN_MEMBER;
}

const struct api *producer_elsewhere(struct process *process, const struct link *holder, const struct link *link,
                                     enum confidence *grade)
{
	if (link->sightings.count == 0 || !has_fixed_place(link))
		return NULL;

	const struct activation *loader = link->sightings.items[link->sightings.count - 1].activation;
	struct module *module = module_at(process->modules, loader->pc);

	if (!module || module_is_rdma(module) || !handles_are_possible(process))
		return NULL;

	struct strings names = producer_names(process->arena);
	const struct api *found = NULL;
	struct functions functions;
	bool is_complete = callers_of(&process->code, module, &names, &functions);

	*grade = link->origin == ORIGIN_GLOBAL ? CONFIRMED : LIKELY;
	EACH (function, &functions) {
		const struct api *api = api_stored_by(process, *function, holder, link);

		/* Two structs that begin alike may keep different handles at one offset. */
		if (api && found && api->result != found->result)
			return NULL;
		if (!found)
			found = api;
	}
	if (!found && !is_complete)
		search_limit_note(process->dump->gaps,
		                  PHRASE(process->arena, "There is too much code to find what sets the bad pointer."));
	return found;
}
