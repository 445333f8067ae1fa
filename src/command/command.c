#include "command/command.h"

#include "attach/attach.h"
#include "attach/disk_limit.h"
#include "attach/layers.h"
#include "attach/proxy_client.h"
#include "attach/sandbox_watch.h"
#include "attach/supervisor_client.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/list.h"
#include "base/log.h"
#include "base/process.h"
#include "command/judge.h"

#define EXITING_MS 250

static int start_and_wait(const struct command *command, struct outcome *outcome, struct error *err)
{
	const struct wait_args args = {
		.child = command->child,
		.stdio = command->options->stdio,
		.cgroup = command->cgroup,
		.started_ms = clock_now_ms(),
		.timeout_ms = command->timeout_ms,
		.stop_fd = command->stop_fd,
		.has_reaper = command->has_reaper,
		.container = command->container,
		.after_start = command->after_start,
	};

	if (command->start(command, args.timeout_ms ? args.started_ms + args.timeout_ms : 0, err) == 0)
		return wait_for_command(&args, outcome, err);
	*outcome = (struct outcome){ ENDED_AT_TIMEOUT, .wall_ms = clock_now_ms() - args.started_ms };
	return args.timeout_ms && err->kind == ERROR_TIMED_OUT ? 0 : -1;
}

static bool has_own_cgroup(const struct command *command)
{
	return command->cgroup && command->cgroup != command->container->record->cgroup;
}

static uint64_t growth(struct oci_u64 before, struct oci_u64 after)
{
	return after.value > before.value ? after.value - before.value : 0;
}

/*
 * A kernel may count OOM kills and refused forks only in the container's cgroup, which has the limit. What
 * happened there meanwhile is then put down to the command.
 */
static void measure(const struct command *command, const struct cgroup_usage *before,
                    struct cgroup_usage *usage)
{
	struct cgroup_usage after;

	cgroup_read_usage(command->cgroup, usage);
	if (!has_own_cgroup(command))
		return;
	cgroup_read_refusals(command->container->record->cgroup, &after);
	if (!usage->oom_kills.set)
		usage->oom_kills.value = growth(before->oom_kills, after.oom_kills);
	if (!usage->forks_refused.value)
		usage->forks_refused.value = growth(before->forks_refused, after.forks_refused);
}

/* One that has just closed its output, as sort does, is still there, and gets a moment to exit. */
static size_t count_left_running(const struct cgroup *cgroup)
{
	autoarena struct oci_arena scratch = { 0 };
	uint64_t deadline_ms = clock_now_ms() + EXITING_MS;
	struct oci_u32s pids;
	struct error ignored;
	size_t count = 0;

	if (cgroup_pids(&scratch, cgroup, &pids, &ignored) < 0)
		return 0;
	FOR_EACH (pid, pids) {
		autoclose int pidfd = process_open((pid_t)*pid);

		count += pidfd >= 0 && fd_wait(pidfd, POLLIN, clock_ms_until(deadline_ms)) <= 0;
	}
	return count;
}

static void judge_with_denials(struct container *container, const struct command_result *result,
                               const struct disk_watch *disk, struct layers_watch *layers,
                               struct sandbox_watch *sandbox, struct report *report)
{
	struct audit_sink *sink = &container->attached->sink;
	struct error problem;

	proxy_client_collect(container);
	if (supervisor_client_collect(container, &problem) < 0)
		log_warning("the report may lack denials, which runa audit has: %s", problem.message);
	judge_ending(result, &sink->tally, report);
	judge_limits(result, sink);
	disk_watch_conclude(disk, report->ending.exit_code != 0, sink);
	layers_watch_conclude(layers, report->ending.exit_code != 0, sink);
	sandbox_watch_conclude(sandbox, report->ending.exit_code != 0, sink);
	report_set_denials(container->runtime->arena, &sink->tally, report);
	if (sink->log.fd >= 0)
		report->log_id = container->id;
}

int command_run(const struct command *command, struct report *report, struct error *err)
{
	struct command_result result = { command->container, .timeout_ms = command->timeout_ms };
	autodiskwatch struct disk_watch disk = DISK_WATCH_NONE;
	autolayerswatch struct layers_watch layers = LAYERS_WATCH_NONE;
	autosandboxwatch struct sandbox_watch sandbox = { 0 };
	struct cgroup_usage before = { 0 };

	disk_watch_begin(command->container, &disk);
	sandbox_watch_begin(command->container, &sandbox);
	if (command->gather_denials)
		layers_watch_begin(command->container, &layers);
	if (has_own_cgroup(command))
		cgroup_read_refusals(command->container->record->cgroup, &before);
	if (start_and_wait(command, &result.outcome, err) < 0) {
		child_abandon(command->child, command->options, err);
		return -1;
	}

	if (command->cgroup && (command->always_measure || result.outcome.wait_status != 0))
		measure(command, &before, &result.usage);
	if (command->ends_leftovers && result.outcome.ending == ENDED_BY_ITSELF)
		result.left_running = count_left_running(command->cgroup);
	report->truncated_bytes = stdio_left_out(command->options->stdio);
	if (command->gather_denials)
		judge_with_denials(command->container, &result, &disk, &layers, &sandbox, report);
	else
		judge_ending(&result, &(struct tally){ 0 }, report);
	return command->plain ? 0 : stdio_check_output(command->options->stdio, err);
}

int command_check_plain(const struct command_stdio *stdio, const struct report *report, struct error *err)
{
	if (stdio_check_output(stdio, err) == 0)
		return 0;
	error_prefix(err, "output was lost");
	if (report->ending.exit_code == 0)
		return -1;
	log_error(err->message);
	return 0;
}
