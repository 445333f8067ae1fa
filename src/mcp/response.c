#include "mcp/response.h"

static void begin_envelope(struct oci_json *json, const struct recipient *to, const char *key)
{
	oci_json_open_object(json, NULL);
	oci_json_string(json, "jsonrpc", "2.0");
	oci_json_raw(json, "id", to->id ? to->id : "null");
	oci_json_open_object(json, key);
}

static void send_envelope(struct oci_json *json, const struct recipient *to, unsigned http_status)
{
	oci_json_close_object(json);
	oci_json_close_object(json);
	if (!to->peer)
		return;
	peer_answer(to->peer, &(struct post_answer){ .status = http_status });
	peer_send(to->peer, mem_checked(oci_json_finish(json)));
	peer_end_exchange(to->peer);
}

void response_add_server_info(struct oci_json *json, const char *key)
{
	oci_json_open_object(json, key);
	oci_json_string(json, "name", "runa");
	oci_json_string(json, "version", RUNA_VERSION);
	oci_json_close_object(json);
}

void response_begin(struct oci_json *json, const struct recipient *to)
{
	begin_envelope(json, to, "result");
	if (!to->stateless)
		return;
	oci_json_string(json, "resultType", "complete");
	oci_json_open_object(json, "_meta");
	response_add_server_info(json, "io.modelcontextprotocol/serverInfo");
	oci_json_close_object(json);
}

void response_send(struct oci_json *json, const struct recipient *to)
{
	send_envelope(json, to, HTTP_OK);
}

void response_send_error(const struct recipient *to, struct rpc_error error)
{
	autoarena struct oci_arena scratch = { 0 };
	struct oci_json json = { .arena = &scratch };

	begin_envelope(&json, to, "error");
	oci_json_i64(&json, "code", error.code);
	oci_json_string(&json, "message", error.message);
	if (error.data)
		oci_json_raw(&json, "data", error.data);
	send_envelope(&json, to, error.http_status);
}
