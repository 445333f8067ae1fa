#include "check/requirements.h"

#include <linux/sched.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "attach/outside_id.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/helper_call.h"
#include "base/kernel.h"
#include "base/list.h"
#include "base/text.h"
#include "check/secrets.h"
#include "check/trial.h"
#include "creds/landlock.h"
#include "inspector/protocol.h"
#include "ns/shares.h"
#include "overlay/blank_image.h"
#include "policy/egress.h"
#include "rootfs/account.h"
#include "sandbox/sandbox.h"
#include "seccomp/seccomp.h"

#define NAMESPACES (CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP)
#define CHILD_NAME "the process that tries it"
#define TEST_MEMORY ((int64_t)64 << 20)
#define TEST_PIDS 16
#define TEST_PERIOD 100000
#define KILL_TIMEOUT_MS 5000

struct check {
	const struct runtime *runtime;
	struct profile *profile;
	enum check_use use;
	const char *seen;
	enum finding_status status; /* if the requirement does not fail */
};

static const struct {
	const char *path, *value, *cure;
} namespace_switches[] = {
	{ "/proc/sys/user/max_user_namespaces", "0\n",
	  "raise the sysctl user.max_user_namespaces, which is 0" },
	{ "/proc/sys/kernel/unprivileged_userns_clone", "0\n",
	  "set the sysctl kernel.unprivileged_userns_clone to 1" },
	{ "/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n",
	  "AppArmor restricts them here, as on Ubuntu 24.04 (kernel.apparmor_restrict_unprivileged_userns): load "
	  "runa's profile, contrib/apparmor/runa" },
};

static int mount_proc(void *unused, struct error *err)
{
	(void)unused;
	if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
		return fail_errno(err, "change a mount");
	if (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0)
		return fail_errno(err, "mount /proc, which needs the host's to be wholly visible");
	return 0;
}

int requirements_try_namespaces(struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	struct error ignored;

	if (helper_call(
		    &(struct helper_job){ CHILD_NAME, mount_proc, .clone_flags = NAMESPACES | CLONE_NEWUSER },
		    err) == 0)
		return 0;
	error_prefix(err, "user namespaces cannot be used");
	FOR_EACH_ROW (row, namespace_switches)
		if (text_equal(file_read(&scratch, AT_FDCWD, row->path, 64, NULL, &ignored), row->value))
			return fail_cure(err, "%s", row->cure);
	return fail_cure(
		err, "if runa is in a container or a chroot, run it outside, or have that one permit them");
}

static int try_namespaces(struct check *check, struct error *err)
{
	check->seen = "made, with a /proc of their own";
	return requirements_try_namespaces(err);
}

/* Root's engine asks for no user namespace, unless a pod does. */
static int try_engine_namespaces(struct check *check, struct error *err)
{
	if (geteuid() != 0)
		return try_namespaces(check, err);
	check->seen = "made, with a /proc of their own";
	if (helper_call(&(struct helper_job){ CHILD_NAME, mount_proc, .clone_flags = NAMESPACES }, err) < 0)
		return fail_cure(
			err,
			"an engine's runtime needs CAP_SYS_ADMIN, so run runa outside any container or chroot");
	return 0;
}

static int try_sharing(struct check *check, struct error *err)
{
	check->seen =
		runtime_is_host_root(check->runtime) ? "through idmapped mounts" : "as the caller's own";
	if (sandbox_check_idmapping(check->runtime, err) == 0)
		return 0;
	if (profile_enforces(check->profile, CONTROL_USER))
		return fail_cure(
			err, "or pass --waive user, and the command is root outside, with no capabilities");
	check->status = FINDING_WARNING;
	check->seen =
		"as root's own, for want of CAP_SYS_ADMIN; --cow and --disk are refused, so for those run runa as another user";
	return 0;
}

