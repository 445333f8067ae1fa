#include "container/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "base/list.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "config/validate.h"
#include "container/program.h"
#include "container/spec.h"
#include "container/sync.h"
#include "creds/labels.h"
#include "creds/landlock.h"
#include "creds/process_attrs.h"
#include "creds/self_exe.h"
#include "creds/user.h"
#include "net/links.h"
#include "ns/idmap.h"
#include "ns/shares.h"
#include "rootfs/account.h"
#include "rootfs/resolver.h"
#include "stdio/pty.h"
#include "stdio/streams.h"

#define FILTER_CACHE "@seccomp"
#define DEFAULT_UMASK 022

struct step {
	const char *name;
	int (*run)(struct confinement *c, struct error *err);
};

static int plan_filter(struct container *container, const struct oci_user *user, struct filter *filter,
                       struct error *err)
{
	const struct runtime *runtime = container->runtime;
	const struct profile *profile = container->record->profile;
	const struct container_spec *spec = container->starting.spec; /* NULL for an exec */
	struct profile_seccomp seccomp = profile->seccomp;

	seccomp.parents_inside = spec && spec->init_mode == INIT_REAPER;

	struct filter_request request = {
		.bundle = container->config->linux_->seccomp,
		.profile = profile_enforces(profile, CONTROL_SECCOMP) ? &seccomp : NULL,
		.notify = container->starting.wants_listener,
		.observe = container->starting.wants_listener && profile->audit,
		.ids = root_calls_watched(runtime->arena, profile, user),
		.binds = container->starting.wants_binds,
	};

	if (!request.bundle && !request.profile && !request.observe)
		return 0;
	if (filter_build(runtime->arena, &request,
	                 mem_format(runtime->arena, "%s/" FILTER_CACHE, runtime->root), filter, err) < 0)
		return -1;
	container->starting.filter = *filter;
	return 0;
}

int confine_plan(struct container *container, const struct oci_process *process, int preserved,
                 struct confinement *c, struct error *err)
{
	bool own_user_namespace = container->config->linux_->uid_mappings.len > 0;

	*c = (struct confinement){
		.container = container,
		.process = process,
		.first_closed_fd = STDERR_FILENO + 1 + preserved,
		.channel = -1,
		.proc_fd = -1,
		.start_socket = -1,
		.network_fd = -1,
		.root_fd = -1,
		.ruleset_fd = -1,
	};
	if (labels_check(process, err) < 0 ||
	    caps_resolve(process->capabilities, own_user_namespace, &c->caps, err) < 0)
		return -1;
	return plan_filter(container, process->user, &c->filter, err);
}

int confine_protect_runa(const struct runtime *runtime, bool landlock, struct error *err)
{
	return landlock ? 0 : self_exe_seal(runtime->argv, err);
}

int confine_leave_session(const struct confinement *c, struct error *err)
{
	const struct record *record = c->container->record;

	if (setsid() < 0)
		return fail_errno(err, "start a new session");
	if (!record->new_keyring)
		return 0;
	if (labels_apply_to_keys(c->proc_fd, c->process, err) < 0)
		return -1;
	/* exec joins the keyring by its name. Where the filter forbids keyctl, it needs none. */
	return user_join_keyring(profile_enforces(record->profile, CONTROL_SECCOMP) ? NULL : record->id, err);
}

int confine_take_mapped_ids(const struct confinement *c, struct error *err)
{
	const struct oci_linux *linux_ = c->container->config->linux_;
	const struct oci_user *user = c->process->user;

	if (linux_->uid_mappings.len == 0)
		return 0;
	return user_set_ids(idmap_outside(&linux_->uid_mappings, 0).set ? 0 : user->uid.value,
	                    idmap_outside(&linux_->gid_mappings, 0).set ? 0 : user->gid.value, err);
}

