/* The gateway's libmicrohttpd, on the project's loop. It accepts by itself, so that it can choose whom to
 * drop. */
#pragma once

#include "http/gateway.h"

int gateway_server_start(struct gateway_server *server, int listener_fd, struct error *err);
