/*
 * Connects a flow's outside socket to one of the addresses that route.c has chosen, and through the upstream
 * proxy if there is one. A dial ends with the flow being forwarded or reset; but for an inspected flow the
 * outcome goes to the inspector, which may dial again.
 */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "base/fd.h"
#include "base/list.h"
#include "proxy/address_order.h"
#include "proxy/state.h"
#include "proxy/tcp.h"

#define CONNECT_MS 20000
#define HEAD_START_MS 250 /* of one address over the next: RFC 8305, section 5 */
#define TUNNEL_MS 30000   /* longer than the inspector waits */

static bool needs_tunnel(const struct proxy *proxy, const struct flow *flow)
{
	return proxy->egress.proxy_host && !flow->to_host_port;
}

void dial_close(struct flow *flow)
{
	/* The inspector has a copy, and still waits on it. */
	if (flow->state == FLOW_TUNNELING)
		shutdown(flow->outside, SHUT_RDWR);
	FOR_EACH_ROW (fd, flow->dial.racers)
		fd_close(fd);
	fd_close(&flow->outside);
}

void dial_fail(struct proxy *proxy, struct flow *flow, const char *why)
{
	dial_close(flow);
	if (flow->inspected)
		inspection_answer_dial(proxy, flow, why);
	else
		flow_reset(proxy, flow);
}

void dial_give_up(struct proxy *proxy, struct flow *flow, const char *why)
{
	deny_unreachable(&proxy->denials, flow->name, flow->target.port, why);
	dial_fail(proxy, flow, why);
}

void dial_blame_proxy(struct proxy *proxy, struct flow *flow, const char *why)
{
	autoarena struct oci_arena scratch = { 0 };

	dial_give_up(proxy, flow, mem_format(&scratch, "the upstream proxy: %s", why));
}

static void succeed(struct proxy *proxy, struct flow *flow)
{
	if (flow->inspected)
		inspection_answer_dial(proxy, flow, NULL);
	else
		flow_forward(proxy, flow);
}

void dial_take_tunnel(struct proxy *proxy, struct flow *flow, const char *failure)
{
	if (failure)
		dial_give_up(proxy, flow, failure);
	else if (!flow->inspected && flow_adopt(proxy, flow, flow->outside) < 0)
		dial_give_up(proxy, flow, strerrordesc_np(errno));
	else
		succeed(proxy, flow);
}

static void take_winner(struct proxy *proxy, struct flow *flow, int fd)
{
	dial_close(flow);
	flow->outside = fd;
	/* epoll would go on reporting a socket that the inspector holds, even after close. */
	if (flow->inspected || needs_tunnel(proxy, flow))
		epoll_ctl(proxy->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
	if (!needs_tunnel(proxy, flow)) {
		succeed(proxy, flow);
		return;
	}
	flow_enter_state(proxy, flow, FLOW_TUNNELING, TUNNEL_MS);
	inspection_ask_tunnel(proxy, flow);
}

/* Returns -1 and errno. */
static int start_connecting(struct proxy *proxy, const struct flow *flow, const struct in6_addr *address)
{
	uint16_t port = needs_tunnel(proxy, flow) ? proxy->egress.proxy_port : flow->target.port;
	union tcp_endpoint peer = tcp_endpoint(tcp_family(address), address, port);
	autoclose int fd = socket(peer.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || flow_size_outside(flow, fd) < 0 ||
	    (connect(fd, &peer.any, sizeof(peer)) < 0 && errno != EINPROGRESS) ||
	    flow_adopt(proxy, flow, fd) < 0)
		return -1;
	return fd_take(&fd);
}

/* If none is free, later addresses make room in turn. The one in the first place may be only slow, and stays.
 */
static int *free_place(struct dial *dial)
{
	FOR_EACH_ROW (fd, dial->racers)
		if (*fd < 0)
			return fd;

	int *place = &dial->racers[1 + (dial->tried - 1) % (DIAL_RACERS - 1)];
	fd_close(place);
	return place;
}

static bool is_racing(const struct dial *dial)
{
	FOR_EACH_ROW (fd, dial->racers)
		if (*fd >= 0)
			return true;
	return false;
}

static void lose_race(struct proxy *proxy, struct flow *flow, int errnum)
{
	if (needs_tunnel(proxy, flow))
		dial_blame_proxy(proxy, flow, strerrordesc_np(errnum));
	else
		dial_give_up(proxy, flow, strerrordesc_np(errnum));
}

/* errnum is why the last one failed. */
static void try_next_address(struct proxy *proxy, struct flow *flow, int errnum)
{
	struct dial *dial = &flow->dial;

	for (bool started = false; !started && dial->tried < dial->addresses.count;) {
		int *place = free_place(dial);

		*place = start_connecting(proxy, flow, &dial->addresses.found[dial->tried++].address);
		started = *place >= 0;
		errnum = started || errnum ? errnum : errno;
	}
	if (is_racing(dial))
		flow_enter_state(proxy, flow, FLOW_CONNECTING,
		                 dial->tried < dial->addresses.count ? HEAD_START_MS : CONNECT_MS);
	else
		lose_race(proxy, flow, errnum);
}

void dial_start(struct proxy *proxy, struct flow *flow, const struct lookup_answer *addresses)
{
	flow->dial.addresses = *addresses;
	flow->dial.tried = 0;
	address_order_interleave(flow->dial.addresses.found, addresses->count);
	try_next_address(proxy, flow, 0);
}

void dial_advance(struct proxy *proxy, struct flow *flow)
{
	int failure = 0;

	FOR_EACH_ROW (fd, flow->dial.racers) {
		if (*fd < 0)
			continue;
		if (tcp_is_connected(*fd)) {
			take_winner(proxy, flow, fd_take(fd));
			return;
		}

		int errnum = tcp_take_error(*fd);
		if (errnum) {
			failure = errnum;
			fd_close(fd);
		}
	}
	if (failure)
		try_next_address(proxy, flow, failure);
}

void dial_expire(struct proxy *proxy, struct flow *flow)
{
	if (flow->state == FLOW_TUNNELING)
		dial_blame_proxy(proxy, flow, "it did not answer in time");
	else if (flow->dial.tried < flow->dial.addresses.count)
		try_next_address(proxy, flow, 0);
	else
		lose_race(proxy, flow, ETIMEDOUT);
}
