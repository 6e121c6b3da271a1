/* Decides whether a site whose code has the pattern of an RDMA call is one, by the values that it was given. */
#include "analyzers/model/calls/sites.h"

#include "analyzers/model/calls/patterns.h"
#include "analyzers/model/calls/slots.h"
#include "analyzers/model/calls/terms.h"
#include "analyzers/model/judge/match.h"
#include "analyzers/model/library.h"
#include "base/text.h"
#include "dump/memory.h"

#define MAX_FLAG 2
#define MAX_POLL_BATCH 65536
/* How much of an object free(), or a short string that runs into it, writes over. */
#define FIRST_BYTES 24

bool site_may_dispatch(struct process *process, const struct site *site)
{
	return pattern_of(process, site)->kind != PATTERN_NONE;
}

bool site_may_poll(struct process *process, const struct site *site)
{
	const struct api *api = pattern_of(process, site)->api;

	return api && api->fills_completions;
}

bool site_may_batch(struct process *process, const struct site *site)
{
	const struct pattern *pattern = pattern_of(process, site);

	if (pattern->kind == PATTERN_NAME)
		return pattern->api->own_slot;
	return pattern->kind == PATTERN_OWN_SLOT;
}

bool site_may_call(struct process *process, const struct site *site, const struct api *api)
{
	const struct pattern *pattern = pattern_of(process, site);

	if (pattern->kind == PATTERN_NAME)
		return pattern->api == api;
	return pattern->kind == PATTERN_OWN_SLOT && api_has_own_slot_at(process, api, pattern->offset);
}

/* A C++ vtable has its slots after the place that is pointed to. Only an RDMA library puts some before it. */
static bool slot_is_before_root(const struct pattern *pattern)
{
	return pattern->offset < 0;
}

const struct api *site_api(struct process *process, const struct site *site)
{
	const struct pattern *pattern = pattern_of(process, site);

	if (pattern->kind == PATTERN_PRIVATE_SLOT)
		return api_of_private_slot(process, pattern->root_type, pattern->offset);
	if (pattern->kind == PATTERN_PUBLIC_SLOT && !slot_is_before_root(pattern))
		return NULL;
	return pattern->api;
}

/* How well a site's arguments fit those of a call, from worst to best. */
enum fit {
	FIT_NO,
	FIT_UNSEEN, /* they were passed, but their values are lost */
	FIT_YES,
};

/* False if the argument's register was never set, or only served to find the target. */
static bool is_passed(struct activation *activation, const struct site *site, struct term argument)
{
	struct term table;
	struct term from_caller;
	int64_t offset;

	if (term_is(argument, NODE_UNDEFINED) || terms_alike(argument, site->target))
		return false;
	if (term_split_load(site->target, &table, &offset) && argument.node == table.node)
		return false;
	if (term_is(argument, NODE_ENTRY) && activation_passed(activation, argument.node, &from_caller))
		return !term_is(from_caller, NODE_UNDEFINED);
	return true;
}

/* Sets `value` if the answer is FIT_YES. */
static enum fit read_argument(struct activation *activation, const struct site *site, unsigned int position,
                              uint64_t *value)
{
	struct term argument = term_stored(site->arguments[position]);

	if (!is_passed(activation, site, argument))
		return FIT_NO;
	if (!term_value(activation, argument, value))
		return FIT_UNSEEN;
	return FIT_YES;
}

static enum fit number_fit(struct activation *activation, const struct site *site, unsigned int position,
                           uint32_t limit)
{
	uint64_t value;
	enum fit fit = read_argument(activation, site, position, &value);

	if (fit == FIT_YES && (uint32_t)value > limit)
		return FIT_NO;
	return fit;
}

static enum fit pointer_fit(struct process *process, struct activation *activation, const struct site *site,
                            unsigned int position)
{
	uint64_t value;
	enum fit fit = read_argument(activation, site, position, &value);

	if (fit == FIT_YES && !is_data_pointer(process->dump, value))
		return FIT_NO;
	return fit;
}

