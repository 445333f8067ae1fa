/* Reads one JSON-RPC message of a client's, as far as every method needs it. Pure. */
#pragma once

#include <stdbool.h>

#include "base/mem.h"

enum rpc_code {
	RPC_PARSE_ERROR = -32700,
	RPC_INVALID_REQUEST = -32600,
	RPC_UNKNOWN_METHOD = -32601,
	RPC_INVALID_PARAMS = -32602,
	RPC_HEADER_MISMATCH = -32020,
	RPC_UNSUPPORTED_VERSION = -32022,
};

#define MAX_ID_LENGTH 256

/* "JSON" is a value's text, as it was spelled. Each member is NULL if it is absent. */
struct message_meta {
	const char *version;
	const char *capabilities, *progress_token; /* JSON */
};

struct message_params {
	const char *name, *version;
	const char *arguments, *request_id; /* JSON */
	struct message_meta meta;
};

struct message {
	const char *id;     /* JSON: a string or an integer. NULL in a notification. */
	const char *method; /* NULL in a response, which this server never asks for */
	struct message_params params;
	enum rpc_code code; /* after a failure */
};

/* After a failure too, id is set if the text has one. */
int message_read(struct oci_arena *arena, const char *text, size_t length, struct message *message,
                 struct error *err);

/*
 * Finds the id in a message that the JSON reader refuses, or that is too long to keep. Without it, the client
 * could not match the error to its call, and would wait for its own timeout. Starts as all zero.
 */
struct id_finder {
	size_t depth;
	bool in_string, escaped, found;
	char member[MAX_ID_LENGTH + sizeof("\"id\":")]; /* of the outer object, without its spaces */
	size_t length;
};

void id_finder_feed(struct id_finder *finder, const char *text, size_t length);

/* JSON, or NULL. */
const char *id_finder_result(struct oci_arena *arena, const struct id_finder *finder);
