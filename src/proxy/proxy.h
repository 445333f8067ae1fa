/*
 * The proxy (runa-relay) gives a container its allowed hosts and its inbound ports. The container's network
 * namespace has only lo. There the proxy answers DNS queries, with a loopback address for each allowed name,
 * and accepts TCP connections to those addresses, which it forwards from outside. Outside it accepts those to
 * the ports, which it forwards to lo. It parses what the workload sends, so it holds no privilege by then.
 */
#pragma once

#include "audit/hint.h"
#include "helper/budget.h"
#include "policy/egress.h"
#include "policy/ports.h"
#include "proxy/sockets.h"
#include "proxy/upstream_netns.h"

#define PROXY_NAME "the relay"

struct proxy_args {
	struct egress egress;
	bool awaits_hosts;          /* it may be given its first ones later, by proxy_set_hosts */
	struct port_forwards ports; /* in runa's own network namespace only for a sandbox */
	const struct proxy_sockets *sockets;
	struct upstream_netns upstream;
	struct budget *budget;

	int pidfd;                             /* of the first process, with which it ends */
	int control_fd;                        /* listening, for proxy_await_ready */
	int hosts_fd;                          /* listening, for proxy_set_hosts */
	int denials_fd;                        /* for event_send */
	int inspector_fd, inspector_events_fd; /* see inspector/protocol.h; both -1 if there is none */
	struct hint_context hints;
	bool leave_root;
};

/*
 * Returns its pid. An engine may set up its network as late as start, so the proxy only waits until the first
 * proxy_await_ready. Then it enters the upstream network, binds the ports and drops its privileges, before it
 * has read a byte of the workload's.
 */
pid_t proxy_start(const struct proxy_args *args, struct error *err);

/* On a new connection to control_fd: returns once the proxy is confined, and tallies denials for it. */
int proxy_await_ready(int connection, struct error *err);

/* Ends the watch, and adds what was denied during it. This works after the proxy has ended, too. */
void proxy_collect(int connection, struct tally *tally);
