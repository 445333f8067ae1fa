#include "rootfs/target.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"

#define MAX_QUICK_DEPTH 4

void target_close(struct target *target)
{
	fd_close(&target->fd);
}

int target_is_root(const struct rootfs_plan *plan, const struct spot *spot, struct error *err)
{
	struct spot root;

	if (!spot->mount_root)
		return 0;
	if (spot_of(plan->root_fd, &root, err) < 0)
		return -1;
	return root.mount_id == spot->mount_id;
}

int target_check_landing(const char *destination, const char *landing, struct error *err)
{
	enum zone zone = zone_of(landing);

	if (text_equal(landing, "/"))
		return fail(err, "a symlink leads %s to the container's root; remove the link", destination);
	/* Debian links /run/shm to /dev/shm. */
	if (zone == ZONE_COUNT || path_within(landing, "/dev/shm"))
		return 0;
	if (zone == zone_of(destination) && !text_equal(landing, zone_path(zone)))
		return 0;
	return fail(err,
	            "a symlink leads %s to %s, and nothing may be mounted in %s that way; remove the link",
	            destination, landing, zone_path(zone));
}

static int check_redirection(struct rootfs_plan *plan, const char *path, int fd, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *root = spot_path(&scratch, plan->root_fd, err);
	const char *landing = root ? spot_path(&scratch, fd, err) : NULL;

	if (!landing)
		return -1;
	if (!path_within(landing, root))
		return fail(err, "%s was moved out of the root while it was being opened", path);
	plan->redirected = true;
	return target_check_landing(path, path_clean(&scratch, landing + strlen(root)), err);
}

/* Under `readonly` the image's submounts are sealed already, but the host's view of them is not. */
static int ensure(struct rootfs_plan *plan, const char *path, mode_t type, struct error *err)
{
	autoclose int fd = inroot_ensure(plan->root_fd, path, type, err);

	if (fd < 0 && err->errnum == EROFS && plan_enforces(plan, CONTROL_READONLY) &&
	    !plan->request.empty_root) {
		struct error ignored;

		fd = inroot_ensure(plan->image_fd, path, type, &ignored);
		fd_close(&fd);
		fd = inroot_open(plan->root_fd, path, O_PATH, &ignored);
	}
	return fd < 0 ? -1 : 0;
}

int rootfs_ensure_directory(struct rootfs_plan *plan, const char *path, struct error *err)
{
	if (!plan->request.empty_root)
		return ensure(plan, path, S_IFDIR, err);

	autoclose int fd = inroot_open(plan->root_fd, path, O_PATH | O_DIRECTORY, err);
	return fd < 0 ? fail_cure(err, "create that directory first, or choose another with --cwd") : 0;
}

/*
 * An empty root lacks every mount point, so this makes one without looking first. It returns an O_PATH
 * descriptor, or -1 for a path that exists or has a symlink in it, which target_open then handles.
 */
/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_QUICK_DEPTH deep */
static int create_quickly(const struct rootfs_plan *plan, const char *path, mode_t type, int depth)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *slash = strrchr(path, '/'), *name = slash + 1;
	const char *above = mem_strndup(&scratch, path, (size_t)(slash - path));
	struct error problem;
	autoclose int parent = inroot_open_literal(plan->root_fd, above, O_PATH, &problem);

	if (parent < 0 && problem.errnum == ENOENT && *above && depth < MAX_QUICK_DEPTH)
		parent = create_quickly(plan, above, S_IFDIR, depth + 1);
	if (parent < 0 ||
	    (type == S_IFDIR ? mkdirat(parent, name, 0755) : mknodat(parent, name, S_IFREG | 0644, 0)) < 0)
		return -1;
	return inroot_open_literal(parent, name, O_PATH, &problem);
}

