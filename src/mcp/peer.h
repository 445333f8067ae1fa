/*
 * Where a tool server's messages come from and go to: stdin and stdout, with a message on each line, or the
 * socket of one POST (gateway/protocol.h). It never waits for the client.
 */
#pragma once

#include "base/loop.h"
#include "gateway/protocol.h"
#include "mcp/buffer.h"
#include "mcp/message.h"

struct peer;

struct peer_handlers {
	void (*on_message)(struct peer *peer, const char *text, size_t length);
	void (*on_too_long)(struct peer *peer, const struct id_finder *finder);
	void (*on_end_of_input)(struct peer *peer); /* only on stdio */
	void (*on_gone)(struct peer *peer);         /* it is freed next */
};

struct peer {
	const struct peer_handlers *handlers;
	void *context;
	struct loop *loop;
	bool is_post;
	struct post_headers headers;

	struct loop_watch in, out;
	struct buffer received, unsent;
	bool too_long;
	struct id_finder finder; /* over a message that is too long */
	bool answered, closing;
};

/* Both take the descriptors. headers is NULL for stdio. */
struct peer *peer_open(struct loop *loop, int in_fd, int out_fd, const struct post_headers *headers,
                       const struct peer_handlers *handlers, void *context);

/* For a POST: what its status and headers are to be. Only the first call counts. */
void peer_answer(struct peer *peer, const struct post_answer *answer);

void peer_send(struct peer *peer, const char *message);

/* The exchange is over, which ends a POST. */
void peer_end_exchange(struct peer *peer);

/* It goes once all has been sent. */
void peer_close(struct peer *peer);
