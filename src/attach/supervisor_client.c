#include "attach/supervisor_client.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "attach/broker_client.h"
#include "attach/log_header.h"
#include "attach/supervisor_launch.h"
#include "audit/retention.h"
#include "base/channel.h"
#include "base/fd.h"
#include "base/list.h"
#include "base/log.h"
#include "base/request.h"
#include "policy/egress.h"
#include "supervisor/predict_denial.h"
#include "supervisor/supervisor.h"
#include "supervisor/taken_port.h"

static bool is_supervised(const struct container *container)
{
	return container->record->supervisors.len > 0;
}

/*
 * For the hint about a port that the proxy has taken. Without an audit only a sandbox's broker can read the
 * address. A signal can interrupt a watched bind, which is too high a price for ports that few servers want.
 */
static bool watches_binds(const struct record *record)
{
	return record->profile->audit ? profile_has_hosts(record->profile) || record->profile->host_ports.len
	                              : record->sandbox && taken_ports_are_unprivileged(record->profile);
}

/*
 * The kernel gives a process only one seccomp listener. A bundle with SCMP_ACT_NOTIFY keeps it for its own
 * agent, unless there is an audit, and then filter_build fails.
 */
static void begin_auditing(struct container *container, bool wanted)
{
	const struct runtime *runtime = container->runtime;
	const struct profile *profile = container->record->profile;
	struct attach_state *state = attach_state(container);

	container->starting.wants_listener =
		wanted && (profile->audit || (profile_enforces(profile, CONTROL_SECCOMP) &&
	                                      !bundle_has_agent(container->config)));
	container->starting.wants_binds = container->record->extras->watches_binds;
	state->auditing = true;
	state->sink = (struct audit_sink){ { profile, container->record->sandbox,
		                             container->record->protection != NULL },
		                           .tally.arena = runtime->arena };
	audit_log_init(&state->sink.log, runtime->arena, runtime->root, NULL);
	state->monitor = (struct monitor){ .args = { .hints = state->sink.hints,
		                                     .host_root = runtime_is_host_root(runtime),
		                                     .broker_fd = -1 },
		                           .log = &state->sink.log,
		                           .cgroup = container->record->cgroup,
		                           .loop = &container->loop };
}

static int open_log(const struct container *container, struct error *err)
{
	struct audit_log *log = &container->attached->sink.log;

	if (log->fd < 0)
		log->fd = retention_open(log->root, LOG_LATEST, container->id, O_WRONLY | O_APPEND, err);
	return log->fd < 0 && err->errnum != ENOENT ? -1 : 0;
}

/* One connection serves the whole call, since the supervisor keeps a tally for each connection. */
static int send_request(const struct container *container, enum request_type type, struct payload payload,
                        struct error *err)
{
	int *connection = &container->attached->supervisor;

	if (*connection < 0)
		*connection = channel_connect(container->dir_fd, SUPERVISOR_SOCKET, SOCK_SEQPACKET, err);
	if (*connection < 0)
		return fail_context(err, SUPERVISOR_NAME " is gone");
	return request_send(*connection, type, &payload) < 0 ? fail_errno(err, "reach " SUPERVISOR_NAME) : 0;
}

static int ask_supervisor(const struct container *container, enum request_type type, struct payload payload,
                          struct error *err)
{
	struct attach_state *state = container->attached;

	/* A hint that is refused, as by an earlier release's supervisor, costs only time. */
	if (state->hint_unanswered && reply_skip(state->supervisor, SUPERVISOR_NAME, err) < 0)
		return -1;
	state->hint_unanswered = false;
	if (send_request(container, type, payload, err) < 0)
		return -1;
	return reply_await(state->supervisor, SUPERVISOR_NAME, err);
}

/* Under an audit the first execve waits for the seccomp agent, which can start while the process does. */
static void ask_for_agent(const struct container *container)
{
	struct error ignored;

	if (container->record->profile->audit && is_supervised(container))
		container->attached->hint_unanswered =
			send_request(container, REQUEST_AGENT, (struct payload){ .fd = -1 }, &ignored) == 0;
}

