/* The heap is untrusted. Whatever its words are changed to, every query ends and every answer makes sense. */
#include <criterion/criterion.h>
#include <fcntl.h>
#include <unistd.h>

#include "dump/memory.h"
#include "fixtures/heap/facts.h"
#include "tests/support/heap_facts.h"

#define WRITES_PER_ROUND 12

struct pointer_search {
	struct arena *arena;
	LIST(uint64_t) places;
};

static bool note_place(void *context, uint64_t address, uint64_t value __attribute__((unused)))
{
	struct pointer_search *search = context;

	LIST_PUSH(search->arena, &search->places, address);
	return true;
}

static bool check_block(void *unused __attribute__((unused)), const struct block *block)
{
	if (block->start < block->header || block->size >> 48 || (block->header_damaged && block->size))
		cr_assert_fail("a block that cannot be");
	return true;
}

static uint64_t hostile_value(uint64_t *state, uint64_t old, uint64_t elsewhere)
{
	const uint64_t values[] = {0,    UINT64_MAX, UINT64_MAX - 15, old ^ 1,       old + 16, old - 16, old << 20,
	                           0x11, 0x21,       elsewhere,       elsewhere - 16};

	return values[next_random(state) % ARRAY_COUNT(values)];
}

static void ask_everything(struct heap_case *run)
{
	struct heap_damage damage;
	struct block block;

	heap_is_understood(run->heap);
	for (size_t i = 0; i < run->facts.count; i += 1 + run->facts.count / 100) {
		uint64_t address = run->facts.items[i].address;

		heap_word_is_free_mark(run->heap, address, address);
		heap_was_trimmed_at(run->heap, address);
		if (heap_block_at(run->heap, address, &block) && check_block(NULL, &block) &&
		    heap_block_before(run->heap, &block, &block))
			check_block(NULL, &block);
	}
	if (heap_find_damage(run->heap, &damage))
		cr_assert_not_null(damage.description);
	heap_each_block(run->heap, 100000, check_block, NULL);
}

/* Aims at the words around block starts and around pointers to blocks: headers, links, arenas, caches and TLS. */
static void mutate(const char *program, const char *name)
{
	SCOPED_HEAP_CASE struct heap_case *run = heap_case_run(program, name, NULL);
	struct pointer_search search = {.arena = run->arena};
	int file = open(run->core, O_RDWR);
	uint64_t state = 1;

	EACH (fact, &run->facts)
		if (fact->start)
			LIST_PUSH(run->arena, &search.places, fact->start - fact->start % 8);
	cr_assert_gt(search.places.count, 0);
	memory_find_words(run->dump, search.places.items[0] - (1 << 20), search.places.items[0] + (1 << 20), UINT64_MAX,
	                  note_place, &search);
	for (unsigned int round = 0; round < heap_test_seeds(25); round++) {
		off_t offsets[WRITES_PER_ROUND];
		uint64_t saved[WRITES_PER_ROUND];

		for (size_t i = 0; i < WRITES_PER_ROUND; i++) {
			uint64_t place = search.places.items[next_random(&state) % search.places.count];
			uint64_t elsewhere = search.places.items[next_random(&state) % search.places.count];

			offsets[i] = (off_t)(heap_case_file_offset(run, place) + 8 -
			                     next_random(&state) % (i % 2 ? 4 : 18) * 8);
			cr_assert_eq(pread(file, &saved[i], 8, offsets[i]), 8);
			cr_assert_eq(
				pwrite(file, &(uint64_t){hostile_value(&state, saved[i], elsewhere)}, 8, offsets[i]),
				8);
		}
		heap_case_reopen(run);
		ask_everything(run);
		for (size_t i = WRITES_PER_ROUND; i-- > 0;)
			cr_assert_eq(pwrite(file, &saved[i], 8, offsets[i]), 8);
	}
	close(file);
}

Test(heap_mutation, glibc_heap_with_hostile_words_is_survived)
{
	mutate("shared", "every-place");
	mutate("static", "break-is-blocked");
	mutate("shared", "mapped");
}

Test(heap_mutation, rte_malloc_heap_with_hostile_words_is_survived)
{
	mutate("dpdk", "elements");
}

Test(heap_mutation, headerless_heaps_with_hostile_words_are_survived)
{
	mutate("jemalloc", "caches-of-threads");
	mutate("tcmalloc_minimal", "caches-of-threads");
}