static enum fit shape_fit(struct process *process, struct activation *activation, const struct site *site,
                          enum api_shape shape)
{
	enum fit second;

	if (shape == SHAPE_ANY)
		return FIT_NO;
	if (shape == SHAPE_FLAG)
		return number_fit(activation, site, 1, MAX_FLAG);
	if (shape == SHAPE_COUNT_AND_BUFFER)
		second = number_fit(activation, site, 1, MAX_POLL_BATCH);
	else
		second = pointer_fit(process, activation, site, 1);

	enum fit third = pointer_fit(process, activation, site, 2);

	return second < third ? second : third;
}

static bool is_in_small_block(struct process *process, const struct object *object)
{
	return object->has_block && object->block.size && object->block.size < type_layout(process, object->type)->size;
}

/* Whether the allocator shows that the pointer is to something else: a whole block that has no room for the type. */
static bool is_other_struct(struct process *process, const struct object *object)
{
	if (!is_in_small_block(process, object) || object->address != object->block.start)
		return false;
	return object->signs < SIGNS_MANY;
}

/* Whether all that is wrong with the object is what free() or a string does to its first words. */
static bool has_remains(struct process *process, const struct object *object)
{
	if (is_in_small_block(process, object))
		return false;
	EACH (defect, &object->defects)
		if (defect->address >= object->address + FIRST_BYTES)
			return false;
	return object->signs != SIGNS_NONE;
}

/* Whether the module that holds the code may have been written in C++. */
static bool may_have_virtual_calls(struct process *process, uint64_t pc)
{
	struct module *module = module_at(process->modules, pc);

	if (!module)
		return true;
	EACH (import, module_imports(process->modules, module))
		if (text_starts_with(import->name, "_Z") || text_equal(import->name, "__gxx_personality_v0"))
			return true;
	if (module_imports(process->modules, module)->count > 0)
		return false;
	/* A program whose imports cannot be read is taken for C++ if that runtime is loaded. */
	if (!module->is_executable || module_may_hold_rdma(process, module))
		return false;
	return module_named(process->modules, "libstdc++");
}

/* The values of the site's first argument and of the root that it uses. False if either is lost. */
static bool read_root(struct process *process, struct activation *activation, const struct site *site,
                      const struct pattern *pattern, uint64_t *handle, uint64_t *root)
{
	if (!term_value(activation, site->arguments[0], handle))
		return false;
	if (pattern->is_through_handle)
		return memory_word(process->dump, *handle, root);
	*root = *handle;
	return *root != 0;
}

/* A vtable lies in a module. So does the head of a free list, which free() may have put in the handle's first word. */
static bool is_vtable(struct process *process, uint64_t handle, uint64_t table)
{
	return module_at(process->modules, table) && !heap_word_is_free_mark(process->heap, handle, table);
}

static bool is_in_free_block(const struct object *object)
{
	return object->has_block && object->block.state == BLOCK_FREE;
}

/* Whether the core has the memory, and nothing in it recalls an object or shows how one was lost. */
static bool shows_no_object(struct process *process, const struct object *object)
{
	if (!memory_ok(memory_probe(process->dump, object->address)) || object->signs != SIGNS_NONE)
		return false;
	if (object->has_block && object->block.header_damaged)
		return false;
	return object->state != OBJECT_WRONG_TYPE;
}

/* How well the second argument fits the struct that the call takes there, such as a work request. */
static enum fit request_fit(struct process *process, struct activation *activation, const struct site *site,
                            const struct api *api)
{
	uint64_t request;

	if (!api->arguments[1] || read_argument(activation, site, 1, &request) != FIT_YES)
		return FIT_UNSEEN;

	struct inspection inspection = inspect(process, api->arguments[1], request);

	if (inspection_signs(&inspection) != SIGNS_NONE)
		return FIT_YES;
	return inspection.is_partial ? FIT_UNSEEN : FIT_NO;
}

