/* Working on a running container from outside, between its commands. */
#pragma once

#include "container/container.h"

/*
 * For a throwaway child: joins the container's user and mount namespaces, as its profile's user with all
 * capabilities, and returns its root. The config must be loaded.
 */
int container_enter_mounts(const struct container *container, struct error *err);

/*
 * Kills every process of its pid namespace but the init, and waits until they have gone. It needs no cgroup.
 * The caller has the lock, so that no exec begins.
 */
int container_end_commands(const struct container *container, struct error *err);
