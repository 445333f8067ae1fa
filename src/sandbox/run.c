/*
 * Runs a sandbox: sweeps what killed calls have left, creates the container, runs the command and destroys
 * it.
 */
#include <inttypes.h>
#include <sys/random.h>

#include "attach/attach.h"
#include "attach/cow.h"
#include "attach/owner_lock.h"
#include "attach/protection.h"
#include "container/launch.h"
#include "sandbox/sandbox.h"

struct session {
	const struct runtime *runtime;
	const struct sandbox_options *options;
	struct container_spec spec;
	struct attach_request attach;
	struct launch_options launch;
	struct container container;
	struct child child;
	struct command_stdio stdio;
	bool started; /* the command has run, and so may have changed something */
};

static void session_close(struct session *session)
{
	stdio_close(&session->stdio);
	child_close(&session->child);
	container_close(&session->container);
}

static const char *choose_id(const struct session *session, struct error *err)
{
	uint64_t random;

	if (session->options->name)
		return session->options->name;
	if (getrandom(&random, sizeof(random), GRND_INSECURE) == sizeof(random))
		return mem_format(session->runtime->arena, "sandbox-%012" PRIx64, random >> 16);
	error_set_errno(err, "make up a name for the sandbox");
	return NULL;
}

static int open_stdio(struct session *session, struct error *err)
{
	const struct sandbox_options *options = session->options;
	const struct stdio_options stdio = {
		options->stdio,           options->limits.max_output, options->limits.truncate_output,
		.terminal = options->tty, .null = options->detach,    .shield = true
	};

	return stdio_open(&session->stdio, &stdio, err);
}

static int create(struct session *session, struct error *err)
{
	const char *id = choose_id(session, err);
	bool detach = session->options->detach;

	session->launch = (struct launch_options){
		.child = { .detach = detach,
		           .stdio = &session->stdio,
		           .die_with_runa = !detach || session->options->owned },
		.starts_now = true,
	};
	if (!id ||
	    sandbox_build_spec(session->runtime, session->options, id, &session->spec, &session->attach,
	                       err) < 0 ||
	    open_stdio(session, err) < 0)
		return -1;
	return container_create(session->runtime, id, &session->spec, &session->launch, &session->container,
	                        &session->child, err);
}

static int start(const struct command *command, uint64_t deadline_ms, struct error *err)
{
	struct session *session = command->context;

	(void)deadline_ms; /* nothing runs in the sandbox yet that could SIGSTOP the child */
	if (child_block_signals(err) < 0 || container_start(&session->container, &session->child, err) < 0)
		return -1;
	session->started = true;
	return 0;
}

static int run_command(struct session *session, struct report *report, struct error *err)
{
	const struct record *record = session->container.record;
	const struct command command = {
		&session->container,
		&session->child,
		&session->launch.child,
		start,
		session,
		.timeout_ms = sandbox_timeout_ms(session->options, record->profile),
		.cgroup = record->cgroup,
		.has_reaper = true,
		.gather_denials = true,
		.always_measure = session->options->limits.report,
	};
	int result = command_run(&command, report, err);
	struct error later;

	if (report->ending.reason &&
	    protection_conclude(&session->container, report, result < 0 ? &later : err) < 0)
		result = -1;
	if (report->ending.reason)
		audit_log_end(&session->container.attached->sink.log, report->ending.reason);
	return result;
}

/* What the command has changed stays held back, and the report says under which id. */
static int clean_up_after_failure(struct session *session, struct report *report, struct error *err)
{
	struct error later;

	child_abandon(&session->child, &session->launch.child, err);
	if (session->started && session->attach.cow)
		return cow_conclude(&session->container, true, report, &later) < 0
		               ? fail_cure(err, "%s", later.message)
		               : -1;
	container_destroy(&session->container, &later);
	cow_abandon(session->runtime->arena, session->attach.cow);
	return -1;
}

int sandbox_run(const struct runtime *runtime, const struct sandbox_options *options, struct report *report,
                struct error *err)
{
	__attribute__((cleanup(session_close))) struct session session = {
		runtime, options, .container = CONTAINER_CLOSED, .child = CHILD_NONE, .stdio = STDIO_NONE,
	};

	owner_lock_sweep(runtime);
	protection_sweep_stopped(runtime);

	int result = create(&session, err);
	report->waived = control_names(runtime->arena,
	                               session.spec.profile ? session.spec.profile->waived : runtime->waived);
	if (result < 0) {
		cow_abandon(runtime->arena, session.attach.cow);
		return -1;
	}
	result = options->detach ? container_start(&session.container, &session.child, err)
	                         : run_command(&session, report, err);
	if (result < 0)
		return clean_up_after_failure(&session, report, err);
	if (options->detach)
		return 0;
	return session.attach.cow ? cow_conclude(&session.container, false, report, err)
	                          : container_destroy(&session.container, err);
}
