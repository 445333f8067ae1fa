#include "container/launch.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/list.h"
#include "base/log.h"
#include "base/process.h"
#include "base/procfs.h"
#include "config/validate.h"
#include "container/attachment.h"
#include "container/init.h"
#include "container/serve.h"
#include "ns/idmap.h"

static void launch_close(struct launch *launch)
{
	ns_set_close(&launch->init.namespaces);
	cgroup_entry_close(&launch->cgroup_entry);
	fd_close(&launch->net_moves.netns_fd);
	fd_close(&launch->init.confinement.proc_fd);
	fd_close(&launch->init.confinement.start_socket);
	fd_close(&launch->init.confinement.channel);
}

static int check_request(struct launch *launch, struct error *err)
{
	const struct profile *profile = launch->spec->profile;

	if (config_validate_id(launch->container->id, err) < 0 ||
	    child_check_options(&launch->options->child, launch->spec->config->process, err) < 0)
		return -1;
	if (launch->options->no_pivot && profile->controls)
		return fail_as(
			err, ERROR_REFUSED,
			"profile %s refuses --no-pivot, which leaves the host's mounts in the container; "
			"drop it, or pass --profile none",
			profile->name);
	return spec_open_namespaces(launch->spec, &launch->init.namespaces, err);
}

static int decide_landlock(struct launch *launch, struct error *err)
{
	const struct container_spec *spec = launch->spec;
	const char *warning;
	int enforced = spec_decide_landlock(spec->profile, spec->needs_landlock, &warning, err);

	if (enforced < 0)
		return -1;
	if (warning)
		log_warning("%s", warning);
	launch->container->record->landlock = enforced;
	/* A pause never calls execve, so its /proc/PID/exe stays runa's binary, in sight of a whole pod. */
	return confine_protect_runa(launch->runtime, enforced && !spec->extras.pause, err);
}

static int explain_cgroup_failure(const struct launch *launch, struct error *err)
{
	const struct profile *profile = launch->spec->profile;
	bool is_lacking = launch->runtime->rootless || launch->spec->cgroup.rootless ||
	                  launch->runtime->cgroup_manager == CGROUP_MANAGER_DISABLED ||
	                  err->errnum == EROFS || err->kind == ERROR_NO_CPU_CONTROLLER ||
	                  err->kind == ERROR_NO_MEMORY_CONTROLLER;

	if (profile_enforces(profile, CONTROL_LIMITS) && is_lacking)
		error_append(err, "profile %s sets limits: give runa a cgroup, or pass --waive %s",
		             profile->name, profile_waiver_for(profile, err));
	else if (err->errnum == EROFS)
		error_append(err, "mount cgroupfs writable, or pass --cgroup-manager disabled");
	return -1;
}

static int plan_cgroup(struct launch *launch, struct error *err)
{
	const struct runtime *runtime = launch->runtime;
	const struct cgroup_options *options = &launch->spec->cgroup;
	struct container *container = launch->container;
	struct cgroup_request request = {
		.manager = runtime->cgroup_manager,
		.path = container->config->linux_->cgroups_path,
		.id = container->id,
		.owner = mem_format(runtime->arena, "%s/%s", runtime->root, container->id),
		.resources = container->config->linux_->resources,
		.rootless = runtime->rootless || options->rootless,
		.optional = options->optional,
		.lean = options->lean,
		.nested = options->nested,
		.intel_rdt = container->config->linux_->intel_rdt,
	};

	if (options->any_manager && request.manager == CGROUP_MANAGER_CGROUPFS)
		request.manager = CGROUP_MANAGER_AUTO;
	container->record->cgroup = cgroup_plan(runtime->arena, &request, err);
	if (!container->record->cgroup ||
	    (options->killable && cgroup_check_killable(container->record->cgroup, err) < 0))
		return explain_cgroup_failure(launch, err);
	if (profile_enforces(launch->spec->profile, CONTROL_LIMITS))
		cgroup_fit_quota(container->record->cgroup, container->config->linux_->resources->cpu);
	return 0;
}

static int check_paths(struct launch *launch, struct error *err)
{
	const struct record *record = launch->container->record;
	const char *paths[] = { launch->runtime->root, record->bundle, record->rootfs };

	FOR_EACH_ROW (path, paths)
		if (record_check_path(*path, err) < 0)
			return -1;
	return 0;
}

static int claim_id(struct launch *launch, struct error *err)
{
	launch->container->dir_fd = state_dir_claim(launch->runtime->root, launch->container->id, err);
	return launch->container->dir_fd < 0 ? -1 : 0;
}

static int plan_attachments(struct launch *launch, struct error *err)
{
	return attachments_run(launch->container, ATTACH_PLAN, err);
}

static int save_claim(struct launch *launch, struct error *err)
{
	return container_save_record(launch->container, CLAIM_FILE, err);
}

