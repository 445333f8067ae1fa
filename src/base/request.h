/*
 * The one protocol between runa and its helpers, and among helpers, over SOCK_SEQPACKET sockets.
 *
 *   request:  uint32 type, then the type's data
 *   reply:    a NUL, then the result's data; or an error message, its NUL, int32 errno and int32 kind
 *
 * Either may carry one descriptor. Where a socket has only one use, connecting to it is the request. A helper
 * outlives an upgrade of the binary, so the layout and the numbers never change.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum request_type {
	/* To the supervisor. */
	REQUEST_START = 1,    /* the container's timeout begins */
	REQUEST_LISTENER = 2, /* fd: a seccomp listener; data: its filter, or none for the first process's */
	REQUEST_COLLECT = 3,  /* fd: a file, to get the denials of this connection's listener as log lines */
	REQUEST_CHANNEL = 4,  /* fd: a socket on which audit events arrive */

	/* To the watchdog, which does not reply. */
	REQUEST_DEADLINE = 5, /* data: a uint64 on clock_now_ms */
	REQUEST_DISMISS = 6,

	/* To a lookup process. */
	REQUEST_RESOLVE = 7, /* data: a struct lookup_question; the result is a struct lookup_answer */

	/* To the socket maker. */
	REQUEST_SOCKET = 8, /* the result's fd is the socket */

	/* To the supervisor, if the record has an idle timeout. An earlier one does not know it. */
	REQUEST_BUSY = 9, /* the container is not idle until this connection closes */

	/* To the broker. */
	REQUEST_CONNECTION = 10, /* fd: a socket on which a REQUEST_DECIDE is queued; no reply */
	REQUEST_DECIDE = 11,     /* fd: a listener; data: its struct seccomp_notif; the result is an int */

	/* Between the proxy and the inspector: see inspector/protocol.h. */
	REQUEST_INSPECT = 12,
	REQUEST_DIAL = 13,
	REQUEST_DIALED = 14,
	REQUEST_TUNNEL = 15,
	REQUEST_TUNNELED = 16,

	/* To the secret reader. */
	REQUEST_SECRET = 17, /* data: a uint32, the secret's position; the result's fd is its file */

	/* To the supervisor, as a hint. An earlier one does not know it. */
	REQUEST_AGENT = 18, /* a REQUEST_LISTENER will follow, whose agent can be started meanwhile */

	/* To the proxy: see proxy/control_protocol.h. */
	REQUEST_HOST_RULE = 30,
	REQUEST_APPLY_HOSTS = 31,

	/* From the gateway to a tool server, which does not reply: see gateway/protocol.h. */
	REQUEST_POST = 40,

	/* From a tool server to runa mcp and to its workers: see mcp/work.h. */
	REQUEST_WORK = 41,
	REQUEST_FILE = 42,
	REQUEST_RESET = 43,
};

#define REPLY_MAX_DATA 512

/* To receive, set data and its capacity in size. The receiver owns fd, which is -1 if none came. */
struct payload {
	void *data;
	size_t size;
	int fd;
};

/* Never blocks. payload may be NULL, here and below. Returns -1 and errno. */
int request_send(int socket_fd, enum request_type type, const struct payload *payload);

/* Returns the type, or 0 once the other end has closed or has sent garbage. payload is not NULL. */
uint32_t request_receive(int socket_fd, struct payload *payload);

/* problem is NULL for success. It waits for room unless the socket has O_NONBLOCK. Returns -1 and errno. */
int reply_send(int socket_fd, const struct error *problem, const struct payload *result);

/* The peer's error becomes this call's. peer names it for ERROR_PEER_GONE. */
int reply_receive(int socket_fd, const char *peer, struct payload *result, struct error *err);

/* The same for a reply with no result, which it awaits for at most 30 seconds. peer leads the error. */
int reply_await(int socket_fd, const char *peer, struct error *err);

/* Waits likewise, and drops the reply whatever it says. */
int reply_skip(int socket_fd, const char *peer, struct error *err);
