/* A packet's nb_segs, next and pkt_len disagree, and whoever walks its segments trips over that. */
#include <string.h>

#include "analyzers/libraries/dpdk/pools/code.h"
#include "analyzers/libraries/last_words/last_words.h"
#include "analyzers/rules/data_path.h"
#include "base/search_limits.h"
#include "base/text.h"

#define MAX_PACKETS_TRIED 1024

/* How the program died, as far as that ties a broken packet to it. */
enum death {
	DEATH_OTHER,
	DEATH_ABORT,      /* for any reason */
	DEATH_NULL_MBUF,  /* it followed NULL, to where an mbuf has a member */
	DEATH_IN_SENDING, /* it faulted in rte_eth_tx_burst */
	DEATH_BY_CHECK,   /* rte_mbuf_sanity_check() refused a packet */
};

static const struct phrase *describe_state(struct arena *arena, const struct packet *packet)
{
	struct datum culprit = as_address(packet->culprit);

	if (packet->state == PACKET_HAS_FREE_SEGMENT)
		return PHRASE(arena, "has a segment, at {segment}, that has gone back to its pool", culprit);
	if (packet->state == PACKET_PASSES_BUFFER)
		return PHRASE(arena, "has a segment, at {segment}, whose data ends behind its buffer", culprit);
	if (packet->state == PACKET_HAS_WRONG_LENGTH)
		return PHRASE(arena, "has a pkt_len of {pkt_len}, but its segments hold {bytes} bytes",
		              as_count(packet->head.pkt_len), as_count(packet->bytes));
	return PHRASE(arena, "has an nb_segs of {nb_segs}, but its chain has {segments} segment{}",
	              as_count(packet->head.nb_segs), as_count(packet->segments), as_plural(packet->segments));
}

static void explain_packet(struct process *process, struct finding *finding, const struct packet *packet)
{
	finding->rule = &broken_packet_rule;
	finding->title = PHRASE(process->arena, "Malformed chain of rte_mbufs");
	finding_set_object(finding, &rte_mbuf_type, packet->address);
	ADD_SUMMARY(process, finding, "The packet at {address} {}.", as_address(packet->address),
	            as_phrase(describe_state(process->arena, packet)));
	if (packet->state == PACKET_HAS_FREE_SEGMENT) {
		finding->rule = &mbuf_freed_rule;
		finding->variety = "segment";
		finding->title = PHRASE(process->arena, "rte_mbuf freed while it is a segment of a packet");
		finding_set_object(finding, &rte_mbuf_type, packet->culprit);
	}
	ADD_ADVICE(
		process, finding,
		"Whoever adds, drops or resizes a segment must update next, and nb_segs and pkt_len in the first. "
		"rte_pktmbuf_chain, rte_pktmbuf_append and rte_pktmbuf_trim do. Call rte_mbuf_check before sending.");
}

static bool is_null_fault(struct process *process)
{
	const struct fault *fault = &process->fault;

	if (fault->kind != FAULT_ACCESS || !fault->has_address)
		return false;
	return fault->address < type_layout(process, &rte_mbuf_type)->size;
}

static bool was_refused_by_check(struct process *process)
{
	const struct last_words *words = last_words_of(process);

	if (!words || words->speaker != SPEAKER_DPDK)
		return false;
	for (const char *const *text = NAMES("bad nb_segs", "bad pkt_len", "bad data_len", "in mbuf segment"); *text;
	     text++)
		if (strstr(words->text, *text))
			return true;
	return false;
}

static enum death death_of(struct process *process)
{
	const struct call *call = calls_outermost(suspects_of(process)->calls);

	if (process->fault.kind == FAULT_ABORT)
		return was_refused_by_check(process) ? DEATH_BY_CHECK : DEATH_ABORT;
	if (process->fault.kind != FAULT_ACCESS)
		return DEATH_OTHER;
	if (call && text_equal(call->api->name, "rte_eth_tx_burst"))
		return DEATH_IN_SENDING;
	return is_null_fault(process) ? DEATH_NULL_MBUF : DEATH_OTHER;
}

/* A program that dies of something else may be in the middle of making a packet, so the flaw must fit the death. */
static bool fits_death(const struct packet *packet, enum death death)
{
	if (!packet_is_broken(packet) || packet->state == PACKET_LOOPS)
		return false;
	if (death == DEATH_BY_CHECK || death == DEATH_IN_SENDING)
		return true;
	if (death == DEATH_NULL_MBUF && packet->state == PACKET_HAS_WRONG_LENGTH)
		return packet->head.pkt_len > packet->bytes;
	if (death == DEATH_NULL_MBUF)
		return packet->state == PACKET_LACKS_SEGMENTS || packet->state == PACKET_HAS_FREE_SEGMENT;
	return packet->segments > 1 || packet->head.nb_segs > 1;
}

