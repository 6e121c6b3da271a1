#include "report/render/html_tables.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "report/render/html.h"
#include "report/render/objects.h"
#include "report/render/sections.h"

#define MOST_QUEUES 500

static const char *const queue_keys[] = {"ring", "slots", "producer", "consumer", "outstanding", "unpolled"};

/* The very lines of `objects`, so that the two cannot differ. */
static void write_tree(const struct document *document)
{
	char *text = NULL;
	size_t size;
	FILE *lines = open_memstream(&text, &size);

	if (!lines)
		return;
	render_object_tree(lines, document->report->objects);
	fclose(lines);
	fputs("<pre class=\"scroll\" id=\"objects\">", document->out);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		if (!*line)
			continue;
		html_text(document, line);
		fputc('\n', document->out);
	}
	fputs("</pre>\n", document->out);
	free(text);
}

static const char *cell_of(struct arena *arena, const struct field *field)
{
	if (!field)
		return "";
	if (field->kind == FIELD_TEXT)
		return field->text;
	if (field->kind == FIELD_NUMBER)
		return arena_printf(arena, "%" PRIu64, field->number);
	return "";
}

static const char *name_of(struct arena *arena, const struct report_object *object)
{
	const struct field *number = field_named(&object->fields, "qp_num");
	const char *name = arena_printf(arena, "%s %s", object->type->name, address_text(arena, object->address));

	if (number && number->kind == FIELD_NUMBER)
		return arena_printf(arena, "%s (qp_num %" PRIu64 ")", name, number->number);
	return name;
}

static void add_queues(const struct document *document, const struct report_object *object, struct strings *cells)
{
	struct arena *arena = document->arena;

	for (const struct field *queue = object->fields.first; queue; queue = queue->next) {
		if (queue->kind != FIELD_GROUP || !field_named(&queue->members, "ring"))
			continue;
		LIST_PUSH(arena, cells, name_of(arena, object));
		LIST_PUSH(arena, cells, arena_strndup(arena, queue->key, strcspn(queue->key, "_")));
		for (size_t i = 0; i < ARRAY_COUNT(queue_keys); i++)
			LIST_PUSH(arena, cells, cell_of(arena, field_named(&queue->members, queue_keys[i])));
	}
}

static void write_queues(const struct document *document)
{
	const struct elements *elements = document->markup->elements;
	struct strings cells = {0};
	bool is_cut = false;

	ADD_CELLS(document, &cells, "Object", "Queue", "Ring", "Slots", "Producer", "Consumer", "Outstanding",
	          "Unpolled");

	size_t columns = cells.count;

	EACH (object, &document->report->objects->all) {
		is_cut = cells.count / columns > MOST_QUEUES;
		if (is_cut)
			break;
		add_queues(document, *object, &cells);
	}
	if (cells.count == columns)
		return;
	elements->heading(document, 2, "Queues");
	fputs("<div class=\"data\" id=\"queues\">", document->out);
	elements->table(document, &cells, columns);
	fputs("</div>\n", document->out);
	if (is_cut)
		elements->paragraph(document, "The command `objects` lists the rest.");
}

void html_write_objects(const struct document *document)
{
	const struct report_tree *tree = document->report->objects;
	const struct elements *elements = document->markup->elements;

	/* Text shows no memory. */
	if (!document->report->process.cpu)
		return;
	if (!tree) {
		elements->heading(document, 2, "Objects");
		elements->paragraph(document, "The verdict's search did not reach all of this process. The command "
		                              "`objects` reads all of its memory.");
	} else if (tree->is_detailed && tree->all.count) {
		elements->heading(document, 2, "Objects");
		write_tree(document);
		write_queues(document);
	}
}

static void add_modules(const struct document *document, bool is_matched, struct strings *cells)
{
	EACH (module, &document->report->modules) {
		if ((module->status == MODULE_OK) != is_matched)
			continue;
		LIST_PUSH(document->arena, cells, module->path);
		LIST_PUSH(document->arena, cells, module->build_id);
		LIST_PUSH(document->arena, cells, module_status_name(module->status));
	}
}

void html_write_modules(const struct document *document)
{
	const struct elements *elements = document->markup->elements;
	struct strings cells = {0};

	if (!document->report->modules.count)
		return;
	ADD_CELLS(document, &cells, "Path", "Build id", "Binary");

	size_t columns = cells.count;

	add_modules(document, false, &cells);
	add_modules(document, true, &cells);
	elements->heading(document, 2, "Modules");
	fputs("<div class=\"data\" id=\"modules\">", document->out);
	elements->table(document, &cells, columns);
	fputs("</div>\n", document->out);
}
