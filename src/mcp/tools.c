#include "mcp/tools.h"

#include <string.h>

#include "base/document.h"
#include "base/list.h"
#include "base/text.h"

static const struct tool *const tools[] = {
	&tool_shell,      &tool_job_output,     &tool_job_input,      &tool_job_stop, &tool_read_file,
	&tool_write_file, &tool_edit_file,      &tool_diff,           &tool_snapshot, &tool_rollback,
	&tool_reset,      &tool_sandbox_create, &tool_sandbox_delete,
};

struct argument_list OCI_LIST(struct argument);

static bool is_offered(const struct tool *tool, const struct server_settings *settings)
{
	return (settings->cow || !(tool->traits & TOOL_NEEDS_COW)) &&
	       (settings->listens || !(tool->traits & TOOL_NEEDS_LISTEN));
}

static struct argument_list arguments_of(struct oci_arena *arena, const struct tool *tool,
                                         const struct server_settings *settings)
{
	static const struct argument sandbox =
		ARGUMENT(sandbox, "sandbox", OCI_STRING, OCI_REQUIRED, "From sandbox_create");
	struct argument_list list = { 0 };

	if (settings->listens && !(tool->traits & TOOL_HAS_NO_SANDBOX))
		LIST_APPEND(arena, list, sandbox);
	FOR_EACH_ROW (argument, tool->arguments)
		if (argument->field.key)
			LIST_APPEND(arena, list, *argument);
	return list;
}

static const char *json_type_of(const struct oci_field *field)
{
	switch (field->kind) {
	case OCI_STRING:
		return field->flags & OCI_NUMBER_AS_TEXT ? "number" : "string";
	case OCI_BOOL:
	case OCI_OPT_BOOL:
		return "boolean";
	case OCI_OBJECTS:
		return "array";
	default:
		return "integer";
	}
}

static void open_schema(struct oci_json *json, const char *key)
{
	oci_json_open_object(json, key);
	oci_json_string(json, "type", "object");
	oci_json_open_object(json, "properties");
}

static void open_property(struct oci_json *json, const struct oci_field *field)
{
	oci_json_open_object(json, field->key);
	oci_json_string(json, "type", json_type_of(field));
}

static void describe_input(struct oci_json *json, const struct argument_list *arguments)
{
	open_schema(json, "inputSchema");
	FOR_EACH (argument, *arguments) {
		open_property(json, &argument->field);
		oci_json_string(json, "description", argument->description);
		oci_json_close_object(json);
	}
	oci_json_close_object(json);
	oci_json_open_array(json, "required");
	FOR_EACH (argument, *arguments)
		if (argument->field.flags & OCI_REQUIRED)
			oci_json_string(json, NULL, argument->field.key);
	oci_json_close_array(json);
	oci_json_bool(json, "additionalProperties", false);
	oci_json_close_object(json);
}

/* keys is NULL for all of them. */
static void describe_output(struct oci_json *json, const char *key, const struct oci_type *type,
                            const struct oci_strings *keys)
{
	open_schema(json, key);
	for (const struct oci_field *field = type->fields; field < type->fields + type->field_count;
	     field++) {
		if (keys && !oci_strings_contain(keys, field->key))
			continue;
		open_property(json, field);
		if (field->kind == OCI_OBJECTS)
			describe_output(json, "items", field->type, NULL);
		oci_json_close_object(json);
	}
	oci_json_close_object(json);
	oci_json_close_object(json);
}

static void describe_tool(struct oci_json *json, const struct tool *tool,
                          const struct server_settings *settings)
{
	struct argument_list arguments = arguments_of(json->arena, tool, settings);
	struct oci_strings results = text_split(json->arena, tool->results, " ");

	oci_json_open_object(json, NULL);
	oci_json_string(json, "name", tool->name);
	oci_json_string(json, "title", tool->title);
	oci_json_string(json, "description", tool->description);
	describe_input(json, &arguments);
	describe_output(json, "outputSchema", &result_type, &results);
	oci_json_open_object(json, "annotations");
	oci_json_bool(json, "readOnlyHint", tool->traits & TOOL_READS_ONLY);
	oci_json_bool(json, "destructiveHint", !(tool->traits & (TOOL_READS_ONLY | TOOL_ONLY_ADDS)));
	oci_json_bool(json, "idempotentHint", tool->traits & TOOL_IDEMPOTENT);
	oci_json_bool(json, "openWorldHint", tool->traits & TOOL_RUNS_COMMANDS);
	oci_json_close_object(json);
	oci_json_close_object(json);
}

void tools_describe(struct oci_json *json, const struct server_settings *settings)
{
	oci_json_open_array(json, "tools");
	FOR_EACH_ROW (tool, tools)
		if (is_offered(*tool, settings))
			describe_tool(json, *tool, settings);
	oci_json_close_array(json);
}

const struct tool *tools_find(const struct server_settings *settings, const char *name, struct error *err)
{
	FOR_EACH_ROW (tool, tools) {
		if (!text_equal((*tool)->name, name))
			continue;
		if (is_offered(*tool, settings))
			return *tool;
		error_set(err, "%s needs a server that was started with %s", name,
		          (*tool)->traits & TOOL_NEEDS_COW ? "--cow" : "--listen");
		return NULL;
	}
	error_set(err, "params.name is no tool of this server; see tools/list");
	return NULL;
}

static int read_arguments(const struct tool *tool, struct call *call, const char *json, struct error *err)
{
	struct argument_list list = arguments_of(&call->arena, tool, call->tenant->settings);
	struct OCI_LIST(struct oci_field) fields = { 0 };

	FOR_EACH (argument, list)
		LIST_APPEND(&call->arena, fields, argument->field);

	const struct oci_type type = { sizeof(struct arguments), fields.items, fields.len };
	const struct arguments *arguments =
		document_parse(&call->arena, &type, json, strlen(json), "arguments", OCI_REFUSE_UNKNOWN, err);
	if (!arguments)
		return -1;
	call->arguments = *arguments;
	return 0;
}

static int start(const struct tool *tool, struct call *call, const char *arguments, struct error *err)
{
	if (call_count(call->tenant) > MAX_CALLS)
		return fail(err, "%d calls can run at a time; wait until one has returned", MAX_CALLS);
	if (read_arguments(tool, call, arguments ? arguments : "{}", err) < 0 ||
	    (!(tool->traits & TOOL_HAS_NO_SANDBOX) && call_choose_sandbox(call, err) < 0))
		return -1;
	return tool->start(call, err);
}

void tools_call(const struct tool *tool, struct call *call, const char *arguments)
{
	struct error problem;

	if (start(tool, call, arguments, &problem) < 0)
		call_fail(call, problem.message);
}
