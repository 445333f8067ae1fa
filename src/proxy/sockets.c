#include "proxy/sockets.h"

#include <errno.h>
#include <linux/filter.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/list.h"
#include "base/procfs.h"
#include "net/links.h"
#include "net/listeners.h"
#include "policy/ports.h"
#include "proxy/byte_reader.h"
#include "proxy/dns.h"
#include "proxy/tcp.h"

#define SOCKET_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)
#define LISTEN_ON_PORT "listen on port %u of the container's loopback"
#define ATTEMPT_BYTES (MAX_IPOPTLEN + sizeof(struct iphdr) + sizeof(struct tcphdr))

static int bind_to(int fd, struct endpoint endpoint)
{
	struct sockaddr_in address = { AF_INET, htons(endpoint.port),
		                       .sin_addr = { htonl(endpoint.address) } };

	return bind(fd, (struct sockaddr *)&address, sizeof(address));
}

int sockets_open_queries(struct error *err)
{
	autoclose int fd = socket(AF_INET, SOCK_DGRAM | SOCKET_FLAGS, 0);

	if (fd < 0 || bind_to(fd, (struct endpoint){ NAMES_RESOLVER, DNS_PORT }) < 0)
		return fail_errno(err, LISTEN_ON_PORT, DNS_PORT);
	return fd_take(&fd);
}

/* SO_REUSEPORT joins only sockets of one owner. Returns -1 and errno. */
static int take_owner_of(int fd, int neighbour)
{
	struct stat ours, theirs;

	if (fstat(fd, &ours) < 0 || fstat(neighbour, &theirs) < 0)
		return -1;
	return ours.st_uid == theirs.st_uid ? 0 : fchown(fd, theirs.st_uid, (gid_t)-1);
}

/*
 * A wildcard may be allowed later, on a port where names have listeners. It can be bound beside those only if
 * all have SO_REUSEPORT, and beside their connections only with SO_REUSEADDR. No other listener gets the
 * first, since a server inside that sets it too, and has the same owner, then shares the listener's
 * connections.
 */
int sockets_open_listener(struct endpoint endpoint, int neighbour, struct error *err)
{
	bool shares = neighbour >= 0 || (endpoint.address && endpoint.address != INADDR_LOOPBACK);
	autoclose int fd = socket(AF_INET, SOCK_STREAM | SOCKET_FLAGS, 0);

	if (fd < 0 || (neighbour >= 0 && take_owner_of(fd, neighbour) < 0) ||
	    tcp_set_option(fd, SOL_SOCKET, SO_REUSEADDR, true) < 0 ||
	    tcp_set_option(fd, SOL_SOCKET, SO_REUSEPORT, shares) < 0 || bind_to(fd, endpoint) < 0 ||
	    listen(fd, SOMAXCONN) < 0)
		return fail_errno(err, LISTEN_ON_PORT, endpoint.port);
	return fd_take(&fd);
}

struct endpoint sockets_endpoint(int fd)
{
	union tcp_endpoint local = { .ipv6 = { 0 } };
	socklen_t size = sizeof(local);

	getsockname(fd, &local.any, &size);
	if (local.any.sa_family == AF_INET6)
		return (struct endpoint){ INADDR_LOOPBACK, ntohs(local.ipv6.sin6_port) };
	return (struct endpoint){ ntohl(local.ipv4.sin_addr.s_addr), ntohs(local.ipv4.sin_port) };
}

bool sockets_listen_at(const struct proxy_sockets *sockets, struct endpoint endpoint, int *neighbour)
{
	*neighbour = -1;
	for (size_t i = SOCKET_FIRST_LISTENER; i < sockets->len; i++) {
		struct endpoint bound = sockets_endpoint(sockets->items[i]);

		if (bound.port != endpoint.port)
			continue;
		if (!bound.address || bound.address == endpoint.address)
			return true;
		if (!endpoint.address)
			*neighbour = sockets->items[i];
	}
	return false;
}

/*
 * The kernel answers a SYN to a port with no listener by itself. A raw socket, with this filter, still sees
 * the SYN.
 */
int sockets_open_attempts(struct error *err)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct iphdr, daddr)),
		BPF_STMT(BPF_ALU | BPF_SUB | BPF_K, NAMES_FIRST),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, NAMES_MAX, 5, 0),
		BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0),
		BPF_STMT(BPF_LD | BPF_B | BPF_IND, offsetof(struct tcphdr, th_flags)),
		BPF_STMT(BPF_ALU | BPF_AND | BPF_K, TH_SYN | TH_ACK),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, TH_SYN, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, ATTEMPT_BYTES),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog program = { ARRAY_LEN(code), code };
	autoclose int fd = socket(AF_INET, SOCK_RAW | SOCKET_FLAGS, IPPROTO_TCP);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)) < 0)
		return fail_errno(err, "watch the container's loopback, which needs CAP_NET_RAW");
	return fd_take(&fd);
}

