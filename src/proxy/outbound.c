/* Admits the workload's connection to a host, by its address, its port and its first bytes. */
#include <errno.h>
#include <sys/socket.h>

#include "base/list.h"
#include "base/text.h"
#include "proxy/state.h"
#include "proxy/tcp.h"

#define FIRST_BYTES_MS 10000

static enum egress_verdict judge(const struct proxy *proxy, const struct flow *flow)
{
	return flow->name ? egress_judge(&proxy->egress, flow->name, flow->target.port) : EGRESS_UNLISTED;
}

static void refuse_hello(struct proxy *proxy, struct flow *flow, enum tls_sni sni, const char *claimed)
{
	deny_sni(&proxy->denials, flow->name, flow->target.port, sni, claimed,
	         judge(proxy, flow) == EGRESS_INSPECTED);
	flow_reset(proxy, flow);
}

/* Where TLS ends at the inspector, which has no key for ECH, that can hide nothing. */
static void admit_hello(struct proxy *proxy, struct flow *flow, const struct tls_hello *hello)
{
	bool inspected = judge(proxy, flow) == EGRESS_INSPECTED;

	if (inspected && hello->excludes_http1) {
		deny_protocols(&proxy->denials, flow->name, flow->target.port, hello->offers_http2);
		flow_reset(proxy, flow);
	} else if (inspected) {
		inspection_begin(proxy, flow);
	} else if (hello->has_ech && !proxy->egress.allow_ech) {
		deny_ech(&proxy->denials, flow->name, flow->target.port);
		flow_reset(proxy, flow);
	} else {
		route_begin(proxy, flow);
	}
}

/* MSG_PEEK leaves the ClientHello in the socket, to be forwarded with whatever follows it. */
static void check_hello(struct proxy *proxy, struct flow *flow)
{
	uint8_t bytes[TLS_HELLO_MAX_BYTES];
	struct tls_hello hello = { 0 };
	ssize_t length = recv(flow->inside, bytes, sizeof(bytes), MSG_PEEK);
	enum tls_sni sni = length > 0 ? tls_sni_parse(bytes, (size_t)length, &hello) : SNI_PARTIAL;

	if (length == 0 || (length < 0 && errno != EAGAIN))
		flow_finish(proxy, flow);
	else if (sni == SNI_FOUND && text_equal(hello.name, flow->name))
		admit_hello(proxy, flow, &hello);
	else if (sni != SNI_PARTIAL)
		refuse_hello(proxy, flow, sni, hello.name);
}

void outbound_advance(struct proxy *proxy, struct flow *flow)
{
	if (flow->state == FLOW_CONNECTING)
		dial_advance(proxy, flow);
	else if (flow->state == FLOW_AWAITING_SNI)
		check_hello(proxy, flow);
	else if (flow->state == FLOW_QUERYING && !queries_serve_stream(proxy, flow->inside))
		flow_finish(proxy, flow);
}

/* Not by the listener, since that of a wildcard takes the connections to 127.0.0.1 too. */
static bool is_host_port(const struct proxy *proxy, struct endpoint target)
{
	FOR_EACH (port, proxy->egress.host_ports)
		if (target.address == INADDR_LOOPBACK && target.port == *port)
			return true;
	return false;
}

/* A port that is not allowed has been reported already, from its SYN on SOCKET_ATTEMPTS. */
static void begin(struct proxy *proxy, struct flow *flow)
{
	flow->target = sockets_endpoint(flow->inside);
	flow->to_host_port = is_host_port(proxy, flow->target);
	flow->name = flow->to_host_port ? "localhost" : names_at(&proxy->names, flow->target.address);

	bool query = flow->target.address == NAMES_RESOLVER && flow->target.port == DNS_PORT;
	enum egress_verdict verdict = flow->to_host_port ? EGRESS_NAMED : judge(proxy, flow);
	if ((!query && !egress_passes(verdict)) || flow_size_inside(flow) < 0 ||
	    flow_adopt(proxy, flow, flow->inside) < 0)
		flow_reset(proxy, flow);
	else if (query)
		flow_enter_state(proxy, flow, FLOW_QUERYING, FIRST_BYTES_MS);
	else if (verdict == EGRESS_INSPECTED || (flow->target.port == HOST_TLS_PORT && !flow->to_host_port))
		flow_enter_state(proxy, flow, FLOW_AWAITING_SNI, FIRST_BYTES_MS);
	else
		route_begin(proxy, flow);
}

void outbound_accept(struct proxy *proxy, int listener)
{
	struct flow *flow = flow_accept(proxy, listener, OUTBOUND);

	if (flow)
		begin(proxy, flow);
}

void outbound_expire(struct proxy *proxy, struct flow *flow)
{
	if (flow->state == FLOW_AWAITING_SNI)
		refuse_hello(proxy, flow, SNI_PARTIAL, NULL);
	else if (flow->state == FLOW_CONNECTING || flow->state == FLOW_TUNNELING)
		dial_expire(proxy, flow);
	else if (flow->state == FLOW_RESOLVING || flow->state == FLOW_RESOLVING_PROXY)
		route_expire(proxy, flow);
	else
		flow_reset(proxy, flow);
}

void outbound_cut_refused(struct proxy *proxy)
{
	FOR_EACH (flow, proxy->flows) {
		if (flow->state == FLOW_FREE || !flow->name || flow->to_host_port)
			continue;

		enum egress_verdict verdict = judge(proxy, flow);
		if (egress_passes(verdict))
			continue;
		deny_host(&proxy->denials, verdict, flow->name, flow->target.port);
		flow_reset(proxy, flow);
	}
}
