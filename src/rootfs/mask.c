#include "rootfs/mask.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "base/list.h"
#include "base/path.h"
#include "policy/egress.h"
#include "rootfs/dev.h"
#include "rootfs/target.h"

/* What hides a file, and the path in the staging tmpfs of what hides a directory. */
struct covers {
	int null_fd;
	const char *empty_dir;
};

/*
 * 1 if the path is there, 0 if not. Paths in /proc and /sys start from those mounts themselves: a container
 * that shares the image could rename the mount point, and a missing path needs no mask.
 */
static int find(const struct rootfs_plan *plan, const char *path, struct target *target, struct error *err)
{
	const char *clean = path_clean(plan->arena, path);
	enum zone zone = zone_of(clean);
	const char *rest = zone == ZONE_PROC || zone == ZONE_SYS ? clean + strlen(zone_path(zone)) : "";

	if (*rest && plan->zone_fds[zone] >= 0)
		target->fd = inroot_open(plan->zone_fds[zone], rest, O_PATH, err);
	else
		target->fd = inroot_open(plan->root_fd, clean, O_PATH, err);
	if (target->fd < 0)
		return err->errnum == ENOENT || err->errnum == ENOTDIR ? 0 : -1;
	return spot_of(target->fd, &target->spot, err) < 0 ? -1 : 1;
}

static int make_readonly(const struct rootfs_plan *plan, const char *path, struct error *err)
{
	autotarget struct target target = NO_TARGET;
	const bool recursive = !plan_is_plain(plan);
	int found = find(plan, path, &target, err);
	autoclose int tree = -1;

	if (found <= 0)
		return found;
	/* A mount needs no second one on top, which for the root or /proc would even be bypassed. */
	if (target.spot.mount_root)
		return tree_restrict(target.fd, MOUNT_ATTR_RDONLY, recursive, err);
	tree = tree_clone(target.fd, "", true, err);
	if (tree < 0 || tree_restrict(tree, MOUNT_ATTR_RDONLY, recursive, err) < 0)
		return -1;
	return tree_attach(tree, target.fd, err);
}

static int hide(const struct rootfs_plan *plan, const struct covers *covers, const char *path,
                struct error *err)
{
	autotarget struct target target = NO_TARGET;
	int result = find(plan, path, &target, err);

	if (result <= 0)
		return result;
	result = target_is_root(plan, &target.spot, err);
	if (result != 0)
		return result < 0 ? -1
		                  : fail(err, "it leads to the container's root, which cannot be masked");
	if (S_ISDIR(target.spot.mode))
		return tree_bind(plan->staging_fd, covers->empty_dir, 0, target.fd, err);
	return tree_bind(covers->null_fd, "", 0, target.fd, err);
}

/* Clones inherit the flags. The tmpfs is itself the empty directory, unless it may hold copies of files. */
static int prepare_empty_dir(const struct rootfs_plan *plan, struct covers *covers, struct error *err)
{
	const uint64_t inert =
		plan_is_plain(plan) ? 0 : MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC;
	const bool has_copies =
		plan->request.extras->home || plan->request.trust || profile_has_hosts(plan->request.profile);

	covers->empty_dir = has_copies ? "empty" : "";
	if (*covers->empty_dir && mkdirat(plan->staging_fd, covers->empty_dir, 0555) < 0)
		return fail_errno(err, "create an empty directory");
	return tree_restrict(plan->staging_fd, MOUNT_ATTR_RDONLY | inert, false, err);
}

static int hide_all(const struct rootfs_plan *plan, struct error *err)
{
	autoclose int null = dev_open_null(plan, err);
	struct covers covers = { .null_fd = null };

	if (null < 0 || prepare_empty_dir(plan, &covers, err) < 0)
		return fail_context(err, "linux.maskedPaths");
	FOR_EACH (path, plan->linux_->masked_paths)
		if (hide(plan, &covers, *path, err) < 0)
			return fail_context(err, "linux.maskedPaths: %s", *path);
	return 0;
}

int mask_apply(struct rootfs_plan *plan, struct error *err)
{
	FOR_EACH (path, plan->linux_->readonly_paths)
		if (make_readonly(plan, *path, err) < 0)
			return fail_context(err, "linux.readonlyPaths: %s", *path);
	return plan->linux_->masked_paths.len ? hide_all(plan, err) : 0;
}
