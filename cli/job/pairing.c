/*
 * Finds the two ends of each connection. QP numbers repeat on every host, and the kernel does not tell a QP's peer's
 * address, so numbers count only together with PSNs. Two ends are paired if each is the other's only candidate.
 */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/job/job.h"

#define PSN_MASK 0xffffffU
/* Packets that may be on their way, or have been sent between the two dumps. */
#define PSN_WINDOW 0x10000U
/* An end whose numbers and PSN fit more than these is ambiguous without a look at them. */
#define MOST_CANDIDATES 64

/* One pass over the ends that have no mate yet. */
struct pass {
	enum pairing pairing;
	uint32_t window;
	int (*order)(const struct job_end *a, const struct job_end *b);
	LIST(struct job_end *) ends; /* in that order */
};

struct choice {
	size_t seen, fitting;
	size_t index; /* of the last that fits */
};

static int job_order(const struct job_end *a, const struct job_end *b)
{
	const char *left = a->process->identity.job, *right = b->process->identity.job;

	return strcmp(left ? left : "", right ? right : "");
}

static int address_order(const struct job_end *a, const struct job_end *b)
{
	int order = strcmp(a->source, b->source);

	return order ? order : strcmp(a->destination, b->destination);
}

static int number_order(const struct job_end *a, const struct job_end *b)
{
	if (a->qp_number != b->qp_number)
		return ORDER(a->qp_number, b->qp_number);
	if (a->peer != b->peer)
		return ORDER(a->peer, b->peer);

	int order = job_order(a, b);

	return order ? order : ORDER(a->receive_psn, b->receive_psn);
}

static int compare_in_pass(const void *a, const void *b, void *pass)
{
	return ((const struct pass *)pass)->order(*(struct job_end *const *)a, *(struct job_end *const *)b);
}

