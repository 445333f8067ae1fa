/* The flags of runa mcp: which go together, and what they come to. */
#pragma once

#include "api/sandbox.h"
#include "mcp/gateway_client.h"
#include "mcp/settings.h"

/* Zero and NULL mean that the flag was not given. */
struct mcp_options {
	struct gateway_options gateway;
	struct oci_strings allowed_commands;
	bool redact;
	uint64_t max_sandboxes;
};

/* Also takes out of the sandbox's options what applies to each command. It may execute runa again. */
int mcp_settle_options(const struct runtime *runtime, const struct mcp_options *options,
                       struct sandbox_options *sandbox, struct server_settings *settings, struct error *err);
