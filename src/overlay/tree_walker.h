/*
 * Walks a tree with one open directory, a component at a time, so that no depth runs into PATH_MAX or
 * RLIMIT_NOFILE.
 */
#pragma once

#include "overlay/inventory.h"

struct walker_step {
	const struct node *node;
	uint64_t inode; /* to check ".." on the way up */
};

struct tree_walker {
	struct oci_arena *arena;
	int root_fd; /* the caller's */
	int fd;      /* -1 at the root */
	size_t depth;
	struct OCI_LIST(struct walker_step) trail; /* by depth */
};

#define WALKER_AT(memory, root)                                                                              \
	{                                                                                                    \
		.arena = (memory), .root_fd = (root), .fd = -1                                               \
	}
#define autowalker __attribute__((cleanup(walker_close)))

/* Returns a descriptor of the node's directory. It belongs to the walker, and lasts until its next move. */
int walker_go(struct tree_walker *walker, const struct node *directory, struct error *err);
void walker_close(struct tree_walker *walker);

/* Opens a node that is no directory, without blocking: a regular file for reading, and others with O_PATH. */
int walker_open(struct tree_walker *walker, const struct node *node, struct error *err);

/*
 * Whether two nodes have the same type, mode, and bytes or target. What cannot be read differs. Of
 * directories, only the modes are compared.
 */
bool walker_same(struct tree_walker *walker, const struct node *node, struct tree_walker *other_walker,
                 const struct node *other);

/* Both open it for reading, by open_entry. A new one has mode 0700. */
int open_directory(int dir_fd, const char *name, struct error *err);
int make_directory(int dir_fd, const char *name, struct error *err);

/* Whether a directory has an entry of this name. */
bool has_entry(int dir_fd, const char *name);

/* openat2 of one name, with RESOLVE_NO_SYMLINKS and RESOLVE_NO_XDEV. Returns -1 and errno on failure. */
int open_entry(int dir_fd, const char *name, int flags);
