/* One element's header, one mbuf, and one packet: what they hold, and whether that can be. */
#ifndef ANALYZERS_LIBRARIES_DPDK_POOLS_MBUFS_H
#define ANALYZERS_LIBRARIES_DPDK_POOLS_MBUFS_H

#include "analyzers/libraries/dpdk/pools/pools.h"

/* The members of an rte_mbuf, by their own names. */
struct mbuf {
	uint64_t buf_addr;
	uint64_t data_off;
	uint64_t refcnt;
	uint64_t nb_segs;
	uint64_t ol_flags;
	uint64_t pkt_len;
	uint64_t data_len;
	uint64_t buf_len;
	uint64_t pool;
	uint64_t next;
	uint64_t shinfo;
	uint64_t priv_size;
};

/* What an element begins with. */
struct element_start {
	uint64_t next_header; /* the two pointers of its rte_mempool_objhdr */
	uint64_t header_pool;
	struct mbuf mbuf; /* zero unless its pool holds mbufs */
};

/* The audit decodes millions, so it looks up where the members lie only once. */
struct element_decoder;

/* NULL if the layouts are not known. */
const struct element_decoder *element_decoder_of(struct process *process);
/* How many bytes element_decode() reads, from the element's rte_mempool_objhdr on. */
size_t element_start_size(const struct element_decoder *decoder, const struct pool *pool);
void element_decode_start(const struct element_decoder *decoder, const struct pool *pool, const uint8_t *header,
                          struct element_start *out);
/* Both are false if the memory is missing. */
bool element_read_start(struct process *process, const struct element *element, struct element_start *out);
bool mbuf_read(struct process *process, uint64_t address, struct mbuf *out);

/* The first member, by address, that has a value which DPDK never gives it. */
struct element_damage {
	const char *member;
	uint64_t value;
	const char *expected;
	bool is_in_header; /* the pool's own, which lies before the element */
};

/* Only what holds at every moment is checked, so a thread that is changing the mbuf makes no difference. */
bool element_is_damaged(struct process *process, const struct element *element, const struct element_start *start,
                        struct element_damage *out);
/* The same for an element that has not been read. False if it cannot be. */
bool element_read_damage(struct process *process, const struct element *element, struct element_damage *out);

enum packet_state {
	PACKET_SOUND,
	PACKET_UNKNOWN, /* a segment is missing or damaged */
	PACKET_LOOPS,
	PACKET_HAS_FREE_SEGMENT,
	PACKET_LACKS_SEGMENTS, /* it has fewer than nb_segs */
	PACKET_HAS_MORE_SEGMENTS,
	PACKET_PASSES_BUFFER, /* a segment's data ends behind its buffer */
	PACKET_HAS_WRONG_LENGTH,
};

/* A chain of mbufs, held against what its first says. */
struct packet {
	uint64_t address;
	enum packet_state state;
	struct mbuf head;
	uint64_t segments;
	uint64_t bytes;
	uint64_t culprit; /* the segment that is free, passes its buffer, or is reached again */
};

struct packet packet_read(struct process *process, uint64_t address);

static inline bool packet_is_broken(const struct packet *packet)
{
	return packet->state > PACKET_UNKNOWN;
}

static inline bool mbuf_passes_buffer(const struct mbuf *mbuf)
{
	return mbuf->data_off + mbuf->data_len > mbuf->buf_len;
}

#endif
