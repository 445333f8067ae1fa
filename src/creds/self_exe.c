#include "creds/self_exe.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/kernel.h"
#include "base/text.h"

#define SEALS (F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE)

/* A view or a copy has no path, so the restart is told the binary's. */
#define PATH_VARIABLE "_RUNA_BINARY"

/* execve closes the descriptor, which leaves the mount in no namespace, where nobody can remount it. */
static int open_readonly_mount(int exe_fd)
{
	autoclose int fd = open_tree(exe_fd, "", AT_EMPTY_PATH | OPEN_TREE_CLONE | O_CLOEXEC);
	struct mount_attr attr = { .attr_set = MOUNT_ATTR_RDONLY };

	if (fd < 0 || mount_setattr(fd, "", AT_EMPTY_PATH, &attr, sizeof(attr)) < 0)
		return -1;
	return fd_take(&fd);
}

static int open_sealed_copy(int exe_fd)
{
	autoclose int fd = memfd_create("runa", MFD_CLOEXEC | MFD_ALLOW_SEALING | MFD_EXEC);
	ssize_t copied;

	if (fd < 0 && errno == EINVAL) /* before Linux 6.3 */
		fd = memfd_create("runa", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0)
		return -1;
	while ((copied = sendfile(fd, exe_fd, NULL, 1 << 30)) > 0)
		continue;
	return copied < 0 || fcntl(fd, F_ADD_SEALS, SEALS) < 0 ? -1 : fd_take(&fd);
}

int self_exe_seal(char *const *argv, struct error *err)
{
	autoclose int exe_fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	struct statvfs mount;

	if (exe_fd < 0 || fstatvfs(exe_fd, &mount) < 0)
		return fail_errno(err, "open runa's own binary");

	int seals = fcntl(exe_fd, F_GET_SEALS);
	if ((mount.f_flag & ST_RDONLY) || (seals >= 0 && (seals & SEALS) == SEALS))
		return 0;

	char path[PATH_MAX] = "";
	if (readlink("/proc/self/exe", path, sizeof(path) - 1) < 0 || setenv(PATH_VARIABLE, path, true) < 0)
		return fail_errno(err, "note the path of runa's binary");

	autoclose int view = open_readonly_mount(exe_fd);
	if (view < 0)
		view = open_sealed_copy(exe_fd);
	if (view >= 0)
		fexecve(view, argv, environ);
	return fail_errno(err, "restart runa from a read-only view of its binary");
}

const char *self_exe_path(struct oci_arena *arena, struct error *err)
{
	char link[PATH_MAX] = "";

	if (readlink("/proc/self/exe", link, sizeof(link) - 1) < 0) {
		error_set_errno(err, "find runa's own binary");
		return NULL;
	}

	bool restarted = text_equal(link, "/") || text_after(link, "/memfd:");
	return mem_strdup(arena, restarted && getenv(PATH_VARIABLE) ? getenv(PATH_VARIABLE) : link);
}
