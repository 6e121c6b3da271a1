#include "cli/commands.h"

#include "analyzers/model/store/store.h"
#include "base/text.h"
#include "cli/bundle_command.h"
#include "cli/collect_command.h"
#include "cli/completions.h"
#include "cli/doctor_command.h"
#include "cli/explore_command.h"
#include "cli/group/group_command.h"
#include "cli/history_command.h"
#include "cli/job/job_command.h"
#include "cli/layouts_command.h"
#include "cli/manual.h"
#include "cli/objects_command.h"
#include "cli/report_command.h"
#include "cli/run_command.h"
#include "cli/unpack_command.h"
#include "report/render/render.h"
#include "symbols/layouts/extract.h"

static const char *const formats[] = {[FORMAT_TEXT] = "text", [FORMAT_JSON] = "json",   [FORMAT_MARKDOWN] = "markdown",
                                      [FORMAT_HTML] = "html", [FORMAT_JUNIT] = "junit", NULL};
static const char *const thresholds[] = {
	[POSSIBLE] = "possible", [LIKELY] = "likely", [CONFIRMED] = "confirmed", [FAIL_ON_CRASH] = "crash", NULL};
static const char *const captures[] = {[CAPTURE_PTRACE] = "ptrace", [CAPTURE_KERNEL] = "kernel", NULL};
static const char *const record_modes[] = {[RECORD_CALLS] = "calls", [RECORD_GUARD] = "guard", NULL};
static const char *const colors[] = {[COLOR_AUTO] = "auto", [COLOR_ALWAYS] = "always", [COLOR_NEVER] = "never", NULL};
static const char *const unwinders[] = {
	[UNWIND_AUTO] = "auto", [UNWIND_LIBDW] = "libdw", [UNWIND_LIBUNWIND] = "libunwind", NULL};

