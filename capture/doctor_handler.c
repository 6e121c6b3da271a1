/* The limits of the program that core_pattern names. What it cuts off is the end of a core, where the stacks are. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/shell.h"
#include "base/text.h"
#include "capture/doctor.h"
#include "capture/store.h"

#define RAISE_SYSTEMD_LIMITS                                                                                           \
	"sudo mkdir -p /etc/systemd/coredump.conf.d && printf '[Coredump]\\nStorage=external\\nProcessSizeMax=1T\\n"   \
	"ExternalSizeMax=1T\\n' | sudo tee /etc/systemd/coredump.conf.d/zz-whole-cores.conf"
#define SYSTEMD_OLD_DEFAULT (UINT64_C(2) << 30)
#define SYSTEMD_JOURNAL_DEFAULT (UINT64_C(767) << 20)

/* By rising priority. */
static const char *const systemd_folders[] = {"/usr/lib/systemd", "/usr/local/lib/systemd", "/run/systemd",
                                              "/etc/systemd"};

struct systemd_settings {
	const char *storage;
	uint64_t process_size, external_size, journal_size;
};

static uint64_t parse_size(const char *text)
{
	static const char units[] = "KMGTPE";
	char *end;
	double size = strtod(text, &end); /* which also reads "infinity" */
	const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;

	if (unit)
		size *= (double)(UINT64_C(1) << 10 * (unit - units + 1));
	return size >= 0 && size < (double)INT64_MAX ? (uint64_t)size : UINT64_MAX;
}

/* With `comments`, reads the lines that are commented out. They show the defaults, which distributions change. */
static void read_settings(struct arena *arena, const char *path, bool comments, struct systemd_settings *settings)
{
	char *text = read_whole_file(arena, path, NULL);

	for (char *line; (line = strsep(&text, "\n"));) {
		char key[32], value[32];

		if (comments != (*line == '#') || sscanf(line + comments, " %31[A-Za-z] = %31s", key, value) != 2)
			continue;
		if (text_equal(key, "Storage"))
			settings->storage = arena_strdup(arena, value);
		else if (text_equal(key, "ProcessSizeMax"))
			settings->process_size = parse_size(value);
		else if (text_equal(key, "ExternalSizeMax"))
			settings->external_size = parse_size(value);
		else if (text_equal(key, "JournalSizeMax"))
			settings->journal_size = parse_size(value);
	}
}

static int compare_file_names(const void *a, const void *b)
{
	return strcmp(text_file_name(*(const char *const *)a), text_file_name(*(const char *const *)b));
}

/* A file hides one of the same name in a folder of lower priority. */
static void add_drop_in(struct arena *arena, struct strings *paths, const char *path)
{
	EACH (known, paths) {
		if (!compare_file_names(known, &path)) {
			*known = path;
			return;
		}
	}
	LIST_PUSH(arena, paths, path);
}

static struct systemd_settings systemd_settings(struct arena *arena)
{
	struct systemd_settings settings = {"external", SYSTEMD_OLD_DEFAULT, SYSTEMD_OLD_DEFAULT,
	                                    SYSTEMD_JOURNAL_DEFAULT};
	struct strings drop_ins = {0};
	const char *main_file = "";

	for (size_t i = 0; i < ARRAY_COUNT(systemd_folders); i++) {
		const char *path = arena_printf(arena, "%s/coredump.conf", systemd_folders[i]);
		struct strings found = paths_like(arena, arena_printf(arena, "%s.d/*.conf", path));

		read_settings(arena, path, true, &settings);
		if (read_whole_file(arena, path, NULL))
			main_file = path;
		EACH (drop_in, &found)
			add_drop_in(arena, &drop_ins, *drop_in);
	}
	read_settings(arena, main_file, false, &settings);
	if (drop_ins.count)
		qsort(drop_ins.items, drop_ins.count, sizeof(*drop_ins.items), compare_file_names);
	EACH (path, &drop_ins)
		read_settings(arena, *path, false, &settings);
	return settings;
}

/* `kept` is the size up to which a core is sure to be whole, and `hopeless` the size past which it is sure not to be.
 */
static void judge_limit(struct checkup *checkup, const char *handler, uint64_t kept, uint64_t hopeless, uint64_t size,
                        const char *fix)
{
	if (kept == UINT64_MAX) {
		checkup_add(checkup, "handler", CHECK_OK, NULL, "%s keeps cores of any size.", handler);
		return;
	}
	if (!checkup->has_mappings) {
		checkup_add(checkup, "handler", CHECK_WARNING, fix,
		            "%s keeps %s of a core. A larger one may lose its stacks.", handler,
		            size_text(checkup, kept));
	} else if (size > kept) {
		checkup_add(
			checkup, "handler", size > hopeless ? CHECK_PROBLEM : CHECK_WARNING, fix,
			"%s keeps %s of a core, and this one has about %s before compression, with its stacks last.",
			handler, size_text(checkup, kept), size_text(checkup, size));
	} else {
		checkup_add(checkup, "handler", CHECK_OK, NULL, "%s keeps %s of a core, and this one has about %s.",
		            handler, size_text(checkup, kept), size_text(checkup, size));
	}
	LIST_PUSH(checkup->arena, &checkup->cuts, (struct cut){.size = kept, .needed = size, .fix = fix});
}

static void check_systemd(struct checkup *checkup, uint64_t size)
{
	struct systemd_settings settings = systemd_settings(checkup->arena);
	uint64_t kept = text_equal(settings.storage, "journal") ? settings.journal_size : settings.external_size;

	if (text_equal(settings.storage, "none") || !kept)
		checkup_add(checkup, "handler", CHECK_PROBLEM, RAISE_SYSTEMD_LIMITS,
		            "systemd-coredump is set to keep no core.");
	else
		judge_limit(checkup, "systemd-coredump", kept, MAX(kept, settings.process_size), size,
		            RAISE_SYSTEMD_LIMITS);
}

static void check_collect(struct checkup *checkup, const char *pattern, uint64_t size)
{
	const char *option = strstr(pattern, " --quota");
	uint64_t quota = DEFAULT_QUOTA;
	const char *before = pattern;

	if (option) {
		const char *value = option + strlen(" --quota");

		value += strspn(value, "= ");
		quota = parse_size(value);
		before = arena_printf(checkup->arena, "%.*s%s", (int)(option - pattern), pattern,
		                      value + strcspn(value, " "));
	}

	const char *larger = arena_printf(checkup->arena, "kernel.core_pattern=%s --quota %lluG", before,
	                                  (unsigned long long)(MAX(size, quota) >> 30) * 4 + 4);

	judge_limit(checkup, "collect", quota / 2, UINT64_MAX, size,
	            arena_printf(checkup->arena, "sudo sysctl -w %s", shell_quoted(checkup->arena, larger)));
}

void check_handler_limits(struct checkup *checkup, const char *pattern, uint64_t size)
{
	if (strstr(pattern, "systemd-coredump"))
		check_systemd(checkup, size);
	else if (strstr(pattern, " collect "))
		check_collect(checkup, pattern, size);
	else
		checkup_add(checkup, "handler", CHECK_UNKNOWN, NULL,
		            "This handler's limits are not known. A core that it cuts off loses its stacks.");
}
