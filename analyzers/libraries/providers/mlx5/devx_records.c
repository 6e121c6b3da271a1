/*
 * The doorbell record of a CQ that was made with DevX, where that is in other memory than the ring. Only the program
 * knows the place: its own struct has the pointer to the ring, then one to the record, and its own count of polled
 * CQEs.
 */
#include <endian.h>

#include "analyzers/libraries/providers/mlx5/internal.h"
#include "dump/memory.h"

#define STRUCT_REACH 128
/* For all CQs together. One that is left out has no consumer, and the report says nothing of what was polled. */
#define MAX_SEARCHES 8
#define MAX_BYTES_SEARCHED ((uint64_t)256 << 20)

struct search {
	const struct dump *dump;
	uint64_t ring_length;
	uint64_t consumer; /* 0 until one is found */
	bool is_ambiguous;
};

/* The first pointer to what may be a record. A later one may belong to the next queue. */
static bool read_first_record(const struct search *search, uint64_t place, uint64_t ring, uint64_t *consumer)
{
	uint64_t pointer;
	uint64_t word;

	for (uint64_t offset = WORD; offset < STRUCT_REACH; offset += WORD) {
		if (!memory_word(search->dump, place + offset, &pointer) || pointer % WORD)
			continue;
		if (pointer - ring < search->ring_length ||
		    !memory_number(search->dump, pointer, sizeof(uint32_t), &word))
			continue;
		*consumer = be32toh((uint32_t)word);
		if (*consumer <= MLX5_RECORD_MASK)
			return true;
	}
	return false;
}

static bool holds_count(const struct dump *dump, uint64_t place, uint64_t consumer)
{
	uint64_t count;

	for (uint64_t offset = WORD; offset < STRUCT_REACH; offset += sizeof(uint32_t))
		if (memory_number(dump, place + offset, sizeof(uint32_t), &count) &&
		    (count & MLX5_RECORD_MASK) == consumer)
			return true;
	return false;
}

static bool visit_pointer_to_ring(void *context, uint64_t place, uint64_t ring)
{
	struct search *search = context;
	uint64_t consumer;

	if (!read_first_record(search, place, ring, &consumer) || consumer == 0)
		return true;
	if (!holds_count(search->dump, place, consumer))
		return true;
	search->is_ambiguous = search->consumer && search->consumer != consumer;
	search->consumer = consumer;
	return !search->is_ambiguous;
}

bool mlx5_devx_record_elsewhere(struct process *process, uint64_t ring, uint64_t length, uint64_t *consumer)
{
	struct search search = {.dump = process->dump, .ring_length = length};
	int *searches = PROCESS_CACHE(process, int);

	if (++*searches > MAX_SEARCHES)
		return false;

	bool is_complete =
		memory_find_words(process->dump, ring, ring, MAX_BYTES_SEARCHED, visit_pointer_to_ring, &search);

	/* A search that met its bound may have missed a rival, and the next would meet it too. */
	if (!is_complete && !search.is_ambiguous)
		*searches = MAX_SEARCHES;
	*consumer = search.consumer;
	return is_complete && search.consumer;
}
