#include "overlay/apply.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/kernel.h"
#include "base/list.h"
#include "base/text.h"
#include "overlay/tree_walker.h"

/* The functions that take no struct error return -1 and errno. */

#define TIMES_OF(node)                                                                                       \
	((const struct timespec[]){ { .tv_nsec = UTIME_OMIT },                                               \
	                            { (node)->facts.mtime, (node)->facts.mtime_ns } })

/* Copies only user.* attributes, which grant no privilege, and none of those that an overlay would act on. */
static int copy_attributes(int from, int to)
{
	char names[XATTR_LIST_MAX], value[XATTR_SIZE_MAX];
	ssize_t length = flistxattr(from, names, sizeof(names));

	for (const char *name = names; name < names + (length > 0 ? length : 0); name += strlen(name) + 1) {
		if (!text_after(name, "user.") || text_after(name, MARKS_USER) ||
		    text_after(name, "user.fuseoverlayfs."))
			continue;

		ssize_t size = fgetxattr(from, name, value, sizeof(value));
		if (size < 0 || (fsetxattr(to, name, value, (size_t)size, 0) < 0 && errno != ENOTSUP))
			return -1;
	}
	return length < 0 && errno != ENOTSUP ? -1 : 0;
}

static int set_metadata(const struct apply *apply, const struct node *node, int fd)
{
	if (apply->uid != (uid_t)-1 && fchown(fd, apply->uid, apply->gid) < 0)
		return -1;
	return fchmod(fd, node->facts.mode & (APPLIED_MODE | apply->further_mode)) < 0
	               ? -1
	               : futimens(fd, TIMES_OF(node));
}

