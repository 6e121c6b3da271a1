#include "analyzers/trace/graph.h"

#include <stdlib.h>

#include "analyzers/trace/switches.h"
#include "base/ranges.h"
#include "base/search_limits.h"
#include "base/text.h"
#include "dump/memory.h"

#define MAX_CODE_BYTES ((uint64_t)256 * 1024)
#define USUAL_INSTRUCTION_SIZE 3 /* or a little more */
#define MAX_PARTS 8
#define MAX_TABLE_ENTRIES 4096
#define MAX_SWITCH_EDGES 65536

struct builder {
	struct modules *modules;
	struct arena *arena;
	struct graph *graph;
	LIST(struct code_range) parts;
	struct indexes cases; /* instructions that a jump table leads to */
	bool *is_leader;
	bool *is_case;
};

static void note_too_large(const struct builder *builder)
{
	search_limit_note(builder->modules->dump->gaps, PHRASE(builder->arena, "A function is too large to follow."));
}

const char *callee_name(struct modules *modules, uint64_t address)
{
	const struct import *import;
	struct symbol symbol;
	uint64_t slot;

	if (stub_slot(modules->dump, address, &slot) && (import = import_at(modules, slot)))
		return import->name;
	return symbol_at(modules, address, &symbol) && symbol.start == address ? symbol.name : NULL;
}

static bool is_direct_jump(const struct instruction *instruction)
{
	return (instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH) &&
	       instruction_is_direct(instruction);
}

static bool never_returns(const struct builder *builder, const struct instruction *call)
{
	static const char *const names[] = {
		"abort",      "exit",        "_exit",         "__assert_fail",  "__stack_chk_fail",
		"__chk_fail", "__cxa_throw", "__cxa_rethrow", "_Unwind_Resume", "pthread_exit",
		"longjmp",    "siglongjmp",  "err",           "errx",           "__rte_panic",
		"rte_exit",   NULL};

	return instruction_is_direct(call) &&
	       text_among(callee_name(builder->modules, (uint64_t)call->target.offset), names);
}

static bool in_parts(const struct builder *builder, uint64_t address)
{
	EACH (part, &builder->parts)
		if (address >= part->start && address < part->end)
			return true;
	return false;
}

/* A jump that leaves the stack frame standing goes to another part of the same function; any other is a tail call. */
static void follow_into_other_part(struct builder *builder, uint64_t target)
{
	struct code_range range;
	uint64_t slot;

	if (builder->parts.count < MAX_PARTS && !in_parts(builder, target) &&
	    !stub_slot(builder->modules->dump, target, &slot) && frame_is_open_at(builder->modules, target) &&
	    function_range_at(builder->modules, target, &range))
		LIST_PUSH(builder->arena, &builder->parts, range);
}

static bool decode_part(struct builder *builder, struct code_range part)
{
	const struct dump *dump = builder->modules->dump;
	uint64_t size = part.end - part.start;
	struct instruction instruction;

	if (size > MAX_CODE_BYTES) {
		note_too_large(builder);
		return false;
	}

	uint8_t *bytes = arena_array(builder->arena, size, 1);

	if (!memory_ok(memory_read(dump, part.start, bytes, size)))
		return false;
	/* Lifted instructions are large, so the copies that a growing list leaves behind would cost as much again. */
	if (!builder->graph->instructions.capacity) {
		size_t room = size / USUAL_INSTRUCTION_SIZE + 1;

		builder->graph->instructions.items = arena_array(builder->arena, room, sizeof(instruction));
		builder->graph->instructions.capacity = room;
	}
	for (uint64_t at = 0; at < size && dump->arch->lift(bytes + at, size - at, part.start + at, &instruction);
	     at += instruction.length) {
		LIST_PUSH(builder->arena, &builder->graph->instructions, instruction);
		if (is_direct_jump(&instruction))
			follow_into_other_part(builder, (uint64_t)instruction.target.offset);
	}
	return true;
}

static int compare_with_instruction(const void *key, const void *element)
{
	uint64_t address = *(const uint64_t *)key;
	const struct instruction *instruction = element;

	return address < instruction->address ? -1 : address - instruction->address >= instruction->length;
}

const struct instruction *graph_instruction_at(const struct graph *graph, uint64_t address)
{
	if (graph->instructions.count == 0)
		return NULL;
	return bsearch(&address, graph->instructions.items, graph->instructions.count, sizeof(struct instruction),
	               compare_with_instruction);
}

