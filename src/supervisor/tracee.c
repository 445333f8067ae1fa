#include "supervisor/tracee.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"

/* It divides every page size, so no read crosses into a page that the string does not reach. */
#define STRING_STEP 512

void tracee_close(struct tracee *tracee)
{
	fd_close(&tracee->root_fd);
}

bool tracee_read(const struct tracee *tracee, uint64_t address, void *buffer, size_t size)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process
	struct iovec ours = { buffer, size }, theirs = { (void *)(uintptr_t)address, size };

	return process_vm_readv(tracee->tid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

const char *tracee_string(const struct tracee *tracee, uint64_t address, size_t limit)
{
	char text[PATH_MAX + STRING_STEP];
	size_t length = 0;

	while (length < limit && length < PATH_MAX) {
		size_t step = STRING_STEP - (address + length) % STRING_STEP;

		if (!tracee_read(tracee, address + length, text + length, step))
			return NULL;
		length += step;
		if (memchr(text + length - step, '\0', step))
			break;
	}
	return mem_strndup(tracee->arena, text, length < limit ? length : limit);
}

static const char *descriptor_link(const struct tracee *tracee, int fd)
{
	return fd == AT_FDCWD ? mem_format(tracee->arena, "/proc/%d/cwd", tracee->tid)
	                      : mem_format(tracee->arena, "/proc/%d/fd/%d", tracee->tid, fd);
}

static int directory_of(const struct tracee *tracee, struct observed_path operand)
{
	return operand.directory == NO_ARGUMENT ? AT_FDCWD : (int)tracee->call->args[operand.directory];
}

const char *tracee_path_at(const struct tracee *tracee, int fd, const char *name)
{
	char base[PATH_MAX];

	if (!name || *name == '/')
		return name;

	/* For a process in another mount namespace, readlink gives the path from that namespace's root. */
	ssize_t length = readlink(descriptor_link(tracee, fd), base, sizeof(base));
	if (length <= 0 || *base != '/')
		return NULL;
	return mem_format(tracee->arena, "%.*s%s%s", (int)length, base, *name ? "/" : "", name);
}

const char *tracee_path(const struct tracee *tracee, struct observed_path operand)
{
	return tracee_path_at(tracee, directory_of(tracee, operand),
	                      tracee_string(tracee, tracee->call->args[operand.name], PATH_MAX));
}

static int open_in_root(struct tracee *tracee, const char *path, int flags, struct error *err)
{
	if (tracee->root_fd < 0)
		tracee->root_fd = open(mem_format(tracee->arena, "/proc/%d/root", tracee->tid),
		                       O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (tracee->root_fd < 0 || !path)
		return fail(err, "the files of process %d are out of reach", tracee->tid);
	return inroot_open(tracee->root_fd, path, O_PATH | flags, err);
}

static int open_descriptor(const struct tracee *tracee, int fd)
{
	return open(descriptor_link(tracee, fd), O_PATH | O_CLOEXEC);
}

int tracee_open(struct tracee *tracee, struct observed_path operand, int at_flags)
{
	int directory = directory_of(tracee, operand),
	    flags = at_flags & AT_SYMLINK_NOFOLLOW ? O_NOFOLLOW : 0;
	struct error ignored;
	uint64_t number;

	if (operand.name == NO_ARGUMENT)
		return directory < 0 ? -1 : open_descriptor(tracee, directory);

	const char *name = tracee_string(tracee, tracee->call->args[operand.name], PATH_MAX);
	if (text_empty(name))
		return name && at_flags & AT_EMPTY_PATH ? open_descriptor(tracee, directory) : -1;

	/* libc's lchmod opens the file with O_PATH, and goes on through this link. */
	const char *digits = flags ? NULL : text_after(name, "/proc/self/fd/");
	if (digits && text_to_u64(digits, &number) && number <= INT_MAX)
		return open_descriptor(tracee, (int)number);

	/* The directory's own path may be too long or not searchable, so it is the second choice. */
	autoclose int base = *name == '/' || path_climbs(name) ? -1 : open_descriptor(tracee, directory);
	int fd = base < 0 ? -1 : inroot_open_literal(base, name, O_PATH | flags, &ignored);
	return fd >= 0 ? fd : open_in_root(tracee, tracee_path_at(tracee, directory, name), flags, &ignored);
}

bool tracee_descriptor_is_noexec(const struct tracee *tracee, int fd)
{
	autoclose int file = open_descriptor(tracee, fd);
	struct statfs mount;

	return file >= 0 && fstatfs(file, &mount) == 0 && mount.f_flags & ST_NOEXEC;
}

/* The kernel names a socket's protocol "TCP" or "TCPv6". Go's listeners are "MPTCP" or "MPTCPv6". */
bool tracee_descriptor_is_tcp(const struct tracee *tracee, int fd)
{
	char protocol[32] = "";

	return getxattr(descriptor_link(tracee, fd), "system.sockprotoname", protocol, sizeof(protocol) - 1) >
	               0 &&
	       strstr(protocol, "TCP");
}

struct tracee_file tracee_stat(struct tracee *tracee, const char *path, int flags)
{
	struct error why = { .errnum = 0 };
	struct statfs mount;
	struct stat status;
	autoclose int fd = open_in_root(tracee, path, flags, &why);

	if (fd < 0 || fstat(fd, &status) < 0 || fstatfs(fd, &mount) < 0)
		return (struct tracee_file){ .missing = why.errnum == ENOENT || why.errnum == ENOTDIR };
	return (struct tracee_file){ true, false, status.st_mode & S_IFMT, mount.f_flags & ST_RDONLY,
		                     mount.f_flags & ST_NOEXEC };
}