/* Help texts go into shell scripts as they are: keep quotes, colons and brackets out of them. */
const struct option_spec option_specs[OPTION_COUNT] = {
	[OPTION_FORMAT] = {.name = "format", .kind = VALUE_CHOICE, .choices = formats, .help = "Format of the report"},
	[OPTION_OUTPUT] = {.name = "output",
                           .letter = 'o',
                           .kind = VALUE_FILE,
                           .value_name = "FILE",
                           .help = "Write to FILE instead of standard output; for run, collect and unpack, a folder"},
	[OPTION_SYSROOT] = {.name = "sysroot",
                            .kind = VALUE_DIRECTORY,
                            .value_name = "DIR",
                            .help = "Look for the executable and libraries under DIR"},
	[OPTION_BINARIES] = {.name = "binaries",
                             .kind = VALUE_FILE,
                             .value_name = "PATH",
                             .repeatable = true,
                             .help = "Search a folder, package, archive or image by build id, or read a sosreport"},
	[OPTION_DEBUG_DIR] = {.name = "debug-dir",
                              .kind = VALUE_DIRECTORY,
                              .value_name = "DIR",
                              .repeatable = true,
                              .help = "Look for separate debug files in DIR"},
	[OPTION_DEBUGINFOD] = {.name = "debuginfod",
                               .help = "Fetch missing binaries and debug files from DEBUGINFOD_URLS"},
	[OPTION_LAYOUTS] = {.name = "layouts",
                            .kind = VALUE_FILE,
                            .value_name = "PATH",
                            .repeatable = true,
                            .help = "Add a layout pack, or a folder of them"},
	[OPTION_KNOWN_ISSUES] = {.name = "known-issues",
                                 .kind = VALUE_FILE,
                                 .value_name = "PATH",
                                 .repeatable = true,
                                 .help = "Add a file of known bugs, or a folder of them"},
	[OPTION_LOG] = {.name = "log",
                        .kind = VALUE_FILE,
                        .value_name = "FILE",
                        .repeatable = true,
                        .help = "Read the log of the program or the kernel beside the core"},
	[OPTION_LOG_PATTERNS] = {.name = "log-patterns",
                                 .kind = VALUE_FILE,
                                 .value_name = "PATH",
                                 .repeatable = true,
                                 .help = "Add a file of patterns for log messages, or a folder of them"},
	[OPTION_PRIMARY] = {.name = "primary",
                            .kind = VALUE_FILE,
                            .value_name = "CORE",
                            .help = "Check the pointers of a DPDK secondary against the core of its primary"},
	[OPTION_EARLIER] =
		{.name = "earlier",
                 .kind = VALUE_FILE,
                 .value_name = "CORE",
                 .help = "Compare with an earlier snapshot of the same process, for what moved and what grew"},
	[OPTION_PID] = {.name = "pid",
                        .kind = VALUE_TEXT,
                        .value_name = "PID",
                        .help = "Look at this running process, in place of INPUT, and let it go on"},
	[OPTION_INTERVAL] = {.name = "interval",
                             .kind = VALUE_TEXT,
                             .value_name = "SECONDS",
                             .help = "Time between the two looks at a running process, 1 by default"},
	[OPTION_UNWINDER] = {.name = "unwinder",
                             .kind = VALUE_CHOICE,
                             .choices = unwinders,
                             .help = "Engine that walks the stacks"},
	[OPTION_FAIL_ON] = {.name = "fail-on",
                            .kind = VALUE_CHOICE,
                            .choices = thresholds,
                            .help = "Exit with status 1 if a finding has this grade or a higher one, or on any crash"},
	[OPTION_MODULE] = {.name = "module",
                           .kind = VALUE_TEXT,
                           .value_name = "NAME",
                           .help = "Show only the threads with a frame in this library or program"},
	[OPTION_OBJECT] = {.name = "object",
                           .kind = VALUE_TEXT,
                           .value_name = "ADDRESS",
                           .help = "Show only the threads that hold the object at this address, or its history"},
	[OPTION_THREAD] = {.name = "thread",
                           .kind = VALUE_TEXT,
                           .value_name = "TID",
                           .help = "Take variables and registers from this thread"},
	[OPTION_FRAME] = {.name = "frame",
                          .kind = VALUE_TEXT,
                          .value_name = "N",
                          .help = "Take them from the frame with this number, and not from the one that faulted"},
	[OPTION_TIMEOUT] = {.name = "timeout",
                            .kind = VALUE_TEXT,
                            .value_name = "SECONDS",
                            .help = "Time that the command of run, or the analysis of collect, may take"},
	[OPTION_CAPTURE] =
		{.name = "capture",
                 .kind = VALUE_CHOICE,
                 .choices = captures,
                 .help = "Who writes the cores; a traced program cannot use LeakSanitizer, a debugger or sudo"},
	[OPTION_CAPTURE_ON] = {.name = "capture-on",
                               .kind = VALUE_TEXT,
                               .value_name = "LIST",
                               .repeatable = true,
                               .help = "Also capture on term, kill, exit or alarm, separated by commas"},
	[OPTION_IGNORE] = {.name = "ignore",
                           .kind = VALUE_TEXT,
                           .value_name = "PATTERN",
                           .repeatable = true,
                           .help = "Report no process whose program, test, signature or last words match"},
	[OPTION_RECORD] = {.name = "record",
                           .kind = VALUE_CHOICE,
                           .choices = record_modes,
                           .implied_value = "calls",
                           .help = "Keep a history of RDMA calls in the program; guard also makes a use after free "
                                   "fault at once"},
	[OPTION_MEMORY_LIMIT] = {.name = "memory-limit",
                                 .kind = VALUE_TEXT,
                                 .value_name = "SIZE",
                                 .help = "Memory that the analysis of a captured core may take, 4G by default"},
	[OPTION_BASELINE] = {.name = "baseline",
                             .kind = VALUE_FILE,
                             .value_name = "PATH",
                             .repeatable = true,
                             .help = "Mark groups as new or known, against an earlier result in JSON"},
	[OPTION_JOBS] = {.name = "jobs",
                         .letter = 'j',
                         .kind = VALUE_TEXT,
                         .value_name = "N",
                         .help = "Read N inputs at a time; by default one for each CPU"},
	[OPTION_QUOTA] = {.name = "quota",
                          .kind = VALUE_TEXT,
                          .value_name = "SIZE",
                          .help = "Disk space for collected cores and reports, 10G by default; the oldest go first"},
	[OPTION_RATE_LIMIT] = {.name = "rate-limit",
                               .kind = VALUE_TEXT,
                               .value_name = "COUNT",
                               .help = "Cores to collect in one minute, 10 by default"},
	[OPTION_PROJECT] = {.name = "project",
                            .kind = VALUE_CHOICE,
                            .choices = pack_projects,
                            .help = "Extract the types of this project only"},
	[OPTION_RELEASE] = {.name = "release",
                            .kind = VALUE_TEXT,
                            .value_name = "LABEL",
                            .help = "Release that the pack says it was measured on"},
	[OPTION_COMMIT] = {.name = "commit",
                           .kind = VALUE_TEXT,
                           .value_name = "ID",
                           .help = "Commit that the pack says it was measured on"},
	[OPTION_TYPE] = {.name = "type",
                         .kind = VALUE_TEXT,
                         .value_name = "NAME",
                         .repeatable = true,
                         .help = "List only objects of this type; in a layout pack, extract this struct too"},
	[OPTION_STATE] = {.name = "state",
                          .kind = VALUE_CHOICE,
                          .choices = entry_states,
                          .repeatable = true,
                          .help = "List only objects in this state"},
	[OPTION_QP] = {.name = "qp",
                       .kind = VALUE_TEXT,
                       .value_name = "NUMBER",
                       .repeatable = true,
                       .help = "List only the QP with this number"},
	[OPTION_REDACT] = {.name = "redact",
                           .help = "Leave out the data, names, paths and network addresses of the process"},
	[OPTION_COLOR] = {.name = "color",
                          .kind = VALUE_CHOICE,
                          .choices = colors,
                          .implied_value = "always",
                          .help = "Colour the text; by default only on a terminal, without NO_COLOR"},
	[OPTION_HELP] = {.name = "help", .letter = 'h', .help = "Show this help"},
	[OPTION_VERSION] = {.name = "version", .letter = 'V', .help = "Show the version"},
};