static int try_reserved_id(struct check *check, struct error *err)
{
	static const struct named_value files[] = { { "/etc/passwd", OUTSIDE_ID_COUNT },
		                                    { "/etc/group", 1 } };
	const uint32_t last = OUTSIDE_ID_FIRST + OUTSIDE_ID_COUNT - 1;
	struct oci_arena *arena = check->runtime->arena;

	if (!runtime_is_host_root(check->runtime)) {
		check->seen = mem_format(arena, "sandboxes run as the caller, uid %u", geteuid());
		return 0;
	}
	check->seen = mem_format(arena, "sandboxes run as uid %u to %u, which no account has",
	                         OUTSIDE_ID_FIRST, last);
	FOR_EACH_ROW (file, files) {
		const char *text = file_read(arena, AT_FDCWD, file->name, OCI_MAX_INPUT, NULL, err);
		const char *entry =
			text ? account_find_among(arena, text, OUTSIDE_ID_FIRST, (uint32_t)file->value)
			     : NULL;

		if (entry)
			return fail(
				err,
				"%s gives %.*s an id of root's sandboxes, which run as uid %u to %u and gid %u; renumber that entry",
				file->name, (int)strcspn(entry, ":"), entry, OUTSIDE_ID_FIRST, last,
				OUTSIDE_ID_FIRST);
	}
	return 0;
}

static int try_shares(struct check *check, struct error *err)
{
	struct shares amounts;

	if (shares_resolve(&check->runtime->host, check->profile, check->use == USE_SANDBOX, &amounts, err) <
	    0)
		return -1;
	check->seen = shares_describe(check->runtime->arena, &amounts);
	if (!*check->seen)
		check->seen = "the profile bounds none";
	return 0;
}

static int load_filter(void *filter, struct error *err)
{
	int listener;

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return fail_errno(err, "set no_new_privs");
	return filter_install(filter, &listener, err);
}

static int try_seccomp(struct check *check, struct error *err)
{
	struct filter_request request = { .profile = &check->profile->seccomp };
	struct filter filter;

	if (filter_build(check->runtime->arena, &request, NULL, &filter, err) < 0)
		return -1;
	if (helper_call(&(struct helper_job){ CHILD_NAME, load_filter, .context = &filter }, err) < 0)
		return fail_cure(err, "use a kernel with CONFIG_SECCOMP_FILTER");
	check->seen = "the profile's filter loads";
	return 0;
}

static int try_landlock(struct check *check, struct error *err)
{
	int abi = landlock_abi(err);

	if (abi < 0)
		return -1;
	if (spec_decide_landlock(check->profile, check->use == USE_SANDBOX, &check->seen, err) < 0)
		return fail(err, "this kernel has none; add landlock to its lsm= boot option");
	if (check->seen || abi == 1)
		check->status = FINDING_WARNING;
	if (!check->seen)
		check->seen = mem_format(
			check->runtime->arena, "ABI %d%s", abi,
			abi == 1 ? ", under which moving a file to another directory fails with EXDEV" : "");
	return 0;
}

/* Makes a cgroup, calls examine on it, and removes it. */
static int try_cgroup(struct check *check, struct oci_resources *resources,
                      int (*examine)(struct check *, const struct cgroup *, struct error *),
                      struct error *err)
{
	const struct runtime *runtime = check->runtime;
	const char *id = mem_format(runtime->arena, "check-%d", getpid());
	struct error later;
	struct cgroup_request request = {
		.manager = runtime->cgroup_manager == CGROUP_MANAGER_DISABLED ? CGROUP_MANAGER_DISABLED
		                                                              : CGROUP_MANAGER_AUTO,
		.id = id,
		.owner = mem_format(runtime->arena, "%s/%s", runtime->root, id),
		.resources = resources,
		.rootless = runtime->rootless ||
		            (check->use == USE_SANDBOX && sandbox_check_idmapping(runtime, &later) < 0),
	};
	struct cgroup *cgroup = cgroup_plan(runtime->arena, &request, err);

	if (cgroup)
		cgroup_fit_quota(cgroup, resources->cpu);
	if (cgroup && cgroup_create(runtime->arena, cgroup, resources, 0, err) == 0 &&
	    examine(check, cgroup, err) == 0)
		return cgroup_destroy(cgroup, err);
	if (cgroup)
		cgroup_destroy(cgroup, &later);
	return fail_cure(
		err,
		runtime->rootless
			? "log in through systemd on cgroup v2, with Delegate=cpu memory pids for user@.service"
			: "mount the cgroup filesystem writable, with that controller");
}

