/* From reports to the processes of a job. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/json_values.h"
#include "base/text.h"
#include "cli/job/job.h"

static enum occupation occupation_of(const json_t *thread)
{
	static const char *const awaiting[] = {"completion", "completion-event", "progress", NULL};
	const char *kind = string_in(json_object_get(thread, "wait"), "kind");

	if (text_among(string_in(json_object_get(thread, "awaits"), "kind"), awaiting))
		return OCCUPATION_AWAITS_COMPLETION;
	if (!kind || text_equal(kind, "running") || text_equal(kind, "poll"))
		return OCCUPATION_UNCLEAR;
	return OCCUPATION_BLOCKED;
}

static json_t *select_from(const json_t *report)
{
	const json_t *process = json_object_get(report, "process");
	const char *wait =
		string_in(json_object_get(json_array_get(json_object_get(report, "threads"), 0), "wait"), "kind");
	bool has_signal = string_in(json_object_get(report, "crash"), "signal");
	bool has_moved = false;
	enum occupation occupation = wait ? OCCUPATION_BLOCKED : OCCUPATION_UNCLEAR;

	EACH_OBJECT_IN (thread, report, "threads") {
		if (occupation_of(thread) > occupation)
			occupation = occupation_of(thread);
		has_moved |= flag_in(json_object_get(thread, "awaits"), "moved");
	}
	return json_pack("{s:s?, s:s?, s:I, s:I, s:i, s:i, s:s?, s:b, s:b, s:O?}", "host", string_in(process, "host"),
	                 "job", string_in(process, "job"), "rank", number_in_or(process, "rank", NO_RANK), "ranks",
	                 number_in(process, "ranks"), "fate",
	                 fate_named(string_in(process, "fate"), has_signal ? FATE_CRASHED : FATE_RUNNING), "occupation",
	                 occupation, "wait", wait, "has_moved", has_moved, "uses_rdma",
	                 json_array_size(json_object_get(process, "software")) > 0, "connections",
	                 json_object_get(report, "connections"));
}

static const char *unless_redacted(struct arena *arena, const json_t *object, const char *key)
{
	return text_equal(string_in(object, key), REDACTED) ? NULL : copy_in(arena, object, key);
}

static struct job_end end_of(struct arena *arena, struct job_process *process, const json_t *connection)
{
	return (struct job_end){
		.process = process,
		.source = unless_redacted(arena, connection, "source"),
		.destination = unless_redacted(arena, connection, "destination"),
		.opcode = copy_in(arena, connection, "opcode"),
		.qp_number = (uint32_t)number_in(connection, "qp_num"),
		.peer = (uint32_t)number_in(connection, "peer_qp_num"),
		.send_psn = (uint32_t)number_in(connection, "send_psn"),
		.receive_psn = (uint32_t)number_in(connection, "receive_psn"),
		.sends = number_in_or(connection, "sends", COUNT_UNKNOWN),
		.receives = number_in_or(connection, "receives", COUNT_UNKNOWN),
		.unpolled = number_in_or(connection, "unpolled", COUNT_UNKNOWN),
		.is_in_error = text_equal(string_in(connection, "state"), "ERR"),
	};
}

static int small_or(json_int_t number, int fallback)
{
	return number >= 0 && number < INT_MAX ? (int)number : fallback;
}

static void *take_selection(struct arena *arena, const json_t *selection)
{
	struct job_process *process = ARENA_NEW(arena, struct job_process);

	*process = (struct job_process){
		.identity = {.host = unless_redacted(arena, selection, "host"),
	                     .job = unless_redacted(arena, selection, "job"),
	                     .rank = small_or(number_in(selection, "rank"), NO_RANK),
	                     .ranks = small_or(number_in(selection, "ranks"), 0)},
		.fate = (enum fate)number_in(selection, "fate"),
		.occupation = (enum occupation)number_in(selection, "occupation"),
		.wait = copy_in(arena, selection, "wait"),
		.has_moved = flag_in(selection, "has_moved"),
		.uses_rdma = flag_in(selection, "uses_rdma"),
	};
	/* At its full size at once, since a list that grows leaves its smaller forms behind. */
	process->ends.items = arena_array(arena, json_array_size(json_object_get(selection, "connections")) + 1,
	                                  sizeof(struct job_end));
	EACH_OBJECT_IN (connection, selection, "connections") {
		struct job_end end = end_of(arena, process, connection);

		if (end.peer || (end.source && end.destination))
			process->ends.items[process->ends.count++] = end;
	}
	process->uses_rdma |= process->ends.count > 0;
	return process;
}

