/* What a fork of runa mcp has to work with. See work.h for what it is sent. */
#pragma once

#include "api/owned_sandbox.h"
#include "mcp/settings.h"
#include "mcp/work.h"

struct worker {
	const struct runtime *runtime;
	const struct server_settings *settings;
	const char *tenant; /* for the call log; NULL if there is none */
	int log_lock_fd;
	struct work work;
	int socket_fd;

	int files[WORK_FILES];
	struct oci_strings texts;
};
