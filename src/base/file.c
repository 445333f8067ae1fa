#include "base/file.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/list.h"
#include "base/path.h"

#define MAX_SYMLINKS 40

/* Room for the whole file and the read that finds its end. Kernel files and pipes report no size. */
static size_t first_capacity(int fd, size_t limit)
{
	struct stat status;

	if (fstat(fd, &status) < 0 || status.st_size <= 0)
		return 2048;
	return ((size_t)status.st_size < limit ? (size_t)status.st_size : limit) + 1;
}

char *file_read_fd(struct oci_arena *arena, int fd, const char *name, size_t limit, size_t *length,
                   struct error *err)
{
	size_t capacity = first_capacity(fd, limit), used = 0;
	char *text = mem_array(arena, capacity + 1, 1);
	ssize_t got;

	while ((got = TEMP_FAILURE_RETRY(read(fd, text + used, capacity - used))) > 0) {
		used += (size_t)got;
		if (used > limit) {
			error_set(err, "%s is larger than the limit of %zu bytes", name, limit);
			return NULL;
		}
		if (used == capacity) {
			capacity *= 2;
			text = memcpy(mem_array(arena, capacity + 1, 1), text, used);
		}
	}
	if (got < 0) {
		error_set_errno(err, "read %s", name);
		return NULL;
	}
	if (length)
		*length = used;
	return text;
}

char *file_read(struct oci_arena *arena, int dir_fd, const char *path, size_t limit, size_t *length,
                struct error *err)
{
	autoclose int fd = openat(dir_fd, path, O_RDONLY | O_NOCTTY | O_CLOEXEC);

	if (fd < 0) {
		error_set_errno(err, "open %s", path);
		return NULL;
	}
	return file_read_fd(arena, fd, path, limit, length, err);
}

int file_in_memory(const char *name, const void *data, size_t length, struct error *err)
{
	autoclose int fd = memfd_create(name, MFD_CLOEXEC);

	if (fd < 0 || fd_write_all(fd, data, length) < 0)
		return fail_errno(err, "make a file in memory for the %s", name);
	return fd_take(&fd);
}

int file_set(int dir_fd, const char *path, const char *value, struct error *err)
{
	autoclose int fd = openat(dir_fd, path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return fail_errno(err, "open %s", path);
	if (TEMP_FAILURE_RETRY(write(fd, value, strlen(value))) < 0)
		return fail_errno(err, "write \"%s\" to %s", value, path);
	return 0;
}

int file_replace(int dir_fd, const char *path, const void *data, size_t length, mode_t mode,
                 struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *temporary = mem_format(&scratch, "%s.%d.tmp", path, getpid());
	const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
	autoclose int fd = openat(dir_fd, temporary, flags, mode);

	/* An earlier process with our pid was killed here. */
	if (fd < 0 && errno == EEXIST && unlinkat(dir_fd, temporary, 0) == 0)
		fd = openat(dir_fd, temporary, flags, mode);
	if (fd < 0)
		return fail_errno(err, "create %s", path);
	if (fd_write_all(fd, data, length) == 0 && renameat(dir_fd, temporary, dir_fd, path) == 0)
		return 0;
	error_set_errno(err, "write %s", path);
	unlinkat(dir_fd, temporary, 0);
	return -1;
}

int file_make_dirs(const char *path, mode_t mode, struct error *err)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
	int fd = open(path, flags);

	if (fd < 0 && errno == ENOENT) {
		autoarena struct oci_arena scratch = { 0 };

		for (const char *end = path; *end;) {
			end = strchrnul(end + 1, '/');
			const char *part = mem_strndup(&scratch, path, (size_t)(end - path));
			if (mkdir(part, mode) < 0 && errno != EEXIST)
				return fail_errno(err, "create directory %s", part);
		}
		fd = open(path, flags);
	}
	return fd < 0 ? fail_errno(err, "open directory %s", path) : fd;
}

