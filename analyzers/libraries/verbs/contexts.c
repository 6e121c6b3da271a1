#include "analyzers/libraries/verbs/contexts.h"

#include <sys/param.h>

#include "analyzers/model/judge/inspection.h"
#include "analyzers/model/judge/roots.h"
#include "analyzers/model/store/survey.h"
#include "base/search_limits.h"

#define FIRST_SEARCH_BUDGET ((uint64_t)4 << 20)
#define SEARCH_BUDGET ((uint64_t)32 << 20)
/* With rdma-core linked in, only a context shows which code is its own, so the verdict hangs on finding one. */
#define LINKED_IN_SEARCH_BUDGET ((uint64_t)256 << 20)
#define LINKED_IN_BLOCKS ((size_t)1 << 20)
#define MAX_CONTEXTS 1024
#define SMALL_SEGMENT ((uint64_t)2 << 20)
/* A smaller segment takes no longer to read than to ask the allocator about. */
#define SMALLEST_SKIPPED ((uint64_t)256 << 10)
/* As far into a block as the mark of any context lies. */
#define CONTEXT_HEAD_WORDS 160
#define NEAR_THREADS 8
#define NEAR_STACK_WORDS 128

/* Where the parts of the signature lie, counted from the ibv_context. */
struct signature {
	bool is_known;
	int64_t mark;
	int64_t size;
	int64_t function;
	uint64_t own_size;
};

struct search {
	struct process *process;
	bool is_done;
	bool has_read_all;
	struct addresses found;
};

static const struct signature *signature_of(struct process *process)
{
	struct signature *signature = PROCESS_CACHE(process, struct signature);
	const struct type *type = &ibv_context_type;

	if (signature->is_known)
		return signature;
	if (!root_member_offset(process, type, "context.abi_compat", &signature->mark) ||
	    !root_member_offset(process, type, "sz", &signature->size) ||
	    !root_member_offset(process, type, "context.ops.post_send", &signature->function))
		return NULL;
	signature->own_size = type_layout(process, type)->size;
	signature->is_known = true;
	return signature;
}

bool context_has_signature(struct process *process, uint64_t address)
{
	const struct signature *signature = signature_of(process);
	uint64_t mark;
	uint64_t size;
	uint64_t function;

	if (!signature)
		return false;
	if (!memory_word(process->dump, address + (uint64_t)signature->mark, &mark) || mark != UINT64_MAX)
		return false;
	if (!memory_word(process->dump, address + (uint64_t)signature->size, &size))
		return false;
	if (size < signature->own_size + ibv_context_type.root->least_lead ||
	    size > signature->own_size + ibv_context_type.lead)
		return false;
	if (!memory_word(process->dump, address + (uint64_t)signature->function, &function))
		return false;
	/* An interpreter's objects are full of -1, small sizes and pointers to its own data. */
	return module_at(process->modules, function) && may_be_code(process, function);
}

uint64_t context_in_block(struct process *process, const struct block *block)
{
	const struct signature *signature = signature_of(process);
	uint64_t words[CONTEXT_HEAD_WORDS];

	if (!signature || block->state == BLOCK_FREE || block->size <= (uint64_t)signature->mark)
		return 0;

	uint64_t mark = (uint64_t)signature->mark;
	size_t size = MIN(MIN(block->size, sizeof(words)), mark + ibv_context_type.lead + WORD);
	size_t count = memory_read_some(process->dump, block->start, words, size) / WORD;

	/* Runs of all ones are common. The word before the mark belongs to a mutex. */
	for (size_t i = MAX(1, mark / WORD); i < count; i++) {
		uint64_t context = block->start + i * WORD - mark;

		if (words[i] == UINT64_MAX && words[i - 1] != UINT64_MAX && context_has_signature(process, context))
			return context;
	}
	return 0;
}

bool context_of_object(struct process *process, const struct type *type, uint64_t address, uint64_t *context)
{
	*context = address;
	return type == &ibv_context_type || member_read(process, type, address, "context", context);
}

static void add(struct search *search, uint64_t context)
{
	struct process *process = search->process;

	EACH (known, &search->found)
		if (*known == context)
			return;
	if (search->found.count < MAX_CONTEXTS)
		LIST_PUSH(process->arena, &search->found, context);
	else
		search_limit_note(process->dump->gaps,
		                  PHRASE(process->arena, "There are too many contexts to look at them all."));
}

/* Adds the context that the value points to, or that the object which it points to belongs to. */
static void add_behind(struct search *search, uint64_t value)
{
	struct process *process = search->process;
	uint64_t first;

	if (!is_data_pointer(process->dump, value) || !memory_word(process->dump, value, &first))
		return;
	if (!is_data_pointer(process->dump, first))
		return;
	if (context_has_signature(process, first))
		add(search, first);
	else if (context_has_signature(process, value))
		add(search, value);
}