const struct extra_reader job_reader = {select_from, take_selection};

static int text_order(const char *a, const char *b)
{
	return strcmp(a ? a : "", b ? b : "");
}

/* Those without a rank come last. Within a rank, those that use RDMA come first, and of one process the newest dump. */
static int by_rank(const void *left, const void *right)
{
	const struct job_process *a = *(struct job_process *const *)left;
	const struct job_process *b = *(struct job_process *const *)right;
	const int orders[] = {
		ORDER((unsigned int)a->identity.rank, (unsigned int)b->identity.rank),
		ORDER(b->uses_rdma, a->uses_rdma),
		text_order(a->identity.host, b->identity.host),
		ORDER(a->member->pid, b->member->pid),
		ORDER(b->member->time.microseconds, a->member->time.microseconds),
	};

	for (size_t i = 0; i < ARRAY_COUNT(orders); i++)
		if (orders[i])
			return orders[i];
	return strverscmp(a->member->path, b->member->path);
}

/* In containers, many ranks of a host have one pid, so that alone proves nothing. */
static bool is_same_process(const struct job_process *a, const struct job_process *b)
{
	if (a->identity.rank != b->identity.rank || text_order(a->identity.job, b->identity.job))
		return false;
	if (a->ends.count && b->ends.count && a->ends.items[0].qp_number != b->ends.items[0].qp_number)
		return false;
	return a->member->pid == b->member->pid && text_equal(a->identity.host, b->identity.host) &&
	       text_equal(a->member->executable, b->member->executable);
}

/* A shell that started a rank has its variables too. `previous` is the last process that was kept, or NULL. */
static bool is_bystander(const struct job_process *process, const struct job_process *previous, bool has_ranks,
                         bool has_rdma)
{
	if (is_launcher(text_file_name(process->member->executable)))
		return true;
	if (previous && is_same_process(previous, process))
		return true;
	if (process->identity.rank == NO_RANK)
		return (has_ranks && !process->ends.count) || (has_rdma && !process->uses_rdma);
	return !process->uses_rdma && previous && previous->identity.rank == process->identity.rank &&
	       previous->uses_rdma;
}

static void count_absent_ranks(struct job *job)
{
	int next = 0, size = 0;

	job->first_absent = NO_RANK;
	EACH (process, &job->processes) {
		int rank = (*process)->identity.rank;

		if (rank == NO_RANK)
			break;
		if (rank > next && !job->absent_count)
			job->first_absent = next;
		if (rank > next)
			job->absent_count += (size_t)(rank - next);
		next = rank + 1;
		size = (*process)->identity.ranks;
	}
	if (size > next && !job->absent_count)
		job->first_absent = next;
	if (size > next)
		job->absent_count += (size_t)(size - next);
}

struct job *job_of(struct arena *arena, const struct group_members *members)
{
	struct job *job = ARENA_NEW(arena, struct job);
	LIST(struct job_process *) all = {0};
	const struct job_process *previous = NULL;
	bool has_ranks = false, has_rdma = false;

	job->arena = job->gaps.arena = arena;
	EACH (member, members) {
		struct job_process *process = member->extra;

		if (member->state == MEMBER_UNREADABLE)
			gap_add(&job->gaps, "unreadable", "Run rdmacore-triage on that input alone.",
			        PHRASE(arena, "{cause}", as_quote(member->cause)));
		if (member->state != MEMBER_READ)
			continue;
		process->member = member;
		has_ranks |= process->identity.rank != NO_RANK;
		has_rdma |= process->uses_rdma;
		LIST_PUSH(arena, &all, process);
	}
	if (all.count)
		qsort((void *)all.items, all.count, sizeof(*all.items), by_rank);
	EACH (process, &all) {
		if (is_bystander(*process, previous, has_ranks, has_rdma)) {
			LIST_PUSH(arena, &job->set_aside, (*process)->member->path);
			continue;
		}
		previous = *process;
		(*process)->index = job->processes.count;
		LIST_PUSH(arena, &job->processes, *process);
	}
	count_absent_ranks(job);
	return job;
}

const struct phrase *job_process_name(struct arena *arena, const struct job_process *process)
{
	if (process->identity.rank != NO_RANK)
		return PHRASE(arena, "rank {rank}", as_number(process->identity.rank));
	return PHRASE(arena, "process {pid}", as_number(process->member->pid));
}
