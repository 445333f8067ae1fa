#include "rootfs/rootfs.h"

#include <errno.h>
#include <fcntl.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "base/list.h"
#include "base/text.h"
#include "rootfs/account.h"
#include "rootfs/bind.h"
#include "rootfs/cgroupfs.h"
#include "rootfs/dev.h"
#include "rootfs/filesystem.h"
#include "rootfs/layers.h"
#include "rootfs/mask.h"
#include "rootfs/resolver.h"
#include "rootfs/root.h"
#include "rootfs/target.h"

int rootfs_root_fd(const struct rootfs_plan *plan)
{
	return plan->root_fd;
}

static int seal(int *tree_fd, struct error *err)
{
	autoclose int tree = fd_take(tree_fd);

	return tree < 0 ? 0 : tree_restrict(tree, MOUNT_ATTR_RDONLY, false, err);
}

/*
 * A read-only tmpfs must first get its mount points and devices. So that descriptors stay few, the oldest is
 * sealed early when there are many; /dev has a slot of its own.
 */
static int seal_later(struct rootfs_plan *plan, const struct mount_step *step, int tree_fd, struct error *err)
{
	size_t slot =
		text_equal(step->destination, "/dev") ? 0 : 1 + plan->unsealed_count++ % (MAX_UNSEALED - 1);

	if (seal(&plan->unsealed_fds[slot], err) < 0)
		return -1;
	plan->unsealed_fds[slot] = fcntl(tree_fd, F_DUPFD_CLOEXEC, 0);
	return plan->unsealed_fds[slot] < 0 ? fail_errno(err, "keep the mount open") : 0;
}

static int cancel_seal(struct rootfs_plan *plan, uint64_t mount_id, struct error *err)
{
	FOR_EACH_ROW (fd, plan->unsealed_fds) {
		struct spot spot;

		if (*fd < 0)
			continue;
		if (spot_of(*fd, &spot, err) < 0)
			return -1;
		if (spot.mount_id == mount_id)
			fd_close(fd);
	}
	return 0;
}

static int mount_by_kind(struct rootfs_plan *plan, struct mount_step *step,
                         const struct rootfs_parent *parent, struct error *err)
{
	switch (step->kind) {
	case MOUNT_BIND:
		return bind_mount(plan, step, parent, err);
	case MOUNT_CGROUP:
		return cgroupfs_mount(plan, step, err);
	case MOUNT_REMOUNT:
		return filesystem_remount(plan, step, err);
	case MOUNT_FILESYSTEM:
		break;
	}
	return filesystem_mount(plan, step, err);
}

static int perform(struct rootfs_plan *plan, struct mount_step *step, const struct rootfs_parent *parent,
                   struct error *err)
{
	autoclose int tree = mount_by_kind(plan, step, parent, err);
	enum zone zone = zone_of(step->destination);
	struct spot spot = { 0 };

	if (tree < 0 || (plan->has_remount && spot_of(tree, &spot, err) < 0))
		return -1;
	step->mount_id = spot.mount_id;
	if (step->kind == MOUNT_FILESYSTEM && text_equal(step->mount->type, "tmpfs") &&
	    root_add_files(plan, step->destination, err) < 0)
		return -1;
	FOR_EACH (propagation, step->options.propagations)
		if (tree_propagate(tree, *propagation, err) < 0)
			return -1;
	if (filesystem_is_sealed_late(step) && seal_later(plan, step, tree, err) < 0)
		return -1;
	if (filesystem_remounts_writable(step) && cancel_seal(plan, spot.mount_id, err) < 0)
		return -1;
	if (zone != ZONE_COUNT && step->kind != MOUNT_REMOUNT &&
	    text_equal(step->destination, zone_path(zone))) {
		fd_close(&plan->zone_fds[zone]);
		plan->zone_fds[zone] = fd_take(&tree);
	}
	return 0;
}

/* Otherwise a recursive bind of a directory above root.path would copy the new /proc, before it is masked. */
static int set_root_bindable(const struct rootfs_plan *plan, bool bindable, struct error *err)
{
	if (!plan_enforces(plan, CONTROL_MOUNTS))
		return 0;
	return tree_propagate(plan->staging_fd, bindable ? MS_PRIVATE : MS_UNBINDABLE, err);
}

/* Landlock grants writes by these paths, so a symlink must not lead one to more than was mounted there. */
static int check_writable_path(const struct rootfs_plan *plan, const char *path, struct error *err)
{
	autoclose int fd = inroot_open_literal(plan->root_fd, path, O_PATH, err);
	struct spot spot;
	int is_root;

	if (fd >= 0)
		return 0;
	fd = inroot_open(plan->root_fd, path, O_PATH, err);
	if (fd < 0)
		return err->errnum == ENOENT ? 0 : -1;
	if (spot_of(fd, &spot, err) < 0 || (is_root = target_is_root(plan, &spot, err)) < 0)
		return -1;
	if (is_root || !spot.mount_root)
		return fail(
			err,
			"%s is to be writable, but a symlink leads it to something other than its own mount; remove the link",
			path);
	return 0;
}

/* Unless `readonly` is waived, each of them is a mount, and still in place if none was led astray. */
static int check_writable_paths(const struct rootfs_plan *plan, struct error *err)
{
	if (!plan_enforces(plan, CONTROL_LANDLOCK) ||
	    (!plan->redirected && plan_enforces(plan, CONTROL_READONLY)))
		return 0;
	FOR_EACH (path, plan->request.extras->writable)
		if (check_writable_path(plan, *path, err) < 0)
			return -1;
	return 0;
}

int rootfs_populate(struct rootfs_plan *plan, const struct rootfs_parent *parent, struct error *err)
{
	if (root_attach(plan, err) < 0 || set_root_bindable(plan, false, err) < 0)
		return fail_context(err, "root.path");
	if (layers_attach(plan, err) < 0)
		return -1;
	FOR_EACH (step, plan->steps)
		if (perform(plan, step, parent, err) < 0 ||
		    layers_give_parents(plan, step->destination, err) < 0)
			return fail_context(err, "%s", step->name);
	if (set_root_bindable(plan, true, err) < 0 || check_writable_paths(plan, err) < 0 ||
	    dev_populate(plan, parent, err) < 0)
		return -1;
	return account_provide(plan, err) < 0 ? -1 : resolver_provide(plan, err);
}

int rootfs_enter(struct rootfs_plan *plan, struct error *err)
{
	int result;

	if (trust_provide(plan, err) < 0)
		return -1;
	FOR_EACH_ROW (fd, plan->unsealed_fds)
		if (seal(fd, err) < 0)
			return fail_context(err, "make a tmpfs read-only");
	if (mask_apply(plan, err) < 0)
		return -1;
	FOR_EACH_ROW (fd, plan->zone_fds)
		fd_close(fd);
	fd_close(&plan->image_fd);
	fd_close(&plan->staging_fd);
	result = root_switch(plan, err);
	fd_close(&plan->root_fd);
	return result;
}
