/*
 * The gateway is runa-http serving runa mcp --listen. It ends TLS, finds the tenant by the token, and copies
 * each POST to that tenant's tool server and the answer back (gateway/protocol.h). It keeps no more of either
 * than one buffer, so the side that is slow holds up only its own request.
 *
 * It is one thread, and holds the tokens and the TLS key. It can open no file and connect to nothing. This is
 * its state, as the files gateway_*.c share it.
 */
#pragma once

#include <netinet/in.h>

#include "http/gateway_keys.h"
#include "http/handshake.h"

#define POST_SOCKET_TYPE (SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC)

struct tenant {
	int channel;
	unsigned posts; /* the sockets that are open to its tool server */
};

struct gateway_server {
	struct loop loop;
	struct gateway_keys keys;
	struct OCI_LIST(struct tenant) tenants;
	size_t max_strangers;

	struct MHD_Daemon *daemon;
	struct loop_watch daemon_watch, listener;
	struct peer *peers;              /* the newest first */
	struct in6_addr crowded_address; /* the latest that had more than its share of them */
};

/* A client's connection. */
struct peer {
	struct gateway_server *server;
	struct in6_addr address;
	struct tenant *tenant; /* of its latest POST, or NULL */

	/* Its fd is a copy of the socket's, and its deadline ends the connection. */
	struct loop_watch watch;
	bool is_cut;
	bool is_busy; /* it has a socket to the tool server */

	struct MHD_Connection *connection; /* NULL once the library is done with it */
	struct handshake handshake;
	struct post *post; /* or NULL */
	struct peer *next;
};
