#include "symbols/dynamic_symbols.h"

#define VERSION_HIDDEN 0x8000
#define VERSION_INDEX 0x7fff
#define MAX_VERSIONS 4096

static void name_version(struct module *module, struct dynamic_symbols *table, unsigned int index, uint32_t name)
{
	const char *text = bytes_string(table->strings, name);

	if (text)
		map_put(module->files->dump->arena, &table->version_names, index & VERSION_INDEX, (void *)text);
}

static void read_defined_versions(struct module *module, struct dynamic_symbols *table)
{
	struct bytes bytes = module_bytes(module, module->files->dynamic.versions_defined);
	uint64_t offset = 0;
	Elf64_Verdef version;
	Elf64_Verdaux name;

	for (int i = 0; i < MAX_VERSIONS && bytes_read(bytes, offset, &version, sizeof(version)); i++) {
		if (bytes_read(bytes, offset + version.vd_aux, &name, sizeof(name)))
			name_version(module, table, version.vd_ndx, name.vda_name);
		if (!version.vd_next)
			break;
		offset += version.vd_next;
	}
}

static void read_needed_versions(struct module *module, struct dynamic_symbols *table)
{
	struct bytes bytes = module_bytes(module, module->files->dynamic.versions_needed);
	int budget = MAX_VERSIONS;
	Elf64_Verneed library;
	Elf64_Vernaux version;

	for (uint64_t offset = 0; budget-- > 0 && bytes_read(bytes, offset, &library, sizeof(library));
	     offset += library.vn_next) {
		uint64_t at = offset + library.vn_aux;

		for (int i = 0; i < library.vn_cnt && budget-- > 0 && bytes_read(bytes, at, &version, sizeof(version));
		     i++, at += version.vna_next)
			name_version(module, table, version.vna_other, version.vna_name);
		if (!library.vn_next)
			break;
	}
}

struct dynamic_symbols dynamic_symbols_open(struct module *module)
{
	const struct dynamic *dynamic = &module->files->dynamic;
	struct dynamic_symbols table = {
		.symbols = module_bytes(module, dynamic->symbols),
		.strings = module_bytes(module, dynamic->strings),
		.versions = module_bytes(module, dynamic->versions),
		.versioned = dynamic->versions != 0,
	};

	if (table.strings.size > dynamic->strings_size)
		table.strings.size = dynamic->strings_size;
	read_defined_versions(module, &table);
	read_needed_versions(module, &table);
	return table;
}

/* The GNU hash table has no count: the last symbol ends the chain of the last bucket in use. */
static uint64_t count_from_gnu_hash(struct bytes table)
{
	struct {
		uint32_t buckets, first_symbol, bloom_words, bloom_shift;
	} header;
	uint32_t word;
	uint64_t last = 0;

	if (!bytes_read(table, 0, &header, sizeof(header)))
		return 0;
	uint64_t offset = sizeof(header) + header.bloom_words * sizeof(uint64_t);
	for (uint32_t i = 0; i < header.buckets && bytes_read(table, offset, &word, sizeof(word)); i++) {
		offset += sizeof(word);
		if (word > last)
			last = word;
	}
	if (last < header.first_symbol)
		return 0;
	while (bytes_read(table, offset + (last - header.first_symbol) * sizeof(word), &word, sizeof(word)) &&
	       !(word & 1))
		last++;
	return last + 1;
}

uint64_t dynamic_symbols_count(struct module *module)
{
	const struct dynamic *dynamic = &module->files->dynamic;
	uint64_t held = module_bytes(module, dynamic->symbols).size / sizeof(Elf64_Sym);
	uint32_t chains;
	uint64_t count = bytes_read(module_bytes(module, dynamic->hash), sizeof(uint32_t), &chains, sizeof(chains))
	                         ? chains
	                         : count_from_gnu_hash(module_bytes(module, dynamic->gnu_hash));

	return count < held ? count : held;
}

bool dynamic_symbol_get(const struct dynamic_symbols *table, uint64_t index, struct dynamic_symbol *out)
{
	uint16_t version = VER_NDX_GLOBAL;

	if (!bytes_read(table->symbols, index * sizeof(Elf64_Sym), &out->entry, sizeof(Elf64_Sym)) ||
	    (table->versioned && !bytes_read(table->versions, index * sizeof(version), &version, sizeof(version))))
		return false;
	bool has_version = (version & VERSION_INDEX) > VER_NDX_GLOBAL;

	out->name = bytes_string(table->strings, out->entry.st_name);
	out->version = has_version ? map_get(&table->version_names, version & VERSION_INDEX) : NULL;
	out->hidden = version & VERSION_HIDDEN;
	return out->name && *out->name && (out->version || !has_version);
}
