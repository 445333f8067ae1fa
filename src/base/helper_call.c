#include "base/helper_call.h"

#include <poll.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/fd.h"
#include "base/list.h"
#include "base/log.h"
#include "base/process.h"
#include "base/request.h"

/* Long, since a job that waits for a program such as mke2fs looks idle. */
#define IDLE_TIMEOUT_MS 120000

/* One reply has the result, and one more follows for each descriptor. */
static _Noreturn void run_job(const struct helper_job *job, int channel)
{
	struct error err;
	bool failed = job->run(job->context, &err) < 0;

	if (reply_send(channel, failed ? &err : NULL,
	               &(struct payload){ job->result, job->result_size, -1 }) < 0 ||
	    failed)
		_exit(1);
	for (size_t i = 0; i < job->fd_count; i++)
		if (reply_send(channel, NULL, &(struct payload){ .fd = job->fds[i] }) < 0)
			_exit(1);
	fd_wait(channel, POLLIN, -1); /* POLLHUP, if the caller dies before it has killed us */
	_exit(0);
}

static int receive(const struct helper_job *job, const struct helper_child *child, struct payload *payload,
                   struct error *err)
{
	int ready = process_await(child->channel, child->pid, IDLE_TIMEOUT_MS + job->further_idle_ms);

	if (ready <= 0)
		return ready < 0 ? fail_errno(err, "wait for %s", job->name)
		                 : fail(err, "%s does not answer; it may have been stopped", job->name);
	return reply_receive(child->channel, job->name, payload, err);
}

int helper_call_begin(const struct helper_job *job, struct helper_child *child, struct error *err)
{
	struct payload payload = { job->result, job->result_size, -1 };
	autoclose int far_end = -1;

	if (channel_pair(&child->channel, &far_end, err) < 0)
		return -1;
	child->pid = process_fork(job->clone_flags, job->cgroup_fd, "a process", err);
	if (child->pid == 0) {
		fd_close(&child->channel);
		run_job(job, far_end);
	}
	fd_close(&far_end);
	if (child->pid < 0 || receive(job, child, &payload, err) < 0)
		return -1;
	for (size_t i = 0; i < job->fd_count; i++) {
		payload = (struct payload){ .fd = -1 };
		if (receive(job, child, &payload, err) < 0)
			return -1;
		job->fds[i] = payload.fd;
	}
	return 0;
}

void helper_call_end(struct helper_child *child)
{
	fd_close(&child->channel);
	process_end_child(&child->pid);
}

int helper_call(const struct helper_job *job, struct error *err)
{
	autohelper struct helper_child child = HELPER_CHILD_NONE;

	return helper_call_begin(job, &child, err);
}

static int run_apart(const struct helper_job *job, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	struct OCI_LIST(int) keep = { 0 };

	LIST_APPEND(&scratch, keep, log_descriptor());
	for (size_t i = 0; i < job->fd_count; i++)
		LIST_APPEND(&scratch, keep, job->fds[i]);
	if (setsid() < 0)
		return fail_errno(err, "give %s a session", job->name);
	return fd_close_others(STDERR_FILENO + 1, keep.items, keep.len, err) < 0
	               ? -1
	               : job->run(job->context, err);
}

pid_t helper_call_async(const struct helper_job *job, struct error *err)
{
	pid_t pid = process_fork(0, -1, job->name, err);

	if (pid != 0)
		return pid;
	log_forget_warnings();

	int status = run_apart(job, err);
	if (status < 0)
		log_error(err->message);
	log_finish();
	_exit(status < 0 ? 1 : status);
}
