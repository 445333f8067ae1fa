/*
 * Between the gateway, which is runa-http serving runa mcp --listen, and a tenant's tool server. The gateway
 * knows HTTP, TLS and the tokens, and reads no JSON. The tool server knows MCP, and only its own tenant.
 *
 * For each POST to /mcp with a good token, the gateway makes a SOCK_STREAM socket pair, and sends one end in
 * a REQUEST_POST on that tenant's channel. It writes the body, and calls shutdown(SHUT_WR). The tool server
 * answers with a struct post_answer and then with messages, one a line, and closes the socket. The gateway
 * closes it early when the client has gone.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define MCP_MAX_MESSAGE_MIB 8
#define MCP_MAX_MESSAGE ((size_t)MCP_MAX_MESSAGE_MIB << 20)

/* Of one tenant, at a time. It is above the limit on tool calls, so that those can still be cancelled. */
#define MAX_POSTS 64

#define SESSION_SIZE 64

/* The data of REQUEST_POST. Each ends with a NUL, and is empty if the header is absent. */
struct post_headers {
	char version[64];           /* MCP-Protocol-Version */
	char method[256];           /* Mcp-Method */
	char name[256];             /* Mcp-Name, decoded if it came as =?base64?...?= */
	char session[SESSION_SIZE]; /* Mcp-Session-Id */
};

struct post_answer {
	uint32_t status; /* 200, 202, 400, 404 or 413 */

	/* If not 0, each line is a server-sent event. Otherwise one line follows as JSON, or none after 202.
	 */
	uint32_t streams;
	char session[SESSION_SIZE]; /* letters and digits for Mcp-Session-Id, or empty */
};
