#include "http/gateway_post.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/request.h"
#include "gateway/answer.h"
#include "http/gateway_judge.h"
#include "http/gateway_peers.h"
#include "http/head.h"

#define KEEP_ALIVE_MS 15000
#define BLOCK_BYTES 32768

static const struct gateway_reply too_many = {
	MHD_HTTP_TOO_MANY_REQUESTS,
	"this tenant has " NUMBER_TEXT(MAX_POSTS) " requests open, which is the limit; wait for one to end",
	.header = MHD_HTTP_HEADER_RETRY_AFTER, .value = "1"
};
static const struct gateway_reply unavailable = {
	MHD_HTTP_SERVICE_UNAVAILABLE,
	"this tenant's tool server takes no requests now; try again, and tell the operator if that lasts",
	.header = MHD_HTTP_HEADER_RETRY_AFTER, .value = "1"
};
static const struct gateway_reply exhausted = {
	MHD_HTTP_SERVICE_UNAVAILABLE,
	"the server is out of descriptors or memory; try again, and tell the operator if that lasts",
	.header = MHD_HTTP_HEADER_RETRY_AFTER, .value = "1"
};
static const struct gateway_reply unanswered = {
	MHD_HTTP_BAD_GATEWAY,
	.text = "this tenant's tool server gave no proper answer; check whether the call took effect before you repeat it"
};

struct post {
	struct peer *peer;
	struct oci_arena arena;
	const char *raw_target;
	bool has_head, is_suspended;

	struct loop_watch socket; /* to the tool server, or -1. It is in the loop while suspended. */
	size_t uploaded;
	bool is_unread; /* the tool server has stopped reading */

	struct post_answer answer;
	size_t answer_length;
	struct answer_body body;
	char *block;       /* for the body's input */
	bool is_too_quiet; /* a comment is due */
};

static void resume(struct post *post)
{
	struct gateway_server *server = post->peer->server;

	if (!post->is_suspended)
		return;
	post->is_suspended = false;
	loop_remove(&server->loop, &post->socket);
	peer_await_client(post->peer);
	MHD_resume_connection(post->peer->connection);
	server->daemon_watch.deadline_ms = clock_now_ms();
}

static int on_socket(struct loop_watch *watch, struct error *err)
{
	struct post *post = watch->context;

	(void)err;
	post->is_too_quiet = !watch->revents;
	resume(post);
	return 0;
}

/* A call may take as long as it likes, so the client's time does not run meanwhile. */
static enum MHD_Result suspend(struct post *post, short events)
{
	post->socket.events = events;
	post->socket.deadline_ms = post->body.streams ? clock_now_ms() + KEEP_ALIVE_MS : 0;
	post->peer->watch.deadline_ms = 0;
	if (!post->is_suspended) {
		MHD_suspend_connection(post->peer->connection);
		loop_add(&post->peer->server->loop, &post->socket);
	}
	post->is_suspended = true;
	return MHD_YES;
}

static void close_socket(struct post *post)
{
	if (post->socket.fd < 0)
		return;
	loop_remove(&post->peer->server->loop, &post->socket);
	fd_close(&post->socket.fd);
	post->peer->tenant->posts--;
	post->peer->is_busy = false;
	post->peer->watch.events = 0;
}

/* The library does not watch a suspended socket, and misses a FIN that came with data. Hence POLLRDHUP. */
static const struct gateway_reply *open_socket(struct post *post, struct admission *admission)
{
	struct peer *peer = post->peer;
	struct tenant *tenant = &peer->server->tenants.items[admission->tenant];
	int ends[2];

	if (tenant->posts >= MAX_POSTS)
		return &too_many;
	if (socketpair(AF_UNIX, POST_SOCKET_TYPE, 0, ends) < 0)
		return &exhausted;

	autoclose int ours = ends[0], theirs = ends[1];
	const struct payload payload = { &admission->headers, sizeof(admission->headers), theirs };
	if (request_send(tenant->channel, REQUEST_POST, &payload) < 0)
		return &unavailable;
	post->socket.fd = fd_take(&ours);
	tenant->posts++;
	peer_join_tenant(peer, tenant);
	peer_await_client(peer);
	peer->is_busy = true;
	peer->watch.events = POLLRDHUP;
	return NULL;
}

static enum MHD_Result serve_head(struct post *post, const char *method, const char *version)
{
	autoarena struct oci_arena scratch = { 0 };
	const struct peer *peer = post->peer;
	const struct request_head head = head_read(
		&scratch, peer->connection, &(struct request_line){ method, version, post->raw_target });
	struct admission admission;
	const struct gateway_reply *reply = gateway_judge(&scratch, &peer->server->keys, &head, &admission);

	post->has_head = true;
	if (!reply)
		reply = open_socket(post, &admission);
	return reply ? gateway_reply_send(peer->connection, reply) : MHD_YES;
}

/*
 * The library can answer only after the body, so the rest of one that is too long is discarded, and gains the
 * client no time. The tool server gets one byte too many, lest it take the start for the whole message.
 */
