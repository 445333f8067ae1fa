/*
 * Copies an upper layer with its whiteouts and marks, so that an overlay of the copy shows the same files. A
 * layer is a directory that holds "upper". Where the filesystem has reflinks, the copy shares the data.
 */
#pragma once

#include "ocispec/config.h"
#include "overlay/changes.h"

struct layer_source {
	struct inventory tree; /* from inventory_scan, or derived from one: see `origin` */
	const char *marks;
	int upper_fd, host_fd;

	/* Of every file in the copy, for MARKS_TRUSTED. A sandbox of root's writes as one user. */
	uid_t uid;
	gid_t gid;
};

/* Fills in all but the tree. The owner is that of the upper directory. */
int layer_source_of(const char *marks, int upper_fd, struct layer_source *source, struct error *err);

/*
 * The same, for the sandbox that has this mount of the workspace, which may be NULL. Through its idmapped
 * lower layer, a sandbox of root's has an owner of its own for the workspace's files.
 */
int layer_source_for(const char *marks, int upper_fd, const struct oci_mount *mount,
                     struct layer_source *source, struct error *err);

/* The bytes that the files of a tree take. */
uint64_t layer_size(const struct inventory *tree);

/* Makes "upper" in layer_fd. The tree's actions and counterparts are overwritten. */
int layer_copy(const struct layer_source *source, int layer_fd, struct error *err);

/* Scans an upper directory and copies all of it. The second uses only calls that the layer holder may make.
 */
int layer_copy_whole(const char *marks, int upper_fd, int layer_fd, struct error *err);
int layer_copy_in_holder(int upper_fd, int layer_fd, struct error *err);

/*
 * Copies these paths and the directories above them into target_fd as a commit would, through an empty
 * stage_fd on the same filesystem. NULL is everything, and then whiteouts are kept.
 */
int layer_copy_paths(int upper_fd, const struct oci_strings *paths, int stage_fd, int target_fd,
                     struct error *err);
