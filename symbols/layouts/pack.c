/* The pack as a file: its header and its table of types. */
#include "symbols/layouts/pack.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json_files.h"
#include "base/text.h"

#define MAX_PACK_SIZE (16L * 1024 * 1024)
#define FORMAT_KEY "layout_pack"
#define MAKE_A_PACK "make a pack with `rdmacore-triage layouts extract`"

/* pack_write() puts the header on the first line and each type on its own, between these. */
#define TYPES_OPEN ",\"types\":{\n"
#define TYPES_CLOSE "}}\n"

bool pack_text_is_plain(const char *text)
{
	if (!text || !*text)
		return false;
	while (pack_character_is_plain(*text))
		text++;
	return !*text;
}

bool pack_malformed(const struct pack *pack, const char *problem, struct error *error)
{
	return error_set(error, "make it again with `rdmacore-triage layouts extract`",
	                 "layout pack %s is malformed: %s", pack->path, problem);
}

struct mapping {
	char *text; /* not terminated */
	size_t size;
};

static void release_mapping(void *handle)
{
	const struct mapping *mapping = handle;

	munmap(mapping->text, mapping->size);
}

/* O_NONBLOCK, because opening a FIFO would wait for a writer. */
static bool map_file(struct arena *arena, const char *path, struct mapping *mapping, struct error *error)
{
	int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
	struct stat status;

	if (file < 0)
		return error_set(error, "check the path and its permissions", "cannot read layout pack %s: %s", path,
		                 strerror(errno));
	if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size ||
	    status.st_size > MAX_PACK_SIZE) {
		close(file);
		return error_set(error, MAKE_A_PACK,
		                 "%s is not a layout pack: it is empty, over 16 MiB or not a regular file", path);
	}
	mapping->size = (size_t)status.st_size;
	mapping->text = mmap(NULL, mapping->size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0);

	int cause = errno;

	close(file);
	if (mapping->text == MAP_FAILED)
		return error_set(error, "copy it to a local disk", "cannot read layout pack %s: %s", path,
		                 strerror(cause));
	arena_defer(arena, release_mapping, mapping);
	return true;
}

static bool read_label(json_t *root, const char *key, const char **label)
{
	json_t *value = json_object_get(root, key);

	*label = json_string_value(value);
	return !value || json_is_null(value) || pack_text_is_plain(*label);
}

/* The pack's strings point into `root`. */
static bool read_header(struct arena *arena, json_t *root, struct pack *pack, struct error *error)
{
	json_int_t format = json_integer_value(json_object_get(root, FORMAT_KEY));
	json_t *projects = json_object_get(root, "projects");

	if (format < 1)
		return error_set(error, MAKE_A_PACK, "%s is not a layout pack: it has no \"" FORMAT_KEY "\" version",
		                 pack->path);
	if (format > PACK_FORMAT)
		return error_set(error, "upgrade rdmacore-triage, or extract the pack again with this version",
		                 "layout pack %s has format %lld, and this version reads formats up to %d", pack->path,
		                 format, PACK_FORMAT);
	if (!read_label(root, "cpu", &pack->cpu) || !pack->cpu)
		return pack_malformed(pack, "it names no \"cpu\"", error);
	if (!read_label(root, "release", &pack->release) || !read_label(root, "commit", &pack->commit))
		return pack_malformed(pack, "\"release\" and \"commit\" must be plain text or null", error);
	for (size_t i = 0; i < json_array_size(projects); i++)
		if (pack_text_is_plain(json_string_value(json_array_get(projects, i))))
			LIST_PUSH(arena, &pack->projects, json_string_value(json_array_get(projects, i)));
	if (!json_is_array(projects) || pack->projects.count != json_array_size(projects))
		return pack_malformed(pack, "\"projects\" must be a list of names", error);
	return true;
}

static bool ends_with(const char *start, const char *end, const char *suffix)
{
	return (size_t)(end - start) >= strlen(suffix) && memcmp(end - strlen(suffix), suffix, strlen(suffix)) == 0;
}