static bool index_of(const struct graph *graph, uint64_t address, uint32_t *index)
{
	const struct instruction *instruction = graph_instruction_at(graph, address);

	if (!instruction || instruction->address != address)
		return false;
	*index = (uint32_t)(instruction - graph->instructions.items);
	return true;
}

static uint32_t block_index(const struct graph *graph, uint32_t instruction)
{
	size_t low = 0;

	for (size_t high = graph->blocks.count; high - low > 1;) {
		size_t middle = (low + high) / 2;

		if (graph->blocks.items[middle].first <= instruction)
			low = middle;
		else
			high = middle;
	}
	return (uint32_t)low;
}

const struct basic_block *graph_block_of(const struct graph *graph, const struct instruction *instruction)
{
	return &graph->blocks.items[block_index(graph, (uint32_t)(instruction - graph->instructions.items))];
}

/* A switch jumps through an indexed table, or to the sum of a table's address and one of its entries. */
static bool is_switch(const struct graph *graph, uint32_t index)
{
	const struct instruction *jump = &graph->instructions.items[index];

	if (jump->flow != FLOW_JUMP || instruction_is_direct(jump))
		return false;
	if (jump->target_in_memory)
		return jump->target.index != NO_REGISTER;
	for (uint32_t back = 1; back <= 8 && back <= index; back++) {
		const struct instruction *earlier = jump - back;

		if (earlier->effect_count && earlier->effects[0].target == jump->target.base)
			return earlier->effects[0].operand.index != NO_REGISTER;
	}
	return false;
}

static void add_case(struct builder *builder, uint32_t index)
{
	if (!builder->is_case[index])
		LIST_PUSH(builder->arena, &builder->cases, index);
	builder->is_case[index] = builder->is_leader[index] = true;
}

/* False if the code before the jump does not spell out its table. */
static bool read_bounded_table(struct builder *builder, uint32_t jump)
{
	struct jump_table table;
	uint64_t target;
	uint32_t index;

	if (!jump_table_of(builder->graph, jump, &table))
		return false;
	if (table.count > MAX_TABLE_ENTRIES)
		note_too_large(builder);
	for (uint64_t i = 0; i < table.count && i < MAX_TABLE_ENTRIES; i++)
		if (jump_table_target(builder->modules->dump, &table, i, &target) &&
		    index_of(builder->graph, target, &index))
			add_case(builder, index);
	return true;
}

static void read_table(struct builder *builder, uint64_t table, size_t entry_size)
{
	uint64_t entry;
	uint32_t index;

	for (uint64_t i = 0;
	     i < MAX_TABLE_ENTRIES && memory_number(builder->modules->dump, table + i * entry_size, entry_size, &entry);
	     i++) {
		if (!index_of(builder->graph, entry_size == sizeof(int32_t) ? table + (uint64_t)(int32_t)entry : entry,
		              &index))
			return;
		add_case(builder, index);
	}
}

/* Any constant in the function may be a table's address. An edge too many costs precision, never correctness. */
static void find_cases(struct builder *builder)
{
	EACH (instruction, &builder->graph->instructions) {
		const struct operand *address = instruction->access_count ? &instruction->accesses[0].operand : NULL;
		const struct effect *effect = &instruction->effects[0];

		if (address && address->base == NO_REGISTER && address->index != NO_REGISTER)
			read_table(builder, (uint64_t)address->offset, sizeof(uint64_t));
		else if (instruction->effect_count && effect->kind == EFFECT_SET &&
		         operand_is_constant(&effect->operand))
			read_table(builder, (uint64_t)effect->operand.offset, sizeof(int32_t));
	}
}

static bool falls_through(const struct builder *builder, uint32_t index)
{
	const struct instruction *instruction = &builder->graph->instructions.items[index];

	if (index + 1 == builder->graph->instructions.count ||
	    instruction[1].address != instruction->address + instruction->length)
		return false;
	if (instruction->flow == FLOW_CALL)
		return !never_returns(builder, instruction);
	return instruction->flow != FLOW_JUMP && instruction->flow != FLOW_RETURN && instruction->flow != FLOW_TRAP;
}

