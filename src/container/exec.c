#include "container/exec.h"

#include <fcntl.h>
#include <poll.h>

#include "base/fd.h"
#include "base/procfs.h"
#include "base/text.h"
#include "config/validate.h"
#include "container/attachment.h"
#include "container/inside.h"
#include "container/spec.h"
#include "creds/process_attrs.h"
#include "net/links.h"
#include "ns/settings.h"

struct exec_state {
	struct container *container;
	const struct exec_options *options;
	struct confinement confinement;
	struct ns_set namespaces;
	struct cgroup_entry cgroup_entry;
};

static void exec_state_close(struct exec_state *state)
{
	ns_set_close(&state->namespaces);
	cgroup_entry_close(&state->cgroup_entry);
	fd_close(&state->confinement.proc_fd);
	fd_close(&state->confinement.channel);
}

static int place_on_cpus(const struct oci_cpu_affinity *affinity, struct error *err)
{
	if (!affinity || (text_empty(affinity->initial) && text_empty(affinity->final)))
		return process_attrs_reset_cpus(err);
	return process_attrs_set_cpus("process.execCPUAffinity.final", affinity->final, err);
}

static int open_terminal(const struct confinement *c, struct error *err)
{
	if (!c->process->terminal.value)
		return 0;
	if (confine_take_mapped_ids(c, err) < 0)
		return -1;

	autoclose int root_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	return root_fd < 0 ? fail_errno(err, "open the container's root")
	                   : confine_open_terminal(c, root_fd, err);
}

/* A network namespace of the command's own is set up like the container's. */
static int set_up_network(const struct exec_state *state, struct error *err)
{
	const struct confinement *c = &state->confinement;
	const struct profile *profile = c->container->record->profile;

	if (!(state->namespaces.create & CLONE_NEWNET))
		return 0;
	if (!profile_enforces(profile, CONTROL_NETWORK))
		return profile->loopback ? links_raise_loopback(err) : 0;
	if ((profile->loopback && links_configure_loopback(err) < 0) ||
	    ns_settings_apply_network(c->container->config, c->proc_fd, err) < 0)
		return -1;

	return confine_take_own_addresses(c, -1, err);
}

static int exec_child_main(void *context, struct error *err)
{
	struct exec_state *state = context;
	struct confinement *c = &state->confinement;

	if (place_on_cpus(c->process->exec_cpu_affinity, err) < 0 || confine_leave_session(c, err) < 0 ||
	    set_up_network(state, err) < 0 || open_terminal(c, err) < 0 || confine_prepare(c, err) < 0)
		return -1;
	if (sync_signal(c->channel, SYNC_READY, err) < 0 || sync_expect(c->channel, SYNC_START, err) < 0 ||
	    confine_finish(c, err) < 0)
		return -1;
	return confine_execute(c, err);
}

/*
 * What a process file leaves out is taken from the container's first process, so that leaving it out sheds no
 * confinement.
 */
static int complete_process(const struct container *container, struct oci_process *process, struct error *err)
{
	const struct runtime *runtime = container->runtime;
	const struct oci_process *first = container->config->process;
	struct tightening tightening = { runtime->arena, container->record->profile, &runtime->host,
		                         .layers = &container->record->extras->layers };

	if (text_empty(process->apparmor_profile))
		process->apparmor_profile = first->apparmor_profile;
	if (text_empty(process->selinux_label))
		process->selinux_label = first->selinux_label;
	if (!process->capabilities)
		process->capabilities = first->capabilities;
	if (!process->no_new_privileges.set)
		process->no_new_privileges = first->no_new_privileges;
	if (!process->rlimits.len)
		process->rlimits = first->rlimits;
	if (!process->oom_score_adj.set)
		process->oom_score_adj = first->oom_score_adj;
	if (!process->scheduler)
		process->scheduler = first->scheduler;
	if (!process->io_priority)
		process->io_priority = first->io_priority;
	if (!process->exec_cpu_affinity)
		process->exec_cpu_affinity = first->exec_cpu_affinity;
	if (config_validate_process(runtime->arena, process, first->user, err) < 0)
		return -1;

	int result = tighten_process(&tightening, container->config, process, err);
	spec_log_changes(&tightening.changes);
	return result;
}

static int open_namespaces(struct exec_state *state, struct error *err)
{
	const struct container *container = state->container;
	const struct profile *profile = container->record->profile;

	if (container_open_namespaces(container, &state->namespaces, err) < 0)
		return -1;
	/*
	 * Before start, the first process is in the decoy network namespace (see init.c), which an exec must
	 * not join.
	 */
	if (state->options->new_net ||
	    (profile_enforces(profile, CONTROL_NETWORK) && (profile->isolate_exec || !container->started))) {
		state->namespaces.join &= ~CLONE_NEWNET;
		state->namespaces.create |= CLONE_NEWNET;
	}
	return 0;
}

