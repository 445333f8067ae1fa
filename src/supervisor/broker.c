#include "supervisor/broker.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <linux/capability.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/list.h"
#include "base/request.h"
#include "base/text.h"
#include "creds/user.h"
#include "helper/launcher.h"
#include "supervisor/taken_port.h"
#include "supervisor/tracee.h"

#define BROKER_NAME "the process that sets directories' modes"
#define REPLY_TIMEOUT_MS 30000
#define STATUS_LIMIT ((size_t)1 << 20)

/* A verdict is this, or else the call's errno, with 0 for success. For bind it is a port. */
#define REFUSED (-1)

/* Indexes of arguments. */
static const struct mode_call {
	const char *name;
	struct observed_path path;
	int mode, flags;
} mode_calls[] = {
	{ "chmod", { NO_ARGUMENT, 0 }, 1, NO_ARGUMENT },
	{ "fchmod", { 0, NO_ARGUMENT }, 1, NO_ARGUMENT },
	{ "fchmodat", { 0, 1 }, 2, NO_ARGUMENT },
	{ "fchmodat2", { 0, 1 }, 2, 3 },
};

static const struct helper_rule calls[] = {
	{ "ioctl", { ARGUMENT_IS, 1, (uint32_t)SECCOMP_IOCTL_NOTIF_ID_VALID } },
	{ .names =
	          "recvmsg sendmsg process_vm_readv openat openat2 read readlink readlinkat fstat newfstatat "
	          "fchmodat getxattr" },
};

struct broker {
	const struct broker_args *args;
	int socket_fd;
};

static const struct mode_call *find_mode_call(int number)
{
	FOR_EACH_ROW (call, mode_calls)
		if (text_equal(call->name, syscall_name(number)))
			return call;
	return NULL;
}

/* If the tracee still waits, its thread id has not been reused meanwhile. */
static bool still_waits(int listener, const struct seccomp_notif *notification)
{
	return ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &notification->id) == 0;
}

static int set_mode(struct tracee *tracee, int listener, const struct seccomp_notif *notification)
{
	const struct mode_call *call = find_mode_call(tracee->call->nr);
	int flags = call->flags == NO_ARGUMENT ? 0 : (int)tracee->call->args[call->flags];
	struct stat status;

	if (flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
		return REFUSED;

	autoclose int fd = tracee_open(tracee, call->path, flags);
	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISDIR(status.st_mode) ||
	    !still_waits(listener, notification))
		return REFUSED;
	/* fchmod takes no O_PATH descriptor. The mount is the sandbox's, so a read-only one gives EROFS. */
	return fchmodat(AT_FDCWD, mem_format(tracee->arena, "/proc/self/fd/%d", fd),
	                (mode_t)tracee->call->args[call->mode] & ALLPERMS, 0) < 0
	               ? errno
	               : 0;
}

/* The words of a line of /proc/PID/status. The kernel escapes a newline in the name, so none is forged. */
static struct oci_strings status_words(struct oci_arena *arena, const char *pid, const char *key)
{
	struct error ignored;
	const char *status = file_read(arena, AT_FDCWD, mem_format(arena, "/proc/%s/status", pid),
	                               STATUS_LIMIT, NULL, &ignored);
	const char *line = status ? strstr(status, mem_format(arena, "\n%s:", key)) : NULL;

	if (!line)
		return (struct oci_strings){ 0 };
	line = strchr(line, ':') + 1;
	return text_split(arena, mem_strndup(arena, line, strcspn(line, "\n")), "\t");
}

/*
 * NSpid has a number for each pid namespace that a process is in. The answer cannot go stale: an orphan gets
 * its new parent from its own namespace.
 */
static int check_parent(const struct tracee *tracee)
{
	const char *tid = mem_format(tracee->arena, "%d", tracee->tid);
	struct oci_strings parent = status_words(tracee->arena, tid, "PPid");
	size_t depth = status_words(tracee->arena, tid, "NSpid").len;

	return parent.len && depth && status_words(tracee->arena, parent.items[0], "NSpid").len == depth
	               ? 0
	               : REFUSED;
}

static int decide(const struct profile *profile, struct tracee *tracee, int listener,
                  const struct seccomp_notif *notification)
{
	if (text_equal(syscall_name(notification->data.nr), "bind"))
		return taken_port_of_bind(profile, tracee);
	return find_mode_call(notification->data.nr) ? set_mode(tracee, listener, notification)
	                                             : check_parent(tracee);
}

