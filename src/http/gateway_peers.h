/*
 * How many connections the gateway keeps, and for how long. Until it has shown a token, a connection is a
 * stranger. A newcomer is never turned away: it displaces the oldest of its own kind, so strangers cannot
 * keep a tenant out, nor one tenant another.
 */
#pragma once

#include "http/gateway.h"

/* Reserves all that the tenants may use, and leaves the rest to strangers. Fails if limit is too low. */
int peers_share_descriptors(struct gateway_server *server, size_t limit, struct error *err);

/* Takes fd. on_end is the watch's handler, which runs when the client has gone or its time is up. */
struct peer *peer_add(struct gateway_server *server, int fd, const struct in6_addr *address,
                      int (*on_end)(struct loop_watch *watch, struct error *err));
void peer_remove(struct peer *peer);

void peer_join_tenant(struct peer *peer, struct tenant *tenant);

/* Starts anew the time in which a tenant's client must send or take something. */
void peer_await_client(struct peer *peer);

/* Shuts the socket down. The library then finds it closed, as soon as the connection is not suspended. */
void peer_cut(struct peer *peer);

/* Once the library has closed its own descriptor: removes the peer, now or soon. */
void peer_linger(struct peer *peer);

/* For when descriptors have run out. */
void peers_cut_oldest_stranger(struct gateway_server *server);
