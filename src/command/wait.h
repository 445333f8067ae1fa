/*
 * Waits for a process to exit. Meanwhile it forwards signals, copies the stdio, and kills the process at its
 * timeout or output limit.
 */
#pragma once

#include "container/child.h"
#include "stdio/command_stdio.h"

struct wait_args {
	struct child *child;
	struct command_stdio *stdio; /* the child's terminal, if it has one, is added to it */
	const struct cgroup *cgroup; /* killed with the child at a limit; or NULL */

	uint64_t started_ms; /* on the clock of base/clock.h */
	uint64_t timeout_ms; /* 0 for none */
	const int *stop_fd;  /* it is killed once this is readable; or NULL */
	bool has_reaper;     /* the child reports the program's status: see reaper.h */

	struct container *container;                                        /* whose loop is used */
	int (*after_start)(struct container *container, struct error *err); /* as in struct command */
};

enum ending {
	ENDED_BY_ITSELF,
	ENDED_AT_TIMEOUT,
	ENDED_AT_OUTPUT_LIMIT,
};

struct outcome {
	enum ending ending;
	int wait_status;
	uint64_t wall_ms;
};

/*
 * Output that its reader has not taken by the timeout is dropped, and counts as a timeout. Output that a full
 * disk refused leaves the outcome as it is, so the caller goes on to stdio_check_output.
 */
int wait_for_command(const struct wait_args *args, struct outcome *outcome, struct error *err);
