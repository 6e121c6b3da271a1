/* The ways to get from one frame's registers to its caller's. unwind.c chooses among them. Private to symbols/. */
#ifndef SYMBOLS_UNWIND_STEP_H
#define SYMBOLS_UNWIND_STEP_H

#include "symbols/unwind/expression.h"
#include "symbols/unwind/unwind.h"

enum step_result {
	STEP_DONE,
	STEP_OUTERMOST,
	STEP_NO_RULES,
	STEP_FAILED, /* the rules need a register or memory that is not known */
};

/* Throughout, `pc` is a frame_lookup_pc(). */

/* unwind.c */
struct register_set frame_register_set(const struct frame *frame);

/* A return address less its signature. What is then no code either comes back as it is. */
uint64_t without_signature(const struct modules *modules, uint64_t address);

/* cfi.c */
bool cfi_covers(struct modules *modules, uint64_t pc);
enum step_result cfi_step(struct modules *modules, uint64_t pc, const struct register_set *registers,
                          struct register_set *caller);
bool cfi_frame_address(struct modules *modules, uint64_t pc, const struct register_set *registers, uint64_t *cfa);
/* Where the return address is stored. False while it is in a register. */
bool cfi_return_slot(struct modules *modules, uint64_t pc, const struct register_set *registers, uint64_t *slot);
bool cfi_marks_signal_frame(struct modules *modules, uint64_t pc);
bool cfi_uses_frame_pointer(struct modules *modules, uint64_t pc);

/* signal_frame.c */
/* Whether a return address, with the stack at `sp` after the return, leads to the kernel's signal trampoline. */
bool is_signal_trampoline(struct modules *modules, uint64_t return_address, uint64_t sp);
bool looks_like_signal_frame(const struct dump *dump, uint64_t sp);
bool signal_frame_step(const struct dump *dump, uint64_t sp, struct register_set *interrupted);

/* libunwind.c. The engine is NULL for a core of another CPU than this machine's. */
struct libunwind_engine *libunwind_create(struct modules *modules);
enum step_result libunwind_step(struct libunwind_engine *engine, uint64_t pc, const struct register_set *registers,
                                struct register_set *caller);

/* guess.c */
bool is_in_entry_point(const struct dump *dump, uint64_t pc);
/* A guess loses the frame pointer. Where a caller needs it, its prologue tells how far above sp it was. */
void guess_frame_pointer(struct modules *modules, struct register_set *registers);
/* For an interrupted frame whose return address is where the call left it: a call to what is not code, or a short leaf.
 */
bool guess_fresh_call(struct modules *modules, const struct register_set *registers, struct register_set *caller);
/*
 * Looks for a caller from the registers' sp upwards. Their pc is the frame that lacks CFI, and is left unknown when the
 * frame below the caller is lost.
 */
bool guess_caller(struct modules *modules, const struct thread *thread, const struct register_set *registers,
                  struct register_set *caller, enum frame_trust *trust);

#endif
