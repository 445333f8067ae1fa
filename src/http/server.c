#include "http/server.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/fd.h"
#include "http/exchange.h"
#include "http/headers.h"

/* The proxy admits far fewer, but one that it has cut counts here until that is noticed. */
#define MAX_CLIENTS 4096U
/* For the request's head, the library's copy of its cookies, and the response's head. */
#define CONNECTION_BYTES (4 * (size_t)HEAD_MAX_BYTES)

/* GnuTLS's callbacks have no argument of ours. */
static struct inspector *serving;

static struct client *client_of(struct MHD_Connection *connection)
{
	return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static gnutls_session_t session_of(const struct client *client)
{
	return MHD_get_connection_info(client->connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
}

static struct client *client_with(gnutls_session_t session)
{
	struct client *client = serving->clients;

	while (client && (!client->connection || session_of(client) != session))
		client = client->next;
	return client;
}

/* The name is the one that the proxy has found in the hello, and whose address the workload connected to. */
static int choose_certificate(gnutls_session_t session, const gnutls_datum_t *issuers, int issuer_count,
                              const gnutls_pk_algorithm_t *algorithms, int algorithm_count,
                              gnutls_pcert_st **chain, unsigned *chain_length, gnutls_privkey_t *key)
{
	const struct client *client = client_with(session);

	(void)issuers, (void)issuer_count, (void)algorithms, (void)algorithm_count;
	*chain = client ? authority_certify(&serving->authority, client->origin.name) : NULL;
	*chain_length = 1;
	*key = serving->authority.server_key;
	return *chain ? 0 : -1;
}

static void report_distrust(struct client *client)
{
	gnutls_alert_description_t alert = gnutls_alert_get(session_of(client));
	const char *what = mem_format(&client->arena, "%s:%u with a client that does not trust runa's CA",
	                              client->origin.name, client->origin.port);

	if (alert == GNUTLS_A_UNKNOWN_CA || alert == GNUTLS_A_BAD_CERTIFICATE ||
	    alert == GNUTLS_A_CERTIFICATE_UNKNOWN)
		inspector_deny(&client->arena, client->inspector,
		               &(struct refusal){ .cause = DENIED_CA_UNTRUSTED, .what = what });
}

/* The proxy holds the socket too, and learns of the end by this shutdown. */
static void remove_client(struct client *client)
{
	struct client **link = &client->inspector->clients;

	while (*link != client)
		link = &(*link)->next;
	*link = client->next;
	loop_remove(&client->inspector->loop, &client->handshake.socket);
	exchange_close(client, false);
	upstream_pool_close(&client->pool);
	shutdown(client->fd, SHUT_RDWR);
	fd_close(&client->fd);
	oci_arena_free(&client->arena);
	free(client);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **socket_context,
                          enum MHD_ConnectionNotificationCode code)
{
	struct inspector *inspector = context;

	if (code == MHD_CONNECTION_NOTIFY_STARTED) {
		*socket_context = inspector->clients; /* this is a call from server_add_client */
		inspector->clients->connection = connection;
		inspector->clients->handshake =
			(struct handshake){ &inspector->loop, &inspector->daemon_watch,
			                    .connection = connection };
		handshake_begin(&inspector->clients->handshake, inspector->clients->fd);
		return;
	}
	report_distrust(*socket_context);
	remove_client(*socket_context);
}

static void *on_request_line(void *context, const char *target, struct MHD_Connection *connection)
{
	struct client *client = client_of(connection);

	(void)context;
	exchange_close(client, false);
	exchange_open(client, target ? target : "");
	return client;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url,
                                  const char *method, const char *version, const char *bytes, size_t *length,
                                  void **request_context)
{
	const struct client *client = client_of(connection);

	(void)context;
	(void)url;
	(void)request_context;
	return client->exchange ? exchange_serve(client->exchange, method, version, bytes, length) : MHD_NO;
}

/* Where the library has sent an error of its own, it says that the request was completed, or had an error. */
static void on_request_end(void *context, struct MHD_Connection *connection, void **request_context,
                           enum MHD_RequestTerminationCode code)
{
	(void)context;
	(void)request_context;
	exchange_close(client_of(connection), code == MHD_REQUEST_TERMINATED_COMPLETED_OK ||
	                                              code == MHD_REQUEST_TERMINATED_WITH_ERROR);
}

static int on_ready(struct loop_watch *watch, struct error *err)
{
	const struct inspector *inspector = watch->context;

	if (!MHD_run(inspector->daemon))
		return fail(err, "libmicrohttpd has failed");
	for (struct client *client = inspector->clients; client; client = client->next)
		handshake_follow(&client->handshake, exchange_is_suspended(client->exchange));
	return 0;
}

int server_start(struct inspector *inspector, struct error *err)
{
	serving = inspector;
	/* clang-format off */
	inspector->daemon = MHD_start_daemon(
		MHD_USE_TLS | MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
			MHD_USE_SUPPRESS_DATE_NO_CLOCK,
		0, NULL, NULL, on_request, NULL,
		MHD_OPTION_HTTPS_CERT_CALLBACK, choose_certificate,
		MHD_OPTION_HTTPS_PRIORITIES, TLS_PRIORITIES,
		MHD_OPTION_NOTIFY_CONNECTION, on_connection, inspector,
		MHD_OPTION_URI_LOG_CALLBACK, on_request_line, NULL,
		MHD_OPTION_NOTIFY_COMPLETED, on_request_end, NULL,
		MHD_OPTION_CONNECTION_LIMIT, MAX_CLIENTS,
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES,
		MHD_OPTION_STRICT_FOR_CLIENT, 1,
		MHD_OPTION_END);
	/* clang-format on */
	if (!inspector->daemon)
		return fail(err, "libmicrohttpd does not start; it must have been built with TLS and epoll");
	inspector->daemon_watch = (struct loop_watch){
		MHD_get_daemon_info(inspector->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN,
		.handle = on_ready, .context = inspector
	};
	loop_add(&inspector->loop, &inspector->daemon_watch);
	return 0;
}

/* The library gets a copy of the descriptor, since it may close that without saying so if it fails here. */
void server_add_client(struct inspector *inspector, const struct inspector_message *message, int fd)
{
	const struct sockaddr_in nobody = { .sin_family = AF_INET };
	struct client *client = mem_allocate(sizeof(*client));
	const char *name = mem_strdup(&client->arena, message->name);

	client->inspector = inspector;
	client->ticket = message->ticket;
	client->origin = (struct origin){ name, message->port,
		                          message->port == HOST_TLS_PORT ? name
		                                                         : mem_format(&client->arena, "%s:%u",
		                                                                      name, message->port) };
	client->fd = fd;
	client->next = inspector->clients;
	inspector->clients = client;
	if (!MHD_add_connection(inspector->daemon, fcntl(fd, F_DUPFD_CLOEXEC, 0),
	                        (const struct sockaddr *)&nobody, sizeof(nobody)) &&
	    inspector->clients == client)
		remove_client(client);
}

void server_take_socket(struct inspector *inspector, const struct inspector_message *message, int fd)
{
	const struct client *client = inspector->clients;

	while (client && client->ticket != message->ticket)
		client = client->next;
	if (client && client->exchange)
		exchange_take_socket(client->exchange, fd, message->failure);
	else
		fd_close(&fd);
}

void server_advance(struct inspector *inspector)
{
	MHD_UNSIGNED_LONG_LONG timeout_ms = 0;
	bool is_due = false;

	for (const struct client *client = inspector->clients; client; client = client->next)
		is_due |= client->exchange && exchange_advance(client->exchange);
	if (is_due || MHD_get_timeout(inspector->daemon, &timeout_ms))
		inspector->daemon_watch.deadline_ms = clock_now_ms() + timeout_ms;
}

void server_log_unanswered(struct inspector *inspector)
{
	for (const struct client *client = inspector->clients; client; client = client->next)
		if (client->exchange)
			exchange_log_unanswered(client->exchange);
}
