/* The proxy's side of control_protocol.h. */
#include <sys/socket.h>

#include "base/fd.h"
#include "base/list.h"
#include "proxy/state.h"

/* Unless the change was applied, this closes the sockets that came with it. */
static void end_change(struct proxy *proxy)
{
	struct hosts_change *change = &proxy->change;

	if (change->connection.fd < 0)
		return;
	for (size_t i = 0; i < change->sockets.len; i++)
		if (i >= proxy->sockets.len || proxy->sockets.items[i] != change->sockets.items[i])
			fd_close(&change->sockets.items[i]);
	oci_arena_free(&change->arena);
	fd_close(&change->connection.fd);
}

static int add_rule(struct hosts_change *change, struct control_rule *rule, struct error *err)
{
	struct host_rules *rules = rule->denied ? &change->egress.denied : &change->egress.allowed;

	if (rules->len == HOST_MAX_RULES)
		return fail(err, "there are more than %d hosts", HOST_MAX_RULES);
	rule->name[sizeof(rule->name) - 1] = '\0';
	LIST_APPEND(&change->arena, *rules,
	            (struct host_rule){ mem_strdup(&change->arena, rule->name), rule->wildcard, rule->port });
	return 0;
}

static int take_socket(struct hosts_change *change, int *fd, struct error *err)
{
	size_t position = change->wanted == WANTS_QUERIES    ? SOCKET_QUERIES
	                  : change->wanted == WANTS_ATTEMPTS ? SOCKET_ATTEMPTS
	                                                     : change->sockets.len;

	if (change->wanted == WANTS_NOTHING)
		return 0;
	if (*fd < 0 || position == SOCKETS_MAX)
		return fail(err, PROXY_NAME " has no room for another listener; allow fewer hosts");
	sockets_put(&change->sockets, position, fd_take(fd));
	return 0;
}

static int find_wanted(struct proxy *proxy, struct control_result *result, int *neighbour, struct error *err)
{
	const struct proxy_sockets *sockets = &proxy->change.sockets;
	autoarena struct oci_arena scratch = { 0 };
	struct host_rules hosts = egress_hosts(&scratch, &proxy->change.egress);

	if (!hosts.len)
		return 0;
	if (proxy->lookups.channel < 0)
		return fail(err, PROXY_NAME " was started with no host; start the container anew with one");
	if (!names_add_rules(&proxy->names, &hosts))
		return fail(err, "the container has used up its %d names; start it anew", NAMES_MAX);
	if (sockets->items[SOCKET_QUERIES] < 0 || sockets->items[SOCKET_ATTEMPTS] < 0) {
		result->wanted = sockets->items[SOCKET_QUERIES] < 0 ? WANTS_QUERIES : WANTS_ATTEMPTS;
		return 0;
	}

	struct endpoints endpoints = names_endpoints(&scratch, &proxy->names, &hosts);
	FOR_EACH (endpoint, endpoints)
		if (!sockets_listen_at(sockets, *endpoint, neighbour)) {
			*result =
				(struct control_result){ WANTS_LISTENER, endpoint->address, endpoint->port };
			return 0;
		}
	*neighbour = -1;
	return 0;
}

static int commit(struct proxy *proxy, struct error *err)
{
	struct hosts_change *change = &proxy->change;

	if (proxy_watch_sockets(proxy, &change->sockets, err) < 0)
		return -1;
	proxy->sockets = change->sockets;
	proxy->egress = change->egress;
	oci_arena_free(&proxy->hosts_arena);
	proxy->hosts_arena = change->arena;
	change->arena = (struct oci_arena){ 0 };
	outbound_cut_refused(proxy);
	return 0;
}

/* 1 if more requests are to come. */
static int apply(struct proxy *proxy, int *fd, struct error *err)
{
	struct hosts_change *change = &proxy->change;
	struct control_result result = { .wanted = WANTS_NOTHING };
	struct payload reply = { &result, sizeof(result), -1 };

	if (take_socket(change, fd, err) < 0 || find_wanted(proxy, &result, &reply.fd, err) < 0 ||
	    (result.wanted == WANTS_NOTHING && commit(proxy, err) < 0))
		return -1;
	change->wanted = result.wanted;
	return reply_send(change->connection.fd, NULL, &reply) == 0 && result.wanted != WANTS_NOTHING;
}

/* 1 if more requests are to come. */
static int serve_request(struct proxy *proxy, struct error *err)
{
	int connection = proxy->change.connection.fd;
	struct control_rule rule;
	struct payload request = { &rule, sizeof(rule), -1 };
	uint32_t type = request_receive(connection, &request);
	autoclose int fd = request.fd;

	if (type == REQUEST_APPLY_HOSTS)
		return apply(proxy, &fd, err);
	if (type != REQUEST_HOST_RULE || request.size != sizeof(rule))
		return fail(err, "it does not know this request; start the container anew");
	return add_rule(&proxy->change, &rule, err) < 0 ? -1 : reply_send(connection, NULL, NULL) == 0;
}

static int on_request(struct loop_watch *watch, struct error *err)
{
	struct proxy *proxy = watch->context;
	struct error problem;
	int result = serve_request(proxy, &problem);

	(void)err;
	if (result < 0)
		reply_send(watch->fd, &problem, NULL);
	if (result <= 0)
		end_change(proxy);
	return 0;
}

/* Callers hold the container's lock, so a connection that is still open is that of one which has died. */
static int on_connection(struct loop_watch *watch, struct error *err)
{
	struct proxy *proxy = watch->context;
	struct hosts_change *change = &proxy->change;
	int connection = accept4(watch->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	(void)err;
	if (connection < 0)
		return 0;
	end_change(proxy);
	change->connection.fd = connection;
	change->egress = proxy->egress;
	change->egress.allowed = change->egress.denied = (struct host_rules){ 0 };
	change->sockets = proxy->sockets;
	change->wanted = WANTS_NOTHING;
	return 0;
}

/* The connection comes first, so that its handler never runs for an event of the one that it replaced. */
void control_server_start(struct proxy *proxy)
{
	struct hosts_change *change = &proxy->change;

	change->connection = (struct loop_watch){ -1, POLLIN, .handle = on_request, .context = proxy };
	change->listener = (struct loop_watch){ proxy->args->hosts_fd, POLLIN, .handle = on_connection,
		                                .context = proxy };
	loop_add(&proxy->loop, &change->connection);
	loop_add(&proxy->loop, &change->listener);
}
