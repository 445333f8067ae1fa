/* Turns a sandbox's flags into its spec. build_steps lists the steps in order. */
#include <linux/capability.h>
#include <unistd.h>

#include "base/list.h"
#include "base/log.h"
#include "base/text.h"
#include "config/validate.h"
#include "container/confine.h"
#include "creds/capabilities.h"
#include "policy/ports.h"
#include "sandbox/spec_builder.h"

#define CPU_PERIOD 100000
#define MIN_MILLICPUS 10
#define MIN_PIDS 2

uint32_t sandbox_controls_lacking(const struct profile *profile)
{
	return ALL_CONTROLS & ~(profile->controls | profile->waived);
}

/*
 * The profile that the command line and the policy choose, as a sandbox has it. Fails if it lacks a control.
 */
static struct profile *choose_profile(const struct runtime *runtime, struct profile *given,
                                      const char **chosen_by, struct error *err)
{
	*chosen_by = "runa check";

	struct profile *profile = given ? given : spec_choose_profile(runtime, NULL, chosen_by, err);
	if (!profile)
		return NULL;

	struct oci_strings lacking = control_names(runtime->arena, sandbox_controls_lacking(profile));
	if (lacking.len) {
		error_set(
			err,
			"profile %s, chosen by %s, would not make a sandbox; pass --profile agent, or do without its missing controls by --waive %s",
			profile->name, *chosen_by, text_join(runtime->arena, &lacking, ","));
		return NULL;
	}

	/*
	 * nosuid binds only the sandbox's mount. A set-uid file made in the workspace would work on the host.
	 */
	profile->seccomp.deny_setid_modes = true;
	return profile;
}

int sandbox_restart_early(const struct runtime *runtime, struct error *err)
{
	const char *chosen_by, *warning;
	const struct profile *profile = choose_profile(runtime, NULL, &chosen_by, err);
	int landlock = profile ? spec_decide_landlock(profile, true, &warning, err) : -1;

	return landlock < 0 ? -1 : confine_protect_runa(runtime, landlock, err);
}

uint64_t sandbox_timeout_ms(const struct sandbox_options *options, const struct profile *profile)
{
	uint64_t asked = options->limits.timeout_ms;

	return asked && (!profile->timeout_ms || asked < profile->timeout_ms) ? asked : profile->timeout_ms;
}

static int check_options(struct spec_builder *builder, struct error *err)
{
	const struct sandbox_options *options = builder->options;
	bool has_command = options->shell_command || options->args.len;

	if (options->shell_command && options->args.len)
		return fail(err, "-c takes the whole command as one argument; quote it, with \"%s\"",
		            options->args.items[0]);
	if (options->idle_timeout_ms && !options->detach)
		return fail(
			err,
			"--idle-timeout is for a sandbox that lasts; add --detach and --name, or use --timeout");
	if (!options->detach)
		return has_command
		               ? 0
		               : fail(err,
		                      "no command is given; add -c 'SHELL COMMAND', or -- PROGRAM ARG...");
	if (!options->name)
		return fail(err, "--detach needs a --name, by which exec and delete will find the sandbox");
	if (has_command || options->tty || options->limits.max_output || options->limits.truncate_output ||
	    options->limits.report)
		return fail(
			err,
			"--detach starts an idle sandbox; give a command, --tty, --max-output, --truncate-output and --report to runa exec %s",
			options->name);
	return 0;
}

bool builder_develops(const struct spec_builder *builder)
{
	return builder->options->project && !builder->spec->profile->tmp_noexec;
}

static int add_namespaces(struct spec_builder *builder, struct error *err)
{
	const struct profile *profile = builder->spec->profile;
	struct oci_linux *linux_ = builder->spec->config->linux_;
	struct oci_strings types = text_split(builder->arena, "user mount pid ipc uts cgroup", " ");
	bool root = !builder->runs_as_caller;

	(void)err;
	FOR_EACH (type, types)
		LIST_APPEND(builder->arena, linux_->namespaces, { .type = *type });
	LIST_APPEND(builder->arena, linux_->uid_mappings,
	            { profile->uid, root ? OUTSIDE_ID_FIRST : geteuid(), 1 });
	LIST_APPEND(builder->arena, linux_->gid_mappings,
	            { profile->gid, root ? OUTSIDE_ID_FIRST : getegid(), 1 });
	/* With slave propagation, what the host mounted later would arrive writable and unchecked. */
	linux_->rootfs_propagation = "rprivate";
	return 0;
}