static size_t first_not_before(const struct pass *pass, const struct job_end *key)
{
	size_t low = 0, high = pass->ends.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (pass->order(pass->ends.items[middle], key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool are_near(uint32_t a, uint32_t b, uint32_t window)
{
	return ((a - b + window) & PSN_MASK) <= 2 * window;
}

static bool fits(const struct pass *pass, const struct job_end *end, const struct job_end *other)
{
	if (end == other)
		return false;
	/* A port may have been used again, by another connection. */
	if (pass->pairing == PAIRED_BY_ADDRESSES)
		return !end->peer || !other->peer || (end->peer == other->qp_number && other->peer == end->qp_number);
	return are_near(end->receive_psn, other->send_psn, pass->window);
}

/* Looks at the ends from `key` to the same with `last_psn`. */
static void search(const struct pass *pass, const struct job_end *end, struct job_end key, uint32_t last_psn,
                   struct choice *choice)
{
	size_t index = first_not_before(pass, &key);

	key.receive_psn = last_psn;
	for (; index < pass->ends.count && pass->order(pass->ends.items[index], &key) <= 0; index++) {
		if (++choice->seen > MOST_CANDIDATES) {
			choice->fitting = choice->seen;
			return;
		}
		if (fits(pass, end, pass->ends.items[index])) {
			choice->fitting++;
			choice->index = index;
		}
	}
}

static struct choice choose(const struct pass *pass, const struct job_end *end)
{
	struct job_end mirror = {.process = end->process,
	                         .source = end->destination,
	                         .destination = end->source,
	                         .qp_number = end->peer,
	                         .peer = end->qp_number,
	                         .receive_psn = (end->send_psn - pass->window) & PSN_MASK};
	uint32_t last_psn = (end->send_psn + pass->window) & PSN_MASK;
	struct choice choice = {0};

	if (last_psn < mirror.receive_psn) {
		search(pass, end, mirror, PSN_MASK, &choice);
		mirror.receive_psn = 0;
	}
	search(pass, end, mirror, last_psn, &choice);
	return choice;
}

static bool takes_part(const struct pass *pass, const struct job_end *end)
{
	if (end->mate)
		return false;
	if (pass->pairing == PAIRED_BY_ADDRESSES)
		return end->source && end->destination;
	return end->peer;
}

static void run_pass(const struct job *job, struct pass pass)
{
	SCOPED_ARENA struct arena *arena = arena_create();

	EACH (process, &job->processes)
		EACH (end, &(*process)->ends)
			if (takes_part(&pass, end))
				LIST_PUSH(arena, &pass.ends, end);
	if (!pass.ends.count)
		return;
	qsort_r((void *)pass.ends.items, pass.ends.count, sizeof(*pass.ends.items), compare_in_pass, &pass);

	struct choice *choices = arena_array(arena, pass.ends.count, sizeof(*choices));

	for (size_t i = 0; i < pass.ends.count; i++)
		choices[i] = choose(&pass, pass.ends.items[i]);
	for (size_t i = 0; i < pass.ends.count; i++) {
		struct job_end *end = pass.ends.items[i];
		const struct choice *theirs = &choices[choices[i].index];

		end->is_ambiguous |= choices[i].fitting > 0;
		if (choices[i].fitting == 1 && theirs->fitting == 1 && theirs->index == i) {
			end->mate = pass.ends.items[choices[i].index];
			end->pairing = pass.pairing;
			end->is_ambiguous = false;
		}
	}
}

static void add_gaps(struct job *job, size_t without_ends)
{
	struct arena *arena = job->arena;

	if (job->ambiguous_count)
		gap_add(&job->gaps, "ambiguous-pair", "Start each QP with a random PSN, or connect through librdmacm.",
		        PHRASE(arena, "QPs whose numbers and PSNs fit several peers were left unpaired: {count}.",
		               as_count(job->ambiguous_count)));
	if (job->unpaired_count)
		gap_add(&job->gaps, "missing-peer", "Add the cores or reports of the other processes.",
		        PHRASE(arena, "Connections whose other end is not among the inputs: {count}.",
		               as_count(job->unpaired_count)));
	if (without_ends)
		gap_add(&job->gaps, "no-connections",
		        "Capture with `run`, `collect` or --pid, without --redact. Other cores name a QP's peer "
		        "only if the program ran with the recorder.",
		        PHRASE(arena, "Processes that show no connection: {count}.", as_count(without_ends)));
}

void job_pair(struct job *job)
{
	size_t without_ends = 0;

	run_pass(job, (struct pass){.pairing = PAIRED_BY_ADDRESSES, .order = address_order});
	run_pass(job, (struct pass){.pairing = PAIRED_BY_EQUAL_PSNS, .order = number_order});
	run_pass(job, (struct pass){.pairing = PAIRED_BY_NEAR_PSNS, .window = PSN_WINDOW, .order = number_order});
	EACH (process, &job->processes) {
		without_ends += !(*process)->ends.count;
		EACH (end, &(*process)->ends) {
			job->pair_count += end->mate && end->mate->process->index > (*process)->index;
			job->ambiguous_count += end->is_ambiguous;
			job->unpaired_count += !end->mate && !end->is_ambiguous;
		}
	}
	add_gaps(job, without_ends);
}

enum link_wait link_wait_of(const struct job_end *end)
{
	const struct job_process *process = end->process;

	if (end->is_in_error)
		return LINK_FAILED;
	if (process->fate != FATE_RUNNING && process->fate != FATE_KILLED)
		return LINK_IDLE;
	if (end->sends > 0)
		return LINK_SEND;
	if (end->receives > 0 && process->occupation != OCCUPATION_BLOCKED)
		return LINK_RECEIVE;
	if (end->receives == COUNT_UNKNOWN && process->occupation == OCCUPATION_AWAITS_COMPLETION)
		return LINK_COMPLETION;
	return LINK_IDLE;
}

bool lacks_receive_at_mate(const struct job_end *end)
{
	bool needs_receive = text_starts_with(end->opcode, "SEND") || text_equal(end->opcode, "RDMA_WRITE_WITH_IMM");

	if (!end->mate || end->mate->process == end->process || end->mate->is_in_error)
		return false;
	return end->sends > 0 && needs_receive && end->mate->receives == 0;
}
