#include "api/exec.h"

#include <fcntl.h>
#include <string.h>

#include "attach/protection.h"
#include "base/document.h"
#include "base/list.h"
#include "base/text.h"
#include "command/report_file.h"
#include "config/mount_options.h"
#include "sandbox/environment.h"

static int parse_id(const char *flag, const char *text, uint32_t *id, struct error *err)
{
	uint64_t number;

	if (!text_to_u64(text, &number) || number >= UINT32_MAX)
		return fail(err, "%s: \"%s\" is not a valid id; give a number", flag, text);
	*id = (uint32_t)number;
	return 0;
}

static int apply_user(struct oci_arena *arena, const struct exec_request *request, struct oci_user *user,
                      struct error *err)
{
	FOR_EACH (text, request->additional_gids) {
		uint32_t gid;

		if (parse_id("--additional-gids", *text, &gid, err) < 0)
			return -1;
		LIST_APPEND(arena, user->additional_gids, gid);
	}
	if (text_empty(request->user))
		return 0;

	const char *colon = strchrnul(request->user, ':');
	if (parse_id("--user", mem_strndup(arena, request->user, (size_t)(colon - request->user)),
	             &user->uid.value, err) < 0)
		return -1;
	return *colon ? parse_id("--user", colon + 1, &user->gid.value, err) : 0;
}

/*
 * As with runc, --cap never adds to the inheritable set (CVE-2022-29162). PR_CAP_AMBIENT_RAISE needs that
 * set, so the ambient one gets the capability only if it is already inheritable.
 */
static void add_capability(struct oci_arena *arena, struct oci_process *process, const char *name)
{
	if (!process->capabilities)
		process->capabilities = MEM_NEW(arena, struct oci_capabilities);

	struct oci_capabilities *sets = process->capabilities;
	LIST_APPEND(arena, sets->bounding, name);
	LIST_APPEND(arena, sets->effective, name);
	LIST_APPEND(arena, sets->permitted, name);
	if (oci_strings_contain(&sets->inheritable, name))
		LIST_APPEND(arena, sets->ambient, name);
}

/* The overrides apply on top of a process file too, so that none is dropped in silence. As with runc, an
 * empty one is not given. */
static int apply_overrides(struct oci_arena *arena, const struct exec_request *request,
                           const struct oci_user *first_user, struct oci_process *process, struct error *err)
{
	if (request->tty || !request->process_file)
		process->terminal = (struct oci_bool){ true, request->tty };
	if (!text_empty(request->cwd))
		process->cwd = request->cwd;
	if (!text_empty(request->apparmor))
		process->apparmor_profile = request->apparmor;
	if (!text_empty(request->process_label))
		process->selinux_label = request->process_label;
	if (request->no_new_privs.set)
		process->no_new_privileges = request->no_new_privs;
	FOR_EACH (name, request->caps)
		add_capability(arena, process, *name);
	if (!process->user)
		process->user = memcpy(MEM_NEW(arena, struct oci_user), first_user, sizeof(*first_user));
	return apply_user(arena, request, process->user, err);
}

static int add_variables(const struct container *container, const struct exec_request *request,
                         struct oci_process *process, struct error *err)
{
	struct oci_arena *arena = container->runtime->arena;
	const struct secrets *secrets = &container->record->profile->secrets;

	if (!container->record->sandbox) {
		FOR_EACH (entry, request->env)
			LIST_APPEND(arena, process->env, *entry);
		return 0;
	}
	if (sandbox_check_no_secret(arena, secrets, &request->env, err) < 0)
		return fail_context(err, "--env");
	if (request->process_file && sandbox_check_no_secret(arena, secrets, &process->env, err) < 0)
		return fail_context(err, "--process");
	if (sandbox_add_variables(arena, &request->env, &request->callers_env, &process->env, err) < 0)
		return -1;
	return sandbox_check_environment(arena, process,
	                                 request->process_file ? 0 : container->config->process->env.len,
	                                 request->term, err);
}

static struct oci_process *build_process(const struct container *container,
                                         const struct exec_request *request, struct error *err)
{
	struct oci_arena *arena = container->runtime->arena;
	const struct oci_process *first = container->config->process;

	if (!request->process_file && request->args.len == 0) {
		error_set(err, "exec args cannot be empty; name a program after the id, or pass --process");
		return NULL;
	}
	struct oci_process *process =
		request->process_file
			? document_read(arena, &oci_process_type, AT_FDCWD, request->process_file, 0, err)
			: document_copy(arena, &oci_process_type, first);
	if (process && request->args.len)
		process->args = request->args;
	return process && apply_overrides(arena, request, first->user, process, err) == 0 ? process : NULL;
}

