/*
 * Whether a layer holds all that its sandbox wrote. write(2) returns once the data is in the page cache. If
 * writing it back fails later, as on an image whose store has filled up, or if the machine stops first, the
 * file reads back as NULs or is gone, and nobody is told. So a changeset is marked as unflushed before its
 * sandbox starts, and the mark is removed only after a flush that reported no error. Neither outcome needs
 * free space.
 */
#pragma once

#include "overlay/changeset.h"

/*
 * fsync and syncfs report the writeback errors since their descriptor was opened, whoever else has seen them,
 * and any earlier one that nobody has seen. So these are opened before the sandbox starts. The last three are
 * -1 unless the layer is in an image, whose first baseline is written without fsync.
 */
struct flush_fds {
	int layer, device, image, baseline;
};

#define FLUSH_FDS_NONE                                                                                       \
	{                                                                                                    \
		-1, -1, -1, -1                                                                               \
	}
#define autoflush __attribute__((cleanup(flush_close)))

/* device_fd is the image's loop device, or -1. Close fds after a failure too. */
int flush_open(const struct changeset *changeset, int layer_fd, int device_fd, struct flush_fds *fds,
               struct error *err);
void flush_close(struct flush_fds *fds);

/* Before the sandbox starts: sets the mark. It is on the disk after the next changeset_save. */
int flush_mark(const struct changeset *changeset, const struct flush_fds *fds, struct error *err);

/* Once the sandbox has ended: flushes, and removes the mark or marks the layer as damaged. */
int flush_layer(int changeset_fd, const struct flush_fds *fds, struct error *err);

/*
 * While the sandbox runs, before its layer is copied: flushes, and fails with ERROR_CHANGES_LOST if a write
 * has failed. The mark stays. upper_fd is from layer_open_upper.
 */
int flush_so_far(const struct changeset *changeset, int upper_fd, struct error *err);

/*
 * Fails with ERROR_CHANGES_LOST if the layer cannot be trusted. has_holder says whether the layer holder
 * still runs. With final, the layer must also be complete; one that only lacks its flush gets it now.
 */
int flush_check(const struct changeset *changeset, bool has_holder, bool final, struct error *err);
