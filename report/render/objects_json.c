/* docs/schema/objects.schema.json and docs/exploring.md change with this file. */
#include "report/render/json_parts.h"
#include "report/render/objects.h"
#include "report/render/render.h"

void fields_write_json(struct json_stream *stream, const struct fields *fields)
{
	for (const struct field *field = fields->first; field; field = field->next) {
		switch (field->kind) {
		case FIELD_UNKNOWN:
			stream_null(stream, field->key);
			break;
		case FIELD_NUMBER:
			/* A null MR covers all addresses, which is more than a signed number holds. */
			stream_count(stream, field->key, field->number);
			break;
		case FIELD_HEX:
			stream_address(stream, field->key, true, field->number);
			break;
		case FIELD_TEXT:
			stream_string(stream, field->key, field->text);
			break;
		case FIELD_FLAG:
			stream_bool(stream, field->key, field->number);
			break;
		case FIELD_GROUP:
		case FIELD_LIST:
			(field->kind == FIELD_LIST ? stream_array : stream_object)(stream, field->key);
			fields_write_json(stream, &field->members);
			stream_end(stream);
			break;
		}
	}
}

static void write_object(struct json_stream *stream, struct arena *arena, const struct report_object *object)
{
	begin_row(stream, NULL);
	stream_string(stream, "type", object->type->name);
	stream_address(stream, "address", object->address, object->address);
	stream_string(stream, "state", entry_states[object->state]);
	stream_address(stream, "parent", object->parent, object->parent ? object->parent->address : 0);
	stream_string(stream, "confidence", confidence_words[object->grade]);
	stream_phrase(stream, "note", arena, object->note);
	stream_nonzero(stream, "freed_by", object->freed_by);
	stream_array(stream, "outlives");
	EACH (freed, &object->outlived)
		stream_address(stream, NULL, true, (*freed)->address);
	stream_end(stream);
	stream_array(stream, "threads");
	EACH (hold, &object->holds) {
		stream_object(stream, NULL);
		stream_number(stream, "tid", hold->tid);
		stream_string(stream, "call", hold->call ? hold->call->name : NULL);
		stream_end(stream);
	}
	stream_end(stream);
	fields_write_json(stream, &object->fields);
	stream_end(stream);
}

static void write_counts(struct json_stream *stream, const char *key, const struct report *report,
                         const struct object_filter *filter)
{
	struct tallies tallies = tally_objects(report->arena, &report->objects->all, filter);

	stream_object(stream, key);
	EACH (tally, &tallies) {
		begin_row(stream, tally->type->name);
		for (size_t state = 0; state < ENTRY_STATE_COUNT; state++)
			stream_number(stream, entry_states[state], (int64_t)tally->by_state[state]);
		stream_end(stream);
	}
	stream_end(stream);
}

void object_counts_write_json(struct json_stream *stream, const struct report *report)
{
	if (report->objects)
		write_counts(stream, "inventory", report, NULL);
	else
		stream_null(stream, "inventory");
}

void render_objects_json(FILE *out, const struct report *report, const struct object_filter *filter)
{
	struct json_stream stream = begin_document(out);

	write_counts(&stream, "counts", report, filter);
	stream_array(&stream, "objects");
	EACH (object, &report->objects->all)
		if (filter_passes(filter, *object))
			write_object(&stream, report->arena, *object);
	stream_end(&stream);
	stream_number(&stream, "unidentified", (int64_t)report->objects->unidentified);
	write_gaps(&stream, &report->gaps);
	stream_end(&stream);
}
