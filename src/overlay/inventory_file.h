/*
 * A whole workspace's inventory in a file, of which a reader takes only the directories that it needs. The
 * writer holds only the directories above the one that it is in.
 *
 * A directory is a count and its entries. It comes after the directories in it, whose entries have their
 * offsets. A trailer has the format's version, the start time that it was made for, and the root's entry.
 */
#pragma once

#include "overlay/start_time.h"

struct inventory_writer {
	int workspace_fd, fd;
	struct start_time start;
	struct ctime_rule rule; /* from start_time_rule, before the walk */

	/* Is called for each entry of each directory. */
	void (*visit)(void *context, const struct node *node);
	void *context;
};

int inventory_file_write(const struct inventory_writer *writer, struct error *err);

/* Whether fd, which may be -1, is a file for this start. */
bool inventory_file_is_for(int fd, const struct start_time *start);

/* As inventory_scan_part, but of the workspace as the writer saw it. */
int inventory_file_read(struct oci_arena *arena, int fd, const struct inventory *scope,
                        struct inventory *inventory, struct ctime_rule *rule, struct error *err);
