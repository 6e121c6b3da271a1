/* The evidence that one heap block ran over into the next. */
#include "analyzers/rules/overflow.h"

#include <ctype.h>

#include "analyzers/model/judge/match.h"
#include "dump/memory.h"

#define MAX_TEXT_RUN 65536
#define MIN_TEXT 4
#define QUOTED_HEAD 96
#define QUOTED_TAIL 32
#define MAX_GARBAGE_RUN 4096

struct run {
	uint64_t start;
	uint64_t end;
};

bool object_starts_overrun_block(const struct object *object)
{
	if (!object || !object->has_block)
		return false;
	return object->block.header_damaged && object->address == object->block.start;
}

/* Whether one write may have covered all from `start` up to `end`. It would have left no NULL and no pointer. */
static bool is_garbage_up_to(const struct dump *dump, uint64_t start, uint64_t end)
{
	uint64_t word;

	if (end - start > MAX_GARBAGE_RUN)
		return false;
	for (uint64_t at = start; at < end; at += WORD)
		if (!memory_word(dump, at, &word) || word == 0 || memory_probe(dump, word) != MEMORY_UNMAPPED)
			return false;
	return true;
}

bool overrun_block_behind_fault(struct process *process, struct block *out)
{
	const struct path *path = &suspects_of(process)->path;
	const struct step *bad = path->first_bad;
	struct block source;

	if (!bad)
		return false;
	if (bad > path->items && object_starts_overrun_block(bad[-1].object)) {
		*out = bad[-1].object->block;
		return true;
	}
	if (bad->object->state != OBJECT_WILD || !bad->link->has_address || bad->link->changed)
		return false;
	if (!heap_block_at(process->heap, bad->link->address, &source) || source.state == BLOCK_FREE)
		return false;
	return damaged_block_above(process, &source, out) &&
	       is_garbage_up_to(process->dump, bad->link->address, source.start + source.size);
}

static bool is_text_at(const struct dump *dump, uint64_t address)
{
	uint64_t byte;

	return memory_number(dump, address, 1, &byte) && (isprint((int)byte) || isspace((int)byte));
}

/* Empty if the byte at `address` is no text. */
static struct run text_run(const struct dump *dump, uint64_t address, uint64_t floor)
{
	struct run run = {.start = address, .end = address};

	while (run.end - address < MAX_TEXT_RUN && is_text_at(dump, run.end))
		run.end++;
	if (run.end == address)
		return run;
	while (run.start > floor && address - run.start < MAX_TEXT_RUN && is_text_at(dump, run.start - 1))
		run.start--;
	return run;
}

static const char *copy_text(struct process *process, uint64_t start, size_t length)
{
	char *text = arena_array(process->arena, length + 1, 1);

	memory_read_some(process->dump, start, text, length);
	return text;
}

/* A long run loses its middle. NULL for one that is too short to be taken for text. */
static const struct phrase *quote(struct process *process, struct run run)
{
	uint64_t length = run.end - run.start;
	const char *text;

	if (length < MIN_TEXT)
		return NULL;
	if (length <= QUOTED_HEAD + QUOTED_TAIL)
		text = copy_text(process, run.start, length);
	else
		text = arena_printf(process->arena, "%s ... %s", copy_text(process, run.start, QUOTED_HEAD),
		                    copy_text(process, run.end - QUOTED_TAIL, QUOTED_TAIL));
	return PHRASE(process->arena, "{text}", as_quote(text));
}

const struct phrase *text_around(struct process *process, uint64_t address, uint64_t floor)
{
	return quote(process, text_run(process->dump, address, floor));
}

/* Whether text or a pattern runs on from the header at `end` into the victim, but is not in the block below. */
static bool spares_block_below(const struct dump *dump, uint64_t end)
{
	uint64_t below;
	uint64_t header;
	uint64_t above;

	if (!memory_word(dump, end - WORD, &below) || !memory_word(dump, end, &header) ||
	    !memory_word(dump, end + WORD, &above))
		return false;
	if (text_run(dump, end, end).end >= end + 2 * WORD)
		return !is_text_at(dump, end - 1);
	return header == above && header != below;
}

bool overflow_describe(struct process *process, struct finding *finding, const struct block *victim)
{
	struct block neighbour;
	uint64_t header;

	if (!heap_block_before(process->heap, victim, &neighbour))
		return false;

	uint64_t end = neighbour.start + neighbour.size;

	if (spares_block_below(process->dump, end)) {
		ADD_EVIDENCE(process, finding,
		             "What lies over its heap header is not in the block below, so the write did not come from "
		             "there.");
		return false;
	}

	struct run run = text_run(process->dump, end, neighbour.start);
	const struct phrase *text = quote(process, run);

	ADD_SUMMARY(process, finding,
	            "The {neighbour_size}-byte heap block at {neighbour}, just before it, overflowed.",
	            as_count(neighbour.size), as_address(neighbour.start));
	if (text)
		ADD_EVIDENCE(process, finding,
		             "The neighbour at {neighbour} holds text that runs {excess} bytes past its end: \"{}\"",
		             as_address(neighbour.start), as_count(run.end - end), as_phrase(text));
	else if (memory_word(process->dump, end, &header))
		ADD_EVIDENCE(process, finding, "The heap header after the neighbour at {neighbour} now reads {header}.",
		             as_address(neighbour.start), as_address(header));
	ADD_ADVICE(process, finding,
	           "Find the code that {} a heap buffer of at most {neighbour_size} bytes, and bound it. "
	           "AddressSanitizer stops at that write.",
	           as_word(text ? "copies this text into" : "fills"), as_count(neighbour.size));
	return true;
}
