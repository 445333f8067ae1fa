#include "http/handshake.h"

#include <gnutls/gnutls.h>

#include "base/clock.h"

static gnutls_session_t session_of(const struct handshake *handshake)
{
	return MHD_get_connection_info(handshake->connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)
	        ->tls_session;
}

static void resume(const struct handshake *handshake)
{
	MHD_resume_connection(handshake->connection);
	handshake->daemon_watch->deadline_ms = clock_now_ms();
}

static int on_key_update(gnutls_session_t session, unsigned type, unsigned when, unsigned incoming,
                         const gnutls_datum_t *message)
{
	struct handshake *handshake = gnutls_db_get_ptr(session);

	(void)type, (void)when, (void)incoming, (void)message;
	handshake->has_new_key = true;
	return 0;
}

static int on_socket(struct loop_watch *watch, struct error *err)
{
	struct handshake *handshake = watch->context;

	(void)err;
	loop_remove(handshake->loop, watch);
	handshake->is_waiting = false;
	resume(handshake);
	return 0;
}

/* The session's own pointer is the library's. That for a cache of sessions is free, since there is none. */
void handshake_begin(struct handshake *handshake, int fd)
{
	handshake->socket = (struct loop_watch){ fd, .handle = on_socket, .context = handshake };
	gnutls_db_set_ptr(session_of(handshake), handshake);
	gnutls_handshake_set_hook_function(session_of(handshake), GNUTLS_HANDSHAKE_KEY_UPDATE,
	                                   GNUTLS_HOOK_POST, on_key_update);
}

/*
 * The library tries an unfinished handshake again at once, without end. So between its runs such a connection
 * is suspended until the socket is ready.
 */
static void await_socket(struct handshake *handshake)
{
	char *description = gnutls_session_get_desc(session_of(handshake));

	handshake->is_done = description != NULL;
	gnutls_free(description);
	if (handshake->is_done)
		return;
	handshake->is_waiting = true;
	handshake->socket.events = gnutls_record_get_direction(session_of(handshake)) ? POLLOUT : POLLIN;
	loop_add(handshake->loop, &handshake->socket);
	MHD_suspend_connection(handshake->connection);
}

/*
 * After a KeyUpdate, GnuTLS says EAGAIN although more may be waiting, and the library's epoll set would not
 * report that again. It does try to read a connection that has been resumed.
 */
void handshake_follow(struct handshake *handshake, bool is_suspended)
{
	if (!handshake->is_done && !handshake->is_waiting)
		await_socket(handshake);
	if (handshake->has_new_key && !handshake->is_waiting && !is_suspended) {
		MHD_suspend_connection(handshake->connection);
		resume(handshake);
	}
	handshake->has_new_key = false;
}
