#include "analyzers/heap/statics.h"

#include <sys/param.h>

#include "dump/memory.h"

#define WORD sizeof(uint64_t)
#define SEARCH_LIMIT (UINT64_C(256) << 20)
#define TLS_THREADS 4
#define TLS_MODULES 64
#define TLS_LIMIT (UINT64_C(4) << 20)
#define TLS_AT_LEAST 4096

uint64_t statics_search(const struct dump *dump, uint64_t start, uint64_t end, word_matcher *matches, void *context)
{
	uint64_t words[512];

	for (uint64_t at = start; at < end && at - start < SEARCH_LIMIT;) {
		size_t count = memory_read_some(dump, at, words, MIN(sizeof(words), end - at)) / WORD;

		if (!count)
			break;
		for (size_t i = 0; i < count; i++, at += WORD)
			if (words[i] && matches(context, at, words[i]))
				return at;
	}
	return 0;
}

/* The control block's second word leads to pairs of words that begin with each module's block of TLS. */
static uint64_t tls_size(const struct dump *dump, const struct thread *thread)
{
	const struct segment *segment = dump_segment_at(dump, thread->thread_pointer - 1);
	uint64_t size = TLS_AT_LEAST, vector = 0, count = 0, block;

	if (!segment)
		return 0;

	uint64_t room = MIN(thread->thread_pointer - segment->start, TLS_LIMIT);

	if (memory_word(dump, thread->thread_pointer + WORD, &vector))
		memory_word(dump, vector - 2 * WORD, &count);
	for (uint64_t i = 1; i <= MIN(count, TLS_MODULES); i++)
		if (memory_word(dump, vector + 2 * WORD * i, &block) && thread->thread_pointer - block <= room)
			size = MAX(size, thread->thread_pointer - block);
	return MIN(size, room) / WORD * WORD;
}

uint64_t statics_search_tls(const struct dump *dump, word_matcher *matches, void *context)
{
	for (size_t i = 0; i < MIN(dump->threads.count, TLS_THREADS); i++) {
		/* The main thread has nearly always allocated, wherever it stands in the list. */
		const struct thread *main = i == TLS_THREADS - 1 ? dump_thread(dump, dump->pid) : NULL;
		const struct thread *thread = main ? main : &dump->threads.items[i];
		uint64_t end = thread->thread_pointer;
		uint64_t found = statics_search(dump, end - tls_size(dump, thread), end, matches, context);

		if (found)
			return end - found;
	}
	return 0;
}

uint64_t statics_data_start(const struct dump *dump, const struct module *module)
{
	uint64_t start = module->end;

	for (const struct segment *segment;
	     start > module->start && (segment = dump_segment_at(dump, start - 1)) && segment->writable;)
		start = MAX(segment->start, module->start);
	return start;
}
