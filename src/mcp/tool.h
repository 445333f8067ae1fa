/* A tool is a row: its texts, its arguments and result, and a function that starts a call. tools.c lists
 * them. */
#pragma once

#include "audit/log_line.h"
#include "mcp/settings.h"

/* Those of every tool in one struct. NULL and 0 are absent. */
struct arguments {
	const char *sandbox, *command, *job, *text, *path, *content, *old, *new, *name;
	const char *seconds; /* timeout or wait, as it was spelled */
	uint64_t offset, limit;
	bool background, close;
};

struct argument {
	struct oci_field field;
	const char *description;
};

#define ARGUMENT(member, key, kind, field_flags, description)                                                \
	{                                                                                                    \
		OCI_FIELD(struct arguments, member, key, kind, .flags = (field_flags)), (description)        \
	}

/* Likewise, for structuredContent. What is absent is left out. */
struct result {
	const char *out, *errors, *reason, *job, *content, *patch, *notes, *name, *sandbox, *held_id;
	struct oci_i32 exit_code;
	struct oci_bool truncated, running;
	struct oci_u64 total_lines;
	struct log_lines denials;
};

enum tool_trait {
	TOOL_READS_ONLY = 1 << 0,
	TOOL_ONLY_ADDS = 1 << 1,
	TOOL_IDEMPOTENT = 1 << 2,
	TOOL_RUNS_COMMANDS = 1 << 3, /* which may reach the hosts that are allowed */

	TOOL_NEEDS_COW = 1 << 4,
	TOOL_NEEDS_LISTEN = 1 << 5,
	TOOL_HAS_NO_SANDBOX = 1 << 6,
};

#define MAX_ARGUMENTS 4

struct call;

struct tool {
	const char *name, *title, *description;
	unsigned traits;
	struct argument arguments[MAX_ARGUMENTS];
	const char *results; /* the keys that it may have, separated by spaces */

	/* On 0 it has ended the call, or will. On -1 it has not, and the error is the call's result. */
	int (*start)(struct call *call, struct error *err);
};

extern const struct oci_type result_type;

extern const struct tool tool_shell, tool_job_output, tool_job_input, tool_job_stop;
extern const struct tool tool_read_file, tool_write_file, tool_edit_file;
extern const struct tool tool_diff, tool_snapshot, tool_rollback;
extern const struct tool tool_reset, tool_sandbox_create, tool_sandbox_delete;
