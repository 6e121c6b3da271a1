#include "cli/group/workers.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dump/dump.h"

#define NO_MEMBER SIZE_MAX
#define PROGRESS_STEPS 500
#define ERASE_LINE "\r\033[K"

/* Shared with the workers. */
struct board {
	atomic_size_t next;
	atomic_size_t done;
	struct seat {
		pid_t pid;
		size_t member; /* the one being examined, for when the worker dies */
	} seats[];
};

struct pool {
	const struct workload *workload;
	struct board *board;
	FILE *records; /* a file in memory to which workers append lines, so that none ever waits for the parent */
};

static void count_done(const struct pool *pool)
{
	size_t total = pool->workload->members->count;
	size_t done = ++pool->board->done;

	if (pool->workload->progress && done % (total / PROGRESS_STEPS + 1) == 0)
		dprintf(fileno(pool->workload->progress), ERASE_LINE "Reading %zu of %zu", done, total);
}

/* In one write, and on a line of its own even if the last writer was killed halfway. */
static bool append_record(const struct pool *pool, size_t index, json_t *record)
{
	SCOPED_ARENA struct arena *arena = arena_create();
	char *text = json_dumps(record, JSON_COMPACT);
	const char *line = text ? arena_printf(arena, "\n%zu %s\n", index, text) : NULL;

	free(text);
	json_decref(record);
	return line && write(fileno(pool->records), line, strlen(line)) == (ssize_t)strlen(line);
}

/* A worker retires after one dump: whatever that did to the process cannot touch the next. Reports need no such care.
 */
static _Noreturn void work(const struct pool *pool, struct seat *seat)
{
	const struct workload *workload = pool->workload;
	bool was_dump = false;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGALRM, SIG_DFL);
	while (!was_dump) {
		size_t index = pool->board->next++;

		if (index >= workload->members->count)
			break;

		const struct group_member *member = &workload->members->items[index];

		seat->member = index;
		alarm(workload->seconds);
		if (!member->cause &&
		    !append_record(pool, index, workload->examine(member, &workload->examination, &was_dump)))
			_exit(EXIT_FAILURE);
		alarm(0);
		seat->member = NO_MEMBER;
		count_done(pool);
	}
	_exit(EXIT_SUCCESS);
}

static bool start_worker(const struct pool *pool, struct seat *seat)
{
	seat->member = NO_MEMBER;

	pid_t pid = fork();

	if (pid == 0)
		work(pool, seat);
	seat->pid = pid > 0 ? pid : 0;
	return pid > 0;
}

static void blame(struct arena *arena, const struct pool *pool, struct group_member *member, int status)
{
	const char *how = "failed";

	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
		how = arena_printf(arena, "took over %u s", pool->workload->seconds);
	else if (WIFSIGNALED(status))
		how = arena_printf(arena, "ended with %s", signal_name(arena, WTERMSIG(status)));
	member->cause = arena_printf(arena, "the analysis of %s %s", member->path, how);
	member->remedy = "run rdmacore-triage on it alone, and report a bug if that fails too";
	count_done(pool);
}

static bool supervise(struct arena *arena, const struct pool *pool, size_t jobs)
{
	struct group_members *members = pool->workload->members;
	struct seat *seats = pool->board->seats;

	for (;;) {
		bool any_running = false;
		int status;

		for (struct seat *seat = seats; seat < seats + jobs; seat++)
			any_running |= seat->pid || (pool->board->next < members->count && start_worker(pool, seat));
		if (!any_running)
			return pool->board->next >= members->count;

		pid_t ended = wait(&status);

		if (ended < 0 && errno != EINTR)
			return false;
		for (struct seat *seat = seats; seat < seats + jobs; seat++) {
			if (seat->pid != ended)
				continue;
			seat->pid = 0;
			if (seat->member < members->count)
				blame(arena, pool, &members->items[seat->member], status);
		}
	}
}

static void read_records(struct arena *arena, const struct pool *pool)
{
	struct group_members *members = pool->workload->members;
	char *line = NULL;
	size_t capacity = 0;

	fseek(pool->records, 0, SEEK_SET);
	while (getline(&line, &capacity, pool->records) > 0) {
		char *text;
		size_t index = strtoull(line, &text, 10);
		json_auto_t *record = json_loads(text, 0, NULL);

		if (record && index < members->count)
			member_take_record(arena, members, index, record, pool->workload->examination.extra);
	}
	free(line);
}

bool workers_run(struct arena *arena, const struct workload *workload, struct error *error)
{
	size_t jobs = workload->jobs < workload->members->count ? workload->jobs : workload->members->count;
	size_t board_size = sizeof(struct board) + jobs * sizeof(struct seat);
	int descriptor = memfd_create("records", MFD_CLOEXEC);
	struct pool pool = {
		.workload = workload,
		.records = descriptor < 0 || fcntl(descriptor, F_SETFL, O_APPEND) ? NULL : fdopen(descriptor, "r"),
		.board = mmap(NULL, board_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0),
	};

	/* If it is ignored, as some job runners leave it, wait() learns nothing. */
	signal(SIGCHLD, SIG_DFL);

	bool finished = pool.records && pool.board != MAP_FAILED && supervise(arena, &pool, jobs);

	if (finished)
		read_records(arena, &pool);
	else
		error_set(error, "raise the limits on processes, files and memory", "cannot start a worker: %s",
		          strerror(errno));
	if (workload->progress)
		fputs(ERASE_LINE, workload->progress);
	if (pool.records)
		fclose(pool.records);
	if (pool.board != MAP_FAILED)
		munmap(pool.board, board_size);
	return finished;
}
