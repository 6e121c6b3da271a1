/*
 * A PD, an AH, a completion channel and a DevX object are little more than a pointer to the context and a small number,
 * and so are many of a program's own structs. Those that nothing points to are told by their size and their numbers.
 */
#include <infiniband/verbs.h>

#include "analyzers/objects/catalog/internal.h"
#include "analyzers/objects/families/mlx5.h"
#include "analyzers/objects/inspection.h"
#include "base/text.h"
#include "dump/memory.h"

#define MAX_SMALL_BLOCK 256
#define LEAST_BLOCK 40
#define MAX_FLOW_BLOCK 56
#define FIRST_OWN_DESCRIPTOR 3
#define MAX_PD_USERS 1024
#define MAX_DEVX_TYPE 63
/* Handles are given out lowest first, so few lie far above all the others. */
#define HANDLE_REACH 2

/* 0 if it cannot be read. */
static uint64_t read_as(struct survey *survey, const struct layout *layout, uint64_t address, const char *member)
{
	uint64_t value = 0;

	layout_read(survey->dump, layout, address, member, &value);
	return value;
}

static uint64_t public_member(struct survey *survey, const char *type, uint64_t address, const char *member)
{
	return read_as(survey, layout_public(survey->objects->layouts, type), address, member);
}

static bool is_on(struct survey *survey, const struct prospect *prospect, const char *provider)
{
	return text_equal(ledger_of(survey, prospect->context)->provider, provider);
}

/* The largest that some release gives the type, and that the block could have been allocated for; or NULL. */
static const struct layout *layout_for_block(struct survey *survey, const struct prospect *prospect, const char *type)
{
	struct layout_candidates candidates = layout_candidates(survey->objects->layouts, "rdma-core", type);
	const struct layout *best = NULL;

	EACH (layout, &candidates)
		if (prospect->block_size - (*layout)->size < 4 * WORD && (!best || (*layout)->size > best->size))
			best = *layout;
	return best;
}

/* Whether no pack fits libmlx5's context, so that the sizes in the packs say nothing. */
static bool is_unknown_build(struct survey *survey, const struct entry *context)
{
	struct objects *objects = survey->objects;
	const struct layout *layout = mlx5_layout_behind(
		objects, object_examine(objects, object_type_named(context->type), context->address, NULL));

	if (!layout || layout->source != LAYOUT_CODE)
		return false;
	gap_add(survey->dump->gaps, "unknown-layout",
	        "Make a pack from this build's debug info with `rdmacore-triage layouts extract` and pass that with "
	        "--layouts.",
	        "No layout pack fits this libmlx5, so DevX objects and unused PDs may be missing.");
	return true;
}

/* Whether the block points to a known object, other than through its first `skipped` words. */
static bool holds_objects(struct survey *survey, const struct prospect *prospect, uint64_t skipped)
{
	uint64_t words[MAX_SMALL_BLOCK / WORD];
	size_t count = memory_read_some(survey->dump, prospect->block_start, words, prospect->block_size) / WORD;

	for (size_t i = skipped; i < count; i++) {
		const struct entry *entry = words[i] ? entry_at(survey, NULL, words[i]) : NULL;

		if (entry && entry->state == ENTRY_LIVE && !entry_is(entry, "mlx5dv_devx_obj"))
			return true;
	}
	return false;
}

static bool has_pd(struct survey *survey, const struct prospect *prospect)
{
	uint64_t pd = public_member(survey, "ibv_ah", prospect->address, "pd");
	const struct entry *known = entry_at(survey, NULL, pd);

	if (known)
		return entry_at(survey, "ibv_pd", pd);
	return pd != prospect->address && is_data_pointer(survey->dump, pd) &&
	       public_member(survey, "ibv_pd", pd, "context") == prospect->context->address &&
	       public_member(survey, "ibv_pd", pd, "handle") <= MAX_HANDLE;
}

static bool is_mw(struct survey *survey, const struct prospect *prospect)
{
	uint64_t type = public_member(survey, "ibv_mw", prospect->address, "type");

	return prospect->block_size <= MAX_FLOW_BLOCK && (type == IBV_MW_TYPE_1 || type == IBV_MW_TYPE_2) &&
	       public_member(survey, "ibv_mw", prospect->address, "rkey") &&
	       has_own_handle(survey, prospect, "ibv_mw", prospect->address);
}

/* Only some providers tell the kernel of an AH. Those that do not, keep the peer's address after it. */
static bool is_ah(struct survey *survey, const struct prospect *prospect)
{
	const struct layout *public = layout_public(survey->objects->layouts, "ibv_ah");
	const struct layout *av = layout_public(survey->objects->layouts, "mlx5_wqe_av");
	uint64_t address = prospect->address;

	if (prospect->block_size < public->size || holds_objects(survey, prospect, 2))
		return false;
	if (is_on(survey, prospect, "mlx5"))
		return (layout_for_block(survey, prospect, "mlx5_ah") || is_unknown_build(survey, prospect->context)) &&
		       read_as(survey, public, address, "handle") <= MAX_HANDLE &&
		       read_as(survey, av, address + public->size, "rlid");
	return prospect->block_size > LEAST_BLOCK && has_own_handle(survey, prospect, "ibv_ah", address) &&
	       (!is_on(survey, prospect, "rxe") || prospect->block_size >= 2 * (uint64_t)MAX_FLOW_BLOCK);
}

