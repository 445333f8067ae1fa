/*
 * The tool server (runa-tools) speaks MCP for one tenant. It reads all that the client and the sandboxes
 * write, and so has no privilege and can open no file. What needs either is done by workers: see work.h.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "mcp/settings.h"

/* The descriptors stay the caller's. */
struct tool_server_args {
	const struct server_settings *settings;
	bool leave_root;
	int runa_fd;  /* it exits when this is closed */
	int posts_fd; /* the gateway's channel; or -1, and then it has the rest */

	int in_fd, out_fd;
	int owner_fd; /* of the one sandbox, which has started */
	const char *sandbox;
};

/* On stdio it exits with 0 once the client has gone. */
pid_t tool_server_start(const struct tool_server_args *args, struct error *err);
