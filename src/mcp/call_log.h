/* The call log of runa mcp --listen: a line of JSON on stderr for each thing that a tenant has done. */
#pragma once

#include "base/mem.h"

#define CALL_LOG_VERSION 1

struct logged_call {
	const char *tenant, *sandbox, *tool;
	const char *what; /* the command, path, name or input; or NULL */
};

/* lock_fd is a file that all workers share, since one write to a pipe is whole only up to PIPE_BUF. */
int call_log_add(struct oci_arena *arena, int lock_fd, const struct logged_call *call, struct error *err);
