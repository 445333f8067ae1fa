/*
 * What runa says on a connection to PROXY_CONTROL_SOCKET. Each request gets a reply.
 *
 *   REQUEST_HOST_RULE     for each allowed and each denied host
 *   REQUEST_APPLY_HOSTS   again and again, each time with the socket that the last reply asked for
 *
 * The reply that asks for none says that the hosts are in force. Closing before that discards everything.
 */
#pragma once

#include "policy/hosts.h"

struct control_rule {
	uint16_t port;
	uint8_t denied, wildcard;
	char name[HOST_NAME_SIZE];
};

enum wanted_socket {
	WANTS_NOTHING,
	WANTS_QUERIES,
	WANTS_ATTEMPTS,
	WANTS_LISTENER, /* the reply's fd, if any, is a listener on the same port, to bind beside */
};

struct control_result {
	uint32_t wanted;        /* an enum wanted_socket */
	uint32_t address, port; /* of a listener, as in struct endpoint */
};
