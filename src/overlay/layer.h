/* The filesystem that takes a sandbox's writes: the store's own, or with a cap an image or a tmpfs. */
#pragma once

#include "overlay/flush.h"

#define LAYER_MIN_CAP ((uint64_t)1 << 20)
#define LAYER_MAX_CAP ((uint64_t)8 << 40)

/* The number of files that goes with a cap in bytes. */
static inline uint64_t layer_file_cap(uint64_t cap)
{
	return cap / 16384;
}

struct layer_mounts {
	int overlay_fd; /* attached nowhere */
	int layer_fd;
	int device_fd; /* an image's loop device, or -1 */
};

/*
 * Makes the layer, with the changes in CHANGESET_LAYER if there are any, and mounts an overlay of it on
 * lower_fd, a detached tree. The caller is in a throwaway mount namespace, with the changeset as its working
 * directory. It closes the results, whatever the outcome.
 */
int layer_mount(const struct changeset *changeset, const char *state_root, int lower_fd,
                struct layer_mounts *mounts, struct error *err);

/*
 * Opens the upper directory, wherever it is now. final is as for flush_check. Fails with ERROR_CHANGES_LOST
 * if the changes are gone or cannot be trusted.
 */
int layer_open_upper(const struct changeset *changeset, bool final, struct error *err);

/*
 * Once the sandbox has ended: 0 if the changes are on the disk, 1 if only in the layer holder's memory; fails
 * as above.
 */
int layer_await_flush(const struct changeset *changeset, struct error *err);

/* Likewise: 1 if there is nothing to apply (untouched.h), and then nothing is mounted any more; otherwise 0.
 */
int layer_is_untouched(const struct changeset *changeset, struct error *err);

/* Copies a tmpfs into the changeset, where layer_open_upper then finds it. */
int layer_save(int changeset_fd, int layer_fd, struct error *err);
