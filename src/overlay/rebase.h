/*
 * New baselines, for changes that are still held back when the workspace has moved on. They keep every
 * conflict that the old baseline would find, except where the caller says that the host's change is ours.
 * Pure.
 */
#pragma once

#include "overlay/changes.h"

/*
 * The baseline with the workspace's present state at some paths of a flat tree (flat.h): those that
 * `landed` marks by index, and the directories that both have. A node that is new by this is `landed`.
 */
struct inventory baseline_advance(struct oci_arena *arena, const struct inventory *baseline,
                                  const struct inventory *now, const struct inventory *tree,
                                  const bool *landed);

/* The workspace as it is now, but with the baseline's state at the paths that a flat tree changes. */
struct inventory baseline_refresh(struct oci_arena *arena, const struct inventory *baseline,
                                  const struct inventory *now, const struct inventory *tree);
