/*
 * Rollback, and a commit after which the sandbox stays. A running sandbox loses its commands, and then gets a
 * new overlay. Both objects come from cow_open.
 */
#pragma once

#include "container/container.h"
#include "overlay/changeset.h"
#include "overlay/selection.h"

/* The selection is resolved. A refusal fills in conflicts. */
int cow_commit_and_stay(struct container *container, struct changeset *changeset,
                        const struct selection *selection, bool force, struct differences *conflicts,
                        struct error *err);

int cow_rollback(struct container *container, struct changeset *changeset, const char *name,
                 struct error *err);
