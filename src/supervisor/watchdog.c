#include "supervisor/watchdog.h"

#include "base/channel.h"
#include "base/fd.h"
#include "base/list.h"
#include "base/loop.h"
#include "base/process.h"
#include "base/request.h"
#include "helper/launcher.h"

/* Leaves the kill, and the line in the log, to a supervisor that is only a little late. */
#define GRACE_MS 1000

#define WATCHDOG_TITLE "the guard of the timeout"

struct watchdog_args {
	const struct supervised_container *supervised;
	int lifeline;
};

int watchdog_set_deadline(int lifeline, uint64_t deadline_ms, struct error *err)
{
	deadline_ms += GRACE_MS;
	if (request_send(lifeline, REQUEST_DEADLINE,
	                 &(struct payload){ &deadline_ms, sizeof(deadline_ms), -1 }) < 0)
		return fail_errno(err, "reach its guard");
	return 0;
}

void watchdog_dismiss(int lifeline)
{
	request_send(lifeline, REQUEST_DISMISS, NULL);
}

/* The kill comes before the message, since a write can wait for a lock that the workload holds. */
static int end_container(const struct supervised_container *supervised, const char *reason)
{
	audit_log_end(supervised->log, reason);
	supervised_kill(supervised);
	termination_write(supervised->termination);
	return 1;
}

static int end_unsupervised(const struct supervised_container *supervised)
{
	if (fd_wait(supervised->pidfd, POLLIN, 0) <= 0)
		termination_describe_loss(supervised->termination);
	return end_container(supervised, "supervisor-lost");
}

static int on_lifeline(struct loop_watch *watch, struct error *err)
{
	const struct supervised_container *supervised = watch->context;
	struct payload deadline = { &watch->deadline_ms, sizeof(watch->deadline_ms), -1 };

	(void)err;
	if (watch->revents) {
		uint32_t type = request_receive(watch->fd, &deadline);

		return type ? type == REQUEST_DISMISS : end_unsupervised(supervised);
	}
	if (fd_wait(supervised->pidfd, POLLIN, 0) > 0)
		return end_container(supervised, "exited");
	supervised_note_timeout(supervised);
	return end_container(supervised, "timeout");
}

static int watchdog_main(void *context, struct error *err)
{
	const struct watchdog_args *args = context;
	struct loop_watch lifeline = { args->lifeline, POLLIN, .handle = on_lifeline,
		                       .context = (void *)args->supervised };
	struct loop loop = { 0 };

	loop_add(&loop, &lifeline);
	return loop_run(&loop, err) < 0 ? end_unsupervised(args->supervised) : 0;
}

int watchdog_start_async(const struct supervised_container *supervised, struct watchdog *watchdog,
                         struct error *err)
{
	autoclose int theirs = -1;

	if (channel_pair(&watchdog->lifeline, &theirs, err) < 0)
		return -1;
	const int fds[] = { supervised->pidfd, supervised->log->fd, counters_open(&supervised->log->counters),
		            supervised->termination->fd, theirs };
	const struct helper_rule calls[] = { { .names = "recvmsg" },
		                             supervised_termination_rule(supervised) };
	const struct helper helper = {
		"runa-guard",
		WATCHDOG_TITLE,
		/* It stays uid 0, which owns the cgroup's files. */
		{ .fds = { fds, ARRAY_LEN(fds) },
		  .calls = { calls, ARRAY_LEN(calls) },
		  .cgroup = supervised->cgroup },
		.main = watchdog_main,
		.context = &(struct watchdog_args){ supervised, theirs },
	};
	watchdog->pid = helper_spawn_async(&helper, &watchdog->reply_fd, err);
	return watchdog->pid < 0 ? -1 : 0;
}

int watchdog_await(struct watchdog *watchdog, struct error *err)
{
	autoclose int reply_fd = fd_take(&watchdog->reply_fd);

	return reply_await(reply_fd, WATCHDOG_TITLE, err);
}

int watchdog_start(const struct supervised_container *supervised, struct watchdog *watchdog,
                   struct error *err)
{
	return watchdog_start_async(supervised, watchdog, err) < 0 ? -1 : watchdog_await(watchdog, err);
}

void watchdog_end(struct watchdog *watchdog)
{
	process_end_child(&watchdog->pid);
	fd_close(&watchdog->lifeline);
	fd_close(&watchdog->reply_fd);
}
