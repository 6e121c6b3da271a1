#include "report/render/setup_part.h"

#include "report/render/living_part.h"

static const char *describe_device(struct arena *arena, const struct report_device *device)
{
	const char *firmware = device->firmware ? arena_printf(arena, "firmware %s", device->firmware) : NULL;

	if (device->provider && firmware)
		return arena_printf(arena, "%s (%s, %s)", device->name, device->provider, firmware);
	if (device->provider || firmware)
		return arena_printf(arena, "%s (%s)", device->name, firmware ? firmware : device->provider);
	return device->name;
}

struct strings setup_lines(struct arena *arena, const struct report *report, size_t most_settings)
{
	struct strings lines = {0};
	const char *devices = report->devices.count == 1 ? "Device:" : "Devices:";
	const char *settings = "Settings:";

	living_add_lines(arena, &report->living, &lines);
	EACH (device, &report->devices)
		devices = arena_printf(arena, "%s%s %s", devices, device == report->devices.items ? "" : ",",
		                       describe_device(arena, device));
	if (report->devices.count)
		LIST_PUSH(arena, &lines, devices);
	for (size_t i = 0; i < report->settings.count && i < most_settings; i++)
		settings = arena_printf(arena, "%s %s=%s", settings, report->settings.items[i].name,
		                        report->settings.items[i].value);
	if (report->settings.count > most_settings)
		settings = arena_printf(arena, "%s and %zu more in the JSON report", settings,
		                        report->settings.count - most_settings);
	if (report->settings.count)
		LIST_PUSH(arena, &lines, settings);
	return lines;
}

void setup_write_json(struct json_stream *stream, const struct report *report)
{
	identity_write_json(stream, report);
	stream_array(stream, "devices");
	EACH (device, &report->devices) {
		begin_row(stream, NULL);
		stream_string(stream, "name", device->name);
		stream_string(stream, "provider", device->provider);
		stream_string(stream, "firmware", device->firmware);
		stream_end(stream);
	}
	stream_end(stream);
	stream_array(stream, "settings");
	EACH (setting, &report->settings) {
		begin_row(stream, NULL);
		stream_string(stream, "name", setting->name);
		stream_string(stream, "value", setting->value);
		stream_end(stream);
	}
	stream_end(stream);
}
