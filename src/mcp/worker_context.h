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

/* Fails, in words for a model, if the sandbox can take no command. */
int worker_check_sandbox(const struct worker *worker, struct error *err);

/* After a failure: puts that in the error's place, if it is so. Returns -1. */
int worker_explain_failure(const struct worker *worker, struct error *err);

/* Adds a line to the call log, if there is a tenant. what may be NULL. */
int worker_log_call(const struct worker *worker, const char *tool, const char *what, struct error *err);
