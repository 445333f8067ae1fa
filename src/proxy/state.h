/* The proxy's state, as the files of src/proxy share it. */
#pragma once

#include <sys/epoll.h>

#include "base/request.h"
#include "inspector/protocol.h"
#include "proxy/buffers.h"
#include "proxy/control_protocol.h"
#include "proxy/denials.h"
#include "proxy/dns.h"
#include "proxy/lookup.h"
#include "proxy/port_listener.h"
#include "proxy/proxy.h"
#include "proxy/pump.h"
#include "proxy/socket_maker.h"

/* An epoll event carries one of these, and an index. It may be stale, so serving it twice does no harm. */
enum socket_role {
	ROLE_QUERIES,
	ROLE_ATTEMPTS,
	ROLE_ANSWERS,
	ROLE_PROXY_ANSWERS,
	ROLE_CLOSINGS,
	ROLE_INSPECTOR,
	ROLE_BACKLOG, /* the same socket, while messages wait for room in it */
	ROLE_EVENTS,
	ROLE_LISTENER, /* there are several of each from here on */
	ROLE_PORT,
	ROLE_FLOW,
	ROLE_HANDED_OVER, /* a flow's socket that the inspector serves: only its end is of interest */
};

enum direction {
	OUTBOUND,
	INBOUND,
	DIRECTIONS,
};

enum flow_state {
	FLOW_FREE,
	FLOW_QUERYING,     /* DNS over TCP */
	FLOW_AWAITING_SNI, /* the TLS hello is awaited */
	FLOW_INSPECTED,    /* the inspector has it, and no dial is under way */
	FLOW_RESOLVING,
	FLOW_RESOLVING_PROXY,
	FLOW_CONNECTING,
	FLOW_TUNNELING, /* the inspector speaks to the upstream proxy */
	FLOW_ARRIVING,  /* inbound: the server inside has not answered the SYN */
	FLOW_FORWARDING,
	FLOW_CLOSING, /* a socket still holds bytes that its peer has not taken */
};

#define DIAL_RACERS 3

/* One attempt to give a flow its outside socket. */
struct dial {
	struct lookup_answer addresses;
	uint32_t tried;          /* how many of them */
	int racers[DIAL_RACERS]; /* sockets that are connecting, or -1 */

	bool tunnel_by_address; /* the upstream proxy is asked for tunnel_address, and not for the name */
	struct in6_addr tunnel_address;
	uint64_t tunnel_ticket;

	char failure[sizeof(((struct inspector_message *)NULL)->failure)]; /* for REQUEST_DIALED */
};

struct flow {
	enum direction direction;
	enum flow_state state;
	uint64_t deadline_ms; /* or 0 */
	int inside, outside;
	struct pump up, down; /* up is from inside to outside */
	struct buffer_grant buffers;
	size_t next_free; /* as first_free in struct proxy */

	/* The rest is for an outbound one. */
	struct endpoint target;
	const char *name;
	bool to_host_port;
	bool inspected;           /* the inspector has a copy of inside */
	uint64_t ticket;          /* if so */
	enum request_type unsent; /* a message to the inspector that waits for room, or 0 */
	struct dial dial;
};

struct inbound_port {
	const struct port_forward *forward;
	struct port_listener listener;
	struct {
		const struct in6_addr *loopback, *outside; /* where each kind of client finds it, or NULL */
	} server;
	bool hinted;
};

struct addresses OCI_LIST(struct in6_addr);

struct inbound {
	struct OCI_LIST(struct inbound_port) ports;
	struct addresses loopbacks, others; /* where a server may listen inside, in the order of preference */
	struct socket_maker maker;
	uint64_t changed_ms, next_check_ms; /* the second is 0 if there are no ports */
};

/* What is known outside of one name. */
struct resolution {
	struct lookup_answer answer;
	uint64_t fresh_until_ms, awaited_until_ms;
};

/* In the place of a name's number. */
#define UPSTREAM_PROXY_NUMBER NAMES_MAX

struct inspector_link {
	int channel, events; /* -1 if there is no inspector, or no longer */
	bool backlog;        /* channel is full, and flows have unsent messages */
	uint32_t tickets;
};

/* What runa has sent so far of a change of the hosts. */
struct hosts_change {
	struct loop_watch listener, connection; /* the rest is valid while the second has a descriptor */
	struct oci_arena arena;
	struct egress egress;
	struct proxy_sockets sockets; /* the proxy's, and new ones */
	enum wanted_socket wanted;
};

#define EVENTS_PER_WAIT 64

struct proxy {
	const struct proxy_args *args;
	struct oci_arena *arena;
	struct loop loop;
	bool ended;

	/*
	 * Everything that the workload can make ready is in this epoll set, so that pausing it pauses them
	 * all.
	 */
	int epoll_fd;
	struct epoll_event batch[EVENTS_PER_WAIT];
	int batch_size, batch_served;

	/* These start as those of args. */
	struct egress egress;
	struct proxy_sockets sockets;
	struct oci_arena hosts_arena; /* for the rules of the latest change */
	struct hosts_change change;

	struct names names;
	struct resolution *resolutions; /* by the name's number */
	struct lookup_pool lookups;
	struct lookup_pool proxy_lookup; /* for the upstream proxy's name, on the host */
	struct inspector_link inspector;
	struct denial_log denials;

