#include "analyzers/heap/allocator.h"

#include "base/text.h"
#include "symbols/names.h"

/* Page maps are exact, so they come before glibc, which takes some chunks on the word of a header. */
static const struct allocator *const allocators[] = {
	&guard_allocator,    &quarantine_allocator, &jemalloc_allocator,
	&tcmalloc_allocator, &glibc_allocator,      &rte_malloc_allocator,
};

/* Libraries that replace malloc. Some can also be built not to, so the name alone decides only without the file. */
static const char *const replacements[] = {
	"libjemalloc", "libtcmalloc", "libmimalloc", "libtbbmalloc_proxy", "libasan",
	"liblsan",     "libtsan",     "libhwasan",   "libclang_rt.",
};

struct heap {
	struct modules *modules;
	struct layouts *layouts;
	bool opened[ARRAY_COUNT(allocators)];
	void *states[ARRAY_COUNT(allocators)];

	bool searched;
	bool damaged;
	struct heap_damage damage;
};

struct heap *heap_create(struct modules *modules, struct layouts *layouts)
{
	struct heap *heap = ARENA_NEW(modules->dump->arena, struct heap);

	heap->modules = modules;
	heap->layouts = layouts;
	return heap;
}

static const struct module *replacement_of_malloc(struct modules *modules)
{
	for (size_t i = 0; i < ARRAY_COUNT(replacements); i++) {
		struct module *module = module_named(modules, replacements[i]);
		struct symbol symbol;

		if (module && (!module_elf(module) || symbol_named(modules, module, "malloc", &symbol)))
			return module;
	}
	return NULL;
}

/* A core that has lost its notes does not say which libraries were loaded. */
static bool malloc_may_be_replaced(struct modules *modules)
{
	return !modules->dump->threads.count || replacement_of_malloc(modules);
}

static void *state_of(struct heap *heap, size_t index)
{
	const struct allocator *allocator = allocators[index];

	if (heap->opened[index])
		return heap->states[index];
	heap->opened[index] = true;

	void *state = allocator->open(heap->modules, heap->layouts);

	/* Where the C library's malloc never ran, what looks like its chunks is another allocator's data. */
	if (state && allocator->serves_malloc && !allocator->serves_malloc(state) &&
	    malloc_may_be_replaced(heap->modules))
		state = NULL;
	return heap->states[index] = state;
}

bool heap_block_at(struct heap *heap, uint64_t address, struct block *out)
{
	for (size_t i = 0; i < ARRAY_COUNT(allocators); i++)
		if (state_of(heap, i) && allocators[i]->block_at(heap->states[i], address, out))
			return true;
	return false;
}

bool heap_block_starting_at(struct heap *heap, uint64_t start, struct block *out)
{
	for (size_t i = 0; i < ARRAY_COUNT(allocators); i++) {
		if (!state_of(heap, i))
			continue;
		if (allocators[i]->may_start_block && !allocators[i]->may_start_block(heap->states[i], start))
			return false;
		if (allocators[i]->block_at(heap->states[i], start, out))
			return out->start == start;
	}
	return false;
}

bool heap_block_before(struct heap *heap, const struct block *block, struct block *out)
{
	struct block below;

	if (!heap_block_at(heap, block->header - 1, &below) || !text_equal(below.allocator, block->allocator) ||
	    !(below.size || below.header_damaged))
		return false;
	*out = below;
	return true;
}

bool heap_was_trimmed_at(struct heap *heap, uint64_t address)
{
	for (size_t i = 0; i < ARRAY_COUNT(allocators); i++)
		if (allocators[i]->was_trimmed_at && state_of(heap, i) &&
		    allocators[i]->was_trimmed_at(heap->states[i], address))
			return true;
	return false;
}

bool heap_find_damage(struct heap *heap, struct heap_damage *out)
{
	for (size_t i = 0; i < ARRAY_COUNT(allocators) && !heap->searched && !heap->damaged; i++)
		heap->damaged = allocators[i]->find_damage && state_of(heap, i) &&
		                allocators[i]->find_damage(heap->states[i], &heap->damage);
	heap->searched = true;
	if (heap->damaged)
		*out = heap->damage;
	return heap->damaged;
}

void heap_note_partial_check(const struct dump *dump, const char *allocator)
{
	gap_add(dump->gaps, "heap-partly-checked", "Run the program under AddressSanitizer if corruption is suspected.",
	        PHRASE(dump->arena,
	               "Only part of the {allocator} heap was checked for damage: it is very large, or not all in the "
	               "core.",
	               as_word(allocator)));
}

