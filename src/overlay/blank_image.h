/*
 * The empty ext4 filesystem that an image (image.h) starts as a copy of. mke2fs takes half as long as a whole
 * sandbox, so its result, some 50 KiB for 1 GiB, is cached in the state root.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct image_size {
	uint64_t bytes, files;
};

/* The path of mke2fs, or NULL. */
const char *blank_image_formatter(struct error *err);

/* Returns a sparse file to copy from. A cache that cannot be read or written is no failure. */
int blank_image_open(const char *state_root, struct image_size size, struct error *err);
