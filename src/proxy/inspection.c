/*
 * The proxy's side of inspector/protocol.h. The inspector parses what the workload and the servers send, so
 * no field of its messages is trusted: it can ask only for the host that a flow was admitted to.
 */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/list.h"
#include "proxy/state.h"

#define EVENTS_PER_TURN 1024 /* more than a socket queues */
#define LAST_EVENTS_MS 500

/* A flow's index, below a number that makes the ticket unique. */
static uint64_t new_ticket(struct proxy *proxy, const struct flow *flow)
{
	return (uint64_t)++proxy->inspector.tickets << 32 | flow_index(proxy, flow);
}

static struct flow *flow_of(const struct proxy *proxy, uint64_t ticket)
{
	return (uint32_t)ticket < proxy->flows.len ? &proxy->flows.items[(uint32_t)ticket] : NULL;
}

static bool is_handed_over(const struct flow *flow)
{
	return flow->inspected && flow->state != FLOW_FREE && flow->state != FLOW_CLOSING;
}

static void refuse(struct proxy *proxy, struct flow *flow)
{
	deny_without_inspector(&proxy->denials, flow->name, flow->target.port);
	flow_reset(proxy, flow);
}

static void lose_inspector(struct proxy *proxy)
{
	epoll_ctl(proxy->epoll_fd, EPOLL_CTL_DEL, proxy->inspector.channel, NULL);
	fd_close(&proxy->inspector.channel);
	FOR_EACH (flow, proxy->flows)
		if (is_handed_over(flow) || flow->state == FLOW_TUNNELING)
			refuse(proxy, flow);
}

/* Returns -1 and errno. */
static int send_message(const struct proxy *proxy, enum request_type type, struct inspector_message *message,
                        int fd)
{
	return request_send(proxy->inspector.channel, type,
	                    &(struct payload){ message, sizeof(*message), fd });
}

static int send_unsent(const struct proxy *proxy, const struct flow *flow)
{
	const struct dial *dial = &flow->dial;
	bool tunnel = flow->unsent == REQUEST_TUNNEL;
	struct inspector_message message = { .ticket = tunnel ? dial->tunnel_ticket : flow->ticket,
		                             .port = flow->target.port };

	if (tunnel && dial->tunnel_by_address)
		address_text(&dial->tunnel_address, message.name);
	else
		(void)snprintf(message.name, sizeof(message.name), "%s", flow->name);
	if (flow->unsent == REQUEST_DIALED)
		(void)snprintf(message.failure, sizeof(message.failure), "%s", dial->failure);
	return send_message(proxy, flow->unsent, &message,
	                    flow->unsent == REQUEST_INSPECT ? flow->inside : flow->outside);
}

static void set_backlog(struct proxy *proxy, bool backlog)
{
	proxy->inspector.backlog = backlog;
	proxy_poll(proxy, EPOLL_CTL_MOD, proxy->inspector.channel, backlog ? ROLE_BACKLOG : ROLE_INSPECTOR,
	           0);
}

static void deliver(struct proxy *proxy, struct flow *flow)
{
	if (send_unsent(proxy, flow) == 0) {
		if (flow->unsent == REQUEST_DIALED)
			fd_close(&flow->outside);
		flow->unsent = 0;
	} else if (errno == EAGAIN) {
		set_backlog(proxy, true);
	} else if (errno == EPIPE || errno == ECONNRESET) {
		lose_inspector(proxy);
	} else {
		deny_excess(&proxy->denials, "too many connections at once"); /* as by ETOOMANYREFS */
		flow_reset(proxy, flow);
	}
}

/* A flow has at most one message to send, which waits in it while the socket is full. */
static void post(struct proxy *proxy, struct flow *flow, enum request_type type)
{
	flow->unsent = type;
	if (proxy->inspector.channel < 0)
		refuse(proxy, flow);
	else if (!proxy->inspector.backlog)
		deliver(proxy, flow);
}

void inspection_send_backlog(struct proxy *proxy)
{
	set_backlog(proxy, false);
	FOR_EACH (flow, proxy->flows)
		if (flow->unsent && !proxy->inspector.backlog && proxy->inspector.channel >= 0)
			deliver(proxy, flow);
}

void inspection_begin(struct proxy *proxy, struct flow *flow)
{
	flow->ticket = new_ticket(proxy, flow);
	flow_enter_state(proxy, flow, FLOW_INSPECTED, 0);
	if (proxy_poll(proxy, EPOLL_CTL_MOD, flow->inside, ROLE_HANDED_OVER, flow_index(proxy, flow)) < 0) {
		flow_reset(proxy, flow);
		return;
	}
	flow->inspected = true;
	post(proxy, flow, REQUEST_INSPECT);
}