/*
 * confine_protect_runa may execute runa again, so this comes before the process file, which may be a pipe, is
 * read.
 */
static int check_container(struct container *container, const struct exec_options *options, struct error *err)
{
	if (container->status == STATUS_STOPPED)
		return fail(err, "cannot exec in a stopped container");
	if (container->status == STATUS_PAUSED && !options->ignore_paused)
		return fail(err, "cannot exec in a paused container (use --ignore-paused to override)");
	if (container->record->foreground)
		return fail(err, "sandbox %s runs one command; exec needs one that was started with --detach",
		            container->id);
	if (options->new_net && container->record->proxy)
		return fail(
			err,
			"--new-net would cut the command off from the allowed hosts and ports of %s; drop it",
			container->id);
	if (confine_protect_runa(container->runtime, container->record->landlock, err) < 0)
		return -1;
	return container_load_config(container, err);
}

static int check_watched(const struct container *container, const struct exec_request *request,
                         struct error *err)
{
	if (request->options.child.detach && command_is_limited(&request->limits))
		return fail(
			err,
			"with --detach, nobody stays to apply --timeout, --max-output, --truncate-output or --report; drop one");
	if (request->options.cgroups.len)
		return fail(err, "this command gets a cgroup of its own; drop --cgroup");
	if (request->limits.timeout_ms && !request->limits.loose && !cgroup_exists(container->record->cgroup))
		return fail(
			err,
			"--timeout finds the command's processes by their cgroup, and this container has none; "
			"start it with one");
	return 0;
}

static int run(struct container *container, const struct exec_request *request, struct exec_result *result,
               struct error *err)
{
	struct oci_process *process = build_process(container, request, err);

	if (!process)
		return result->watched ? -1 : fail_context(err, "exec failed");
	if (add_variables(container, request, process, err) < 0)
		return -1;
	if (result->watched && check_watched(container, request, err) < 0)
		return -1;

	const struct exec_command command = { container,       process,        request->options,
		                              request->limits, request->stdio, result->watched };
	struct error later;
	int ran = command_exec(&command, &result->report, err) < 0
	                  ? api_count_failure(container->runtime, REFUSED_EXEC, err)
	                  : 0;

	if (!result->report.ending.reason)
		return ran;
	return protection_conclude(container, &result->report, ran < 0 ? &later : err) < 0 ? -1 : ran;
}

/* The host's paths that the container's binds let it write. Empty if its config cannot be read. */
static struct oci_strings writable_sources(struct container *container)
{
	struct error ignored;

	if (!container->record || container_load_config(container, &ignored) < 0)
		return (struct oci_strings){ 0 };
	return mount_sources(container->runtime->arena, container->config, true);
}

/* The record may have been read even if the container could not be opened. */
static void begin_result(const struct container *container, const struct exec_request *request,
                         struct exec_result *result)
{
	const struct record *record = container->record;

	*result = (struct exec_result){ REPORT_EMPTY, command_is_limited(&request->limits) };
	if (!record)
		return;
	result->watched |= record->sandbox;
	result->report.waived = control_names(container->runtime->arena, record->profile->waived);
	result->report.changeset = record->changeset;
}

int api_exec(const struct runtime *runtime, const struct exec_request *request, struct exec_result *result,
             struct error *err)
{
	autocontainer struct container container = CONTAINER_CLOSED;
	autoreport struct report_file file = REPORT_FILE_NONE;
	bool usable = container_open(runtime, request->id, STATE_SHARED, &container, err) == 0 &&
	              check_container(&container, &request->options, err) == 0;

	begin_result(&container, request, result);
	/* A container that cannot be entered gets a report too. */
	struct oci_strings writable =
		request->limits.report ? writable_sources(&container) : (struct oci_strings){ 0 };
	if (report_file_open(runtime, request->limits.report, request->stdio, &writable, &file, err) < 0)
		return -1;

	int ran = usable ? run(&container, request, result, err) : -1;
	if (usable && container.record->sandbox && request->on_sandbox_end)
		request->on_sandbox_end(&result->report, request->context);
	return report_file_finish(&file, &result->report, ran, err);
}
