#include "holder/lister.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/list.h"
#include "helper/launcher.h"
#include "ns/idmap.h"
#include "overlay/holder_client.h"
#include "overlay/index_copies.h"
#include "overlay/inventory_file.h"
#include "overlay/tree_walker.h"

/* Most commands have ended by then, and runa has listed the few directories that they changed. */
#define FOREGROUND_DELAY_MS 50

struct lister {
	int changeset_fd, delay_ms;
	struct inventory_writer writer;
	struct index_copies_taken copies;
};

static const struct helper_rule calls[] = {
	{ .names =
	          "openat openat2 getdents64 statx fstat newfstatat fcntl write sendfile fsync renameat renameat2 unlinkat" },
};

static void copy_if_index(void *context, const struct node *node)
{
	struct lister *lister = context;

	index_copies_set_aside(lister->changeset_fd, lister->writer.workspace_fd, node, &lister->copies);
}

static int lister_main(void *context, struct error *err)
{
	const struct lister *lister = context;
	int dir_fd = lister->changeset_fd;

	fd_wait(-1, 0, lister->delay_ms);
	if (inventory_file_write(&lister->writer, err) == 0 && fsync(lister->writer.fd) == 0 &&
	    renameat(dir_fd, CHANGESET_LISTING, dir_fd, CHANGESET_INVENTORY) == 0)
		return fsync(dir_fd);
	unlinkat(dir_fd, CHANGESET_LISTING, 0);
	return -1;
}

/* The lock is how lister_end finds it. The user namespace gets it into the caller's directories of mode 000.
 */
static int set_up(void *context, struct error *err)
{
	const struct lister *lister = context;

	if (fcntl(lister->writer.fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) < 0)
		return fail_errno(err, "lock the list of files");
	return idmap_gain_own_files(err);
}

static pid_t spawn_lister(struct lister *lister, struct error *err)
{
	const int fds[] = { lister->changeset_fd, lister->writer.workspace_fd, lister->writer.fd };
	struct landlock_dir dirs[] = { { lister->changeset_fd, ".", .writable = true },
		                       { lister->writer.workspace_fd, ".", .writable = false } };
	const struct helper helper = {
		"runa-lister",
		"the process that lists the workspace",
		/* It keeps the caller's uid, which alone may enter the changeset. */
		{ .fds = { fds, ARRAY_LEN(fds) },
		  .capabilities = CAP_BIT(CAP_DAC_READ_SEARCH),
		  .calls = { calls, ARRAY_LEN(calls) },
		  .dirs = { dirs, ARRAY_LEN(dirs) } },
		.set_up = set_up,
		.main = lister_main,
		.context = lister,
	};

	return helper_spawn(&helper, err);
}

static bool is_listed(const struct changeset *changeset, const struct start_time *start)
{
	autoclose int fd = open_entry(changeset->fd, CHANGESET_INVENTORY, O_RDONLY);

	return inventory_file_is_for(fd, start);
}

int lister_start(const struct changeset *changeset, const struct start_time *start, bool foreground,
                 struct error *err)
{
	lister_end(changeset);
	if (is_listed(changeset, start))
		return 0;
	index_copies_clear_aside(changeset->fd);

	autoclose int workspace_fd = changeset_open_workspace(changeset, err);
	if (workspace_fd < 0)
		return -1;

	/* Opened anew, since a copy of the descriptor would share the caller's flock. */
	autoclose int changeset_fd = open_entry(changeset->fd, ".", O_RDONLY | O_DIRECTORY);
	autoclose int fd = changeset_fd < 0 ? -1
	                                    : openat(changeset_fd, CHANGESET_LISTING,
	                                             O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return fail_errno(err, "create %s/" CHANGESET_LISTING, changeset->path);

	struct lister lister = {
		changeset_fd,
		foreground ? FOREGROUND_DELAY_MS : 0,
		.writer = { workspace_fd, fd, *start, start_time_rule(start, workspace_fd), copy_if_index,
		            &lister },
	};
	return spawn_lister(&lister, err) < 0 ? -1 : 0;
}
