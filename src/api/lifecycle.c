#include "api/lifecycle.h"

#include "attach/attach.h"
#include "attach/cow.h"
#include "attach/hosts_update.h"
#include "attach/sd_notify.h"
#include "base/log.h"
#include "base/text.h"
#include "command/command.h"
#include "config/validate.h"
#include "container/update.h"

struct creation {
	struct launch_options launch;
	struct container container;
	struct child child;
	struct command_stdio stdio;
};

static void creation_close(struct creation *creation)
{
	stdio_close(&creation->stdio);
	child_close(&creation->child);
	container_close(&creation->container);
}

#define autocreation __attribute__((cleanup(creation_close)))

static int create_from_bundle(const struct runtime *runtime, const struct create_request *request,
                              struct creation *creation, struct error *err)
{
	struct container_spec *spec = MEM_NEW(runtime->arena, struct container_spec);
	uint32_t listen_fds;

	if (spec_load(runtime, request->bundle, spec, err) < 0 ||
	    (creation->launch.starts_now && config_require_program(spec->config, err) < 0))
		return -1;
	spec->attach = MEM_NEW(runtime->arena, struct attach_request);

	const struct stdio_options stdio = { request->stdio,
		                             .terminal = spec->config->process->terminal.value,
		                             .reopenable = !creation->launch.child.detach, .lossy = true };
	if (notify_amend(runtime, request->id, spec, &listen_fds, err) < 0 ||
	    spec_tighten(runtime, spec, err) < 0 || stdio_open(&creation->stdio, &stdio, err) < 0)
		return -1;
	creation->launch.child.preserve_fds += listen_fds;
	creation->launch.child.stdio = &creation->stdio;
	return container_create(runtime, request->id, spec, &creation->launch, &creation->container,
	                        &creation->child, err);
}

int api_create(const struct runtime *runtime, const struct create_request *request, struct error *err)
{
	autocreation struct creation creation = { request->launch, CONTAINER_CLOSED, CHILD_NONE, STDIO_NONE };

	creation.launch.child.detach = true;
	creation.launch.starts_now = false;
	return create_from_bundle(runtime, request, &creation, err) < 0
	               ? api_count_failure(runtime, REFUSED_CREATE, err)
	               : 0;
}

int api_start(const struct runtime *runtime, const char *id, struct error *err)
{
	autocontainer struct container container = CONTAINER_CLOSED;
	struct error later;

	if (container_open(runtime, id, STATE_EXCLUSIVE, &container, err) < 0 ||
	    notify_listen(&container, err) < 0)
		return -1;
	if (container_start(&container, NULL, err) == 0)
		return notify_await(&container, container.pidfd, err);
	/* After a failed hook, the runtime specification's lifecycle goes on with delete and poststop. */
	if (err->kind == ERROR_HOOK_FAILED && container_destroy(&container, &later) < 0)
		error_append(err, "cleaning up also failed, so run delete --force: %s", later.message);
	return -1;
}

static int start_attached(const struct command *command, uint64_t deadline_ms, struct error *err)
{
	(void)deadline_ms; /* a profile's timeout is the supervisor's to keep */
	return child_block_signals(err) < 0
	               ? -1
	               : container_start_program(command->container, command->child, err);
}

static int finish_start(struct container *container, struct error *err)
{
	if (container_run_poststart(container, err) < 0)
		return -1;
	notify_watch(container);
	return 0;
}

static int start_created(struct creation *creation, struct report *report, struct error *err)
{
	const struct command command = { &creation->container,        &creation->child,
		                         &creation->launch.child,     .start = start_attached,
		                         .after_start = finish_start, .plain = true };

	if (notify_listen(&creation->container, err) < 0)
		return -1;
	if (!creation->launch.child.detach)
		return command_run(&command, report, err);
	if (container_start(&creation->container, &creation->child, err) < 0)
		return -1;
	return notify_await(&creation->container, creation->child.pidfd, err);
}

int api_run(const struct runtime *runtime, const struct create_request *request, int *exit_code,
            struct error *err)
{
	autocreation struct creation creation = { request->launch, CONTAINER_CLOSED, CHILD_NONE, STDIO_NONE };
	struct report report = REPORT_EMPTY;
	struct error later;

