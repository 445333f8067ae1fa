/*
 * One request to the gateway and its response, as libmicrohttpd's callbacks see them. Whenever the tool
 * server has to move first, the connection is suspended until the socket to that is ready.
 */
#pragma once

#include "http/gateway.h"

/* Once the request's first line has come. */
void post_open(struct peer *peer, const char *raw_target);

/* The library's handler, which it calls for the head, for each piece of the body, and once after that. */
enum MHD_Result post_serve(struct post *post, const char *method, const char *version, const char *bytes,
                           size_t *length);

/* In the next three, the peer need not have a post. */
bool post_is_suspended(const struct peer *peer);

/* For a peer that has been cut: tells the tool server, and lets the library find out. */
void post_abandon(struct peer *peer);
void post_close(struct peer *peer);
