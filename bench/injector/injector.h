/*
 * A library that plants one fault in a program that we did not write. It counts the program's calls, strikes at a
 * seeded moment, and then takes its hooks out again, so that the dump holds no clue to it. bench/accuracy is the
 * command to run.
 *
 * It reads these variables:
 * - INJECT_FAULT: a fault's name, from verbs_faults.c or dpdk.c. "none" only reports the moment, and "peer" only
 *   reports that the program listens.
 * - INJECT_SEED: chooses the moment, the victim and the manner.
 * - INJECT_SPAN: the moment is among this many first calls.
 *
 * Descriptor 3 gets two lines: the truth as JSON before the fault is planted, and "planted" afterwards.
 */
#ifndef BENCH_INJECTOR_INJECTOR_H
#define BENCH_INJECTOR_INJECTOR_H

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HOOK __attribute__((visibility("default")))
#define NEXT(function) ((typeof(&(function)))dlsym(RTLD_NEXT, #function))
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

bool fault_is(const char *name);
bool is_armed(void);
/* A seeded number below the limit. */
unsigned draw(unsigned limit);
/* Counts a call. From the seeded moment on it calls `strike`, until that finds a victim and returns true. */
void count_call(bool (*strike)(void));

/* A verdict of this class on this object is right. A NULL type stands for any. */
void accept_answer(const char *class, const char *type, const void *address);
/* The same, for what a core cannot tell from the truth. Such a verdict must not be confirmed. */
void accept_look_alike(const char *class, const char *type, const void *address);
void tell_truth(const char *victim, const char *manner);
void tell(const char *line);
/* Ends an attempt whose fault the kernel or a library has refused. */
_Noreturn void give_up(void);

void *wild_pointer(void);
/* Fills memory as a copy that is too long would: with text or with binary data. */
void spill(void *start, size_t length);
/* Makes all other modules call `real` where they were bound to `hook`. */
void unbind(const void *hook, const void *real);

#endif