bool file_lies_in(const char *real, const struct stat *directory)
{
	autoarena struct oci_arena scratch = { 0 };
	char *above = mem_strdup(&scratch, real);
	struct stat status;

	for (char *slash = strchr(above, '\0'); slash; slash = strrchr(above, '/')) {
		*slash = '\0';
		if (stat(*above ? above : "/", &status) == 0 && status.st_dev == directory->st_dev &&
		    status.st_ino == directory->st_ino)
			return true;
	}
	return false;
}

bool file_is_within_any(const char *path, const struct oci_strings *directories)
{
	char real[PATH_MAX];
	struct stat directory;

	if (!realpath(path, real))
		return false;
	FOR_EACH (name, *directories)
		if (stat(*name, &directory) == 0 && file_lies_in(real, &directory))
			return true;
	return false;
}

const char *file_follow_links(struct oci_arena *arena, const char *real, const char *rest,
                              file_link_test *may_follow, void *context, const char **refused)
{
	return file_trace_links(arena, real, rest, may_follow, context, refused, NULL);
}

const char *file_trace_links(struct oci_arena *arena, const char *real, const char *rest,
                             file_link_test *may_follow, void *context, const char **refused,
                             struct oci_strings *followed)
{
	char target[PATH_MAX];

	for (int links = 0; *(rest += strspn(rest, "/"));) {
		const char *name = mem_strndup(arena, rest, strcspn(rest, "/"));
		const char *next = path_clean(arena, path_from(arena, real, name));
		ssize_t length = readlink(next, target, sizeof(target));

		rest += strlen(name);
		if (length <= 0) {
			real = next;
			continue;
		}
		if (++links > MAX_SYMLINKS || !may_follow(context, real)) {
			*refused = next;
			return NULL;
		}
		if (followed)
			LIST_APPEND(arena, *followed, next);
		real = *target == '/' ? "/" : real;
		rest = mem_format(arena, "%.*s%s", (int)length, target, rest);
	}
	return real;
}

static bool follows_any(void *context, const char *directory)
{
	(void)context, (void)directory;
	return true;
}

const char *file_list_links(struct oci_arena *arena, const char *path, struct oci_strings *followed)
{
	const char *looping;

	return file_trace_links(arena, "/", path, follows_any, NULL, &looping, followed);
}

int file_copy_fd(int from, int to, size_t limit)
{
	off_t offset = 0;
	ssize_t sent;

	while ((sent = TEMP_FAILURE_RETRY(sendfile(to, from, &offset, limit + 1 - (size_t)offset))) > 0) {
		if ((size_t)offset > limit) {
			errno = EFBIG;
			return -1;
		}
	}
	return sent < 0 ? -1 : 0;
}

bool file_only_owner_writes(const struct stat *status, uid_t owner, mode_t tolerated)
{
	return status->st_uid == owner && !(status->st_mode & (S_IWGRP | S_IWOTH) & ~tolerated);
}

int file_open_private_directory(const char *path, uid_t owner)
{
	autoclose int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 && file_only_owner_writes(&status, owner, 0) ? fd_take(&fd)
	                                                                                       : -1;
}

static int copy_range(int from, int to, off_t start, off_t end)
{
	if (lseek(to, start, SEEK_SET) < 0)
		return -1;
	while (start < end) {
		ssize_t copied = sendfile(to, from, &start, (size_t)(end - start));

		if (copied == 0)
			errno = EIO;
		if (copied <= 0 && errno != EINTR)
			return -1;
	}
	return 0;
}

int file_copy_data(int from, int to, off_t size)
{
	for (off_t start, end = 0; end < size;) {
		start = lseek(from, end, SEEK_DATA);
		if (start < 0 && errno == ENXIO)
			break;
		if (start < 0 || (end = lseek(from, start, SEEK_HOLE)) < 0 ||
		    copy_range(from, to, start, end) < 0)
			return -1;
	}
	return 0;
}

int file_copy_sparse(int from, int to, off_t size)
{
	return file_copy_data(from, to, size) < 0 ? -1 : ftruncate(to, size);
}
