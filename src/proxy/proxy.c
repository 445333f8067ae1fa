#include "proxy/proxy.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/list.h"
#include "base/request.h"
#include "base/text.h"
#include "helper/launcher.h"
#include "net/listeners.h"
#include "proxy/state.h"

#define PROCESS_NAME "runa-relay"
#define ATTEMPTS_PER_TURN 1024
#define COLLECT_TIMEOUT_MS 2000
#define WIND_DOWN_MS 1500 /* less than helper_await_exit waits */

#define INBOUND_DESCRIPTORS 2 /* of one flow */
#define OUTBOUND_DESCRIPTORS (1 + DIAL_RACERS)
#define OTHER_DESCRIPTORS (HOST_MAX_RULES + MAX_WATCHERS + 2 * MAX_PIPES + 32)

/* For a port below 1024, and for the SIOCGSKNS of the socket maker. */
#define PORT_CAPABILITIES (CAP_BIT(CAP_NET_BIND_SERVICE) | CAP_BIT(CAP_NET_ADMIN))

#define SERVING_CALLS                                                                                        \
	"epoll_ctl epoll_wait epoll_pwait accept4 connect getsockname getpeername getsockopt setsockopt "    \
	"recvfrom sendto recvmsg sendmsg shutdown pipe2 splice pidfd_send_signal waitid"

/* From start on it can open no file, and no socket but those of IPv4 and IPv6, and only for allowed hosts. */
static const struct helper_rule serving_calls[] = {
	{ .names = SERVING_CALLS },
	{ "fcntl", { ARGUMENT_IS, 1, F_SETPIPE_SZ } },
};
static const struct helper_rule port_calls = { .names = "bind listen" };
static const struct helper_rule host_calls[] = {
	{ "socket", { ARGUMENT_IS, 0, AF_INET } },
	{ "socket", { ARGUMENT_IS, 0, AF_INET6 } },
};

/*
 * Filters stack, so the one that it has until start must also allow what it and its own helpers do
 * later.
 */
static const struct helper_rule waiting_calls[] = {
	{ .names = SERVING_CALLS " " LOOKUP_PLAIN_CALLS " " HELPER_SPAWN_CALLS " " UPSTREAM_NETNS_CALLS
	                         " " SOCKET_MAKER_CALLS " listen pidfd_open prlimit64 epoll_create1" },
};

static uint32_t events_of(enum socket_role role)
{
	switch (role) {
	case ROLE_FLOW:
		return EPOLLIN | EPOLLPRI | EPOLLOUT | EPOLLET;
	case ROLE_HANDED_OVER:
		return EPOLLET; /* EPOLLHUP and EPOLLERR are always reported */
	case ROLE_BACKLOG:
		return EPOLLIN | EPOLLOUT;
	default:
		return EPOLLIN;
	}
}

int proxy_poll(struct proxy *proxy, int operation, int fd, enum socket_role role, size_t index)
{
	struct epoll_event ready = { events_of(role), { .u64 = (uint64_t)role << 32 | index } };

	return epoll_ctl(proxy->epoll_fd, operation, fd, &ready);
}

static void note_attempts(struct proxy *proxy)
{
	int fd = proxy->sockets.items[SOCKET_ATTEMPTS];
	struct endpoint target;

	for (int count = 0; count < ATTEMPTS_PER_TURN && sockets_next_attempt(fd, &target); count++) {
		const char *name = names_at(&proxy->names, target.address);
		if (!name)
			continue;

		enum egress_verdict verdict = egress_judge(&proxy->egress, name, target.port);
		if (!egress_passes(verdict))
			deny_host(&proxy->denials, verdict, name, target.port);
	}
}

static void take_answer(struct proxy *proxy, const struct lookup_pool *pool,
                        void (*take)(struct proxy *proxy, const struct lookup_answer *answer))
{
	struct lookup_answer answer;
	int result = lookup_receive(pool, &answer);

	if (result > 0)
		take(proxy, &answer);
	proxy->ended |= result < 0;
}

