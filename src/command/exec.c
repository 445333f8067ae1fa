#include "command/exec.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "drainer/drainer.h"
#include "supervisor/watchdog.h"

/* Followed by the runa that made it, as PID-atSTARTTIME. */
#define CGROUP_PREFIX "runa-exec-"
#define START_TIME_PREFIX "at"

struct exec_call {
	const struct exec_command *request;
	struct exec_options options;
	struct child child;
	struct command_stdio stdio;
	struct watchdog watchdog;
};

static void exec_call_close(struct exec_call *call)
{
	watchdog_end(&call->watchdog);
	stdio_close(&call->stdio);
	child_close(&call->child);
}

static int make_cgroup(struct exec_call *call, struct error *err)
{
	struct oci_arena *arena = call->request->container->runtime->arena;
	const struct cgroup *parent = call->request->container->record->cgroup;
	uint64_t start_time;

	if (!call->request->watched || !cgroup_exists(parent))
		return 0;
	if (process_start_time(getpid(), &start_time, err) < 0)
		return -1;
	call->options.own_cgroup = cgroup_create_child(
		arena, parent,
		mem_format(arena, CGROUP_PREFIX "%d-" START_TIME_PREFIX "%" PRIu64, getpid(), start_time),
		err);
	return call->options.own_cgroup ? 0 : -1;
}

/*
 * Whether an empty exec cgroup can be removed. While the runa that made it lives, it may be about to be
 * entered or read. The first release put no start time in the name, so its cgroups stay while any process has
 * that pid.
 */
static bool is_abandoned(const char *name)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *maker = text_after(name, CGROUP_PREFIX);
	struct oci_strings parts = text_split(&scratch, maker ? maker : "", "-");
	uint64_t pid, start_time;
	struct error unknown;

	if (parts.len != 2 || !text_to_u64(parts.items[0], &pid) || pid == 0 || pid > INT32_MAX)
		return false;
	if ((pid_t)pid == getpid())
		return true;

	const char *digits = text_after(parts.items[1], START_TIME_PREFIX);
	if (!digits || !text_to_u64(digits, &start_time))
		return kill((pid_t)pid, 0) < 0 && errno == ESRCH;

	autoclose int pidfd = -1;
	return process_find((pid_t)pid, start_time, &pidfd, &unknown) == 0 && pidfd < 0;
}

/* With a timeout nothing may stay, since nobody would be left to apply it. Without one, a server may. */
static int remove_cgroup(const struct exec_call *call, bool failed, struct error *err)
{
	const struct cgroup *own = call->options.own_cgroup;

	if (!own)
		return 0;
	if ((failed || call->request->limits.timeout_ms || call->stdio.output.exceeded) &&
	    cgroup_destroy(own, err) < 0)
		return -1;
	cgroup_prune_children(call->request->container->record->cgroup, is_abandoned);
	return 0;
}

/* If runa is killed, PR_SET_PDEATHSIG reaches only the command itself, and not what that has started. */
static int start_watchdog(void *context, struct error *err)
{
	struct exec_call *call = context;
	const struct record *record = call->request->container->record;
	struct audit_log no_log = AUDIT_LOG_NONE;
	struct termination no_message = { .fd = -1 };
	struct supervised_container supervised = { -1,
		                                   call->options.own_cgroup,
		                                   { record->profile, .sandbox = record->sandbox },
		                                   &no_log,
		                                   &no_message };

	return watchdog_start_async(&supervised, &call->watchdog, err);
}

/* In this order, since a watchdog that could not confine itself has exited, and only its reply says why. */
static int await_watchdog(void *context, struct error *err)
{
	struct exec_call *call = context;

	if (watchdog_await(&call->watchdog, err) < 0)
		return -1;
	return watchdog_set_deadline(call->watchdog.lifeline, call->options.deadline_ms, err);
}

static int start(const struct command *command, uint64_t deadline_ms, struct error *err)
{
	struct exec_call *call = command->context;

	call->options.deadline_ms = deadline_ms;
	if (deadline_ms && call->options.own_cgroup)
		call->options.overlap = (struct exec_overlap){ start_watchdog, await_watchdog, call };
	if (container_exec(command->container, call->request->process, &call->options, &call->child, err) ==
	    0)
		return 0;
	return call->request->watched ? -1 : fail_context(err, "exec failed"); /* as runc */
}

/*
 * What the command left running may write on. As with runc, that reaches the caller's file. But the output of
 * a sandbox's exec, and one that has a size, is complete when runa returns, so there it is thrown away.
 */
static void keep_output_open(struct exec_call *call)
{
	const struct container *container = call->request->container;
	bool discard = container->record->sandbox || call->stdio.capped || call->stdio.truncate_output;
	struct error problem;

	if (call->stdio.output.exceeded || (call->request->limits.timeout_ms && call->options.own_cgroup) ||
	    call->request->process->terminal.value)
		return;
	if (call->stdio.ends_with_runa && stdio_output_is_open(&call->stdio))
		log_warning(
			"the command has left a process running, whose further output is thrown away; to keep that, redirect it to a file");
	if (drainer_start(&call->stdio, discard, container->record->cgroup,
	                  runtime_is_host_root(container->runtime), &problem) < 0)
		log_warning("what the command left running can no longer write its output: %s",
		            problem.message);
}

static int run(struct exec_call *call, struct report *report, struct error *err)
{
	const struct exec_command *request = call->request;
	const struct command command = {
		request->container,
		&call->child,
		&call->options.child,
		start,
		call,
		.timeout_ms = request->limits.timeout_ms,
		.stop_fd = request->limits.stop_fd,
		.cgroup = call->options.own_cgroup,
		.ends_leftovers = request->limits.timeout_ms && call->options.own_cgroup,
		.gather_denials = request->watched,
		.always_measure = request->limits.report,
		.plain = !request->watched,
	};

	if (call->options.child.detach)
		return start(&command, 0, err);
	if (command_run(&command, report, err) < 0)
		return -1;
	keep_output_open(call);
	return command.plain ? command_check_plain(&call->stdio, report, err) : 0;
}

int command_exec(const struct exec_command *request, struct report *report, struct error *err)
{
	__attribute__((cleanup(exec_call_close))) struct exec_call call = { request, request->options,
		                                                            CHILD_NONE, STDIO_NONE,
		                                                            WATCHDOG_NONE };
	const struct stdio_options stdio = {
		.caller = request->stdio,
		.max_output = request->limits.max_output,
		.truncate_output = request->limits.truncate_output,
		.terminal = request->process->terminal.value,
		.null = request->watched && request->options.child.detach,
		.shield = request->container->record->sandbox,
		.reopenable = !request->options.child.detach,
		.ends_with_runa = request->container->record->sandbox,
		.lossy = !request->watched,
	};
	struct error later;

	call.options.reports = request->limits.report != NULL;
	call.options.child.stdio = &call.stdio;
	call.options.child.die_with_runa = request->watched && !request->options.child.detach;
	if (stdio_open(&call.stdio, &stdio, err) < 0 || make_cgroup(&call, err) < 0)
		return -1;
	if (run(&call, report, err) == 0)
		return remove_cgroup(&call, false, err);
	remove_cgroup(&call, true, &later);
	return -1;
}
