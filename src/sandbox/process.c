/* A sandbox's process: the program, its user, its directory and its environment. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/list.h"
#include "base/path.h"
#include "base/text.h"
#include "container/confine.h"
#include "container/program.h"
#include "sandbox/env_file.h"
#include "sandbox/environment.h"
#include "sandbox/spec_builder.h"

#define SLEEP_MARGIN 10

bool sandbox_has_bash(const struct sandbox_options *options)
{
	autoclose int root = open(options->rootfs ? options->rootfs : "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct error ignored;
	autoclose int bash = root < 0 ? -1 : inroot_open(root, "/bin/bash", O_PATH, &ignored);

	return bash >= 0;
}

/* Without --norc, bash reads ~/.bashrc even for -c if it believes that sshd started it. */
static const char *shell_of(const struct sandbox_options *options)
{
	return options->project && sandbox_has_bash(options) ? "/bin/bash --norc -c --" : "/bin/sh -c --";
}

/* The sleep ends a little after the timeout, in case the supervisor was killed with the caller's login. */
static struct oci_strings program_of(const struct spec_builder *builder)
{
	uint64_t timeout_ms = builder->spec->profile->timeout_ms;
	uint64_t seconds = timeout_ms && timeout_ms / 1000 < INT32_MAX - SLEEP_MARGIN
	                           ? timeout_ms / 1000 + SLEEP_MARGIN
	                           : INT32_MAX;

	if (builder->options->detach)
		return text_split(builder->arena, mem_format(builder->arena, "/bin/sleep %" PRIu64, seconds),
		                  " ");
	if (!builder->options->shell_command)
		return builder->options->args;

	struct oci_strings args = text_split(builder->arena, shell_of(builder->options), " ");
	LIST_APPEND(builder->arena, args, builder->options->shell_command);
	return args;
}

/* A path inside the sandbox. Only the first process can tell whether it exists, once it has its mounts. */
static const char *directory_of(const struct spec_builder *builder)
{
	const struct sandbox_options *options = builder->options;
	char callers[PATH_MAX];

	if (options->cwd)
		return path_from(builder->arena, builder->workspace_inside, options->cwd);
	if (options->project && getcwd(callers, sizeof(callers)) && path_within(callers, builder->workspace))
		return mem_strdup(builder->arena, callers);
	return builder->workspace_inside;
}

/*
 * A command that could write the file would choose the next one's PATH and proxies, and by a bare NAME any of
 * the caller's secrets.
 */
static int add_env_file(struct spec_builder *builder, const char *path, struct error *err)
{
	struct oci_strings added = { 0 };
	size_t length;

	if (builder_check_out_of_reach(builder, path, err) < 0)
		return fail_context(err, "--env-file");

	const char *text = file_read(builder->arena, AT_FDCWD, path, ENV_FILE_MAX_SIZE, &length, err);
	if (!text)
		return fail_context(err, "--env-file");
	if (env_file_parse(builder->arena, text, length, &builder->options->callers_env, &added, err) < 0 ||
	    sandbox_check_variables(builder->arena, &added, err) < 0 ||
	    sandbox_check_no_secret(builder->arena, &builder->spec->profile->secrets, &added, err) < 0)
		return fail_context(err, "--env-file %s", path);
	FOR_EACH (entry, added)
		LIST_APPEND(builder->arena, builder->spec->config->process->env, *entry);
	return 0;
}

/* Without Landlock runa executes itself again, and must do so before it has emptied a pipe. */
static int restart_early(const struct spec_builder *builder, struct error *err)
{
	const char *warning;
	int landlock =
		spec_decide_landlock(builder->spec->profile, builder->spec->needs_landlock, &warning, err);

	return landlock < 0 ? -1 : confine_protect_runa(builder->runtime, landlock, err);
}

int builder_add_process(struct spec_builder *builder, struct error *err)
{
	const struct sandbox_options *options = builder->options;
	const struct profile *profile = builder->spec->profile;
	struct oci_process *process = builder->spec->config->process =
		MEM_NEW(builder->arena, struct oci_process);

	(void)err;
	*process = (struct oci_process){
		.terminal = { true, options->tty },
		.user = MEM_NEW(builder->arena, struct oci_user),
		.args = program_of(builder),
		.env = sandbox_environment(builder->arena),
		.cwd = directory_of(builder),
	};
	*process->user = (struct oci_user){ .uid = { true, profile->uid }, .gid = { true, profile->gid } };
	/* A crash is to leave no core in the workspace. */
	LIST_APPEND(builder->arena, process->rlimits, { "RLIMIT_CORE", 0, 0 });
	if (options->max_file_size)
		LIST_APPEND(builder->arena, process->rlimits,
		            { "RLIMIT_FSIZE", options->max_file_size, options->max_file_size });
	return 0;
}

int builder_add_variables(struct spec_builder *builder, struct error *err)
{
	const struct sandbox_options *options = builder->options;
	struct oci_process *process = builder->spec->config->process;

	if (options->env_files.len && restart_early(builder, err) < 0)
		return -1;
	FOR_EACH (path, options->env_files)
		if (add_env_file(builder, *path, err) < 0)
			return -1;
	if (sandbox_check_no_secret(builder->arena, &builder->spec->profile->secrets, &options->env, err) < 0)
		return fail_context(err, "--env");
	if (sandbox_add_variables(builder->arena, &options->env, &options->callers_env, &process->env, err) <
	    0)
		return -1;
	return sandbox_check_environment(builder->arena, process, 0, options->term, err);
}

void builder_default_variable(struct spec_builder *builder, const char *entry)
{
	struct oci_strings *env = &builder->spec->config->process->env;

	if (!environment_get(env, mem_strndup(builder->arena, entry, strcspn(entry, "="))))
		LIST_APPEND(builder->arena, *env, entry);
}
