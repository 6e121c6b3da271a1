/* Which frames of a pasted stack are RDMA calls, and what the values of their handles give away. */
#include <string.h>

#include "analyzers/objects/contexts.h"
#include "analyzers/objects/places.h"
#include "analyzers/rules/pasted/pasted.h"
#include "base/text.h"

#define PAGE 4096
#define MOST_FRAMES 256
/* No process of x86-64 or aarch64 has these bits in an address, unless it asks for more address space. */
#define UNUSED_BITS UINT64_C(0x00ff000000000000)

static const char *const providers[] = {"mlx5_",    "mlx4_",  "rxe_",      "efa_",  "siw_",
                                        "bnxt_re_", "irdma_", "hns_roce_", "qelr_", "mana_"};

/* What the libraries call their arguments. */
static const struct {
	const char *type;
	const char *const names[5];
	const char *own; /* which stands for this type in any function of theirs */
} spellings[] = {
	{"ibv_context", {"context", "ctx", "verbs"}, "ibctx"},
	{"ibv_pd", {"pd", "ibv_pd"}, "ibpd"},
	{"ibv_qp", {"qp", "ibv_qp"}, "ibqp"},
	{"ibv_cq", {"cq", "ibv_cq"}, "ibcq"},
	{"ibv_srq", {"srq", "ibv_srq"}, "ibsrq"},
	{"ibv_mr", {"mr", "vmr"}, "ibmr"},
	{"ibv_ah", {"ah", "ibv_ah"}, "ibah"},
	{"ibv_device", {"device"}, "ibdev"},
	{"ibv_comp_channel", {"channel"}, NULL},
	{"rdma_event_channel", {"channel"}, NULL},
	{"rdma_cm_id", {"id"}, NULL},
	{"mlx5dv_devx_obj", {"obj"}, NULL},
};

const struct api *pasted_api(struct arena *arena, const struct pasted_frame *frame)
{
	return frame->function ? api_named(arena_strndup(arena, frame->function, strcspn(frame->function, "."))) : NULL;
}

/* A provider's functions are named after the verbs that they implement, and begin with the same handle. */
static const struct api *api_behind(struct arena *arena, const struct pasted_frame *frame)
{
	const struct api *api = pasted_api(arena, frame);

	for (size_t i = 0; !api && i < ARRAY_COUNT(providers); i++)
		if (text_starts_with(frame->function, providers[i]) &&
		    !(frame->file && strstr(frame->file, "drivers/")))
			api = api_named(arena_printf(arena, "ibv_%s", frame->function + strlen(providers[i])));
	return api;
}

bool pasted_frame_is_rdma(struct arena *arena, const struct pasted_frame *frame)
{
	static const char *const prefixes[] = {"ibv_", "verbs_", "mlx5dv_", "ucma_", "rte_eth_"};
	static const char *const folders[] = {"libibverbs/", "librdmacm/", "libibumad/", "infiniband/verbs.h",
	                                      "/mlx5/"};
	const char *name = frame->function ? frame->function + strspn(frame->function, "_") : NULL;
	bool is_rdma = frame->module && module_is_rdma(&(struct module){.name = text_file_name(frame->module)});

	for (size_t i = 0; i < ARRAY_COUNT(prefixes); i++)
		is_rdma = is_rdma || text_starts_with(name, prefixes[i]);
	for (size_t i = 0; i < ARRAY_COUNT(providers); i++)
		is_rdma = is_rdma || text_starts_with(name, providers[i]);
	for (size_t i = 0; frame->file && i < ARRAY_COUNT(folders); i++)
		is_rdma = is_rdma || strstr(frame->file, folders[i]);
	return is_rdma || pasted_api(arena, frame);
}

static size_t frames_end(const struct pasted_stack *stack)
{
	return stack->frames.count - stack->fault_frame < MOST_FRAMES ? stack->frames.count
	                                                              : stack->fault_frame + MOST_FRAMES;
}

bool pasted_stack_is_rdma(struct arena *arena, const struct pasted_stack *stack)
{
	for (size_t i = stack->fault_frame; i < frames_end(stack); i++)
		if (pasted_frame_is_rdma(arena, &stack->frames.items[i]))
			return true;
	return false;
}

const struct api *pasted_call(struct arena *arena, const struct pasted_stack *stack)
{
	const struct api *api = NULL;

	for (size_t i = frames_end(stack); !api && i > stack->fault_frame; i--)
		api = pasted_api(arena, &stack->frames.items[i - 1]);
	for (size_t i = frames_end(stack); !api && i > stack->fault_frame; i--)
		api = api_behind(arena, &stack->frames.items[i - 1]);
	return api;
}