static void look_near_frame(struct search *search, const struct frame *frame)
{
	const struct dump *dump = search->process->dump;
	uint64_t words[NEAR_STACK_WORDS];
	size_t count = memory_read_some(dump, frame->sp, words, sizeof(words)) / WORD;
	uint64_t value;

	for (unsigned int i = 0; i < dump->arch->register_count; i++)
		if (frame_register(frame, i, &value))
			add_behind(search, value);
	for (size_t i = 0; i < count; i++)
		add_behind(search, words[i]);
}

/* A thread at work has its context close at hand, however large the heap is, and whether it is open or closed. */
static void look_near_threads(struct search *search)
{
	struct process *process = search->process;
	const struct fault *fault = &process->fault;

	if (fault->stack)
		look_near_frame(search, &fault->stack->frames.items[fault->frame]);
	for (size_t i = 0; i < MIN(process->dump->threads.count, NEAR_THREADS); i++) {
		const struct stack *stack = stack_of(process, &process->dump->threads.items[i]);

		if (stack != fault->stack)
			look_near_frame(search, stack->frames.items);
	}
}

static bool visit_block(void *argument, const struct block *block)
{
	struct search *search = argument;
	uint64_t context = context_in_block(search->process, block);

	if (context)
		add(search, context);
	return true;
}

static bool visit_mark(void *argument, uint64_t address, uint64_t value)
{
	struct search *search = argument;
	uint64_t context = address - (uint64_t)signature_of(search->process)->mark;
	uint64_t before;

	if (!memory_word(search->process->dump, address - WORD, &before) || before == value)
		return true;
	if (context_has_signature(search->process, context))
		add(search, context);
	return true;
}

bool segment_holds_no_verbs(struct process *process, const struct segment *segment)
{
	struct block block;

	if (segment->present < SMALLEST_SKIPPED || !heap_hugepage_block_at(process->heap, segment->start, &block))
		return false;
	return heap_hugepage_block_at(process->heap, segment->start + segment->present - 1, &block);
}

static bool is_no_use(void *argument, const struct segment *segment)
{
	const struct search *search = argument;

	return segment_holds_no_verbs(search->process, segment);
}

static bool is_large(void *argument __attribute__((unused)), const struct segment *segment)
{
	return segment->present > SMALL_SEGMENT;
}

/* False if the budget ran out. */
static bool find_marks(struct search *search, uint64_t budget,
                       bool (*skips)(void *argument, const struct segment *segment))
{
	struct word_search marks = {
		.low = UINT64_MAX,
		.high = UINT64_MAX,
		.budget = budget,
		.visit = visit_mark,
		.skips = skips,
		.context = search,
	};

	return memory_search(search->process->dump, marks);
}

/* Returns false if it met its bounds before it found a context. */
static bool search_further(struct search *search)
{
	struct process *process = search->process;

	heap_each_block(process->heap, LINKED_IN_BLOCKS, visit_block, search);
	if (search->found.count)
		return true;
	search->has_read_all = find_marks(search, LINKED_IN_SEARCH_BUDGET, is_no_use);
	return search->has_read_all || search->found.count > 0;
}

/* The cheapest way first: a small heap is quicker to walk than the rest of the memory is to read. */
static void search_contexts(struct search *search)
{
	struct process *process = search->process;

	look_near_threads(search);

	bool some_are_near = search->found.count;

	/* No short search finds all contexts of a large process. Those of mlx5 have small mappings of their own. */
	if (dump_is_large(process)) {
		find_marks(search, FIRST_SEARCH_BUDGET, is_large);
		if (search->found.count)
			return;
	}

	bool walked_all = heap_each_block(process->heap, SMALL_HEAP_BLOCKS, visit_block, search);

	if (some_are_near || (walked_all && search->found.count))
		return;
	search->has_read_all = find_marks(search, SEARCH_BUDGET, is_no_use);
	if (search->has_read_all || search->found.count || !verbs_are_linked_in(process))
		return;
	if (!search_further(search))
		search_limit_note(process->dump->gaps,
		                  PHRASE(process->arena, "The heap is too large to search for a context, so "
		                                         "calls into rdma-core may go unseen."));
}

static const struct search *search_of(struct process *process)
{
	struct search *search = PROCESS_CACHE(process, struct search);

	if (search->is_done)
		return search;
	*search = (struct search){.process = process, .is_done = true};
	if (verbs_are_present(process) && signature_of(process))
		search_contexts(search);
	return search;
}

const struct addresses *contexts_of(struct process *process)
{
	return &search_of(process)->found;
}

bool contexts_are_absent(struct process *process)
{
	const struct search *search = search_of(process);

	return search->has_read_all && search->found.count == 0;
}
