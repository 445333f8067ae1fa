/*
 * A flow is one TCP connection through the proxy, in either direction. This file admits it, forwards its
 * bytes and ends it. In between, dial.c or inbound.c connects its second socket.
 */
#include <errno.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/list.h"
#include "proxy/state.h"
#include "proxy/tcp.h"

#define CLOSING_MS 30000
#define KEEPALIVE_SECONDS 60

void flow_enter_state(struct proxy *proxy, struct flow *flow, enum flow_state state, uint64_t timeout_ms)
{
	flow->state = state;
	flow->deadline_ms = timeout_ms ? clock_now_ms() + timeout_ms : 0;
	if (timeout_ms && (!proxy->next_deadline_ms || flow->deadline_ms < proxy->next_deadline_ms))
		proxy->next_deadline_ms = flow->deadline_ms;
}

size_t flow_index(const struct proxy *proxy, const struct flow *flow)
{
	return (size_t)(flow - proxy->flows.items);
}

static struct flow *take_free_flow(struct proxy *proxy)
{
	if (!proxy->first_free) {
		LIST_APPEND(proxy->arena, proxy->flows, { .state = FLOW_FREE });
		proxy->first_free = proxy->flows.len;
	}

	struct flow *flow = &proxy->flows.items[proxy->first_free - 1];
	proxy->first_free = flow->next_free;
	return flow;
}

struct flow *flow_accept(struct proxy *proxy, int listener, enum direction direction)
{
	autoclose int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct buffer_pool *pool = &proxy->buffers[direction];
	bool has_room = pool->flows < proxy->max_flows[direction];
	struct buffer_grant grant;

	if (fd < 0)
		return NULL;
	if (!has_room || !buffers_grant(pool, proxy->args->budget->memory, &grant)) {
		deny_connection(&proxy->denials, direction == INBOUND, has_room);
		tcp_reset_on_close(fd, true);
		return NULL;
	}

	struct flow *flow = take_free_flow(proxy);
	struct pump pump = { NO_PIPE, .capacity = grant.pipe };
	*flow = (struct flow){ direction,  .inside = -1, .outside = -1,
		               .up = pump, .down = pump, .buffers = grant };
	FOR_EACH_ROW (racer, flow->dial.racers)
		*racer = -1;
	*(direction == INBOUND ? &flow->outside : &flow->inside) = fd_take(&fd);
	return flow;
}

static void release(struct proxy *proxy, struct flow *flow)
{
	fd_close(&flow->inside);
	dial_close(flow);
	flow->unsent = 0;
	pump_close(&flow->up, &proxy->pipes);
	pump_close(&flow->down, &proxy->pipes);
	buffers_return(&proxy->buffers[flow->direction], &flow->buffers);
	flow_enter_state(proxy, flow, FLOW_FREE, 0);
	flow->next_free = proxy->first_free;
	proxy->first_free = flow_index(proxy, flow) + 1;
}

/*
 * A peer that is still writing may not read until it has finished. close with unread input sends it a RST,
 * which ends that. But it would also discard the inspector's last answer, which often leaves input unread.
 */
static void release_once_sent(struct proxy *proxy, struct flow *flow)
{
	if ((!tcp_is_sending(flow->inside) && !tcp_is_sending(flow->outside)) ||
	    (!flow->inspected && (tcp_has_input(flow->inside) || tcp_has_input(flow->outside))))
		release(proxy, flow);
}

/*
 * After close, the kernel would keep a socket's unsent bytes for minutes, outside every limit here. So the
 * flow stays until they are sent, or for CLOSING_MS.
 */
void flow_finish(struct proxy *proxy, struct flow *flow)
{
	inspection_abandon(proxy, flow);
	tcp_reset_on_close(flow->inside, false);
	tcp_reset_on_close(flow->outside, false);
	shutdown(flow->inside, SHUT_WR);
	shutdown(flow->outside, SHUT_WR);
	flow_enter_state(proxy, flow, FLOW_CLOSING, CLOSING_MS);
	release_once_sent(proxy, flow);
}

void flow_reset(struct proxy *proxy, struct flow *flow)
{
	inspection_abandon(proxy, flow);
	if (flow->inspected)
		tcp_reset_now(flow->inside);
	tcp_reset_on_close(flow->inside, true);
	tcp_reset_on_close(flow->outside, true);
	release(proxy, flow);
}

/* The kernel doubles each value, and stops tuning that buffer. */
static int size_buffers(const struct flow *flow, int fd)
{
	const int half = flow->buffers.socket / 2;

	if (!half)
		return 0;
	if (tcp_set_option(fd, SOL_SOCKET, SO_RCVBUF, half) < 0)
		return -1;
	return tcp_set_option(fd, SOL_SOCKET, SO_SNDBUF, half);
}