/* gdb may list an inlined function's arguments in reverse, so there only the name counts. */
static const struct object_type *type_of(const struct api *api, const struct pasted_frame *frame, size_t position)
{
	const char *name = frame->arguments.items[position].name;
	bool is_named_elsewhere = false;

	for (size_t i = 0; i < ARRAY_COUNT(spellings); i++) {
		if (text_equal(name, spellings[i].own))
			return object_type_named(spellings[i].type);
		for (size_t k = 0; api && k < API_ARGUMENTS; k++) {
			if (!text_equal(api->arguments[k], spellings[i].type))
				continue;
			if (text_among(name, spellings[i].names))
				return object_type_named(spellings[i].type);
			EACH (other, &frame->arguments)
				is_named_elsewhere |= k == position && (text_among(other->name, spellings[i].names) ||
				                                        text_equal(other->name, spellings[i].own));
		}
	}
	return api && position < API_ARGUMENTS && !is_named_elsewhere &&
	                       (!frame->inlined || frame->arguments.count == 1)
	               ? object_type_named(api->arguments[position])
	               : NULL;
}

static bool is_near_code(const struct pasted_stack *stack, uint64_t value)
{
	for (size_t i = 0; i < frames_end(stack) && i < MOST_FRAMES; i++)
		if (stack->frames.items[i].function && stack->frames.items[i].has_pc &&
		    stack->frames.items[i].pc / PAGE == value / PAGE)
			return true;
	return false;
}

/* The libraries allocate their handles, so none lies in a symbol. gdb does not say whether a C symbol is a function. */
static void judge(struct arena *arena, const struct pasted_stack *stack, struct pasted_handle *handle)
{
	const char *symbol = handle->argument->symbol;
	uint64_t value = handle->argument->value;

	handle->state = OBJECT_WILD;
	if (!value) {
		handle->state = OBJECT_NULL;
		handle->note = "NULL";
	} else if (value < PAGE) {
		handle->note = "a small number, as a member of a NULL struct has for its address";
	} else if (value & UNUSED_BITS) {
		handle->note = value_as_text(arena, value) ? "text, not an address" : "a non-canonical address";
	} else if (text_starts_with(symbol, "main_arena")) {
		handle->note = "a link of glibc's free lists, as a freed block holds them";
	} else if (symbol && (strchr(symbol, '(') || is_near_code(stack, value))) {
		handle->note = arena_printf(arena, "in code, inside %s", symbol);
	} else if (symbol) {
		handle->note = arena_printf(arena, "in code or static data, inside %s", symbol);
	} else if (is_near_code(stack, value)) {
		handle->note = "in code, in the same page as a frame of this stack";
	} else if (value % sizeof(uint64_t)) {
		handle->note = "misaligned";
	} else {
		handle->state = OBJECT_UNCHECKED;
		handle->note = "not checked: text shows no memory";
	}
}

static void add_handles(struct arena *arena, const struct pasted_stack *stack, const struct pasted_frame *frame,
                        struct pasted_handles *handles)
{
	const struct api *api = api_behind(arena, frame);

	EACH (argument, &frame->arguments) {
		size_t position = (size_t)(argument - frame->arguments.items);
		struct pasted_handle handle = {frame, argument, .type = type_of(api, frame, position)};
		bool is_required = position == 0 || !handle.type || text_equal(handle.type->name, "ibv_ah") ||
		                   (api && text_equal(api->arguments[0], handle.type->name));

		/* A port is an element of a static array, and only a call's first handle must not be NULL. */
		if (!handle.type || handle.type->is_plain || handle.type->is_owner || !argument->is_pointer ||
		    (!argument->value && !is_required))
			continue;
		judge(arena, stack, &handle);
		LIST_PUSH(arena, handles, handle);
	}
}

static bool is_transparent(const struct pasted_frame *frame)
{
	return !frame->function || frame->inlined || module_is_c_library(frame->module) || frame->function[0] == '_' ||
	       text_starts_with(frame->function, "pthread_") ||
	       (frame->file && (strstr(frame->file, "nptl/") || strstr(frame->file, "malloc/") ||
	                        strstr(frame->file, "sysdeps/") || strstr(frame->file, "providers/")));
}

struct pasted_handles pasted_handles(struct arena *arena, const struct pasted_stack *stack)
{
	const struct pasted_frame *frames = stack->frames.items;
	struct pasted_handles handles = {0};
	size_t end = stack->fault_frame;

	while (end < frames_end(stack) && (is_transparent(&frames[end]) || pasted_frame_is_rdma(arena, &frames[end])))
		end++;
	while (end-- > stack->fault_frame)
		if (pasted_frame_is_rdma(arena, &frames[end]))
			add_handles(arena, stack, &frames[end], &handles);
	return handles;
}
