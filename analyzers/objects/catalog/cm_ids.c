/* librdmacm looks its ids up by their handles, in tables that a variable of its own points to. */
#include <arpa/inet.h>
#include <inttypes.h>

#include "analyzers/objects/catalog/internal.h"
#include "analyzers/objects/contexts.h"
#include "analyzers/objects/inspection.h"
#include "dump/memory.h"

#define TABLE_ENTRIES 1024
#define MAX_VARIABLE_BYTES ((uint64_t)1 << 20)
#define MAX_TABLES 256

/* The program's own array of ids would do as well. */
static bool read_table(struct survey *survey, uint64_t address)
{
	const struct object_type *type = object_type_named("rdma_cm_id");
	uint64_t ids[TABLE_ENTRIES];
	struct block block;

	if (!is_data_pointer(survey->dump, address) || module_at(survey->objects->modules, address) ||
	    !heap_block_starting_at(survey->objects->heap, address, &block) || block.state == BLOCK_FREE ||
	    block.size - sizeof(ids) > 4 * WORD || !memory_ok(memory_read(survey->dump, address, ids, sizeof(ids))))
		return false;
	for (size_t i = 0; i < TABLE_ENTRIES; i++) {
		if (!ids[i] || !is_data_pointer(survey->dump, ids[i]))
			continue;

		struct inspection id = inspect(survey->objects, type, ids[i]);

		if (id.passed >= 2 && !id.defects.count)
			entry_refer(survey, type->name, ids[i], NULL);
	}
	return true;
}

void find_cm_ids(struct survey *survey)
{
	struct modules *modules = survey->objects->modules;
	struct module *module = module_named(modules, "librdmacm");
	uint64_t budget = MAX_VARIABLE_BYTES;
	size_t tables = 0;
	uint64_t value;

	if (!module && verbs_are_linked_in(survey->objects) && module_mentions(modules->executable, "rdma_cm"))
		module = modules->executable;
	EACH (segment, &survey->dump->segments) {
		if (!module || !segment->writable || segment->end <= module->start)
			continue;
		for (uint64_t at = segment->start;
		     at < segment->end && at < module->end && budget && tables < MAX_TABLES; at += WORD, budget -= WORD)
			tables += memory_word(survey->dump, at, &value) && value && read_table(survey, value);
	}
}

/* "192.0.2.1:7174"; NULL when there is none yet. */
static const char *endpoint_at(struct survey *survey, const struct entry *id, const char *member)
{
	struct layouts *layouts = survey->objects->layouts;
	struct member storage, host;
	uint64_t family, port;

	if (!layout_member(layout_public(layouts, id->type), member, &storage) ||
	    !layout_read(survey->dump, layout_public(layouts, "sockaddr"), id->address + storage.offset, "sa_family",
	                 &family) ||
	    (family != AF_INET && family != AF_INET6))
		return NULL;

	bool is_v4 = family == AF_INET;
	const struct layout *layout = layout_public(layouts, is_v4 ? "sockaddr_in" : "sockaddr_in6");
	uint64_t address = id->address + storage.offset;
	const char *text = layout_member(layout, is_v4 ? "sin_addr" : "sin6_addr", &host)
	                           ? network_address(survey, (int)family, address + host.offset)
	                           : NULL;

	if (!text || !layout_read(survey->dump, layout, address, is_v4 ? "sin_port" : "sin6_port", &port))
		return NULL;
	return arena_printf(survey->arena, is_v4 ? "%s:%u" : "[%s]:%u", text, (unsigned int)ntohs((uint16_t)port));
}

void describe_cm_id(struct survey *survey, struct entry *id)
{
	fact_enumerator(survey, id, "port_space", "ps", "rdma_port_space", "RDMA_PS_");
	fact_text(survey, &id->facts, "source", endpoint_at(survey, id, "route.addr.src_addr"));
	fact_text(survey, &id->facts, "destination", endpoint_at(survey, id, "route.addr.dst_addr"));
}
