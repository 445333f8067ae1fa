#include "container/init.h"

#include <errno.h>
#include <grp.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/list.h"
#include "base/log.h"
#include "container/attachment.h"
#include "container/pause.h"
#include "container/reaper.h"
#include "container/sync.h"
#include "creds/process_attrs.h"
#include "hooks/hooks.h"
#include "net/links.h"
#include "ns/settings.h"
#include "ns/shares.h"
#include "rootfs/shared_root.h"

static const struct oci_config *config_of(const struct init *init)
{
	return init->confinement.container->config;
}

bool init_pauses_for_hooks(const struct oci_config *config)
{
	const struct oci_hooks *hooks = config->hooks;

	return hooks->prestart.len || hooks->create_runtime.len || hooks->create_container.len;
}

static int leave_session(struct init *init, struct error *err)
{
	umask(0);
	return process_attrs_reset_cpus(err) < 0 ? -1 : confine_leave_session(&init->confinement, err);
}

static int set_up_loopback(const struct init *init, struct error *err)
{
	const struct profile *profile = init->confinement.container->record->profile;

	if (profile_enforces(profile, CONTROL_NETWORK))
		return profile->loopback ? links_configure_loopback(err) : 0;
	return init->namespaces.create & CLONE_NEWNET ? links_raise_loopback(err) : 0;
}

static int set_up_namespaces(struct init *init, struct error *err)
{
	if (init->namespaces.create & CLONE_NEWTIME &&
	    ns_create_time(init->confinement.proc_fd, &config_of(init)->linux_->time_offsets, err) < 0)
		return -1;
	return init->starts_early ? 0 : set_up_loopback(init, err);
}

static int run_attachments(struct init *init, struct error *err)
{
	const struct confinement *c = &init->confinement;

	return attachments_in_first_process(c->container, c->channel, err);
}

static int begin_rootfs(struct init *init, struct error *err)
{
	return rootfs_begin(init->rootfs, err);
}

static int take_mapped_ids(struct init *init, struct error *err)
{
	return confine_take_mapped_ids(&init->confinement, err);
}

static int apply_settings(struct init *init, struct error *err)
{
	return ns_settings_apply(config_of(init), init->confinement.proc_fd, err);
}

static int apply_shares(struct init *init, struct error *err)
{
	const struct confinement *c = &init->confinement;

	return shares_set_sysctls(&c->container->record->extras->shares, config_of(init), c->proc_fd, err);
}

static int ask_for_mount(const int *channel, struct sync_message request, struct error *err)
{
	struct sync_message reply;

	if (sync_send(*channel, request, err) < 0 || sync_receive(*channel, &reply, err) < 0)
		return -1;
	return reply.type == SYNC_SOURCE && reply.fd >= 0 ? reply.fd : sync_unexpected(&reply, err);
}

static int ask_for_source(void *channel, size_t index, int tree_fd, struct error *err)
{
	return ask_for_mount(channel, (struct sync_message){ SYNC_NEED_SOURCE, (int)index, tree_fd }, err);
}

static int ask_for_device(void *channel, size_t index, struct error *err)
{
	return ask_for_mount(channel, (struct sync_message){ SYNC_NEED_DEVICE, (int)index, -1 }, err);
}

static int populate_rootfs(struct init *init, struct error *err)
{
	struct rootfs_parent parent = { ask_for_source, ask_for_device, &init->confinement.channel };

	if (rootfs_populate(init->rootfs, &parent, err) < 0 ||
	    attachments_after_mounts(init->confinement.container, rootfs_root_fd(init->rootfs), err) < 0)
		return -1;
	if (rootfs_ensure_directory(init->rootfs, init->confinement.process->cwd, err) == 0)
		return 0;
	/* EACCES may not hold for the workload's user, as on NFS, so confine_prepare tries again. */
	return err->errnum != EACCES ? fail_context(err, "process.cwd") : 0;
}

static int take_own_addresses(struct init *init, struct error *err)
{
	if (init->decoy_network) /* confine_finish does it */
		return 0;
	return confine_take_own_addresses(&init->confinement, rootfs_root_fd(init->rootfs), err);
}

/*
 * Engines and their hooks find a container's network namespace as /proc/PID/ns/net, and add links to it. So
 * until start, the process waits in a second namespace, the decoy, which they may fill and tear down. It
 * holds the real one by descriptor, and confine_finish returns to it with setns.
 */
static int make_decoy_network(struct confinement *c, struct error *err)
{
	c->network_fd = ns_open(c->proc_fd, "self/ns/net", CLONE_NEWNET, err);
	if (c->network_fd < 0)
		return -1;
	return unshare(CLONE_NEWNET) < 0 ? fail_errno(err, "create a network namespace for the engine") : 0;
}

int init_start_early(void *context, struct error *err)
{
	struct init *init = context;
	struct confinement *c = &init->confinement;

	if (set_up_loopback(init, err) < 0)
		return -1;
	if (!init->decoy_network)
		return 0;
	if (make_decoy_network(c, err) < 0 ||
	    (init->decoy_fd = ns_open(c->proc_fd, "self/ns/net", CLONE_NEWNET, err)) < 0)
		return -1;
	return setns(c->network_fd, CLONE_NEWNET) < 0 ? fail_errno(err, "enter the empty network namespace")
	                                              : 0;
}

static int enter_decoy_network(struct init *init, struct error *err)
{
	autoclose int decoy_fd = fd_take(&init->decoy_fd);

	if (decoy_fd < 0)
		return init->decoy_network ? make_decoy_network(&init->confinement, err) : 0;
	return setns(decoy_fd, CLONE_NEWNET) < 0 ? fail_errno(err, "enter the engine's network namespace")
	                                         : 0;
}