#define SEARCH_OPTIONS                                                                                                 \
	(OPTION_BIT(OPTION_SYSROOT) | OPTION_BIT(OPTION_BINARIES) | OPTION_BIT(OPTION_DEBUG_DIR) |                     \
	 OPTION_BIT(OPTION_DEBUGINFOD))

#define STACK_OPTIONS                                                                                                  \
	(SEARCH_OPTIONS | OPTION_BIT(OPTION_FORMAT) | OPTION_BIT(OPTION_OUTPUT) | OPTION_BIT(OPTION_LAYOUTS) |         \
	 OPTION_BIT(OPTION_UNWINDER) | OPTION_BIT(OPTION_COLOR))

#define CAPTURE_OPTIONS                                                                                                \
	(OPTION_BIT(OPTION_OUTPUT) | OPTION_BIT(OPTION_DEBUG_DIR) | OPTION_BIT(OPTION_LAYOUTS) |                       \
	 OPTION_BIT(OPTION_KNOWN_ISSUES) | OPTION_BIT(OPTION_TIMEOUT) | OPTION_BIT(OPTION_MEMORY_LIMIT) |              \
	 OPTION_BIT(OPTION_REDACT))

const struct command commands[] = {
	{
		.operands = "INPUT [EXECUTABLE]",
		.help = "Say why the process died or hung",
		.min_operands = 1,
		.max_operands = 2,
		.options = STACK_OPTIONS | OPTION_BIT(OPTION_KNOWN_ISSUES) | OPTION_BIT(OPTION_LOG) |
                           OPTION_BIT(OPTION_LOG_PATTERNS) | OPTION_BIT(OPTION_PRIMARY) | OPTION_BIT(OPTION_EARLIER) |
                           OPTION_BIT(OPTION_PID) | OPTION_BIT(OPTION_INTERVAL) | OPTION_BIT(OPTION_FAIL_ON) |
                           OPTION_BIT(OPTION_REDACT),
		.more_formats = FORMAT_BIT(FORMAT_MARKDOWN) | FORMAT_BIT(FORMAT_HTML) | FORMAT_BIT(FORMAT_JUNIT),
		.reads_text = true,
		.run = verdict_command,
	},
	{
		.name = "threads",
		.operands = "INPUT [EXECUTABLE]",
		.help = "Show every stack, with identical ones grouped",
		.min_operands = 1,
		.max_operands = 2,
		.options = OPTION_BIT(OPTION_PID) | STACK_OPTIONS | OPTION_BIT(OPTION_MODULE) |
                           OPTION_BIT(OPTION_OBJECT) | OPTION_BIT(OPTION_REDACT),
		.more_formats = FORMAT_BIT(FORMAT_MARKDOWN) | FORMAT_BIT(FORMAT_HTML),
		.reads_text = true,
		.run = threads_command,
	},
	{
		.name = "objects",
		.operands = "INPUT [EXECUTABLE]",
		.help = "List every RDMA object, as a tree",
		.min_operands = 1,
		.max_operands = 2,
		.options = OPTION_BIT(OPTION_PID) | STACK_OPTIONS | OPTION_BIT(OPTION_TYPE) | OPTION_BIT(OPTION_STATE) |
                           OPTION_BIT(OPTION_QP) | OPTION_BIT(OPTION_REDACT),
		.run = objects_command,
	},
	{
		.name = "history",
		.operands = "INPUT [EXECUTABLE]",
		.help = "List the calls that the recorder kept",
		.min_operands = 1,
		.max_operands = 2,
		.options =
			OPTION_BIT(OPTION_PID) | STACK_OPTIONS | OPTION_BIT(OPTION_OBJECT) | OPTION_BIT(OPTION_REDACT),
		.more_formats = FORMAT_BIT(FORMAT_HTML),
		.run = history_command,
	},
	{
		.name = "explain",
		.operands = "INPUT ADDRESS [EXECUTABLE]",
		.help = "Say what is at an address, and who points to it",
		.min_operands = 2,
		.max_operands = 3,
		.options = OPTION_BIT(OPTION_PID) | STACK_OPTIONS | OPTION_BIT(OPTION_REDACT),
		.run = explain_command,
	},
	{
		.name = "inspect",
		.operands = "INPUT EXPRESSION [EXECUTABLE]",
		.help = "Show the value of a C expression, with its members",
		.min_operands = 2,
		.max_operands = 3,
		.options =
			OPTION_BIT(OPTION_PID) | STACK_OPTIONS | OPTION_BIT(OPTION_THREAD) | OPTION_BIT(OPTION_FRAME),
		.why_not_redacted = "inspect shows the process's memory as it is",
		.run = inspect_command,
	},
	{
		.name = "frame",
		.operands = "INPUT [EXECUTABLE]",
		.help = "Show the registers, instructions, source and variables of one frame",
		.min_operands = 1,
		.max_operands = 2,
		.options = OPTION_BIT(OPTION_PID) | STACK_OPTIONS | OPTION_BIT(OPTION_THREAD) |
                           OPTION_BIT(OPTION_FRAME) | OPTION_BIT(OPTION_REDACT),
		.run = frame_command,
	},
	{
		.name = "bundle",
		.operands = "CORE [EXECUTABLE]",
		.help = "Pack a core with all that another machine needs, into the file of -o",
		.min_operands = 1,
		.max_operands = 2,
		.options = OPTION_BIT(OPTION_PID) | SEARCH_OPTIONS | OPTION_BIT(OPTION_OUTPUT),
		.why_not_redacted =
			"a bundle holds the core, which is all of the process's memory and cannot be redacted",
		.run = bundle_command,
	},
	{
		.name = "unpack",
		.operands = "BUNDLE [EXECUTABLE]",
		.help = "Write a core and a sysroot for gdb, into the folder of -o",
		.min_operands = 1,
		.max_operands = 2,
		.options = SEARCH_OPTIONS | OPTION_BIT(OPTION_OUTPUT),
		.why_not_redacted =
			"unpack writes the core, which is all of the process's memory and cannot be redacted",
		.run = unpack_command,
	},
	{
		.name = "run",
		.operands = "-o DIR -- COMMAND...",
		.help = "Run a command and report what crashes or hangs",
		.min_operands = 1,
		.max_operands = SIZE_MAX,
		.options = CAPTURE_OPTIONS | OPTION_BIT(OPTION_FORMAT) | OPTION_BIT(OPTION_CAPTURE) |
                           OPTION_BIT(OPTION_CAPTURE_ON) | OPTION_BIT(OPTION_RECORD) | OPTION_BIT(OPTION_IGNORE) |
                           OPTION_BIT(OPTION_FAIL_ON),
		.more_formats = FORMAT_BIT(FORMAT_MARKDOWN) | FORMAT_BIT(FORMAT_HTML) | FORMAT_BIT(FORMAT_JUNIT),
		.run = run_command,
	},
	{
		.name = "collect",
		.operands = "-o DIR [PID]",
		.help = "Store and analyse a core from core_pattern",
		.max_operands = 1,
		.options = CAPTURE_OPTIONS | OPTION_BIT(OPTION_QUOTA) | OPTION_BIT(OPTION_RATE_LIMIT),
		.run = collect_command,
	},
	{
		.name = "doctor",
		.operands = "[PID]",
		.help = "Say whether a crash would leave a usable core",
		.max_operands = 1,
		.options = OPTION_BIT(OPTION_FORMAT) | OPTION_BIT(OPTION_OUTPUT) | OPTION_BIT(OPTION_COLOR),
		.run = doctor_command,
	},
	{
		.name = "group",
		.operands = "PATH...",
		.help = "Group cores, bundles, JSON reports and folders of them by cause",
		.min_operands = 1,
		.max_operands = SIZE_MAX,
		.options = STACK_OPTIONS | OPTION_BIT(OPTION_KNOWN_ISSUES) | OPTION_BIT(OPTION_LOG_PATTERNS) |
                           OPTION_BIT(OPTION_FAIL_ON) | OPTION_BIT(OPTION_BASELINE) | OPTION_BIT(OPTION_JOBS),
		.more_formats = FORMAT_BIT(FORMAT_MARKDOWN) | FORMAT_BIT(FORMAT_HTML),
		.run = group_command,
	},
	{
		.name = "job",
		.operands = "PATH...",
		.help = "Say who waits for whom in a parallel job, and which rank to look at",
		.min_operands = 1,
		.max_operands = SIZE_MAX,
		.options = STACK_OPTIONS | OPTION_BIT(OPTION_JOBS),
		.more_formats = FORMAT_BIT(FORMAT_MARKDOWN) | FORMAT_BIT(FORMAT_HTML),
		.run = job_command,
	},
	{
		.name = "layouts",
		.subcommand = "list",
		.operands = "",
		.help = "List the layout packs",
		.options = OPTION_BIT(OPTION_FORMAT) | OPTION_BIT(OPTION_OUTPUT) | OPTION_BIT(OPTION_LAYOUTS) |
                           OPTION_BIT(OPTION_COLOR),
		.is_auxiliary = true,
		.run = layouts_list_command,
	},
	{
		.name = "layouts",
		.subcommand = "extract",
		.operands = "BINARY...",
		.help = "Make a layout pack from binaries with DWARF",
		.min_operands = 1,
		.max_operands = SIZE_MAX,
		.options = OPTION_BIT(OPTION_OUTPUT) | OPTION_BIT(OPTION_PROJECT) | OPTION_BIT(OPTION_RELEASE) |
                           OPTION_BIT(OPTION_COMMIT) | OPTION_BIT(OPTION_TYPE),
		.is_auxiliary = true,
		.run = layouts_extract_command,
	},
	{
		.name = "completions",
		.operands = "bash|zsh|fish",
		.help = "Print the completion script for a shell",
		.min_operands = 1,
		.max_operands = 1,
		.operand_choices = completion_shells,
		.options = OPTION_BIT(OPTION_OUTPUT),
		.is_auxiliary = true,
		.run = completions_command,
	},
	{
		.name = "manual",
		.operands = "",
		.help = "Print the manual page, as roff",
		.options = OPTION_BIT(OPTION_OUTPUT),
		.is_auxiliary = true,
		.run = manual_command,
	},
};
const size_t command_count = ARRAY_COUNT(commands);

bool command_takes(const struct command *command, enum option_id id)
{
	return id == OPTION_HELP || id == OPTION_VERSION || (command->options & OPTION_BIT(id));
}

bool command_opens_name(const struct command *command)
{
	return command->name && !text_equal(command[-1].name, command->name);
}

const char *command_words(struct arena *arena, const struct command *command)
{
	if (command->subcommand)
		return arena_printf(arena, "%s %s", command->name, command->subcommand);
	return command->name ? command->name : "";
}

const char *choices_join(struct arena *arena, const char *const *choices, const char *separator)
{
	const char *joined = *choices;

	while (*++choices)
		joined = arena_printf(arena, "%s%s%s", joined, separator, *choices);
	return joined;
}

const char *option_value(const struct invocation *invocation, enum option_id id)
{
	const struct strings *values = &invocation->values[id];

	return values->count ? values->items[values->count - 1] : NULL;
}

int option_choice(const struct invocation *invocation, enum option_id id)
{
	for (int i = 0; option_specs[id].choices[i]; i++)
		if (text_equal(option_specs[id].choices[i], option_value(invocation, id)))
			return i;
	return 0;
}
