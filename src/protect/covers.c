#include "protect/covers.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/inroot.h"
#include "base/list.h"
#include "base/path.h"
#include "base/text.h"
#include "rootfs/tree.h"

#define EMPTY_DIRECTORY "empty"

struct coverer {
	struct oci_arena *arena;
	int root_fd, pins_fd;
	dev_t pins_device;
};

/* What a path leads to inside the sandbox. */
struct seen {
	int fd;
	struct stat status;
	bool mount_root, read_only;
};

#define autoseen __attribute__((cleanup(seen_close)))

static void seen_close(struct seen *seen)
{
	fd_close(&seen->fd);
}

static int look(int dir_fd, const char *name, struct seen *seen, struct error *err)
{
	autoclose int fd = openat(dir_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct statfs filesystem;
	struct stat status;
	struct spot spot;

	if (fd < 0 || fstat(fd, &status) < 0 || fstatfs(fd, &filesystem) < 0)
		return fail_errno(err, "examine it");
	if (spot_of(fd, &spot, err) < 0)
		return -1;
	seen_close(seen);
	*seen = (struct seen){ fd_take(&fd), status, spot.mount_root, filesystem.f_flags & ST_RDONLY };
	return 0;
}

static bool is_stand_in(const struct coverer *coverer, const struct seen *seen)
{
	return seen->mount_root && seen->read_only && seen->status.st_dev == coverer->pins_device;
}

/* Returns the bind. */
static int bind_read_only(int source_fd, bool recursive, int target_fd, struct error *err)
{
	autoclose int tree = tree_clone(source_fd, "", recursive, err);

	if (tree < 0 || tree_restrict(tree, MOUNT_ATTR_RDONLY, recursive, err) < 0 ||
	    tree_attach(tree, target_fd, err) < 0)
		return -1;
	return fd_take(&tree);
}

static int pin(const struct coverer *coverer, const struct seen *directory, struct error *err)
{
	const char *name = mem_format(coverer->arena, "%jx-%jx", (uintmax_t)directory->status.st_dev,
	                              (uintmax_t)directory->status.st_ino);
	autoseen struct seen spot = { .fd = -1 };

	if (directory->mount_root || directory->read_only)
		return 0;
	if (mkdirat(coverer->pins_fd, name, 0700) < 0 && errno != EEXIST)
		return fail_errno(err, "make a place to pin a directory above it");
	if (look(coverer->pins_fd, name, &spot, err) < 0)
		return -1;
	if (is_stand_in(coverer, &spot))
		return 0;

	/* EINVAL: a mount of the host's lies beneath it, which a user namespace may not uncover. */
	autoclose int bind = bind_read_only(directory->fd, false, spot.fd, err);
	if (bind < 0 && err->errnum == EINVAL)
		bind = bind_read_only(directory->fd, true, spot.fd, err);
	return bind < 0 ? -1 : tree_bind(coverer->pins_fd, EMPTY_DIRECTORY, MOUNT_ATTR_RDONLY, bind, err);
}

/*
 * Pins the directories on the way to path. Returns 1 if that is there, and 0 if the command cannot reach it,
 * as when its held-back changes have put something else in its place.
 */
static int pin_way_to(const struct coverer *coverer, const char *path, struct seen *seen, struct error *err)
{
	struct oci_strings names = text_split(coverer->arena, path, "/");

	if (look(coverer->root_fd, ".", seen, err) < 0)
		return -1;
	FOR_EACH (name, names) {
		if (!S_ISDIR(seen->status.st_mode))
			return 0;
		if (pin(coverer, seen, err) < 0)
			return -1;
		if (look(seen->fd, *name, seen, err) < 0)
			return err->errnum == ENOENT ||
			                       (err->errnum == EACCES && seen->status.st_uid != geteuid())
			               ? 0
			               : -1;
	}
	return 1;
}

static int hide(const struct coverer *coverer, const struct found_path *found, const struct seen *seen,
                struct error *err)
{
	const char *name = EMPTY_DIRECTORY, *content = found->content ? found->content : "";
	size_t length = found->content ? found->length : 0;

	if (!S_ISDIR(seen->status.st_mode)) {
		name = mem_format(coverer->arena, "file-%" PRIx64, hash_bytes(content, length));
		if (faccessat(coverer->pins_fd, name, F_OK, AT_EACCESS) < 0 &&
		    file_replace(coverer->pins_fd, name, content, length, 0644, err) < 0)
			return -1;
	}
	return tree_bind(coverer->pins_fd, name, MOUNT_ATTR_RDONLY, seen->fd, err);
}

static int cover(const struct coverer *coverer, const struct found_path *found, const char *inside,
                 struct error *err)
{
	autoseen struct seen seen = { .fd = -1 };
	int reached = pin_way_to(coverer, inside, &seen, err);

	if (reached <= 0 || is_stand_in(coverer, &seen))
		return reached;
	/* What a symlink leads to has a place of its own in the survey. */
	if (found->level == LEVEL_HIDDEN && !S_ISLNK(seen.status.st_mode))
		return hide(coverer, found, &seen, err);

	if (seen.read_only)
		return 0;
	autoclose int bind = bind_read_only(seen.fd, true, seen.fd, err);
	return bind;
}

/* Where the mount shows a path of the host's; or NULL if it does not, or another mount lies over it there. */
static const char *shown_at(struct oci_arena *arena, const struct oci_mounts *mounts,
                            const struct oci_mount *mount, const char *path)
{
	if (!text_equal(mount->type, "bind") || !path_within(path, mount->source))
		return NULL;

	const char *inside = mem_format(arena, "%s%s", mount->destination, path + strlen(mount->source));
	for (const struct oci_mount *later = mount + 1; later < mounts->items + mounts->len; later++)
		if (path_within(inside, later->destination))
			return NULL;
	return inside;
}

static int cover_everywhere(const struct coverer *coverer, const struct oci_mounts *mounts,
                            const struct found_path *found, struct error *err)
{
	FOR_EACH (mount, *mounts) {
		const char *inside = shown_at(coverer->arena, mounts, mount, found->path);

		if (inside && cover(coverer, found, inside, err) < 0)
			return fail_context(err, "protect %.300s", text_printable(coverer->arena, inside));
	}
	return 0;
}

static bool shows_protected_paths(const struct scan *scan, const struct oci_mount *mount)
{
	const struct protection *protection = scan->protection;

	return text_equal(mount->type, "bind") &&
	       (scan_relative(scan, mount->source) || path_within(protection->workspace, mount->source) ||
	        (protection->git_directory && path_within(protection->git_directory, mount->source)));
}

/* A workspace in /tmp could otherwise be moved from under a later exec, which would find nothing to cover. */
static int pin_mounts(const struct coverer *coverer, const struct oci_mounts *mounts, const struct scan *scan,
                      bool at_start, struct error *err)
{
	FOR_EACH (mount, *mounts) {
		autoseen struct seen seen = { .fd = -1 };

		if (!shows_protected_paths(scan, mount))
			continue;

		int reached = pin_way_to(coverer, mount->destination, &seen, err);
		/* Later, a share is also gone from its place if the host has replaced its mount point. */
		if (at_start && (reached == 0 || (reached > 0 && !seen.mount_root)))
			reached = fail(
				err, "a symlink leads that mount elsewhere; give the path that it leads to");
		if (reached < 0)
			return fail_context(err, "protect %s", mount->destination);
	}
	return 0;
}

int covers_apply(int root_fd, const struct oci_mounts *mounts, const struct survey *survey, bool at_start,
                 struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	autoclose int pins_fd = inroot_open_literal(root_fd, COVERS_PINS, O_PATH | O_DIRECTORY, err);
	struct stat status;

	if (pins_fd < 0)
		return -1;
	if (fstat(pins_fd, &status) < 0 || (mkdirat(pins_fd, EMPTY_DIRECTORY, 0555) < 0 && errno != EEXIST))
		return fail_errno(err, "prepare " COVERS_PINS);

	const struct coverer coverer = { &scratch, root_fd, pins_fd, status.st_dev };
	if (pin_mounts(&coverer, mounts, &survey->scan, at_start, err) < 0)
		return -1;
	FOR_EACH (found, survey->scan.paths)
		if (found->level != LEVEL_OPEN && cover_everywhere(&coverer, mounts, found, err) < 0)
			return -1;
	return 0;
}

int covers_unpin(int root_fd, struct error *err)
{
	autoclose int pins_fd = inroot_open_literal(root_fd, COVERS_PINS, O_PATH | O_DIRECTORY, err);

	if (pins_fd < 0)
		return -1;

	autoclosedir DIR *dir = fchdir(pins_fd) < 0 ? NULL : dir_open(pins_fd, ".");
	const struct dirent *entry;
	while (dir && (entry = dir_next(dir)))
		while (umount2(entry->d_name, MNT_DETACH | UMOUNT_NOFOLLOW) == 0)
			continue;
	return errno ? fail_errno(err, "list " COVERS_PINS) : 0;
}