static int run_hooks(const struct init *init, struct hook_stage stage, enum status status, struct error *err)
{
	struct oci_state state = container_state(init->confinement.container, status);

	if (stage.hooks->len == 0)
		return 0;
	state.pid.value = getpid(); /* as the hook, which shares our pid namespace, sees it */
	return hooks_run(&stage, &state, err);
}

static int run_create_hooks(struct init *init, struct error *err)
{
	struct hook_stage stage = { .name = "createContainer",
		                    .hooks = &config_of(init)->hooks->create_container };
	int channel = init->confinement.channel;

	if (!init_pauses_for_hooks(config_of(init)))
		return 0;
	if (sync_signal(channel, SYNC_MOUNTED, err) < 0 || sync_expect(channel, SYNC_HOOKS_DONE, err) < 0)
		return -1;
	if (fchdir(rootfs_root_fd(init->rootfs)) < 0)
		return fail_errno(err, "enter the root for createContainer hooks");
	return run_hooks(init, stage, STATUS_CREATING, err);
}

static int open_console(struct init *init, struct error *err)
{
	if (!init->confinement.process->terminal.value)
		return 0;
	if (confine_open_terminal(&init->confinement, rootfs_root_fd(init->rootfs), err) < 0)
		return -1;
	return rootfs_bind_console(init->rootfs, STDIN_FILENO, err);
}

static int enter_rootfs(struct init *init, struct error *err)
{
	int shared_fd = init->namespaces.late_mount_fd;

	if (shared_fd < 0)
		return rootfs_enter(init->rootfs, err);

	const char *mount_point = container_shared_root(init->confinement.container);
	if (shared_root_prepare(mount_point, err) < 0 || rootfs_enter(init->rootfs, err) < 0)
		return -1;

	autoclose int root_fd = shared_root_attach(shared_fd, mount_point, err);
	return root_fd < 0 ? -1 : ns_enter_root(root_fd, err);
}

static int prepare(struct init *init, struct error *err)
{
	return confine_prepare(&init->confinement, err);
}

static void exit_on_signal(int number)
{
	_exit(128 + number);
}

/*
 * The kernel drops a signal to a pid namespace's init that has no handler for it, and runa kill must end a
 * created container.
 */
static int accept_starter(struct confinement *c, struct error *err)
{
	static const int fatal[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	autoclose int start_socket = fd_take(&c->start_socket);
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	FOR_EACH_ROW (number, fatal)
		signal(*number, exit_on_signal);
	if (sync_expect(c->channel, SYNC_SAVED, err) < 0)
		return -1;
	fd_close(&c->channel);
	c->channel = TEMP_FAILURE_RETRY(accept4(start_socket, NULL, NULL, SOCK_CLOEXEC));
	return c->channel < 0 ? fail_errno(err, "wait for start") : 0;
}

/* If runa dies at any point of this, the channel closes and the workload never runs. */
static int await_start(struct init *init, struct error *err)
{
	struct confinement *c = &init->confinement;

	if (sync_signal(c->channel, SYNC_READY, err) < 0 ||
	    (c->start_socket >= 0 && accept_starter(c, err) < 0))
		return -1;
	return sync_expect(c->channel, SYNC_START, err);
}

static int finish(struct init *init, struct error *err)
{
	return confine_finish(&init->confinement, err);
}

static int run_start_hooks(struct init *init, struct error *err)
{
	struct hook_stage stage = {
		.name = "startContainer",
		.hooks = &config_of(init)->hooks->start_container,
		.default_env = init->confinement.env.items,
	};

	if (stage.hooks->len == 0)
		return 0;
	/* A hook need not read its stdin. */
	signal(SIGPIPE, SIG_IGN);
	int result = run_hooks(init, stage, STATUS_CREATED, err);
	signal(SIGPIPE, SIG_DFL);
	return result;
}

static const struct {
	const char *name;
	int (*run)(struct init *init, struct error *err);
} init_steps[] = {
	{ "session", leave_session },
	{ "namespaces", set_up_namespaces },
	{ "attachments", run_attachments }, /* in the real network namespace, with all capabilities there */
	{ "root", begin_rootfs },           /* while the caller's uid can still walk to it */
	{ "mapped ids", take_mapped_ids },
	{ "settings", apply_settings },
	{ "shares", apply_shares }, /* after the bundle's sysctls, which could raise them */
	{ "mounts", populate_rootfs },
	{ "addresses", take_own_addresses },
	{ "decoy network", enter_decoy_network }, /* after sysctls and /sys, which belong to the real one */
	{ "hooks", run_create_hooks },
	{ "console", open_console },
	{ "change of root", enter_rootfs },
	{ "confinement", prepare },
	{ "wait", await_start },
	{ "last steps", finish },
	{ "startContainer", run_start_hooks }, /* the image's code, and so fully confined */
};

int init_main(void *context, struct error *err)
{
	struct init *init = context;

	FOR_EACH_ROW (step, init_steps) {
		log_debug("init: %s", step->name);
		if (step->run(init, err) < 0)
			return -1;
	}
	if (init->confinement.container->record->extras->pause)
		return pause_main(&init->confinement, err);
	if (init->mode == INIT_REAPER)
		return reaper_main(&init->confinement, err);
	/* An ignored signal stays ignored across execve. */
	if (init->mode == INIT_AUTO_REAP && signal(SIGCHLD, SIG_IGN) == SIG_ERR)
		return fail_errno(err, "ignore SIGCHLD");
	return confine_execute(&init->confinement, err);
}
