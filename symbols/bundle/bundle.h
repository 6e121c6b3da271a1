/*
 * Packs a core with all that another machine needs to analyse it; input_open() reads the result, and docs/inputs.md has
 * the format. To pack what a container's process had loaded:
 *
 *   dump = dump_open(arena, "-", error);
 *   modules = modules_load(dump, &(struct module_search){.sysroot = "/proc/PID/root"}, error);
 *   host = host_facts_gather(arena, "", "/proc/PID/root");
 *   bundle_save(modules, &host, path, error);
 */
#ifndef SYMBOLS_BUNDLE_BUNDLE_H
#define SYMBOLS_BUNDLE_BUNDLE_H

#include "symbols/modules.h"

/*
 * The kernel and RDMA devices from /proc and /sys under `machine_root`, the system and its packages from the files
 * under `system_root`. "" is this machine. No host name, GUID or address is among them.
 */
struct host_facts host_facts_gather(struct arena *arena, const char *machine_root, const char *system_root);

/*
 * The files are copied from the very mappings that were checked against the core, and reading DWARF changes those. So
 * pack first and analyse afterwards, or load the modules anew. `name` is for errors.
 */
bool bundle_write(struct modules *modules, const struct host_facts *host, int descriptor, const char *name,
                  struct error *error);
/* `path` gets the whole bundle, readable by its owner alone, or stays as it was. Only a regular file is replaced. */
bool bundle_save(struct modules *modules, const struct host_facts *host, const char *path, struct error *error);

#endif
