#include "http/gateway_reply.h"

#include <string.h>

#include "base/document.h"

#define INVALID_REQUEST (-32600)
#define INTERNAL_ERROR (-32603)

struct rpc_error {
	int32_t code;
	const char *message;
};

/* It has no id, since the gateway reads no JSON. */
struct rpc_response {
	const char *version;
	struct rpc_error error;
};

static const struct oci_field error_fields[] = {
	OCI_FIELD(struct rpc_error, code, "code", OCI_I32),
	OCI_FIELD(struct rpc_error, message, "message", OCI_STRING),
};
static const struct oci_type error_type = OCI_TYPE(struct rpc_error, error_fields);

static const struct oci_field response_fields[] = {
	OCI_FIELD(struct rpc_response, version, "jsonrpc", OCI_STRING),
	OCI_FIELD(struct rpc_response, error, "error", OCI_STRUCT, .type = &error_type),
};
static const struct oci_type response_type = OCI_TYPE(struct rpc_response, response_fields);

static const char *error_text(struct oci_arena *arena, const struct gateway_reply *reply)
{
	const int usual = reply->status < MHD_HTTP_INTERNAL_SERVER_ERROR ? INVALID_REQUEST : INTERNAL_ERROR;
	const struct rpc_response response = { "2.0", { reply->code ? reply->code : usual, reply->text } };

	return document_text(arena, &response_type, &response, NULL);
}

enum MHD_Result gateway_reply_send(struct MHD_Connection *connection, const struct gateway_reply *reply)
{
	autoarena struct oci_arena scratch = { 0 };
	const bool is_error = reply->status != MHD_HTTP_OK;
	const char *body = is_error ? error_text(&scratch, reply) : reply->text;
	struct MHD_Response *response =
		MHD_create_response_from_buffer(strlen(body), (void *)body, MHD_RESPMEM_MUST_COPY);

	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, is_error ? JSON_TYPE : "text/plain");
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
	if (reply->header)
		MHD_add_response_header(response, reply->header, reply->value);

	enum MHD_Result result = MHD_queue_response(connection, reply->status, response);
	MHD_destroy_response(response);
	return result;
}
