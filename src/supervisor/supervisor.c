#include "supervisor/supervisor.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/kernel.h"
#include "base/list.h"
#include "base/process.h"
#include "base/request.h"
#include "base/text.h"
#include "overlay/shortage.h"
#include "supervisor/monitor.h"
#include "supervisor/watchdog.h"

/* How often counters are read: the agents', and the cgroup's, since v1 has no event for a refused fork. */
#define USAGE_INTERVAL_MS 1000

/* A container that exits this soon after a kill is taken to have ended of it. */
#define LAST_WORDS_MS 1000

struct supervisor {
	const struct supervisor_args *args;
	const struct supervised_container *supervised;
	struct loop loop;
	struct monitor monitor;
	struct loop_watch exited, lifeline, socket;
	struct loop_watch timeout, idle_timer, usage_timer, flush_timer;
	size_t busy_clients;
	struct shortage_sampler layers; /* its count is what has not been logged */
	struct cgroup_usage usage;      /* as far as it has been logged */
	const char *reason;             /* for the log's last line */
};

/* A call of runa that has connected. */
struct client {
	struct oci_arena arena; /* holds the client itself */
	struct supervisor *supervisor;
	struct loop_watch watch;
	struct tally tally;
	bool starts; /* its listener is the first process's, and not that of an exec */
	bool busy;   /* it has sent REQUEST_BUSY */
};

static void restart_idle_clock(struct supervisor *s)
{
	uint64_t allowed_ms = s->args->idle_timeout_ms;

	s->idle_timer.deadline_ms = allowed_ms && !s->busy_clients ? clock_now_ms() + allowed_ms : 0;
}

static void set_busy(struct client *client, bool busy)
{
	struct supervisor *s = client->supervisor;

	if (client->busy == busy)
		return;
	client->busy = busy;
	s->busy_clients = busy ? s->busy_clients + 1 : s->busy_clients - 1;
	restart_idle_clock(s);
}

static int start_clock(struct supervisor *s, struct error *err)
{
	const struct profile *profile = s->supervised->hints.profile;
	uint64_t now = clock_now_ms();

	audit_log_start(s->supervised->log);
	s->usage_timer.deadline_ms = now + USAGE_INTERVAL_MS;
	restart_idle_clock(s);
	if (!profile->timeout_ms || s->timeout.deadline_ms)
		return 0;
	s->timeout.deadline_ms = now + profile->timeout_ms;
	return watchdog_set_deadline(s->lifeline.fd, s->timeout.deadline_ms, err);
}

static void note_full_layers(struct supervisor *s)
{
	struct audit_event event;

	if (s->layers.fd < 0)
		return;
	shortage_sample(&s->layers);
	for (int files = 0; files <= 1; files++) {
		event_deny_layers(&event, &s->supervised->hints, s->args->layers_cap, files);
		event.count = files ? s->layers.count.files : s->layers.count.bytes;
		if (event.count)
			audit_log_add(s->supervised->log, &event);
	}
	s->layers.count = (struct shortage){ 0 };
}

static int write_denials(struct supervisor *s, const struct tally *tally, int file, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };

	monitor_collect(&s->monitor, tally);
	note_full_layers(s);
	audit_log_flush(s->supervised->log);
	FOR_EACH (row, tally->rows) {
		struct log_line line = log_line_from_event(&scratch, row);
		const char *text = log_line_text(&scratch, &line);

		if (fd_write_all(file, text, strlen(text)) < 0)
			return fail_errno(err, "write the denials");
	}
	return 0;
}

static int serve_request(struct client *client, uint32_t type, struct payload *payload, struct error *err)
{
	struct supervisor *s = client->supervisor;
	const struct filter filter = { .code = payload->data,
		                       .length = payload->size / sizeof(*filter.code) };

	switch (type) {
	case REQUEST_START:
		client->starts = true;
		return start_clock(s, err);
	case REQUEST_LISTENER:
		return monitor_add_listener(&s->monitor, fd_take(&payload->fd),
		                            filter.length ? &filter : &s->args->filter, &client->tally,
		                            client->starts ? s->supervised->termination : NULL, err);
	case REQUEST_AGENT:
		return monitor_expect_listener(&s->monitor, &client->tally, err);
	case REQUEST_COLLECT:
		return write_denials(s, &client->tally, payload->fd, err);
	case REQUEST_CHANNEL:
		monitor_add_channel(&s->monitor, fd_take(&payload->fd), NULL);
		return 0;
	case REQUEST_BUSY:
		set_busy(client, true);
		return 0;
	default:
		return fail(err, "request %u is newer than the runa that made the container", type);
	}
}

