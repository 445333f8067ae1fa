/*
 * Inbound ports: follows which of them have a server inside, and connects what arrives outside to it. Nothing
 * here reads a byte of either side's, and no socket of the proxy's listens inside for it.
 */
#include <errno.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/list.h"
#include "net/listeners.h"
#include "proxy/state.h"
#include "proxy/tcp.h"

#define CONNECT_MS 20000
#define MAX_OWN_ADDRESSES 4

/*
 * The kernel announces a listener's end, but not its beginning. So a closed port is checked again and again,
 * most often just after the start or a change, when a server is likely to appear.
 */
#define CHECK_SOONEST_MS 5
#define CHECK_LATEST_MS 100
#define CHECK_BACKOFF 100 /* the wait is the time since then, divided by this */
#define CHECK_ALL_OPEN_MS 1000

static struct in6_addr visitor_address(int family)
{
	struct in6_addr address;

	address_parse(family == AF_INET ? PORT_VISITOR_IPV4 : PORT_VISITOR_IPV6, &address);
	return address;
}

/* lo also has the engine's addresses for the container, and a server may be bound to one of those alone. */
static int list_targets(struct proxy *proxy, struct error *err)
{
	struct inbound *inbound = &proxy->inbound;
	struct address_ranges own = { 0 };
	size_t count = 0;

	LIST_APPEND(proxy->arena, inbound->loopbacks, address_loopback(AF_INET));
	LIST_APPEND(proxy->arena, inbound->loopbacks, address_loopback(AF_INET6));
	LIST_APPEND(proxy->arena, inbound->others, visitor_address(AF_INET));
	LIST_APPEND(proxy->arena, inbound->others, visitor_address(AF_INET6));
	if (!proxy->args->hints.sandbox && lookup_own_addresses(proxy->arena, &own, err) < 0)
		return -1;
	FOR_EACH (range, own)
		if (!address_is_loopback(&range->base) && !IN6_IS_ADDR_LINKLOCAL(&range->base) &&
		    count++ < MAX_OWN_ADDRESSES)
			LIST_APPEND(proxy->arena, inbound->others, range->base);
	return 0;
}

static int explain_bind_failure(const struct proxy *proxy, struct error *err)
{
	bool sandbox = proxy->args->hints.sandbox;

	if (err->errnum == EADDRINUSE)
		return fail_cure(
			err, sandbox ? "give --publish another HOSTPORT"
				     : "containers that share a network, as in a pod, need different ports");
	if (err->errnum == EACCES)
		return fail_cure(err, "only root may open one below net.ipv4.ip_unprivileged_port_start");
	return err->errnum == EADDRNOTAVAIL ? fail_cure(err, "give --publish an address of this host") : -1;
}

int inbound_start(struct proxy *proxy, struct error *err)
{
	const struct proxy_args *args = proxy->args;
	struct inbound *inbound = &proxy->inbound;

	if (list_targets(proxy, err) < 0 ||
	    socket_maker_start(&inbound->maker, proxy->sockets.items[SOCKET_LISTENERS], args->leave_root,
	                       err) < 0)
		return -1;
	inbound->ports.items = mem_array(proxy->arena, args->ports.len, sizeof(*inbound->ports.items));
	FOR_EACH (forward, args->ports) {
		struct inbound_port *port = &inbound->ports.items[inbound->ports.len++];

		port->forward = forward;
		if (port_listener_bind(&port->listener, forward, !args->hints.sandbox, err) < 0)
			return explain_bind_failure(proxy, err);
	}
	inbound->changed_ms = inbound->next_check_ms = clock_now_ms();
	return 0;
}

void inbound_stop(struct proxy *proxy)
{
	FOR_EACH (port, proxy->inbound.ports)
		port_listener_close(&port->listener);
	proxy->inbound.ports.len = 0;
	proxy->inbound.next_check_ms = 0;
	socket_maker_stop(&proxy->inbound.maker);
}

static const struct in6_addr *find_server(const struct proxy *proxy, const struct addresses *targets,
                                          uint16_t port)
{
	FOR_EACH (address, *targets)
		if (listener_exists(proxy->sockets.items[SOCKET_LISTENERS], address, port))
			return address;
	return NULL;
}

static enum port_state wanted_state(const struct inbound_port *port)
{
	const struct in6_addr *address = &port->forward->address;

	if (port->server.outside || (port->server.loopback && address_is_loopback(address)))
		return PORT_OPEN;
	return port->server.loopback && address_is_wildcard(address) ? PORT_LOOPBACK_ONLY : PORT_CLOSED;
}

/* A socket that does not listen reports EPOLLHUP without end, so it is in the epoll set only while it does.
 */
