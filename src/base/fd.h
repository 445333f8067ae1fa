/* Owning descriptors. An empty slot holds -1. */
#pragma once

#include <dirent.h>
#include <stddef.h>
#include <sys/resource.h>

#include "base/error.h"

#define autoclose __attribute__((cleanup(fd_close)))
#define autoclosedir __attribute__((cleanup(dir_close)))

/* These two empty the slot, and leave errno alone. */
void fd_close(int *fd);
void dir_close(DIR **dir);

/* Moves a descriptor out of its slot. */
static inline int fd_take(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

/* Opens a directory for reading, without following a final symlink. NULL and errno on failure. */
DIR *dir_open(int dir_fd, const char *path);

/* The next entry other than "." and "..". At the end it is NULL, and errno is 0 unless reading failed. */
struct dirent *dir_next(DIR *dir);

/* Writes everything, or returns -1 and errno. */
int fd_write_all(int fd, const void *data, size_t length);

/* Closes every descriptor from first on, but for those in keep, where -1 is skipped. */
int fd_close_others(int first, const int *keep, size_t keep_count, struct error *err);

/* Waits for poll events. 1 when they came, 0 after timeout_ms (-1 is for ever), -1 and errno on failure. */
int fd_wait(int fd, short events, int timeout_ms);

/* Raises the soft RLIMIT_NOFILE to the hard one, if the kernel allows that. *before gets the limit as it was.
 */
int fd_raise_limit(struct rlimit *before, struct error *err);
