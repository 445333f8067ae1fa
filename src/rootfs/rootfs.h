/*
 * The container's filesystem: planned by the parent, then built and entered by the container's first process.
 */
#pragma once

#include "base/mem.h"
#include "ocispec/config.h"
#include "policy/tighten.h"
#include "rootfs/trust.h"

/* A v1 or hybrid hierarchy, or the v2 one, to show at a mount of type cgroup. */
struct rootfs_cgroup {
	const char *controllers, *mount, *path; /* as in struct cgroup_dir */
};
struct rootfs_cgroups OCI_LIST(struct rootfs_cgroup);

/*
 * A small file or a symlink to make in an empty root, and in any tmpfs that is mounted above its path. Other
 * mounts hide it. Missing directories are made too.
 */
struct rootfs_file {
	const char *path;
	const char *content; /* of a file that everyone may read; or NULL, for a symlink */
	const char *target;  /* or NULL too, for a directory */
};
struct rootfs_files OCI_LIST(struct rootfs_file);

struct rootfs_request {
	const struct oci_config *config; /* tightened; root.path and the sources of binds are absolute */
	const struct oci_mounts *requested_mounts; /* by which errors count; NULL for the config's */
	const struct profile *profile;
	const struct profile_extras *extras;
	const char *state_root; /* no bind may expose it */
	const char *own_source; /* but for this directory, which runa made for the container; or NULL */
	const char *overlaid;   /* the destination of a bind whose tree the parent makes; or NULL */
	const int *layer_fds;   /* a detached mount for each of extras->layers.paths */
	const struct trust_files *trust; /* or NULL */
	bool cgroup_unified;
	struct rootfs_cgroups cgroups;
	bool in_user_namespace; /* the container's own or runa's: devices are bound, not made */
	bool host_root;         /* runa is, so the parent can make a device for the child */
	bool no_pivot;

	/*
	 * The root is a fresh tmpfs, and root.path only a directory to build it on. Sources of binds have no
	 * symlink.
	 */
	bool empty_root;
	struct rootfs_files files; /* for empty_root */
};

struct rootfs_plan;

/* Pure. */
struct rootfs_plan *rootfs_plan(struct oci_arena *arena, const struct rootfs_request *request,
                                struct error *err);

/*
 * Opens mounts[index]'s source as a detached tree, in the parent: for a source that the container's root may
 * not reach, one that shares its mounts with the host, or an idmapped one. userns_fd holds the mapping for
 * the last, and is -1 otherwise.
 */
int rootfs_open_source(struct rootfs_plan *plan, size_t index, int userns_fd, struct error *err);

/* For a source that only the child can reach, and has cloned: idmaps that tree, in the parent. */
int rootfs_map_source(struct rootfs_plan *plan, size_t index, int tree_fd, int userns_fd, struct error *err);
bool rootfs_source_is_idmapped(const struct rootfs_plan *plan, size_t index);
bool rootfs_source_is_overlaid(const struct rootfs_plan *plan, size_t index);

/* What leads an error about mounts[index]: its place in the request, and its destination. */
const char *rootfs_mount_name(const struct rootfs_plan *plan, size_t index);

/* Opens mounts[index]'s source only to judge it as a start would. Needs no privilege. */
int rootfs_judge_source(struct rootfs_plan *plan, size_t index, struct error *err);
int rootfs_judge_root(struct rootfs_plan *plan, struct error *err);

/* A device by the index that the child names, or NULL. */
const struct oci_device *rootfs_device(const struct rootfs_plan *plan, size_t index);

/*
 * Makes its node as a detached mount, in the parent, for a child in a user namespace that finds none on the
 * host to bind. uid and gid are its owner as the parent sees it, and absent if that is not mapped.
 */
int rootfs_make_device(const struct rootfs_plan *plan, const struct oci_device *device, struct oci_u32 uid,
                       struct oci_u32 gid, struct error *err);

/* How the child gets a detached mount from its parent. */
struct rootfs_parent {
	/* From rootfs_open_source if tree_fd is -1. Otherwise that tree again, after rootfs_map_source. */
	int (*open_source)(void *context, size_t index, int tree_fd, struct error *err);
	int (*make_device)(void *context, size_t index, struct error *err);
	void *context;
};

/* The child's steps, in order. */

/* Cuts propagation to the host and opens root.path. Runs while the child still has the caller's uid. */
int rootfs_begin(struct rootfs_plan *plan, struct error *err);

/* Mounts, devices, /dev's links and the account files. The host's tree is still there for hooks. */
int rootfs_populate(struct rootfs_plan *plan, const struct rootfs_parent *parent, struct error *err);

/*
 * Creates a directory in the new root if it is missing, as a mount point would be. In an empty root it fails
 * instead, since the directory could land in a bind of the caller's own files.
 */
int rootfs_ensure_directory(struct rootfs_plan *plan, const char *path, struct error *err);

/* Shows a pty at /dev/console. */
int rootfs_bind_console(struct rootfs_plan *plan, int pty_fd, struct error *err);

/* Trusted CAs, masks, read-only paths and the read-only root; then makes it the root, without the host's. */
int rootfs_enter(struct rootfs_plan *plan, struct error *err);

/* The new root, from rootfs_populate until rootfs_enter, for use with inroot.h. */
int rootfs_root_fd(const struct rootfs_plan *plan);