static void drop_client(struct client *client)
{
	set_busy(client, false);
	monitor_collect(&client->supervisor->monitor, &client->tally);
	loop_remove(&client->supervisor->loop, &client->watch);
	fd_close(&client->watch.fd);

	struct oci_arena arena = client->arena;
	oci_arena_free(&arena);
}

static int on_request(struct loop_watch *watch, struct error *err)
{
	struct sock_filter code[BPF_MAXINSNS];
	struct payload payload = { code, sizeof(code), -1 };
	uint32_t type = request_receive(watch->fd, &payload);

	/* A client that cannot be answered gets an end of file, and need not wait for its timeout. */
	if (!type ||
	    reply_send(watch->fd, serve_request(watch->context, type, &payload, err) < 0 ? err : NULL, NULL) <
	            0)
		drop_client(watch->context);
	fd_close(&payload.fd);
	return 0;
}

/* SOCK_NONBLOCK, so that a client which reads no replies cannot delay the timeout. */
static int on_connection(struct loop_watch *watch, struct error *err)
{
	int fd = accept4(watch->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct oci_arena arena = { 0 };

	if (fd < 0)
		return fail_errno(err, "accept a connection");
	struct client *client = MEM_NEW(&arena, struct client);
	*client = (struct client){ arena,
		                   watch->context,
		                   { fd, POLLIN, .handle = on_request, .context = client },
		                   .tally.arena = &client->arena };
	loop_add(&client->supervisor->loop, &client->watch);
	return 0;
}

static int on_container_exit(struct loop_watch *watch, struct error *err)
{
	(void)err;
	((struct supervisor *)watch->context)->reason = "exited";
	return 1;
}

static int on_timeout(struct loop_watch *watch, struct error *err)
{
	struct supervisor *s = watch->context;

	(void)err;
	supervised_note_timeout(s->supervised);
	s->reason = "timeout";
	return 1;
}

static int on_idle_timer(struct loop_watch *watch, struct error *err)
{
	struct supervisor *s = watch->context;

	(void)err;
	supervised_note_idle(s->supervised, s->args->idle_timeout_ms);
	s->reason = "idle-timeout";
	return 1;
}

static int on_usage_timer(struct loop_watch *watch, struct error *err)
{
	struct supervisor *s = watch->context;

	monitor_collect(&s->monitor, NULL);
	supervised_note_usage(s->supervised, &s->usage);
	note_full_layers(s);
	/* runa update may have changed the limits. After a failure the old ones hold. */
	budget_follow(s->monitor.args.budget, s->supervised->cgroup, err);
	watch->deadline_ms = clock_now_ms() + USAGE_INTERVAL_MS;
	return 0;
}

static int on_flush_timer(struct loop_watch *watch, struct error *err)
{
	(void)err;
	audit_log_flush(watch->context);
	return 0;
}

/* A shell passes on its last command's SIGSYS as an exit code. Anyone can exit so: that is not logged. */
static void explain_sigsys(const struct supervised_container *supervised)
{
	int status = process_foreign_status(supervised->pidfd, LAST_WORDS_MS);
	struct audit_event event;

	if (status < 0 || process_exit_code(status) != process_exit_code(W_EXITCODE(0, SIGSYS)))
		return;
	EVENT_DENY(&event, &supervised->hints, DENIED_UNNAMED_CALL, UNNAMED_CALL);
	event.killed = true;
	termination_describe(supervised->termination, &event);
	termination_write(supervised->termination);
	if (WIFSIGNALED(status))
		audit_log_add(supervised->log, &event);
}

/*
 * The kubelet may read the termination message as soon as the first process has exited, so it is written
 * before the kill. Until its last process is gone the workload can overwrite it, so it is written again.
 */
static void finish(struct supervisor *s)
{
	struct termination *termination = s->supervised->termination;

	if (text_equal(s->reason, "supervisor-lost") && fd_wait(s->supervised->pidfd, POLLIN, 0) <= 0)
		termination_describe_loss(termination);

	bool has_message = termination->fd >= 0 && clock_now_ms() < termination->described_ms + LAST_WORDS_MS;
	if (has_message)
		termination_write(termination);
	/* Also after an exit: in a shared pid namespace, the first process does not take the others along. */
	supervised_kill(s->supervised);
	if (s->args->explains_sigsys && text_equal(s->reason, "exited"))
		explain_sigsys(s->supervised);
	monitor_collect(&s->monitor, NULL);
	monitor_close(&s->monitor, false);
	supervised_note_usage(s->supervised, &s->usage);
	note_full_layers(s);
	audit_log_end(s->supervised->log, s->reason);
	watchdog_dismiss(s->lifeline.fd);
	if (has_message && fd_wait(s->supervised->pidfd, POLLIN, LAST_WORDS_MS) > 0)
		termination_write(termination);
}

/* A closed lifeline, a lost agent and a failure of the loop all end the container as "supervisor-lost". */
static int supervisor_main(void *context, struct error *err)
{
	struct supervisor *s = context;
	/* Clients are added later. So the idle timer never fires in a turn that has told one to go ahead. */
	struct loop_watch *watches[] = { &s->exited, &s->lifeline,    &s->timeout,    &s->idle_timer,
		                         &s->socket, &s->usage_timer, &s->flush_timer };

	FOR_EACH_ROW (watch, watches)
		loop_add(&s->loop, *watch);
	if (s->layers.fd >= 0)
		shortage_sampler_start(&s->layers, &s->loop);
	if (s->args->is_late) {
		cgroup_read_usage(s->supervised->cgroup, &s->usage); /* each exec has logged its own */
		s->usage_timer.deadline_ms = clock_now_ms() + USAGE_INTERVAL_MS;
	}
	while (loop_turn(&s->loop, err) == 0)
		s->flush_timer.deadline_ms = s->supervised->log->due_ms;
	finish(s);
	return 0;
}

/* Each exec that is running takes three descriptors. */
static int raise_descriptor_limit(void *unused, struct error *err)
{
	struct rlimit limit;

	(void)unused;
	return fd_raise_limit(&limit, err);
}

static pid_t spawn_supervisor(const struct supervisor_args *args, int lifeline, struct error *err)
{
	const struct supervised_container *supervised = &args->supervised;
	struct supervisor s = {
		args,
		supervised,
		.monitor = { args->agents, supervised->log, supervised->cgroup, &s.loop, NULL },
		.exited = { supervised->pidfd, POLLIN, .handle = on_container_exit, .context = &s },
		.lifeline = { .fd = lifeline, .events = POLLIN },
		.socket = { args->socket_fd, POLLIN, .handle = on_connection, .context = &s },
		.timeout = { -1, .handle = on_timeout, .context = &s },
		.idle_timer = { -1, .handle = on_idle_timer, .context = &s },
		.usage_timer = { -1, .handle = on_usage_timer, .context = &s },
		.flush_timer = { -1, .handle = on_flush_timer, .context = supervised->log },
		.layers.fd = args->layers_fd,
		.reason = "supervisor-lost",
	};
	const int fds[] = { supervised->pidfd,
		            args->layers_fd,
		            lifeline,
		            args->socket_fd,
		            args->agents.broker_fd,
		            supervised->log->fd,
		            counters_open(&supervised->log->counters),
		            supervised->termination->fd };
	const struct helper_rule calls[] = { { .names = "accept4 recvmsg sendmsg " MONITOR_CALLS },
		                             supervised_termination_rule(supervised) };
	struct landlock_dir proc = { AT_FDCWD, "/proc", .writable = false };
	const struct helper helper = {
		"runa-supervisor",
		SUPERVISOR_NAME,
		/*
		 * It stays uid 0, which owns the cgroup's files. The rest, beyond the cgroup, is what its
		 * agents inherit.
		 */
		{ .fds = { fds, ARRAY_LEN(fds) },
		  .capabilities = seccomp_agent_capabilities(&args->agents),
		  .calls = { calls, ARRAY_LEN(calls) },
		  .dirs = { &proc, 1 },
		  .cgroup = supervised->cgroup,
		  .without_landlock = supervised->hints.profile->audit },
		.set_up = raise_descriptor_limit,
		.main = supervisor_main,
		.context = &s,
	};

	return helper_spawn(&helper, err);
}

int supervisor_start(const struct supervisor_args *args, pid_t pids[SUPERVISOR_PROCESSES], struct error *err)
{
	autowatchdog struct watchdog watchdog = WATCHDOG_NONE;

	if (watchdog_start(&args->supervised, &watchdog, err) < 0)
		return -1;
	pids[SUPERVISOR_SELF] = spawn_supervisor(args, watchdog.lifeline, err);
	if (pids[SUPERVISOR_SELF] < 0)
		return -1;
	pids[SUPERVISOR_WATCHDOG] = watchdog.pid;
	watchdog.pid = 0; /* it lives on, and the supervisor has the only lifeline */
	return 0;
}
