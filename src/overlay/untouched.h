/*
 * Many commands only read their workspace. If one that runs in the foreground with --disk alone has left its
 * new image as it was, there is nothing to flush or to apply, and the image never has to reach the disk. The
 * layer holder then renames CHANGESET_UNFLUSHED to CHANGESET_UNTOUCHED in place of its flush.
 */
#pragma once

#include <dirent.h>

#include "overlay/changeset.h"

struct untouched_watch {
	DIR *upper; /* NULL if the layer is to be flushed in any case */
	struct stat status;
};

/* Before a foreground sandbox starts, with its overlay mounted. A failure only costs the flush. */
void untouched_watch_begin(const struct changeset *changeset, int layer_fd, struct untouched_watch *watch);
void untouched_watch_close(struct untouched_watch *watch);

/* Once the sandbox has ended. Returns whether it has set the mark. */
bool untouched_mark(int changeset_fd, const struct untouched_watch *watch);
