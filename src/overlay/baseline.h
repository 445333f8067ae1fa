/*
 * The baseline is the workspace's inventory at the start, against which changes and conflicts are found.
 *
 * A small workspace is listed before the start, and so is one whose ctimes cannot be relied on. That baseline
 * is complete, and its file holds what inventory_encode gives. Any other is partial: it has the top
 * directories and a start time, which its file has in a header. The others are filled in when a change needs
 * them, from the lister's file or else from the workspace (doubts.h), and are then saved. A baseline that is
 * made from another is of the same kind.
 */
#pragma once

#include "overlay/changeset.h"
#include "overlay/start_time.h"

struct baseline {
	struct inventory tree;
	struct start_time start; /* set if it is partial */
};

/* Saves the first one. */
int baseline_take(const struct changeset *changeset, struct error *err);

/* Replaces it by the workspace as that is now, with no doubt in the scope (scope.h). */
int baseline_take_again(const struct changeset *changeset, const struct inventory *scope, struct error *err);

/* The same in memory. */
int baseline_scan_again(struct oci_arena *arena, int workspace_fd, const struct inventory *scope,
                        struct baseline *baseline, struct error *err);

/* Both fill in the directories of the scope. */
int baseline_load(struct oci_arena *arena, const struct changeset *changeset, const struct inventory *scope,
                  struct baseline *baseline, struct error *err);
int baseline_cover(const struct changeset *changeset, const struct inventory *scope, struct error *err);

int baseline_save(const struct changeset *changeset, const struct baseline *baseline, struct error *err);
int baseline_read_start(const struct changeset *changeset, struct start_time *start, struct error *err);

/* Whether both have the baseline of one instant. */
bool baseline_is_shared(const struct changeset *one, const struct changeset *other);

/* Notes a file that runa itself has just written, if the directory lies in the workspace. */
int baseline_note_file(const struct changeset *changeset, const char *directory, const char *name,
                       struct error *err);

/* Reads the upper layer and the baseline, and calls changes_decide. */
int baseline_plan(const struct changeset *changeset, int upper_fd, struct changes_plan *plan,
                  struct error *err);
