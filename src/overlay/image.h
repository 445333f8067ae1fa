/* The layer of root's --disk: an ext4 filesystem of the cap's size, in a sparse file behind a loop device. */
#pragma once

#include "base/error.h"

/*
 * Both return a mount of it, through a loop device that frees itself. An image is never behind two at once.
 * The caller closes *device_fd, whatever the outcome.
 */
int image_create(int dir_fd, const char *name, int blank_fd, int *device_fd, struct error *err);
int image_mount(int dir_fd, const char *name, int *device_fd, struct error *err);

/* Waits until it is unmounted, and its loop device is free. */
int image_await_release(int dir_fd, const char *name, struct error *err);