static void serve(const struct profile *profile, int connection)
{
	autoarena struct oci_arena scratch = { 0 };
	struct seccomp_notif notification;
	struct payload request = { &notification, sizeof(notification), -1 };
	uint32_t type = request_receive(connection, &request);
	autoclose int listener = request.fd;

	if (type != REQUEST_DECIDE || request.size != sizeof(notification))
		return;

	__attribute__((cleanup(tracee_close))) struct tracee tracee = { &scratch, (pid_t)notification.pid,
		                                                        &notification.data, -1 };
	int verdict = decide(profile, &tracee, listener, &notification);
	reply_send(connection, NULL, &(struct payload){ &verdict, sizeof(verdict), -1 });
}

/* It never pauses for its CPU time. The agent that waits for it does. */
static int broker_main(void *context, struct error *err)
{
	const struct broker *broker = context;
	uint64_t since_ns = clock_cpu_ns();
	struct payload request = { .fd = -1 };

	(void)err;
	while (request_receive(broker->socket_fd, &request) == REQUEST_CONNECTION) {
		serve(broker->args->profile, request.fd);
		fd_close(&request.fd);
		budget_charge(broker->args->budget, &since_ns);
	}
	return 0;
}

/*
 * CAP_SYS_PTRACE is left to it only within the sandbox's user namespace. A user who is not root owns that
 * namespace, and so has as much without joining it.
 */
static int take_workloads_ids(void *context, struct error *err)
{
	const struct broker_args *args = ((const struct broker *)context)->args;
	autoclose int pidfd = args->pidfd;

	if (pidfd < 0)
		return 0;
	if (setgroups(0, NULL) < 0 || setns(pidfd, CLONE_NEWUSER) < 0)
		return fail_errno(err, "enter the sandbox's user namespace");
	return user_set_ids(args->profile->uid, args->profile->gid, err);
}

pid_t broker_start(const struct broker_args *args, int *socket_fd, struct error *err)
{
	autoclose int theirs = -1;

	if (channel_pair(socket_fd, &theirs, err) < 0)
		return -1;

	struct broker broker = { args, theirs };
	const int fds[] = { theirs, args->pidfd };
	const struct helper helper = {
		"runa-broker",
		BROKER_NAME,
		{ .fds = { fds, ARRAY_LEN(fds) },
		  .capabilities = args->pidfd >= 0 ? CAP_BIT(CAP_SYS_PTRACE) : 0,
		  .calls = { calls, ARRAY_LEN(calls) },
		  .without_landlock = true },
		.set_up = take_workloads_ids,
		.main = broker_main,
		.context = &broker,
	};

	return helper_spawn_async(&helper, NULL, err);
}

/* Each request has a socket of its own, so that no agent gets another's reply. */
static int call_broker(int socket_fd, int listener, const struct seccomp_notif *notification)
{
	autoclose int ours = -1, theirs = -1;
	int verdict = REFUSED;
	struct payload request = { (void *)notification, sizeof(*notification), listener };
	struct payload reply = { &verdict, sizeof(verdict), -1 };
	struct error ignored;

	if (channel_pair(&ours, &theirs, &ignored) < 0 || request_send(ours, REQUEST_DECIDE, &request) < 0 ||
	    request_send(socket_fd, REQUEST_CONNECTION, &(struct payload){ .fd = theirs }) < 0)
		return REFUSED;
	fd_close(&theirs);
	if (fd_wait(ours, POLLIN, REPLY_TIMEOUT_MS) <= 0 ||
	    reply_receive(ours, BROKER_NAME, &reply, &ignored) < 0)
		return REFUSED;
	fd_close(&reply.fd);
	return verdict;
}

bool broker_ask(int socket_fd, const struct profile *profile, int listener,
                const struct seccomp_notif *notification, struct seccomp_notif_resp *response)
{
	const struct seccomp_data *call = &notification->data;
	const char *name = syscall_name(call->nr);
	bool traces = profile->seccomp.debug && text_equal(name, "ptrace") && call->args[0] == PTRACE_TRACEME;

	if (socket_fd < 0 || !(traces || find_mode_call(call->nr)) ||
	    oci_strings_contain(&profile->seccomp.deny, name))
		return false;

	int verdict = call_broker(socket_fd, listener, notification);
	if (verdict < 0 || (traces && verdict != 0))
		return false;
	*response = (struct seccomp_notif_resp){ .id = notification->id,
		                                 .error = -verdict,
		                                 .flags = traces ? SECCOMP_USER_NOTIF_FLAG_CONTINUE : 0 };
	return true;
}

uint16_t broker_find_taken_port(int socket_fd, int listener, const struct seccomp_notif *notification)
{
	int port = socket_fd < 0 ? REFUSED : call_broker(socket_fd, listener, notification);

	return port < 0 ? 0 : (uint16_t)port;
}