static void serve(struct proxy *proxy, const struct epoll_event *event)
{
	uint32_t index = (uint32_t)event->data.u64;

	switch ((enum socket_role)(event->data.u64 >> 32)) {
	case ROLE_QUERIES:
		queries_serve_datagram(proxy);
		break;
	case ROLE_ATTEMPTS:
		note_attempts(proxy);
		break;
	case ROLE_LISTENER:
		outbound_accept(proxy, proxy->sockets.items[index]);
		break;
	case ROLE_CLOSINGS:
		listeners_clear_closings(proxy->sockets.items[SOCKET_CLOSINGS]);
		inbound_check(proxy);
		break;
	case ROLE_PORT:
		inbound_accept(proxy, index);
		break;
	case ROLE_ANSWERS:
		take_answer(proxy, &proxy->lookups, route_take_answer);
		break;
	case ROLE_PROXY_ANSWERS:
		take_answer(proxy, &proxy->proxy_lookup, route_take_proxy_answer);
		break;
	case ROLE_INSPECTOR:
	case ROLE_BACKLOG:
		if (event->events & EPOLLOUT)
			inspection_send_backlog(proxy);
		inspection_take_message(proxy);
		break;
	case ROLE_EVENTS:
		inspection_take_events(proxy);
		break;
	case ROLE_FLOW:
	case ROLE_HANDED_OVER:
		flow_advance(proxy, &proxy->flows.items[index], event->events);
		break;
	}
}

/*
 * Returns how long to pause for the CPU budget. Flows are edge-triggered, so what is left of a batch is kept.
 */
static int serve_batch(struct proxy *proxy)
{
	int pause_ms = 0;

	if (proxy->batch_served >= proxy->batch_size) {
		proxy->batch_size = epoll_wait(proxy->epoll_fd, proxy->batch, EVENTS_PER_WAIT, 0);
		proxy->batch_served = 0;
		proxy->ended |= proxy->batch_size < 0 && errno != EINTR;
	}
	while (proxy->batch_served < proxy->batch_size && !pause_ms) {
		serve(proxy, &proxy->batch[proxy->batch_served++]);
		pause_ms = pacer_pause_ms(&proxy->pacer);
	}
	return pause_ms;
}

static uint64_t earlier_deadline(uint64_t one_ms, uint64_t other_ms)
{
	return one_ms && other_ms ? MIN(one_ms, other_ms) : MAX(one_ms, other_ms);
}

/* Returns when the next one is due, or 0. */
static uint64_t serve_timers(struct proxy *proxy)
{
	flows_expire(proxy);
	if (clock_ms_until(proxy->inbound.next_check_ms) == 0)
		inbound_check(proxy);
	if (clock_ms_until(proxy->pipes.trim_ms) == 0)
		pipe_pool_trim(&proxy->pipes);
	return earlier_deadline(proxy->next_deadline_ms,
	                        earlier_deadline(proxy->inbound.next_check_ms, proxy->pipes.trim_ms));
}

/*
 * During a pause the loop leaves the epoll set out, and still serves the container's exit and runa's calls.
 */
static int on_workload(struct loop_watch *watch, struct error *err)
{
	struct proxy *proxy = watch->context;
	int pause_ms = serve_batch(proxy);
	uint64_t next_ms = serve_timers(proxy);

	(void)err;
	watch->fd = pause_ms ? -1 : proxy->epoll_fd;
	watch->deadline_ms = pause_ms ? clock_now_ms() + (unsigned)pause_ms : next_ms;
	return proxy->ended;
}

/* The call has shut its end down for writing, which asks for its denials. */
static int on_watcher(struct loop_watch *watch, struct error *err)
{
	struct proxy *proxy = watch->context;

	(void)err;
	note_attempts(proxy);
	inspection_take_events(proxy);
	loop_remove(&proxy->loop, watch);
	watcher_settle((struct watcher *)watch);
	return 0;
}

static void add_watcher(struct proxy *proxy, int connection)
{
	struct watcher *watcher = watcher_add(&proxy->denials, connection);
	struct error err;

	if (!watcher) {
		error_set(&err,
		          "the limit of %d commands with --report at once is reached; wait for one to end",
		          MAX_WATCHERS);
		reply_send(connection, &err, NULL);
		fd_close(&connection);
		return;
	}
	if (reply_send(connection, NULL, NULL) < 0) {
		watcher_settle(watcher);
		return;
	}
	watcher->watch.handle = on_watcher;
	watcher->watch.context = proxy;
	loop_add(&proxy->loop, &watcher->watch);
}

