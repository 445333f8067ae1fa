#include "attach/cow_remount.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "attach/cow.h"
#include "attach/cow_mount.h"
#include "base/fd.h"
#include "base/helper_call.h"
#include "base/inroot.h"
#include "base/list.h"
#include "base/path.h"
#include "base/procfs.h"
#include "base/text.h"
#include "container/inside.h"
#include "ns/idmap.h"
#include "overlay/revision.h"
#include "protect/covers.h"
#include "rootfs/tree.h"

struct remount {
	const struct container *container;
	const struct oci_mount *mount; /* the workspace's */
	int proc_fd, overlay_fd;
};

/* A share or the uploads, inside the workspace. The child that holds these exits, and so closes them. */
struct submount {
	int tree_fd, target_fd;
};
struct submounts OCI_LIST(struct submount);

const struct oci_mount *cow_find_workspace(struct container *container, const struct changeset_record *record,
                                           struct error *err)
{
	const char *inside =
		record->protection && record->protection->project ? record->workspace : "/workspace";

	if (container_load_config(container, err) < 0)
		return NULL;
	FOR_EACH (mount, container->config->mounts)
		if (text_equal(mount->source, record->workspace) && text_equal(mount->destination, inside))
			return mount;
	error_set(err, "%s has no mount of %s", container->id, record->workspace);
	return NULL;
}

static int open_lower(const struct changeset *changeset, const void *context, struct error *err)
{
	const struct remount *remount = context;
	const struct idmaps maps = { remount->mount->uid_mappings, remount->mount->gid_mappings };
	autoclose int fd = changeset_open_workspace(changeset, err);
	autoclose int tree = fd < 0 ? -1 : tree_clone(fd, "", true, err);

	if (tree < 0 || maps.uids.len == 0)
		return fd_take(&tree);

	autoclose int userns_fd = idmap_create_namespace(remount->proc_fd, &maps, err);
	struct mount_attr attr = { .attr_set = MOUNT_ATTR_IDMAP, .userns_fd = (uint64_t)userns_fd };
	if (userns_fd >= 0 && mount_setattr(tree, "", AT_EMPTY_PATH, &attr, sizeof(attr)) < 0)
		return fail_errno(err, "idmap %s", changeset->record->workspace);
	return userns_fd < 0 ? -1 : fd_take(&tree);
}

static int open_submount(int root_fd, const char *destination, struct spot *spot, struct error *err)
{
	autoclose int fd = inroot_open_literal(root_fd, destination, O_PATH, err);

	if (fd >= 0 && spot_of(fd, spot, err) == 0 && spot->mount_root)
		return fd_take(&fd);
	return fail(
		err,
		"%s is no longer mounted there; if a command has moved a directory above it, move that back",
		destination);
}

static int take_submount(const struct remount *remount, int root_fd, const char *destination,
                         struct submount *submount, struct error *err)
{
	const char *relative = path_beneath(destination, remount->mount->destination);
	struct spot spot;
	autoclose int old_fd = open_submount(root_fd, destination, &spot, err);

	if (old_fd < 0)
		return -1;

	autoclose int made_fd =
		inroot_ensure(remount->overlay_fd, relative, S_ISDIR(spot.mode) ? S_IFDIR : S_IFREG, err);
	submount->target_fd =
		made_fd < 0 ? -1 : inroot_open_literal(remount->overlay_fd, relative, O_PATH, err);
	submount->tree_fd = submount->target_fd < 0 ? -1 : tree_clone(old_fd, "", true, err);
	return submount->tree_fd < 0 ? -1 : 0;
}

/* One that lies in another comes along with that. */
static bool is_submount(const struct remount *remount, const struct oci_mount *mount)
{
	if (mount <= remount->mount || !path_within(mount->destination, remount->mount->destination))
		return false;
	FOR_EACH (other, remount->container->config->mounts)
		if (other > remount->mount && other != mount &&
		    path_within(other->destination, remount->mount->destination) &&
		    path_within(mount->destination, other->destination) &&
		    (other > mount || !text_equal(mount->destination, other->destination)))
			return false;
	return true;
}

static int take_submounts(const struct remount *remount, int root_fd, struct submounts *submounts,
                          struct error *err)
{
	FOR_EACH (mount, remount->container->config->mounts) {
		struct submount submount;

		if (!is_submount(remount, mount))
			continue;
		if (take_submount(remount, root_fd, mount->destination, &submount, err) < 0)
			return fail_context(err, "keep %s", mount->destination);
		LIST_APPEND(remount->container->runtime->arena, *submounts, submount);
	}
	return 0;
}

