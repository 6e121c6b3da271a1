/* What an engineer first asks about each type of object. */
#include <arpa/inet.h>
#include <infiniband/verbs.h>
#include <inttypes.h>
#include <string.h>

#include "analyzers/objects/catalog/internal.h"
#include "analyzers/objects/families/mlx5.h"
#include "analyzers/objects/private_layouts.h"
#include "base/text.h"
#include "dump/memory.h"

const struct fact *fact_named(const struct facts *facts, const char *key)
{
	const struct fact *fact = facts->first;

	while (fact && !text_equal(fact->key, key))
		fact = fact->next;
	return fact;
}

static struct fact *fact_add(struct survey *survey, struct facts *facts, const char *key, enum fact_kind kind)
{
	struct fact *fact = ARENA_NEW(survey->arena, struct fact);

	fact->key = key;
	fact->kind = kind;
	*(facts->last ? &facts->last->next : &facts->first) = fact;
	return facts->last = fact;
}

void fact_number(struct survey *survey, struct facts *facts, const char *key, enum fact_kind kind, uint64_t number)
{
	fact_add(survey, facts, key, kind)->number = number;
}

void fact_text(struct survey *survey, struct facts *facts, const char *key, const char *text)
{
	fact_add(survey, facts, key, text ? FACT_TEXT : FACT_UNKNOWN)->text = text;
}

struct facts *fact_group(struct survey *survey, struct facts *facts, const char *key, enum fact_kind kind)
{
	return &fact_add(survey, facts, key, kind)->members;
}

void fact_member(struct survey *survey, struct facts *facts, const char *key, enum fact_kind kind,
                 const struct layout *layout, uint64_t address, const char *member)
{
	uint64_t value = 0;
	bool known = layout_read(survey->dump, layout, address, member, &value);

	fact_number(survey, facts, key, known ? kind : FACT_UNKNOWN, value);
}

void fact_enumerator(struct survey *survey, struct entry *entry, const char *key, const char *member,
                     const char *enumeration, const char *prefix)
{
	uint64_t value;
	const char *name = entry_read(survey, entry, member, &value)
	                           ? layout_enumerator(survey->objects->layouts, enumeration, (int32_t)value)
	                           : NULL;

	fact_text(survey, &entry->facts, key, text_starts_with(name, prefix) ? name + strlen(prefix) : name);
}

const char *network_address(struct survey *survey, int family, uint64_t address)
{
	char text[INET6_ADDRSTRLEN];
	struct in6_addr bytes;

	return memory_ok(memory_read(survey->dump, address, &bytes,
	                             family == AF_INET ? sizeof(struct in_addr) : sizeof(bytes))) &&
	                       inet_ntop(family, &bytes, text, sizeof(text))
	               ? arena_strdup(survey->arena, text)
	               : NULL;
}

/* A layout that one object has confirmed holds for all of its context's that have the same size. */
const struct layout *entry_provider_layout(struct survey *survey, const struct entry *entry)
{
	struct objects *objects = survey->objects;
	struct ledger *ledger = ledger_of(survey, entry->context);
	uint64_t key = entry->block_size << 8 | entry->rank;

	if (!text_equal(ledger->provider, "mlx5") || entry->state != ENTRY_LIVE)
		return NULL;

	const struct layout *layout = map_get(&ledger->layouts, key);

	if (!layout) {
		layout = mlx5_layout_behind(
			objects, object_examine(objects, object_type_named(entry->type), entry->address, NULL));
		if (!layout)
			return NULL;
		private_layout_note_gap(objects, layout);
		map_put(survey->arena, &ledger->layouts, key, (void *)layout);
	}
	return layout->source == LAYOUT_CODE ? NULL : layout;
}

static void add_name(struct survey *survey, struct entry *device, const char *key, const char *name)
{
	struct member member;

	if (layout_member(layout_public(survey->objects->layouts, device->type), name, &member))
		fact_text(survey, &device->facts, key,
		          memory_string(survey->dump, device->address + member.offset, member.size * member.count));
}

static void describe_device(struct survey *survey, struct entry *device)
{
	add_name(survey, device, "name", "name");
	add_name(survey, device, "node", "dev_name");
	fact_enumerator(survey, device, "transport", "transport_type", "ibv_transport_type", "IBV_TRANSPORT_");
}

static void describe_context(struct survey *survey, struct entry *context)
{
	fact_text(survey, &context->facts, "provider", ledger_of(survey, context)->provider);
}

static void describe_qp(struct survey *survey, struct entry *qp)
{
	fact_enumerator(survey, qp, "qp_type", "qp_type", "ibv_qp_type", "IBV_QPT_");
	fact_enumerator(survey, qp, "qp_state", "state", "ibv_qp_state", "IBV_QPS_");
	describe_work_queues(survey, qp);
}

static void describe_wq(struct survey *survey, struct entry *wq)
{
	fact_enumerator(survey, wq, "wq_state", "state", "ibv_wq_state", "IBV_WQS_");
}

