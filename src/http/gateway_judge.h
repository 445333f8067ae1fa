/* Judges the head of a request to the gateway, by the rules of MCP's Streamable HTTP. Pure. */
#pragma once

#include "gateway/protocol.h"
#include "http/gateway_keys.h"
#include "http/gateway_reply.h"
#include "http/request.h"

struct admission {
	size_t tenant;
	struct post_headers headers;
};

extern const struct gateway_reply gateway_too_large;

/* The gateway's own answer; or NULL, if the request is to go to a tool server as *admission says. */
const struct gateway_reply *gateway_judge(struct oci_arena *arena, const struct gateway_keys *keys,
                                          const struct request_head *head, struct admission *admission);