static int accept_call(const struct proxy_args *args)
{
	return accept4(args->control_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

static int on_connection(struct loop_watch *watch, struct error *err)
{
	struct proxy *proxy = watch->context;
	int connection = accept_call(proxy->args);

	(void)err;
	if (connection >= 0)
		add_watcher(proxy, connection);
	return 0;
}

static bool resolves_names(const struct proxy_args *args)
{
	return args->egress.allowed.len || args->egress.inspected.len || args->awaits_hosts;
}

static bool connects_out(const struct proxy_args *args)
{
	return resolves_names(args) || args->egress.host_ports.len;
}

/* As many flows as there are descriptors for, so that accept never fails for want of one. */
static int limit_flows(struct proxy *proxy, struct error *err)
{
	const struct proxy_args *args = proxy->args;
	rlim_t others = OTHER_DESCRIPTORS + args->egress.inspected.len +
	                2 * (args->ports.len + args->egress.host_ports.len);
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 ||
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }) < 0)
		return fail_errno(err, "raise RLIMIT_NOFILE");
	if (limit.rlim_max < others + (rlim_t)DIRECTIONS * OUTBOUND_DESCRIPTORS)
		return fail(err, "runa's hard RLIMIT_NOFILE is too low; raise it to 4096");

	rlim_t room = limit.rlim_max - others;
	if (connects_out(args))
		proxy->max_flows[OUTBOUND] =
			MIN((args->ports.len ? room / 2 : room) / OUTBOUND_DESCRIPTORS, MAX_OUTBOUND_FLOWS);
	room -= proxy->max_flows[OUTBOUND] * OUTBOUND_DESCRIPTORS;
	proxy->max_flows[INBOUND] = MIN(room / INBOUND_DESCRIPTORS, MAX_INBOUND_FLOWS);
	return 0;
}

static int watch(struct proxy *proxy, int fd, enum socket_role role, size_t index, struct error *err)
{
	if (fd >= 0 && proxy_poll(proxy, EPOLL_CTL_ADD, fd, role, index) < 0 && errno != EEXIST)
		return fail_errno(err, "watch a descriptor");
	return 0;
}

int proxy_watch_sockets(struct proxy *proxy, const struct proxy_sockets *sockets, struct error *err)
{
	if (watch(proxy, sockets->items[SOCKET_QUERIES], ROLE_QUERIES, 0, err) < 0 ||
	    watch(proxy, sockets->items[SOCKET_ATTEMPTS], ROLE_ATTEMPTS, 0, err) < 0 ||
	    watch(proxy, sockets->items[SOCKET_CLOSINGS], ROLE_CLOSINGS, 0, err) < 0)
		return -1;
	for (size_t i = SOCKET_FIRST_LISTENER; i < sockets->len; i++)
		if (watch(proxy, sockets->items[i], ROLE_LISTENER, i, err) < 0)
			return -1;
	return 0;
}

static int start_watching(struct proxy *proxy, struct error *err)
{
	if ((proxy->epoll_fd = epoll_create1(EPOLL_CLOEXEC)) < 0)
		return fail_errno(err, "create an epoll set");
	if (watch(proxy, proxy->lookups.channel, ROLE_ANSWERS, 0, err) < 0 ||
	    watch(proxy, proxy->proxy_lookup.channel, ROLE_PROXY_ANSWERS, 0, err) < 0 ||
	    watch(proxy, proxy->inspector.channel, ROLE_INSPECTOR, 0, err) < 0 ||
	    watch(proxy, proxy->inspector.events, ROLE_EVENTS, 0, err) < 0)
		return -1;
	return proxy_watch_sockets(proxy, &proxy->sockets, err);
}

/* Rights with the descriptors of args, and more. */
static struct helper_rights with_descriptors(struct oci_arena *arena, const struct proxy_args *args,
                                             const int *more, size_t more_count)
{
	struct OCI_LIST(int) keep = { 0 };

	LIST_APPEND(arena, keep, args->pidfd);
	LIST_APPEND(arena, keep, args->control_fd);
	LIST_APPEND(arena, keep, args->hosts_fd);
	LIST_APPEND(arena, keep, args->denials_fd);
	LIST_APPEND(arena, keep, args->inspector_fd);
	LIST_APPEND(arena, keep, args->inspector_events_fd);
	FOR_EACH (fd, *args->sockets)
		LIST_APPEND(arena, keep, *fd);
	for (size_t i = 0; i < more_count; i++)
		LIST_APPEND(arena, keep, more[i]);
	return (struct helper_rights){ .fds = { keep.items, keep.len } };
}

/*
 * The last of the three numbers in each file. They are those of the network namespace that the caller is in
 * now.
 */
static uint64_t read_autotuned(struct oci_arena *arena, int sysctl_fd)
{
	static const char *const files[] = { "net/ipv4/tcp_rmem", "net/ipv4/tcp_wmem" };
	uint64_t sum = 0, most;
	struct error unknown;

	FOR_EACH_ROW (file, files) {
		const char *text = file_read(arena, sysctl_fd, *file, 256, NULL, &unknown);
		struct oci_strings sizes = text_split(arena, text ? text : "", "\t\n");

		if (sizes.len != 3 || !text_to_u64(sizes.items[2], &most))
			return 0;
		sum += most;
	}
	return sum;
}

