#include "audit/log_line.h"

#include <string.h>

#include "base/document.h"
#include "base/text.h"

static const struct oci_field change_fields[] = {
	OCI_FIELD(struct logged_change, control, "control", OCI_STRING, .flags = OCI_REQUIRED),
	OCI_FIELD(struct logged_change, field, "field", OCI_STRING, .flags = OCI_REQUIRED),
	OCI_FIELD(struct logged_change, what, "what", OCI_STRING, .flags = OCI_REQUIRED),
};
static const struct oci_type change_type = OCI_TYPE(struct logged_change, change_fields);

static const struct oci_field pod_fields[] = {
	OCI_FIELD(struct pod_name, namespace_name, "namespace", OCI_STRING),
	OCI_FIELD(struct pod_name, pod, "name", OCI_STRING),
	OCI_FIELD(struct pod_name, container, "container", OCI_STRING),
};
static const struct oci_type pod_type = OCI_TYPE(struct pod_name, pod_fields);

static const struct oci_field mount_fields[] = {
	OCI_FIELD(struct logged_mount, destination, "destination", OCI_STRING, .flags = OCI_REQUIRED),
	OCI_FIELD(struct logged_mount, source, "source", OCI_STRING),
	OCI_FIELD(struct logged_mount, noexec, "noexec", OCI_BOOL, .flags = OCI_OMIT_ZERO),
};
static const struct oci_type mount_type = OCI_TYPE(struct logged_mount, mount_fields);

static const struct oci_field settings_fields[] = {
	OCI_FIELD(struct logged_settings, profile, "profile", OCI_OBJECT, .type = &profile_type,
	          .flags = OCI_REQUIRED),
	OCI_FIELD(struct logged_settings, sandbox, "sandbox", OCI_BOOL, .flags = OCI_OMIT_ZERO),
	OCI_FIELD(struct logged_settings, readonly_root, "readonlyRoot", OCI_BOOL, .flags = OCI_OMIT_ZERO),
	OCI_FIELD(struct logged_settings, mounts, "mounts", OCI_OBJECTS, .type = &mount_type),
};
static const struct oci_type settings_type = OCI_TYPE(struct logged_settings, settings_fields);

#define FIELD(...) OCI_FIELD(struct log_line, __VA_ARGS__)

static const struct oci_field line_fields[] = {
	FIELD(type, "type", OCI_STRING, .flags = OCI_REQUIRED),
	FIELD(version, "version", OCI_U32, .flags = OCI_OMIT_ZERO),
	FIELD(time, "time", OCI_STRING),
	FIELD(id, "id", OCI_STRING),
	FIELD(pod, "pod", OCI_OBJECT, .type = &pod_type),
	FIELD(profile, "profile", OCI_STRING),
	FIELD(chosen_by, "chosenBy", OCI_STRING),
	FIELD(waived, "waived", OCI_STRINGS),
	FIELD(timeout_ms, "timeoutMs", OCI_U64, .flags = OCI_OMIT_ZERO),
	FIELD(audit, "audit", OCI_OPT_BOOL),
	FIELD(changes, "changes", OCI_OBJECTS, .type = &change_type),
	FIELD(changes_cut, "changesCut", OCI_U64, .flags = OCI_OMIT_ZERO),
	FIELD(settings, "settings", OCI_OBJECT, .type = &settings_type),
	FIELD(layer, "layer", OCI_STRING),
	FIELD(what, "what", OCI_STRING),
	FIELD(method, "method", OCI_STRING),
	FIELD(host, "host", OCI_STRING),
	FIELD(path, "path", OCI_STRING),
	FIELD(status, "status", OCI_U32, .flags = OCI_OMIT_ZERO),
	FIELD(count, "count", OCI_U64, .flags = OCI_OMIT_ZERO),
	FIELD(group, "group", OCI_U32, .flags = OCI_OMIT_ZERO),
	FIELD(killed, "killed", OCI_BOOL, .flags = OCI_OMIT_ZERO),
	FIELD(hint, "hint", OCI_STRING),
	FIELD(reason, "reason", OCI_STRING),
};
const struct oci_type log_line_type = OCI_TYPE(struct log_line, line_fields);

static void describe_request(struct oci_arena *arena, struct log_line *line)
{
	struct oci_strings words = text_split(arena, line->what, " ");
	uint64_t status;

	if (words.len != 3 || !text_to_u64(words.items[2], &status))
		return;
	line->method = words.items[0];
	line->path = strchrnul(words.items[1], '/');
	line->host = mem_strndup(arena, words.items[1], (size_t)(line->path - words.items[1]));
	line->status = (uint32_t)status;
}

struct log_line log_line_from_event(struct oci_arena *arena, const struct audit_event *event)
{
	bool denial = layer_denies(event->layer);
	struct log_line line = {
		.type = denial ? "denial" : layer_name(event->layer),
		.layer = denial ? layer_name(event->layer) : NULL,
		.what = text_printable(arena, event->what),
		.hint = denial ? text_printable(arena, event->hint) : NULL,
		.count = event->count,
		.group = event->group,
		.killed = event->killed,
	};

	if (event->layer == LAYER_REQUEST)
		describe_request(arena, &line);
	return line;
}

bool log_line_to_event(const struct log_line *line, struct audit_event *event)
{
	enum layer layer = layer_named(text_equal(line->type, "denial") ? line->layer : line->type);

	if (layer == LAYER_COUNT || !line->what)
		return false;
	event_make(event, layer, line->what, line->hint ? line->hint : "");
	event->count = line->count;
	event->group = line->group;
	event->killed = line->killed;
	return true;
}

const char *log_line_text(struct oci_arena *arena, const struct log_line *line)
{
	return mem_format(arena, "%s\n", document_text(arena, &log_line_type, line, NULL));
}
