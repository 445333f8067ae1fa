/* Calls on TCP sockets that the proxy's files share. An IPv4 address is in its mapped form. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

/*
 * For loopback, where nothing is lost or delayed. A host's default may be BBR, which paces with a timer even
 * there and doubles the proxy's CPU time. Reno is in every kernel, and anyone may choose it.
 */
#define LOOPBACK_CONGESTION_CONTROL "reno"

union tcp_endpoint {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

int tcp_family(const struct in6_addr *address);
union tcp_endpoint tcp_endpoint(int family, const struct in6_addr *address, uint16_t port);

/* Returns -1 and errno. */
int tcp_set_option(int fd, int level, int name, int value);

/* Makes close send a RST. A FIN would look like the end of a complete answer. */
void tcp_reset_on_close(int fd, bool reset);

/* Sends a RST even if another process has the socket open too, which close would not. */
void tcp_reset_now(int fd);

/* The pending errno, which this clears, or 0. */
int tcp_take_error(int fd);

bool tcp_is_connected(int fd);
bool tcp_has_input(int fd);

/* For a socket that has been shut down for writing: whether its FIN, and so maybe data, is unacknowledged. */
bool tcp_is_sending(int fd);