static const char *type_with_pd(struct survey *survey, const struct prospect *prospect)
{
	if (prospect->address != prospect->block_start || !has_pd(survey, prospect))
		return NULL;
	return is_mw(survey, prospect) ? "ibv_mw" : is_ah(survey, prospect) ? "ibv_ah" : NULL;
}

static const char *type_on_mlx5(struct survey *survey, const struct prospect *prospect)
{
	const struct layout *pd = layout_for_block(survey, prospect, "mlx5_pd");
	const struct layout *devx = layout_for_block(survey, prospect, "mlx5dv_devx_obj");
	uint64_t address = prospect->address;

	if (prospect->address != prospect->block_start || !is_on(survey, prospect, "mlx5") ||
	    public_member(survey, "ibv_pd", address, "handle") > MAX_HANDLE || holds_objects(survey, prospect, 1))
		return NULL;

	if (!pd && !devx && is_unknown_build(survey, prospect->context))
		return NULL;

	/* Where a DevX object has its type, a PD has padding. Where a PD counts its users, a DevX object has. */
	uint64_t type = public_member(survey, "ibv_comp_channel", address, "refcnt");

	if (pd && !type && read_as(survey, pd, address, "refcount") - 1 < MAX_PD_USERS &&
	    read_as(survey, pd, address, "pdn"))
		return "ibv_pd";
	if (!devx || type > MAX_DEVX_TYPE ||
	    (!type && (prospect->block_size <= 3 * WORD || !public_member(survey, "ibv_pd", address, "handle"))))
		return NULL;
	ledger_of(survey, prospect->context)->has_devx = true;
	return "mlx5dv_devx_obj";
}

static bool may_be_channel(struct survey *survey, const struct prospect *prospect)
{
	uint64_t context = prospect->context->address;
	uint64_t descriptor = public_member(survey, "ibv_comp_channel", prospect->address, "fd");

	return prospect->block_size <= LEAST_BLOCK && descriptor >= FIRST_OWN_DESCRIPTOR && descriptor <= MAX_HANDLE &&
	       !public_member(survey, "ibv_comp_channel", prospect->address, "refcnt") &&
	       descriptor != public_member(survey, "ibv_context", context, "cmd_fd") &&
	       descriptor != public_member(survey, "ibv_context", context, "async_fd") &&
	       !map_get(&ledger_of(survey, prospect->context)->descriptors, descriptor);
}

/* On rxe, an unused PD and an unused channel are the same two words. The number is a handle or a descriptor. */
static const char *type_by_number(struct survey *survey, const struct prospect *prospect)
{
	const struct ledger *ledger = ledger_of(survey, prospect->context);
	uint64_t number = public_member(survey, "ibv_pd", prospect->address, "handle");
	bool is_free_handle = number <= MAX_HANDLE && !map_get(&ledger->handles, number);
	bool is_near = number <= ledger->highest_handle + HANDLE_REACH;

	if (prospect->address != prospect->block_start)
		return prospect->address == prospect->block_start + WORD && prospect->block_size <= MAX_FLOW_BLOCK &&
		                       number && is_free_handle && !holds_objects(survey, prospect, 2) &&
		                       !public_member(survey, "ibv_flow", prospect->block_start, "comp_mask")
		               ? "ibv_flow"
		               : NULL;

	bool may_be_pd =
		is_free_handle && !is_on(survey, prospect, "mlx5") &&
		(ledger->pd_size && !is_on(survey, prospect, "rxe")
	                 ? prospect->block_size + 2 * WORD - ledger->pd_size <= 4 * WORD
	                 : prospect->block_size <= (is_on(survey, prospect, "rxe") ? LEAST_BLOCK : MAX_SMALL_BLOCK)) &&
		!has_pd(survey, prospect) &&
		(prospect->block_size <= LEAST_BLOCK || !holds_objects(survey, prospect, 1));

	/* A flow matcher has the form of a channel too. */
	if (may_be_channel(survey, prospect) && !((may_be_pd || ledger->has_devx) && is_free_handle && is_near))
		return "ibv_comp_channel";
	return may_be_pd ? "ibv_pd" : NULL;
}

static void recognise_with(struct survey *survey, const char *(*type_of)(struct survey *, const struct prospect *),
                           enum confidence grade)
{
	EACH (prospect, &survey->prospects) {
		const char *type = prospect->block_size <= MAX_SMALL_BLOCK && !entry_at(survey, NULL, prospect->address)
		                           ? type_of(survey, prospect)
		                           : NULL;

		if (!type)
			continue;
		prospect_accept(survey, prospect, type, prospect->block_start, grade);
		entries_follow(survey);
	}
}

void recognise_vague_types(struct survey *survey)
{
	recognise_with(survey, type_with_pd, LIKELY);
	recognise_with(survey, type_on_mlx5, LIKELY);
	recognise_with(survey, type_by_number, POSSIBLE);
	EACH (prospect, &survey->prospects)
		survey->catalog->unidentified +=
			prospect->address == prospect->block_start && !entry_at(survey, NULL, prospect->address);
}
