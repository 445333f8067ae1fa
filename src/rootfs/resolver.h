/* How a container with an empty network finds names: those of its allowed hosts, and its own. */
#pragma once

#include "policy/hosts.h"
#include "rootfs/plan.h"

/*
 * Without a search list, glibc would make one from the host name. musl would append the "." to a name with
 * fewer dots than ndots, and fail with EAI_AGAIN.
 */
#define RESOLVER_SETTINGS "nameserver " HOST_RESOLVER "\nsearch .\noptions ndots:0\n"

/* Covers /etc/resolv.conf and /etc/hosts, where they need it, with read-only copies. */
int resolver_provide(struct rootfs_plan *plan, struct error *err);

/* The first few addresses, other than loopback ones, that /etc/hosts gives the caller's host name. */
struct oci_strings resolver_own_addresses(struct oci_arena *arena, int root_fd);
