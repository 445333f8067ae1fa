/* Working on a running container from outside, between its commands. */
#pragma once

#include "container/container.h"
#include "ns/namespaces.h"

/* Those of its first process. The config must be loaded. Close the set after a failure too. */
int container_open_namespaces(const struct container *container, struct ns_set *set, struct error *err);

/*
 * For a throwaway child: joins the container's user and mount namespaces, as its profile's user with all
 * capabilities, and returns its root.
 */
int container_enter_mounts(const struct container *container, struct error *err);

/*
 * Kills every process of its pid namespace but the init, and waits until they have gone. It needs no cgroup,
 * and resumes a paused container. The caller has the lock, so that no exec begins.
 */
int container_end_commands(const struct container *container, struct error *err);
