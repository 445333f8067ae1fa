#include "base/procfs.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/fsmount.h"

#define PROC_ROOT_INODE 1

int procfs_open_root(struct error *err)
{
	autoclose int fd = open("/proc", O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct statfs filesystem;
	struct stat status;

	if (fd < 0 || fstatfs(fd, &filesystem) < 0 || fstat(fd, &status) < 0)
		return fail_errno(err, "open /proc");
	if (filesystem.f_type != PROC_SUPER_MAGIC || status.st_ino != PROC_ROOT_INODE)
		return fail(err, "/proc is not the root of a procfs; mount one there");
	return fd_take(&fd);
}

int procfs_open_private(struct error *err)
{
	const struct filesystem proc = { "proc",
		                         .attrs = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC };
	int fd = filesystem_create(&proc, err);

	return fd < 0 ? fail_context(err, "mount a private procfs") : fd;
}

int procfs_open(int proc_fd, const char *path, int flags, struct error *err)
{
	struct open_how how = {
		.flags = (unsigned)flags | O_CLOEXEC,
		.resolve = RESOLVE_BENEATH | RESOLVE_NO_XDEV | RESOLVE_NO_MAGICLINKS,
	};
	int fd = (int)syscall(SYS_openat2, proc_fd, path, &how, sizeof(how));

	return fd < 0 ? fail_errno(err, "open /proc/%s", path) : fd;
}

int procfs_set(int proc_fd, const char *path, const char *value, struct error *err)
{
	autoclose int fd = procfs_open(proc_fd, path, O_WRONLY, err);

	if (fd < 0)
		return -1;
	return write(fd, value, strlen(value)) < 0 ? fail_errno(err, "write /proc/%s", path) : 0;
}

const char *procfs_boot_id(struct oci_arena *arena, struct error *err)
{
	return file_read(arena, AT_FDCWD, "/proc/sys/kernel/random/boot_id", PROCFS_MAX_BOOT_ID, NULL, err);
}
