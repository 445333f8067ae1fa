#include "command/wait.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/list.h"
#include "base/process.h"
#include "container/reaper.h"
#include "stdio/pty.h"

/*
 * More than the pipes or a pty can hold. It bounds the drain, in case a process that outlives the command
 * keeps writing.
 */
#define MAX_DRAINED ((size_t)4 << 20)
/* How long the reader still gets to take what a command wrote before its timeout. */
#define LAST_OUTPUT_MS 200
/* The same with truncation, where the reader has had no chance to take the end before. */
#define KEPT_END_MS 2000

/* For a process that outlives an exec and is about to finish, as tee is after "exec > >(tee log)". */
#define LINGER_MS 1000

struct waiter {
	struct wait_args on;
	struct outcome *outcome;
	uint64_t deadline_ms; /* 0 for none */
	bool has_terminal;
	bool interrupted; /* by a signal, after the command had ended */
	struct host_terminal host;

	struct loop_watch streams[STREAM_COUNT], signals, timer, stop, exited;
	size_t steps, output_bytes; /* of the streams so far */
};

static void waiter_close(struct waiter *waiter)
{
	host_terminal_restore(&waiter->host);
	fd_close(&waiter->signals.fd);
}

static int watch_terminal(struct waiter *waiter, struct error *err)
{
	waiter->has_terminal = waiter->on.child->terminal >= 0;
	if (!waiter->has_terminal)
		return 0;
	if (stdio_adopt_terminal(waiter->on.stdio, fd_take(&waiter->on.child->terminal), err) < 0)
		return -1;
	waiter->host = host_terminal_find(waiter->on.stdio->caller);
	return host_terminal_make_raw(&waiter->host, err);
}

static int begin_watch(struct waiter *waiter, struct error *err)
{
	sigset_t all;

	stdio_hand_over(waiter->on.stdio);
	waiter->deadline_ms = waiter->on.timeout_ms ? waiter->on.started_ms + waiter->on.timeout_ms : 0;
	sigfillset(&all);
	waiter->signals.fd = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
	if (waiter->signals.fd < 0)
		return fail_errno(err, "watch signals");
	if (watch_terminal(waiter, err) < 0)
		return -1;
	return stdio_is_used(waiter->on.stdio) ? stdio_claim_alarm(err) : 0;
}

/* Reads the signalfd. Returns the signal if it is to be forwarded to the workload, or else 0. */
static int take_signal(const struct waiter *waiter)
{
	struct signalfd_siginfo info;

	if (read(waiter->signals.fd, &info, sizeof(info)) != sizeof(info))
		return 0;
	if (info.ssi_signo == SIGWINCH && waiter->has_terminal) {
		host_terminal_copy_size(&waiter->host, waiter->on.stdio->outside[STDOUT_FILENO]);
		return 0;
	}
	return info.ssi_signo == SIGCHLD || info.ssi_signo == SIGPIPE ? 0 : (int)info.ssi_signo;
}

/* Whether a limit has been reached just now. */
static bool reach_limit(struct waiter *waiter)
{
	if (waiter->outcome->ending != ENDED_BY_ITSELF)
		return false;
	if (waiter->on.stdio->output.exceeded)
		waiter->outcome->ending = ENDED_AT_OUTPUT_LIMIT;
	else if (clock_ms_until(waiter->deadline_ms) == 0)
		waiter->outcome->ending = ENDED_AT_TIMEOUT;
	return waiter->outcome->ending != ENDED_BY_ITSELF;
}

static int kill_workload(const struct waiter *waiter, struct error *err)
{
	if (waiter->on.cgroup && cgroup_exists(waiter->on.cgroup) &&
	    cgroup_signal(waiter->on.cgroup, SIGKILL, err) < 0)
		return -1;
	/* It leads a session, and is not reaped yet, so its pid can name no other group. */
	if (!waiter->on.cgroup && waiter->on.child->pid > 0)
		kill(-waiter->on.child->pid, SIGKILL);
	if (process_signal(waiter->on.child->pidfd, SIGKILL) < 0 && errno != ESRCH)
		return fail_errno(err, "kill the container's process");
	return 0;
}

/* A step on one stream can end another, as a pty's output does its input. */
static void update_streams(struct waiter *waiter)
{
	for (int stream = 0; stream < STREAM_COUNT; stream++) {
		struct pollfd interest = copier_interest(&waiter->on.stdio->copiers[stream]);

		waiter->streams[stream].fd = interest.fd;
		waiter->streams[stream].events = interest.events;
	}
}

static int on_stream(struct loop_watch *watch, struct error *err)
{
	struct waiter *waiter = watch->context;

	(void)err;
	waiter->output_bytes += stdio_serve(waiter->on.stdio, (int)(watch - waiter->streams));
	waiter->steps++;
	update_streams(waiter);
	return 0;
}

static int on_signal(struct loop_watch *watch, struct error *err)
{
	const struct waiter *waiter = watch->context;
	int number = take_signal(waiter);

	(void)err;
	if (number)
		process_signal(waiter->on.child->pidfd, number);
	return 0;
}

/* The caller checks the limits after every turn, so the timer only has to cause one. */
static int on_timer(struct loop_watch *watch, struct error *err)
{
	(void)watch, (void)err;
	return 0;
}

static int on_stop(struct loop_watch *watch, struct error *err)
{
	watch->fd = -1;
	return kill_workload(watch->context, err);
}

