/* Writes the JSON-RPC responses, in the form of the revision that the request was in. */
#pragma once

#include "mcp/peer.h"
#include "ocispec/json.h"

#define HTTP_OK 200
#define HTTP_ACCEPTED 202
#define HTTP_BAD_REQUEST 400
#define HTTP_NOT_FOUND 404
#define HTTP_TOO_LARGE 413

struct recipient {
	struct peer *peer; /* NULL once nobody is to be answered */
	const char *id;    /* JSON, or NULL if the request's could not be read */
	bool stateless;    /* the revision is 2026-07-28 */
};

/* Opens the result, for the caller to add its members. */
void response_begin(struct oci_json *json, const struct recipient *to);
void response_send(struct oci_json *json, const struct recipient *to);

void response_add_server_info(struct oci_json *json, const char *key);

struct rpc_error {
	unsigned http_status;
	enum rpc_code code;
	const char *message;
	const char *data; /* JSON, or NULL */
};

void response_send_error(const struct recipient *to, struct rpc_error error);
