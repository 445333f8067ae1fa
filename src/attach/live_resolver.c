#include "attach/live_resolver.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/fsmount.h"
#include "base/helper_call.h"
#include "base/inroot.h"
#include "base/text.h"
#include "container/inside.h"
#include "rootfs/resolver.h"
#include "rootfs/tree.h"

#define MAX_FILE_BYTES (4 << 20)
#define INERT (MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC)

struct live_cover {
	const struct container *container;
	const char *path; /* in /etc */
	const struct host_rules
		*dropped; /* from the file's text; NULL to replace it with RESOLVER_SETTINGS */
	int copy_fd;      /* a detached mount of the new file, or -1 if the old one will do */
};

/* NULL if the file needs no change. access(2) ignores capabilities, so the copy shows nothing new. */
static const char *new_text(const struct live_cover *cover, int root_fd)
{
	struct oci_arena *arena = cover->container->runtime->arena;
	struct error unfit;
	const char *text = access(cover->path, R_OK) == 0
	                           ? inroot_read(arena, root_fd, cover->path, MAX_FILE_BYTES, &unfit)
	                           : NULL;

	if (cover->dropped)
		return text ? hosts_file_without(arena, text, cover->dropped) : NULL;
	return text_equal(text, RESOLVER_SETTINGS) ? NULL : RESOLVER_SETTINGS;
}

/*
 * Before Linux 6.15, open_tree clones only what is attached in the caller's namespace. So the tmpfs is
 * attached in a copy of the sandbox's, which ends with this child.
 */
static int make_copy(void *context, struct error *err)
{
	struct live_cover *cover = context;
	autoclose int root_fd = container_enter_mounts(cover->container, err);
	const char *text = root_fd < 0 ? NULL : new_text(cover, root_fd), *name = basename(cover->path);

	if (!text)
		return root_fd < 0 ? -1 : 0;
	if (unshare(CLONE_NEWNS) < 0)
		return fail_errno(err, "copy the sandbox's mounts");

	autoclose int own_root_fd = open("/", O_PATH | O_CLOEXEC);
	autoclose int tmpfs_fd = filesystem_create(&(struct filesystem){ "tmpfs", .attrs = INERT }, err);
	if (tmpfs_fd < 0 || file_replace(tmpfs_fd, name, text, strlen(text), 0644, err) < 0 ||
	    tree_propagate(own_root_fd, MS_PRIVATE, err) < 0 || tree_attach(tmpfs_fd, own_root_fd, err) < 0)
		return -1;
	cover->copy_fd = tree_clone(tmpfs_fd, name, false, err);
	return cover->copy_fd < 0 ? -1 : tree_restrict(cover->copy_fd, MOUNT_ATTR_RDONLY, false, err);
}

/*
 * A sandbox's root is a tmpfs of its own, which only its mount makes read-only. The file is made through a
 * second mount, which no process inside can reach. Any other /etc is an image's or a share, and is not
 * written.
 */
static int make_mount_point(int root_fd, int etc_fd, const char *path, struct error *err)
{
	struct spot root, etc;

	if (spot_of(root_fd, &root, err) < 0 || spot_of(etc_fd, &etc, err) < 0)
		return -1;
	if (etc.mount_id != root.mount_id)
		return fail(
			err,
			"the sandbox's /etc, from its --rootfs or a shared path, has no such file to mount over; "
			"create an empty one there, and run this again");

	autoclose int writable_fd = tree_clone(root_fd, "", true, err);
	if (writable_fd < 0 ||
	    tree_change(writable_fd, (struct mount_attrs){ .clear = MOUNT_ATTR_RDONLY }, false, err) < 0)
		return -1;

	autoclose int made_fd = inroot_ensure(writable_fd, path, S_IFREG, err);
	return made_fd < 0 ? -1 : 0;
}

/* The copy covers a symlink itself, wherever that points. */
static int attach_copy(void *context, struct error *err)
{
	const struct live_cover *cover = context;
	const char *name = basename(cover->path);
	autoclose int root_fd = container_enter_mounts(cover->container, err);
	autoclose int etc_fd = root_fd < 0 ? -1 : inroot_open(root_fd, "/etc", O_PATH | O_DIRECTORY, err);

	if (etc_fd < 0 || (faccessat(etc_fd, name, F_OK, AT_SYMLINK_NOFOLLOW) < 0 && errno == ENOENT &&
	                   make_mount_point(root_fd, etc_fd, cover->path, err) < 0))
		return -1;

	autoclose int entry_fd = openat(etc_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	return entry_fd < 0 ? fail_errno(err, "open it") : tree_attach(cover->copy_fd, entry_fd, err);
}

static int replace(const struct container *container, const char *path, const struct host_rules *dropped,
                   struct error *err)
{
	struct live_cover cover = { container, path, dropped, -1 };
	const struct helper_job copying = { "the process that copies it", make_copy, &cover,
		                            .fds = &cover.copy_fd, .fd_count = 1 };
	const struct helper_job attaching = { "the process that mounts it", attach_copy, .context = &cover };
	int result = helper_call(&copying, err);

	if (result == 0 && cover.copy_fd >= 0)
		result = helper_call(&attaching, err);
	fd_close(&cover.copy_fd);
	return result < 0 ? fail_context(err, "replace %s", path) : 0;
}

int live_resolver_point_at_proxy(const struct container *container, struct error *err)
{
	return replace(container, "/etc/resolv.conf", NULL, err);
}

int live_resolver_drop_names(const struct container *container, const struct host_rules *rules,
                             struct error *err)
{
	return replace(container, "/etc/hosts", rules, err);
}
