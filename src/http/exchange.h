/*
 * One request of the workload's and its response, as libmicrohttpd's callbacks see them. Whenever the other
 * side has to move first, the connection is suspended, and exchange_advance resumes it.
 */
#pragma once

#include <microhttpd.h>

#include "http/handshake.h"
#include "http/transfer.h"

/* A connection of the workload's. */
struct client {
	struct inspector *inspector;
	struct oci_arena arena;
	uint64_t ticket;
	struct origin origin;
	int fd;
	struct MHD_Connection *connection;
	struct upstream_pool pool; /* so the connection to the server ends with this one */
	struct handshake handshake;
	struct exchange *exchange; /* or NULL */
	struct client *next;
};

/* Once the request's first line has come. */
void exchange_open(struct client *client, const char *raw_target);

/* The library's handler, which it calls for the head, for each piece of the body, and once after that. */
enum MHD_Result exchange_serve(struct exchange *exchange, const char *method, const char *version,
                               const char *bytes, size_t *length);

/* After each turn of the loop. True if the connection has been resumed. */
bool exchange_advance(struct exchange *exchange);

/* It may be NULL. */
bool exchange_is_suspended(const struct exchange *exchange);

/* As transfer_take_socket. */
void exchange_take_socket(struct exchange *exchange, int fd, const char *failure);

/* Logs the request, with no status, unless that has been done. */
void exchange_log_unanswered(struct exchange *exchange);

/* was_malformed is for a request that the library has not read to its end. */
void exchange_close(struct client *client, bool was_malformed);
