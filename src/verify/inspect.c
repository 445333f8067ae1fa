#include "verify/inspect.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/list.h"
#include "base/path.h"
#include "base/procfs.h"
#include "base/text.h"
#include "net/links.h"

#define MAX_DEV_DIRECTORIES 1024
#define HEADING_LINES 2 /* of net/dev */
#define SENT_BYTES_COLUMN 9

struct inspector {
	const struct container *container;
	struct oci_arena *arena;
	int proc_fd;
	struct inspection *seen;
};

static const char *task_path(const struct inspector *o, const struct task *task, const char *file)
{
	return mem_format(o->arena, "%u/task/%u/%s", task->pid, task->tid, file);
}

static const char *read_table(const struct inspector *o, const struct task *task, const char *file,
                              struct error *err)
{
	return file_read(o->arena, o->proc_fd, task_path(o, task, file), INSPECT_TABLE_LIMIT, NULL, err);
}

static bool is_idle_tunnel(const struct oci_strings *columns)
{
	return link_is_fallback_tunnel(columns->items[0]) && columns->len > SENT_BYTES_COLUMN &&
	       text_equal(columns->items[1], "0") && text_equal(columns->items[SENT_BYTES_COLUMN], "0");
}

/*
 * /proc/PID/net shows a network namespace to a caller who could not setns into it. lo gets 127.0.0.1 when it
 * is first set up.
 */
static int read_network(const struct inspector *o, const struct task *task, struct error *err)
{
	const char *links = read_table(o, task, "net/dev", err);
	const char *routes = links ? read_table(o, task, "net/fib_trie", err) : NULL;

	if (!routes)
		return inspect_is_gone(err->errnum) ? 0 : -1;

	struct seen_network network = { task, .loopback_up = strstr(routes, " 127.0.0.1\n") };
	struct oci_strings lines = text_split(o->arena, links, "\n");
	for (size_t i = HEADING_LINES; i < lines.len; i++) {
		struct oci_strings columns = text_split(o->arena, lines.items[i], " :");

		if (columns.len && !text_equal(columns.items[0], "lo") && !is_idle_tunnel(&columns))
			LIST_APPEND(o->arena, network.others, columns.items[0]);
	}
	LIST_APPEND(o->arena, o->seen->networks, network);
	return 0;
}

static bool network_is_known(const struct inspection *seen, ino_t inode)
{
	FOR_EACH (network, seen->networks)
		if (inode && network->task->namespaces[SEEN_NETWORK] == inode)
			return true;
	return false;
}

/* Until start, the first process is in the decoy network namespace, which is the engine's to fill. */
static int read_networks(const struct inspector *o, struct error *err)
{
	FOR_EACH (task, o->seen->tasks)
		if (!task->waiting && !network_is_known(o->seen, task->namespaces[SEEN_NETWORK]) &&
		    read_network(o, task, err) < 0)
			return -1;
	return 0;
}

/* The root of the first thread that the caller may look into, or -1. */
static int open_root(const struct inspector *o)
{
	FOR_EACH (task, o->seen->tasks)
		if (task->namespaces[SEEN_MOUNT])
			return openat(o->proc_fd, task_path(o, task, "root"),
			              O_PATH | O_DIRECTORY | O_CLOEXEC);
	return -1;
}

static const char *resolve(const struct inspector *o, int root_fd, const char *path)
{
	struct error why = { 0 };
	autoclose int fd = root_fd < 0 ? -1 : inroot_open(root_fd, path, O_PATH, &why);
	char real[PATH_MAX];
	ssize_t length = -1;

	if (why.errnum == ENOENT || why.errnum == ENOTDIR)
		return NULL;
	if (fd >= 0)
		length = readlinkat(o->proc_fd, mem_format(o->arena, "self/fd/%d", fd), real, sizeof(real));
	if (length <= 0)
		return path_clean(o->arena, path);

	/* An engine may have replaced the source of a bind. */
	char *text = mem_strndup(o->arena, real, (size_t)length), *suffix = strstr(text, " (deleted)");
	if (suffix)
		*suffix = '\0';
	return text;
}

static void resolve_paths(const struct inspector *o, int root_fd)
{
	const struct oci_config *config = o->container->config;

	FOR_EACH (mount, config->mounts)
		LIST_APPEND(o->arena, o->seen->destinations, resolve(o, root_fd, mount->destination));
	FOR_EACH (path, config->linux_->masked_paths)
		LIST_APPEND(o->arena, o->seen->masked, resolve(o, root_fd, *path));
	FOR_EACH (path, config->linux_->readonly_paths)
		LIST_APPEND(o->arena, o->seen->readonly, resolve(o, root_fd, *path));
}

