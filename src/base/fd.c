#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"

void fd_close(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(fd_take(fd));
	errno = saved;
}

void dir_close(DIR **dir)
{
	int saved = errno;

	if (*dir)
		closedir(*dir);
	*dir = NULL;
	errno = saved;
}

DIR *dir_open(int dir_fd, const char *path)
{
	int fd = openat(dir_fd, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	if (!dir)
		fd_close(&fd);
	return dir;
}

struct dirent *dir_next(DIR *dir)
{
	struct dirent *entry;

	do {
		errno = 0;
		entry = readdir(dir);
	} while (entry && (text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..")));
	return entry;
}

int fd_write_all(int fd, const void *data, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, length - done));

		if (written < 0)
			return -1;
		done += (size_t)written;
	}
	return 0;
}

int fd_close_others(int first, const int *keep, size_t keep_count, struct error *err)
{
	for (;;) {
		int kept = INT_MAX;

		for (size_t i = 0; i < keep_count; i++)
			if (keep[i] >= first && keep[i] < kept)
				kept = keep[i];
		if (kept > first && syscall(SYS_close_range, first, kept - 1, 0) < 0)
			return fail_errno(err, "close inherited descriptors");
		if (kept == INT_MAX)
			return 0;
		first = kept + 1;
	}
}

int fd_wait(int fd, short events, int timeout_ms)
{
	struct pollfd watched = { .fd = fd, .events = events };

	return TEMP_FAILURE_RETRY(poll(&watched, 1, timeout_ms));
}

int fd_raise_limit(struct rlimit *before, struct error *err)
{
	if (getrlimit(RLIMIT_NOFILE, before) < 0)
		return fail_errno(err, "read RLIMIT_NOFILE");
	/* EPERM if the hard limit is above fs.nr_open. The soft one then stays. */
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ before->rlim_max, before->rlim_max });
	return 0;
}