static int prepare_attachments(struct launch *launch, struct error *err)
{
	return attachments_run(launch->container, ATTACH_PREPARE, err);
}

static int plan_confinement(struct launch *launch, struct error *err)
{
	struct confinement *confinement = &launch->init.confinement;
	struct container *container = launch->container;

	if (confine_plan(container, container->config->process, (int)launch->options->child.preserve_fds,
	                 confinement, err) < 0)
		return -1;
	confinement->stdio = launch->options->child.stdio->inside;
	confinement->die_with_runa = launch->options->child.die_with_runa;
	launch->init.decoy_network =
		profile_enforces(container->record->profile, CONTROL_NETWORK) &&
		(!launch->options->starts_now || init_pauses_for_hooks(container->config));
	confinement->proc_fd = procfs_open_root(err);
	if (confinement->proc_fd < 0)
		return -1;
	if (launch->options->starts_now)
		return 0;
	confinement->start_socket = channel_listen(container->dir_fd, START_SOCKET, SOCK_SEQPACKET, err);
	return confinement->start_socket < 0 ? -1 : 0;
}

static int plan_rootfs(struct launch *launch, struct error *err)
{
	const struct runtime *runtime = launch->runtime;
	const struct record *record = launch->container->record;
	struct rootfs_request request = {
		.config = launch->container->config,
		.requested_mounts = &launch->spec->requested_mounts,
		.profile = record->profile,
		.extras = record->extras,
		.state_root = runtime->root,
		.own_source = launch->spec->own_source,
		.cgroup_unified = record->cgroup->unified,
		.in_user_namespace =
			runtime->host.uid_map.len || launch->container->config->linux_->uid_mappings.len,
		.host_root = runtime_is_host_root(runtime),
		.no_pivot = launch->options->no_pivot,
		.empty_root = launch->spec->empty_root,
		.files = launch->spec->files,
		.overlaid = launch->spec->overlaid,
		.layer_fds = launch->container->starting.layer_fds,
		.trust = launch->container->starting.trust,
	};

	FOR_EACH (dir, record->cgroup->dirs)
		LIST_APPEND(runtime->arena, request.cgroups, { dir->controllers, dir->mount, dir->path });
	launch->init.rootfs = rootfs_plan(runtime->arena, &request, err);
	return launch->init.rootfs ? 0 : -1;
}

static int create_cgroup(struct launch *launch, pid_t pid, struct error *err)
{
	const struct container *container = launch->container;

	if (cgroup_create(launch->runtime->arena, container->record->cgroup,
	                  container->config->linux_->resources, pid, err) < 0)
		return explain_cgroup_failure(launch, err);
	return 0;
}

static int create_empty_cgroup(struct launch *launch, struct error *err)
{
	return create_cgroup(launch, 0, err) < 0
	               ? -1
	               : cgroup_entry_open(launch->container->record->cgroup, 0, &launch->cgroup_entry, err);
}

static int create_cgroup_ahead(struct launch *launch, struct error *err)
{
	const struct cgroup *cgroup = launch->container->record->cgroup;

	if (cgroup_needs_process(cgroup))
		return 0;
	launch->init.starts_early =
		cgroup_is_entered_by_writes(cgroup) && child_can_start_early(&launch->init.namespaces);
	return launch->init.starts_early ? 0 : create_empty_cgroup(launch, err);
}

static int create_cgroup_beside(struct launch *launch, struct error *err)
{
	if (!launch->init.starts_early)
		return 0;
	return create_empty_cgroup(launch, err) < 0
	               ? -1
	               : child_hand_cgroup(launch->child, &launch->cgroup_entry, err);
}

static int spawn(struct launch *launch, struct error *err)
{
	struct spawn_args args = {
		.namespaces = &launch->init.namespaces,
		.cgroup = &launch->cgroup_entry,
		.confinement = &launch->init.confinement,
		.early = launch->init.starts_early ? init_start_early : NULL,
		.main = init_main,
		.context = &launch->init,
	};

	return child_spawn(&args, launch->child, err);
}

static int move_net_devices(struct launch *launch, struct error *err)
{
	const struct oci_net_devices *devices = &launch->container->config->linux_->net_devices;

	if (devices->len == 0)
		return 0;

	const char *path = mem_format(launch->runtime->arena, "%d/ns/net", launch->child->pid);
	launch->net_moves.netns_fd = ns_open(launch->init.confinement.proc_fd, path, CLONE_NEWNET, err);
	return launch->net_moves.netns_fd < 0
	               ? -1
	               : net_devices_move(launch->runtime->arena, devices, &launch->net_moves, err);
}

