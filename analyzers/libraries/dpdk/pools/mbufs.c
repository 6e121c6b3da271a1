#include "analyzers/libraries/dpdk/pools/mbufs.h"

#include <string.h>

#include "analyzers/libraries/dpdk/pools/census.h"
#include "analyzers/libraries/dpdk/pools/internal.h"

#define MAX_MBUF_SIZE 512
#define MAX_START_SIZE 8192
/* nb_segs has 16 bits. A loop is noticed within three times the length of its chain. */
#define MAX_WALK ((uint64_t)3 << 16)

#define MBUF_MEMBER(name)                                                                                              \
	{                                                                                                              \
#name, offsetof(struct mbuf, name)                                                                     \
	}

static const struct {
	const char *name;
	size_t copy; /* where `struct mbuf` has it */
} mbuf_members[] = {
	MBUF_MEMBER(buf_addr), MBUF_MEMBER(data_off), MBUF_MEMBER(refcnt),   MBUF_MEMBER(nb_segs),
	MBUF_MEMBER(ol_flags), MBUF_MEMBER(pkt_len),  MBUF_MEMBER(data_len), MBUF_MEMBER(buf_len),
	MBUF_MEMBER(pool),     MBUF_MEMBER(next),     MBUF_MEMBER(shinfo),   MBUF_MEMBER(priv_size),
};

/* A member as the low bits of the word that starts where it does. */
struct bits {
	uint64_t offset;
	uint64_t mask;
};

struct element_decoder {
	struct bits next_header;
	struct bits header_pool;
	struct bits members[ARRAY_COUNT(mbuf_members)];
	uint64_t mbuf_size;
};

static bool find_bits(const struct layout *layout, const char *name, struct bits *out)
{
	struct member member;

	if (!layout_member(layout, name, &member) || member.size == 0 || member.size > WORD)
		return false;
	*out = (struct bits){.offset = member.offset, .mask = UINT64_MAX >> (64 - 8 * member.size)};
	return member.offset + WORD <= layout->size;
}

static bool make_decoder(struct process *process, struct element_decoder *out)
{
	const struct layout *header = private_layout(process, element_header_layout, 0);
	const struct layout *mbuf = type_layout(process, &rte_mbuf_type);

	for (size_t i = 0; i < ARRAY_COUNT(mbuf_members); i++)
		if (!find_bits(mbuf, mbuf_members[i].name, &out->members[i]))
			return false;
	out->mbuf_size = mbuf->size;
	if (mbuf->size > MAX_MBUF_SIZE)
		return false;
	return find_bits(header, "next.stqe_next", &out->next_header) && find_bits(header, "mp", &out->header_pool);
}

const struct element_decoder *element_decoder_of(struct process *process)
{
	struct cache {
		bool is_known;
		bool is_usable;
		struct element_decoder decoder;
	} *cache = PROCESS_CACHE(process, struct cache);

	if (!cache->is_known)
		cache->is_usable = make_decoder(process, &cache->decoder);
	cache->is_known = true;
	return cache->is_usable ? &cache->decoder : NULL;
}

static uint64_t decode(const struct bits *bits, const uint8_t *bytes)
{
	uint64_t word;

	memcpy(&word, bytes + bits->offset, sizeof(word));
	return word & bits->mask;
}

static void decode_mbuf(const struct element_decoder *decoder, const uint8_t *bytes, struct mbuf *out)
{
	for (size_t i = 0; i < ARRAY_COUNT(mbuf_members); i++) {
		uint64_t value = decode(&decoder->members[i], bytes);

		memcpy((char *)out + mbuf_members[i].copy, &value, sizeof(value));
	}
}

size_t element_start_size(const struct element_decoder *decoder, const struct pool *pool)
{
	return pool->header_distance + (pool->holds_mbufs ? decoder->mbuf_size : 0);
}

void element_decode_start(const struct element_decoder *decoder, const struct pool *pool, const uint8_t *header,
                          struct element_start *out)
{
	*out = (struct element_start){
		.next_header = decode(&decoder->next_header, header),
		.header_pool = decode(&decoder->header_pool, header),
	};
	if (pool->holds_mbufs)
		decode_mbuf(decoder, header + pool->header_distance, &out->mbuf);
}

bool element_read_start(struct process *process, const struct element *element, struct element_start *out)
{
	const struct element_decoder *decoder = element_decoder_of(process);
	const struct pool *pool = element->pool;
	uint8_t bytes[MAX_START_SIZE];

	if (!decoder || element_start_size(decoder, pool) > sizeof(bytes))
		return false;
	if (!memory_ok(memory_read(process->dump, element->address - pool->header_distance, bytes,
	                           element_start_size(decoder, pool))))
		return false;
	element_decode_start(decoder, pool, bytes, out);
	return true;
}

bool mbuf_read(struct process *process, uint64_t address, struct mbuf *out)
{
	const struct element_decoder *decoder = element_decoder_of(process);
	uint8_t bytes[MAX_MBUF_SIZE];

	if (!decoder || !memory_ok(memory_read(process->dump, address, bytes, decoder->mbuf_size)))
		return false;
	decode_mbuf(decoder, bytes, out);
	return true;
}

static bool is_mapped(struct process *process, uint64_t address)
{
	return memory_probe(process->dump, address) != MEMORY_UNMAPPED;
}