/* Each check sets one limit. */
static int read_back(struct check *check, const struct cgroup *cgroup, struct error *err)
{
	struct cgroup_limits limits;

	if (cgroup_read_limits(cgroup, &limits, err) < 0)
		return -1;
	if (limits.memory.value != TEST_MEMORY && limits.pids.value != TEST_PIDS && !limits.millicpus.set)
		return fail(err, "the kernel did not keep the limit");
	check->seen =
		mem_format(check->runtime->arena, "set and read back, on cgroup v%d", 1 + cgroup->unified);
	return 0;
}

static int try_memory(struct check *check, struct error *err)
{
	struct oci_memory memory = { .limit = { true, TEST_MEMORY }, .swap = { true, TEST_MEMORY } };

	return try_cgroup(check, &(struct oci_resources){ .memory = &memory }, read_back, err);
}

static int try_pids(struct check *check, struct error *err)
{
	struct oci_pids pids = { { true, TEST_PIDS } };

	return try_cgroup(check, &(struct oci_resources){ .pids = &pids }, read_back, err);
}

static int try_cpu(struct check *check, struct error *err)
{
	struct oci_cpu cpu = { .quota = { true, TEST_PERIOD / 2 }, .period = { true, TEST_PERIOD } };

	return try_cgroup(check, &(struct oci_resources){ .cpu = &cpu }, read_back, err);
}

static int enter_cgroup(void *entry, struct error *err)
{
	return cgroup_enter(entry, err);
}

static int kill_a_member(struct check *check, const struct cgroup *cgroup, struct error *err)
{
	__attribute__((cleanup(cgroup_entry_close))) struct cgroup_entry entry = { .clone_fd = -1 };
	autohelper struct helper_child member = HELPER_CHILD_NONE;

	if (cgroup_check_killable(cgroup, err) < 0 || cgroup_entry_open(cgroup, 0, &entry, err) < 0 ||
	    cgroup_entry_avoid_clone(&entry, err) < 0)
		return -1;
	const struct helper_job job = { CHILD_NAME, enter_cgroup, .context = &entry };
	if (helper_call_begin(&job, &member, err) < 0 || cgroup_signal(cgroup, SIGKILL, err) < 0)
		return -1;
	if (fd_wait(member.channel, POLLIN, KILL_TIMEOUT_MS) <= 0)
		return fail(err, "a process outlived the killing of its cgroup");
	check->seen = "a process was killed through its cgroup";
	return 0;
}

static int try_kill(struct check *check, struct error *err)
{
	if (try_cgroup(check, &(struct oci_resources){ 0 }, kill_a_member, err) == 0)
		return 0;
	if (profile_enforces(check->profile, CONTROL_LIMITS))
		return fail_cure(err, "or pass --waive limits");
	check->status = FINDING_WARNING;
	check->seen = mem_format(check->runtime->arena,
	                         "without a cgroup exec --timeout is refused, so give each command "
	                         "a runa sandbox --timeout of its own; for a cgroup: %s",
	                         err->message);
	return 0;
}

#define USE_ANY (USE_ENGINE | USE_SANDBOX)

static const struct requirement {
	const char *name;
	unsigned uses;
	enum control control; /* CONTROL_COUNT if no waiver makes it unneeded */
	int (*try)(struct check *check, struct error *err);
	uint32_t own_waiver; /* a WAIVED_*_LIMIT that does too */
} requirements[] = {
	{ "namespaces", USE_ENGINE, CONTROL_COUNT, try_engine_namespaces, 0 },
	{ "user namespaces", USE_SANDBOX, CONTROL_COUNT, try_namespaces, 0 },
	{ "outside user", USE_SANDBOX, CONTROL_COUNT, try_reserved_id, 0 },
	{ "shared files", USE_SANDBOX, CONTROL_COUNT, try_sharing, 0 },
	{ "seccomp", USE_ANY, CONTROL_SECCOMP, try_seccomp, 0 },
	{ "landlock", USE_ANY, CONTROL_LANDLOCK, try_landlock, 0 },
	{ "memory limit", USE_ANY, CONTROL_LIMITS, try_memory, WAIVED_MEMORY_LIMIT },
	{ "pids limit", USE_ANY, CONTROL_LIMITS, try_pids, WAIVED_PIDS_LIMIT },
	{ "cpu limit", USE_ANY, CONTROL_LIMITS, try_cpu, WAIVED_CPU_LIMIT },
	{ "cgroup kill", USE_SANDBOX, CONTROL_COUNT, try_kill, 0 },
	{ "shares", USE_ANY, CONTROL_NAMESPACES, try_shares, 0 },
};