static int prepare(struct container *container, struct error *err)
{
	const struct record *record = container->record;

	/* Saved, so that an exec sends no bind to an agent that an earlier release has started. */
	record->extras->watches_binds = watches_binds(record);
	begin_auditing(container, record->foreground || supervisor_takes_calls(record));
	if (record->sandbox || supervisor_is_needed(container))
		container->attached->sink.log.header = log_header_make(container);
	return retention_retire(container->runtime->root, container->id, err);
}

static const struct oci_hook *first_start_hook(const struct container *container)
{
	const struct oci_config *config = container->config;
	bool is_first_process = container->starting.process == config->process;

	return is_first_process && config->hooks->start_container.len ? config->hooks->start_container.items
	                                                              : NULL;
}

static void describe_program(const struct oci_process *process, struct audit_event *event)
{
	event_for_program(event, process->args.items[0], &process->args);
}

/*
 * take_listener logs whatever runs first. If that is a hook, the agent logs the program when it sees its
 * execve.
 */
static void plan_late_program(const struct container *container)
{
	struct seccomp_agent_args *args = &container->attached->monitor.args;
	struct audit_event *event = MEM_NEW(container->runtime->arena, struct audit_event);

	describe_program(container->starting.process, event);
	args->late_program = event;
	args->late_pid = container->record->pid;
}

static int create(struct container *container, struct error *err)
{
	const struct record *record = container->record;
	struct audit_log *log = &container->attached->sink.log;

	/* A foreground sandbox's log is made at its first event, so most commands leave none. */
	if (!log->header || (record->foreground && !record->profile->audit))
		return 0;
	if (audit_log_create(log, err) < 0)
		return -1;
	if (first_start_hook(container))
		plan_late_program(container);
	return supervisor_is_needed(container) ? supervisor_launch(container, err) : 0;
}

static int start(struct container *container, struct error *err)
{
	if (!attach_state(container)->auditing)
		begin_auditing(container, supervisor_takes_calls(container->record));
	if (is_supervised(container))
		return open_log(container, err) < 0
		               ? -1
		               : ask_supervisor(container, REQUEST_START, (struct payload){ .fd = -1 }, err);
	audit_log_start(&container->attached->sink.log);
	return 0;
}

static int exec(struct container *container, struct error *err)
{
	const struct record *record = container->record;
	const struct new_process *starting = &container->starting;

	if (starting->detach && record->profile->audit && !is_supervised(container))
		return fail(err,
		            "nothing would audit a detached command in a foreground sandbox; drop --detach");
	begin_auditing(container, supervisor_takes_calls(record) || record->sandbox ||
	                                  (!starting->detach && starting->reports));
	if (starting->reports && bundle_has_agent(container->config))
		log_warning(
			"linux.seccomp.listenerPath has the listener, so the report lists no refused calls");
	/* The kernel closes the connection however this call ends, and that restarts the idle clock. */
	if (record->idle_timeout_ms &&
	    ask_supervisor(container, REQUEST_BUSY, (struct payload){ .fd = -1 }, err) < 0)
		return -1;
	ask_for_agent(container);
	return record->sandbox || is_supervised(container) ? open_log(container, err) : 0;
}

/* Until its execve the process is not dumpable, so the agent could not read the arguments from its memory. */
static void log_first_program(const struct container *container)
{
	const struct oci_hook *hook = first_start_hook(container);
	struct audit_event program;

	if (hook)
		event_for_program(&program, hook->path, &hook->args);
	else
		describe_program(container->starting.process, &program);
	audit_log_add(&container->attached->sink.log, &program);
}