void sockets_tune_loopback(void)
{
	struct error ignored;
	autoclose int proc_fd = procfs_open_root(&ignored);

	if (proc_fd >= 0)
		procfs_set(proc_fd, "sys/net/ipv4/tcp_congestion_control", LOOPBACK_CONGESTION_CONTROL,
		           &ignored);
}

int sockets_put(struct proxy_sockets *sockets, size_t position, int fd)
{
	while (sockets->len <= position || sockets->len < SOCKET_FIRST_LISTENER)
		sockets->items[sockets->len++] = -1;
	return sockets->items[position] = fd;
}

int sockets_open_for_ports(struct proxy_sockets *sockets, struct error *err)
{
	const char *visitors[] = { PORT_VISITOR_IPV4, PORT_VISITOR_IPV6 };

	if (links_add_addresses(&(struct oci_strings){ visitors, ARRAY_LEN(visitors) }, err) < 0 ||
	    sockets_put(sockets, SOCKET_LISTENERS, listeners_open_query(err)) < 0)
		return -1;
	return sockets_put(sockets, SOCKET_CLOSINGS, listeners_open_closings(err)) < 0 ? -1 : 0;
}

/* Takes fd, which is -1 after a failure. */
static int add_listener(struct proxy_sockets *sockets, int fd, struct error *err)
{
	autoclose int listener = fd;

	if (listener < 0)
		return -1;
	if (sockets->len == SOCKETS_MAX)
		return fail(err, "there are too many hosts and ports; give fewer");
	return sockets_put(sockets, MAX(sockets->len, SOCKET_FIRST_LISTENER), fd_take(&listener));
}

static int open_for_names(const struct host_rules *rules, struct proxy_sockets *sockets, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	struct names names = names_from_rules(&scratch, rules);
	struct endpoints endpoints = names_endpoints(&scratch, &names, rules);

	if (sockets_put(sockets, SOCKET_QUERIES, sockets_open_queries(err)) < 0 ||
	    sockets_put(sockets, SOCKET_ATTEMPTS, sockets_open_attempts(err)) < 0)
		return -1;
	FOR_EACH (endpoint, endpoints)
		if (add_listener(sockets, sockets_open_listener(*endpoint, -1, err), err) < 0)
			return -1;
	return 0;
}

static int open_ipv6_listener(uint16_t port, struct error *err)
{
	union tcp_endpoint local = tcp_endpoint(AF_INET6, &in6addr_loopback, port);
	autoclose int fd = socket(AF_INET6, SOCK_STREAM | SOCKET_FLAGS, 0);

	if (fd < 0 || bind(fd, &local.any, sizeof(local)) < 0 || listen(fd, SOMAXCONN) < 0)
		return fail_errno(err, LISTEN_ON_PORT, port);
	return fd_take(&fd);
}

static int open_for_host_port(uint16_t port, struct proxy_sockets *sockets, struct error *err)
{
	struct endpoint loopback = { INADDR_LOOPBACK, port };
	int neighbour;

	if (!sockets_listen_at(sockets, loopback, &neighbour) &&
	    add_listener(sockets, sockets_open_listener(loopback, -1, err), err) < 0)
		return -1;

	int fd = open_ipv6_listener(port, err);
	if (fd < 0 && (err->errnum == EAFNOSUPPORT || err->errnum == EADDRNOTAVAIL))
		return 0; /* IPv6 is off */
	return add_listener(sockets, fd, err);
}

int sockets_open_for_hosts(const struct egress *egress, struct proxy_sockets *sockets, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	struct host_rules rules = egress_hosts(&scratch, egress);

	if (rules.len && open_for_names(&rules, sockets, err) < 0)
		return -1;
	FOR_EACH (port, egress->host_ports)
		if (open_for_host_port(*port, sockets, err) < 0)
			return -1;
	return 0;
}

void sockets_close(struct proxy_sockets *sockets)
{
	while (sockets->len)
		fd_close(&sockets->items[--sockets->len]);
}

bool sockets_next_attempt(int fd, struct endpoint *target)
{
	uint8_t bytes[ATTEMPT_BYTES];
	ssize_t length = recv(fd, bytes, sizeof(bytes), 0);

	if (length <= 0)
		return false;

	struct byte_reader packet = { bytes, (size_t)length, false };
	struct byte_reader header = bytes_take(&packet, (size_t)(bytes[0] & 0xf) * 4);
	bytes_take(&header, offsetof(struct iphdr, daddr));
	bytes_take(&packet, offsetof(struct tcphdr, th_dport));
	*target = (struct endpoint){ bytes_number(&header, 4), (uint16_t)bytes_number(&packet, 2) };
	return true;
}
