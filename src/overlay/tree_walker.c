#include "overlay/tree_walker.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/list.h"
#include "overlay/changes.h"

#define CHUNK 65536

int open_entry(int dir_fd, const char *name, int flags)
{
	struct open_how how = {
		.flags = (unsigned)(flags | O_NOFOLLOW | O_CLOEXEC),
		.resolve = RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV,
	};

	return (int)syscall(SYS_openat2, dir_fd, name, &how, sizeof(how));
}

int open_directory(int dir_fd, const char *name, struct error *err)
{
	int fd = open_entry(dir_fd, name, O_RDONLY | O_DIRECTORY);

	return fd < 0 ? fail_errno(err, "open the directory %s", name) : fd;
}

int make_directory(int dir_fd, const char *name, struct error *err)
{
	int fd = mkdirat(dir_fd, name, 0700) < 0 ? -1 : open_entry(dir_fd, name, O_RDONLY | O_DIRECTORY);

	return fd < 0 ? fail_errno(err, "create the directory %s", name) : fd;
}

bool has_entry(int dir_fd, const char *name)
{
	struct stat status;

	return fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

void walker_close(struct tree_walker *walker)
{
	fd_close(&walker->fd);
	walker->depth = 0;
}

static int current(const struct tree_walker *walker)
{
	return walker->depth ? walker->fd : walker->root_fd;
}

static int step_to(struct tree_walker *walker, size_t depth, struct error *err)
{
	struct walker_step *step = &walker->trail.items[depth];
	bool down = depth > walker->depth;
	autoclose int fd =
		open_entry(current(walker), down ? step->node->name : "..", O_RDONLY | O_DIRECTORY);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return node_fail(step->node, "enter", err);
	if (!down && status.st_ino != step->inode) {
		errno = ESTALE;
		return node_fail(step->node, "a directory was moved meanwhile; return to", err);
	}
	step->inode = status.st_ino;
	fd_close(&walker->fd);
	walker->fd = fd_take(&fd);
	walker->depth = depth;
	return 0;
}

int walker_go(struct tree_walker *walker, const struct node *directory, struct error *err)
{
	const struct node *shared = directory;

	while (walker->trail.len <= directory->depth)
		LIST_APPEND(walker->arena, walker->trail, { 0 });
	while (shared->depth > walker->depth ||
	       (shared->depth > 0 && walker->trail.items[shared->depth].node != shared))
		shared = shared->parent;
	if (shared->depth == 0)
		walker_close(walker);
	while (walker->depth > shared->depth)
		if (step_to(walker, walker->depth - 1, err) < 0)
			return -1;
	for (const struct node *node = directory; node != shared; node = node->parent)
		walker->trail.items[node->depth].node = node;
	while (walker->depth < directory->depth)
		if (step_to(walker, walker->depth + 1, err) < 0)
			return -1;
	return current(walker);
}

int walker_open(struct tree_walker *walker, const struct node *node, struct error *err)
{
	int dir_fd = walker_go(walker, node->parent, err);

	if (dir_fd < 0)
		return -1;

	int fd = open_entry(dir_fd, node->name,
	                    S_ISREG(node->facts.mode) ? O_RDONLY | O_NONBLOCK | O_NOCTTY : O_PATH);
	return fd < 0 ? node_fail(node, "open", err) : fd;
}

/* Where a file next has data, or else `end`. */
static off_t next_data(int fd, off_t offset, off_t end)
{
	off_t found = lseek(fd, offset, SEEK_DATA);

	return found >= 0 ? found : errno == ENXIO ? end : offset;
}

/* Holes that both have are passed over, since a command can make terabytes of them for nothing. */
static bool same_bytes(int fd, int other_fd, off_t size)
{
	char ours[CHUNK], theirs[CHUNK];
	ssize_t length;

	for (off_t offset = 0;; offset += length) {
		off_t here = next_data(fd, offset, size), there = next_data(other_fd, offset, size);

		offset = here < there ? here : there;
		length = pread(fd, ours, sizeof(ours), offset);
		if (length < 0 || pread(other_fd, theirs, sizeof(theirs), offset) != length ||
		    memcmp(ours, theirs, (size_t)length) != 0)
			return false;
		if (length == 0 || offset + length > size)
			return length == 0;
	}
}

static bool same_target(int fd, int other_fd)
{
	char ours[PATH_MAX], theirs[PATH_MAX];
	ssize_t length = readlinkat(fd, "", ours, sizeof(ours));

	return length >= 0 && readlinkat(other_fd, "", theirs, sizeof(theirs)) == length &&
	       memcmp(ours, theirs, (size_t)length) == 0;
}

bool walker_same(struct tree_walker *walker, const struct node *node, struct tree_walker *other_walker,
                 const struct node *other)
{
	mode_t mode = node->facts.mode;
	struct error ignored;

	if (!other || node_modes_differ(node, other))
		return false;
	if (!S_ISREG(mode) && !S_ISLNK(mode))
		return true;
	if (node->facts.size != other->facts.size)
		return false;

	autoclose int fd = walker_open(walker, node, &ignored);
	autoclose int other_fd = walker_open(other_walker, other, &ignored);
	if (fd < 0 || other_fd < 0)
		return false;
	return S_ISREG(mode) ? same_bytes(fd, other_fd, (off_t)node->facts.size) : same_target(fd, other_fd);
}
