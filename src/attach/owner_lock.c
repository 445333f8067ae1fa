#include "attach/owner_lock.h"

#include <errno.h>
#include <sys/file.h>
#include <unistd.h>

#include "attach/attach.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/log.h"

static const char *directory_of(const struct runtime *runtime)
{
	return mem_format(runtime->arena, "%s/@foreground", runtime->root);
}

static bool has_owner(const struct record *record)
{
	return record->foreground || record->owner;
}

static int take_lock(struct container *container, struct error *err)
{
	if (!has_owner(container->record))
		return 0;

	autoclose int dir_fd = file_make_dirs(directory_of(container->runtime), 0700, err);
	int *fd = &attach_state(container)->owner_lock;
	if (dir_fd < 0)
		return -1;
	*fd = openat(dir_fd, container->id, O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (*fd < 0 || TEMP_FAILURE_RETRY(flock(*fd, LOCK_EX)) < 0)
		return fail_errno(err, "lock %s/%s", directory_of(container->runtime), container->id);
	return 0;
}

static void remove_file(const struct runtime *runtime, const char *id)
{
	unlink(mem_format(runtime->arena, "%s/%s", directory_of(runtime), id));
}

static int release(struct container *container, struct error *err)
{
	(void)err;
	if (!container->record || has_owner(container->record))
		remove_file(container->runtime, container->id);
	return 0;
}

/* The owner of a detached sandbox keeps the descriptor until it exits. */
static void close_lock(struct container *container)
{
	if (!container->record || !container->record->owner || !container->record->ready)
		fd_close(&container->attached->owner_lock);
}

const struct attachment owner_lock_attachment = {
	.at = { [ATTACH_PLAN] = take_lock, [ATTACH_RELEASE] = release }, .close = close_lock
};

static bool is_unlocked(int dir_fd, const char *id)
{
	autoclose int fd = openat(dir_fd, id, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) == 0;
}

static int clear(const struct runtime *runtime, int dir_fd, const char *id, struct error *err)
{
	autocontainer struct container container = CONTAINER_CLOSED;

	if (container_open(runtime, id, STATE_EXCLUSIVE, &container, err) < 0 && err->kind != ERROR_NOT_FOUND)
		return -1;
	/*
	 * The owner creates the file before it calls flock. So look again, now that we hold the container's
	 * own lock.
	 */
	if (container.dir_fd < 0 || !is_unlocked(dir_fd, id))
		return 0;
	if (!container.record || has_owner(container.record))
		return container_destroy(&container, err);
	remove_file(runtime, id);
	return 0;
}

void owner_lock_sweep(const struct runtime *runtime)
{
	autoclosedir DIR *dir = dir_open(AT_FDCWD, directory_of(runtime));
	const struct dirent *entry;
	struct error problem;

	while (dir && (entry = dir_next(dir)))
		if (is_unlocked(dirfd(dir), entry->d_name) &&
		    clear(runtime, dirfd(dir), entry->d_name, &problem) < 0)
			log_warning("what sandbox %s left behind was not cleared: %s", entry->d_name,
			            problem.message);
}
