/* The steps of parsing: bytes to plain text, that to one text for each process, and those to stacks. */
#ifndef DUMP_BACKTRACE_INTERNAL_H
#define DUMP_BACKTRACE_INTERNAL_H

#include "dump/backtrace/backtrace.h"
#include "dump/backtrace/messages.h"

struct characters {
	LIST_MEMBERS(char);
};

/* plain_text.c: UTF-8 with \n, without what editors, terminals, mail and browsers add. */
const char *plain_text(struct arena *arena, const uint8_t *bytes, size_t size);

/* lines.c */
struct channel {
	const char *label;
	int pid;
	struct characters text; /* terminated; without quote marks and log prefixes */
};

struct channels {
	LIST_MEMBERS(struct channel *);
};

struct channels channels_of(struct arena *arena, const char *text);
/* Where a line goes on after its quote marks and log prefixes. */
const char *after_prefix(const char *line);
/* A copy in which lines keep their log prefixes, but not the marks with which mail quotes them. */
const char *without_quote_marks(struct arena *arena, const char *text);
/* The text with its longest lines joined to the next, as if a terminal had cut them; NULL if none can have. */
const char *rejoin_cut_lines(struct arena *arena, const char *text);

/*
 * pattern.c: moves `*at` past the pattern, if that is what follows. In it, a space is any white space or none, "%d" a
 * decimal number, "%x" 0x and a hexadecimal one, and "%~" a short stretch of anything, up to the rest of the pattern.
 * `numbers` gets the numbers, in their order; it may be NULL.
 */
bool match(const char **at, const char *pattern, uint64_t *numbers);
const char *skip_space(const char *at);
const char *skip_word(const char *at);
/* A copy with each run of white space as one space, and none at the ends. */
char *squeeze(struct arena *arena, const char *start, const char *end);
/* The number if it can be an id or a line; else 0. */
int small_number(uint64_t number);

/* frames.c: moves `*at` past a path, whose folders may have spaces. */
const char *path_at(struct arena *arena, const char **at, bool may_be_source);
/* frames.c: each moves `*at` past the frame that it has read. */
bool read_numbered_frame(struct arena *arena, const char **at, uint64_t *number, struct pasted_frame *out,
                         enum backtrace_form *form);
bool read_symbol_frame(struct arena *arena, const char **at, struct pasted_frame *out);
/* frames.c: sets the name without its symbol version, unless it stands for none. */
void set_function(struct arena *arena, const char *name, struct pasted_frame *frame);
/* frames.c: whether gdb's list of arguments starts here. */
bool opens_arguments(const char *at);

/* printers.c */
#define MOST_NUMBER_DIGITS 6

/* Where a row is tried. */
enum printer_scope {
	ANYWHERE,
	ON_ONE_LINE,
	UNDER_HEADING, /* soon after a heading or a frame of its own form */
	AFTER_GDB,     /* on what frames.c could not read */
	LAST_RESORT,   /* on whole lines, in a text that shows nothing else */
	IN_REPORT,     /* only by sanitizer.c */
};

struct printer { /* NOLINT(clang-analyzer-optin.performance.Padding): rows give the form by position */
	enum backtrace_form form;
	const char *text;
	const char *const *then; /* what may follow, in this order */
	enum printer_scope scope;
	unsigned int first_number;
	bool is_outermost_first;
	bool has_gdb_arguments;
	bool is_weak; /* prose may look the same */
};

/* Unless a member says otherwise, it opens the stack of the thread that took the signal. */
struct heading { /* NOLINT(clang-analyzer-optin.performance.Padding): rows give the form by position */
	enum backtrace_form form;
	const char *text;
	const char *const *then;
	bool is_remark;     /* it opens no stack */
	bool follows_stack; /* it is about the last one */
	bool keeps_thread;  /* of the heading before it */
	bool is_one_of_many;
	bool is_first_current;
};

struct frame_form {
	const struct printer *printer;
	const struct text_template *form;
	struct text_templates then;
};

struct heading_form {
	const struct heading *heading;
	const struct text_template *form;
	struct text_templates then;
};

struct grammar {
	LIST(struct frame_form) frames;
	LIST(struct heading_form) headings;
};

struct printed_frame {
	const struct printer *printer;
	struct pasted_frame frame;
	bool has_number;
	uint64_t number;
};

struct grammar *grammar_compile(struct arena *arena);
void match_trailers(const struct text_templates *trailers, const char **at, struct captures *captures);
bool read_printed_frame(struct arena *arena, const struct frame_form *form, const char **at, struct printed_frame *out);

/* writers.c */
struct writer_forms {
	struct text_templates anywhere;
	const struct text_template *nccl;
	const struct text_template *syslog;
	const struct text_template *srun;
};

struct writer_forms writer_forms_compile(struct arena *arena);
/* `head` is the line up to its message. */
struct writer writer_of(struct arena *arena, const struct writer_forms *forms, struct text_span head);

/* kernel_faults.c: adds a stack of one frame for each fault that the kernel has logged. Returns their count. */
size_t read_kernel_faults(struct arena *arena, const char *text, struct backtrace *out);

/* arguments.c: reads gdb's list from after its "(". Returns where it ends. */
const char *read_arguments(struct arena *arena, const char *at, struct pasted_frame *frame);

/* scan.c */
struct scanned {
	LIST_MEMBERS(struct pasted_stack);
	size_t frame_count;
	size_t detail; /* how much was understood, to choose between two readings */
};

struct scanned scan_channel(struct arena *arena, const struct grammar *grammar, const struct channel *channel,
                            bool is_last_resort);

#endif
