#include "cli/group/group_command.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/group/grouping.h"
#include "cli/group/workers.h"
#include "cli/output.h"
#include "cli/search_options.h"

#define MOST_JOBS 1024
/* Enough to unpack a core of some hundred GiB. */
#define SECONDS_PER_INPUT 1800

/* By default the CPUs that this process may use, which in a batch job are fewer than the machine's. */
static bool choose_jobs(const struct invocation *invocation, size_t *jobs, struct error *error)
{
	const char *given = option_value(invocation, OPTION_JOBS);
	cpu_set_t cpus;
	char *end;

	if (!given) {
		*jobs = sched_getaffinity(0, sizeof(cpus), &cpus) ? 1 : (size_t)CPU_COUNT(&cpus);
		return true;
	}
	*jobs = strtoul(given, &end, 10);
	return (!*end && *jobs >= 1 && *jobs <= MOST_JOBS) ||
	       error_set(error, arena_printf(invocation->arena, "give a number from 1 to %d", MOST_JOBS),
	                 "--jobs cannot be '%s'", given);
}

static bool write_groups(const struct invocation *invocation, const struct group_members *members,
                         const struct grouping *grouping, struct error *error)
{
	/* What was found in a folder is as much an input as what was named. An earlier result there is not. */
	struct invocation expanded = *invocation;
	struct output output;

	expanded.operands = (struct strings){0};
	EACH (member, members)
		if (member->signature || member->cause)
			LIST_PUSH(invocation->arena, &expanded.operands, member->path);
	if (!output_open(&expanded, &output, error))
		return false;
	if (option_choice(invocation, OPTION_FORMAT) == FORMAT_JSON)
		grouping_write_json(output.stream, grouping);
	else
		grouping_write_text(output.stream, grouping, output.color);
	return output_close(&output, error);
}

static bool meets_fail_on(const struct invocation *invocation, const struct grouping *grouping)
{
	EACH (group, &grouping->groups)
		if (option_value(invocation, OPTION_FAIL_ON) && group->is_new &&
		    group->best_finding >= option_choice(invocation, OPTION_FAIL_ON))
			return true;
	return false;
}

/* A folder without a core is a quiet night. Inputs of which none can be read are not. */
static bool check_something_was_read(struct arena *arena, const struct grouping *grouping, struct error *error)
{
	const struct member_pointers *unreadable = &grouping->unreadable;

	if (grouping->member_count || !unreadable->count)
		return true;
	return error_set(
		error, unreadable->items[0]->remedy, "%s%s",
		unreadable->count > 1 ? arena_printf(arena, "none of %zu inputs is usable: ", unreadable->count) : "",
		unreadable->items[0]->cause);
}

enum exit_status group_command(const struct invocation *invocation, struct error *error)
{
	struct arena *arena = invocation->arena;
	const struct strings *baselines = &invocation->values[OPTION_BASELINE];
	struct strings known = {0};
	struct group_members members = members_list(arena, &invocation->operands);
	struct triage_options options = {
		.search = search_options(invocation),
		.accepts_text = true,
		.engine = (enum unwind_engine)option_choice(invocation, OPTION_UNWINDER),
		.layout_paths = invocation->values[OPTION_LAYOUTS],
		.known_issue_paths = invocation->values[OPTION_KNOWN_ISSUES],
	};
	struct workload workload = {
		.members = &members,
		.options = &options,
		.examine = member_examine,
		.seconds = SECONDS_PER_INPUT,
		.progress = isatty(STDERR_FILENO) && !text_equal(getenv("TERM"), "dumb") ? stderr : NULL,
	};

	/* The second operand is another input. */
	options.search.executable = NULL;
	EACH (path, baselines)
		if (!baseline_read(arena, *path, &known, error))
			return EXIT_UNUSABLE;
	if (!choose_jobs(invocation, &workload.jobs, error) || !workers_run(arena, &workload, error))
		return EXIT_UNUSABLE;

	struct grouping grouping = grouping_make(arena, &members, baselines->count ? &known : NULL);

	if (!check_something_was_read(arena, &grouping, error) || !write_groups(invocation, &members, &grouping, error))
		return EXIT_UNUSABLE;
	return meets_fail_on(invocation, &grouping) ? EXIT_FAIL_ON : EXIT_REPORTED;
}