/* Returns the mount point. umount2 takes only a path, so it gets one name in a directory that is held. */
static int unmount_workspace(const struct remount *remount, int root_fd, struct error *err)
{
	const char *destination = remount->mount->destination, *name = basename(destination);
	autoclose int parent_fd =
		inroot_open_literal(root_fd, path_parent(remount->container->runtime->arena, destination),
	                            O_PATH | O_DIRECTORY, err);

	if (parent_fd < 0)
		return -1;
	if (fchdir(parent_fd) < 0)
		return fail_errno(err, "enter the directory above %s", destination);
	while (umount2(name, MNT_DETACH | UMOUNT_NOFOLLOW) == 0)
		continue;
	if (errno != EINVAL)
		return fail_errno(err, "unmount %s", destination);
	return inroot_open_literal(parent_fd, name, O_PATH | O_DIRECTORY, err);
}

/* The covers of protected paths go with the old overlay. The next exec puts them on the new one. */
static int swap_overlay(void *context, struct error *err)
{
	const struct remount *remount = context;
	autoclose int root_fd = container_enter_mounts(remount->container, err);
	struct submounts submounts = { 0 };
	struct mount_options options;

	if (root_fd < 0 ||
	    mount_options_parse(remount->container->runtime->arena, remount->mount, &options, err) < 0 ||
	    tree_restrict(remount->overlay_fd, options.top.set | options.tree.set, false, err) < 0 ||
	    take_submounts(remount, root_fd, &submounts, err) < 0 ||
	    (remount->container->record->protection && covers_unpin(root_fd, err) < 0))
		return -1;

	/* For a moment this process has the only copy of the submounts, so a signal to runa's group must
	 * spare it. */
	if (setsid() < 0)
		return fail_errno(err, "setsid");

	autoclose int target_fd = unmount_workspace(remount, root_fd, err);
	if (target_fd < 0 || tree_attach(remount->overlay_fd, target_fd, err) < 0)
		return -1;
	FOR_EACH (submount, submounts)
		if (tree_attach(submount->tree_fd, submount->target_fd, err) < 0)
			return -1;
	return 0;
}

static int mount_anew(struct container *container, const struct changeset *changeset, struct error *err)
{
	autoclose int proc_fd = procfs_open_root(err);
	struct remount remount = { container,
		                   proc_fd < 0 ? NULL : cow_find_workspace(container, changeset->record, err),
		                   .proc_fd = proc_fd };
	const struct mount_request request = { container->runtime->root,
		                               container->record,
		                               container->record->pid,
		                               container->pidfd,
		                               proc_fd,
		                               open_lower,
		                               &remount };

	if (!remount.mount || revision_forget_mount(changeset, err) < 0)
		return -1;

	autoclose int overlay_fd = remount.overlay_fd = cow_mount(changeset, &request, err);
	const struct helper_job job = { "the process that replaces the overlay", swap_overlay,
		                        .context = &remount };
	if (overlay_fd < 0 || changeset_save(changeset, err) < 0 || helper_call(&job, err) < 0)
		return -1;
	return cow_drop_seed(changeset, err);
}

/* Without CHANGESET_LAYER, the last call got as far as cow_drop_seed, and only the mark is left. */
int cow_remount(struct container *container, const struct changeset *changeset, struct error *err)
{
	if (!has_entry(changeset->fd, CHANGESET_REVISED))
		return 0;
	if (has_entry(changeset->fd, CHANGESET_LAYER) && mount_anew(container, changeset, err) < 0) {
		error_prefix(err, "give %s its workspace back", container->id);
		return fail_cure(
			err,
			"the held-back changes are whole: run this again, or go on with runa sandbox --from %s",
			container->id);
	}
	return revision_note_mounted(changeset, err);
}

static int find_submounts(void *context, struct error *err)
{
	const struct remount *remount = context;
	autoclose int root_fd = container_enter_mounts(remount->container, err);
	struct spot spot;

	if (root_fd < 0)
		return -1;
	FOR_EACH (mount, remount->container->config->mounts) {
		if (!is_submount(remount, mount))
			continue;

		autoclose int fd = open_submount(root_fd, mount->destination, &spot, err);
		if (fd < 0)
			return -1;
	}
	return 0;
}

int cow_check_remount(struct container *container, const struct changeset *changeset, struct error *err)
{
	struct remount remount = { .container = container };

	if (!(remount.mount = cow_find_workspace(container, changeset->record, err)))
		return -1;
	FOR_EACH (mount, container->config->mounts)
		if (is_submount(&remount, mount))
			return helper_call(
				&(struct helper_job){ "the process that looks for the workspace's mounts",
			                              find_submounts, .context = &remount },
				err);
	return 0;
}