	struct inbound inbound;

	/* Each direction has its own limits, so that clients outside cannot cut the workload off from its
	 * hosts. */
	struct OCI_LIST(struct flow) flows; /* grows in flow_accept, which moves them */
	size_t first_free;                  /* a free flow's index plus one, or 0 */
	size_t max_flows[DIRECTIONS];
	struct buffer_pool buffers[DIRECTIONS];
	struct pipe_pool pipes;
	struct pacer pacer;
	uint64_t next_deadline_ms; /* no flow's is earlier; 0 if none has one */
};

/* proxy.c. operation is EPOLL_CTL_ADD or EPOLL_CTL_MOD. Returns -1 and errno. */
int proxy_poll(struct proxy *proxy, int operation, int fd, enum socket_role role, size_t index);

/* Watches those of the sockets that are not watched yet. */
int proxy_watch_sockets(struct proxy *proxy, const struct proxy_sockets *sockets, struct error *err);

/* control_server.c */

void control_server_start(struct proxy *proxy);

/* queries.c */

void queries_serve_datagram(struct proxy *proxy);

/* Answers the queries that have arrived whole. False once the connection should be closed. */
bool queries_serve_stream(struct proxy *proxy, int fd);

/* flow.c */

/* A flow with the accepted socket, which the caller gives a state or resets; or NULL. */
struct flow *flow_accept(struct proxy *proxy, int listener, enum direction direction);

size_t flow_index(const struct proxy *proxy, const struct flow *flow);

/* These prepare one of a flow's sockets, the first two best before connect. They return -1 and errno. */
int flow_size_inside(const struct flow *flow);
int flow_size_outside(const struct flow *flow, int fd);
int flow_adopt(struct proxy *proxy, const struct flow *flow, int fd);

void flow_enter_state(struct proxy *proxy, struct flow *flow, enum flow_state state, uint64_t timeout_ms);
void flow_forward(struct proxy *proxy, struct flow *flow);
void flow_finish(struct proxy *proxy, struct flow *flow);
void flow_reset(struct proxy *proxy, struct flow *flow);
void flow_advance(struct proxy *proxy, struct flow *flow, uint32_t epoll_events);
void flows_expire(struct proxy *proxy);

/* Once the container has ended: closes each flow that has no more for a client outside. True if none is left.
 */
bool flows_wind_down(struct proxy *proxy);

/* outbound.c */

void outbound_accept(struct proxy *proxy, int listener);
void outbound_advance(struct proxy *proxy, struct flow *flow);
void outbound_expire(struct proxy *proxy, struct flow *flow);

/* Resets the flows that the rules no longer allow. */
void outbound_cut_refused(struct proxy *proxy);

/* route.c */

void route_prepare(struct proxy *proxy); /* once the lookups have started */
void route_begin(struct proxy *proxy, struct flow *flow);
void route_take_answer(struct proxy *proxy, const struct lookup_answer *answer);
void route_take_proxy_answer(struct proxy *proxy, const struct lookup_answer *answer);
void route_expire(struct proxy *proxy, struct flow *flow);

/* dial.c */

void dial_start(struct proxy *proxy, struct flow *flow, const struct lookup_answer *addresses);
void dial_advance(struct proxy *proxy, struct flow *flow);
void dial_expire(struct proxy *proxy, struct flow *flow);
void dial_take_tunnel(struct proxy *proxy, struct flow *flow, const char *failure); /* NULL for success */

/* These end the dial. The first is for a failure whose denial has been recorded; the others record one. */
void dial_fail(struct proxy *proxy, struct flow *flow, const char *why);
void dial_give_up(struct proxy *proxy, struct flow *flow, const char *why);
void dial_blame_proxy(struct proxy *proxy, struct flow *flow, const char *why);

/* Closes all of the flow's sockets outside. */
void dial_close(struct flow *flow);

/* inspection.c */

/* Each of these three sends a message, and resets the flow if there is no inspector. */
void inspection_begin(struct proxy *proxy, struct flow *flow);
void inspection_answer_dial(struct proxy *proxy, struct flow *flow,
                            const char *failure); /* NULL for success */
void inspection_ask_tunnel(struct proxy *proxy, struct flow *flow);

/* Whether the flow is an inspected one that the inspector has shut down, or the workload has reset. */
bool inspection_has_ended(const struct flow *flow);

/* For any flow that is about to end: drops what is under way for the inspector. */
void inspection_abandon(struct proxy *proxy, struct flow *flow);

void inspection_take_message(struct proxy *proxy);
void inspection_send_backlog(struct proxy *proxy);
void inspection_take_events(struct proxy *proxy);

/* Once the container has ended: tells the inspector so, and waits briefly for its last events. */
void inspection_stop(struct proxy *proxy);

/* inbound.c */

/* In the upstream network, and before the privileges are dropped. Stop it after a failure too. */
int inbound_start(struct proxy *proxy, struct error *err);
void inbound_stop(struct proxy *proxy);

/* Opens and closes the ports as their servers come and go, and sets next_check_ms. */
void inbound_check(struct proxy *proxy);
void inbound_accept(struct proxy *proxy, size_t index);
void inbound_advance(struct proxy *proxy, struct flow *flow);
