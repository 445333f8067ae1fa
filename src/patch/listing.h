/* The list of changes, limited to some paths, and without what is summed up. */
#pragma once

#include "overlay/flat.h"
#include "patch/summary.h"

/*
 * fork is the flat form of a sandbox that has inherited changes, or NULL. rules is NULL if nothing is summed
 * up. A renamed directory is listed for a path at or in either of its names. Fails for a path that matches
 * nothing.
 */
int listing_make(const struct changes_plan *plan, const struct flat_changes *fork,
                 const struct selection *selection, struct summary_rules *rules, struct differences *list,
                 struct summary *summary, struct error *err);
