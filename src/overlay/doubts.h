/*
 * Fills in a partial baseline from a listing that was made after the start, and marks what that listing
 * cannot vouch for. conflicts.c takes each mark for a conflict, if a change depends on it. Pure.
 *
 * An entry with an old ctime has had its content and its name in that directory since the start. One with a
 * new ctime is NODE_LATE. A directory with a new ctime may have lost names, and is NODE_DOUBTFUL. If its
 * parent is doubtful too, it may have been renamed into place with all its old files. It is then
 * NODE_FOREIGN, and so is one whose inode is not the baseline's. Beneath those, nothing is vouched for.
 */
#pragma once

#include "overlay/start_time.h"

/* Sets each node's `scope`, and returns whether a directory in the scope is still unlisted. */
bool doubts_need_listing(const struct inventory *baseline, const struct inventory *scope);

/* `listing` must cover the scope. A node that is new in the baseline has its `origin` there. */
void doubts_fill_in(struct oci_arena *arena, struct inventory *baseline, const struct inventory *scope,
                    const struct inventory *listing, const struct ctime_rule *rule);
