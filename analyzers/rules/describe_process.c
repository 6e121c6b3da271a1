/* The command line, and the RDMA software that the process ran on. */
#include <elf.h>
#include <stdio.h>
#include <string.h>

#include "analyzers/objects/contexts.h"
#include "analyzers/rules/describe.h"
#include "base/text.h"
#include "dump/memory.h"

#define MAX_ARGUMENT_COUNT 4096
#define MAX_COMMAND 4096
#define MAX_START_WORDS 16384
#define PRPSINFO_COMMAND_LIMIT 78

/* Debian's libibverbs.so.1.14.44.0 is of rdma-core 44.0: the package's version ends the library's. */
const char *rdma_core_version(struct triage *triage)
{
	const struct module *module = module_named(triage->modules, "libibverbs");
	const char *version = module ? strstr(text_file_name(module->path), ".so.1.") : NULL;

	version = version ? strchr(version + strlen(".so.1."), '.') : NULL;
	return version && strchr(version + 1, '.') && strspn(version, "0123456789.") == strlen(version) ? version + 1
	                                                                                                : NULL;
}

/* The initial stack holds argc, then argv, the environment and the auxiliary vector, below the bytes of AT_RANDOM. */
static bool find_arguments(const struct dump *dump, uint64_t *argv, uint64_t *argc)
{
	uint64_t top;
	uint64_t word;
	uint64_t run = 0;

	if (!dump_auxv(dump, AT_RANDOM, &top))
		return false;
	for (uint64_t at = top / 8 * 8; at + MAX_START_WORDS * sizeof(word) > top && memory_word(dump, at, &word);
	     at -= sizeof(word)) {
		uint64_t end;

		if (run && word == run && memory_word(dump, at + (run + 1) * sizeof(word), &end) && end == 0 &&
		    at < top - dump->auxv.count * 2 * sizeof(word)) {
			*argv = at + sizeof(word);
			*argc = run;
			return run <= MAX_ARGUMENT_COUNT;
		}
		run = word > top ? run + 1 : 0;
	}
	return false;
}

/* The core's own note stops at 80 bytes. */
static const char *whole_command(struct triage *triage)
{
	const struct dump *dump = triage->dump;
	char command[MAX_COMMAND] = "";
	size_t length = 0;
	uint64_t argv;
	uint64_t argc;
	uint64_t address;

	if (!dump->command || strlen(dump->command) < PRPSINFO_COMMAND_LIMIT || !find_arguments(dump, &argv, &argc))
		return dump->command;
	for (uint64_t i = 0;
	     i < argc && length < sizeof(command) && memory_word(dump, argv + i * sizeof(address), &address); i++) {
		const char *argument = memory_string(dump, address, MAX_COMMAND);

		if (!argument)
			break;
		length += (size_t)snprintf(command + length, sizeof(command) - length, "%s%s", i ? " " : "", argument);
	}
	/* Programs reorder and rewrite their arguments. */
	return text_starts_with(command, dump->command) ? arena_strdup(triage->arena, command) : dump->command;
}

static void add_software(struct triage *triage, const char *name)
{
	EACH (known, &triage->report.environment)
		if (text_equal(*known, name))
			return;
	if (name)
		LIST_PUSH(triage->arena, &triage->report.environment, name);
}

void describe_process(struct triage *triage)
{
	const char *version = rdma_core_version(triage);
	const struct addresses *contexts = contexts_known(triage->objects);

	triage->report.command = whole_command(triage);
	if (version)
		add_software(triage, SAY(triage, "rdma-core %s", version));
	else if (verbs_are_present(triage->objects))
		add_software(triage, verbs_are_linked_in(triage->objects) ? "rdma-core linked in" : "rdma-core");
	for (size_t i = 0; i < contexts->count; i++)
		add_software(triage, context_provider(triage->objects, contexts->items[i]));
}
