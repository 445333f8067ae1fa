/* Changes the hosts of a running proxy, over a listening socket of its own in the state directory. */
#pragma once

#include "policy/hosts.h"

#define PROXY_CONTROL_SOCKET "relay-hosts.sock"

struct proxy_hosts {
	struct host_rules allowed, denied; /* the whole lists, as in struct egress, and not what is new */
};

/*
 * Gives the proxy these hosts in place of its own. The proxy says which sockets it then lacks, the resolver's
 * included, and a child makes them in the network namespace of pidfd, the container's first process. A name
 * keeps the address that it has been given.
 *
 * On success the hosts are in force, and each connection that they refuse has been reset. After a failure the
 * proxy is as it was. The caller holds the container's lock, and the container has been started.
 */
int proxy_set_hosts(int dir_fd, int pidfd, const struct proxy_hosts *hosts, struct error *err);

/* Fails, as proxy_set_hosts would, if the container's proxy is from a release that cannot change its hosts.
 */
int proxy_check_control(int dir_fd, struct error *err);
