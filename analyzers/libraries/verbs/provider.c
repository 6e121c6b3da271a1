/* Finds the provider of a context, and the provider's own struct around a public handle. */
#include "analyzers/libraries/verbs/provider.h"

#include <string.h>

#include "analyzers/libraries/verbs/contexts.h"
#include "analyzers/libraries/verbs/devices.h"
#include "analyzers/model/chains/path.h"
#include "analyzers/model/history/history.h"
#include "analyzers/model/judge/roots.h"
#include "base/text.h"

/* A layout that one object has confirmed holds for all objects of its context that have the same type and size. */
struct shared_layout {
	const struct type *type;
	const struct layout *layout;
	bool is_gap_admitted;
	struct shared_layout *next; /* of another type, with the same size */
};

/* What is cached for one context. */
struct opened_context {
	const struct provider *provider;
	struct map layouts; /* from the size of a block to a `struct shared_layout` */
};

static const char *provider_module_name(struct process *process, uint64_t context)
{
	uint64_t function;

	if (!root_read(process, &ibv_context_type, context, "context.ops.post_send", &function))
		return NULL;

	const struct module *module = module_at(process->modules, function_behind_stub(process, function));

	/* A program's own library may have a provider linked in. */
	if (!module_is_rdma(module) || module == recorder_module(process))
		return NULL;
	if (!text_starts_with(module->name, "lib") || text_starts_with(module->name, "libibverbs"))
		return NULL;

	const char *name = module->name + strlen("lib");

	return arena_strndup(process->arena, name, strcspn(name, ".-"));
}

static const struct provider *provider_named(const char *name)
{
	EACH_PROVIDER (provider)
		if (text_equal((*provider)->library.name, name))
			return *provider;
	return NULL;
}

const struct provider *provider_of_device(struct process *process, uint64_t device)
{
	const char *driver = device_driver_name(process, device);

	if (!driver)
		return NULL;
	EACH_PROVIDER (provider)
		if (text_equal((*provider)->driver, driver))
			return *provider;
	return provider_named(driver);
}

static const struct provider *provider_of_device_name(const char *device)
{
	EACH_PROVIDER (provider)
		for (const char *const *prefix = (*provider)->devices; prefix && *prefix; prefix++)
			if (text_starts_with(device, *prefix))
				return *provider;
	return NULL;
}

static const struct provider *find_provider(struct process *process, uint64_t context)
{
	const char *name = provider_module_name(process, context);

	if (name)
		return provider_named(name);

	const struct provider *provider = NULL;
	uint64_t device;

	if (member_read(process, &ibv_context_type, context, "device", &device))
		provider = provider_of_device(process, device);
	if (provider)
		return provider;
	/* Without the program's file only the kernel's name for the device tells, unless udev has changed it. */
	return provider_of_device_name(context_device_name(process, context));
}

static struct opened_context *opened_context_at(struct process *process, uint64_t context)
{
	struct map *contexts = PROCESS_CACHE(process, struct map);
	struct opened_context *opened = map_get(contexts, context);

	if (opened)
		return opened;
	opened = ARENA_NEW(process->arena, struct opened_context);
	opened->provider = find_provider(process, context);
	map_put(process->arena, contexts, context, opened);
	return opened;
}

const struct provider *provider_of_context(struct process *process, uint64_t context)
{
	return opened_context_at(process, context)->provider;
}

const char *provider_name(struct process *process, uint64_t context)
{
	const struct provider *provider = provider_of_context(process, context);

	if (provider)
		return provider->library.name;
	return provider_module_name(process, context);
}

const struct provider *provider_of_entry(struct process *process, const struct entry *entry)
{
	if (entry->type == &ibv_context_type)
		return provider_of_context(process, entry->address);
	if (!entry->root)
		return NULL;
	return provider_of_context(process, entry->root->address);
}

bool provider_maps_objects(struct process *process, uint64_t context, const struct type *type)
{
	const struct provider *provider = provider_of_context(process, context);

	if (!provider || !provider->mapped_types)
		return false;
	for (const struct type *const *mapped = provider->mapped_types; *mapped; mapped++)
		if (*mapped == type)
			return true;
	return false;
}

/* Accepts a NULL provider. */
static const struct provider_struct *struct_for_type(const struct provider *provider, const struct type *type)
{
	if (!provider)
		return NULL;
	EACH_ROW (row, provider->structs, handle)
		if (row->handle == type)
			return row;
	return NULL;
}

/* Whether a member that has room for the public struct starts at `lead`. */
static bool embeds_at(const struct layout *outer, const struct layout *inner, uint64_t lead)
{
	for (size_t i = 0; outer && inner && i < outer->member_count; i++) {
		const struct member *member = &outer->members[i];

		if (member->offset == lead && member->kind == MEMBER_STRUCT && member->size >= inner->size)
			return true;
	}
	return false;
}

static bool some_release_embeds_at(struct process *process, const char *outer, const struct type *type, uint64_t lead)
{
	struct layout_candidates releases = layout_candidates(process->layouts, "rdma-core", outer);

	EACH (release, &releases)
		if (embeds_at(*release, type_layout(process, type), lead))
			return true;
	return false;
}

/* The struct around a context grows at its front. Any other context shows how large it is in the release that ran. */
static bool context_has_lead(struct process *process, uint64_t lead)
{
	const struct type *type = &ibv_context_type;
	const struct layout *layout = type_layout(process, type);
	const struct addresses *contexts = contexts_of(process);
	uint64_t size;

	EACH (context, contexts)
		if (root_read(process, type, *context, type->root->outer_size, &size) && size == lead + layout->size)
			return true;
	if (contexts->count)
		return false;
	return embeds_at(layout_public(process->layouts, type->root->outer), layout, lead) ||
	       some_release_embeds_at(process, type->root->outer, type, lead);
}

