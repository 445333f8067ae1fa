/*
 * Gives a running sandbox a new overlay, after a revision (overlay/revision.h). All else stays: its first
 * process, its other mounts, its network and its helpers. Only the layer holder is a new one.
 */
#pragma once

#include "container/container.h"
#include "overlay/changeset.h"

/* No command may be running. It does nothing unless there has been a revision, and can be called again. */
int cow_remount(struct container *container, const struct changeset *changeset, struct error *err);

/* Before a revision: fails if a mount inside the workspace could not be carried over. */
int cow_check_remount(struct container *container, const struct changeset *changeset, struct error *err);

/* The mount of its config that has the overlay, or NULL. */
const struct oci_mount *cow_find_workspace(struct container *container, const struct changeset_record *record,
                                           struct error *err);
