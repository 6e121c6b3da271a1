/*
 * AddressSanitizer's quarantine, where freed blocks wait before they are used again. Its shadow memory is not in a
 * core, but each block has a header. Only these blocks are told: the rest of its heap is not understood.
 */
#include "analyzers/heap/allocator.h"
#include "base/data_dir.h"
#include "base/runtime.h"
#include "symbols/layouts/pack.h"
#include "symbols/names.h"

#define ALIGNMENT 16
#define MAX_REACH 4096
#define STATE_IN_USE 2
#define STATE_QUARANTINED 3
#define MAX_THREAD (1U << 22)

struct quarantine {
	const struct dump *dump;
	const struct layout *chunk; /* a block's header, and the first word of a freed block */
	uint64_t header_size;
};

static bool has_sanitizer(struct modules *modules)
{
	EACH (module, &modules->list)
		if (runtime_has_module((*module)->name, RUNTIME_ADDRESS_SANITIZER))
			return true;
	/* Clang links the run-time in, and exports it for the program's libraries. */
	return modules->executable && module_may_import(modules->executable, "__asan_init");
}

/* The layout since LLVM 12 and GCC 11. It has no pointers, so it is the same on every CPU. NULL without its pack. */
static const struct layout *chunk_layout(struct arena *arena)
{
	const char *path = arena_printf(arena, "%s/asan.json", data_path(arena, "sanitizer"));
	struct error error;
	struct pack pack;

	if (!pack_open(arena, path, true, &pack, &error) || !pack_type_named(&pack, "ChunkBase"))
		return NULL;
	return pack_type_decode(arena, &pack, pack_type_named(&pack, "ChunkBase"), path, &error);
}

static void *open_quarantine(struct modules *modules, __attribute__((unused)) struct layouts *layouts)
{
	struct member first_word;

	if (!has_sanitizer(modules))
		return NULL;

	const struct layout *chunk = chunk_layout(modules->dump->arena);

	if (!layout_member(chunk, "free_context_id", &first_word))
		return NULL;

	struct quarantine *quarantine = ARENA_NEW(modules->dump->arena, struct quarantine);

	*quarantine = (struct quarantine){.dump = modules->dump, .chunk = chunk, .header_size = first_word.offset};
	return quarantine;
}

static bool read_member(const struct quarantine *quarantine, uint64_t start, const char *member, uint64_t *value)
{
	return layout_read(quarantine->dump, quarantine->chunk, start - quarantine->header_size, member, value);
}

/* Who allocated or freed a block: a thread's number in the upper half, and that of a stack in the lower. */
static bool origin_is_sound(const struct quarantine *quarantine, uint64_t start, const char *member)
{
	uint64_t origin;

	return read_member(quarantine, start, member, &origin) && (uint32_t)origin != 0 && origin >> 32 < MAX_THREAD;
}

/* 0 unless the rest of the header is sound too. */
static uint64_t size_of_block(const struct quarantine *quarantine, uint64_t start)
{
	uint64_t maker;
	uint64_t high;
	uint64_t size;

	if (!read_member(quarantine, start, "alloc_type", &maker) || maker == 0)
		return 0;
	if (!read_member(quarantine, start, "user_requested_size_hi", &high) || high != 0)
		return 0;
	if (!origin_is_sound(quarantine, start, "alloc_context_id.val_dont_use"))
		return 0;
	if (!read_member(quarantine, start, "user_requested_size_lo", &size))
		return 0;
	return size;
}

/* The nearest header below the address decides. */
static bool quarantined_block_at(void *state, uint64_t address, struct block *out)
{
	const struct quarantine *quarantine = state;
	uint64_t chunk_state;

	for (uint64_t start = address - address % ALIGNMENT; address - start < MAX_REACH; start -= ALIGNMENT) {
		if (!read_member(quarantine, start, "chunk_state.val_dont_use", &chunk_state))
			return false;
		if (chunk_state != STATE_IN_USE && chunk_state != STATE_QUARANTINED)
			continue;

		uint64_t size = size_of_block(quarantine, start);

		if (size == 0)
			continue;
		if (chunk_state != STATE_QUARANTINED || address - start >= size)
			return false;
		if (!origin_is_sound(quarantine, start, "free_context_id.val_dont_use"))
			return false;
		*out = (struct block){
			.allocator = "AddressSanitizer",
			.state = BLOCK_FREE,
			.start = start,
			.size = size,
			.header = start - quarantine->header_size,
			.slack = 1,
			.place = "quarantine",
		};
		return true;
	}
	return false;
}

const struct allocator quarantine_allocator = {
	.open = open_quarantine,
	.block_at = quarantined_block_at,
};