static bool is_broken_head(struct process *process, uint64_t address, enum death death, struct packet *out)
{
	struct element element;

	if (!element_at(pools_of(process), address, &element) || !element.pool->holds_mbufs)
		return false;

	const struct holder *holder = holder_of(process, &element);

	if (!holder)
		return false;

	/* A driver may have entered it in its queue before it tripped. */
	bool is_being_sent = death == DEATH_IN_SENDING && holder->kind == HOLDER_TX_QUEUE && holder->is_in_motion;

	if (holder->kind != HOLDER_PROGRAM && !is_being_sent)
		return false;
	*out = packet_read(process, address);
	return fits_death(out, death) && !is_later_segment(process, &element);
}

static bool find_in_chain(struct process *process, enum death death, struct packet *out)
{
	const struct path *path = &suspects_of(process)->path;

	EACH (step, path)
		if (step->type == &rte_mbuf_type && step->object && step->object->state == OBJECT_SOUND &&
		    is_broken_head(process, step->object->address, death, out))
			return true;
	return false;
}

static bool find_in_hand(struct process *process, enum death death, struct packet *out)
{
	struct addresses hand = words_in_hand(process, process->fault.stack, process->fault.frame);
	struct element element;
	size_t tried = 0;

	EACH (word, &hand) {
		if (!element_at(pools_of(process), *word, &element))
			continue;
		if (tried++ == MAX_PACKETS_TRIED) {
			search_limit_note(process->dump->gaps,
			                  PHRASE(process->arena,
			                         "The thread that died had too many mbufs in hand to check all."));
			break;
		}
		if (is_broken_head(process, *word, death, out))
			return true;
	}
	return false;
}

/* A loop over segments forgets the first, and the array of a burst need not be on the stack. */
static bool find_anywhere(struct process *process, enum death death, struct packet *out)
{
	const struct pools *pools = pools_of(process);

	if (death != DEATH_BY_CHECK && (death != DEATH_IN_SENDING || !is_null_fault(process)))
		return false;
	EACH (pool, pools) {
		const struct flaw *flaw = &audit_of(process, *pool)->flaws[FLAW_HELD_PACKET];

		if (flaw->count && is_broken_head(process, flaw->element.address,
		                                  death == DEATH_BY_CHECK ? death : DEATH_NULL_MBUF, out))
			return true;
	}
	return false;
}

/* Whether the NULL may be a segment. One that the chain shows to be something else is not. */
static bool null_may_be_segment(struct process *process)
{
	const struct step *bad = suspects_of(process)->path.first_bad;

	if (!bad || bad->type == &rte_mbuf_type)
		return true;
	if (bad->type_name || bad->link->origin == ORIGIN_GLOBAL)
		return false;
	return process->fault.has_access && is_mbuf_member(process, process->fault.address, &process->fault.access);
}

static void report_death(struct process *process, struct findings *findings, const struct packet *packet,
                         enum death death)
{
	static const char *const circumstances[] = {
		[DEATH_ABORT] = "had it in hand as it aborted",
		[DEATH_NULL_MBUF] = "had it in hand, and followed NULL for a segment",
		[DEATH_IN_SENDING] = "faulted in rte_eth_tx_burst, which trusts those members",
		[DEATH_BY_CHECK] = "was stopped by rte_mbuf_sanity_check",
	};
	struct finding *finding = finding_add(process->arena, findings, POSSIBLE, ROLE_BESIDE);
	int thread = tid_of(process->fault.stack);

	explain_packet(process, finding, packet);
	finding_involve(process->arena, finding, thread);
	ADD_SUMMARY(process, finding, "Thread {thread} {}.", as_thread(thread), as_word(circumstances[death]));
	if (death == DEATH_ABORT)
		return;
	finding->confidence = LIKELY;
	finding->role = ROLE_CAUSE;
	finding_explain_fault(process, finding);
	EACH (step, &suspects_of(process)->path)
		if (step->object && step->object->address == finding->address)
			finding_blame(finding, step);
	if (death == DEATH_IN_SENDING)
		finding->site = "rte_eth_tx_burst";
}

static void check(const struct inquiry *inquiry, struct findings *findings)
{
	struct process *process = inquiry->process;
	struct packet packet;

	if (!data_path_may_explain(process))
		return;

	enum death death = death_of(process);

	if (death == DEATH_OTHER || (death == DEATH_NULL_MBUF && !null_may_be_segment(process)))
		return;
	if (pools_of(process)->element_count == 0)
		return;
	if (find_in_chain(process, death, &packet) || find_in_hand(process, death, &packet) ||
	    find_anywhere(process, death, &packet))
		report_death(process, findings, &packet, death);
}

bool report_queued_packets(struct process *process, struct findings *findings, const struct pool *pool)
{
	const struct flaw *flaw = &audit_of(process, pool)->flaws[FLAW_QUEUED_PACKET];

	if (flaw->count == 0)
		return false;

	struct finding *finding = finding_about_element(process, findings, &flaw->element, LIKELY);
	struct packet packet = packet_read(process, flaw->element.address);

	explain_packet(process, finding, &packet);
	ADD_SUMMARY(process, finding, "It stands in {}.",
	            as_holder(process->arena, holder_of(process, &flaw->element)));
	finding_count_others(process, finding, flaw->count);
	return true;
}

const struct rule broken_packet_rule = {
	.class = "bad-argument",
	.check = check,
};
