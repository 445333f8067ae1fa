#include "ns/namespaces.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <linux/nsfs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/list.h"
#include "base/procfs.h"
#include "base/text.h"

static const struct kind {
	const char *type, *file;
	int flag;
	ino_t initial; /* the fixed inode of the machine's first namespace of this kind */
} kinds[NS_KINDS] = {
	{ "cgroup", "cgroup", CLONE_NEWCGROUP, 0xEFFFFFFB }, { "ipc", "ipc", CLONE_NEWIPC, 0xEFFFFFFF },
	{ "mount", "mnt", CLONE_NEWNS, 0xEFFFFFF8 },         { "network", "net", CLONE_NEWNET, 0xEFFFFFF9 },
	{ "pid", "pid", CLONE_NEWPID, 0xEFFFFFFC },          { "time", "time", CLONE_NEWTIME, 0xEFFFFFFA },
	{ "user", "user", CLONE_NEWUSER, NS_INITIAL_USER },  { "uts", "uts", CLONE_NEWUTS, 0xEFFFFFFE },
};

static const struct kind *kind_named(const char *type)
{
	FOR_EACH_ROW (kind, kinds)
		if (text_equal(kind->type, type))
			return kind;
	return NULL;
}

const char *ns_type_name(int flags)
{
	FOR_EACH_ROW (kind, kinds)
		if (flags & kind->flag)
			return kind->type;
	return "unknown";
}

struct oci_strings ns_type_names(struct oci_arena *arena)
{
	struct oci_strings names = { 0 };

	FOR_EACH_ROW (kind, kinds)
		LIST_APPEND(arena, names, kind->type);
	return names;
}