/*
 * For a site whose handle leads to no root and has no clear remains. A table of the program's can have the same offset
 * and the same kinds of arguments, so the call is likely at best. `handle` is NULL if its memory cannot be read.
 */
static bool may_call_public_slot(struct process *process, struct activation *activation, const struct site *site,
                                 const struct object *handle, enum confidence *grade)
{
	const struct api *api = pattern_of(process, site)->api;
	enum fit request = request_fit(process, activation, site, api);
	bool may_be_virtual = may_have_virtual_calls(process, activation->pc);

	*grade = LIKELY;
	if (request == FIT_YES)
		return true;
	/* One small number says too little. */
	if (may_be_virtual && api->shape == SHAPE_FLAG)
		return false;
	if (handle && !shows_no_object(process, handle)) {
		if (may_be_virtual && shape_fit(process, activation, site, api->shape) != FIT_YES)
			*grade = POSSIBLE;
		return true;
	}
	if (handle || may_be_virtual)
		*grade = POSSIBLE;
	return request != FIT_NO;
}

/*
 * Whether a site with the pattern of a public slot makes that call, and how sure that is. `this->vtable[12](this, ...)`
 * is the same code as `cq->context->ops.poll_cq(cq, ...)`, so the values have to decide.
 */
static bool calls_public_slot(struct process *process, struct activation *activation, const struct site *site,
                              const struct pattern *pattern, enum confidence *grade)
{
	const struct api *api = pattern->api;
	uint64_t handle;
	uint64_t root;
	bool has_root = read_root(process, activation, site, pattern, &handle, &root);

	*grade = CONFIRMED;
	if (has_root && pattern->root_type->root->has_signature(process, root))
		return true;
	if (has_root && is_vtable(process, handle, root))
		return false;

	const struct object *object = NULL;

	if (has_root && api->arguments[0])
		object = object_examine(process, api->arguments[0], handle, NULL);
	/* The program may reach a callback before its own pointer too, by container_of(). */
	if (slot_is_before_root(pattern))
		return !object || is_in_free_block(object) || !shows_no_object(process, object);
	if (shape_fit(process, activation, site, api->shape) == FIT_NO)
		return false;
	/* The block of an object that is gone may have been cut up since, so a work request outweighs its size. */
	if (object && is_other_struct(process, object) && request_fit(process, activation, site, api) != FIT_YES)
		return false;
	if (object && has_remains(process, object))
		return true;
	return may_call_public_slot(process, activation, site, object, grade);
}

/* A wrapped pattern's root is a term of the wrapper's. The site has it in hand only if it passes it. */
static void set_root(const struct site *site, const struct pattern *pattern, struct dispatch *out)
{
	if (pattern->is_wrapped && pattern->is_through_handle)
		return;
	out->root_type = pattern->root_type;
	out->root = pattern->is_wrapped ? site->arguments[0] : pattern->root;
}

bool dispatch_at(struct process *process, struct activation *activation, const struct site *site, struct dispatch *out)
{
	const struct pattern *pattern = pattern_of(process, site);
	uint64_t handle;

	*out = (struct dispatch){.api = pattern->api, .grade = CONFIRMED};
	switch (pattern->kind) {
	case PATTERN_NAME:
		return true;
	case PATTERN_PUBLIC_SLOT:
		set_root(site, pattern, out);
		return calls_public_slot(process, activation, site, pattern, &out->grade);
	case PATTERN_PRIVATE_SLOT:
		/* No header declares that table, so only the library's own code goes through it. */
		if (!module_may_hold_rdma(process, module_at(process->modules, activation->pc)))
			return false;
		set_root(site, pattern, out);
		out->api = api_of_private_slot(process, pattern->root_type, pattern->offset);
		return true;
	case PATTERN_OWN_SLOT:
		if (term_value(activation, site->arguments[0], &handle))
			out->api = api_of_own_slot(process, handle, pattern->offset);
		return out->api;
	default:
		return false;
	}
}
