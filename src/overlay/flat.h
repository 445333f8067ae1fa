/*
 * Held-back changes path by path. An upper layer says some things of a whole directory: that it is removed,
 * opaque or renamed. The flat form spells those out, so that any path can be shown or applied by itself.
 */
#pragma once

#include "overlay/baseline.h"
#include "overlay/tree_walker.h"

/*
 * A node of the tree is what the sandbox has at that path, or a NODE_WHITEOUT. Its `covered` is the
 * baseline's node of that path and its `now` the workspace's; either may be NULL. A node that is no directory
 * but covers one has a whiteout as its child for each path that goes with it.
 */
struct flat_changes {
	struct oci_arena *arena;
	int upper_fd; /* the caller's */
	int workspace_fd;
	struct inventory tree, baseline, now;
	struct start_time
		start; /* of the baseline; after flat_read_to_rebase, of one that is made from now */
	struct tree_walker upper_walker, workspace_walker;
};

#define FLAT_CLOSED                                                                                          \
	{                                                                                                    \
		.workspace_fd = -1, .upper_walker.fd = -1, .workspace_walker.fd = -1                         \
	}
#define autoflat __attribute__((cleanup(flat_close)))

/*
 * Lists the workspace where the changes are. What changeset->left_out names is not in the tree. For a fork,
 * the baseline takes in the inherited changes that the workspace already has, so that they are no conflict.
 */
int flat_read(const struct changeset *changeset, int upper_fd, struct flat_changes *flat, struct error *err);

/* The same, but `now` is fit to become a baseline. It also covers `held`, another layer's tree, or NULL. */
int flat_read_to_rebase(const struct changeset *changeset, int upper_fd, const struct inventory *held,
                        struct flat_changes *flat, struct error *err);
void flat_close(struct flat_changes *flat);

/* False for a directory that only leads to other nodes. */
static inline bool flat_is_change(const struct node *node)
{
	return !node_is_directory(node) || !node->covered || node_modes_differ(node, node->covered);
}

/*
 * A command can rename a directory that holds another user's files, which it cannot read. Such a node is not
 * to be read or copied: the copy would belong to the workspace's owner, and so to the command.
 */
static inline bool flat_is_private(const struct node *node)
{
	return node->from_host && node->facts.flags & NODE_UNREADABLE;
}

/* Whether the host has changed, added or removed this path since the baseline, or may have. */
bool flat_host_changed(const struct node *node);

/* Whether the workspace already has what the node says. */
bool flat_host_has(struct flat_changes *flat, const struct node *node);

/*
 * Opens the file, or with O_PATH the symlink, that holds the content of a node of the tree, or of a node's
 * `now`. It follows no symlink and does not block. A running sandbox may have replaced it, so fstat it.
 */
int flat_open_held(struct flat_changes *flat, const struct node *node, struct error *err);
int flat_open_host(struct flat_changes *flat, const struct node *now, struct error *err);
