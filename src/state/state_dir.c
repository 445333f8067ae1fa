#include "state/state_dir.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"

#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

const char *state_dir_default_root(struct oci_arena *arena, bool in_user_namespace, uid_t host_uid)
{
	const char *runtime_dir = getenv("XDG_RUNTIME_DIR");

	if (geteuid() == 0 && (!in_user_namespace || access("/run", W_OK) == 0))
		return "/run/runa";
	if (runtime_dir && runtime_dir[0] == '/')
		return mem_format(arena, "%s/runa", runtime_dir);
	runtime_dir = mem_format(arena, "/run/user/%u", host_uid);
	if (access(runtime_dir, W_OK) == 0)
		return mem_format(arena, "%s/runa", runtime_dir);
	return mem_format(arena, "/tmp/runa-%u", host_uid);
}

/* State names hooks to run and processes to kill, so it must be the caller's own. */
static int check_owner(int fd, const char *path, struct error *err)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return fail_errno(err, "stat %s", path);
	if (!file_only_owner_writes(&status, geteuid(), S_IWGRP))
		return fail(err,
		            "state directory %s can be written by others; pass a --root that only you can "
		            "write",
		            path);
	return 0;
}

int state_dir_open_root(const char *root, bool create, struct error *err)
{
	autoclose int fd = create ? file_make_dirs(root, 0700, err) : open(root, DIRECTORY_FLAGS);

	if (fd < 0)
		return create ? fail_context(err, "--root") : fail_errno(err, "open %s", root);
	return check_owner(fd, root, err) < 0 ? -1 : fd_take(&fd);
}

int state_dir_lock(int dir_fd, enum state_lock lock, struct error *err)
{
	static const int operations[] = { LOCK_UN, LOCK_SH, LOCK_EX };

	if (TEMP_FAILURE_RETRY(flock(dir_fd, operations[lock])) < 0)
		return fail_errno(err, "lock the container's state");
	return 0;
}

bool state_dir_is_locked(int dir_fd)
{
	autoclose int probe = openat(dir_fd, ".", DIRECTORY_FLAGS);

	return probe >= 0 && flock(probe, LOCK_SH | LOCK_NB) < 0;
}

static int open_locked(int root_fd, const char *id, enum state_lock lock, struct error *err)
{
	autoclose int fd = openat(root_fd, id, DIRECTORY_FLAGS | O_NOFOLLOW);
	struct stat held, named;

	if (fd < 0)
		return fail_errno(err, "open the state of %s", id);
	if (check_owner(fd, id, err) < 0)
		return -1;
	if (lock == STATE_UNLOCKED)
		return fd_take(&fd);
	if (state_dir_lock(fd, lock, err) < 0)
		return -1;

	/* It may have been deleted while we waited, and the id given to another. */
	if (fstat(fd, &held) < 0 || fstatat(root_fd, id, &named, AT_SYMLINK_NOFOLLOW) < 0)
		return fail_errno(err, "stat the state of %s", id);
	errno = ENOENT;
	return held.st_ino == named.st_ino ? fd_take(&fd) : fail_errno(err, "open the state of %s", id);
}

int state_dir_claim(const char *root, const char *id, struct error *err)
{
	autoclose int root_fd = state_dir_open_root(root, true, err);

	if (root_fd < 0)
		return -1;
	if (mkdirat(root_fd, id, 0700) < 0) {
		if (errno == EEXIST)
			return fail(
				err,
				"container with given ID already exists: %s; delete it, or choose another",
				id);
		return fail_errno(err, "create %s/%s", root, id);
	}

	int fd = open_locked(root_fd, id, STATE_EXCLUSIVE, err);
	if (fd < 0 && err->errnum == ENOENT)
		return fail(err, "container %s was deleted while it was being created", id);
	if (fd < 0)
		unlinkat(root_fd, id, AT_REMOVEDIR);
	return fd;
}

int state_dir_open(const char *root, const char *id, enum state_lock lock, struct error *err)
{
	autoclose int root_fd = state_dir_open_root(root, false, err);
	int fd = root_fd < 0 ? -1 : open_locked(root_fd, id, lock, err);

	if (fd < 0 && err->errnum == ENOENT)
		return fail_as(err, ERROR_NOT_FOUND, "container does not exist: %s", id);
	return fd;
}

/* Enters subdirectories for no more than levels, and so never goes far if something is mounted there. */
static int empty_directory(int parent_fd, const char *name, int levels) /* NOLINT(misc-no-recursion) */
{
	autoclosedir DIR *dir = dir_open(parent_fd, name);
	struct dirent *entry;

	if (!dir)
		return -1;
	while ((entry = dir_next(dir))) {
		if (unlinkat(dirfd(dir), entry->d_name, 0) == 0 || errno == ENOENT)
			continue;
		if (errno != EISDIR ||
		    (levels > 0 && empty_directory(dirfd(dir), entry->d_name, levels - 1) < 0) ||
		    unlinkat(dirfd(dir), entry->d_name, AT_REMOVEDIR) < 0)
			return -1;
	}
	return errno ? -1 : 0;
}

int state_dir_remove(const char *root, const char *id, int dir_fd, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *path = mem_format(&scratch, "%s/%s", root, id);

	return empty_directory(dir_fd, ".", 1) < 0 || rmdir(path) < 0 ? fail_errno(err, "remove %s", path)
	                                                              : 0;
}

int state_dir_list(struct oci_arena *arena, const char *root, struct oci_strings *ids, struct error *err)
{
	autoclose int root_fd = state_dir_open_root(root, false, err);
	autoclosedir DIR *dir = root_fd < 0 ? NULL : dir_open(root_fd, ".");
	struct dirent *entry;

	*ids = (struct oci_strings){ 0 };
	if (root_fd < 0)
		return -1;
	while (dir && (entry = dir_next(dir)))
		if (entry->d_name[0] != '@' && (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN))
			LIST_APPEND(arena, *ids, mem_strdup(arena, entry->d_name));
	if (errno)
		return fail_errno(err, "list %s", root);
	if (ids->len)
		qsort(ids->items, ids->len, sizeof(*ids->items), text_compare);
	return 0;
}