static void split_into_blocks(struct builder *builder, uint32_t entry)
{
	struct graph *graph = builder->graph;
	uint32_t count = (uint32_t)graph->instructions.count;
	bool has_unread_switch = false;
	uint32_t target;

	builder->is_leader = arena_array(builder->arena, count + 1, sizeof(bool));
	builder->is_case = arena_array(builder->arena, count, sizeof(bool));
	builder->is_leader[0] = builder->is_leader[entry] = true;
	for (uint32_t i = 0; i < count; i++) {
		const struct instruction *instruction = &graph->instructions.items[i];

		if (is_direct_jump(instruction) && index_of(graph, (uint64_t)instruction->target.offset, &target))
			builder->is_leader[target] = true;
		if (instruction->flow == FLOW_BRANCH || !falls_through(builder, i))
			builder->is_leader[i + 1] = true;
		if (is_switch(graph, i) && !read_bounded_table(builder, i))
			has_unread_switch = true;
	}
	if (has_unread_switch)
		find_cases(builder);
	for (uint32_t i = 0; i < count; i++) {
		if (builder->is_leader[i])
			LIST_ADD(builder->arena, &graph->blocks)->first = i;
		graph->blocks.items[graph->blocks.count - 1].end = i + 1;
	}
}

static void add_edge(struct builder *builder, uint32_t from, uint32_t to_instruction)
{
	struct basic_block *blocks = builder->graph->blocks.items;
	uint32_t to = block_index(builder->graph, to_instruction);

	LIST_PUSH(builder->arena, &blocks[from].successors, to);
	LIST_PUSH(builder->arena, &blocks[to].predecessors, from);
}

static bool connect_blocks(struct builder *builder)
{
	struct graph *graph = builder->graph;
	size_t switch_edges = 0;
	uint32_t target;

	for (uint32_t i = 0; i < graph->blocks.count; i++) {
		struct basic_block *block = &graph->blocks.items[i];
		const struct instruction *last = &graph->instructions.items[block->end - 1];

		if (falls_through(builder, block->end - 1))
			add_edge(builder, i, block->end);
		if (is_direct_jump(last) && index_of(graph, (uint64_t)last->target.offset, &target)) {
			add_edge(builder, i, target);
		} else if (builder->cases.count && is_switch(graph, block->end - 1)) {
			switch_edges += builder->cases.count;
			if (switch_edges > MAX_SWITCH_EDGES) {
				note_too_large(builder);
				return false;
			}
			EACH (index, &builder->cases)
				add_edge(builder, i, *index);
		} else {
			block->leaves = last->flow == FLOW_JUMP || last->flow == FLOW_BRANCH;
		}
	}
	return true;
}

static void order_blocks(struct builder *builder, uint32_t entry)
{
	struct graph *graph = builder->graph;
	uint32_t *next_successor = arena_array(builder->arena, graph->blocks.count, sizeof(uint32_t));
	bool *seen = arena_array(builder->arena, graph->blocks.count, sizeof(bool));
	struct indexes path = {0};
	struct indexes postorder = {0};

	LIST_PUSH(builder->arena, &path, entry);
	seen[entry] = true;
	while (path.count) {
		uint32_t current = path.items[path.count - 1];
		const struct indexes *successors = &graph->blocks.items[current].successors;

		if (next_successor[current] == successors->count) {
			LIST_PUSH(builder->arena, &postorder, current);
			path.count--;
			continue;
		}

		uint32_t next = successors->items[next_successor[current]++];

		if (!seen[next])
			LIST_PUSH(builder->arena, &path, next);
		seen[next] = true;
	}
	while (postorder.count)
		LIST_PUSH(builder->arena, &graph->order, postorder.items[--postorder.count]);
}

bool graph_build(struct modules *modules, uint64_t entry, struct graph *out)
{
	struct builder builder = {.modules = modules, .arena = modules->dump->arena, .graph = out};
	struct code_range range;
	uint32_t first;

	*out = (struct graph){0};
	if (!function_range_at(modules, entry, &range))
		return false;
	LIST_PUSH(builder.arena, &builder.parts, range);
	for (size_t i = 0; i < builder.parts.count; i++)
		if (!decode_part(&builder, builder.parts.items[i]))
			return false;
	if (builder.parts.count > 1)
		RANGES_SORT(&out->instructions);
	if (!index_of(out, entry, &first))
		return false;
	split_into_blocks(&builder, first);
	if (!connect_blocks(&builder))
		return false;
	order_blocks(&builder, block_index(out, first));
	return true;
}
