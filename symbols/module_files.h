/* What symbols/ keeps about each module, and the steps of loading one. Private to symbols/. */
#ifndef SYMBOLS_MODULE_FILES_H
#define SYMBOLS_MODULE_FILES_H

#include "base/map.h"
#include "symbols/elf_file.h"
#include "symbols/modules.h"

/* The entries of the dynamic section that we use. Addresses are the process's own, and 0 when absent. */
struct dynamic {
	uint64_t strings, strings_size;
	uint64_t symbols, hash, gnu_hash;
	uint64_t versions, versions_defined, versions_needed;
	uint64_t relocations, relocations_size, relative_count;
	uint64_t plt_relocations, plt_relocations_size;
	uint64_t soname; /* an offset into `strings` */
	bool relocates_text;
};

struct module_files {
	const struct dump *dump;
	struct program_headers headers; /* the binary's, or else the core's copy */
	bool headers_in_core;
	bool has_holes; /* whole pages between its segments */
	uint64_t reach; /* the highest end of this module and of those before it in the list */
	struct elf_file *binary;
	const char *loaded_as;    /* the loader's name for it, which is often a link; or NULL */
	const char *rejected;     /* the first file that was found and did not match */
	const char *unreadable;   /* the first place that this user has no permission to read */
	bool was_sought;          /* in all that --binaries names */
	struct bytes *core_loads; /* by program header: what the core holds of a module with no binary */
	struct dynamic dynamic;

	/* Each of these is made on first use by the file that defines its type. */
	struct debug_files *debug;
	struct symbol_table *symbols;
	struct imports *imports;
	struct frame_table *frame_table;
	struct module_cfi *cfi;
	struct units *units;
};

/* An ELF file from the core's archive, or one that --binaries has. */
struct enclosed_elf {
	struct elf_file *file;
	const char *build_id; /* or NULL */
};

struct modules_cache {
	LIST(struct enclosed_elf) enclosed;
	struct debuginfod_client *servers; /* NULL unless they are to be asked */
	struct map frame_rules;            /* by pc */
	struct map call_sites;             /* by return address */
	struct map exits;                  /* by function */
	struct map sources;                /* by pc */
};

/* discover.c: fills the list with the modules that the core shows, each with its binary if one matches. */
void modules_discover(struct modules *modules, struct elf_file *given_executable);

/* image.c: the module as the loader laid it out. */
bool program_headers_from_core(const struct dump *dump, uint64_t address, struct program_headers *out);
/* The bias that puts the start of the file at `start`. False if the headers do not describe a loadable file. */
bool program_headers_bias(const struct program_headers *headers, uint64_t start, uint64_t *bias);
/* Adopts the headers, and sets the module's end from them and its bias. */
void module_set_headers(struct module *module, const struct program_headers *headers);
/* Whether the address lies in the module, and not in a hole between its segments that it has left to others. */
bool module_covers(const struct module *module, uint64_t address);
/* Empty if the core holds no such note of the module. */
struct bytes module_note_in_core(const struct module *module, const char *owner, uint32_t type);
void module_read_dynamic(struct module *module);
/* From `address` to the end of its segment: out of the binary, or else as much as the core holds. */
struct bytes module_bytes(struct module *module, uint64_t address);

/* binaries.c: sets the module's status and, if a file matches, its binary. `given` is the user's, or NULL. */
void module_find_binary(struct modules *modules, struct module *module, struct elf_file *given);

/* search/paths.c: adds the files that --binaries has for the modules to the enclosed ones. Each is sought once. */
void modules_search_paths(struct modules *modules);

/* missing.c: records a gap for each binary that cannot be used. */
void modules_report_missing(const struct modules *modules);

/* debuginfod.c */
enum served_kind {
	SERVED_BINARY,
	SERVED_DEBUG_FILE,
};
bool servers_open(struct modules *modules, struct error *error);
/* A file that has this build id. NULL if there is none, or if servers_open() was not called. */
struct elf_file *servers_fetch(struct modules *modules, const char *build_id, enum served_kind kind);

/* debug_files.c */
/* The separate debug file, checked against the module. Finding it does not read its DWARF. NULL when there is none. */
struct elf_file *module_debug_file(struct modules *modules, struct module *module);
void module_set_debug_file(struct module *module, struct elf_file *file);
/* dwz moves what several files share into one more: that of `file`, or NULL. Finding it does not read its DWARF. */
struct elf_file *module_shared_debug_file(struct modules *modules, struct elf_file *file);
/* The ELF file inside .gnu_debugdata, or NULL. */
struct elf_file *module_mini_debug_file(struct module *module);
/* DIRECTORY/.build-id/xx/yyyy followed by `suffix`. */
const char *build_id_path(struct arena *arena, const char *directory, const char *build_id, const char *suffix);
/* `name` in the folder that holds `path`. */
const char *path_beside(struct arena *arena, const char *path, const char *name);

#endif
