/* Which FDE of .eh_frame covers a pc. libdw decodes the rules in it, but does not tell its bounds. Private to symbols/.
 */
#ifndef SYMBOLS_FRAME_TABLE_H
#define SYMBOLS_FRAME_TABLE_H

#include "symbols/module_files.h"

struct frame_entry {
	uint64_t start;
	uint64_t end;
	uint64_t address; /* of the FDE itself */
};

bool frame_entry_at(struct module *module, uint64_t pc, struct frame_entry *out);
/* The FDE that was written just before this one, wherever its code lies. It reads the whole table. */
bool frame_entry_before(struct module *module, const struct frame_entry *entry, struct frame_entry *out);

#endif