bool heap_word_is_free_mark(struct heap *heap, uint64_t address, uint64_t value)
{
	for (size_t i = 0; i < ARRAY_COUNT(allocators); i++)
		if (allocators[i]->word_is_free_mark && state_of(heap, i) &&
		    allocators[i]->word_is_free_mark(heap->states[i], address, value))
			return true;
	return false;
}

static void note_unknown_allocator(const struct dump *dump, const struct phrase *message)
{
	const char *remedy = "Reproduce the crash with glibc's malloc.";

	if (dump->truncated)
		remedy = "Capture a complete core.";
	gap_add(dump->gaps, "unknown-allocator", remedy, message);
}

bool heap_is_understood(struct heap *heap)
{
	const struct dump *dump = heap->modules->dump;
	const struct module *replacement = replacement_of_malloc(heap->modules);

	for (size_t i = 0; i < ARRAY_COUNT(allocators); i++)
		if (allocators[i]->home && state_of(heap, i) &&
		    (!replacement || replacement == allocators[i]->home(heap->states[i])))
			return true;
	if (replacement) {
		note_unknown_allocator(dump, PHRASE(dump->arena,
		                                    "malloc comes from {module}, whose heap in this core is not "
		                                    "understood, so its freed blocks cannot be told from live ones.",
		                                    as_symbol(replacement->name)));
		return false;
	}

	const char *consequence = "No glibc heap was found, so malloc's freed blocks cannot be told from live ones";

	for (size_t i = 0; i < ARRAY_COUNT(allocators); i++) {
		if (!allocators[i]->serves_malloc || !state_of(heap, i))
			continue;
		if (allocators[i]->serves_malloc(heap->states[i]))
			return true;
		/* Without its arenas, some blocks still show by their own bytes that they are free. */
		consequence = "Only parts of the glibc heap were found, so some freed blocks may pass for live ones";
	}

	const char *reason = "malloc was replaced or never called, or its data was not dumped";

	if (dump->truncated)
		reason = "the core is cut short";
	note_unknown_allocator(dump, PHRASE(dump->arena, "{}: {}.", as_word(consequence), as_word(reason)));
	return false;
}

bool block_scan_offer(struct block_scan *scan, const struct block *block)
{
	scan->stopped = scan->stopped || scan->remaining == 0 || !scan->visit(scan->context, block);
	scan->remaining -= !scan->stopped;
	return !scan->stopped;
}

static void scan_blocks(struct heap *heap, struct block_scan *scan)
{
	for (size_t i = 0; i < ARRAY_COUNT(allocators) && !scan->stopped; i++)
		if (allocators[i]->each_block && state_of(heap, i))
			allocators[i]->each_block(heap->states[i], scan);
}

bool heap_each_block(struct heap *heap, size_t limit, bool (*visit)(void *context, const struct block *block),
                     void *context)
{
	struct block_scan scan = {.visit = visit, .context = context, .remaining = limit};

	scan_blocks(heap, &scan);
	return !scan.stopped && !scan.incomplete;
}

static bool pass_block(void *context __attribute__((unused)), const struct block *block __attribute__((unused)))
{
	return true;
}

bool heap_has_more_blocks_than(struct heap *heap, size_t limit)
{
	struct block_scan scan = {.visit = pass_block, .remaining = limit, .only_counts = true};

	scan_blocks(heap, &scan);
	return scan.stopped;
}

/* NULL in a process that has none. */
static void *hugepage_heap(struct heap *heap)
{
	size_t index = 0;

	while (allocators[index] != &rte_malloc_allocator)
		index++;
	return state_of(heap, index);
}

bool heap_hugepage_block_at(struct heap *heap, uint64_t address, struct block *out)
{
	return hugepage_heap(heap) && rte_malloc_allocator.block_at(hugepage_heap(heap), address, out);
}

bool heap_each_hugepage_block(struct heap *heap, size_t limit, bool (*visit)(void *context, const struct block *block),
                              void *context)
{
	struct block_scan scan = {.visit = visit, .context = context, .remaining = limit};

	if (hugepage_heap(heap))
		rte_malloc_allocator.each_block(hugepage_heap(heap), &scan);
	return !scan.stopped && !scan.incomplete;
}