/* On Ethernet, the LID's place holds a UDP port. */
static void describe_ah(struct survey *survey, struct entry *ah)
{
	const struct layout *vector = layout_public(survey->objects->layouts, "mlx5_wqe_av");
	struct member av, gid;
	uint64_t lid, global;

	if (!layout_member(entry_provider_layout(survey, ah), "av", &av) || !layout_member(vector, "rgid", &gid) ||
	    !layout_read(survey->dump, vector, ah->block_start + av.offset, "rlid", &lid) ||
	    !layout_read(survey->dump, vector, ah->block_start + av.offset, "grh_gid_fl", &global))
		return;

	const char *peer = network_address(survey, AF_INET6, ah->block_start + av.offset + gid.offset);

	if (!text_equal(peer, "::"))
		fact_text(survey, &ah->facts, "dgid", peer);
	if (ntohs((uint16_t)lid) < IB_ROCE_UDP_ENCAP_VALID_PORT_MIN)
		fact_number(survey, &ah->facts, "dlid", FACT_NUMBER, ntohs((uint16_t)lid));
}

/* Its handle is in the same place in every release. */
static void describe_devx_object(struct survey *survey, struct entry *object)
{
	struct layout_candidates candidates = layout_candidates(survey->objects->layouts, "rdma-core", object->type);

	if (candidates.count)
		fact_member(survey, &object->facts, "handle", FACT_NUMBER, candidates.items[0], object->address,
		            "handle");
}

struct column {
	const char *key;
	enum fact_kind kind;
	const char *member; /* NULL if it is called as the key is */
};

#define NUMBER(...)                                                                                                    \
	{                                                                                                              \
		.kind = FACT_NUMBER, .key = __VA_ARGS__                                                                \
	}
#define HEX(...)                                                                                                       \
	{                                                                                                              \
		.kind = FACT_HEX, .key = __VA_ARGS__                                                                   \
	}
#define MAX_COLUMNS 4

static const struct description {
	const char *type;
	struct column first[MAX_COLUMNS];
	void (*describe)(struct survey *survey, struct entry *entry); /* may be NULL */
	const char *links[MAX_COLUMNS];                               /* pointers to objects other than its parent */
} descriptions[] = {
	{"ibv_device", .describe = describe_device},
	{"ibv_context", {NUMBER("cmd_fd"), NUMBER("async_fd")}, .describe = describe_context},
	{"ibv_pd", .first = {NUMBER("handle")}},
	{"ibv_comp_channel", .first = {NUMBER("fd"), NUMBER("cqs", .member = "refcnt")}},
	{"ibv_cq", {NUMBER("cqe")}, describe_completion_queue, {"channel"}},
	{"ibv_qp", {NUMBER("qp_num")}, describe_qp, {"send_cq", "recv_cq", "srq"}},
	{"ibv_srq", {NUMBER("handle")}, .describe = describe_shared_queue},
	{"ibv_wq", {NUMBER("wq_num")}, describe_wq, {"cq"}},
	{"ibv_mr", .first = {HEX("addr"), NUMBER("length"), HEX("lkey"), HEX("rkey")}},
	{"ibv_mw", .first = {HEX("rkey"), NUMBER("mw_type", .member = "type")}},
	{"ibv_ah", .describe = describe_ah},
	{"ibv_flow", .first = {NUMBER("handle")}},
	{"mlx5dv_devx_obj", .describe = describe_devx_object},
	{"rdma_event_channel", .first = {NUMBER("fd")}},
	{"rdma_cm_id", .describe = describe_cm_id, .links = {"verbs", "qp"}},
};

/* Until its memory is reused, a freed QP still has its number. All else of a freed object is left alone. */
static void describe_freed(struct survey *survey, struct entry *entry)
{
	uint64_t number;

	if (entry_is(entry, "ibv_qp") && entry_read(survey, entry, "qp_num", &number) &&
	    object_examine(survey->objects, object_type_named(entry->type), entry->address, NULL)->passed >= 4)
		fact_number(survey, &entry->facts, "qp_num", FACT_NUMBER, number);
}

void describe_entry(struct survey *survey, struct entry *entry)
{
	const struct description *row = descriptions;
	const struct layout *layout = layout_public(survey->objects->layouts, entry->type);
	uint64_t target;

	while (row < descriptions + ARRAY_COUNT(descriptions) && !entry_is(entry, row->type))
		row++;
	if (entry->state == ENTRY_FREED)
		describe_freed(survey, entry);
	if (row == descriptions + ARRAY_COUNT(descriptions) || entry->state == ENTRY_FREED ||
	    entry->state == ENTRY_DAMAGED)
		return;
	for (const struct column *column = row->first; column < row->first + MAX_COLUMNS && column->key; column++)
		fact_member(survey, &entry->facts, column->key, column->kind, layout, entry->address,
		            column->member ? column->member : column->key);
	if (row->describe)
		row->describe(survey, entry);
	for (size_t i = 0; i < MAX_COLUMNS && row->links[i]; i++) {
		bool known = entry_read(survey, entry, row->links[i], &target) && target;

		fact_number(survey, &entry->facts, row->links[i], known ? FACT_HEX : FACT_UNKNOWN, known ? target : 0);
	}
}
