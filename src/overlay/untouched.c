#include "overlay/untouched.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/fd.h"

/* CHANGESET_LAYER holds the changes that a fork or a rollback starts with. */
void untouched_watch_begin(const struct changeset *changeset, int layer_fd, struct untouched_watch *watch)
{
	if (!changeset_has_image(changeset->record) || !changeset->record->apply_at_exit ||
	    faccessat(changeset->fd, CHANGESET_LAYER, F_OK, 0) == 0 || errno != ENOENT)
		return;
	watch->upper = dir_open(layer_fd, "upper");
	if (watch->upper && fstat(dirfd(watch->upper), &watch->status) < 0)
		untouched_watch_close(watch);
}

void untouched_watch_close(struct untouched_watch *watch)
{
	if (watch->upper)
		closedir(watch->upper);
	watch->upper = NULL;
}

static bool same_time(struct timespec a, struct timespec b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/*
 * The first change at any depth makes an entry in the upper directory. After a failed write its block could
 * read back as empty, but its inode is held in memory, with the new ctime. That may have a resolution of 10
 * ms, so the rest is compared too.
 */
static bool is_untouched(const struct untouched_watch *watch)
{
	const struct stat *then = &watch->status;
	struct stat now;

	return fstat(dirfd(watch->upper), &now) == 0 && same_time(now.st_ctim, then->st_ctim) &&
	       same_time(now.st_mtim, then->st_mtim) && now.st_mode == then->st_mode &&
	       !dir_next(watch->upper) && errno == 0;
}

bool untouched_mark(int changeset_fd, const struct untouched_watch *watch)
{
	return watch->upper && is_untouched(watch) &&
	       renameat(changeset_fd, CHANGESET_UNFLUSHED, changeset_fd, CHANGESET_UNTOUCHED) == 0;
}
