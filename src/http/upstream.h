/* libcurl on the project's loop, with sockets that the proxy has connected. It makes none, and looks up no
 * name. */
#pragma once

#include <curl/curl.h>

#include "base/loop.h"

/* libcurl must be told some address to connect to. It gets a connected socket instead. */
#define UPSTREAM_NOMINAL_ADDRESS "127.0.0.1"

struct upstream {
	struct loop *loop;
	CURLM *multi;
	struct loop_watch timer;
};

/* Keeps one connection to a server from one call to the next. */
struct upstream_pool {
	CURLSH *share; /* or NULL */
	int socket;    /* libcurl's, while there is a share; or -1 */
};

/* One use of a libcurl handle. */
struct upstream_call {
	CURL *easy;
	struct upstream_pool *pool; /* or NULL */
	int socket;                 /* to give libcurl if it asks for one, or -1 */
	bool lacked_socket;         /* it has asked, and there was none */

	/* It is no longer running by then, and may be started again or closed. */
	void (*on_done)(struct upstream_call *call, CURLcode code);
	void *context;
};

int upstream_start(struct upstream *upstream, struct loop *loop, struct error *err);

/* Makes the handle, for the caller to set options on. */
void upstream_call_open(struct upstream_call *call);
bool upstream_call_start(struct upstream *upstream, struct upstream_call *call);

/* Also of one that runs, or that was never opened. */
void upstream_call_close(struct upstream *upstream, struct upstream_call *call);

/* After its calls. It can be used again. */
void upstream_pool_close(struct upstream_pool *pool);
