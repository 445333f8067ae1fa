#include "overlay/flush.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/procfs.h"
#include "base/text.h"
#include "overlay/tree_walker.h"

int flush_open(const struct changeset *changeset, int layer_fd, int device_fd, struct flush_fds *fds,
               struct error *err)
{
	fds->layer = open_entry(layer_fd, ".", O_RDONLY | O_DIRECTORY);
	if (fds->layer < 0)
		return fail_errno(err, "open the layer in %s", changeset->path);
	if (device_fd >= 0 && (fds->device = fcntl(device_fd, F_DUPFD_CLOEXEC, 0)) < 0)
		return fail_errno(err, "hold the loop device");
	if (!changeset_has_image(changeset->record))
		return 0;
	if ((fds->image = open_entry(changeset->fd, CHANGESET_IMAGE, O_RDONLY)) < 0)
		return fail_errno(err, "open %s/%s", changeset->path, CHANGESET_IMAGE);
	if ((fds->baseline = open_entry(changeset->fd, CHANGESET_BASELINE, O_RDONLY)) < 0)
		return fail_errno(err, "open %s/%s", changeset->path, CHANGESET_BASELINE);
	return 0;
}

void flush_close(struct flush_fds *fds)
{
	fd_close(&fds->layer);
	fd_close(&fds->device);
	fd_close(&fds->image);
	fd_close(&fds->baseline);
}

int flush_mark(const struct changeset *changeset, const struct flush_fds *fds, struct error *err)
{
	const char *boot_id = procfs_boot_id(changeset->arena, err);

	/*
	 * A plain layer shares the store's filesystem. This syncfs consumes the writeback errors from before
	 * the sandbox.
	 */
	if (!changeset->record->cap)
		syncfs(fds->layer);
	if (!boot_id ||
	    file_replace(changeset->fd, CHANGESET_UNFLUSHED, boot_id, strlen(boot_id), 0600, err) < 0)
		return fail_context(err, "%s", changeset->path);
	return 0;
}

/*
 * Each level keeps its own writeback errors: ext4 those of file data, the loop device those of metadata, and
 * the image file those of the store. A descriptor that was opened late may see none of them. But fsetxattr
 * and fsync then fail, since ext4 has aborted its journal or has gone read-only (image.c). The attribute is a
 * user.* one, which needs no capability.
 */
static int sync_levels(const struct flush_fds *fds)
{
	if (syncfs(fds->layer) < 0)
		return -1;
	if (fds->image < 0)
		return 0;
	if (fsetxattr(fds->layer, "user.runa.flushed", "y", 1, 0) < 0 || fsync(fds->layer) < 0 ||
	    fsync(fds->baseline) < 0)
		return -1;
	return fds->device >= 0 && fsync(fds->device) < 0 ? -1 : fsync(fds->image);
}

int flush_layer(int changeset_fd, const struct flush_fds *fds, struct error *err)
{
	/* The first release's changeset has no mark to rename. linkat needs no free space either. */
	if (sync_levels(fds) < 0 &&
	    renameat(changeset_fd, CHANGESET_UNFLUSHED, changeset_fd, CHANGESET_DAMAGED) < 0)
		return errno == ENOENT && linkat(changeset_fd, CHANGESET_RECORD, changeset_fd,
		                                 CHANGESET_DAMAGED, 0) == 0
		               ? 0
		               : fail_errno(err, "a write to the changes failed; note that in the store");
	if ((unlinkat(changeset_fd, CHANGESET_UNFLUSHED, 0) < 0 && errno != ENOENT) ||
	    fsync(changeset_fd) < 0)
		return fail_errno(err, "note in the store that the changes are flushed");
	return 0;
}

static int refuse(const struct changeset *changeset, const char *cause, struct error *err)
{
	return fail_as(
		err, ERROR_CHANGES_LOST,
		"%s, so the changes may be incomplete, and none can be applied; what remains of them is in %s",
		cause, changeset->path);
}

static int check_not_damaged(const struct changeset *changeset, struct error *err)
{
	if (faccessat(changeset->fd, CHANGESET_DAMAGED, F_OK, 0) == 0)
		return refuse(changeset,
		              "a write to the store failed, as it does when the store's disk is full", err);
	return errno == ENOENT ? 0 : fail_errno(err, "look for %s/%s", changeset->path, CHANGESET_DAMAGED);
}

/* The error that this call consumes would not be seen by the next, so it is noted. */
int flush_so_far(const struct changeset *changeset, int upper_fd, struct error *err)
{
	autoflush struct flush_fds fds = FLUSH_FDS_NONE;

	if (!has_entry(changeset->fd, CHANGESET_UNFLUSHED))
		return 0;

	autoclose int layer_fd = open_directory(upper_fd, "..", err);
	if (layer_fd < 0 || flush_open(changeset, layer_fd, -1, &fds, err) < 0 ||
	    (sync_levels(&fds) < 0 && changeset_mark(changeset, CHANGESET_DAMAGED, err) < 0))
		return -1;
	return check_not_damaged(changeset, err);
}

/*
 * A plain directory loses nothing if its layer holder is killed: until the machine stops, syncfs still
 * reports an error that nobody has seen.
 */
static int flush_without_holder(const struct changeset *changeset, struct error *err)
{
	autoflush struct flush_fds fds = FLUSH_FDS_NONE;

	if (flush_open(changeset, changeset->fd, -1, &fds, err) < 0 ||
	    flush_layer(changeset->fd, &fds, err) < 0)
		return -1;
	return check_not_damaged(changeset, err);
}

int flush_check(const struct changeset *changeset, bool has_holder, bool final, struct error *err)
{
	const char *marked_in = file_read(changeset->arena, changeset->fd, CHANGESET_UNFLUSHED,
	                                  PROCFS_MAX_BOOT_ID, NULL, err);

	if (!marked_in && err->errnum != ENOENT)
		return fail_context(err, "%s", changeset->path);
	if (check_not_damaged(changeset, err) < 0)
		return -1;
	if (!marked_in)
		return 0;
	if (has_holder)
		return final ? fail(err, "the sandbox's processes are still running; end them first") : 0;

	const char *boot_id = procfs_boot_id(changeset->arena, err);
	if (!boot_id)
		return -1;
	if (!text_equal(marked_in, boot_id))
		return refuse(changeset, "the machine stopped before the sandbox's writes were flushed", err);
	if (changeset->record->cap)
		return refuse(changeset, "the keeper was killed before it had flushed the sandbox's writes",
		              err);
	return final ? flush_without_holder(changeset, err) : 0;
}
