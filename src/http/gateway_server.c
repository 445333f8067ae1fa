#include "http/gateway_server.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>

#include "base/clock.h"
#include "http/gateway_peers.h"
#include "http/gateway_post.h"
#include "policy/addresses.h"

/* For the request's head, the library's copy of its cookies, and a piece of either body. */
#define CONNECTION_BYTES ((size_t)64 << 10)

/* Few, so that a flood of connections cannot displace one before the library has read from it. */
#define ACCEPTS_PER_TURN 16
#define SHORTAGE_PAUSE_MS 20

static struct peer *peer_of(struct MHD_Connection *connection)
{
	return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **socket_context,
                          enum MHD_ConnectionNotificationCode code)
{
	struct gateway_server *server = context;

	if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
		post_close(*socket_context);
		peer_linger(*socket_context);
		return;
	}

	struct peer *peer = *socket_context = server->peers; /* this is a call from add_peer */
	peer->connection = connection;
	peer->handshake =
		(struct handshake){ &server->loop, &server->daemon_watch, .connection = connection };
	if (server->keys.certificate)
		handshake_begin(&peer->handshake, peer->watch.fd);
}

static void *on_request_line(void *context, const char *target, struct MHD_Connection *connection)
{
	struct peer *peer = peer_of(connection);

	(void)context;
	post_close(peer);
	post_open(peer, target ? target : "");
	return peer;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url,
                                  const char *method, const char *version, const char *bytes, size_t *length,
                                  void **request_context)
{
	const struct peer *peer = peer_of(connection);

	(void)context, (void)url, (void)request_context;
	return peer->post ? post_serve(peer->post, method, version, bytes, length) : MHD_NO;
}

static void on_request_end(void *context, struct MHD_Connection *connection, void **request_context,
                           enum MHD_RequestTerminationCode code)
{
	(void)context, (void)request_context, (void)code;
	post_close(peer_of(connection));
	peer_await_client(peer_of(connection));
}

static int on_daemon(struct loop_watch *watch, struct error *err)
{
	struct gateway_server *server = watch->context;
	MHD_UNSIGNED_LONG_LONG timeout_ms;

	if (!MHD_run(server->daemon))
		return fail(err, "libmicrohttpd has failed");
	watch->deadline_ms = 0;
	for (struct peer *peer = server->peers; peer && server->keys.certificate; peer = peer->next)
		if (peer->connection)
			handshake_follow(&peer->handshake, post_is_suspended(peer));
	if (!watch->deadline_ms && MHD_get_timeout(server->daemon, &timeout_ms))
		watch->deadline_ms = clock_now_ms() + timeout_ms;
	return 0;
}

/* The watch has no more to tell, and poll would report POLLHUP at every turn. */
static int on_peer_end(struct loop_watch *watch, struct error *err)
{
	struct peer *peer = watch->context;

	(void)err;
	peer_cut(peer);
	post_abandon(peer);
	loop_remove(&peer->server->loop, watch);
	return 0;
}

/* The library gets a copy of the descriptor, since it may close that without saying so if it fails here. */
static void add_peer(struct gateway_server *server, int fd, const struct sockaddr *from, socklen_t size)
{
	struct in6_addr address = IN6ADDR_ANY_INIT;

	address_from_socket(from, &address);

	struct peer *peer = peer_add(server, fd, &address, on_peer_end);
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (copy < 0 || (!MHD_add_connection(server->daemon, copy, from, size) && server->peers == peer))
		peer_remove(peer);
}

static bool is_shortage(int errnum)
{
	return errnum == EMFILE || errnum == ENFILE || errnum == ENOBUFS || errnum == ENOMEM;
}

/* A connection that cannot be accepted keeps the listener readable, so that is left alone for a moment. */
static int on_listener(struct loop_watch *watch, struct error *err)
{
	struct gateway_server *server = watch->context;
	int fd = 0;

	(void)err;
	for (int i = 0; i < ACCEPTS_PER_TURN && fd >= 0; i++) {
		struct sockaddr_storage from;
		socklen_t size = sizeof(from);

		fd = accept4(watch->fd, (struct sockaddr *)&from, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
		if (fd >= 0)
			add_peer(server, fd, (struct sockaddr *)&from, size);
	}
	watch->events = fd < 0 && is_shortage(errno) ? 0 : POLLIN;
	if (!watch->events) {
		watch->deadline_ms = clock_now_ms() + SHORTAGE_PAUSE_MS;
		peers_cut_oldest_stranger(server);
	}
	return 0;
}

static struct MHD_Daemon *start_daemon(struct gateway_server *server)
{
	const struct gateway_keys *keys = &server->keys;
	const struct MHD_OptionItem none[] = { { MHD_OPTION_END, 0, NULL } };
	const struct MHD_OptionItem tls[] = {
		{ MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)keys->chain_pem },
		{ MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)keys->key_pem },
		{ MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES },
		{ MHD_OPTION_END, 0, NULL },
	};

	/* clang-format off */
	return MHD_start_daemon(
		MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
			(keys->certificate ? MHD_USE_TLS : 0),
		0, NULL, NULL, on_request, NULL,
		MHD_OPTION_ARRAY, keys->certificate ? tls : none,
		MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
		MHD_OPTION_URI_LOG_CALLBACK, on_request_line, NULL,
		MHD_OPTION_NOTIFY_COMPLETED, on_request_end, NULL,
		MHD_OPTION_CONNECTION_LIMIT, (unsigned)INT_MAX, /* see gateway_peers.h */
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES,
		MHD_OPTION_STRICT_FOR_CLIENT, 1,
		MHD_OPTION_END);
	/* clang-format on */
}

int gateway_server_start(struct gateway_server *server, int listener_fd, struct error *err)
{
	server->daemon = start_daemon(server);
	if (!server->daemon)
		return fail(err, "libmicrohttpd does not start; it must have been built with TLS and epoll");
	server->daemon_watch =
		(struct loop_watch){ MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
		                     POLLIN, .handle = on_daemon, .context = server };
	server->listener =
		(struct loop_watch){ listener_fd, POLLIN, .handle = on_listener, .context = server };
	loop_add(&server->loop, &server->daemon_watch);
	loop_add(&server->loop, &server->listener);
	return 0;
}
