/* A handle on procfs that no mount can redirect. */
#pragma once

#include "base/error.h"
#include "base/mem.h"

/* Opens /proc, checked to be the root of a procfs. Call it before entering a mount namespace of others. */
int procfs_open_root(struct error *err);

/* A new procfs that is attached nowhere, for where the host has covered a part of its own. Costs more. */
int procfs_open_private(struct error *err);

/* Opens a path beneath the handle, such as "self/attr/exec", crossing no mount and no magic link. */
int procfs_open(int proc_fd, const char *path, int flags, struct error *err);

/* Writes a setting in one call. */
int procfs_set(int proc_fd, const char *path, const char *value, struct error *err);

#define PROCFS_MAX_BOOT_ID 64

/* The line that the kernel draws anew at each boot. */
const char *procfs_boot_id(struct oci_arena *arena, struct error *err);
