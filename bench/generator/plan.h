/* Everything about one generated program that its seed decides. */
#ifndef BENCH_GENERATOR_PLAN_H
#define BENCH_GENERATOR_PLAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PICK(array) ((array)[below(COUNT(array))])
#define MAX_USES 5

/* In code, '$' stands for the way to the connection's members. */
struct kind {
	const char *member;
	const char *type;
	const char *create;
	const char *destroy;
	const char *uses[MAX_USES];
	bool is_cm;
};

/* In the order of creation. The context comes first. */
extern const struct kind kinds[];
extern const size_t kind_count;

enum storage {
	GLOBALS,
	GLOBAL_STRUCT,
	HEAP_STRUCT,
	STACK_STRUCT,
	ARRAY,
	LIST,
	NESTED,
	CLASS,
	VECTOR,
	STORAGE_COUNT
};

enum fault {
	FAULT_USED_AFTER_DESTROY,
	FAULT_DESTROYED_BY_THREAD,
	FAULT_DESTROYED_BY_EXIT,
	FAULT_CONTEXT_CLOSED,
	FAULT_OVERFLOW,
	FAULT_NULL,
	FAULT_CONTEXT_CLEARED,
	FAULT_WILD,
	FAULT_WRONG_TYPE,
	FAULT_STACK_OVERFLOW,
	FAULT_DOUBLE_FREE,
	FAULT_DEADLOCK,
	NONE_NULL_DEREFERENCE,
	NONE_OWN_USE_AFTER_FREE,
	NONE_ABORT,
	NONE_KILLED,
	FAULT_COUNT,
};

struct plan {
	const char *dpdk_case; /* a case of fixtures/dpdk, for which only the reader is generated; or NULL */
	const char *dpdk_options;
	enum storage storage;
	enum fault fault;
	const struct kind *victim;
	const char *use;
	bool uses_cm;
	bool is_cxx;
};

void seed_random(uint64_t seed);
unsigned int below(size_t limit);
bool chance(unsigned int percent);

struct plan plan_make(void);
/* Prints how to build and run it, as NAME=VALUE lines. */
void plan_print(const struct plan *plan);

void write_verbs_program(const struct plan *wanted);
void write_dpdk_reader(const struct plan *plan);

#endif
