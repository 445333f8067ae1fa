/*
 * Changes the hosts of a container that runs. The record's profile always has the present lists, and the
 * proxy never allows what the record does not, wherever runa is killed. The caller has the exclusive lock.
 */
#pragma once

#include "container/container.h"
#include "policy/host_changes.h"

/* Changes nothing. It finds every fault but a port that a server inside has taken. */
int hosts_update_plan(struct container *container, const struct host_changes *changes, struct host_plan *plan,
                      struct error *err);

/* Starts the proxy, if a detached sandbox has none yet. If a host cannot be allowed, the denials still hold.
 */
int hosts_update_apply(struct container *container, const struct host_plan *plan, struct error *err);