static int open_cgroup(struct exec_state *state, struct error *err)
{
	const struct record *record = state->container->record;
	const struct cgroup *cgroup = record->cgroup;

	if (state->options->own_cgroup)
		return cgroup_entry_open(state->options->own_cgroup, 0, &state->cgroup_entry, err);
	if (state->options->cgroups.len == 0)
		return cgroup_entry_open(cgroup, record->pid, &state->cgroup_entry, err);
	cgroup = cgroup_descend(state->container->runtime->arena, cgroup, &state->options->cgroups, err);
	return cgroup ? cgroup_entry_open(cgroup, 0, &state->cgroup_entry, err) : -1;
}

static int spawn(struct exec_state *state, struct child *child, struct error *err)
{
	const struct oci_cpu_affinity *affinity = state->confinement.process->exec_cpu_affinity;
	struct spawn_args args = {
		.namespaces = &state->namespaces,
		.cgroup = &state->cgroup_entry,
		.confinement = &state->confinement,
		.initial_cpus = affinity ? affinity->initial : NULL,
		.main = exec_child_main,
		.context = state,
	};
	const struct container *container = state->container;

	state->confinement.stdio = state->options->child.stdio->inside;
	state->confinement.die_with_runa = state->options->child.die_with_runa;
	state->confinement.proc_fd = procfs_open_root(err);
	if (state->confinement.proc_fd < 0 || open_namespaces(state, err) < 0 || open_cgroup(state, err) < 0)
		return -1;
	/*
	 * The descriptors now hold the namespaces and the cgroup. In a paused container the child is frozen
	 * until resume, so unlock.
	 */
	if ((!container->starting.holds_lock && state_dir_lock(container->dir_fd, STATE_UNLOCKED, err) < 0) ||
	    child_spawn(&args, child, err) < 0 ||
	    (container->starting.holds_lock && state_dir_lock(container->dir_fd, STATE_UNLOCKED, err) < 0))
		return -1;
	return child_release(child, &state->confinement, err);
}

static int start_child(const struct exec_state *state, struct child *child, struct error *err)
{
	const struct child_options *options = &state->options->child;
	const struct exec_overlap *overlap = &state->options->overlap;
	struct sync_message message;

	/*
	 * The container's other processes have the same uid, and so can SIGSTOP this one before it has
	 * started.
	 */
	uint64_t deadline_ms = state->options->deadline_ms;

	if (overlap->begin && overlap->begin(overlap->context, err) < 0)
		return -1;
	if (state->confinement.process->terminal.value) {
		if (child_await(state->container, child->channel, deadline_ms, err) < 0 ||
		    sync_receive(child->channel, &message, err) < 0)
			return -1;
		if (message.type != SYNC_TERMINAL)
			return sync_unexpected(&message, err);
		if (child_accept_terminal(child, options, message.fd, err) < 0)
			return -1;
	}
	if (child_await(state->container, child->channel, deadline_ms, err) < 0 ||
	    sync_expect(child->channel, SYNC_READY, err) < 0 ||
	    (overlap->await && overlap->await(overlap->context, err) < 0) ||
	    child_announce(child, options, "setns", err) < 0 ||
	    (!options->detach && child_block_signals(err) < 0))
		return -1;
	return child_start(state->container, child->channel, child->pid, deadline_ms, err);
}

int container_exec(struct container *container, struct oci_process *process,
                   const struct exec_options *options, struct child *child, struct error *err)
{
	__attribute__((cleanup(exec_state_close))) struct exec_state state = {
		container,
		options,
		.confinement = { .proc_fd = -1, .channel = -1 },
		.namespaces = NS_SET_EMPTY,
		.cgroup_entry = { .clone_fd = -1 },
	};

	if (container->record->extras->pause)
		return fail(
			err,
			"%s is a pod's pause container, which runs nothing; exec in another container of the pod",
			container->id);
	container->starting =
		(struct new_process){ process, .detach = options->child.detach, .reports = options->reports };
	if (complete_process(container, process, err) < 0 ||
	    child_check_options(&options->child, process, err) < 0 ||
	    attachments_run(container, ATTACH_EXEC, err) < 0 ||
	    confine_plan(container, process, (int)options->child.preserve_fds, &state.confinement, err) < 0)
		return -1;
	if (spawn(&state, child, err) == 0 && start_child(&state, child, err) == 0)
		return 0;
	child_abandon(child, &options->child, err);
	if (fd_wait(container->pidfd, POLLIN, 0) > 0)
		return fail(err, "cannot exec in a stopped container");
	return fail_context(err, "unable to start container process");
}