static struct oci_i64 limit_of(uint64_t value)
{
	return (struct oci_i64){ true, value < INT64_MAX ? (int64_t)value : INT64_MAX };
}

static void warn_of_ceiling(const struct profile *profile, const char *flag, uint64_t asked, uint64_t most)
{
	if (profile_enforces(profile, CONTROL_LIMITS) && profile->limits.ceiling && most && asked > most)
		log_warning("%s was lowered to the ceiling of profile %s", flag, profile->name);
}

/* Tightening gives the profile's limits to what is left out here, and holds the rest to its ceilings. */
static int add_limits(struct spec_builder *builder, struct error *err)
{
	const struct sandbox_options *options = builder->options;
	const struct profile *profile = builder->spec->profile;
	struct oci_resources *resources = builder->spec->config->linux_->resources;

	if (options->millicpus && (options->millicpus < MIN_MILLICPUS || options->millicpus > INT32_MAX))
		return fail(err, "--cpus is out of range; give at least 0.01");
	if (options->pids && options->pids < MIN_PIDS)
		return fail(err, "--pids counts the sandbox's init too; give at least %d", MIN_PIDS);
	if (options->memory)
		*(resources->memory = MEM_NEW(builder->arena, struct oci_memory)) =
			(struct oci_memory){ .limit = limit_of(options->memory) };
	if (options->pids)
		*(resources->pids = MEM_NEW(builder->arena, struct oci_pids)) =
			(struct oci_pids){ limit_of(options->pids) };
	if (options->millicpus)
		*(resources->cpu = MEM_NEW(builder->arena, struct oci_cpu)) =
			(struct oci_cpu){ .quota = limit_of(options->millicpus * CPU_PERIOD / 1000),
			                  .period = { true, CPU_PERIOD } };
	warn_of_ceiling(profile, "--memory", options->memory, profile->limits.memory);
	warn_of_ceiling(profile, "--pids", options->pids, profile->limits.pids);
	warn_of_ceiling(profile, "--cpus", options->millicpus, profile->limits.millicpus);
	return 0;
}

static int size_scratch(struct spec_builder *builder, struct error *err)
{
	struct profile *profile = builder->spec->profile;
	uint64_t asked = (uint64_t)limit_of(builder->options->tmp_size).value;
	bool capped = profile_enforces(profile, CONTROL_LIMITS) && profile->limits.ceiling;

	(void)err;
	warn_of_ceiling(profile, "--tmp-size", asked, profile->scratch_size);
	if (asked && (!capped || asked < profile->scratch_size))
		profile->scratch_size = asked;
	return 0;
}

/* The caller is the operator, so the profile's allowPorts is not asked. */
static int check_published(struct spec_builder *builder, struct error *err)
{
	struct port_forwards forwards;

	if (builder->options->publish.len > PORT_MAX_OPEN)
		return fail(err, "--publish is given more than %d times; publish fewer ports", PORT_MAX_OPEN);
	if (port_forwards_parse(builder->arena, &builder->options->publish, &forwards, err) < 0)
		return fail_context(err, "--publish");
	FOR_EACH (forward, forwards)
		if (port_check_servable(builder->spec->profile, forward->inner, err) < 0)
			return fail_context(err, "--publish");
	return 0;
}

int sandbox_check_idmapping(const struct runtime *runtime, struct error *err)
{
	struct caps own;

	if (!runtime_is_host_root(runtime))
		return 0;
	if (caps_read_own(&own, err) < 0)
		return -1;
	if (own.effective & CAP_BIT(CAP_SYS_ADMIN))
		return 0;
	return fail(
		err,
		"root needs CAP_SYS_ADMIN to share files with a sandbox, and lacks it here, as in an unprivileged "
		"container; run runa as another user");
}

/*
 * Root's sandbox has a uid of its own outside, and gets root's files through idmapped mounts. Without
 * CAP_SYS_ADMIN, root can make neither those nor a cgroup's device rules, like any other user.
 */