static enum MHD_Result serve_upload(struct post *post, const char *bytes, size_t *length)
{
	if (post->is_unread || post->uploaded > MCP_MAX_MESSAGE) {
		*length = 0;
		return MHD_YES;
	}

	const size_t offered = MIN(*length, MCP_MAX_MESSAGE + 1 - post->uploaded);
	const ssize_t sent = send(post->socket.fd, bytes, offered, MSG_NOSIGNAL);
	post->is_unread = sent < 0 && errno != EAGAIN;
	post->uploaded += (size_t)MAX(sent, 0);
	*length -= (size_t)MAX(sent, 0);
	peer_await_client(post->peer);
	if (post->is_unread || post->uploaded > MCP_MAX_MESSAGE)
		*length = 0;
	return *length ? suspend(post, POLLOUT) : MHD_YES;
}

static ssize_t await_more(struct post *post, char *out, size_t room)
{
	const size_t length = post->is_too_quiet ? answer_body_keep_alive(&post->body, out, room) : 0;

	post->is_too_quiet = false;
	if (!length)
		suspend(post, POLLIN);
	return (ssize_t)length;
}

static ssize_t on_download(void *context, uint64_t position, char *out, size_t room)
{
	struct post *post = context;
	struct answer_body *body = &post->body;

	(void)position;
	if (post->peer->is_cut)
		return MHD_CONTENT_READER_END_WITH_ERROR;
	peer_await_client(post->peer);
	if (!body->length) {
		const ssize_t got = recv(post->socket.fd, post->block, BLOCK_BYTES, 0);

		if (got < 0 && errno == EAGAIN)
			return await_more(post, out, room);
		if (got <= 0) {
			close_socket(post);
			return answer_body_is_whole(body) ? MHD_CONTENT_READER_END_OF_STREAM
			                                  : MHD_CONTENT_READER_END_WITH_ERROR;
		}
		body->input = post->block;
		body->length = (size_t)got;
	}
	return (ssize_t)answer_body_copy(body, out, room);
}

static struct MHD_Response *make_response(struct post *post)
{
	if (post->answer.status == MHD_HTTP_ACCEPTED)
		return MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT);
	post->body.streams = post->answer.streams;
	post->block = mem_reallocate(NULL, BLOCK_BYTES);

	struct MHD_Response *response =
		MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, on_download, post, NULL);
	if (!response)
		return NULL;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
	                        post->body.streams ? EVENT_STREAM_TYPE : JSON_TYPE);
	MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
	if (post->body.streams)
		MHD_add_response_header(response, "X-Accel-Buffering", "no");
	return response;
}

static enum MHD_Result respond(struct post *post)
{
	struct MHD_Response *response = make_response(post);

	if (!response)
		return MHD_NO;
	if (*post->answer.session)
		MHD_add_response_header(response, "Mcp-Session-Id", post->answer.session);

	enum MHD_Result result = MHD_queue_response(post->peer->connection, post->answer.status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result serve_answer(struct post *post)
{
	if (post->uploaded > MCP_MAX_MESSAGE)
		return gateway_reply_send(post->peer->connection, &gateway_too_large);
	shutdown(post->socket.fd, SHUT_WR);
	while (post->answer_length < sizeof(post->answer)) {
		const ssize_t got = recv(post->socket.fd, (char *)&post->answer + post->answer_length,
		                         sizeof(post->answer) - post->answer_length, 0);

		if (got < 0 && errno == EAGAIN)
			return suspend(post, POLLIN);
		if (got <= 0)
			return gateway_reply_send(post->peer->connection, &unanswered);
		post->answer_length += (size_t)got;
	}
	return post_answer_is_valid(&post->answer) ? respond(post)
	                                           : gateway_reply_send(post->peer->connection, &unanswered);
}

void post_open(struct peer *peer, const char *raw_target)
{
	struct post *post = peer->post = mem_allocate(sizeof(*post));

	post->peer = peer;
	post->raw_target = mem_strdup(&post->arena, raw_target);
	post->socket = (struct loop_watch){ -1, .handle = on_socket, .context = post };
}

enum MHD_Result post_serve(struct post *post, const char *method, const char *version, const char *bytes,
                           size_t *length)
{
	if (post->peer->is_cut)
		return MHD_NO;
	if (!post->has_head)
		return serve_head(post, method, version);
	return *length ? serve_upload(post, bytes, length) : serve_answer(post);
}

bool post_is_suspended(const struct peer *peer)
{
	return peer->post && peer->post->is_suspended;
}

void post_abandon(struct peer *peer)
{
	if (!peer->post)
		return;
	resume(peer->post);
	close_socket(peer->post);
}

void post_close(struct peer *peer)
{
	struct post *post = peer->post;

	if (!post)
		return;
	close_socket(post);
	oci_arena_free(&post->arena);
	free(post->block);
	free(post);
	peer->post = NULL;
}
