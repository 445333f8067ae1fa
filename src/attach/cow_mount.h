/* Mounts the overlay of a changeset: at a sandbox's start, and for cow_remount.h. */
#pragma once

#include "container/attachment.h"
#include "overlay/changeset.h"

extern const struct attachment cow_attachment;

struct mount_request {
	const char *state_root;
	const struct record *record;
	pid_t pid; /* these two are the sandbox's first process */
	int pidfd, proc_fd;

	/* Returns the workspace as a detached tree. It runs in the child that mounts the overlay. */
	int (*open_lower)(const struct changeset *changeset, const void *context, struct error *err);
	const void *context;
};

/* Returns the overlay, attached nowhere, and starts its layer holder. Save the changeset's record afterwards.
 */
int cow_mount(const struct changeset *changeset, const struct mount_request *request, struct error *err);

/* Removes the changes from the store that cow_mount has copied to a capped layer, which then has the only
 * copy. */
int cow_drop_seed(const struct changeset *changeset, struct error *err);