void inspection_answer_dial(struct proxy *proxy, struct flow *flow, const char *failure)
{
	(void)snprintf(flow->dial.failure, sizeof(flow->dial.failure), "%s", failure ? failure : "");
	flow_enter_state(proxy, flow, FLOW_INSPECTED, 0);
	post(proxy, flow, REQUEST_DIALED);
}

void inspection_ask_tunnel(struct proxy *proxy, struct flow *flow)
{
	flow->dial.tunnel_ticket = new_ticket(proxy, flow);
	post(proxy, flow, REQUEST_TUNNEL);
}

/* This only saves the inspector a wait, and may be lost: its own socket shows that the connection is over. */
static void answer_too_late(const struct proxy *proxy, uint64_t ticket)
{
	struct inspector_message message = { .ticket = ticket, .failure = "the connection has ended" };

	send_message(proxy, REQUEST_DIALED, &message, -1);
}

static bool is_dialing(const struct flow *flow)
{
	return flow->state != FLOW_INSPECTED || flow->unsent == REQUEST_DIALED;
}

void inspection_abandon(struct proxy *proxy, struct flow *flow)
{
	if (!is_handed_over(flow))
		return;
	if (is_dialing(flow))
		answer_too_late(proxy, flow->ticket);
	dial_close(flow);
	flow->unsent = 0;
}

bool inspection_has_ended(const struct flow *flow)
{
	return is_handed_over(flow) && fd_wait(flow->inside, 0, 0) > 0;
}

static void take_dial(struct proxy *proxy, uint64_t ticket)
{
	struct flow *flow = flow_of(proxy, ticket);

	if (!flow || !is_handed_over(flow) || flow->ticket != ticket)
		answer_too_late(proxy, ticket);
	else if (!is_dialing(flow) && !flow->unsent)
		route_begin(proxy, flow);
}

static void take_tunnel(struct proxy *proxy, struct inspector_message *message)
{
	struct flow *flow = flow_of(proxy, message->ticket);

	message->failure[sizeof(message->failure) - 1] = '\0';
	if (flow && flow->state == FLOW_TUNNELING && !flow->unsent &&
	    flow->dial.tunnel_ticket == message->ticket)
		dial_take_tunnel(proxy, flow, *message->failure ? message->failure : NULL);
}

void inspection_take_message(struct proxy *proxy)
{
	struct inspector_message message;
	struct payload request = { &message, sizeof(message), -1 };

	/* The epoll event that led here may be stale, and recvmsg would then block. */
	if (proxy->inspector.channel < 0 || fd_wait(proxy->inspector.channel, POLLIN, 0) <= 0)
		return;

	uint32_t type = request_receive(proxy->inspector.channel, &request);
	fd_close(&request.fd);
	if (type == REQUEST_DIAL && request.size == sizeof(message))
		take_dial(proxy, message.ticket);
	else if (type == REQUEST_TUNNELED && request.size == sizeof(message))
		take_tunnel(proxy, &message);
	else
		lose_inspector(proxy);
}

/* An inspector whose requests can no longer be logged gets no more. */
void inspection_take_events(struct proxy *proxy)
{
	struct audit_event event;
	int result = proxy->inspector.events >= 0;

	for (int count = 0; result > 0 && count < EVENTS_PER_TURN; count++)
		if ((result = event_receive(proxy->inspector.events, &event)) > 0)
			denials_pass_on(&proxy->denials, &event);
	if (result >= 0)
		return;
	epoll_ctl(proxy->epoll_fd, EPOLL_CTL_DEL, proxy->inspector.events, NULL);
	fd_close(&proxy->inspector.events);
	lose_inspector(proxy);
}

/* It logs a request once that has ended, which may be just after the container has. */
void inspection_stop(struct proxy *proxy)
{
	uint64_t deadline_ms = clock_now_ms() + LAST_EVENTS_MS;

	FOR_EACH (flow, proxy->flows)
		if (is_handed_over(flow) || flow->state == FLOW_TUNNELING)
			flow_reset(proxy, flow);
	shutdown(proxy->inspector.channel, SHUT_RDWR);
	while (proxy->inspector.events >= 0 && clock_ms_until(deadline_ms) > 0 &&
	       fd_wait(proxy->inspector.events, POLLIN, clock_ms_until(deadline_ms)) > 0)
		inspection_take_events(proxy);
}