bool provider_has_lead(struct process *process, const struct type *type, uint64_t lead)
{
	if (type == &ibv_context_type)
		return context_has_lead(process, lead);
	EACH (context, contexts_of(process)) {
		const struct provider_struct *row = struct_for_type(provider_of_context(process, *context), type);

		if (row && some_release_embeds_at(process, row->type.name, type, lead))
			return true;
	}
	return false;
}

static const struct provider_struct *struct_behind(struct process *process, const struct object *handle)
{
	uint64_t context;

	if (!object_is_allocated(handle) || library_of_type(handle->type) != &verbs_library)
		return NULL;
	if (!context_of_object(process, handle->type, handle->address, &context))
		return NULL;
	return struct_for_type(provider_of_context(process, context), handle->type);
}

const struct layout *provider_layout_behind(struct process *process, const struct object *handle)
{
	const struct provider_struct *row = struct_behind(process, handle);

	if (!row)
		return NULL;
	return private_layout(process, &row->type, handle->block.start);
}

/* NULL unless the entry is live, and its provider has a struct for it. */
static struct shared_layout *shared_layout_of(struct process *process, const struct entry *entry)
{
	if (entry->state != ENTRY_LIVE || !entry->root)
		return NULL;

	struct opened_context *context = opened_context_at(process, entry->root->address);
	struct shared_layout *first = map_get(&context->layouts, entry->block_size);

	for (struct shared_layout *known = first; known; known = known->next)
		if (known->type == entry->type)
			return known;
	if (!struct_for_type(context->provider, entry->type))
		return NULL;

	const struct object *handle = object_examine(process, entry->type, entry->address, NULL);
	const struct layout *layout = provider_layout_behind(process, handle);

	if (!layout)
		return NULL;

	struct shared_layout *shared = ARENA_NEW(process->arena, struct shared_layout);

	*shared = (struct shared_layout){.type = entry->type, .layout = layout, .next = first};
	map_put(process->arena, &context->layouts, entry->block_size, shared);
	return shared;
}

const struct layout *provider_layout_of_entry(struct process *process, const struct entry *entry)
{
	const struct shared_layout *shared = shared_layout_of(process, entry);

	if (!shared || shared->layout->source == LAYOUT_CODE)
		return NULL;
	return shared->layout;
}

void provider_admit_layout_gap(struct process *process, const struct entry *entry)
{
	struct shared_layout *shared = shared_layout_of(process, entry);

	if (!shared || shared->is_gap_admitted)
		return;
	private_layout_note_gap(process, shared->layout);
	shared->is_gap_admitted = true;
}

const struct private_type *provider_type_named(const char *name)
{
	EACH_PROVIDER (provider)
		EACH_ROW (row, (*provider)->structs, handle)
			if (text_equal(row->type.name, name))
				return &row->type;
	return NULL;
}

/* Whether `next` was loaded from beyond the end of the handle's public struct. */
static bool is_private_member(const struct step *handle, const struct step *next)
{
	if (next->type || !next->link->has_address || next->link->origin != ORIGIN_MEMBER)
		return false;
	return (uint64_t)next->link->offset >= handle->layout->size;
}

/* Gives the link that follows a handle the name that it has in the provider's struct. */
static void name_next_step(struct path *path, struct step *step, const struct inspection *behind)
{
	struct arena *arena = behind->process->arena;
	struct step *next = step + 1;
	struct member member;

	if (next == path->items + path->count || !is_private_member(step, next))
		return;
	if (layout_member_at(arena, behind->layout, next->link->address - behind->address, &member))
		next->expression = member_expression(arena, member.name);
}

/* Checks the provider's struct around a sound handle, and calls the handle damaged if that struct is. */
static void look_behind(struct process *process, struct path *path, struct step *step)
{
	const struct object *handle = step->object;
	const struct provider_struct *row = struct_behind(process, handle);

	if (!row)
		return;

	struct inspection inspection = {
		.process = process,
		.layout = private_layout(process, &row->type, handle->block.start),
		.address = handle->block.start,
	};

	private_layout_note_gap(process, inspection.layout);
	name_next_step(path, step, &inspection);
	row->check(&inspection);
	if (inspection.defects.count == 0)
		return;

	struct object *damaged = ARENA_NEW(process->arena, struct object);

	*damaged = *handle;
	damaged->defects = inspection.defects;
	object_conclude(damaged, OBJECT_DAMAGED, LIKELY,
	                PHRASE(process->arena, "{}, in {provider_type}.{member}", as_state("damaged"),
	                       as_word(row->type.name), as_word(inspection.defects.items[0].member)));
	step->object = damaged;
}

static bool has_bad_handle(const struct path *path)
{
	EACH (step, path)
		if (step_is_handle(step) && object_is_bad(step->object))
			return true;
	return false;
}

/* Confirming a pack costs time, so the provider's members are looked at only where the public ones explain nothing. */
void provider_refine_path(struct process *process, const struct calls *calls, struct path *path)
{
	if (!calls->in_rdma_code || has_bad_handle(path))
		return;
	EACH (step, path)
		if (step_is_handle(step) && step->object && step->object->state == OBJECT_SOUND)
			look_behind(process, path, step);
}