static struct finding examine(struct check *check, const struct requirement *requirement)
{
	struct oci_arena *arena = check->runtime->arena;
	const struct profile *profile = check->profile;
	bool waivable = requirement->control != CONTROL_COUNT;
	struct error problem;

	if (waivable && !profile_enforces(profile, requirement->control))
		return (struct finding){ requirement->name, FINDING_UNNEEDED,
			                 mem_format(arena, "the control %s is off",
			                            control_name(requirement->control)) };
	if (profile->waived & requirement->own_waiver)
		return (struct finding){ requirement->name, FINDING_UNNEEDED, "that limit is waived" };
	check->status = FINDING_OK;
	if (requirement->try(check, &problem) == 0)
		return (struct finding){ requirement->name, check->status, check->seen };
	if (waivable)
		error_append(&problem, "or pass --waive %s",
		             requirement->control == CONTROL_LIMITS ? profile_waiver_for(profile, &problem)
		                                                    : control_name(requirement->control));
	return (struct finding){ requirement->name, FINDING_MISSING, mem_strdup(arena, problem.message) };
}

static struct finding examine_start(const struct check *check, const struct findings *so_far)
{
	struct error problem;

	FOR_EACH (finding, *so_far)
		if (finding->status == FINDING_MISSING)
			return (struct finding){ "start", FINDING_UNNEEDED,
				                 "not tried while something is missing" };
	if (check->use == USE_SANDBOX && sandbox_controls_lacking(check->profile))
		return (struct finding){ "start", FINDING_WARNING,
			                 "this profile makes no sandbox; for an engine, pass --for engine" };
	if ((check->use == USE_SANDBOX ? trial_sandbox : trial_container)(check->runtime, check->profile,
	                                                                  &problem) < 0)
		return (struct finding){ "start", FINDING_MISSING,
			                 mem_strdup(check->runtime->arena, problem.message) };

	const char *seen =
		check->use == USE_SANDBOX ? "a sandbox ran" : "a container was created, started and deleted";
	if (profile_needs_inspector(check->profile))
		seen = mem_format(check->runtime->arena, "%s, with " INSPECTOR_PROGRAM, seen);
	return (struct finding){ "start", FINDING_OK, seen };
}

/* No profile needs it, so its absence is no failure. */
static struct finding examine_formatter(struct oci_arena *arena)
{
	struct error problem;
	const char *program = blank_image_formatter(&problem);

	return (struct finding){ "mke2fs", program ? FINDING_OK : FINDING_UNNEEDED,
		                 program ? mem_format(arena, "%s, for --disk", program)
		                         : mem_strdup(arena, problem.message) };
}

struct findings requirements_check(const struct runtime *runtime, struct profile *profile, enum check_use use)
{
	struct check check = { runtime, profile, .use = use };
	struct findings findings = { 0 };

	FOR_EACH_ROW (requirement, requirements)
		if (requirement->uses & use)
			LIST_APPEND(runtime->arena, findings, examine(&check, requirement));
	if (use == USE_SANDBOX && runtime_is_host_root(runtime))
		LIST_APPEND(runtime->arena, findings, examine_formatter(runtime->arena));
	FOR_EACH (secret, profile->secrets)
		LIST_APPEND(runtime->arena, findings, secret_examine(runtime->arena, secret));

	struct finding start = examine_start(&check, &findings);
	LIST_APPEND(runtime->arena, findings, start);
	return findings;
}
