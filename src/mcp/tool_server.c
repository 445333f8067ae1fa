#include "mcp/tool_server.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/list.h"
#include "base/request.h"
#include "helper/launcher.h"
#include "mcp/call.h"
#include "mcp/methods.h"

/* After stdin has closed, calls get this long to return, as they must for `printf ... | runa mcp`. */
#define LAST_CALLS_MS 1500

struct tool_server {
	const struct tool_server_args *args;
	struct tenant tenant;
	struct peer *client; /* on stdio, until it has gone */
	struct loop_watch runa, posts, last_calls;
};

static void on_message(struct peer *peer, const char *text, size_t length)
{
	methods_serve(&((struct tool_server *)peer->context)->tenant, peer, text, length);
}

static void on_end_of_input(struct peer *peer)
{
	struct tool_server *server = peer->context;

	server->last_calls.deadline_ms = clock_now_ms() + LAST_CALLS_MS;
}

static void on_gone(struct peer *peer)
{
	struct tool_server *server = peer->context;

	methods_forget_peer(&server->tenant, peer);
	if (peer == server->client)
		server->client = NULL;
}

static const struct peer_handlers handlers = { on_message, methods_refuse_too_long, on_end_of_input,
	                                       on_gone };

static void end_texts(struct post_headers *headers)
{
	headers->version[sizeof(headers->version) - 1] = headers->method[sizeof(headers->method) - 1] = '\0';
	headers->name[sizeof(headers->name) - 1] = headers->session[sizeof(headers->session) - 1] = '\0';
}

static int on_post(struct loop_watch *watch, struct error *err)
{
	struct tool_server *server = watch->context;
	struct post_headers headers = { 0 };
	struct payload payload = { &headers, sizeof(headers), -1 };

	if (request_receive(watch->fd, &payload) != REQUEST_POST)
		return 1;
	if (fcntl(payload.fd, F_SETFL, O_NONBLOCK) < 0)
		return fail_errno(err, "set up a request's socket");
	end_texts(&headers);
	peer_open(&server->tenant.loop, payload.fd, payload.fd, &headers, &handlers, server);
	return 0;
}

static int serve_stdio(struct tool_server *server, struct error *err)
{
	const struct tool_server_args *args = server->args;
	struct tenant *tenant = &server->tenant;
	int result = 0;

	tenant_add(tenant, args->owner_fd, args->sandbox, NULL, NULL);
	server->client = peer_open(&tenant->loop, args->in_fd, args->out_fd, NULL, &handlers, server);
	loop_add(&tenant->loop, &server->last_calls);
	while (server->client && (result = loop_turn(&tenant->loop, err)) == 0) {
		if (!tenant->sandboxes)
			return fail(err, "the sandbox's owner has ended");
		if (server->client && server->last_calls.deadline_ms && !tenant->calls)
			peer_close(server->client);
	}
	return result;
}

static int tool_server_main(void *context, struct error *err)
{
	const struct tool_server_args *args = context;
	struct tool_server server = {
		args,
		{ args->settings, .runa_fd = args->runa_fd },
		.runa = { .fd = args->runa_fd, .events = POLLIN },
		.posts = { args->posts_fd, POLLIN, .handle = on_post, .context = &server },
		.last_calls.fd = -1,
	};

	loop_add(&server.tenant.loop, &server.runa);
	loop_add(&server.tenant.loop, &server.posts);
	return (args->posts_fd < 0 ? serve_stdio(&server, err) : loop_run(&server.tenant.loop, err)) < 0 ? -1
	                                                                                                 : 0;
}

/* The caller's environment may have the values of --secret. */
static int forget_environment(void *unused, struct error *err)
{
	(void)unused, (void)err;
	for (char **entry = environ; *entry; entry++)
		explicit_bzero(*entry, strlen(*entry));
	return 0;
}

pid_t tool_server_start(const struct tool_server_args *args, struct error *err)
{
	static const struct helper_rule calls = {
		.names =
			"read write lseek fcntl fstat newfstatat pipe2 memfd_create socketpair sendmsg recvmsg shutdown"
	};
	const int fds[] = { args->runa_fd, args->posts_fd, args->in_fd, args->out_fd, args->owner_fd };
	const struct helper helper = {
		"runa-tools",
		"the tool server",
		{ { fds, ARRAY_LEN(fds) }, args->leave_root, .calls = { &calls, 1 } },
		forget_environment,
		tool_server_main,
		.context = (void *)args,
	};

	return helper_spawn(&helper, err);
}