	creation.launch.starts_now = true;
	if (create_from_bundle(runtime, request, &creation, err) < 0)
		return api_count_failure(runtime, REFUSED_CREATE, err);
	if (start_created(&creation, &report, err) < 0) {
		child_abandon(&creation.child, &creation.launch.child, err);
		container_destroy(&creation.container, &later);
		return -1;
	}
	*exit_code = report.ending.exit_code;
	if (!creation.launch.child.detach && !request->keep &&
	    container_destroy(&creation.container, err) < 0)
		return -1;
	return command_check_plain(&creation.stdio, &report, err);
}

int api_kill(const struct runtime *runtime, const char *id, int signal, bool all, struct error *err)
{
	autocontainer struct container container = CONTAINER_CLOSED;

	return container_open(runtime, id, STATE_UNLOCKED, &container, err) < 0
	               ? -1
	               : container_kill(&container, signal, all, err);
}

int api_pause(const struct runtime *runtime, const char *id, struct error *err)
{
	autocontainer struct container container = CONTAINER_CLOSED;

	if (container_open(runtime, id, STATE_EXCLUSIVE, &container, err) < 0)
		return -1;
	if (container.status != STATUS_RUNNING && container.status != STATUS_CREATED)
		return fail(err, "container not running: it is %s", status_name(container.status));
	return cgroup_freeze(container.record->cgroup, true, err);
}

int api_resume(const struct runtime *runtime, const char *id, struct error *err)
{
	autocontainer struct container container = CONTAINER_CLOSED;

	/* No lock: an exec --ignore-paused may hold it until this very thaw. */
	if (container_open(runtime, id, STATE_UNLOCKED, &container, err) < 0)
		return -1;
	if (container.status != STATUS_PAUSED)
		return fail(err, "container not paused: it is %s", status_name(container.status));
	return cgroup_freeze(container.record->cgroup, false, err);
}

/* The hosts are checked first and changed last, so that a request which is refused changes nothing. */
static int update(struct container *container, const struct update_request *request, struct error *err)
{
	const struct oci_intel_rdt *rdt = &request->rdt;
	const bool changes_hosts = host_changes_exist(&request->hosts);
	struct host_plan plan;

	if (changes_hosts && hosts_update_plan(container, &request->hosts, &plan, err) < 0)
		return -1;
	if ((!text_empty(rdt->l3_cache_schema) || !text_empty(rdt->mem_bw_schema)) &&
	    rdt_update(container->record->cgroup->rdt, rdt, err) < 0)
		return -1;
	if (request->resources && container_update(container, request->resources, err) < 0)
		return -1;
	if (!changes_hosts || hosts_update_apply(container, &plan, err) == 0)
		return 0;
	return request->resources ? fail_cure(err, "the limits were changed") : -1;
}

int api_update(const struct runtime *runtime, const struct update_request *request, struct error *err)
{
	autocontainer struct container container = CONTAINER_CLOSED;

	if (container_open(runtime, request->id, STATE_EXCLUSIVE, &container, err) < 0)
		return -1;
	if (container.status == STATUS_STOPPED)
		return fail(err, "container not running");
	return update(&container, request, err) < 0 ? api_count_failure(runtime, REFUSED_UPDATE, err) : 0;
}

int api_delete(const struct runtime *runtime, const char *id, bool force, struct error *err)
{
	autocontainer struct container container = CONTAINER_CLOSED;

	if (container_open(runtime, id, STATE_EXCLUSIVE, &container, err) < 0) {
		bool unknown = container.dir_fd < 0 && err->kind == ERROR_NOT_FOUND;

		/* A changeset outlives the state root, which a reboot empties. */
		if (unknown && cow_exists(&container))
			return cow_delete(&container, force, err);
		if (unknown && force)
			return 0;
		/*
		 * A system call that failed may work next time, so only missing or damaged state is given up.
		 */
		if (!force || (err->kind != ERROR_DAMAGED && err->kind != ERROR_NOT_FOUND))
			return -1;
		if (err->kind == ERROR_DAMAGED)
			log_warning("%s", err->message);
	}
	if (!force && container.status != STATUS_STOPPED && container.status != STATUS_CREATED)
		return fail(
			err,
			"cannot delete container %s that is not stopped: %s; kill it first, or pass --force",
			container.id, status_name(container.status));
	return cow_exists(&container) ? cow_delete(&container, force, err)
	                              : container_destroy(&container, err);
}