static int stage_file(const struct apply *apply, int dir_fd, const struct node *node, const char *name)
{
	autoclose int from = open_entry(dir_fd, node->name, O_RDONLY | O_NONBLOCK);
	autoclose int to =
		from < 0 ? -1 : openat(apply->stage_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (to < 0)
		return -1;

	bool cloned = apply->may_clone && ioctl(to, FICLONE, from) == 0;
	if ((!cloned && file_copy_sparse(from, to, (off_t)node->facts.size) < 0) ||
	    copy_attributes(from, to) < 0)
		return -1;
	return set_metadata(apply, node, to);
}

static int stage_symlink(const struct apply *apply, int dir_fd, const struct node *node, const char *name)
{
	char target[PATH_MAX + 1] = "";

	if (readlinkat(dir_fd, node->name, target, PATH_MAX) < 0 ||
	    symlinkat(target, apply->stage_fd, name) < 0)
		return -1;
	if (apply->uid != (uid_t)-1 &&
	    fchownat(apply->stage_fd, name, apply->uid, apply->gid, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	return utimensat(apply->stage_fd, name, TIMES_OF(node), AT_SYMLINK_NOFOLLOW);
}

static int stage_fifo(const struct apply *apply, const struct node *node, const char *name)
{
	if (mkfifoat(apply->stage_fd, name, 0600) < 0)
		return -1;

	autoclose int fd = open_entry(apply->stage_fd, name, O_RDONLY | O_NONBLOCK);
	return fd < 0 ? -1 : set_metadata(apply, node, fd);
}

static int stage_directory(const struct apply *apply, int dir_fd, const struct node *node, const char *name)
{
	if (mkdirat(apply->stage_fd, name, 0700) < 0)
		return -1;

	autoclose int from = open_entry(dir_fd, node->name, O_RDONLY | O_DIRECTORY);
	autoclose int to = from < 0 ? -1 : open_entry(apply->stage_fd, name, O_RDONLY | O_DIRECTORY);
	return to < 0 ? -1 : copy_attributes(from, to);
}

static int stage_node(const struct apply *apply, int dir_fd, const struct node *node)
{
	struct stage_name name = changes_stage_name(node);

	if (node->leader)
		return linkat(apply->stage_fd, changes_stage_name(node->leader).text, apply->stage_fd,
		              name.text, 0);
	switch (node->facts.mode & S_IFMT) {
	case S_IFDIR:
		return stage_directory(apply, dir_fd, node, name.text);
	case S_IFLNK:
		return stage_symlink(apply, dir_fd, node, name.text);
	case S_IFIFO:
		return stage_fifo(apply, node, name.text);
	default:
		return stage_file(apply, dir_fd, node, name.text);
	}
}

int apply_stage(const struct apply *apply, struct error *err)
{
	autowalker struct tree_walker upper = WALKER_AT(apply->plan->arena, apply->upper_fd);
	autowalker struct tree_walker host = WALKER_AT(apply->plan->arena, apply->host_fd);

	FOR_EACH (item, apply->plan->upper) {
		const struct node *node = *item, *source = node->origin ? node->origin : node;

		if (node->action != ACTION_NEW)
			continue;

		/* A directory that stands for a part of a removed one has nothing to be copied from. */
		if (node_is_directory(node) && !node_is_directory(source)) {
			if (mkdirat(apply->stage_fd, changes_stage_name(node).text, 0700) < 0)
				return node_fail(node, "create", err);
			continue;
		}

		int dir_fd = walker_go(node->from_host ? &host : &upper, source->parent, err);
		if (dir_fd < 0)
			return -1;
		if (stage_node(apply, dir_fd, node) < 0)
			return node_fail(node, "copy", err);
	}
	return 0;
}

/* 1 if the stage holds the node, 0 if not. */
static int is_staged(const struct apply *apply, const struct node *node, struct error *err)
{
	struct stat status;

	if (fstatat(apply->stage_fd, changes_stage_name(node).text, &status, AT_SYMLINK_NOFOLLOW) == 0)
		return 1;
	return errno == ENOENT ? 0 : node_fail(node, "look in the stage for", err);
}

/*
 * In reverse order, children before their directory, so that each is still at the path that the baseline has.
 */
int apply_detach(const struct apply *apply, struct error *err)
{
	autowalker struct tree_walker walker = WALKER_AT(apply->plan->arena, apply->target_fd);

	for (size_t i = apply->plan->baseline.len - 1; i > 0; i--) {
		const struct node *node = apply->plan->baseline.items[i];
		int done = node->action == ACTION_REMOVED || node->action == ACTION_LEAVES
		                   ? is_staged(apply, node, err)
		                   : 1;

		if (done > 0)
			continue;

		int dir_fd = done < 0 ? -1 : walker_go(&walker, node->parent, err);
		if (dir_fd < 0)
			return -1;
		if (renameat(dir_fd, node->name, apply->stage_fd, changes_stage_name(node).text) < 0 &&
		    errno != ENOENT)
			return node_fail(node, "move away", err);
	}
	return 0;
}

static int place(const struct apply *apply, const struct node *node, int dir_fd)
{
	struct stage_name name = changes_stage_name(node);

	if (!node->covered || node->covered->action != ACTION_REPLACED) {
		int result = renameat2(apply->stage_fd, name.text, dir_fd, node->name, RENAME_NOREPLACE);

		if (result == 0 || errno != EINVAL) /* NFS lacks the flag */
			return result;
	}
	return renameat(apply->stage_fd, name.text, dir_fd, node->name);
}

int apply_place(const struct apply *apply, struct error *err)
{
	autowalker struct tree_walker walker = WALKER_AT(apply->plan->arena, apply->target_fd);

	FOR_EACH (item, apply->plan->upper) {
		const struct node *node = *item;
		int due = node->action == ACTION_NEW || node->action == ACTION_ARRIVES
		                  ? is_staged(apply, node, err)
		                  : 0;

		if (due == 0)
			continue;

		int dir_fd = due < 0 ? -1 : walker_go(&walker, node->parent, err);
		if (dir_fd < 0)
			return -1;
		if (place(apply, node, dir_fd) < 0)
			return node_fail(node, "put in place", err);
	}
	return 0;
}

/* A directory that the workspace had keeps its owner and its own set-gid bit. */
static int finish_directory(const struct apply *apply, const struct node *node, int fd)
{
	const struct node *twin = node->twin;

	if (!twin)
		return set_metadata(apply, node, fd);
	if (changes_mode(node) && fchmod(fd, (node->facts.mode & APPLIED_MODE) |
	                                             (node->facts.mode & twin->facts.mode & S_ISGID)) < 0)
		return -1;
	if (node->facts.mtime == twin->facts.mtime && node->facts.mtime_ns == twin->facts.mtime_ns)
		return 0;
	return futimens(fd, TIMES_OF(node)) < 0 && errno != EPERM ? -1 : 0;
}

int apply_finish(const struct apply *apply, struct error *err)
{
	autowalker struct tree_walker walker = WALKER_AT(apply->plan->arena, apply->target_fd);

	for (size_t i = apply->plan->upper.len; i-- > 0;) {
		const struct node *node = apply->plan->upper.items[i];

		if (node->action == ACTION_NONE || !node_is_directory(node))
			continue;

		int fd = walker_go(&walker, node, err);
		if (fd < 0 && err->errnum != ENOENT) /* the host has removed it since */
			return -1;
		if (fd >= 0 && finish_directory(apply, node, fd) < 0)
			return node_fail(node, "set the mode and time of", err);
	}
	return 0;
}