static int await_exit(struct waiter *waiter, struct error *err)
{
	struct loop_watch *watches[] = { &waiter->signals,    &waiter->streams[0], &waiter->streams[1],
		                         &waiter->streams[2], &waiter->timer,      &waiter->stop,
		                         &waiter->exited };
	struct loop *loop = &waiter->on.container->loop;

	update_streams(waiter);
	loop_add(loop, &waiter->signals);
	FOR_EACH_ROW (watch, waiter->streams)
		loop_add(loop, watch);
	int result = waiter->on.after_start ? waiter->on.after_start(waiter->on.container, err) : 0;

	/* Only now, since the exit would end the loop under after_start. */
	waiter->timer.deadline_ms = waiter->deadline_ms;
	loop_add(loop, &waiter->timer);
	loop_add(loop, &waiter->stop);
	loop_add(loop, &waiter->exited);
	while (result == 0) {
		result = loop_turn(loop, err);
		if (result == 0 && reach_limit(waiter))
			result = kill_workload(waiter, err);
	}
	FOR_EACH_ROW (watch, watches)
		loop_remove(loop, *watch);
	return result;
}

/* With the command gone, a signal that asks to end is for runa, and ends the wait for a slow reader. */
static int on_late_signal(struct loop_watch *watch, struct error *err)
{
	struct waiter *waiter = watch->context;
	int number = take_signal(waiter);

	(void)err;
	waiter->interrupted = number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT;
	return waiter->interrupted;
}

/* Passes on the output that is there, and waits only for its reader. False if time ran out first. */
static bool drain(struct waiter *waiter, uint64_t deadline_ms, uint64_t linger_until_ms)
{
	struct loop_watch *watches[] = { &waiter->signals, &waiter->streams[0], &waiter->streams[1],
		                         &waiter->streams[2], &waiter->timer };
	struct loop loop = { 0 };
	struct error ignored;

	update_streams(waiter);
	waiter->signals.handle = on_late_signal;
	FOR_EACH_ROW (watch, watches)
		loop_add(&loop, *watch);
	for (waiter->output_bytes = 0; waiter->output_bytes < MAX_DRAINED;) {
		bool behind =
			(waiter->streams[STDOUT_FILENO].events | waiter->streams[STDERR_FILENO].events) &
			POLLOUT;
		size_t steps = waiter->steps;

		if (behind && clock_ms_until(deadline_ms) == 0)
			return false;

		bool lingers = linger_until_ms > clock_now_ms() && stdio_output_is_open(waiter->on.stdio);
		waiter->timer.deadline_ms = behind ? deadline_ms : lingers ? linger_until_ms : clock_now_ms();
		if (loop_turn(&loop, &ignored) != 0 ||
		    (!behind && !lingers && waiter->steps == steps && !waiter->signals.revents))
			break;
	}
	return true;
}

static int finish_output(struct waiter *waiter, struct error *err)
{
	bool truncates = waiter->on.stdio->truncate_output;
	uint64_t soonest = clock_now_ms() + (truncates ? KEPT_END_MS : LAST_OUTPUT_MS);
	uint64_t deadline_ms =
		waiter->deadline_ms && waiter->deadline_ms < soonest ? soonest : waiter->deadline_ms;

	if (!stdio_is_used(waiter->on.stdio))
		return 0;
	stdio_end_input(waiter->on.stdio);

	bool lingers = waiter->on.stdio->ends_with_runa && waiter->outcome->ending == ENDED_BY_ITSELF;
	bool complete = drain(waiter, deadline_ms, lingers ? clock_now_ms() + LINGER_MS : 0);
	if (complete && truncates && !waiter->interrupted) {
		stdio_release_ends(waiter->on.stdio);
		complete = drain(waiter, deadline_ms, 0);
	}
	if (complete && !waiter->on.stdio->output.exceeded)
		return 0;
	return reach_limit(waiter) ? kill_workload(waiter, err) : 0;
}

int wait_for_command(const struct wait_args *args, struct outcome *outcome, struct error *err)
{
	struct child *child = args->child;
	__attribute__((cleanup(waiter_close))) struct waiter waiter = {
		*args,
		outcome,
		.host.fd = -1,
		.signals = { -1, POLLIN, .handle = on_signal, .context = &waiter },
		.timer = { -1, .handle = on_timer },
		.stop = { args->stop_fd ? *args->stop_fd : -1, POLLIN, .handle = on_stop,
		          .context = &waiter },
		.exited = { .fd = child->pidfd, .events = POLLIN },
	};

	FOR_EACH_ROW (watch, waiter.streams)
		*watch = (struct loop_watch){ .handle = on_stream, .context = &waiter };
	*outcome = (struct outcome){ ENDED_BY_ITSELF, 0, 0 };
	if (begin_watch(&waiter, err) < 0)
		return -1;

	struct error later;
	int exited = await_exit(&waiter, err);
	outcome->wall_ms = clock_now_ms() - args->started_ms;
	/* After a failure too: what the command has printed may say why. */
	if (finish_output(&waiter, exited < 0 ? &later : err) < 0 || exited < 0)
		return -1;

	int status = process_reap(child->pid, err);
	if (status < 0)
		return -1;
	child->pid = 0;
	outcome->wait_status = args->has_reaper ? reaper_read_status(child->channel, status) : status;
	/* The supervisor keeps a profile's timeout too, and its SIGKILL may have come first. */
	if (process_exit_code(outcome->wait_status) == 128 + SIGKILL && args->timeout_ms &&
	    outcome->wall_ms >= args->timeout_ms && outcome->ending == ENDED_BY_ITSELF)
		outcome->ending = ENDED_AT_TIMEOUT;
	return 0;
}
