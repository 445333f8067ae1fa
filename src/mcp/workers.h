/*
 * The workers and owners that runa mcp has forked, and the rules for another: whose sandbox it is, and how
 * many a tenant may have. These hold even if a tool server has been taken over.
 */
#pragma once

#include <sys/resource.h>

#include "mcp/worker_context.h"

/* Set the first five members, and zero the rest. */
struct workers {
	const struct runtime *runtime;
	const struct server_settings *settings;
	const struct sandbox_request *request;
	int log_lock_fd;
	struct rlimit caller_files; /* RLIMIT_NOFILE, which the sandboxes inherit */

	struct forked *running;
	struct forked *held; /* owners that have exited with OWNER_HELD */
	bool failed;         /* a sandbox was not ended as it should have been */
};

/* tenant is NULL on stdio, and is compared by its address. socket_fd stays the caller's. */
int workers_start(struct workers *workers, const char *tenant, struct work work, int socket_fd,
                  struct error *err);

/* A child has been reaped, which need not be one of these. */
void workers_note_exit(struct workers *workers, pid_t pid, int wait_status);

void workers_close(struct workers *workers);