/* Parsing every shipped pack would take longer than the rest of a verdict. False if the lines are not as written. */
static bool split_lines(struct arena *arena, const char *text, size_t size, struct pack *pack)
{
	struct error ignored;

	if (!ends_with(text, text + size, "\n" TYPES_CLOSE))
		return false;

	const char *last_line = text + size - strlen(TYPES_CLOSE);
	const char *line = (const char *)rawmemchr(text, '\n') + 1;

	if (!ends_with(text, line, TYPES_OPEN))
		return false;

	json_t *root = json_loads(arena_printf(arena, "%.*s" TYPES_CLOSE, (int)(line - text), text), 0, NULL);

	json_release_with(arena, root);
	if (!read_header(arena, root, pack, &ignored))
		return false;
	while (line < last_line) {
		const char *end = rawmemchr(line, '\n');
		const char *name_end = memchr(line + 1, '"', (size_t)(last_line - line - 1));

		if (*line != '"' || !name_end || name_end > end || memcmp(name_end, "\":{", 3) != 0)
			return false;

		struct pack_type *type = LIST_ADD(arena, &pack->types);

		type->name = arena_strndup(arena, line + 1, (size_t)(name_end - line - 1));
		type->text = name_end + 2;
		type->length = (size_t)(end - type->text) - (end[-1] == ',');
		line = end + 1;
	}
	return true;
}

static bool parse_whole(struct arena *arena, const char *text, size_t size, struct pack *pack, struct error *error)
{
	json_error_t syntax;
	json_t *root = json_read_text(text, size, JSON_REJECT_DUPLICATES, &syntax);
	json_t *types = json_object_get(root, "types");

	json_release_with(arena, root);
	if (!root)
		return error_set(error, MAKE_A_PACK, "%s is not a layout pack: bad JSON on line %d: %s", pack->path,
		                 syntax.line, syntax.text);
	if (!read_header(arena, root, pack, error))
		return false;
	if (!json_is_object(types))
		return pack_malformed(pack, "it has no \"types\"", error);
	for (void *entry = json_object_iter(types); entry; entry = json_object_iter_next(types, entry)) {
		SCOPED_ARENA struct arena *scratch = arena_create();
		struct pack_type *type = LIST_ADD(arena, &pack->types);

		*type = pack_type_from_json(arena, json_object_iter_key(entry), json_object_iter_value(entry));
		if (!pack_type_decode(scratch, pack, type, "", error))
			return false;
	}
	return true;
}

bool pack_open(struct arena *arena, const char *path, bool shipped, struct pack *out, struct error *error)
{
	const struct pack empty = {.path = path, .shipped = shipped};
	struct pack pack = empty;
	struct mapping *file = ARENA_NEW(arena, struct mapping);

	if (!map_file(arena, path, file, error))
		return false;
	if (!shipped || !split_lines(arena, file->text, file->size, &pack)) {
		pack = empty;
		if (!parse_whole(arena, file->text, file->size, &pack, error))
			return false;
	}
	*out = pack;
	return true;
}

static void write_string(const char *string, FILE *out)
{
	json_t *json = string ? json_string(string) : json_null();

	json_dumpf(json, out, JSON_ENCODE_ANY);
	json_decref(json);
}

void pack_write(const struct pack *pack, FILE *out)
{
	fprintf(out, "{\"" FORMAT_KEY "\":%d,\"projects\":[", PACK_FORMAT);
	EACH (project, &pack->projects) {
		fputs(project == pack->projects.items ? "" : ",", out);
		write_string(*project, out);
	}
	fputs("],\"release\":", out);
	write_string(pack->release, out);
	fputs(",\"commit\":", out);
	write_string(pack->commit, out);
	fputs(",\"cpu\":", out);
	write_string(pack->cpu, out);
	fputs(TYPES_OPEN, out);
	EACH (type, &pack->types) {
		write_string(type->name, out);
		fprintf(out, ":%.*s%s\n", (int)type->length, type->text,
		        type + 1 < pack->types.items + pack->types.count ? "," : "");
	}
	fputs(TYPES_CLOSE, out);
}

bool pack_serves(const struct pack *pack, const char *project)
{
	EACH (served, &pack->projects)
		if (text_equal(*served, project))
			return true;
	return !pack->projects.count;
}

const struct pack_type *pack_type_named(const struct pack *pack, const char *name)
{
	EACH (type, &pack->types)
		if (text_equal(type->name, name))
			return type;
	return NULL;
}

const char *pack_label(struct arena *arena, const struct pack *pack)
{
	if (!pack->release)
		return text_file_name(pack->path);
	if (pack->projects.count != 1)
		return pack->release;
	return arena_printf(arena, "%s %s", pack->projects.items[0], pack->release);
}