/*
 * Lists the nodes in /dev/PREFIX, and adds its directories to pending, but for other mounts. A workload that
 * can write /dev must not make verify fail, or run for long, so a directory that cannot be reached is passed
 * over, as are those past the limit.
 */
static int read_nodes_in(const struct inspector *o, int dev_fd, const char *prefix,
                         struct oci_strings *pending, struct error *err)
{
	autoclose int fd =
		inroot_open_literal(dev_fd, path_clean(o->arena, prefix), O_PATH | O_DIRECTORY, err);
	autoclosedir DIR *dir = fd < 0 ? NULL : dir_open(fd, ".");
	struct statx status;

	if (*prefix && !dir)
		return 0;
	if (fd < 0)
		return -1;
	for (const struct dirent *entry; dir && (entry = dir_next(dir));) {
		if (statx(fd, entry->d_name, AT_SYMLINK_NOFOLLOW, STATX_TYPE, &status) < 0)
			continue;

		const char *name = mem_format(o->arena, "%s%s", prefix, entry->d_name);
		if (S_ISCHR(status.stx_mode) || S_ISBLK(status.stx_mode))
			LIST_APPEND(o->arena, o->seen->nodes,
			            { name, S_ISBLK(status.stx_mode),
			              makedev(status.stx_rdev_major, status.stx_rdev_minor) });
		else if (S_ISDIR(status.stx_mode) && !(status.stx_attributes & STATX_ATTR_MOUNT_ROOT) &&
		         pending->len < MAX_DEV_DIRECTORIES)
			LIST_APPEND(o->arena, *pending, mem_format(o->arena, "%s/", name));
	}
	return errno ? fail_errno(err, "list the container's /dev/%s", prefix) : 0;
}

static int read_nodes(const struct inspector *o, int root_fd, struct error *err)
{
	autoclose int dev_fd = inroot_open(root_fd, "/dev", O_PATH | O_DIRECTORY, err);
	struct oci_strings directories = { 0 };

	if (dev_fd < 0)
		return err->errnum == ENOENT ? 0 : -1;
	LIST_APPEND(o->arena, directories, "");
	for (size_t i = 0; i < directories.len; i++)
		if (read_nodes_in(o, dev_fd, directories.items[i], &directories, err) < 0)
			return -1;
	return 0;
}

static int read_layers_size(const struct inspector *o, int root_fd, struct error *err)
{
	const struct oci_strings *paths = &o->container->record->extras->layers.paths;
	struct statvfs usage;

	if (!paths->len)
		return 0;

	autoclose int fd = inroot_open(root_fd, paths->items[0], O_PATH, err);
	if (fd < 0)
		return err->errnum == ENOENT ? 0 : -1;
	if (fstatvfs(fd, &usage) < 0)
		return fail_errno(err, "examine the layer over %s", paths->items[0]);
	o->seen->layers_size = (uint64_t)usage.f_blocks * usage.f_frsize;
	return 0;
}

static int read_filesystem(const struct inspector *o, struct error *err)
{
	const char *table = read_table(o, &o->seen->tasks.items[0], "mountinfo", err);
	autoclose int root_fd = open_root(o);

	if (!table || mountinfo_parse(o->arena, table, &o->seen->mounts, err) < 0)
		return -1;
	o->seen->looked_inside = root_fd >= 0;
	resolve_paths(o, root_fd);
	if (root_fd < 0)
		return 0;
	return read_layers_size(o, root_fd, err) < 0 ? -1 : read_nodes(o, root_fd, err);
}

static int read_limits(const struct inspector *o, struct error *err)
{
	const struct record *record = o->container->record;

	if (!profile_enforces(record->profile, CONTROL_LIMITS) || !cgroup_exists(record->cgroup))
		return 0;
	return cgroup_read_limits(record->cgroup, &o->seen->limits, err);
}

int inspect_container(const struct container *container, struct inspection *seen, struct error *err)
{
	autoclose int proc_fd = procfs_open_root(err);
	const struct inspector o = { container, container->runtime->arena, proc_fd, seen };

	*seen = (struct inspection){ 0 };
	bool failed = proc_fd < 0 || inspect_tasks(container, proc_fd, seen, err) < 0 ||
	              read_networks(&o, err) < 0 || inspect_helpers(container, seen, err) < 0 ||
	              inspect_ports(container, proc_fd, seen, err) < 0 || read_filesystem(&o, err) < 0 ||
	              read_limits(&o, err) < 0 || inspect_shares(container, proc_fd, seen, err) < 0;

	/* If the pidfd does not yet report an exit, the pid was not reused during these reads. */
	if (fd_wait(container->pidfd, POLLIN, 0) != 0)
		return fail(err, "container not running");
	return failed ? -1 : 0;
}
