/*
 * Replaces what a changeset holds, in one step. A revision is a directory with the entries that are to take
 * the place of the changeset's: a layer, and perhaps a baseline. It is built aside and flushed. From the
 * rename that publishes it, it is what the changeset holds, and whoever opens that next moves the entries
 * into place, which needs no free space.
 *
 * overlayfs does not allow a mounted layer to be changed. So a revision leaves CHANGESET_REVISED, and a
 * sandbox that still runs takes no command until it has been given a new overlay.
 */
#pragma once

#include "overlay/flat.h"
#include "overlay/layer_copy.h"
#include "overlay/selection.h"

/* Whatever has this name is garbage to the next caller. */
#define REVISION_SCRATCH "scratch"

/* changeset_open, which also completes a revision that was published. */
int revision_open_changeset(struct oci_arena *arena, const char *path, struct changeset *changeset,
                            struct error *err);

/* Whether one is published and not yet in place. */
bool revision_is_incomplete(int changeset_fd);

/* Whether the sandbox's overlay no longer shows what the changeset holds. */
bool revision_is_unmounted(int changeset_fd);

/* Makes an empty REVISION_SCRATCH. The second removes it, and leaves a failure to the next caller. */
int revision_begin(const struct changeset *changeset, struct changeset *scratch, struct error *err);
void revision_clear(const struct changeset *changeset);

/* Writes a layer of this name, such as CHANGESET_LAYER, into a revision. */
int revision_add_layer(const struct changeset *revision, const char *name, const struct layer_source *source,
                       struct error *err);

/* Gives a revision a baseline, and the git indexes for it: the workspace's, or else those that `from` has. */
int revision_add_baseline(const struct changeset *revision, const struct changeset *from,
                          const struct baseline *baseline, struct error *err);

/*
 * Fills a revision with the changes from flat_read_to_rebase, over the workspace as that is now. Those that
 * the workspace already has are dropped. ours marks, by index, further paths where the host's state is no
 * conflict, or is NULL. source gets the tree that was written.
 */
int revision_add_rebased(const struct changeset *revision, const struct changeset *from,
                         struct flat_changes *flat, const bool *ours, struct layer_source *source,
                         struct error *err);

/*
 * If `from` is a fork: gives a revision what stays inherited, beside a layer that was made from `flat` and is
 * source.tree. applied is what is being committed, or NULL.
 */
int revision_add_inherited(const struct changeset *revision, const struct changeset *from,
                           const struct flat_changes *flat, const struct selection *applied,
                           struct layer_source source, struct error *err);

/* Flushes a revision that lies in the changeset, publishes it and moves it into place. Ends the layer holder.
 */
int revision_publish(const struct changeset *changeset, const struct changeset *revision, struct error *err);

/* Ends the layer holder, and removes what belonged to the mount of a layer that has been replaced. */
int revision_forget_mount(const struct changeset *changeset, struct error *err);

/* Once a sandbox has an overlay of the new layer: removes CHANGESET_REVISED. */
int revision_note_mounted(const struct changeset *changeset, struct error *err);