static void follow_server(struct proxy *proxy, struct inbound_port *port)
{
	struct port_listener *listener = &port->listener;
	enum port_state state = wanted_state(port);

	if (state == listener->state)
		return;
	epoll_ctl(proxy->epoll_fd, EPOLL_CTL_DEL, port_listener_active(listener), NULL);
	port_listener_set(listener, state);
	if (proxy_poll(proxy, EPOLL_CTL_ADD, port_listener_active(listener), ROLE_PORT,
	               (size_t)(port - proxy->inbound.ports.items)) < 0)
		port_listener_set(listener, PORT_CLOSED);
	if (state == listener->state)
		proxy->inbound.changed_ms = clock_now_ms();
}

/* The loopback is looked at first, or a server that appears in between would seem to listen only there. */
static void check_port(struct proxy *proxy, struct inbound_port *port, const struct inbound_port *previous)
{
	uint16_t inner = port->forward->inner;

	if (previous && previous->forward->inner == inner) {
		port->server = previous->server;
		port->hinted |= previous->hinted;
	} else {
		port->server.loopback = find_server(proxy, &proxy->inbound.loopbacks, inner);
		port->server.outside = find_server(proxy, &proxy->inbound.others, inner);
	}
	follow_server(proxy, port);

	/* One that has just ended looks the same, hence the second look. */
	if (!port->hinted && port->server.loopback && wanted_state(port) != PORT_OPEN &&
	    find_server(proxy, &proxy->inbound.loopbacks, inner)) {
		deny_loopback_server(&proxy->denials, inner);
		port->hinted = true;
	}
}

void inbound_check(struct proxy *proxy)
{
	struct inbound *inbound = &proxy->inbound;
	const struct inbound_port *previous = NULL;
	bool all_open = true;

	FOR_EACH (port, inbound->ports) {
		if (port->listener.fd < 0)
			continue;
		check_port(proxy, port, previous);
		all_open &= port->listener.state == PORT_OPEN;
		previous = port;
	}

	uint64_t now = clock_now_ms(), wait_ms = (now - inbound->changed_ms) / CHECK_BACKOFF;
	inbound->next_check_ms =
		now + (all_open ? CHECK_ALL_OPEN_MS : MIN(MAX(wait_ms, CHECK_SOONEST_MS), CHECK_LATEST_MS));
}

/* Both ends count: with route_localnet, which kube-proxy sets, a neighbour can send to 127.0.0.1. */
static bool came_by_loopback(int fd)
{
	union tcp_endpoint local, peer;
	socklen_t local_size = sizeof(local), peer_size = sizeof(peer);
	struct in6_addr to, from;

	return getsockname(fd, &local.any, &local_size) == 0 && getpeername(fd, &peer.any, &peer_size) == 0 &&
	       address_from_socket(&local.any, &to) && address_from_socket(&peer.any, &from) &&
	       address_is_loopback(&to) && address_is_loopback(&from);
}

/*
 * The kernel would take the target as the source too, and a server may trust its own address. Returns -1 and
 * errno.
 */
static int connect_inside(int fd, int family, const struct in6_addr *target, uint16_t port)
{
	struct in6_addr visitor = visitor_address(tcp_family(target));
	union tcp_endpoint from = tcp_endpoint(family, &visitor, 0), to = tcp_endpoint(family, target, port);

	if (!address_is_loopback(target) && !IN6_ARE_ADDR_EQUAL(target, &visitor) &&
	    (tcp_set_option(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, true) < 0 ||
	     bind(fd, &from.any, sizeof(from)) < 0))
		return -1;
	return connect(fd, &to.any, sizeof(to)) < 0 && errno != EINPROGRESS ? -1 : 0;
}

void inbound_accept(struct proxy *proxy, size_t index)
{
	if (index >= proxy->inbound.ports.len)
		return;

	const struct inbound_port *port = &proxy->inbound.ports.items[index];
	struct flow *flow = flow_accept(proxy, port_listener_active(&port->listener), INBOUND);
	struct error err;

	if (!flow)
		return;

	const struct in6_addr *target = port->server.loopback && came_by_loopback(flow->outside)
	                                        ? port->server.loopback
	                                        : port->server.outside;
	flow->inside = socket_maker_take(&proxy->inbound.maker, &err);
	if (!target || flow->inside < 0 || flow_size_inside(flow) < 0 ||
	    connect_inside(flow->inside, proxy->inbound.maker.family, target, port->forward->inner) < 0 ||
	    flow_adopt(proxy, flow, flow->inside) < 0 || flow_size_outside(flow, flow->outside) < 0 ||
	    flow_adopt(proxy, flow, flow->outside) < 0) {
		flow_reset(proxy, flow);
		return;
	}
	flow_enter_state(proxy, flow, FLOW_ARRIVING, CONNECT_MS);
	inbound_advance(proxy, flow);
}

void inbound_advance(struct proxy *proxy, struct flow *flow)
{
	if (tcp_is_connected(flow->inside)) {
		flow_forward(proxy, flow);
	} else if (tcp_take_error(flow->inside)) {
		flow_reset(proxy, flow);
		inbound_check(proxy);
	}
}
