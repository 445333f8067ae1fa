#include "proxy/control.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/fd.h"
#include "base/helper_call.h"
#include "base/list.h"
#include "base/request.h"
#include "proxy/control_protocol.h"
#include "proxy/proxy.h"

#define REPLY_TIMEOUT_MS 30000

struct change {
	int connection, pidfd;
};

int proxy_check_control(int dir_fd, struct error *err)
{
	if (faccessat(dir_fd, PROXY_CONTROL_SOCKET, F_OK, 0) == 0)
		return 0;
	if (errno != ENOENT)
		return fail_errno(err, "find " PROXY_CONTROL_SOCKET);
	return fail(err,
	            PROXY_NAME " of this container is from an earlier release of runa, and cannot change its "
	                       "hosts; start the container anew");
}

static int send_rules(int connection, const struct host_rules *rules, bool denied, struct error *err)
{
	FOR_EACH (rule, *rules) {
		struct control_rule message = { rule->port, denied, rule->wildcard, "" };
		struct payload request = { &message, sizeof(message), -1 };

		(void)snprintf(message.name, sizeof(message.name), "%s", rule->name);
		if (request_send(connection, REQUEST_HOST_RULE, &request) < 0)
			return fail_errno(err, "reach " PROXY_NAME);
		if (reply_await(connection, PROXY_NAME, err) < 0)
			return -1;
	}
	return 0;
}

static int ask_to_apply(int connection, int socket_fd, struct payload *reply, struct error *err)
{
	if (request_send(connection, REQUEST_APPLY_HOSTS, &(struct payload){ .fd = socket_fd }) < 0)
		return fail_errno(err, "reach " PROXY_NAME);
	if (fd_wait(connection, POLLIN, REPLY_TIMEOUT_MS) <= 0)
		return fail(err, PROXY_NAME " does not answer; it may have been stopped");
	/* A new error, as in reply_await. */
	return reply_receive(connection, PROXY_NAME, reply, err) < 0 ? fail(err, "%s", err->message) : 0;
}

static int open_wanted(const struct control_result *result, int neighbour, struct error *err)
{
	if (result->wanted == WANTS_QUERIES)
		return sockets_open_queries(err);
	if (result->wanted == WANTS_ATTEMPTS)
		return sockets_open_attempts(err);

	int fd = sockets_open_listener((struct endpoint){ result->address, (uint16_t)result->port },
	                               neighbour, err);
	if (fd < 0 && err->errnum == EADDRINUSE)
		return fail_cure(err, "stop the server that has that port inside, or allow another port");
	return fd;
}

/* setns needs CAP_SYS_ADMIN in the caller's own user namespace. Who lacks it has it in the container's. */
static int enter_network(int pidfd, struct error *err)
{
	if (setns(pidfd, CLONE_NEWNET) < 0 &&
	    (errno != EPERM || setns(pidfd, CLONE_NEWUSER | CLONE_NEWNET) < 0))
		return fail_errno(err, "enter the container's network namespace");
	return 0;
}

static int apply(void *context, struct error *err)
{
	const struct change *change = context;
	autoclose int socket_fd = -1;

	if (enter_network(change->pidfd, err) < 0)
		return -1;
	for (size_t count = 0; count <= SOCKETS_MAX; count++) {
		struct control_result result;
		struct payload reply = { &result, sizeof(result), -1 };

		if (ask_to_apply(change->connection, socket_fd, &reply, err) < 0)
			return -1;

		autoclose int neighbour = reply.fd;
		fd_close(&socket_fd);
		if (result.wanted == WANTS_NOTHING)
			return 0;
		if ((socket_fd = open_wanted(&result, neighbour, err)) < 0)
			return -1;
	}
	return fail(err, PROXY_NAME " asks for too many sockets");
}

int proxy_set_hosts(int dir_fd, int pidfd, const struct proxy_hosts *hosts, struct error *err)
{
	if (proxy_check_control(dir_fd, err) < 0)
		return -1;

	autoclose int connection = channel_connect(dir_fd, PROXY_CONTROL_SOCKET, SOCK_SEQPACKET, err);
	if (connection < 0 && err->errnum == ECONNREFUSED)
		return fail(err, PROXY_NAME " has ended; start the container anew");
	if (connection < 0 || send_rules(connection, &hosts->allowed, false, err) < 0 ||
	    send_rules(connection, &hosts->denied, true, err) < 0)
		return -1;

	const struct helper_job job = { "the process that makes the relay's listeners", apply,
		                        .context = &(struct change){ connection, pidfd } };
	return helper_call(&job, err);
}