/* The headers are linked in the order of the elements. */
static bool links_to_next_header(struct process *process, const struct element *element, uint64_t next)
{
	uint64_t position = element->index - element->chunk->first_index;
	uint64_t distance = element->pool->header_distance;

	if (element->index + 1 == element->pool->size)
		return next == 0;
	if (position + 1 == element->chunk->count)
		return is_mapped(process, next);
	if (next + distance == element->address + element->pool->stride)
		return true;
	return next + distance == element_in_chunk(element->chunk, position + 1).address;
}

/* Some programs point an mbuf at memory of their own without saying so, and a device's memory may not be mapped. */
static bool has_possible_buffer(struct process *process, const struct element *element, const struct mbuf *mbuf)
{
	if (mbuf->buf_addr - element->address <= element->pool->element_size)
		return true;
	if (mbuf->ol_flags & MBUF_IS_EXTERNAL)
		return process->dump->arch->is_canonical(mbuf->buf_addr);
	return is_mapped(process, mbuf->buf_addr);
}

static bool found(struct element_damage *out, const char *member, uint64_t value, const char *expected)
{
	*out = (struct element_damage){.member = member, .value = value, .expected = expected};
	return true;
}

static bool mbuf_is_damaged(struct process *process, const struct element *element, const struct mbuf *mbuf,
                            struct element_damage *out)
{
	if (!has_possible_buffer(process, element, mbuf))
		return found(out, "buf_addr", mbuf->buf_addr, "a pointer to its buffer");
	if (mbuf->pool != element->pool->address)
		return found(out, "pool", mbuf->pool, "a pointer to its rte_mempool");
	if (mbuf->next && (mbuf->next % WORD || !is_mapped(process, mbuf->next)))
		return found(out, "next", mbuf->next, "NULL or a pointer to an rte_mbuf");
	if (mbuf->priv_size % WORD)
		return found(out, "priv_size", mbuf->priv_size, "a multiple of 8");
	return false;
}

bool element_is_damaged(struct process *process, const struct element *element, const struct element_start *start,
                        struct element_damage *out)
{
	if (!links_to_next_header(process, element, start->next_header))
		found(out, "rte_mempool_objhdr.next", start->next_header, "a pointer to the next element's header");
	else if (start->header_pool != element->pool->address)
		found(out, "rte_mempool_objhdr.mp", start->header_pool, "a pointer to its rte_mempool");
	else
		return element->pool->holds_mbufs && mbuf_is_damaged(process, element, &start->mbuf, out);
	out->is_in_header = true;
	return true;
}

bool element_read_damage(struct process *process, const struct element *element, struct element_damage *out)
{
	struct element_start start;

	return element_read_start(process, element, &start) && element_is_damaged(process, element, &start, out);
}

static bool is_surely_free(struct process *process, uint64_t address)
{
	struct element element;

	if (!element_at(pools_of(process), address, &element))
		return false;

	const struct holder *holder = holder_of(process, &element);

	return holder_is_free_list(holder) && !holder->is_in_motion;
}

/* False if it is missing, or damaged: its lengths and its link then say nothing of the packet. */
static bool read_segment(struct process *process, uint64_t address, struct mbuf *out)
{
	struct element_damage damage;
	struct element_start start;
	struct element element;

	if (!element_at(pools_of(process), address, &element) || !element.pool->holds_mbufs)
		return mbuf_read(process, address, out);
	if (!element_read_start(process, &element, &start) || element_is_damaged(process, &element, &start, &damage))
		return false;
	*out = start.mbuf;
	return true;
}

/* Counts the segments and their bytes. A loop is found by Brent's method, which needs no memory. */
static enum packet_state walk_segments(struct process *process, struct packet *packet)
{
	struct mbuf segment = packet->head;
	uint64_t milestone = packet->address;
	uint64_t passing = 0;

	for (uint64_t at = packet->address; packet->segments < MAX_WALK; at = segment.next) {
		if (!read_segment(process, at, &segment))
			return PACKET_UNKNOWN;
		packet->segments++;
		packet->bytes += segment.data_len;
		if (!passing && mbuf_passes_buffer(&segment))
			passing = at;
		packet->culprit = segment.next ? segment.next : passing;
		if (!segment.next)
			return passing ? PACKET_PASSES_BUFFER : PACKET_SOUND;
		if (segment.next == milestone)
			return PACKET_LOOPS;
		if (is_surely_free(process, segment.next))
			return PACKET_HAS_FREE_SEGMENT;
		if ((packet->segments & (packet->segments - 1)) == 0)
			milestone = segment.next;
	}
	return PACKET_UNKNOWN;
}

struct packet packet_read(struct process *process, uint64_t address)
{
	struct packet packet = {.address = address, .state = PACKET_UNKNOWN};

	if (!mbuf_read(process, address, &packet.head))
		return packet;
	packet.state = walk_segments(process, &packet);
	if (packet.state != PACKET_SOUND)
		return packet;
	if (packet.segments < packet.head.nb_segs)
		packet.state = PACKET_LACKS_SEGMENTS;
	else if (packet.segments > packet.head.nb_segs)
		packet.state = PACKET_HAS_MORE_SEGMENTS;
	else if (packet.bytes != packet.head.pkt_len)
		packet.state = PACKET_HAS_WRONG_LENGTH;
	return packet;
}
