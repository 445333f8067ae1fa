/*
 * An inventory is a directory tree read into memory, with the statx of each entry. Nothing here recurses,
 * follows a symlink or crosses a mount.
 */
#pragma once

#include <sys/stat.h>

#include "base/mem.h"
#include "ocispec/types.h"

enum node_flag {
	NODE_MOUNT = 1 << 0,      /* something is mounted here, so it was not entered */
	NODE_UNREADABLE = 1 << 1, /* a directory that the caller may not list */
	NODE_WHITEOUT = 1 << 2,   /* in an upper layer: what lay beneath was removed */
	NODE_OPAQUE = 1 << 3,     /* in an upper layer: a directory that hides the one beneath */
	NODE_UNLISTED = 1 << 4,   /* a directory that was not needed, so what it holds is unknown */

	/* In a baseline: what the host did between the start and the listing. See doubts.h. */
	NODE_LATE = 1 << 5,     /* it was changed, so these may not be the facts of the start */
	NODE_DOUBTFUL = 1 << 6, /* a directory that may have had further names at the start */
	NODE_FOREIGN = 1 << 7,  /* a directory that may have been elsewhere at the start */
};

#define NODE_DOUBTS (NODE_LATE | NODE_DOUBTFUL | NODE_FOREIGN)

/* Saved as it is, so a change needs a new CHANGESET_VERSION. */
struct node_facts {
	uint64_t inode, size, blocks;
	int64_t mtime, ctime;
	uint32_t mtime_ns, ctime_ns, mode, links, flags;
	uint32_t uid; /* 0 in a baseline of the first release */
};

/* What a commit does with a node. changes.h decides it. */
enum action {
	ACTION_NONE,

	/* Of a node of the upper layer. */
	ACTION_NEW,     /* is copied into the workspace */
	ACTION_MERGES,  /* a directory that the workspace has in the same place */
	ACTION_ARRIVES, /* a directory that the workspace has elsewhere */
	ACTION_ERASES,  /* a whiteout, or a kind of file that is not carried over */

	/* Of a node of the baseline. */
	ACTION_REPLACED,  /* by another that is not a directory either, in one step */
	ACTION_REMOVED,   /* with all that it holds */
	ACTION_CONTAINED, /* in a directory that is removed */
	ACTION_LEAVES,    /* a directory that was renamed */
};

/* Why a commit leaves out a node of the upper layer, with all that it holds. */
enum omission {
	OMIT_NOTHING,
	OMIT_PROTECTED,
	OMIT_UNCHANGED,
};

struct node {
	const char *name;
	struct node *parent;
	struct OCI_LIST(struct node) children; /* sorted by name */
	size_t depth, index;
	size_t path_length; /* of node_path, but 0 for the root */
	struct node_facts facts;
	const char *redirect; /* in an upper layer: where a renamed directory came from */

	const struct node
		*scope;  /* its node in the scope that it was read with, or NULL if it lies outside */
	uint64_t offset; /* of a directory's entries in an inventory file */

	enum action action;
	enum omission omission; /* upper */
	struct node *covered;   /* upper: the baseline's node of this name */
	struct node *twin;      /* a directory's counterpart in the other of upper layer and baseline */
	struct node *leader;    /* upper: the first name of the same file, if this is a later one */
	struct node *now;       /* its counterpart in the workspace as that is now */

	/* In a tree that is derived from others: the node that it was made from, or NULL. */
	const struct node *origin;
	bool from_host; /* that one is the workspace's, and not the upper layer's */
	bool landed;    /* the workspace already has this inherited change (flat.h) */
	bool stays;     /* a directory from which a fork has removed an inherited path, with no whiteout */
};

/* Every node, each directory before what it holds. The first is the root. */
struct inventory OCI_LIST(struct node *);

/* The prefixes of the extended attributes with which overlayfs marks opaque and renamed directories. */
#define MARKS_TRUSTED "trusted.overlay."
#define MARKS_USER "user.overlay."

/* marks is one of the above for an upper layer, and NULL for an ordinary tree. */
int inventory_scan(struct oci_arena *arena, int root_fd, const char *marks, struct inventory *inventory,
                   struct error *err);

/*
 * Lists only a part of an ordinary tree: the directories in a scope (scope.h), and beside those, from the top
 * down, as many as fit in a budget of entries. The others are NODE_UNLISTED.
 */
int inventory_scan_part(struct oci_arena *arena, int root_fd, const struct inventory *scope, size_t budget,
                        struct inventory *inventory, struct error *err);

/* For a caller with a walk of its own: the root, which is NODE_UNLISTED, and the children of one such node.
 */
struct tree_walker;
struct node *inventory_root(struct oci_arena *arena, int root_fd, struct error *err);
int inventory_list(struct oci_arena *arena, struct tree_walker *walker, struct node *node, struct error *err);

/* Adds or replaces one file of a directory, whose node is parent and which is open as dir_fd. */
int inventory_put(struct oci_arena *arena, struct inventory *inventory, struct node *parent, int dir_fd,
                  const char *name, struct error *err);

/*
 * To derive a tree, start with its root. Give the node its children, in any order, and call this, which adds
 * it and returns the next node, or NULL at the end.
 */
struct node *inventory_grow(struct oci_arena *arena, struct inventory *inventory, struct node *node);
struct node *node_new(struct oci_arena *arena, struct node node);

/* Sets each node's `now` to the node of the same path there. */
void inventory_locate(const struct inventory *inventory, const struct inventory *now);

/* Of a directory that holds nothing. */
struct inventory inventory_empty(struct oci_arena *arena);

/* The bytes of a file from which inventory_decode gives back the names and the facts. Both are pure. */
char *inventory_encode(struct oci_arena *arena, const struct inventory *inventory, size_t *length);
int inventory_decode(struct oci_arena *arena, const char *bytes, size_t length, struct inventory *inventory,
                     struct error *err);

/* Removes a directory and all that it holds. It need not exist. */
int inventory_remove(int parent_fd, const char *name, struct error *err);

static inline bool node_is_directory(const struct node *node)
{
	return node && S_ISDIR(node->facts.mode);
}

static inline bool node_is_whiteout(const struct node *node)
{
	return node && node->facts.flags & NODE_WHITEOUT;
}

static inline bool node_is_unlisted(const struct node *node)
{
	return node->facts.flags & NODE_UNLISTED;
}

/* Whether two listings show one file that nobody has written in between. The ctime is compared if asked. */
bool node_facts_agree(const struct node_facts *then, const struct node_facts *now, bool with_ctime);

/* Whether a directory could have an entry of this name. */
bool node_name_is_valid(const char *name);

/* NULL if there is none, or if directory is NULL. */
struct node *node_child(const struct node *directory, const char *name);

/* The node at a relative path, or NULL. */
struct node *inventory_find(const struct inventory *inventory, const char *path);

/* From the root, which is ".". */
char *node_path(struct oci_arena *arena, const struct node *node);

/* Fails with errno, as "ACTION PATH: reason". The path is made safe to print, and short. */
int node_fail(const struct node *node, const char *action, struct error *err);
