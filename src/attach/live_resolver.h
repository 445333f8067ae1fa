/* Does for a sandbox that runs what rootfs/resolver.h does at create. The config must be loaded. */
#pragma once

#include "container/container.h"
#include "policy/hosts.h"

/* Covers /etc/resolv.conf with one that names the proxy, unless it does so already. */
int live_resolver_point_at_proxy(const struct container *container, struct error *err);

/* Covers /etc/hosts with a copy that lacks these names, if it has any. Their addresses have no route. */
int live_resolver_drop_names(const struct container *container, const struct host_rules *rules,
                             struct error *err);