static int create_missing(struct rootfs_plan *plan, const char *path, mode_t type, struct error *err)
{
	if (ensure(plan, path, type, err) == 0)
		return 0;
	if (err->errnum == EROFS)
		return fail_cure(
			err,
			"the mount point %s is missing, and root.path or the mount that would hold it is "
			"read-only: create it beforehand",
			path);
	if (err->errnum == EACCES || err->errnum == EOVERFLOW)
		return fail_cure(
			err,
			"create the mount point %s beforehand, or give its directory to the container's root",
			path);
	return -1;
}

/* Most paths hold no symlink, and then there is no need to ask where they lead. */
static int resolve(struct rootfs_plan *plan, const char *path, struct error *err)
{
	autoclose int fd = inroot_open_literal(plan->root_fd, path, O_PATH, err);

	if (fd < 0 && err->errnum == ELOOP) {
		fd = inroot_open(plan->root_fd, path, O_PATH, err);
		if (fd >= 0 && check_redirection(plan, path, fd, err) < 0)
			return -1;
	}
	return fd_take(&fd);
}

int target_open(struct rootfs_plan *plan, const char *path, mode_t type, struct target *target,
                struct error *err)
{
	target->fd = resolve(plan, path, err);
	if (target->fd < 0 && err->errnum == ENOENT && type) {
		if (create_missing(plan, path, type, err) < 0)
			return -1;
		target->created = true;
		target->fd = resolve(plan, path, err);
	}
	if (target->fd < 0 || spot_of(target->fd, &target->spot, err) < 0)
		return -1;
	if (type && S_ISDIR(target->spot.mode) != (type == S_IFDIR)) {
		errno = ENOTDIR;
		return fail_errno(err,
		                  type == S_IFDIR ? "mount a directory on the file %s"
		                                  : "mount a file on the directory %s",
		                  path);
	}
	return 0;
}

int target_open_parent(struct rootfs_plan *plan, const char *path, struct target *target, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	size_t length = (size_t)(strrchr(path, '/') - path);

	return target_open(plan, length ? mem_strndup(&scratch, path, length) : "/", S_IFDIR, target, err);
}

static bool needs_ordinary_directory(const struct mount_step *step)
{
	enum zone zone = zone_of(step->destination);

	return text_equal(step->mount->type, "proc") || text_equal(step->mount->type, "sysfs") ||
	       (zone != ZONE_COUNT && text_equal(step->destination, zone_path(zone)));
}

/* Opens the last component itself, so that nothing can be swapped in after the check. */
static int open_ordinary_directory(struct rootfs_plan *plan, const char *path, struct target *target,
                                   struct error *err)
{
	autotarget struct target parent = NO_TARGET;
	const char *name = strrchr(path, '/') + 1;

	if (target_open_parent(plan, path, &parent, err) < 0)
		return -1;
	target->fd = openat(parent.fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (target->fd < 0 && errno == ENOENT) {
		if (create_missing(plan, path, S_IFDIR, err) < 0)
			return -1;
		target->created = true;
		target->fd = openat(parent.fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	}
	if (target->fd < 0)
		return fail_errno(err, "open %s", path);
	if (spot_of(target->fd, &target->spot, err) < 0)
		return -1;
	if (!S_ISDIR(target->spot.mode))
		return fail(
			err,
			"%s must be mounted on ordinary directory, but the image has a %s there; remove it",
			path, S_ISLNK(target->spot.mode) ? "symlink" : "file");
	return 0;
}

int target_open_step(struct rootfs_plan *plan, const struct mount_step *step, mode_t type,
                     struct target *target, struct error *err)
{
	if (type == S_IFDIR && needs_ordinary_directory(step))
		return open_ordinary_directory(plan, step->destination, target, err);
	if (plan->request.empty_root &&
	    (target->fd = create_quickly(plan, step->destination, type, 0)) >= 0) {
		target->created = true;
		return spot_of(target->fd, &target->spot, err);
	}
	return target_open(plan, step->destination, type, target, err);
}
