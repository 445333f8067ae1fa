/*
 * The supervisor (runa-supervisor) keeps a container's timeouts and audit log after create has returned, and
 * ends with the container. Later calls of runa send it their seccomp listeners. It reads nothing that a
 * workload wrote: that is left to the seccomp agents, which it starts.
 */
#pragma once

#include "seccomp/seccomp.h"
#include "supervisor/seccomp_agent.h"
#include "supervisor/supervised_container.h"

#define SUPERVISOR_NAME "the container's supervisor"

struct supervisor_args {
	struct supervised_container supervised;
	int socket_fd;        /* listening, for base/request.h */
	struct filter filter; /* the first process's */
	struct seccomp_agent_args agents;
	int layers_fd; /* one of the writable layers, or -1 */
	uint64_t layers_cap;
	uint64_t idle_timeout_ms; /* 0 for none */
	bool explains_sigsys;     /* the kernel kills for a refused call, and no agent hears of it */
	bool is_late;             /* the container runs already, so no REQUEST_START will come */
};

enum {
	SUPERVISOR_SELF,
	SUPERVISOR_WATCHDOG,
	SUPERVISOR_PROCESSES
};

/* Starts it and its watchdog, and returns once both are confined. After a failure, neither is left. */
int supervisor_start(const struct supervisor_args *args, pid_t pids[SUPERVISOR_PROCESSES], struct error *err);
