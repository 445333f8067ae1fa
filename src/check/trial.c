#include "check/trial.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "audit/retention.h"
#include "base/fd.h"
#include "base/helper_call.h"
#include "base/list.h"
#include "base/text.h"
#include "check/secrets.h"
#include "config/template.h"
#include "config/validate.h"
#include "container/confine.h"
#include "container/launch.h"
#include "policy/egress.h"
#include "sandbox/sandbox.h"

#define CHILD_NAME "the process that tries a start"
#define STAND_IN_VALUE "a stand-in"
#define STAND_IN_HOST "runa-check.invalid"

struct trial {
	const struct runtime *runtime;
	struct profile *profile;
	const char *id;
	int stdio[3];
	int (*run)(const struct trial *trial, struct error *err);
};

void trial_prepare(const struct runtime *runtime)
{
	struct error ignored; /* a trial that needs this will fail in the same way */

	confine_protect_runa(runtime, false, &ignored);
}

/* As for a sandbox, the root is built on the container's state directory. */
static int build_spec(const struct trial *trial, struct container_spec *spec, struct error *err)
{
	const struct runtime *runtime = trial->runtime;
	const char *directory = mem_format(runtime->arena, "%s/%s", runtime->root, trial->id);
	struct oci_config *config = config_template(runtime->arena, true);

	if (geteuid() != 0)
		config_make_rootless(runtime->arena, config, geteuid(), getegid());
	/* Without the template's gid=5, which the user namespace of a rootless engine may not map. */
	FOR_EACH (mount, config->mounts)
		if (text_equal(mount->type, "devpts"))
			mount->options =
				text_split(runtime->arena, "nosuid noexec newinstance ptmxmode=0666", " ");
	config->root->path = directory;
	config->process->terminal.value = false;
	*spec = (struct container_spec){
		directory,          config,
		trial->profile,     "runa check",
		.empty_root = true, .attach = MEM_NEW(runtime->arena, struct attach_request)
	};
	if (config_validate(runtime->arena, config, directory, err) < 0 ||
	    spec_tighten(runtime, spec, err) < 0)
		return -1;
	spec->extras.pause = true;
	return 0;
}

/* The process ends with this one, even if it should be killed half-way. */
static int run_container(const struct trial *trial, struct error *err)
{
	struct command_stdio stdio = STDIO_NONE;
	const struct launch_options options = {
		.child = { .detach = true, .stdio = &stdio, .die_with_runa = true }
	};
	struct container container = CONTAINER_CLOSED;
	struct child child = CHILD_NONE;
	struct container_spec spec;
	struct error later;

	if (build_spec(trial, &spec, err) < 0 ||
	    stdio_open(&stdio, &(struct stdio_options){ .caller = trial->stdio }, err) < 0 ||
	    container_create(trial->runtime, trial->id, &spec, &options, &container, &child, err) < 0)
		return -1;
	child_close(&child);

	int started = container_start(&container, NULL, err);
	return container_destroy(&container, started < 0 ? &later : err) < 0 ? -1 : started;
}

static int run_sandbox(const struct trial *trial, struct error *err)
{
	const struct sandbox_options options = { ":", .name = trial->id, .stdio = trial->stdio,
		                                 .profile = trial->profile };
	struct report report = REPORT_EMPTY;

	if (sandbox_run(trial->runtime, &options, &report, err) < 0)
		return -1;
	if (report.ending.exit_code != 0)
		return fail(err, "a sandbox's /bin/sh ended with status %d; runa sandbox -c : says more",
		            report.ending.exit_code);
	return 0;
}

/*
 * So that runa-http is started although a secret is not there yet, or an upstream proxy has no host until a
 * flag or another profile adds one. Nothing connects.
 */
static int add_stand_ins(struct oci_arena *arena, struct profile *profile, struct error *err)
{
	FOR_EACH (secret, profile->secrets) {
		if (!secret_is_absent(secret))
			continue;
		secret->file = NULL;
		if (setenv(secret->name, STAND_IN_VALUE, true) < 0)
			return fail_errno(err, "set a stand-in for a secret");
	}
	if (profile_needs_inspector(profile) && !profile_has_hosts(profile))
		LIST_APPEND(arena, profile->allow_hosts, STAND_IN_HOST);
	return 0;
}

static int run_in_child(void *context, struct error *err)
{
	struct trial *trial = context;
	autoclose int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);

	/* The findings have said what a start would warn of. */
	if (null_fd < 0 || dup2(null_fd, STDERR_FILENO) < 0)
		return fail_errno(err, "open /dev/null");
	trial->stdio[0] = trial->stdio[1] = trial->stdio[2] = null_fd;
	trial->id = mem_format(trial->runtime->arena, "check-%d", getpid());
	if (add_stand_ins(trial->runtime->arena, trial->profile, err) < 0)
		return -1;

	int result = trial->run(trial, err);
	retention_remove(trial->runtime->root, trial->id);
	return result;
}

int trial_container(const struct runtime *runtime, struct profile *profile, struct error *err)
{
	struct trial trial = { runtime, profile, .run = run_container };

	return helper_call(&(struct helper_job){ CHILD_NAME, run_in_child, .context = &trial }, err);
}

int trial_sandbox(const struct runtime *runtime, struct profile *profile, struct error *err)
{
	struct trial trial = { runtime, profile, .run = run_sandbox };

	return helper_call(&(struct helper_job){ CHILD_NAME, run_in_child, .context = &trial }, err);
}
