#include "mcp/peer.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"

#define READ_SIZE 65536

/* A client that does not read its answers is not read from either. */
#define MAX_UNSENT ((size_t)16 << 20)

static void update_events(struct peer *peer)
{
	peer->in.events = buffer_size(&peer->unsent) < MAX_UNSENT ? POLLIN : 0;
	peer->out.events = buffer_size(&peer->unsent) || peer->closing ? POLLOUT : 0;
}

static void take_part(struct peer *peer, const char *data, size_t length)
{
	if (!peer->too_long && peer->received.length + length > MCP_MAX_MESSAGE) {
		peer->too_long = true;
		peer->finder = (struct id_finder){ 0 };
		id_finder_feed(&peer->finder, buffer_text(&peer->received), peer->received.length);
		buffer_free(&peer->received);
	}
	if (peer->too_long)
		id_finder_feed(&peer->finder, data, length);
	else
		buffer_append(&peer->received, data, length);
}

static void end_message(struct peer *peer)
{
	const char *text = buffer_text(&peer->received);
	size_t blank = strspn(text, " \t\r\n");

	if (peer->too_long)
		peer->handlers->on_too_long(peer, &peer->finder);
	else if (peer->is_post || blank < peer->received.length)
		peer->handlers->on_message(peer, text + blank, peer->received.length - blank);
	peer->too_long = false;
	buffer_free(&peer->received);
}

static void end_input(struct peer *peer)
{
	loop_remove(peer->loop, &peer->in);
	end_message(peer);
	if (!peer->is_post)
		peer->handlers->on_end_of_input(peer);
}

static int on_input(struct loop_watch *watch, struct error *err)
{
	struct peer *peer = watch->context;
	char data[READ_SIZE];
	ssize_t length = read(watch->fd, data, sizeof(data));

	(void)err;
	if (length == 0 || (length < 0 && errno != EAGAIN))
		end_input(peer);
	for (size_t at = 0; length > 0 && at < (size_t)length;) {
		const char *newline = peer->is_post ? NULL : memchr(data + at, '\n', (size_t)length - at);
		size_t end = newline ? (size_t)(newline - data) : (size_t)length;

		take_part(peer, data + at, end - at);
		if (newline)
			end_message(peer);
		at = end + 1;
	}
	return 0;
}

static void destroy(struct peer *peer)
{
	peer->handlers->on_gone(peer);
	loop_remove(peer->loop, &peer->in);
	loop_remove(peer->loop, &peer->out);
	if (peer->in.fd != peer->out.fd)
		fd_close(&peer->in.fd);
	fd_close(&peer->out.fd);
	buffer_free(&peer->received);
	buffer_free(&peer->unsent);
	free(peer);
}

/* stdout is the caller's too, so it gets no O_NONBLOCK. After POLLOUT, PIPE_BUF bytes do not block. */
static int on_output(struct loop_watch *watch, struct error *err)
{
	struct peer *peer = watch->context;
	bool gone = watch->revents & ~POLLOUT ||
	            (buffer_size(&peer->unsent) &&
	             buffer_write(&peer->unsent, watch->fd, peer->is_post ? SIZE_MAX : PIPE_BUF) < 0);

	(void)err;
	if (gone || (peer->closing && buffer_size(&peer->unsent) == 0))
		destroy(peer);
	else
		update_events(peer);
	return 0;
}

struct peer *peer_open(struct loop *loop, int in_fd, int out_fd, const struct post_headers *headers,
                       const struct peer_handlers *handlers, void *context)
{
	struct peer *peer = mem_allocate(sizeof(*peer));

	*peer = (struct peer){
		handlers,
		context,
		loop,
		headers != NULL,
		.in = { in_fd, POLLIN, .handle = on_input, .context = peer },
		.out = { out_fd, 0, .handle = on_output, .context = peer },
	};
	if (headers)
		peer->headers = *headers;
	/* First, so that the body of a POST that was given up is never taken for a whole one. */
	loop_add(loop, &peer->out);
	loop_add(loop, &peer->in);
	return peer;
}

void peer_answer(struct peer *peer, const struct post_answer *answer)
{
	if (peer->is_post && !peer->answered)
		buffer_append(&peer->unsent, answer, sizeof(*answer));
	peer->answered = true;
	update_events(peer);
}

void peer_send(struct peer *peer, const char *message)
{
	buffer_append(&peer->unsent, message, strlen(message));
	buffer_append(&peer->unsent, "\n", 1);
	update_events(peer);
}

void peer_end_exchange(struct peer *peer)
{
	if (peer->is_post)
		peer_close(peer);
}

void peer_close(struct peer *peer)
{
	peer->closing = true;
	update_events(peer);
}