int ns_open(int dir_fd, const char *path, int flag, struct error *err)
{
	autoclose int fd = openat(dir_fd, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct statfs filesystem;

	if (fd < 0 || fstatfs(fd, &filesystem) < 0)
		return fail_errno(err, "open %s namespace %s", ns_type_name(flag), path);
	if (filesystem.f_type != NSFS_MAGIC || ioctl(fd, NS_GET_NSTYPE) != flag)
		return fail(err, "%s is not a %s namespace; give a path such as /proc/PID/ns/TYPE", path,
		            ns_type_name(flag));
	return fd_take(&fd);
}

/* With is_other, the caller knows that it is not ours. To look ours up in /proc takes as long as to open it.
 */
static int add_joined(struct ns_set *set, const struct kind *kind, const char *path, bool is_other,
                      struct error *err)
{
	autoclose int fd = ns_open(AT_FDCWD, path, kind->flag, err);
	struct stat theirs, ours = { 0 };
	char own_path[32];

	if (fd < 0)
		return -1;
	snprintf(own_path, sizeof(own_path), "/proc/self/ns/%s", kind->file);
	if (fstat(fd, &theirs) < 0 || (!is_other && stat(own_path, &ours) < 0))
		return fail_errno(err, "compare %s with %s", path, own_path);
	if (theirs.st_ino == ours.st_ino)
		return 0;
	if (theirs.st_ino != kind->initial)
		set->host &= ~kind->flag;
	set->join |= kind->flag;
	set->fds[kind - kinds] = fd_take(&fd);
	return 0;
}

/*
 * A cgroup namespace is joined late, since v2's nsdelegate judges the move into a cgroup by it. But inside a
 * user namespace that does not own it, setns would give EPERM.
 */
static int what_joins_late(const struct ns_set *set)
{
	if (!(set->join & CLONE_NEWCGROUP) || !((set->create | set->join) & CLONE_NEWUSER))
		return CLONE_NEWCGROUP;

	autoclose int owner_fd = ioctl(set->fds[kind_named("cgroup") - kinds], NS_GET_USERNS);
	struct stat owner, own;
	bool is_ours = owner_fd >= 0 && fstat(owner_fd, &owner) == 0 &&
	               stat("/proc/self/ns/user", &own) == 0 && owner.st_ino == own.st_ino;
	return is_ours || set->create & CLONE_NEWUSER ? 0 : CLONE_NEWCGROUP;
}

/* With a pid, its namespaces stand in for the list's paths. */
static int fill_set(pid_t pid, const struct oci_namespaces *namespaces, struct ns_set *set, struct error *err)
{
	*set = (struct ns_set)NS_SET_EMPTY;
	FOR_EACH_ROW (kind, kinds)
		set->host |= kind->flag;
	FOR_EACH (entry, *namespaces) {
		const struct kind *kind = kind_named(entry->type);
		const bool is_made = !entry->path;
		char path[48];

		if (!kind)
			return fail(err, "namespace \"%s\" does not exist", entry->type);
		snprintf(path, sizeof(path), "/proc/%d/ns/%s", pid, kind->file);
		if (!pid && is_made) {
			set->create |= kind->flag;
			set->host &= ~kind->flag;
		} else if (add_joined(set, kind, pid ? path : entry->path,
		                      is_made && kind->flag != CLONE_NEWUSER, err) < 0) {
			return -1;
		}
	}
	set->join_late = what_joins_late(set);
	return 0;
}

/* So that whatever the config says, pivot_root never runs in a namespace that others use. */
static int defer_mount_namespace(struct ns_set *set, struct error *err)
{
	if (set->create & CLONE_NEWNS)
		return 0;
	set->late_mount_fd = set->join & CLONE_NEWNS
	                             ? fd_take(&set->fds[kind_named("mount") - kinds])
	                             : ns_open(AT_FDCWD, "/proc/self/ns/mnt", CLONE_NEWNS, err);
	set->join &= ~CLONE_NEWNS;
	set->create |= CLONE_NEWNS;
	return set->late_mount_fd < 0 ? -1 : 0;
}

int ns_set_from_config(const struct oci_namespaces *namespaces, struct ns_set *set, struct error *err)
{
	if (fill_set(0, namespaces, set, err) < 0 || defer_mount_namespace(set, err) < 0)
		return fail_context(err, "linux.namespaces");
	return 0;
}

static bool has_own_mounts(const struct oci_namespaces *namespaces)
{
	FOR_EACH (entry, *namespaces)
		if (text_equal(entry->type, "mount"))
			return !entry->path;
	return false;
}

int ns_set_from_process(pid_t pid, const struct oci_namespaces *namespaces, struct ns_set *set,
                        struct error *err)
{
	char path[32];

	if (fill_set(pid, namespaces, set, err) < 0)
		return -1;
	if (has_own_mounts(namespaces))
		return 0;
	snprintf(path, sizeof(path), "/proc/%d/root", pid);
	set->root_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return set->root_fd < 0 ? fail_errno(err, "open the container's root") : 0;
}

void ns_set_close(struct ns_set *set)
{
	FOR_EACH_ROW (fd, set->fds)
		fd_close(fd);
	fd_close(&set->late_mount_fd);
	fd_close(&set->root_fd);
}

bool ns_leads_to_host(const struct oci_namespace *entry)
{
	const struct kind *kind = kind_named(entry->type);
	struct ns_set set = NS_SET_EMPTY;
	struct error ignored;

	set.host = kind ? kind->flag : 0;
	bool is_host =
		kind && entry->path && add_joined(&set, kind, entry->path, false, &ignored) == 0 && set.host;
	ns_set_close(&set);
	return is_host;
}

int ns_enter_root(int root_fd, struct error *err)
{
	return fchdir(root_fd) < 0 || chroot(".") < 0 ? fail_errno(err, "enter the container's root") : 0;
}

/* Clears in *pending each namespace that it joins. With lenient, one that is not permitted stays pending. */
static int join_each(const struct ns_set *set, int *pending, int which, bool lenient, struct error *err)
{
	FOR_EACH_ROW (kind, kinds) {
		if (!(*pending & which & kind->flag))
			continue;
		if (setns(set->fds[kind - kinds], kind->flag) == 0)
			*pending &= ~kind->flag;
		else if (!lenient || errno != EPERM)
			return fail_errno(err, "join the %s namespace", kind->type);
	}
	return 0;
}

int ns_set_join(const struct ns_set *set, int which, struct error *err)
{
	int pending = set->join & which;

	/*
	 * Root can join the host's namespaces only before the user namespace; others can join any only after.
	 */
	if (join_each(set, &pending, ~CLONE_NEWUSER, pending & CLONE_NEWUSER, err) < 0 ||
	    join_each(set, &pending, CLONE_NEWUSER, false, err) < 0 ||
	    join_each(set, &pending, pending, false, err) < 0)
		return -1;
	return which & CLONE_NEWNS && set->root_fd >= 0 ? ns_enter_root(set->root_fd, err) : 0;
}

int ns_create_time(int proc_fd, const struct oci_time_offsets *offsets, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };

	if (unshare(CLONE_NEWTIME) < 0)
		return fail_errno(err, "create a time namespace");
	FOR_EACH (offset, *offsets) {
		const char *line = mem_format(&scratch, "%s %" PRId64 " %" PRIu32, offset->clock,
		                              offset->secs.value, offset->nanosecs.value);

		if (!text_equal(offset->clock, "monotonic") && !text_equal(offset->clock, "boottime"))
			return fail(err, "linux.timeOffsets: \"%s\" has no offset; use monotonic or boottime",
			            offset->clock);
		if (procfs_set(proc_fd, "self/timens_offsets", line, err) < 0)
			return fail_context(err, "linux.timeOffsets.%s", offset->clock);
	}

	/* unshare moves only children, and before Linux 6.1 execve does not make up for that. */
	autoclose int fd = ns_open(proc_fd, "self/ns/time_for_children", CLONE_NEWTIME, err);
	if (fd < 0)
		return -1;
	return setns(fd, CLONE_NEWTIME) < 0 ? fail_errno(err, "enter the time namespace") : 0;
}