/* /proc/sys is opened first, since upstream_netns_enter may chroot to a tree that has none. */
static int enter_upstream(struct proxy *proxy, struct error *err)
{
	const struct proxy_args *args = proxy->args;
	autoclose int sysctl_fd = open("/proc/sys", O_PATH | O_DIRECTORY | O_CLOEXEC);
	int entered = upstream_netns_enter(&args->upstream, err);

	if (entered < 0)
		return -1;
	if (!entered && args->ports.len && !args->hints.sandbox)
		return fail(
			err,
			"port %u cannot be opened, since the engine has given the container no network, and runa "
			"opens none on the host; give it a network, or declare no port",
			args->ports.items[0].outer);
	proxy->buffers[OUTBOUND].autotuned = proxy->buffers[INBOUND].autotuned =
		read_autotuned(proxy->arena, sysctl_fd);
	return 0;
}

/*
 * This must come before enter_upstream. A pod chooses its own hosts file and name servers, and with those it
 * could name itself as the upstream proxy, and be sent the password.
 */
static int start_proxy_lookup(struct proxy *proxy, struct error *err)
{
	const struct proxy_args *args = proxy->args;
	struct in6_addr address;

	if (!resolves_names(args) || !args->egress.proxy_host ||
	    address_parse(args->egress.proxy_host, &address))
		return 0;
	return lookup_start(&proxy->proxy_lookup, 1, &(struct address_ranges){ 0 }, args->budget,
	                    args->leave_root, err);
}

static int start_lookups(struct proxy *proxy, const struct address_ranges *own, struct error *err)
{
	struct host_rules hosts = egress_hosts(proxy->arena, &proxy->egress);

	proxy->names = names_from_rules(proxy->arena, &hosts);
	if (lookup_start(&proxy->lookups, LOOKUP_WORKERS, own, proxy->args->budget, proxy->args->leave_root,
	                 err) < 0)
		return -1;
	route_prepare(proxy);
	return 0;
}

static int confine(const struct proxy *proxy, int connection, struct error *err)
{
	const struct proxy_args *args = proxy->args;
	struct oci_arena *arena = proxy->arena;
	const struct lookup_pool *pools[] = { &proxy->lookups, &proxy->proxy_lookup };
	struct OCI_LIST(struct helper_rule) calls = { 0 };
	struct OCI_LIST(int) fds = { 0 };

	FOR_EACH_ROW (rule, serving_calls)
		LIST_APPEND(arena, calls, *rule);
	LIST_APPEND(arena, fds, connection);
	LIST_APPEND(arena, fds, proxy->epoll_fd);
	if (connects_out(args))
		FOR_EACH_ROW (rule, host_calls)
			LIST_APPEND(arena, calls, *rule);
	FOR_EACH_ROW (pool, pools) {
		LIST_APPEND(arena, fds, (*pool)->channel);
		LIST_APPEND(arena, fds, (*pool)->pidfd);
	}
	if (args->ports.len) {
		LIST_APPEND(arena, calls, port_calls);
		LIST_APPEND(arena, fds, proxy->inbound.maker.channel);
		LIST_APPEND(arena, fds, proxy->inbound.maker.pidfd);
	}
	FOR_EACH (port, proxy->inbound.ports) {
		LIST_APPEND(arena, fds, port->listener.fd);
		LIST_APPEND(arena, fds, port->listener.loopback_fd);
	}

	struct helper_rights rights = with_descriptors(arena, args, fds.items, fds.len);
	rights.leave_root = args->leave_root;
	rights.calls.items = calls.items;
	rights.calls.len = calls.len;
	return helper_confine(PROCESS_NAME, &rights, err);
}

static int set_up(struct proxy *proxy, int connection, struct error *err)
{
	const struct proxy_args *args = proxy->args;
	struct address_ranges own = { 0 };

	FOR_EACH_ROW (watcher, proxy->denials.watchers)
		watcher->watch.fd = -1;
	if ((resolves_names(args) && lookup_own_addresses(proxy->arena, &own, err) < 0) ||
	    limit_flows(proxy, err) < 0 || start_proxy_lookup(proxy, err) < 0 ||
	    enter_upstream(proxy, err) < 0 || (args->ports.len && inbound_start(proxy, err) < 0) ||
	    (resolves_names(args) && start_lookups(proxy, &own, err) < 0) || start_watching(proxy, err) < 0)
		return -1;
	return confine(proxy, connection, err);
}

