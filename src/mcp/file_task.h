/*
 * Reads or writes one file, by a small shell script that runs in the sandbox like any command. No process
 * outside ever resolves the path, so neither "..", a symlink nor a race can lead anywhere that a command
 * could not go.
 */
#pragma once

#include "mcp/call.h"

#define PATH_ARGUMENT                                                                                        \
	ARGUMENT(path, "path", OCI_STRING, OCI_REQUIRED,                                                     \
	         "Absolute, or relative to the shell's working directory")

/* Set the first three members, and zero the rest. */
struct file_task {
	struct call *call;

	/* content lasts until this returns. failure is NULL, or a text for the model that lists the denials.
	 */
	void (*on_end)(struct file_task *file, const struct buffer *content, const char *failure);
	const char *path; /* from file_task_path */

	struct task task;
	struct buffer content, errors;
	struct log_lines denials;
};

/* The call's path, from the shell's directory as that is now; or NULL. */
const char *file_task_path(struct call *call, struct error *err);

/* verb is WORK_READ or WORK_READ_TO_EDIT. */
int file_task_read(struct file_task *file, enum work_verb verb, struct error *err);

/* verb is WORK_WRITE or WORK_WRITE_EDITED. */
int file_task_write(struct file_task *file, enum work_verb verb, const char *data, size_t length,
                    struct error *err);
