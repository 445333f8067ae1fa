#include "overlay/holder_client.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/request.h"

#define IDLE_TIMEOUT_MS 10000
#define MAX_ATTEMPTS 1000

/* NULL for the changeset of an earlier runa, which did not note it. */
static const struct named_process *holder_of(const struct changeset *changeset)
{
	return changeset->record ? changeset->record->holder : NULL;
}

static int await_answer(const struct changeset *changeset, int channel, struct error *err)
{
	const struct named_process *holder = holder_of(changeset);
	int ready = process_await(channel, holder ? holder->pid : 0, IDLE_TIMEOUT_MS);

	if (ready != 0)
		return ready < 0 ? fail_errno(err, "wait for the keeper of %s", changeset->path) : 0;
	error_set(err, "the process that keeps the changes in %s does not answer", changeset->path);
	return holder ? fail_cure(err, "if it was stopped, run kill -CONT %d", holder->pid)
	              : fail_cure(err, "if it was stopped, send it SIGCONT");
}

static int connect_to_holder(const struct changeset *changeset, struct error *err)
{
	return channel_connect(changeset->fd, CHANGESET_SOCKET, SOCK_SEQPACKET, err);
}

int holder_ask(const struct changeset *changeset, int *layer_fd, struct error *err)
{
	autoclose int channel = connect_to_holder(changeset, err);
	struct payload reply = { .fd = -1 };

	*layer_fd = -1;
	if (channel < 0)
		return err->errnum == ENOENT || err->errnum == ECONNREFUSED
		               ? 0
		               : fail_context(err, "reach the keeper of %s", changeset->path);
	if (await_answer(changeset, channel, err) < 0)
		return -1;
	/* ERROR_PEER_GONE: it has flushed the layer and exited, with our connection still in its queue. */
	if (reply_receive(channel, mem_format(changeset->arena, "the keeper of %s", changeset->path), &reply,
	                  err) < 0 &&
	    err->kind != ERROR_PEER_GONE)
		return -1;
	*layer_fd = reply.fd;
	return 0;
}

/* The pid that the kernel attaches to the holder's answer. 0 if that was sent before SO_PASSCRED was set. */
static pid_t pid_of_answer(const struct changeset *changeset, struct error *err)
{
	autoclose int channel = connect_to_holder(changeset, err);
	union {
		struct cmsghdr header;
		char room[CMSG_LEN(sizeof(struct ucred))]; /* none for the descriptor */
	} control = { 0 };
	char byte;
	struct msghdr message = { .msg_iov = &(struct iovec){ &byte, 1 },
		                  .msg_iovlen = 1,
		                  .msg_control = &control,
		                  .msg_controllen = sizeof(control.room) };
	struct ucred sender;

	if (channel < 0 || setsockopt(channel, SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int)) < 0 ||
	    await_answer(changeset, channel, err) < 0 || recvmsg(channel, &message, 0) <= 0 ||
	    control.header.cmsg_type != SCM_CREDENTIALS)
		return -1;
	memcpy(&sender, CMSG_DATA(&control.header), sizeof(sender));
	return sender.pid;
}

/* For one that the record does not name. A second answer shows that the pid was not reused in between. */
static int open_by_answer(const struct changeset *changeset)
{
	autoclose int pidfd = -1;
	struct error ignored;
	pid_t opened = 0;

	for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		pid_t pid = pid_of_answer(changeset, &ignored);

		if (pid < 0 || (pid > 0 && pid == opened))
			return pid < 0 ? -1 : fd_take(&pidfd);
		if (pid == 0)
			continue;
		fd_close(&pidfd);
		pidfd = process_open(opened = pid);
	}
	return -1;
}

static pid_t pid_of_lock(int fd)
{
	struct flock lock = { .l_type = F_WRLCK };

	return fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
}

/* The lister has an fcntl lock on its file. Asking twice shows that the pid was not reused in between. */
void lister_end(const struct changeset *changeset)
{
	autoclose int fd = openat(changeset->fd, CHANGESET_LISTING, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	pid_t pid = fd < 0 ? 0 : pid_of_lock(fd);
	autoclose int pidfd = pid > 0 ? process_open(pid) : -1;

	if (pidfd >= 0 && pid_of_lock(fd) == pid && process_signal(pidfd, SIGKILL) == 0)
		process_await(pidfd, pid, IDLE_TIMEOUT_MS);
	if (fd >= 0)
		unlinkat(changeset->fd, CHANGESET_LISTING, 0);
}

/*
 * A changeset outlives a reboot, after which its pid and start time could name any process. If the socket
 * accepts a connection, they are still the holder's, or else those of one that it has replaced.
 */
bool holder_end(const struct changeset *changeset)
{
	const struct named_process *holder = holder_of(changeset);
	struct error ignored;
	autoclose int channel = connect_to_holder(changeset, &ignored);
	autoclose int pidfd = -1;

	lister_end(changeset);
	if (channel < 0)
		return true;
	if (!holder || process_find(holder->pid, holder->start_time, &pidfd, &ignored) < 0 || pidfd < 0)
		pidfd = open_by_answer(changeset);
	if (pidfd >= 0)
		process_signal(pidfd, SIGKILL);
	await_answer(changeset, pidfd >= 0 ? pidfd : channel, &ignored);
	fd_close(&channel);
	channel = connect_to_holder(changeset, &ignored);
	return channel < 0;
}
