/*
 * The layer holder (runa-keeper) stays with the upper layer of a --cow or --disk sandbox, and flushes it when
 * the sandbox ends, even if the runa that started it is gone by then.
 *
 * A --disk layer is a detached mount, which would end with its last descriptor. So the holder keeps one,
 * hands it to whoever connects to its socket, and counts the times that the layer fills up. A user's layer is
 * a tmpfs, which it copies into the changeset at the end.
 */
#pragma once

#include <sys/types.h>

#include "cgroup/cgroup.h"
#include "overlay/layer.h"

/*
 * Starts it for a changeset whose layer has just been mounted, and returns its pid. pidfd is the sandbox's
 * first process. With a cgroup, SIGTERM to the holder kills that cgroup: at shutdown SIGKILL soon follows,
 * and a detached sandbox's init would ignore SIGTERM and leave no time to flush.
 */
pid_t layer_holder_start(const struct changeset *changeset, const struct layer_mounts *mounts, int pidfd,
                         bool foreground, const struct cgroup *cgroup, struct error *err);