int flow_size_inside(const struct flow *flow)
{
	return size_buffers(flow, flow->inside);
}

int flow_size_outside(const struct flow *flow, int fd)
{
	return flow->buffers.autotune_outside ? 0 : size_buffers(flow, fd);
}

/*
 * TCP_NODELAY, since the two ends have already chosen when to send. SO_KEEPALIVE bounds the wait for one that
 * has vanished.
 */
int flow_adopt(struct proxy *proxy, const struct flow *flow, int fd)
{
	if (tcp_set_option(fd, IPPROTO_TCP, TCP_NODELAY, true) < 0 ||
	    tcp_set_option(fd, SOL_SOCKET, SO_KEEPALIVE, true) < 0 ||
	    tcp_set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_SECONDS) < 0)
		return -1;
	return proxy_poll(proxy, EPOLL_CTL_ADD, fd, ROLE_FLOW, flow_index(proxy, flow));
}

/* False if the connection is broken. */
static bool run_pump(struct proxy *proxy, struct flow *flow, struct pump *pump, int from, int to)
{
	int lost = (pump == &flow->up ? &flow->down : &flow->up)->write_errno; /* from's peer is gone */

	switch (pump_run(pump, from, to, &proxy->pipes)) {
	case PUMP_WAITING:
		/* Nothing reads to any more, and a peer that is blocked in a write may never read either. */
		return pump->done || !lost || !tcp_has_input(to);
	case PUMP_YIELDED:
	case PUMP_REFUSED:
		/* EPOLL_CTL_MOD re-arms the edge trigger, which queues this flow behind the others. */
		return proxy_poll(proxy, EPOLL_CTL_MOD, from, ROLE_FLOW, flow_index(proxy, flow)) == 0;
	case PUMP_ENDED:
		/* After a write has taken the error, a read gives 0. Only EPIPE shows a FIN. */
		if (lost && lost != EPIPE)
			return false;
		shutdown(to, SHUT_WR);
		return true;
	default:
		return false;
	}
}

void flow_forward(struct proxy *proxy, struct flow *flow)
{
	flow_enter_state(proxy, flow, FLOW_FORWARDING, 0);
	if (!run_pump(proxy, flow, &flow->up, flow->inside, flow->outside) ||
	    !run_pump(proxy, flow, &flow->down, flow->outside, flow->inside))
		flow_reset(proxy, flow);
	/* Nothing reads a socket after its FIN, so only SO_ERROR shows a later RST. */
	else if ((flow->up.done && (flow->down.done || tcp_take_error(flow->inside))) ||
	         (flow->down.done && tcp_take_error(flow->outside)))
		flow_finish(proxy, flow);
}

void flow_advance(struct proxy *proxy, struct flow *flow, uint32_t epoll_events)
{
	if (epoll_events & EPOLLPRI)
		flow->up.urgent = flow->down.urgent = true;
	if (flow->state == FLOW_FORWARDING)
		flow_forward(proxy, flow);
	else if (flow->state == FLOW_CLOSING)
		release_once_sent(proxy, flow);
	else if (flow->state == FLOW_ARRIVING)
		inbound_advance(proxy, flow);
	else if (inspection_has_ended(flow))
		flow_finish(proxy, flow);
	else
		outbound_advance(proxy, flow);
}

static void expire(struct proxy *proxy, struct flow *flow)
{
	if (flow->state == FLOW_CLOSING)
		release(proxy, flow);
	else if (flow->state == FLOW_ARRIVING)
		flow_reset(proxy, flow);
	else
		outbound_expire(proxy, flow);
}

void flows_expire(struct proxy *proxy)
{
	uint64_t now = clock_now_ms(), next = 0;

	if (!proxy->next_deadline_ms || now < proxy->next_deadline_ms)
		return;
	FOR_EACH (flow, proxy->flows)
		if (flow->deadline_ms && flow->deadline_ms <= now)
			expire(proxy, flow);
	/* A second pass, since one flow's timeout can move others on. */
	FOR_EACH (flow, proxy->flows)
		if (flow->deadline_ms && (!next || flow->deadline_ms < next))
			next = flow->deadline_ms;
	proxy->next_deadline_ms = next;
}

/* The kernel goes on sending what a socket holds when it is closed, so a flow need not wait for that. */
bool flows_wind_down(struct proxy *proxy)
{
	FOR_EACH (flow, proxy->flows) {
		if (flow->state == FLOW_FREE || (flow->direction == INBOUND && !flow->up.done))
			continue;
		tcp_reset_on_close(flow->outside, false);
		release(proxy, flow);
	}
	return proxy->buffers[INBOUND].flows == 0;
}
