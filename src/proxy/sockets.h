/*
 * The proxy's sockets on the container's loopback. The first process makes them inside, and the proxy serves
 * them from outside.
 */
#pragma once

#include <netinet/in.h>

#include "policy/egress.h"
#include "proxy/names.h"

/* Their order in a list. One that the container does not need is -1. */
enum {
	SOCKET_LISTENERS, /* these two are for inbound ports: see net/listeners.h */
	SOCKET_CLOSINGS,
	SOCKET_QUERIES,  /* DNS over UDP */
	SOCKET_ATTEMPTS, /* sees each attempt to connect to a name's address, on whatever port */
	SOCKET_FIRST_LISTENER,
};

/* A listener for each allowed host, each inspected one and the resolver, and two for each host port. */
#define SOCKETS_MAX (SOCKET_FIRST_LISTENER + 5 * HOST_MAX_RULES + 1)

struct proxy_sockets {
	int items[SOCKETS_MAX];
	size_t len;
};

/* These two act in the caller's network namespace, and need privilege over it. Close after a failure too. */
int sockets_open_for_ports(struct proxy_sockets *sockets, struct error *err);
int sockets_open_for_hosts(const struct egress *egress, struct proxy_sockets *sockets, struct error *err);

/* Before those two: sets that namespace's congestion control, if it can. The bundle's sysctls come later. */
void sockets_tune_loopback(void);

/* The same for one socket. neighbour is -1, or a listener for a name that a wildcard's is to be bound beside.
 */
int sockets_open_queries(struct error *err);
int sockets_open_attempts(struct error *err);
int sockets_open_listener(struct endpoint endpoint, int neighbour, struct error *err);

/* Where a socket is bound. The only IPv6 ones are at ::1, for which this says 127.0.0.1. */
struct endpoint sockets_endpoint(int fd);

/* Whether one of them takes the connections to an endpoint. If not, neighbour is as above. */
bool sockets_listen_at(const struct proxy_sockets *sockets, struct endpoint endpoint, int *neighbour);

/* Takes fd, which may be -1, and returns it. */
int sockets_put(struct proxy_sockets *sockets, size_t position, int fd);
void sockets_close(struct proxy_sockets *sockets);

/* Takes the next attempt from SOCKET_ATTEMPTS, if there is one. */
bool sockets_next_attempt(int fd, struct endpoint *target);