static int take_listener(struct container *container, struct sync_message *message, struct error *err)
{
	struct attach_state *state = container->attached;
	const struct filter *filter = &container->starting.filter;

	if (message->type != SYNC_LISTENER || !container->starting.wants_listener)
		return 0;
	autoclose int listener = fd_take(&message->fd);
	if (container->record->profile->audit)
		log_first_program(container);
	broker_client_plan(container);

	const struct payload payload = { filter->code, filter->length * sizeof(*filter->code), listener };
	int taken = is_supervised(container) ? ask_supervisor(container, REQUEST_LISTENER, payload, err)
	                                     : monitor_add_listener(&state->monitor, fd_take(&listener),
	                                                            filter, &state->sink.tally, NULL, err);
	return taken < 0 ? -1 : 1;
}

/* Once its state directory is gone, a log counts against the limits on their number, size and age. */
static int prune_logs(struct container *container, struct error *err)
{
	(void)err;
	if (retention_has(container->runtime->root, container->id))
		retention_prune(container->runtime->root);
	return 0;
}

static void end_auditing(struct container *container)
{
	struct attach_state *state = container->attached;

	if (!state->auditing)
		return;
	monitor_close(&state->monitor, true);
	audit_log_close(&state->sink.log);
	fd_close(&state->supervisor);
}

const struct attachment supervisor_attachment = {
	.at = { [ATTACH_PREPARE] = prepare,
	        [ATTACH_CREATE] = create,
	        [ATTACH_START] = start,
	        [ATTACH_EXEC] = exec,
	        [ATTACH_STOP] = supervisor_stop,
	        [ATTACH_DESTROY] = prune_logs },
	.take_message = take_listener,
	.close = end_auditing,
};

int supervisor_client_start_late(struct container *container, struct error *err)
{
	begin_auditing(container, false);
	if (is_supervised(container))
		return 0;
	/* From an earlier try, which was killed before it had saved the record. */
	if (unlinkat(container->dir_fd, SUPERVISOR_SOCKET, 0) < 0 && errno != ENOENT)
		return fail_errno(err, "remove %s", SUPERVISOR_SOCKET);
	container->starting.pidfd = container->pidfd;
	return open_log(container, err) < 0 ? -1 : supervisor_launch(container, err);
}

int supervisor_client_open_channel(struct container *container, struct error *err)
{
	struct attach_state *state = container->attached;
	autoclose int reading = -1, writing = -1;

	if (channel_pair(&reading, &writing, err) < 0)
		return -1;
	if (!is_supervised(container))
		monitor_add_channel(&state->monitor, fd_take(&reading), &state->sink.tally);
	else if (ask_supervisor(container, REQUEST_CHANNEL, (struct payload){ .fd = reading }, err) < 0)
		return -1;
	return fd_take(&writing);
}

/* The proxy's denials are in the tally already, and the supervisor has had most of them too. */
static void add_unless_counted(struct tally *tally, size_t earlier_rows, const struct audit_event *event)
{
	struct audit_event *row =
		event->layer == LAYER_NETWORK ? event_find(tally->rows.items, earlier_rows, event) : NULL;

	if (row)
		row->count = MAX(row->count, event->count);
	else
		tally_add(tally, event);
}

/* Through a memfd, so that the supervisor never waits for this process to read. */
static int collect_from_supervisor(const struct container *container, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	autoclose int file = memfd_create("denials", MFD_CLOEXEC);
	struct tally *tally = &container->attached->sink.tally;
	const size_t earlier_rows = tally->rows.len;
	struct log_lines lines = { 0 };
	struct audit_event event;
	off_t offset = 0;

	if (file < 0)
		return fail_errno(err, "create a file for the denials");
	if (ask_supervisor(container, REQUEST_COLLECT, (struct payload){ .fd = file }, err) < 0 ||
	    audit_log_read(&scratch, file, &offset, &lines, err) < 0)
		return -1;
	FOR_EACH (line, lines)
		if (log_line_to_event(line, &event))
			add_unless_counted(tally, earlier_rows, &event);
	return 0;
}

int supervisor_client_collect(struct container *container, struct error *err)
{
	struct attach_state *state = container->attached;

	monitor_collect(&state->monitor, &state->sink.tally);
	return state->supervisor >= 0 ? collect_from_supervisor(container, err) : 0;
}
