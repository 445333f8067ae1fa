/*
 * What the proxy and the inspector (runa-http) say to each other, as requests of base/request.h in both
 * directions on one socket. Neither waits for the other. The inspector can make no socket: it gets each from
 * the proxy, and only to the host that the workload has connected to. Its audit events go to the proxy on a
 * second socket, by event_send.
 *
 *   proxy                                    inspector
 *   REQUEST_INSPECT, the workload's socket   ends TLS and serves it; calls shutdown(SHUT_RDWR) at the end
 *                                            REQUEST_DIAL, with that ticket; at most one is open for each
 *   REQUEST_DIALED, a socket or a failure
 *
 *   REQUEST_TUNNEL, an upstream proxy's      sends CONNECT for name and port, and reads only its answer
 *                                            REQUEST_TUNNELED, with that ticket, and perhaps a failure
 */
#pragma once

#include "policy/hosts.h"

#define INSPECTOR_PROGRAM "runa-http"

struct inspector_message {
	uint64_t ticket; /* the proxy's, for one connection. One that is no longer current is ignored. */
	uint16_t port;
	char name[HOST_NAME_SIZE]; /* for a tunnel it may be an address, with no brackets */
	char failure[160];         /* empty for success */
};
