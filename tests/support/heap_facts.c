#include "tests/support/heap_facts.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/map.h"
#include "base/text.h"
#include "tests/support/notes_first.h"

static void make_core(struct heap_case *heap_case, const char *program, const char *name, const char *setting)
{
	/* For measuring on fixtures that were linked against another C library. */
	const char *folder = getenv("HEAP_TEST_PROGRAMS");
	const char *arguments[7] = {HEAP_MAKE_CORE};
	bool is_option = text_starts_with(setting, "--");
	size_t count = 1;
	int status;
	pid_t child;

	if (is_option)
		arguments[count++] = setting;
	arguments[count++] = heap_case->folder;
	if (setting && !is_option)
		arguments[count++] = setting;
	arguments[count++] = arena_printf(heap_case->arena, "%s/heap-%s", folder ? folder : HEAP_FIXTURES, program);
	arguments[count] = name;
	cr_assert_eq(posix_spawn(&child, arguments[0], NULL, NULL, (char *const *)arguments, environ), 0);
	cr_assert(waitpid(child, &status, 0) == child && status == 0, "%s: no core", heap_case->title);
}

static void read_facts(struct heap_case *heap_case)
{
	FILE *file = fopen(arena_printf(heap_case->arena, "%s/facts.txt", heap_case->folder), "r");
	struct heap_fact fact;

	cr_assert_not_null(file, "%s died before it recorded its facts", heap_case->title);
	while (fscanf(file, "%23s %" SCNx64 " %" SCNx64 " %" SCNx64 " %23[^\n]", fact.kind, &fact.address, &fact.start,
	              &fact.other, fact.place) == 5)
		LIST_PUSH(heap_case->arena, &heap_case->facts, fact);
	fclose(file);
	cr_assert_gt(heap_case->facts.count, 0);
}

struct heap_case *heap_case_run(const char *program, const char *name, const char *setting)
{
	struct arena *arena = arena_create();
	struct heap_case *heap_case = ARENA_NEW(arena, struct heap_case);

	heap_case->arena = arena;
	heap_case->title = arena_printf(arena, "%s %s %s", program, name, setting ? setting : "");
	heap_case->folder = mkdtemp(arena_strdup(arena, HEAP_FIXTURES "/run-XXXXXX"));
	cr_assert_not_null(heap_case->folder);
	heap_case->core = arena_printf(arena, "%s/core", heap_case->folder);
	make_core(heap_case, program, name, setting);
	read_facts(heap_case);
	heap_case_reopen(heap_case);
	return heap_case;
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
                        int type __attribute__((unused)), struct FTW *walk __attribute__((unused)))
{
	return remove(path);
}