static int prepare_child(struct launch *launch, struct error *err)
{
	const struct oci_linux *linux_ = launch->container->config->linux_;
	struct idmaps maps = { linux_->uid_mappings, linux_->gid_mappings };
	pid_t pid = launch->child->pid;

	if (launch->init.namespaces.create & CLONE_NEWUSER &&
	    idmap_write(launch->init.confinement.proc_fd, pid, &maps, err) < 0)
		return fail_context(err, "linux");
	if (cgroup_needs_process(launch->container->record->cgroup) && create_cgroup(launch, pid, err) < 0)
		return -1;
	return move_net_devices(launch, err) < 0
	               ? -1
	               : child_release(launch->child, &launch->init.confinement, err);
}

static int note_process(struct launch *launch, struct error *err)
{
	struct record *record = launch->container->record;

	if (process_start_time(launch->child->pid, &record->start_time, err) < 0 ||
	    container_save_config(launch->container, err) < 0)
		return -1;
	record->pid = launch->child->pid;
	launch->container->starting.pidfd = launch->child->pidfd;
	return 0;
}

static int nest_cgroup(struct launch *launch, struct error *err)
{
	return cgroup_nest(launch->container->record->cgroup, launch->child->pid, err);
}

static int start_helpers(struct launch *launch, struct error *err)
{
	return attachments_run(launch->container, ATTACH_CREATE, err);
}

static int publish_state(struct launch *launch, struct error *err)
{
	launch->container->record->ready = true;
	if (container_save_record(launch->container, STATE_FILE, err) < 0 ||
	    child_announce(launch->child, &launch->options->child, "standard", err) < 0)
		return -1;
	launch->container->status = STATUS_CREATED;
	return launch->options->starts_now ? 0 : sync_signal(launch->child->channel, SYNC_SAVED, err);
}

static const struct {
	const char *name;
	int (*run)(struct launch *launch, struct error *err);
} launch_steps[] = {
	{ "request", check_request },
	{ "paths", check_paths },
	{ "landlock", decide_landlock }, /* may execute runa again, so nothing is made before it */
	{ "id", claim_id },
	{ "attachment plan", plan_attachments },
	{ "cgroup plan", plan_cgroup },
	{ "claim", save_claim }, /* from here on, delete can undo whatever a killed runa leaves */
	{ "attachments", prepare_attachments }, /* may change the id mappings, and ask for the listener */
	{ "confinement plan", plan_confinement },
	{ "mount plan", plan_rootfs },
	{ "cgroup", create_cgroup_ahead },
	{ "process", spawn },
	{ "v1 cgroup", create_cgroup_beside }, /* while the child makes its network namespace */
	{ "preparation", prepare_child },
	{ "record", note_process }, /* while the child is busy with its mounts */
	{ "set-up", serve_child },
	{ "cgroup leaf", nest_cgroup }, /* the child has its cgroup namespace by now */
	{ "helpers", start_helpers },   /* here, they get the shim's cgroup and outlive the engine */
	{ "state", publish_state },
};

static struct record *new_record(const struct launch *launch, const char *id)
{
	struct record *record = MEM_NEW(launch->runtime->arena, struct record);
	struct container_spec *spec = launch->spec;

	*record = (struct record){
		.version = RECORD_VERSION,
		.id = id,
		.bundle = spec->bundle,
		.rootfs = spec->config->root->path,
		.created = clock_timestamp(launch->runtime->arena),
		.annotations = spec->config->annotations,
		.profile = spec->profile,
		.extras = &spec->extras,
		.requested_network = spec->requested_network,
		.new_keyring = !launch->options->no_new_keyring,
	};
	return record;
}

static void undo(struct launch *launch, struct error *err)
{
	struct error problem;

	child_abandon(launch->child, &launch->options->child, err);
	net_devices_return(&launch->net_moves);
	if (!launch->container->record->cgroup)
		launch->container->record = NULL;
	if (launch->container->dir_fd >= 0 && container_destroy(launch->container, &problem) < 0)
		error_append(err, "cleaning up also failed, so run delete --force: %s", problem.message);
}

int container_create(const struct runtime *runtime, const char *id, struct container_spec *spec,
                     const struct launch_options *options, struct container *container, struct child *child,
                     struct error *err)
{
	__attribute__((cleanup(launch_close))) struct launch launch = {
		runtime,
		spec,
		options,
		container,
		child,
		.init = { .confinement = { .proc_fd = -1, .start_socket = -1, .channel = -1 },
		          .namespaces = NS_SET_EMPTY,
		          .mode = spec->init_mode,
		          .decoy_fd = -1 },
		.cgroup_entry = { .clone_fd = -1 },
		.net_moves = { .netns_fd = -1 },
	};

	*container = (struct container){
		.runtime = runtime,
		.id = id,
		.dir_fd = -1,
		.pidfd = -1,
		.status = STATUS_CREATING,
		.record = new_record(&launch, id),
		.config = spec->config,
		.starting = { spec->config->process, spec },
	};
	FOR_EACH_ROW (step, launch_steps) {
		log_debug("launch: %s", step->name);
		if (step->run(&launch, err) < 0) {
			undo(&launch, err);
			return -1;
		}
	}
	return 0;
}
