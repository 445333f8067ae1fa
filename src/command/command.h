/*
 * Runs one command in a container and judges it. run, exec and sandbox all wait through here, and differ only
 * in how the process is started and in what is asked of the report.
 */
#pragma once

#include "audit/report.h"
#include "container/child.h"

/* What sandbox and exec can ask for. Zero and NULL mean none. */
struct command_limits {
	uint64_t timeout_ms, max_output, truncate_output;
	const char *report; /* a path, for report_file.h */
	const int *stop_fd; /* once it is readable, the command is killed with all that it has started */
	bool loose; /* an exec's timeout may do without a cgroup, and then ends only its process group */
};

static inline bool command_is_limited(const struct command_limits *limits)
{
	return limits->timeout_ms || limits->max_output || limits->truncate_output || limits->report;
}

struct command {
	struct container *container; /* with its config */
	struct child *child;
	const struct child_options *options;

	/*
	 * Makes the child execute its program, and calls child_block_signals just before that. deadline_ms is
	 * 0 without a timeout. ERROR_TIMED_OUT counts as the command's timeout, and not as a failure.
	 */
	int (*start)(const struct command *command, uint64_t deadline_ms, struct error *err);
	void *context;

	/* Runs next, and its waits on the container's loop copy stdio and forward signals. May be NULL. */
	int (*after_start)(struct container *container, struct error *err);

	uint64_t timeout_ms;
	const int *stop_fd;          /* as in struct command_limits */
	const struct cgroup *cgroup; /* killed whole at a limit, and measured; or NULL */
	bool has_reaper;             /* the child is INIT_REAPER */
	bool ends_leftovers;         /* the caller kills what is then left in the cgroup, which is a denial */
	bool gather_denials;         /* and log the limits that it met */
	bool always_measure;         /* otherwise the cgroup is read only if the command fails */
	bool plain;                  /* as runc would run it: lost output is left to command_check_plain */
};

/*
 * -1 is a failure of runa's own, and the child is then gone. Whatever the command did is in the report, whose
 * reason is set once the command has been judged, even if runa fails afterwards.
 */
int command_run(const struct command *command, struct report *report, struct error *err);

/*
 * After a plain command whose output was not all written: fails if it exited with 0, and otherwise only says
 * so, which leaves its own status to the caller.
 */
int command_check_plain(const struct command_stdio *stdio, const struct report *report, struct error *err);
