/* libmicrohttpd on the project's loop. It listens nowhere, and serves the connections that the proxy passes
 * on. */
#pragma once

#include "http/inspector.h"

int server_start(struct inspector *inspector, struct error *err);

/* These two take fd, and the message that came with it. */
void server_add_client(struct inspector *inspector, const struct inspector_message *message, int fd);
void server_take_socket(struct inspector *inspector, const struct inspector_message *message, int fd);

/* Before each turn of the loop: lets every exchange go on that can, and sets the library's timer. */
void server_advance(struct inspector *inspector);

/* At the end: the requests that have had no answer yet are logged too. */
void server_log_unanswered(struct inspector *inspector);
