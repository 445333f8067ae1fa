#include "mcp/message.h"

#include <ctype.h>
#include <string.h>

#include "base/document.h"
#include "base/text.h"

#define RESERVED "io.modelcontextprotocol/"
#define ID_KEY "\"id\":"

/* All JSON, so that only text which is no JSON fails here. */
struct envelope {
	const char *jsonrpc, *id, *method, *params, *result, *error;
};

#define RAW(owner, member, key) OCI_FIELD(struct owner, member, key, OCI_STRING, .flags = OCI_RAW)

static const struct oci_field envelope_fields[] = {
	RAW(envelope, jsonrpc, "jsonrpc"), RAW(envelope, id, "id"),         RAW(envelope, method, "method"),
	RAW(envelope, params, "params"),   RAW(envelope, result, "result"), RAW(envelope, error, "error"),
};
static const struct oci_type envelope_type = OCI_TYPE(struct envelope, envelope_fields);

static const struct oci_field method_fields[] = {
	OCI_FIELD(struct message, method, "method", OCI_STRING, .flags = OCI_REQUIRED),
};
static const struct oci_type method_type = OCI_TYPE(struct message, method_fields);

static const struct oci_field meta_fields[] = {
	OCI_FIELD(struct message_meta, version, RESERVED "protocolVersion", OCI_STRING),
	RAW(message_meta, capabilities, RESERVED "clientCapabilities"),
	RAW(message_meta, progress_token, "progressToken"),
};
static const struct oci_type meta_type = OCI_TYPE(struct message_meta, meta_fields);

static const struct oci_field params_fields[] = {
	OCI_FIELD(struct message_params, name, "name", OCI_STRING),
	OCI_FIELD(struct message_params, version, "protocolVersion", OCI_STRING),
	RAW(message_params, arguments, "arguments"),
	RAW(message_params, request_id, "requestId"),
	OCI_FIELD(struct message_params, meta, "_meta", OCI_STRUCT, .type = &meta_type),
};
static const struct oci_type params_type = OCI_TYPE(struct message_params, params_fields);

static bool is_id(const char *json)
{
	int64_t number;

	return *json == '"' ? strlen(json) <= MAX_ID_LENGTH : text_to_i64(json, &number);
}

static bool is_absent(const char *json)
{
	return !json || text_equal(json, "null");
}

static void end_member(struct id_finder *finder)
{
	finder->found = finder->length < sizeof(finder->member) && finder->length > strlen(ID_KEY) &&
	                memcmp(finder->member, ID_KEY, strlen(ID_KEY)) == 0;
	if (!finder->found)
		finder->length = 0;
}

static void take_byte(struct id_finder *finder, char byte)
{
	bool outside = !finder->in_string;

	if (!finder->escaped && byte == '"')
		finder->in_string = outside;
	finder->escaped = !outside && !finder->escaped && byte == '\\';
	if (outside && finder->depth == 1 && (byte == ',' || byte == '}'))
		end_member(finder);
	else if (finder->depth && finder->length < sizeof(finder->member) &&
	         !(outside && isspace((unsigned char)byte)))
		finder->member[finder->length++] = byte;
	if (outside && (byte == '{' || byte == '['))
		finder->depth++;
	if (outside && (byte == '}' || byte == ']') && finder->depth)
		finder->depth--;
}

void id_finder_feed(struct id_finder *finder, const char *text, size_t length)
{
	for (size_t i = 0; i < length && !finder->found; i++)
		take_byte(finder, text[i]);
}

const char *id_finder_result(struct oci_arena *arena, const struct id_finder *finder)
{
	const char *text =
		mem_format(arena, "{%.*s}", finder->found ? (int)finder->length : 0, finder->member);
	struct error ignored;
	const struct envelope *envelope =
		document_parse(arena, &envelope_type, text, strlen(text), "", 0, &ignored);

	return envelope && envelope->id && is_id(envelope->id) ? envelope->id : NULL;
}

static int refuse_text(struct oci_arena *arena, const char *text, size_t length, struct message *message,
                       struct error *err)
{
	struct id_finder finder = { 0 };

	id_finder_feed(&finder, text, length);
	message->id = id_finder_result(arena, &finder);
	message->code = RPC_PARSE_ERROR;
	if (length == 0 || *text != '[')
		return -1;
	message->code = RPC_INVALID_REQUEST;
	return fail(err, "MCP has no batches; send each message by itself");
}

static int read_params(struct oci_arena *arena, const char *json, struct message_params *params,
                       struct error *err)
{
	const struct message_params *read =
		document_parse(arena, &params_type, json, strlen(json), "params", 0, err);

	if (!read)
		return -1;
	*params = *read;
	if (is_absent(params->arguments))
		params->arguments = NULL;
	if (is_absent(params->meta.progress_token))
		params->meta.progress_token = NULL;
	if (params->arguments && *params->arguments != '{')
		return fail(err, "params.arguments must be an object");
	if (params->meta.progress_token && !is_id(params->meta.progress_token))
		return fail(err, "progressToken must be an integer, or a string of up to %d bytes",
		            MAX_ID_LENGTH);
	return 0;
}

int message_read(struct oci_arena *arena, const char *text, size_t length, struct message *message,
                 struct error *err)
{
	const struct envelope *envelope =
		document_parse(arena, &envelope_type, text, length, "the message", 0, err);

	*message = (struct message){ .code = RPC_INVALID_REQUEST };
	if (!envelope)
		return refuse_text(arena, text, length, message, err);
	if (!envelope->method && (envelope->result || envelope->error))
		return 0;
	if (envelope->id && !is_id(envelope->id))
		return fail(err, "id must be an integer, or a string of up to %d bytes", MAX_ID_LENGTH);
	message->id = envelope->id;
	if (!text_equal(envelope->jsonrpc, "\"2.0\""))
		return fail(err, "jsonrpc must be \"2.0\"");

	const char *alone =
		mem_format(arena, "{\"method\":%s}", envelope->method ? envelope->method : "null");
	const struct message *named =
		document_parse(arena, &method_type, alone, strlen(alone), "the message", 0, err);
	if (!named)
		return -1;
	message->method = named->method;
	message->code = RPC_INVALID_PARAMS;
	return is_absent(envelope->params) ? 0 : read_params(arena, envelope->params, &message->params, err);
}