/* A server may exit as soon as it has written its answer, which the sockets inside then still hold. */
static void wind_down(struct proxy *proxy, struct loop_watch *workload)
{
	struct loop_watch timer = { .fd = -1, .deadline_ms = clock_now_ms() + WIND_DOWN_MS };
	struct error ignored;

	proxy->loop = (struct loop){ 0 };
	loop_add(&proxy->loop, workload);
	loop_add(&proxy->loop, &timer);
	while (!flows_wind_down(proxy) && loop_turn(&proxy->loop, &ignored) == 0)
		continue;
	proxy->loop = (struct loop){ 0 };
}

static int serve_container(struct proxy *proxy, int connection, struct error *err)
{
	/* First, so that what the workload sent just before its exit is still judged and reported. */
	struct loop_watch workload = { proxy->epoll_fd, POLLIN, proxy->inbound.next_check_ms,
		                       .handle = on_workload, .context = proxy };
	struct loop_watch exited = { .fd = proxy->args->pidfd, .events = POLLIN };
	struct loop_watch control = { proxy->args->control_fd, POLLIN, .handle = on_connection,
		                      .context = proxy };
	struct loop_watch maker_exited = { .fd = proxy->inbound.maker.pidfd, .events = POLLIN };

	loop_add(&proxy->loop, &workload);
	loop_add(&proxy->loop, &exited);
	loop_add(&proxy->loop, &control);
	loop_add(&proxy->loop, &maker_exited);
	control_server_start(proxy);
	add_watcher(proxy, connection);
	int result = loop_run(&proxy->loop, err);

	inbound_stop(proxy); /* first, since a restarted container wants the ports */
	note_attempts(proxy);
	inspection_stop(proxy);
	FOR_EACH_ROW (watcher, proxy->denials.watchers)
		watcher_settle(watcher);
	wind_down(proxy, &workload);
	oci_arena_free(&proxy->hosts_arena);
	lookup_stop(&proxy->lookups);
	lookup_stop(&proxy->proxy_lookup);
	return result;
}

/* The first connection is from start. Fails if the container ends before that. */
static int await_start(const struct proxy_args *args, struct error *err)
{
	struct loop_watch exited = { .fd = args->pidfd, .events = POLLIN };
	struct loop loop = { 0 };

	loop_add(&loop, &exited);
	return loop_await(&loop, args->control_fd, 0, err) <= 0 || exited.revents ? -1 : accept_call(args);
}

static int proxy_main(void *context, struct error *err)
{
	const struct proxy_args *args = context;
	autoarena struct oci_arena arena = { 0 };
	struct proxy proxy = {
		args,
		&arena,
		.egress = args->egress,
		.sockets = *args->sockets,
		.lookups = { -1, -1 },
		.proxy_lookup = { -1, -1 },
		.inspector = { .channel = args->inspector_fd, .events = args->inspector_events_fd },
		.denials = { args->hints, args->denials_fd },
		.inbound.maker = { .channel = -1, .pidfd = -1 },
		.buffers[INBOUND].inbound = true,
		.pacer.budget = args->budget,
	};
	int connection = await_start(args, err);

	if (connection < 0)
		return -1;
	if (!proxy.sockets.len)
		sockets_put(&proxy.sockets, SOCKET_QUERIES, -1);
	if (set_up(&proxy, connection, err) == 0)
		return serve_container(&proxy, connection, err);
	inbound_stop(&proxy);
	reply_send(connection, err, NULL);
	return -1;
}

pid_t proxy_start(const struct proxy_args *args, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	struct helper helper = { PROCESS_NAME, PROXY_NAME,
		                 with_descriptors(&scratch, args, &args->upstream.netns_fd, 1),
		                 .main = proxy_main, .context = (void *)args };

	/* Until start, it keeps what it needs to enter the engine's network and then to change its uid. */
	helper.rights.capabilities = UPSTREAM_NETNS_CAPABILITIES | CAP_BIT(CAP_SETUID) | CAP_BIT(CAP_SETGID);
	if (args->ports.len)
		helper.rights.capabilities |= PORT_CAPABILITIES;
	helper.rights.calls.items = waiting_calls;
	helper.rights.calls.len = ARRAY_LEN(waiting_calls);
	helper.rights.without_landlock = true;
	return helper_spawn(&helper, err);
}

int proxy_await_ready(int connection, struct error *err)
{
	return reply_await(connection, PROXY_NAME, err);
}

void proxy_collect(int connection, struct tally *tally)
{
	struct audit_event event;

	shutdown(connection, SHUT_WR);
	for (int count = 0;
	     count <= TALLY_ROWS_PER_LAYER && fd_wait(connection, POLLIN, COLLECT_TIMEOUT_MS) > 0 &&
	     event_receive(connection, &event) > 0;
	     count++)
		tally_add(tally, &event);
}
