/*
 * The mounts that enforce a survey. A protected path gets a read-only bind of itself, and a hidden one an
 * empty stand-in; a mount point can be neither renamed nor removed.
 *
 * The directories above must not move either. A bind on each would make rename(2) fail with EXDEV between
 * them and the rest of the workspace, which breaks git mv. But the kernel refuses to move a directory that is
 * a mount point anywhere in the mount namespace. So each is pinned: it is bound in COVERS_PINS, where the
 * command cannot go, and something is mounted on that bind.
 */
#pragma once

#include "ocispec/config.h"
#include "protect/survey.h"

#define COVERS_DOOR "/.runa" /* a read-only tmpfs of mode 000 */
#define COVERS_PINS COVERS_DOOR "/pins"

/*
 * Covers each path wherever one of these mounts shows it, unless it is covered already. The caller is in the
 * sandbox's user and mount namespaces, as its user, with all capabilities.
 */
int covers_apply(int root_fd, const struct oci_mounts *mounts, const struct survey *survey, bool at_start,
                 struct error *err);

/* Unmounts the pins, which would keep a replaced workspace mounted. The caller is as above. */
int covers_unpin(int root_fd, struct error *err);
