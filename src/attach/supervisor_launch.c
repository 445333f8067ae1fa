#include "attach/supervisor_launch.h"

#include <signal.h>
#include <sys/socket.h>

#include "attach/broker_client.h"
#include "attach/proxy_client.h"
#include "attach/termination_file.h"
#include "base/channel.h"
#include "base/fd.h"
#include "base/list.h"
#include "base/process.h"
#include "base/text.h"
#include "supervisor/supervisor.h"

bool bundle_has_agent(const struct oci_config *config)
{
	if (config->linux_->seccomp)
		FOR_EACH (call, config->linux_->seccomp->syscalls)
			if (text_equal(call->action, "SCMP_ACT_NOTIFY"))
				return true;
	return false;
}

bool supervisor_takes_calls(const struct record *record)
{
	return !record->foreground &&
	       (record->profile->timeout_ms || record->idle_timeout_ms || record->profile->audit ||
	        proxy_is_needed(record) || record->extras->layers.paths.len);
}

/*
 * A seccomp agent can kill only with SIGKILL. So a termination message alone is no reason to have one: the
 * kernel goes on killing with SIGSYS, the exit code stays 159, and the supervisor goes by that.
 */
static bool must_explain_sigsys(const struct container *container)
{
	const struct record *record = container->record;

	return !record->foreground && !supervisor_takes_calls(record) && record->profile->seccomp.kill &&
	       profile_enforces(record->profile, CONTROL_SECCOMP) &&
	       termination_file_find(container->config) && process_status_may_be_shown();
}

bool supervisor_is_needed(const struct container *container)
{
	return supervisor_takes_calls(container->record) || must_explain_sigsys(container);
}

int supervisor_launch(struct container *container, struct error *err)
{
	struct record *record = container->record;
	struct attach_state *state = container->attached;
	pid_t pids[SUPERVISOR_PROCESSES];

	/* The budget is a MAP_SHARED page, which must exist before the fork for the proxy to share it. */
	if (!monitor_budget(&state->monitor, err) || broker_client_start(container, err) < 0)
		return -1;
	autoclose int message_fd = termination_file_open(container);
	struct termination termination = { .fd = message_fd };
	autoclose int socket_fd = channel_listen(container->dir_fd, SUPERVISOR_SOCKET, SOCK_SEQPACKET, err);
	struct supervisor_args args = {
		{ container->starting.pidfd, record->cgroup, state->sink.hints, &state->sink.log,
		  &termination },
		socket_fd,
		container->starting.filter,
		state->monitor.args,
		container->starting.layer_fds ? container->starting.layer_fds[0] : -1,
		record->extras->layers.size,
		record->idle_timeout_ms,
		must_explain_sigsys(container),
		container->started,
	};

	if (socket_fd < 0 || supervisor_start(&args, pids, err) < 0)
		return -1;
	FOR_EACH_ROW (pid, pids) {
		struct named_process process;

		if (process_name(*pid, &process, err) < 0)
			return -1;
		LIST_APPEND(container->runtime->arena, record->supervisors, process);
	}
	return broker_client_record(container, err);
}

int supervisor_stop(struct container *container, struct error *err)
{
	if (container->record->supervisors.len && container_kill(container, SIGKILL, true, err) < 0)
		return -1;
	FOR_EACH (process, container->record->supervisors)
		if (helper_await_exit(process, err) < 0)
			return -1;
	return 0;
}
