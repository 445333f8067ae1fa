#include "attach/uploads.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/mem.h"
#include "base/path.h"

/*
 * This mode marks the directory as runa's. mkdir sets it atomically, and nobody else has a use for mode 1700.
 */
#define MARK (S_ISVTX | S_IRWXU)
#define MAX_ATTEMPTS 100

bool uploads_is_ours(const struct stat *status)
{
	return S_ISDIR(status->st_mode) && (status->st_mode & (S_ISVTX | ACCESSPERMS)) == MARK;
}

static int try_hold(const char *directory, const char *name)
{
	struct stat status;

	if (mkdir(directory, MARK) < 0 && errno != EEXIST)
		return -1;

	autoclose int fd = open(directory, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) < 0)
		return -1;
	return uploads_is_ours(&status) ? mknodat(fd, name, S_IFREG, 0) : 0;
}

/* The directory is made if it is missing, and is left alone if it is the user's. */
static int take_hold(struct container *container, struct error *err)
{
	const char *hold = container->record->uploads_hold;

	if (!hold)
		return 0;
	const char *directory = path_parent(container->runtime->arena, hold);

	/* ENOENT: its last user removed it just now. */
	for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		if (try_hold(directory, basename(hold)) == 0)
			return 0;
		if (errno != ENOENT)
			break;
	}
	return fail_errno(err, "create the mount point %s", directory);
}

/* Safe without take_hold, and more than once. */
static int release(struct container *container, struct error *err)
{
	const char *hold = container->record ? container->record->uploads_hold : NULL;

	if (!hold)
		return 0;
	const char *directory = path_parent(container->runtime->arena, hold);
	autoclose int fd = open(directory, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || !uploads_is_ours(&status))
		return 0;
	if (unlinkat(fd, basename(hold), 0) < 0 && errno != ENOENT)
		return fail_errno(err, "remove %s", hold);
	/* It fails while another sandbox holds it, or if the command has made the workspace unwritable. */
	rmdir(directory);
	return 0;
}

const struct attachment uploads_attachment = {
	.at = { [ATTACH_PREPARE] = take_hold, [ATTACH_RELEASE] = release }
};