static int choose_outside_user(struct spec_builder *builder, struct error *err)
{
	struct error why;
	bool lacks_admin = sandbox_check_idmapping(builder->runtime, &why) < 0;

	if (lacks_admin && why.errnum) {
		*err = why;
		return -1;
	}
	builder->spec->cgroup.rootless = lacks_admin;
	builder->runs_as_caller = !runtime_is_host_root(builder->runtime) ||
	                          (lacks_admin && !profile_enforces(builder->spec->profile, CONTROL_USER));
	return 0;
}

static int check_idmapping(struct spec_builder *builder, struct error *err)
{
	if (builder->options->cow || builder->options->disk)
		return sandbox_check_idmapping(builder->runtime, err) < 0
		               ? fail_context(err, "--cow and --disk")
		               : 0;
	FOR_EACH (mount, builder->spec->config->mounts)
		if (mount->uid_mappings.len)
			return sandbox_check_idmapping(builder->runtime, err) < 0
			               ? fail_cure(
						 err,
						 "or pass --waive user, and the command is root outside, with no capabilities")
			               : 0;
	return 0;
}

static int (*const build_steps[])(struct spec_builder *builder, struct error *err) = {
	/* First, since check_options would quote a value that strayed from its --secret. */
	builder_add_egress,
	check_options,
	builder_find_workspace,
	builder_add_process,
	choose_outside_user,
	add_namespaces,
	add_limits,
	size_scratch,
	check_published,
	builder_add_debugging,
	builder_add_devices,
	builder_add_private_mounts,
	builder_add_workspace,
	builder_add_home,
	builder_add_git_directory,
	builder_add_variables, /* these two after the writable mounts, in which they must not look */
	builder_add_tools,
	builder_add_shared_paths, /* last of the mounts, so that it can replace the others */
	builder_add_system,       /* only where none of those is */
	check_idmapping,
	builder_add_protection,
	builder_add_overlay,
	builder_order_mounts,
	builder_check_secret_names,
};

/* The root is built on the sandbox's state directory, in its own mount namespace. */
static struct oci_config *empty_config(struct oci_arena *arena, const char *directory)
{
	struct oci_config *config = MEM_NEW(arena, struct oci_config);

	config->oci_version = OCI_VERSION;
	config->root = MEM_NEW(arena, struct oci_root);
	*config->root = (struct oci_root){ directory, { true, true } };
	config->linux_ = MEM_NEW(arena, struct oci_linux);
	config->linux_->resources = MEM_NEW(arena, struct oci_resources);
	return config;
}

int sandbox_build_spec(const struct runtime *runtime, const struct sandbox_options *options, const char *id,
                       struct container_spec *spec, struct attach_request *attach, struct error *err)
{
	struct spec_builder builder = { runtime, runtime->arena, options, id, spec, .attach = attach };
	const char *directory = mem_format(runtime->arena, "%s/%s", runtime->root, id);

	*spec = (struct container_spec){
		directory,
		empty_config(runtime->arena, directory),
		.init_mode = options->detach ? INIT_AUTO_REAP : INIT_REAPER,
		.cgroup = { .any_manager = true, .lean = !options->detach, .nested = options->detach },
		.needs_landlock = true,
		.empty_root = true,
		.attach = attach,
	};
	*attach = (struct attach_request){ .sandbox = true,
		                           .foreground = !options->detach,
		                           .owner = options->owned ? getpid() : 0,
		                           .idle_timeout_ms = options->idle_timeout_ms };
	if (config_validate_id(id, err) < 0)
		return fail_context(err, "--name");
	spec->profile = choose_profile(runtime, options->profile, &spec->chosen_by, err);
	if (!spec->profile)
		return -1;
	spec->profile->audit |= options->audit;
	spec->cgroup.killable = profile_enforces(spec->profile, CONTROL_LIMITS);
	spec->cgroup.optional = !spec->cgroup.killable;
	/* Nobody stays with a detached sandbox, so a supervisor keeps its time. */
	if (options->detach)
		spec->profile->timeout_ms = sandbox_timeout_ms(options, spec->profile);
	FOR_EACH_ROW (step, build_steps)
		if ((*step)(&builder, err) < 0)
			return -1;
	if (config_validate(runtime->arena, spec->config, directory, err) < 0 ||
	    spec_tighten(runtime, spec, err) < 0)
		return -1;
	spec->extras.ports = options->publish;
	return 0;
}
