/*
 * A changeset keeps a copy of each git index as it was at the start, so that commit can tell an index that
 * was only refreshed from one that was changed.
 */
#pragma once

#include "overlay/inventory.h"

bool index_copies_applies(const struct node *node);

/*
 * One that cannot be copied is left out. A conflict on it then stays a conflict. keep_earlier is for a
 * baseline that is older than the workspace in places, and keeps the copy that there is for those.
 */
void index_copies_save(int changeset_fd, int workspace_fd, const struct inventory *baseline,
                       bool keep_earlier);

/*
 * For the lister, which cannot know what the baseline says of this path: copies an index under a name that
 * only these very facts lead to. taken counts towards the limits, and starts as zeros.
 */
struct index_copies_taken {
	uint64_t bytes;
	size_t count;
};
void index_copies_set_aside(int changeset_fd, int workspace_fd, const struct node *node,
                            struct index_copies_taken *taken);
void index_copies_clear_aside(int changeset_fd);

/*
 * For a partial baseline, which has no copies at the start. Each index in its scope gets one, from the lister
 * or from the workspace, if that is still as the baseline says. A node with an `origin` is new in the
 * baseline.
 */
void index_copies_fill(int changeset_fd, int workspace_fd, const struct inventory *baseline);

/* Links the copies that the second directory lacks into it. */
void index_copies_link(int from_fd, int to_fd);

/* path is relative to the workspace. Returns -1 if there is no copy. */
int index_copies_open(int changeset_fd, const char *path);
