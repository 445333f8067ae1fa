/*
 * Snapshots and forks: copies of a sandbox's held-back changes. A running sandbox is frozen while they are
 * read, or else a warning says that it was not.
 */
#pragma once

#include "attach/cow.h"
#include "overlay/snapshots.h"

/* Both objects come from cow_open. name may be NULL. */
int cow_snapshot(const struct container *container, const struct changeset *changeset, const char *name,
                 struct snapshot *snapshot, struct error *err);

/* from is ID[:NAME]. Returns that sandbox's record, or NULL. */
const struct changeset_record *cow_fork_find(const struct runtime *runtime, const char *from,
                                             struct error *err);

/* Gives a new changeset its layer and its baseline. mount is the new sandbox's, of the workspace. */
int cow_fork(const struct runtime *runtime, const char *from, const struct oci_mount *mount,
             const struct changeset *fork, struct error *err);

/*
 * Opens the changeset of a sandbox that has been destroyed, and readies its layer for a new one of the same
 * id. The baseline and the snapshots stay.
 */
int cow_take_over(struct oci_arena *arena, const struct cow_request *cow, const struct oci_mount *mount,
                  struct changeset *changeset, struct error *err);