int confine_open_terminal(const struct confinement *c, int root_fd, struct error *err)
{
	__attribute__((cleanup(pty_close))) struct pty pty = { -1, -1 };

	if (pty_open(root_fd, c->process->console_size, &pty, err) < 0)
		return -1;
	if (fchown(pty.peer, c->process->user->uid.value, (gid_t)-1) < 0)
		return fail_errno(err, "give the terminal to user %u", c->process->user->uid.value);
	/*
	 * Last: once the pty is our controlling terminal, closing its master sends us SIGHUP before we can
	 * report a failure.
	 */
	if (pty_attach(&pty, err) < 0)
		return -1;
	return sync_send(c->channel, (struct sync_message){ .type = SYNC_TERMINAL, .fd = pty.master }, err);
}

int confine_take_own_addresses(const struct confinement *c, int root_fd, struct error *err)
{
	const struct profile *profile = c->container->record->profile;
	autoarena struct oci_arena scratch = { 0 };

	if (!profile_enforces(profile, CONTROL_NETWORK) || !profile->loopback)
		return 0;

	autoclose int own_root = root_fd < 0 ? open("/", O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	if (root_fd < 0 && own_root < 0)
		return fail_errno(err, "open the container's root");

	struct oci_strings addresses = resolver_own_addresses(&scratch, root_fd < 0 ? own_root : root_fd);
	return links_add_addresses(&addresses, err);
}

static int open_root(struct confinement *c, struct error *err)
{
	c->root_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	return c->root_fd < 0 ? fail_errno(err, "open the container's root") : 0;
}

static int build_environment(struct confinement *c, struct error *err)
{
	struct oci_arena *arena = c->container->runtime->arena;
	struct oci_strings env = environment_dedupe(arena, &c->process->env);

	(void)err;
	if (text_empty(environment_get(&env, "HOME"))) {
		const char *home = account_home(arena, c->root_fd, c->process->user->uid.value);

		LIST_APPEND(arena, env, mem_format(arena, "HOME=%s", text_empty(home) ? "/" : home));
		env = environment_dedupe(arena, &env);
	}
	c->env = env;
	return 0;
}

static int set_process_attrs(struct confinement *c, struct error *err)
{
	const struct oci_user *user = c->process->user;

	umask(user->umask.set ? user->umask.value : DEFAULT_UMASK);
	return process_attrs_apply(c->process, c->container->config->linux_, err);
}

static int label(struct confinement *c, struct error *err)
{
	return labels_apply(c->proc_fd, c->process, err);
}

static int give_stdio(struct confinement *c, struct error *err)
{
	return streams_replace(c->stdio, err) < 0
	               ? -1
	               : streams_give_pipes(NULL, c->process->user->uid.value, err);
}

static int build_ruleset(struct confinement *c, struct error *err)
{
	const struct record *record = c->container->record;

	if (!record->landlock)
		return 0;
	c->ruleset_fd = landlock_build(c->root_fd, &record->extras->writable, err);
	return c->ruleset_fd < 0 ? -1 : 0;
}

/*
 * inroot_open refuses magic links such as /proc/self/fd/7, which could lead out of the root (CVE-2024-21626).
 */
static int enter_cwd(struct confinement *c, struct error *err)
{
	const struct container_spec *spec = c->container->starting.spec;

	if (c->in_cwd)
		return 0;

	autoclose int fd = inroot_open(c->root_fd, c->process->cwd, O_PATH | O_DIRECTORY, err);
	if (fd < 0)
		return fail_context(err, "process.cwd: chdir to cwd (\"%s\")", c->process->cwd);
	if (fchdir(fd) < 0)
		return fail_errno(err, "process.cwd: chdir to cwd (\"%s\")", c->process->cwd);
	/* An idle init must not keep an overlay within reach, as /proc/1/cwd, once that has been replaced. */
	if (spec && spec->overlaid && spec->init_mode == INIT_AUTO_REAP && fchdir(c->root_fd) < 0)
		return fail_errno(err, "chdir to the root");
	c->in_cwd = true;
	return 0;
}

static int try_cwd(struct confinement *c, struct error *err)
{
	return enter_cwd(c, err) < 0 && err->errnum != EACCES ? -1 : 0;
}

static int limit_bounding(struct confinement *c, struct error *err)
{
	return caps_limit_bounding(&c->caps, err);
}

static int switch_user(struct confinement *c, struct error *err)
{
	const struct oci_user *user = c->process->user;

	if (config_keeps_groups(c->container->config) && !c->container->record->profile->controls)
		user_keep_groups(user);
	else if (user_set_groups(c->proc_fd, user, err) < 0)
		return -1;
	return user_set_ids(user->uid.value, user->gid.value, err);
}

static int forbid_ptrace(struct confinement *c, struct error *err)
{
	(void)c;
	return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0 ? fail_errno(err, "become non-dumpable") : 0;
}

/*
 * An exec is non-dumpable from its clone on, but setresuid resets that to fs.suid_dumpable, which may be 1.
 * Until lower_caps, its capabilities still keep the container's other processes from tracing it.
 */
static int keep_exec_untraceable(struct confinement *c, struct error *err)
{
	return c->container->starting.spec ? 0 : forbid_ptrace(c, err);
}

/* Without no_new_privs, loading a filter or a ruleset takes CAP_SYS_ADMIN. */
static uint64_t needed_to_load(const struct confinement *c)
{
	bool loads = c->filter.length > 0 || c->container->record->landlock;

	return loads && !c->process->no_new_privileges.value ? CAP_BIT(CAP_SYS_ADMIN) : 0;
}

/* For setns out of the decoy network namespace, and for the addresses of lo. */
static uint64_t network_caps(const struct confinement *c)
{
	return CAP_BIT(CAP_SYS_ADMIN) |
	       (c->container->record->profile->loopback ? CAP_BIT(CAP_NET_ADMIN) : 0);
}

static int lower_caps(struct confinement *c, struct error *err)
{
	return caps_apply(&c->caps, c->network_fd >= 0 ? network_caps(c) : needed_to_load(c), false, err);
}

/* PR_SET_PDEATHSIG does nothing if runa has died already, but then the handshake that follows fails. */
static int set_parent_death_signal(struct confinement *c, struct error *err)
{
	if (c->die_with_runa && prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0)
		return fail_errno(err, "ask to die with runa");
	return 0;
}

static int find_program(struct confinement *c, struct error *err)
{
	if (c->container->record->extras->pause || !config_has_program(c->process))
		return 0;
	c->program = program_find(c->container->runtime->arena, c->process->args.items[0],
	                          environment_get(&c->env, "PATH"), err);
	return c->program ? 0 : -1;
}

static int close_descriptors(struct confinement *c, struct error *err)
{
	const int keep[] = { c->channel, c->start_socket, c->network_fd, c->ruleset_fd };

	log_finish();
	log_detach();
	c->proc_fd = c->root_fd = -1;
	return fd_close_others(c->first_closed_fd, keep, ARRAY_LEN(keep), err);
}

static const struct step prepare_steps[] = {
	{ "root", open_root },
	{ "environment", build_environment }, /* the user may not be able to read /etc/passwd */
	{ "tuning", set_process_attrs },      /* a higher priority needs CAP_SYS_NICE */
	{ "labels", label },
	{ "stdio", give_stdio },            /* needs CAP_CHOWN */
	{ "ruleset", build_ruleset },       /* the user may not be able to reach every mount */
	{ "directory", try_cwd },           /* nor to reach this */
	{ "bounding set", limit_bounding }, /* needs CAP_SETPCAP */
	{ "user", switch_user },
	{ "dumpable", keep_exec_untraceable },
	{ "capabilities", lower_caps },
	{ "parent-death signal", set_parent_death_signal }, /* setresuid clears it */
	{ "directory", enter_cwd },                         /* on NFS, only the user can reach it */
	{ "program", find_program },                        /* with the rights that will execute it */
	{ "descriptors", close_descriptors },
};

static int enter_network(struct confinement *c, struct error *err)
{
	autoclose int network_fd = fd_take(&c->network_fd);

	if (network_fd < 0)
		return 0;
	if (caps_apply(&c->caps, network_caps(c), true, err) < 0)
		return -1;
	if (setns(network_fd, CLONE_NEWNET) < 0)
		return fail_errno(err, "enter the empty network namespace");
	/* Only now, since Podman writes /etc/hosts between create and start. */
	return confine_take_own_addresses(c, -1, err);
}

static int prove_network_empty(struct confinement *c, struct error *err)
{
	return profile_enforces(c->container->record->profile, CONTROL_NETWORK) ? links_prove_empty(err) : 0;
}

static int reset_signals(struct confinement *c, struct error *err)
{
	(void)c;
	return process_reset_signals(err);
}

static int set_rlimits(struct confinement *c, struct error *err)
{
	return process_attrs_set_rlimits(c->process, err);
}

static int lower_to_shares(struct confinement *c, struct error *err)
{
	return shares_lower_rlimits(&c->container->record->extras->shares, err);
}

static int settle_caps(struct confinement *c, struct error *err)
{
	return caps_apply(&c->caps, needed_to_load(c), true, err) < 0 ? -1
	                                                              : caps_apply_ambient(&c->caps, err);
}

static int forbid_new_privileges(struct confinement *c, struct error *err)
{
	if (c->process->no_new_privileges.value && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return fail_errno(err, "set no_new_privs");
	return 0;
}

static int enforce_ruleset(struct confinement *c, struct error *err)
{
	autoclose int ruleset_fd = fd_take(&c->ruleset_fd);

	return c->container->record->landlock ? landlock_enforce(ruleset_fd, err) : 0;
}

/*
 * A process can have only one seccomp listener, so under WSL or LXD the kernel gives EBUSY. The filter is
 * then loaded without one: calls are still refused, and only go unreported.
 */
static int load_filter(struct confinement *c, int *listener, struct error *err)
{
	const struct profile *profile = c->container->record->profile;

	if (filter_install(&c->filter, listener, err) == 0)
		return 0;
	if (err->errnum != EBUSY || !c->filter.for_runa || profile->audit)
		return -1;
	filter_drop_listener(&c->filter, profile->seccomp.kill);
	return filter_install(&c->filter, listener, err);
}

static int install_filter(struct confinement *c, struct error *err)
{
	autoclose int listener = -1;

	if (c->filter.length > 0 && load_filter(c, &listener, err) < 0)
		return -1;
	if (listener < 0)
		return 0;
	if (sync_send(c->channel, (struct sync_message){ .type = SYNC_LISTENER, .fd = listener }, err) < 0)
		return -1;
	return sync_expect(c->channel, SYNC_LISTENING, err);
}

static const struct step finish_steps[] = {
	{ "dumpable", forbid_ptrace }, /* against ptrace by a startContainer hook, of the same user */
	{ "network", enter_network },
	{ "network", prove_network_empty },
	{ "signals", reset_signals },
	{ "rlimits", set_rlimits }, /* late, so that a low RLIMIT_NOFILE breaks no set-up */
	{ "shares", lower_to_shares },
	{ "capabilities", settle_caps },
	{ "no_new_privs", forbid_new_privileges }, /* lets the next two run unprivileged */
	{ "landlock", enforce_ruleset },
	{ "seccomp", install_filter }, /* last: it may forbid the calls above */
};

int confine_prepare(struct confinement *c, struct error *err)
{
	FOR_EACH_ROW (step, prepare_steps) {
		log_debug("confine: %s", step->name);
		if (step->run(c, err) < 0)
			return -1;
	}
	return 0;
}

int confine_finish(struct confinement *c, struct error *err)
{
	FOR_EACH_ROW (step, finish_steps)
		if (step->run(c, err) < 0)
			return fail_context(err, "%s", step->name);
	return 0;
}

int confine_execute(const struct confinement *c, struct error *err)
{
	execve(c->program, (char *const *)c->process->args.items, (char *const *)c->env.items);
	error_set_errno(err, "exec %s", c->program);
	err->kind = err->errnum == ENOENT ? ERROR_PROGRAM_MISSING : ERROR_PROGRAM_DENIED;
	return -1;
}
