/* Two things that libmicrohttpd 0.9 gets wrong about a TLS connection under epoll. */
#pragma once

#include <microhttpd.h>

#include "base/loop.h"

#define TLS_PRIORITIES "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"

struct handshake {
	struct loop *loop;
	struct loop_watch *daemon_watch; /* its deadline makes the library run */
	struct MHD_Connection *connection;
	struct loop_watch socket; /* in the loop while is_waiting */
	bool is_done, is_waiting, has_new_key;
};

/* When the connection starts. The first three members are set, and fd is its socket. */
void handshake_begin(struct handshake *handshake, int fd);

/* After each MHD_run. is_suspended says whether the caller has suspended the connection. */
void handshake_follow(struct handshake *handshake, bool is_suspended);