void heap_case_end(struct heap_case **heap_case)
{
	nftw((*heap_case)->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	arena_destroy((*heap_case)->dump->arena);
	arena_destroy((*heap_case)->arena);
}

void heap_case_reopen(struct heap_case *heap_case)
{
	struct error error;

	arena_destroy(heap_case->dump ? heap_case->dump->arena : NULL);
	heap_case->dump = dump_open(arena_create(), heap_case->core, &error);
	cr_assert_not_null(heap_case->dump, "%s", error.cause);
	heap_case->modules = modules_load(heap_case->dump, &(struct module_search){0}, &error);
	cr_assert_not_null(heap_case->modules, "%s", error.cause);

	struct layouts *layouts = layouts_create(heap_case->modules, &(struct strings){0}, &error);

	cr_assert_not_null(layouts, "%s", error.cause);
	heap_case->heap = heap_create(heap_case->modules, layouts);
}

void heap_case_put_notes_first(struct heap_case *heap_case)
{
	int file = open(heap_case->core, O_RDWR);

	cr_assert_geq(file, 0);

	size_t size = (size_t)lseek(file, 0, SEEK_END);
	char *core = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

	cr_assert_neq(core, MAP_FAILED);
	put_notes_first(core);
	munmap(core, size);
	close(file);
	heap_case_reopen(heap_case);
}

static bool is(const struct heap_fact *fact, const char *kind)
{
	return text_equal(fact->kind, kind);
}

static bool block_below_is(struct heap *heap, const struct block *block, uint64_t start)
{
	struct block below;

	return heap_block_before(heap, block, &below) && below.start == start && !below.header_damaged;
}

/* `block` is NULL when no allocator owns the address. */
static bool fact_holds(struct heap *heap, const struct heap_fact *fact, const struct block *block)
{
	if (is(fact, "mark") || is(fact, "no-mark"))
		return heap_word_is_free_mark(heap, fact->address, fact->other) == is(fact, "mark");
	if (is(fact, "trimmed") || is(fact, "foreign"))
		return !block && heap_was_trimmed_at(heap, fact->address) == is(fact, "trimmed");
	if (is(fact, "gone"))
		return !block || block->state == BLOCK_FREE;
	if (!block || (fact->start && block->start != fact->start) ||
	    !(text_equal(fact->place, "-") || text_equal(fact->place, block->place)))
		return false;
	if (block->is_top != text_equal(block->place, "top chunk"))
		return false;
	if (block->has_own_mapping != text_equal(block->place, "mmap"))
		return false;
	if (block->is_hugepage != text_equal(block->allocator, "rte_malloc"))
		return false;
	if (is(fact, "used"))
		return block->state == BLOCK_IN_USE && block->size >= fact->other && !block->header_damaged;
	if (is(fact, "free"))
		return block->state == BLOCK_FREE && (!fact->other || (uint64_t)block->freed_by == fact->other);
	if (is(fact, "not-used"))
		return block->state != BLOCK_IN_USE;
	if (is(fact, "not-free"))
		return block->state != BLOCK_FREE && !block->header_damaged;
	if (is(fact, "before"))
		return block_below_is(heap, block, fact->other);
	return block->header_damaged && block_below_is(heap, block, fact->other) &&
	       (is(fact, "smashed") ? block->state == BLOCK_IN_USE : block->state != BLOCK_FREE);
}

static void expect(const struct heap_case *heap_case, bool holds, const struct heap_fact *fact,
                   const struct block *block)
{
	static const char *const states[] = {"unknown", "in use", "free"};

	/* Criterion sends a message for each assertion, and a case has thousands of facts. */
	if (!holds)
		cr_assert_fail("%s: 0x%" PRIx64 " is '%s' (0x%" PRIx64 ", 0x%" PRIx64 ", %s), but got %s at 0x%" PRIx64
		               " of size 0x%" PRIx64 " in %s, freed by %d%s; see %s",
		               heap_case->title, fact->address, fact->kind, fact->start, fact->other, fact->place,
		               block->allocator ? states[block->state] : "no block", block->start, block->size,
		               block->place ? block->place : "-", block->freed_by,
		               block->header_damaged ? ", damaged" : "", heap_case->folder);
}

struct used_blocks {
	struct arena *arena;
	struct map used;
};

static bool note_block(void *context, const struct block *block)
{
	struct used_blocks *scan = context;

	if (block->state == BLOCK_IN_USE)
		map_put(scan->arena, &scan->used, block->start, scan);
	return true;
}

static void check_damage(struct heap_case *heap_case, const struct heap_fact *fact)
{
	struct heap_damage damage = {.description = PHRASE(heap_case->arena, "nothing")};
	bool found = heap_find_damage(heap_case->heap, &damage);

	cr_assert(fact ? found && damage.address == fact->address && damage.block == fact->start &&
	                          damage.in_free_block == (fact->other != 0)
	               : !found,
	          "%s: expected damage at 0x%" PRIx64 ", found %s; see %s", heap_case->title, fact ? fact->address : 0,
	          phrase_text(heap_case->arena, damage.description), heap_case->folder);
}

void heap_case_check(struct heap_case *heap_case)
{
	const struct heap_fact *damage = NULL;
	struct used_blocks scan = {.arena = heap_case->arena};

	heap_each_block(heap_case->heap, SIZE_MAX, note_block, &scan);
	EACH (fact, &heap_case->facts) {
		struct block block = {0};
		bool owned = heap_block_at(heap_case->heap, fact->address, &block);

		if (is(fact, "damage"))
			damage = fact;
		else
			expect(heap_case, fact_holds(heap_case->heap, fact, owned ? &block : NULL), fact, &block);
		if (is(fact, "used") && !map_get(&scan.used, fact->start))
			cr_assert_fail("%s: the scan missed 0x%" PRIx64, heap_case->title, fact->start);
	}
	check_damage(heap_case, damage);
}

size_t heap_case_check_not_wrong(struct heap_case *heap_case)
{
	size_t unknown = 0;

	EACH (fact, &heap_case->facts) {
		struct block block = {0};

		heap_block_at(heap_case->heap, fact->address, &block);
		unknown += block.state == BLOCK_UNKNOWN;
		if (is(fact, "used"))
			expect(heap_case, block.state != BLOCK_FREE && !block.header_damaged, fact, &block);
		if (is(fact, "free") || is(fact, "gone"))
			expect(heap_case, block.state != BLOCK_IN_USE && !block.header_damaged, fact, &block);
	}
	check_damage(heap_case, NULL);
	return unknown;
}

uint64_t heap_case_file_offset(const struct heap_case *heap_case, uint64_t address)
{
	const struct segment *segment = dump_segment_at(heap_case->dump, address);

	cr_assert_not_null(segment);
	return segment->file_offset + (address - segment->start);
}

unsigned int heap_test_seeds(unsigned int usual)
{
	const char *text = getenv("HEAP_TEST_SEEDS");

	return text ? (unsigned int)strtoul(text, NULL, 10) : usual;
}
