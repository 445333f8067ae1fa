#include "proxy/tcp.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

int tcp_family(const struct in6_addr *address)
{
	return IN6_IS_ADDR_V4MAPPED(address) ? AF_INET : AF_INET6;
}

union tcp_endpoint tcp_endpoint(int family, const struct in6_addr *address, uint16_t port)
{
	union tcp_endpoint endpoint = { .ipv6 = { AF_INET6, htons(port), .sin6_addr = *address } };

	if (family == AF_INET)
		endpoint.ipv4 =
			(struct sockaddr_in){ AF_INET, htons(port), .sin_addr = { address->s6_addr32[3] } };
	return endpoint;
}

int tcp_set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value));
}

void tcp_reset_on_close(int fd, bool reset)
{
	const struct linger no_time = { .l_onoff = reset };

	setsockopt(fd, SOL_SOCKET, SO_LINGER, &no_time, sizeof(no_time));
}

/* Some kernels refuse AF_UNSPEC while a thread sleeps in a call on the socket. */
void tcp_reset_now(int fd)
{
	const struct sockaddr nowhere = { .sa_family = AF_UNSPEC };

	if (connect(fd, &nowhere, sizeof(nowhere)) < 0)
		shutdown(fd, SHUT_RDWR);
}

int tcp_take_error(int fd)
{
	int errnum = 0;
	socklen_t size = sizeof(errnum);

	return getsockopt(fd, SOL_SOCKET, SO_ERROR, &errnum, &size) < 0 ? errno : errnum;
}

bool tcp_is_connected(int fd)
{
	union tcp_endpoint peer;
	socklen_t size = sizeof(peer);

	return getpeername(fd, &peer.any, &size) == 0;
}

bool tcp_has_input(int fd)
{
	char byte;

	return recv(fd, &byte, 1, MSG_PEEK) > 0;
}

bool tcp_is_sending(int fd)
{
	struct tcp_info info = { 0 };
	socklen_t size = sizeof(info);

	getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size);
	return info.tcpi_state == TCP_FIN_WAIT1 || info.tcpi_state == TCP_CLOSING ||
	       info.tcpi_state == TCP_LAST_ACK;
}
