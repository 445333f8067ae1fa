#include "base/request.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/channel.h"
#include "base/fd.h"
#include "base/list.h"

#define REPLY_TIMEOUT_MS 30000

struct cause {
	int32_t errnum, kind;
};

static int send_message(int socket_fd, const void *head, size_t head_size, const struct payload *payload,
                        int flags)
{
	struct iovec parts[] = { { (void *)head, head_size },
		                 { payload ? payload->data : NULL, payload ? payload->size : 0 } };

	return channel_send_parts(socket_fd, parts, ARRAY_LEN(parts), payload ? payload->fd : -1, flags) < 0
	               ? -1
	               : 0;
}

int request_send(int socket_fd, enum request_type type, const struct payload *payload)
{
	uint32_t head = type;

	return send_message(socket_fd, &head, sizeof(head), payload, MSG_DONTWAIT);
}

uint32_t request_receive(int socket_fd, struct payload *payload)
{
	uint32_t type = 0;
	struct iovec parts[] = { { &type, sizeof(type) }, { payload->data, payload->size } };
	ssize_t length = channel_receive_parts(socket_fd, parts, ARRAY_LEN(parts), &payload->fd);

	if (length < (ssize_t)sizeof(type) || type == 0) {
		fd_close(&payload->fd);
		return 0;
	}
	payload->size = (size_t)length - sizeof(type);
	return type;
}

int reply_send(int socket_fd, const struct error *problem, const struct payload *result)
{
	if (!problem)
		return send_message(socket_fd, "", 1, result, 0);

	struct cause cause = { problem->errnum, (int32_t)problem->kind };
	return send_message(socket_fd, problem->message, strlen(problem->message) + 1,
	                    &(struct payload){ &cause, sizeof(cause), -1 }, 0);
}

/* The first release sends an error's text alone. */
static int take_error(const char *reply, size_t length, struct error *err)
{
	size_t text_size = strlen(reply) + 1;
	struct cause cause = { 0 };

	if (length == text_size + sizeof(cause))
		memcpy(&cause, reply + text_size, sizeof(cause));
	error_set(err, "%s", reply);
	err->errnum = cause.errnum;
	err->kind = (enum error_kind)cause.kind;
	return -1;
}

int reply_receive(int socket_fd, const char *peer, struct payload *result, struct error *err)
{
	char reply[sizeof(err->message) + REPLY_MAX_DATA] = "";
	autoclose int fd = -1;
	ssize_t length = channel_receive(socket_fd, reply, sizeof(reply) - 1, &fd);

	if (length == 0 || (length < 0 && errno == ECONNRESET))
		return fail_as(err, ERROR_PEER_GONE, "%s has ended", peer);
	if (length < 0)
		return fail_errno(err, "hear from %s", peer);
	/*
	 * No error carries a descriptor, and the first release's layer holder sends one with an "L" for the
	 * NUL.
	 */
	if (*reply && fd < 0)
		return take_error(reply, (size_t)length, err);
	if (!result)
		return 0;
	if ((size_t)length - 1 != result->size)
		return fail(err, "%s sent a reply of the wrong size", peer);
	if (result->size)
		memcpy(result->data, reply + 1, result->size);
	result->fd = fd_take(&fd);
	return 0;
}

static int await_readable(int socket_fd, const char *peer, struct error *err)
{
	return fd_wait(socket_fd, POLLIN, REPLY_TIMEOUT_MS) > 0
	               ? 0
	               : fail(err, "%s does not answer; it may have been stopped", peer);
}

int reply_skip(int socket_fd, const char *peer, struct error *err)
{
	struct error ignored;

	if (await_readable(socket_fd, peer, err) < 0)
		return -1;
	reply_receive(socket_fd, peer, NULL, &ignored);
	return 0;
}

int reply_await(int socket_fd, const char *peer, struct error *err)
{
	if (await_readable(socket_fd, peer, err) < 0)
		return -1;
	if (reply_receive(socket_fd, peer, NULL, err) == 0)
		return 0;
	/*
	 * A new error, since a helper that reads hostile input must not choose runa's exit status by a kind.
	 */
	return err->kind == ERROR_PEER_GONE ? -1 : fail(err, "%s: %s", peer, err->message);
}
