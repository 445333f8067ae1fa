/*
 * runa mcp. This process keeps the caller's privileges, and so reads nothing that a client or a sandbox
 * wrote. It starts a tool server for each tenant (tool_server.h), and forks the workers that those ask for
 * (work.h).
 */
#pragma once

#include "mcp/options.h"

/* Returns once the client has gone or a signal has asked for that, and every sandbox has ended. */
int mcp_serve(const struct runtime *runtime, const struct mcp_options *options,
              struct sandbox_request request, struct error *err);
