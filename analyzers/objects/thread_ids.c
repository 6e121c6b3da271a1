#include "analyzers/objects/thread_ids.h"

#include "dump/memory.h"

/* glibc's struct pthread is larger than this in every release, and has the id and the word to join on within it. */
#define BLOCK_REACH 2048

struct thread_ids {
	struct map by_id;
	struct map by_block; /* by thread pointer / BLOCK_REACH */
	bool complete;
};

/* glibc describes the member for debuggers, as its size, count and offset. Failing that, a thread's own id shows it. */
static bool find_id_offset(struct objects *objects, uint64_t *offset)
{
	const struct thread *first = &objects->dump->threads.items[0];
	struct module *libc = module_named(objects->modules, "libc.so");
	struct symbol symbol;
	uint64_t id;

	if (libc && symbol_named(objects->modules, libc, "_thread_db_pthread_tid", &symbol) &&
	    memory_number(objects->dump, symbol.start + 2 * sizeof(uint32_t), sizeof(uint32_t), offset))
		return true;
	for (*offset = 0; *offset < BLOCK_REACH; *offset += sizeof(uint32_t))
		if (memory_number(objects->dump, first->thread_pointer + *offset, sizeof(uint32_t), &id) &&
		    id == (uint64_t)first->tid)
			return true;
	return false;
}

static struct thread_ids *ids_of(struct objects *objects)
{
	const struct dump *dump = objects->dump;
	uint64_t offset;

	if (objects->thread_ids)
		return objects->thread_ids;

	struct thread_ids *ids = objects->thread_ids = ARENA_NEW(objects->arena, struct thread_ids);
	bool has_offset = dump->threads.count && find_id_offset(objects, &offset);

	/* gcore writes the threads last. */
	ids->complete = has_offset && !(dump->truncated && dump->from_debugger);
	EACH (thread, &dump->threads) {
		uint64_t id = (uint64_t)thread->tid;

		if (has_offset && !memory_number(dump, thread->thread_pointer + offset, sizeof(uint32_t), &id))
			ids->complete = false;
		map_put(objects->arena, &ids->by_id, id, thread);
		map_put(objects->arena, &ids->by_block, thread->thread_pointer / BLOCK_REACH, thread);
	}
	return ids;
}

const struct thread *thread_with_id(struct objects *objects, int id)
{
	return id > 0 ? map_get(&ids_of(objects)->by_id, (uint64_t)id) : NULL;
}

bool thread_ids_are_complete(struct objects *objects)
{
	return ids_of(objects)->complete;
}

const struct thread *thread_with_block_at(struct objects *objects, uint64_t address)
{
	for (uint64_t back = 0; back < 2; back++) {
		const struct thread *thread = map_get(&ids_of(objects)->by_block, address / BLOCK_REACH - back);

		if (thread && address - thread->thread_pointer < BLOCK_REACH)
			return thread;
	}
	return NULL;
}
